//! Input past each limit is refused under a cap on memory, and large input within the limits needs
//! little.

use std::io::{Seek, SeekFrom, Write};

use pi_tests::world::{Finished, finish};

use crate::prelude::*;

const GIGABYTE: u64 = 1 << 30;

/// Runs the binary with at most this much memory for data and stacks, after a shell command.
fn capped(world: &World, megabytes: u64, first: &str, arguments: &[&str]) -> Finished {
    finish(&mut world.command_after(
        &format!("{first}; ulimit -d {}", megabytes << 10),
        arguments,
    ))
}

/// A file of a gigabyte between two texts, which takes no room on the disk.
fn huge(world: &World, name: &str, start: &[u8], end: &str) {
    let mut file = std::fs::File::options()
        .write(true)
        .open(world.file(name, start))
        .unwrap();
    file.seek(SeekFrom::Start(GIGABYTE))
        .and_then(|_| file.write_all(end.as_bytes()))
        .unwrap();
}

#[test]
fn piped_input_and_attached_files_without_an_end_are_refused() {
    let world = world();
    assert_has!(
        capped(&world, 200, "exec </dev/zero", &["-p", "hi"]).failed(),
        "limit of 64 MiB"
    );
    assert_has!(
        capped(&world, 200, ":", &["-p", "@/dev/zero"]).failed(),
        "limit of 64 MiB"
    );
}

#[test]
fn a_huge_rpc_line_is_refused_and_the_next_one_answered() {
    let world = world();
    huge(&world, "input", b"{", "\n{\"type\":\"get_state\"}\n");
    let responses = json_lines(&capped(&world, 200, "exec <input", &["--mode", "rpc"]).ok());
    assert_has!(responses[0]["error"], "limit of 64 MiB");
    assert_eq!(responses[1]["success"], true);
}

#[test]
fn a_huge_or_deep_config_file_is_refused() {
    let world = world();
    huge(&world, "../agent/settings.json", b"{", "}");
    assert_has!(
        capped(&world, 100, ":", &["-p", "hi"]).failed(),
        "settings.json: it is larger than the limit of 16 MiB"
    );
    world.file(
        "../agent/settings.json",
        format!("{{\"a\":{}", "[".repeat(1 << 20)),
    );
    assert_has!(
        capped(&world, 100, ":", &["-p", "hi"]).failed(),
        "nesting depth"
    );
}

#[test]
fn a_huge_image_and_a_huge_file_to_edit_are_refused() {
    let world = world();
    huge(&world, "a.png", b"\x89PNG\r\n\x1a\n", "end");
    let read = capped(
        &world,
        200,
        ":",
        &["ext", "call", "read", r#"{"path":"a.png"}"#],
    );
    assert_has!(read.failed(), "limit of 64 MiB");
    let edit = capped(
        &world,
        200,
        ":",
        &[
            "ext",
            "call",
            "edit",
            r#"{"path":"a.png","oldText":"a","newText":"b"}"#,
        ],
    );
    assert_has!(edit.failed(), "limit of 64 MiB");
}

#[test]
fn a_huge_event_and_deep_arguments_are_refused() {
    let world = world();
    world
        .server
        .play([Response::stream(format!("data: {}", "x".repeat(160 << 20)))]);
    assert_has!(
        capped(&world, 150, ":", &["-p", "hi"]).failed(),
        "limit of 32 MiB"
    );
    for (depth, complaint) in [
        (100, "more than 64 levels deep"),
        (100_000, "recursion limit"),
    ] {
        let arguments = format!(
            r#"{{"tool":"echo","arguments":{}{}}}"#,
            "[".repeat(depth),
            "]".repeat(depth)
        );
        let call = json!({ "tool_calls": [{ "id": "1", "function": { "name": "relay", "arguments": arguments } }] });
        world.server.play([
            Response::events([replies::delta(call), replies::finish("stop")]),
            replies::say("ok"),
        ]);
        capped(&world, 40, ":", &["-p", "hi"]).ok();
        assert_has!(
            world.server.last().json()["messages"][3]["content"],
            complaint
        );
    }
}

#[test]
fn reading_a_gigabyte_or_half_of_one_from_a_command_takes_under_40_megabytes() {
    let world = world();
    huge(&world, "log", b"first\n", "\nlast\n");
    assert_eq!(
        capped(
            &world,
            40,
            ":",
            &["ext", "call", "read", r#"{"path":"log","offset":3}"#]
        )
        .ok()
        .trim(),
        "last"
    );
    let flood = json!({ "command": "yes a line of output | head -c 500M; echo; echo end" });
    let measure = json!({ "command": "cat $TMPDIR/pi-commands-*/output-* | wc -c" });
    world.server.play([
        replies::call("bash", flood),
        replies::call("bash", measure),
        replies::say("ok"),
    ]);
    capped(&world, 40, ":", &["-p", "hi"]).ok();
    let messages = &world.server.last().json()["messages"];
    assert_has!(messages[3]["content"].as_str().unwrap(), "\nend\n");
    assert_eq!(messages[5]["content"], (64 << 20).to_string());
}
