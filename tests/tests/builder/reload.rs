//! Changed code comes into force, and the conversation goes on.

use pi::prelude::*;
use pi_tests::screen::Terminal;
use pi_tests::world::{BUILD_TIMEOUT, Running};
use pi_tests::{assert_has, assert_lacks, is_alive, replies};

use crate::{extension, world};

const FILE: &str = ".pi/extensions/counter.rs";

/// A tool that counts its calls in the session, and a gate.
fn counter(word: &str) -> String {
    r#"
        use pi::prelude::*;
        pi::extension!("counter");

        /// Count.
        #[pi::tool]
        fn count(_: (), calls: Stored<u32>) -> Result<String> {
            calls.update(|calls| *calls += 1)?;
            Ok(format!("WORD number {}", calls.get()?))
        }

        #[pi::on("tool_call")]
        fn gate(call: &ToolCall) -> Verdict {
            if call.tool_name == "bash" { Verdict::block("no shell here") } else { Verdict::Allow }
        }

        /// Reload.
        #[pi::shortcut("alt+r")]
        async fn again(ctx: CommandContext) -> Result<()> {
            ctx.reload().await?;
            Ok(())
        }
    "#
    .replace("WORD", word)
}

#[test]
fn in_the_terminal_a_change_takes_effect_and_a_broken_one_leaves_the_old_gate() {
    let world = world();
    world.file(FILE, counter("old"));
    let mut terminal = Terminal::spawn(&world, &["--approve", "--model", "offline"], &[]);
    terminal.timeout = BUILD_TIMEOUT;
    terminal.expect("% of ");
    terminal.resize(100, 80);
    terminal.press("count\r").expect("old number 1");

    world.file(FILE, counter("new"));
    terminal.press("/reload\r").expect("Rebuilt and reloaded.");
    assert_has!(
        terminal.press("count\r").expect("new number 2"),
        "old number 1"
    );
    assert_lacks!(terminal.raw(), "failed");

    world.file(FILE, counter("newer"));
    terminal.press("count\x1br");
    terminal.until("the second restart", |screen| {
        let text = screen.contents();
        let after_last_count = text.rsplit("new number 2").next().unwrap();
        after_last_count.contains("Rebuilt")
    });
    terminal.press("\r").expect("newer number 3");

    world.file(FILE, counter("broken") + "fn oops() -> u8 { missing }");
    assert_has!(
        terminal
            .press("/reload\r")
            .expect("cannot find value `missing`"),
        "counter.rs"
    );
    terminal
        .press("bash {\"command\": \"echo ran\"}\r")
        .expect("no shell here");
    assert_eq!(world.sessions().len(), 1);
}

#[test]
fn what_a_command_left_running_is_ended_and_named_at_the_hand_over() {
    let world = world();
    world.file(FILE, extension("word", "1"));
    let mut terminal = Terminal::spawn(&world, &["--approve", "--model", "offline"], &[]);
    terminal.timeout = BUILD_TIMEOUT;
    terminal.expect("% of ");
    let call = r#"bash {"command": "sleep 600 >/dev/null 2>&1 & echo $! >pid"}"#;
    terminal
        .press(&format!("{call}\r"))
        .expect("running until exit: sleep");

    world.file(FILE, extension("word", "2"));
    let screen = terminal.press("/reload\r").expect("Rebuilt and reloaded.");
    assert_has!(screen, "has ended what commands left running: sleep");
    assert!(!is_alive(&world.read("pid")));
}

#[test]
fn over_rpc_without_a_session_file_all_is_carried_over() {
    let world = world();
    world.file(FILE, counter("old"));
    let mut rpc = world.start(&["--approve", "--mode", "rpc", "--no-session"]);
    rpc.ask(json!({ "type": "set_model", "provider": "offline", "modelId": "offline" }));
    let count = |rpc: &mut Running| {
        rpc.send(json!({ "type": "prompt", "message": "count" }));
        let text = rpc.next("tool_execution_end")["result"]["content"][0]["text"].clone();
        rpc.next("agent_settled");
        text
    };
    assert_eq!(count(&mut rpc), "old number 1");
    let before = rpc.ask(json!({ "type": "get_state" }));

    world.file(FILE, counter("new"));
    assert_eq!(
        rpc.ask(json!({ "type": "prompt", "message": "/reload" }))["success"],
        true
    );
    assert_eq!(rpc.ask(json!({ "type": "get_state" })), before);
    assert_eq!(count(&mut rpc), "new number 2");

    world.file(FILE, "broken");
    assert_has!(
        rpc.ask(json!({ "type": "prompt", "message": "/reload" }))["error"],
        "could not be built"
    );
    assert_eq!(count(&mut rpc), "new number 3");
    assert!(world.sessions().is_empty());
}

#[test]
fn the_agent_writes_an_extension_reads_the_errors_and_asks_for_a_reload() {
    let world = world();
    let write = |expression| {
        replies::call(
            "write",
            json!({ "path": ".pi/extensions/own.rs", "content": extension("own", expression) }),
        )
    };
    let extend = |action| replies::call("extend", json!({ "action": action }));
    world.settings(json!({ "guard": { "allow": ["write:.pi/extensions/*"] } }));
    world.server.play([
        write("missing"),
        extend("check"),
        write("42"),
        extend("reload"),
    ]);
    let mut rpc = world.start(&["--approve", "--mode", "rpc"]);
    rpc.send(json!({ "type": "prompt", "message": "extend yourself" }));
    // Both the check and the reload ask the user first.
    for _ in 0..2 {
        let mut request = rpc.next("extension_ui_request");
        while request["method"] != "confirm" {
            request = rpc.next("extension_ui_request");
        }
        let id = &request["id"];
        rpc.send(json!({ "type": "extension_ui_response", "id": id, "confirmed": true }));
    }
    rpc.next("agent_settled");
    assert_has!(world.server.last().text, "cannot find value `missing`");

    world
        .server
        .play([replies::call("own", json!({})), replies::say("It works.")]);
    rpc.send(json!({ "type": "prompt", "message": "try it" }));
    assert_eq!(
        rpc.next("tool_execution_end")["result"]["content"][0]["text"],
        "42"
    );
    assert_has!(world.server.last().text, "extend yourself");
}
