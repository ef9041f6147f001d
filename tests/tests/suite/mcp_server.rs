//! `--mode mcp`. `scripts/conformance.sh` and `scripts/interop.sh` have other clients drive it too.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use pi_tests::jsonrpc::Peer;

use crate::prelude::*;

fn hello(capabilities: Value) -> Value {
    json!({ "protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": { "name": "test", "version": "1" } })
}

fn connect(world: &World, arguments: &[&str], capabilities: Value) -> Peer {
    let mut peer = Peer::start(world, &[&["--mode", "mcp"], arguments].concat());
    assert_eq!(
        peer.ask("initialize", hello(capabilities))["serverInfo"]["name"],
        "test-agent"
    );
    peer.notify("notifications/initialized", json!({}));
    peer
}

fn call(name: &str, arguments: Value) -> Value {
    json!({ "name": name, "arguments": arguments })
}

fn bash(peer: &mut Peer, command: &str) -> Value {
    peer.ask("tools/call", call("bash", json!({ "command": command })))
}

#[test]
fn it_serves_extensions_tools_and_templates_without_a_model() {
    let world = world();
    world.file("../agent/models.json", "{}");
    world.file("../agent/prompts/ship.md", "Ship $1");
    let mut peer = connect(&world, &[], json!({}));
    let listed = peer.ask("tools/list", json!({}));
    let names: Vec<_> = listed["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| &tool["name"])
        .collect();
    assert_eq!(names, ["echo", "hang", "explode", "relay", "shout"]);
    assert_eq!(
        listed["tools"][0]["inputSchema"]["required"],
        json!(["text"])
    );
    assert_has!(
        peer.refusal("tools/call", call("bash", json!({}))),
        "no tool `bash`"
    );

    assert_eq!(
        peer.ask("tools/call", call("echo", text("hi")))["content"][0]["text"],
        "hi"
    );
    assert_eq!(
        peer.ask("tools/call", call("shout", json!({})))["isError"],
        false
    );
    for (name, arguments, cause) in [
        ("echo", json!({}), "text"),
        ("echo", text("forbidden"), "that is forbidden"),
        ("explode", json!({}), "blew up"),
    ] {
        let result = peer.ask("tools/call", call(name, arguments));
        assert_eq!(result["isError"], true);
        assert_has!(result["content"], cause);
    }
    assert_eq!(
        peer.ask("prompts/list", json!({}))["prompts"][0]["name"],
        "ship"
    );
    let prompt = peer.ask("prompts/get", call("ship", json!({ "arguments": "now" })));
    assert_eq!(prompt["messages"][0]["content"]["text"], "Ship now");
    assert!(world.sessions().is_empty());
}

#[test]
fn a_typed_result_has_its_schema_and_structured_content() {
    let world = World::new(env!("CARGO_BIN_EXE_test-conformance"));
    let mut peer = Peer::start(&world, &["--mode", "mcp", "--tools", "count"]);
    peer.ask("initialize", hello(json!({})));
    let tool = &peer.ask("tools/list", json!({}))["tools"][0];
    assert_eq!(tool["outputSchema"]["required"], json!(["bytes"]));
    assert_eq!(tool["annotations"]["readOnlyHint"], true);
    let result = peer.ask("tools/call", call("count", json!({ "message": "four" })));
    assert_eq!(result["structuredContent"], json!({ "bytes": 4 }));
}

#[test]
fn named_base_tools_pass_the_guard_and_the_sandbox_and_secrets_are_masked() {
    let world = World::within(
        env!("CARGO_TARGET_TMPDIR").as_ref(),
        env!("CARGO_BIN_EXE_test-agent"),
    );
    world.file(".env", "API_TOKEN=made-up-4f9a2c7e1b8d3a60");
    let mut peer = connect(&world, &["--tools", "+bash"], json!({}));
    assert_has!(
        bash(&mut peer, ". ./.env; echo $API_TOKEN"),
        "[pi-secret:API_TOKEN]"
    );
    assert_eq!(bash(&mut peer, "rm .env")["isError"], true);
    bash(&mut peer, "sh -c 'touch $0/agent/planted' ..");
    assert!(!world.home().join("agent/planted").exists());
    assert_ne!(world.read(".env"), "");
}

#[test]
fn progress_arrives_and_a_cancellation_ends_only_its_call() {
    let world = world();
    let mut peer = connect(&world, &["--tools", "+bash"], json!({}));
    let mut slow = call(
        "bash",
        json!({ "command": "echo $$ >pid; echo begun; sleep 60" }),
    );
    slow["_meta"] = json!({ "progressToken": "slow" });
    let id = peer.send("tools/call", slow);
    peer.until(|message| {
        message["params"]["progressToken"] == "slow" && message["params"]["message"] == "begun"
    });
    let other = peer.send(
        "tools/call",
        call(
            "bash",
            json!({ "command": "until [ -e go ]; do sleep 0.02; done; echo over" }),
        ),
    );
    peer.notify("notifications/cancelled", json!({ "requestId": id }));
    assert!(eventually(|| !pi_tests::is_alive(&world.read("pid"))));
    world.file("go", "");
    assert_has!(
        peer.until(|message| message["id"] == other)["result"],
        "over"
    );
}

#[test]
fn a_dialog_is_an_elicitation_where_the_client_has_those() {
    let world = world();
    let risky = || call("echo", text("risky"));
    assert_has!(
        connect(&world, &[], json!({})).ask("tools/call", risky()),
        "the user said no"
    );

    let mut peer = connect(&world, &[], json!({ "elicitation": {} }));
    for (action, is_error) in [("accept", false), ("decline", true)] {
        peer.send("tools/call", risky());
        let question = peer.next("elicitation/create");
        assert_has!(question["params"]["message"], "It is risky.");
        peer.reply(
            &question,
            json!({ "action": action, "content": { "answer": true } }),
        );
        assert_eq!(peer.response()["result"]["isError"], is_error);
    }
}

#[test]
fn bad_messages_get_errors_before_and_after_the_handshake() {
    let world = world();
    let mut peer = Peer::start(&world, &["--mode", "mcp"]);
    peer.notify("notifications/initialized", json!({}));
    peer.refusal("tools/list", json!({}));
    peer.ask("initialize", hello(json!({})));
    peer.send_bad_lines();
    peer.refusal("tools/call", json!({ "name": 5 }));
    peer.ask("ping", json!({}));
    drop(peer.running.child.stdin.take());
    assert_eq!(peer.running.status(), Some(0));
}

#[test]
fn http_is_on_loopback_needs_the_token_and_checks_the_origin() {
    let world = world();
    let mut child = world
        .command(&["--mode", "mcp", "--listen", "0"])
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let notice = lines.find(|line| line.starts_with("Listening")).unwrap();
    let address = notice.split('/').nth(2).unwrap();
    let token = notice.split('`').nth(1).unwrap();
    let status = |headers: &str, body: &str| {
        let mut stream = TcpStream::connect(address).unwrap();
        let usual = "Accept: application/json, text/event-stream\r\nContent-Type: application/json";
        write!(stream, "POST /mcp HTTP/1.1\r\nHost: {address}\r\n{usual}\r\n{headers}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
        let mut start = [0; 12];
        stream.read_exact(&mut start).unwrap();
        String::from_utf8_lossy(&start[9..]).into_owned()
    };
    let body =
        json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello(json!({})) })
            .to_string();
    let statuses = [
        status("X-None: 1", &body),
        status("Authorization: Bearer wrong", &body),
        status(&format!("{token}\r\nOrigin: https://example.com"), &body),
        status(token, "{ oops"),
        status(token, &body),
    ];
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(address.starts_with("127.0.0.1:"));
    assert_eq!(statuses, ["401", "401", "403", "400", "200"]);
}
