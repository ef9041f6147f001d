//! RPC mode. `scripts/interop.sh` has upstream's own client drive every command.

use crate::prelude::*;

fn prompt(message: &str) -> Value {
    json!({ "type": "prompt", "message": message })
}

#[test]
fn a_prompt_runs_and_the_state_follows() {
    let world = world();
    world.server.play([replies::say("line\u{2028}separator")]);
    let mut rpc = world.start(&["--mode", "rpc"]);
    let response = rpc.ask(json!({ "id": "1", "type": "prompt", "message": "hi" }));
    assert_eq!(
        [&response["id"], &response["success"]],
        [&json!("1"), &json!(true)]
    );
    rpc.next("agent_settled");
    assert_eq!(
        rpc.ask(json!({ "type": "get_state" }))["data"]["messageCount"],
        2
    );
    assert_eq!(
        rpc.ask(json!({ "type": "get_last_assistant_text" }))["data"]["text"],
        "line\u{2028}separator"
    );
    rpc.child.stdin.take();
    assert_eq!(rpc.status(), Some(0));
}

#[test]
fn a_bad_or_oversized_line_gets_an_error_and_the_server_goes_on() {
    let world = world();
    let mut rpc = world.start(&["--mode", "rpc"]);
    for (line, complaint) in [
        ("{".into(), "Failed to parse"),
        ("[]".into(), "with a `type`"),
        (r#"{"type":"dance"}"#.into(), "Unknown command: dance"),
        (r#"{"type":"prompt"}"#.into(), "missing field `message`"),
        ("[".repeat(10_000), "recursion limit"),
        ("x".repeat(65 << 20), "limit of 64 MiB"),
    ] {
        rpc.send(line);
        assert_has!(rpc.next("response")["error"], complaint);
    }
    rpc.send("\r\n\u{feff}{\"type\":\"get_state\"}\r");
    assert_eq!(rpc.next("response")["success"], true);
}

#[test]
fn the_client_answers_a_gates_dialog() {
    let world = world();
    let mut rpc = world.start(&["--mode", "rpc"]);
    for (field, value, expected) in [
        ("confirmed", true, "risky"),
        ("confirmed", false, "the user said no"),
        ("cancelled", true, "the user said no"),
    ] {
        world
            .server
            .play([replies::call("echo", text("risky")), replies::say("ok")]);
        rpc.send(prompt("go"));
        let dialog = rpc.next("extension_ui_request");
        assert_eq!(
            [&dialog["method"], &dialog["title"]],
            ["confirm", "Allow it?"]
        );
        rpc.send(json!({ "type": "extension_ui_response", "id": dialog["id"], field: value }));
        assert_eq!(
            rpc.next("tool_execution_end")["result"]["content"][0]["text"],
            expected
        );
        rpc.next("agent_settled");
    }
}

#[test]
fn a_client_that_does_not_read_holds_the_agent_back() {
    let world = world();
    world.server.play([
        replies::call("echo", text(&"x".repeat(190_000))),
        replies::say("ok"),
    ]);
    let mut rpc = world.start(&["--mode", "rpc"]);
    rpc.send(prompt("go"));
    assert!(eventually(|| world.server.requests().len() == 1));
    std::thread::sleep(std::time::Duration::from_millis(300));
    assert_eq!(world.server.requests().len(), 1);
    rpc.next("agent_settled");
    assert_eq!(world.server.requests().len(), 2);
}
