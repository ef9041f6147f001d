//! `--mode acp`. `scripts/interop.sh` has the official client drive it too.

use pi_tests::jsonrpc::Peer;

use crate::prelude::*;

struct Editor {
    peer: Peer,
    /// The response to `session/new`.
    session: Value,
}

impl Editor {
    fn open(world: &World, arguments: &[&str], capabilities: Value) -> Self {
        let mut peer = Peer::start(world, &[&["--mode", "acp"], arguments].concat());
        peer.ask(
            "initialize",
            json!({ "protocolVersion": 1, "clientCapabilities": capabilities }),
        );
        let session = peer.ask("session/new", json!({ "cwd": world.cwd, "mcpServers": [] }));
        Self { peer, session }
    }

    fn params(&self, mut params: Value) -> Value {
        params["sessionId"] = self.session["sessionId"].clone();
        params
    }

    fn send(&mut self, text: &str) {
        self.peer.send(
            "session/prompt",
            self.params(json!({ "prompt": [{ "type": "text", "text": text }] })),
        );
    }

    fn prompt(&mut self, text: &str) -> Value {
        self.send(text);
        self.peer.response()
    }

    fn updates(&self, kind: &str) -> Vec<Value> {
        let updates = self
            .peer
            .heard
            .iter()
            .map(|message| &message["params"]["update"]);
        updates
            .filter(|update| update["sessionUpdate"] == kind)
            .cloned()
            .collect()
    }

    /// Runs a prompt as an editor whose one buffer has this text, and which saves nothing.
    fn prompt_with_buffer(&mut self, text: &str, buffer: &mut String) {
        self.send(text);
        loop {
            let message = self.peer.until(|message| message.get("id").is_some());
            match message["method"].as_str() {
                Some("fs/read_text_file") => {
                    self.peer.reply(&message, json!({ "content": buffer }))
                }
                Some("fs/write_text_file") => {
                    *buffer = message["params"]["content"].as_str().unwrap().into();
                    self.peer.reply(&message, json!({}));
                }
                Some("session/request_permission") => self.peer.reply(
                    &message,
                    json!({ "outcome": { "outcome": "selected", "optionId": "1" } }),
                ),
                _ => return assert_eq!(message["result"]["stopReason"], "end_turn"),
            }
        }
    }
}

fn with_files() -> Value {
    json!({ "fs": { "readTextFile": true, "writeTextFile": true } })
}

fn edit(old: &str, new: &str) -> Response {
    replies::call(
        "edit",
        json!({ "path": "a.txt", "edits": [{ "oldText": old, "newText": new }] }),
    )
}

#[test]
fn text_and_thinking_stream_and_attachments_reach_the_model() {
    let world = world();
    let thought = replies::delta(json!({ "reasoning_content": "Hm." }));
    world.server.play([Response::events(
        [thought]
            .into_iter()
            .chain(replies::words("A dot."))
            .chain([replies::finish("length")]),
    )]);
    let mut editor = Editor::open(&world, &[], json!({}));
    let prompt = json!([
        { "type": "text", "text": "Compare" },
        { "type": "resource_link", "name": "a", "uri": "file:///p/a%20b.rs" },
        { "type": "resource", "resource": { "uri": "file:///p/c.rs", "text": "unsaved" } },
        { "type": "image", "mimeType": "image/png", "data": pictures::dot_base64() },
    ]);
    let result = editor
        .peer
        .ask("session/prompt", editor.params(json!({ "prompt": prompt })));
    assert_eq!(result["stopReason"], "max_tokens");
    let sent = &world.server.last().json()["messages"][1]["content"];
    assert_eq!(
        sent[0]["text"],
        "Compare @/p/a b.rs @/p/c.rs\n\n<file name=\"/p/c.rs\">\nunsaved\n</file>"
    );
    assert_eq!(sent[1]["type"], "image_url");
    assert_eq!(
        editor.updates("agent_thought_chunk")[0]["content"]["text"],
        "Hm."
    );
    assert_has!(json!(editor.updates("agent_message_chunk")), "dot.");
}

#[test]
fn tools_see_unsaved_changes_and_commands_see_edits() {
    let world = world();
    world.file("a.txt", "saved\n");
    world.server.play([
        edit("unsaved", "edited"),
        replies::call("bash", json!({ "command": "cat a.txt" })),
        replies::say("ok"),
    ]);
    let mut editor = Editor::open(&world, &[], with_files());
    let mut buffer = String::from("saved\nunsaved\n");
    editor.prompt_with_buffer("go", &mut buffer);
    assert_eq!(buffer, "saved\nedited\n");
    assert_has!(
        world.server.last().json()["messages"][5]["content"],
        "edited"
    );
    let diff = &editor.updates("tool_call_update")[0]["content"][0];
    assert_eq!(
        (&diff["oldText"], &diff["newText"]),
        (&json!("saved\nunsaved\n"), &json!(buffer))
    );
    assert_eq!(editor.updates("tool_call")[1]["kind"], "execute");
}

#[test]
fn an_undo_keeps_what_the_user_had_typed() {
    let world = world();
    world.file("a.txt", "saved\n");
    pi_tests::world::finish(&mut world.program("git", &["init"])).ok();
    let write = replies::call("write", json!({ "path": "a.txt", "content": "new\n" }));
    world.server.play([
        replies::call("bash", json!({ "command": "touch b" })),
        write,
        replies::say("ok"),
    ]);
    let mut editor = Editor::open(&world, &[], with_files());
    let mut buffer = String::from("saved\ntyped\n");
    editor.prompt_with_buffer("go", &mut buffer);
    assert_eq!(world.read("a.txt"), "new\n");
    editor.prompt_with_buffer("/undo", &mut buffer);
    assert_eq!(world.read("a.txt"), "saved\ntyped\n");
}

#[test]
fn an_editor_that_refuses_or_hangs_gets_no_write_and_can_cancel() {
    let world = world();
    let write = || replies::call("write", json!({ "path": "a.txt", "content": "new" }));
    world.server.play([write(), replies::say("ok"), write()]);
    let mut editor = Editor::open(&world, &[], with_files());
    editor.send("go");
    let request = editor.peer.next("fs/write_text_file");
    editor.peer.running.send(json!({ "jsonrpc": "2.0", "id": request["id"], "error": { "code": 1, "message": "rejected" } }));
    editor.peer.response();
    assert_has!(world.server.last().text, "the editor has refused");
    assert_eq!(world.read("a.txt"), "");

    world.file("a.txt", "old");
    editor.send("again");
    editor.peer.next("fs/read_text_file");
    editor
        .peer
        .notify("session/cancel", editor.params(json!({})));
    assert_eq!(editor.peer.response()["result"]["stopReason"], "cancelled");
    assert_eq!(world.read("a.txt"), "old");
}

#[test]
fn an_editor_changes_no_line_ends_and_opens_nothing_that_the_sandbox_hides() {
    let world = world();
    world.file("a.txt", "\u{feff}one\r\ntwo\r\n");
    world.file("../agent/auth.json", "{}");
    world.settings(json!({ "guard": { "enabled": false } }));
    world.server.play([
        edit("two", "three"),
        replies::call(
            "write",
            json!({ "path": "../agent/auth.json", "content": "x" }),
        ),
        replies::say("ok"),
    ]);
    let mut editor = Editor::open(&world, &[], with_files());
    editor.prompt_with_buffer("go", &mut "one\ntwo\n".into());
    assert_eq!(world.read("a.txt"), "\u{feff}one\r\nthree\r\n");
    assert_eq!(world.read("../agent/auth.json"), "{}");
    assert!(
        editor
            .peer
            .heard
            .iter()
            .all(|message| message["method"] != "fs/write_text_file")
    );
}

#[test]
fn a_refusal_blocks_the_call_and_a_cancellation_withdraws_the_question() {
    let world = world();
    world.file(".env", "A=1");
    let remove = || replies::call("bash", json!({ "command": "rm .env" }));
    world.server.play([remove(), replies::say("ok"), remove()]);
    let mut editor = Editor::open(&world, &[], json!({}));
    editor.send("go");
    let question = editor.peer.next("session/request_permission");
    let refusal = &question["params"]["options"][0];
    assert_eq!(refusal["kind"], "reject_once");
    editor.peer.reply(
        &question,
        json!({ "outcome": { "outcome": "selected", "optionId": refusal["optionId"] } }),
    );
    assert_eq!(editor.peer.response()["result"]["stopReason"], "end_turn");

    editor.send("again");
    editor.peer.next("session/request_permission");
    editor
        .peer
        .notify("session/cancel", editor.params(json!({})));
    assert_eq!(editor.peer.response()["result"]["stopReason"], "cancelled");
    assert_eq!(world.read(".env"), "A=1");
    assert_lacks!(json!(editor.updates("agent_message_chunk")), "failed in");
    assert_eq!(
        editor.updates("tool_call_update").last().unwrap()["status"],
        "failed"
    );
}

#[test]
fn dialogs_are_permissions_or_forms() {
    let world = world();
    world.server.play([
        replies::call("echo", text("risky")),
        replies::call("ask", json!({ "question": "Which name?" })),
        replies::say("ok"),
    ]);
    let mut editor = Editor::open(
        &world,
        &["--tools", "+ask"],
        json!({ "elicitation": { "form": {} } }),
    );
    editor.send("go");
    let question = editor.peer.next("session/request_permission");
    assert_has!(question, "It is risky.");
    editor.peer.reply(
        &question,
        json!({ "outcome": { "outcome": "selected", "optionId": "1" } }),
    );
    let form = editor.peer.next("elicitation/create");
    editor.peer.reply(
        &form,
        json!({ "action": "accept", "content": { "answer": "Ada" } }),
    );
    editor.peer.response();
    let messages = &world.server.last().json()["messages"];
    assert_has!(messages[3]["content"], "risky");
    assert_has!(messages[5]["content"], "Ada");
}

#[test]
fn commands_modes_levels_and_the_to_do_list_are_the_editors_controls() {
    let world = world();
    let mut editor = Editor::open(&world, &["--tools", "+todo"], json!({}));
    assert_eq!(editor.session["modes"]["currentModeId"], "default");
    editor.peer.ask(
        "session/set_mode",
        editor.params(json!({ "modeId": "plan" })),
    );
    let level = editor.params(json!({ "configId": "thinking", "value": "high" }));
    let options = &editor.peer.ask("session/set_config_option", level)["configOptions"];
    assert_eq!(
        [0, 1, 2].map(|index| &options[index]["currentValue"]),
        ["plan", "mock/m", "high"]
    );

    let items = json!({ "items": [{ "text": "Look", "status": "done" }, { "text": "Change" }] });
    world.server.play([
        replies::calls([
            ("todo", items),
            ("write", json!({ "path": "a", "content": "" })),
        ]),
        replies::say("A plan."),
    ]);
    editor.prompt("go");
    assert_has!(world.server.last().text, "Plan mode is on, and");
    let entries = &editor.updates("plan")[0]["entries"];
    assert_eq!(
        [&entries[0]["status"], &entries[1]["status"]],
        ["completed", "pending"]
    );

    editor.prompt("/plan");
    editor.prompt("/greet Ada");
    editor.prompt("/new");
    assert_eq!(
        editor.updates("current_mode_update").last().unwrap()["currentModeId"],
        "default"
    );
    let said = json!(editor.updates("agent_message_chunk"));
    assert_has!(said, "Hello Ada.");
    assert_has!(said, "the editor starts and opens sessions");
    let commands = editor.updates("available_commands_update").remove(0);
    assert_has!(commands, "\"greet\"");
    assert_lacks!(commands, "\"resume\"");

    let model = editor.params(json!({ "configId": "model", "value": "offline/offline" }));
    editor.peer.ask("session/set_config_option", model);
    editor.prompt("hi");
    assert_has!(json!(editor.updates("agent_message_chunk")), "stand-in");
}

#[test]
fn each_session_has_its_own_folder_and_mcp_servers() {
    let world = world();
    let other = world.file("../other/a.txt", "").with_file_name("");
    let mut editor = Editor::open(&world, &["--model", "offline"], json!({}));
    let env = json!([{ "name": "GREETING", "value": "!costs $5" }]);
    let server = json!({ "name": "mine", "command": env!("CARGO_BIN_EXE_test-mcp-server"), "args": ["--ends-with-input"], "env": env });
    let first = editor.session.clone();
    editor.session = editor.peer.ask(
        "session/new",
        json!({ "cwd": other, "mcpServers": [server] }),
    );
    editor.prompt("/reload");
    editor.prompt(r#"mcp__mine__say_hello {"name": "Ada"}"#);
    assert_has!(json!(editor.updates("tool_call_update")), "!costs $5");

    editor.peer.ask("session/close", editor.params(json!({})));
    assert!(eventually(|| !pi_tests::is_alive(
        &world.read("../other/server.pid")
    )));
    assert_has!(editor.prompt("hi")["error"], "is not open");
    editor.session = first;
    editor.prompt(r#"bash {"command": "pwd"}"#);
    assert_has!(
        editor.updates("tool_call_update").last().unwrap(),
        world.cwd.display()
    );
    assert_eq!(
        editor.peer.ask("session/list", json!({}))["sessions"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
}

#[test]
fn bad_messages_and_failed_runs_get_errors_and_the_connection_goes_on() {
    let world = world();
    let mut editor = Editor::open(&world, &[], json!({}));
    editor.peer.send_bad_lines();
    for (method, params, cause) in [
        ("no/such", json!({}), "not found"),
        ("session/new", json!({ "cwd": 5 }), "Invalid params"),
        (
            "session/new",
            json!({ "cwd": "here", "mcpServers": [] }),
            "absolute",
        ),
        (
            "session/load",
            json!({ "sessionId": "gone", "cwd": world.cwd, "mcpServers": [] }),
            "gone",
        ),
        (
            "session/set_mode",
            editor.params(json!({ "modeId": "wild" })),
            "no mode `wild`",
        ),
    ] {
        assert_has!(editor.peer.refusal(method, params), cause);
    }
    world
        .server
        .play([Response::failure(401, "a bad key"), replies::say("ok")]);
    assert_has!(editor.prompt("hi")["error"], "a bad key");
    assert_eq!(editor.prompt("hi")["result"]["stopReason"], "end_turn");
    drop(editor.peer.running.child.stdin.take());
    assert_eq!(editor.peer.running.status(), Some(0));
}
