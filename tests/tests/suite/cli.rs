//! Print mode, JSON mode and `ext`, through a real binary.

use pi_tests::is_alive;
use pi_tests::world::{finish, signal};
use rustix::process::Signal;

use crate::prelude::*;

#[test]
fn print_mode_joins_its_inputs_and_prints_only_the_answer() {
    let world = world();
    world.file("notes.txt", "\u{feff}a note");
    world
        .server
        .play([replies::say("first"), replies::say("the answer")]);
    let piped = std::fs::File::open(world.file("piped", "piped text\n")).unwrap();
    assert_eq!(
        finish(
            world
                .command(&["-p", "@notes.txt", "review", "and then"])
                .stdin(piped)
        )
        .ok(),
        "the answer\n"
    );
    let expected = format!(
        "piped text\n\n<file name=\"{}/notes.txt\">\na note\n</file>\n\nreview",
        world.cwd.display()
    );
    assert_eq!(
        world.server.last().json()["messages"][1]["content"],
        expected
    );
    assert_has!(
        world.run(&["-p", "@gone.txt"]).failed(),
        "cannot attach gone.txt"
    );
}

#[test]
fn json_mode_has_pis_order_and_stray_output_stays_out_of_it() {
    let world = world();
    world
        .server
        .play([replies::call("shout", json!({})), replies::say("done")]);
    let finished = world.run(&["--mode", "json", "go"]);
    assert_has!(finished.stderr, "stray output");
    let mut kinds: Vec<_> = json_lines(&finished.ok())
        .iter()
        .map(|event| event["type"].as_str().unwrap().to_owned())
        .collect();
    kinds.dedup();
    let reply = "message_start message_update message_end";
    let expected = format!(
        "session agent_start turn_start message_start message_end {reply} tool_execution_start tool_execution_end \
         message_start message_end turn_end turn_start {reply} turn_end agent_end agent_settled"
    );
    assert_eq!(kinds.join(" "), expected);
}

#[test]
fn a_failure_has_its_cause_and_a_failing_status_in_every_mode() {
    let world = world();
    for mode in ["text", "json"] {
        world
            .server
            .play([Response::failure(401, "no such key\x1b[2J")]);
        assert_has!(
            world.run(&["--mode", mode, "-p", "hi"]).failed(),
            "401 Unauthorized: no such key␛[2J"
        );
    }
    for mode in ["text", "json", "rpc"] {
        let prompt = if mode == "rpc" { "--offline" } else { "hi" };
        assert_has!(
            world
                .run(&["--mode", mode, "--model", "nonesuch", prompt])
                .failed(),
            "no model matches `nonesuch`"
        );
    }
    world.server.play([Response::events(
        replies::words("half a").chain([replies::finish("length")]),
    )]);
    assert_has!(
        world.run(&["-p", "hi"]).stderr,
        "the token limit cut the reply"
    );
}

#[test]
fn offline_runs_tools_through_the_gates_and_only_by_name() {
    let world = world();
    world.file("../agent/models.json", "");
    world.file("../agent/settings.json", "");
    assert_has!(world.run(&["-p", "hi"]).failed(), "no model is available");
    let ask = |prompt| world.run(&["--model", "offline", "-p", prompt]).ok();
    assert_eq!(ask(r#"echo {"text": "a"}"#), "a\n");
    assert_eq!(ask(r#"echo {"text": "risky"}"#), "the user said no\n");
    assert_has!(ask("hi"), "not a language model");
    assert_has!(ask("hi"), "- `echo` (text): Return the text.");
}

#[test]
fn extensions_bring_commands_and_flags() {
    let world = world();
    assert_eq!(
        world
            .run(&["--greeting", "Hi", "--greet-times=2", "-p", "/greet Ada"])
            .ok(),
        "Hi Ada. Hi Ada.\n"
    );
    assert_has!(world.run(&["-p", "/greet"]).failed(), "say whom to greet");
    assert_has!(
        world.run(&["--greet-times", "often", "-p", "hi"]).failed(),
        "invalid value 'often' for '--greet-times"
    );
    assert_has!(world.run(&["--help"]).ok(), "How the greeting begins");
}

#[test]
fn flags_choose_the_tools_the_prompt_and_the_key() {
    let world = world();
    let request = |arguments: &[&str]| {
        world.server.play([replies::say("ok")]);
        world.run(&[arguments, &["-p", "hi"]].concat()).ok();
        world.server.last()
    };
    let tools = |arguments: &[&str]| {
        let body = request(arguments).json();
        body["tools"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|tool| tool["function"]["name"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(
        tools(&["--tools", "grep,e*", "-xt", "explode"]),
        "edit grep echo"
    );
    assert_eq!(
        tools(&["-nbt", "--tools", "+ls,-hang"]),
        "ls echo explode relay shout"
    );
    assert_eq!(tools(&["-nt"]), "");

    let sent = request(&[
        "--system-prompt",
        "Be brief.",
        "--model",
        "mock/m:high",
        "--api-key",
        "given",
    ]);
    assert!(
        sent.json()["messages"][0]["content"]
            .as_str()
            .unwrap()
            .starts_with("Be brief.\n\n")
    );
    assert_eq!(
        (
            &sent.json()["reasoning_effort"],
            &*sent.headers["authorization"]
        ),
        (&json!("high"), "Bearer given")
    );
}

#[test]
fn ext_list_shows_what_is_in_force_and_where_it_is_from() {
    let world = world();
    let listing: Value = world
        .run(&["ext", "list", "--json", "--check"])
        .ok()
        .parse()
        .unwrap();
    let probe = listing["extensions"]
        .as_array()
        .unwrap()
        .iter()
        .find(|one| one["name"] == "probe")
        .unwrap();
    assert_eq!(probe["tools"][0]["parameters"]["required"], json!(["text"]));
    assert_has!(probe["tools"][0]["location"], "tests/src/probe.rs:");
    assert_eq!(listing["unlisted"][0]["name"], "bystander");
    let text = world.run(&["ext", "list"]).ok();
    assert_has!(text, "tool_call: fixture::gate, for echo");
    assert_has!(
        text,
        "command /layers <stack|keys|question|editor|shell|status>"
    );
    let added = text.lines().find(|line| line.contains("command /belated"));
    assert_has!(added.unwrap(), "added at start");
    assert!(world.sessions().is_empty());
}

#[test]
fn ext_call_passes_the_gates() {
    let world = world();
    assert_eq!(
        world.run(&["ext", "call", "echo", r#"{"text": 7}"#]).ok(),
        "7\n"
    );
    assert_has!(
        world
            .run(&["ext", "call", "echo", r#"{"text": "forbidden"}"#])
            .failed(),
        "that is forbidden"
    );
    assert_has!(
        world.run(&["ext", "call", "echo", "{"]).failed(),
        "not valid JSON"
    );
    assert!(world.sessions().is_empty());
}

#[test]
fn a_signal_ends_the_running_command() {
    for (sent, status) in [(Signal::INT, 130), (Signal::TERM, 143), (Signal::HUP, 129)] {
        let world = world();
        world.server.play([replies::call(
            "bash",
            json!({ "command": "sleep 600 & echo $! >child; echo started; wait" }),
        )]);
        let mut running = world.start(&["--mode", "json", "go"]);
        running.next("tool_execution_update");
        signal(running.child.id(), sent);
        assert_eq!(running.status(), Some(status));
        assert!(eventually(|| !is_alive(&world.read("child"))));
    }
}

#[test]
fn slips_from_upstream_habits_are_named_and_start_no_run() {
    let world = world();
    assert_has!(world.run(&["config"]).failed(), "use /settings");
    world.file("notes.txt", "mine");
    assert_has!(
        world.run(&["-p", "/export notes.txt"]).failed(),
        "left alone"
    );
    world.settings(json!({ "defaultTools": ["-bsh", "+of_another_binary"] }));
    assert_eq!(
        world.run(&["-p", "/session"]).stderr,
        "warning: there is no tool `bsh`: did you mean `bash`?\n"
    );
    assert!(world.server.requests().is_empty() && world.read("notes.txt") == "mine");
}

#[test]
fn each_delta_has_its_own_kind_block_and_usage() {
    let world = world();
    let say = |field: &str, text: &str| replies::delta(json!({ field: text }));
    let call = replies::delta(
        json!({ "tool_calls": [{ "function": { "name": "shout", "arguments": "" } }] }),
    );
    let counted = json!({ "usage": { "completion_tokens": 7 } });
    let second = [
        say("content", "c"),
        say("content", "\"}}"),
        counted,
        say("content", "e"),
        replies::finish("stop"),
    ];
    let first = [
        say("reasoning", "a"),
        say("reasoning", "b"),
        call,
        replies::finish("stop"),
    ];
    world
        .server
        .play([Response::events(first), Response::events(second)]);
    let deltas = json_lines(&world.run(&["--mode", "json", "hi"]).ok())
        .into_iter()
        .filter_map(|record| {
            let event = &record["assistantMessageEvent"];
            Some(format!(
                "{} {} {}",
                event["type"].as_str()?,
                event["delta"].as_str()?,
                record["usage"]["output"]
            ))
        });
    let expected = [
        "thinking_delta a 0",
        "thinking_delta b 0",
        "text_delta c 0",
        "text_delta \"}} 0",
        "text_delta e 7",
    ];
    assert_eq!(deltas.collect::<Vec<_>>(), expected);
}
