//! A full disk, a folder that cannot be written, and output that nobody reads.

use std::os::unix::fs::PermissionsExt;

use pi_tests::world::finish;

use super::{continue_validly, stored_messages};
use crate::prelude::*;

/// Writes past 8 KiB of any file then fail part of the way through, as they do on a full disk.
const FULL: &str = "trap '' XFSZ; ulimit -f 8";

fn with_a_session() -> World {
    let world = world();
    world.server.play([replies::say("first answer")]);
    world.run(&["-p", "first"]).ok();
    world
}

#[test]
fn a_full_disk_stops_the_run_and_leaves_no_half_line() {
    let world = with_a_session();
    let before = world.read(&world.sessions()[0]);
    world.server.play([replies::call(
        "bash",
        json!({ "command": "touch ran", "note": "x".repeat(9000) }),
    )]);
    assert_has!(
        finish(&mut world.command_after(FULL, &["-c", "-p", "second"])).failed(),
        "cannot write to the session"
    );
    assert!(
        !world.cwd.join("ran").exists(),
        "a call that could not be saved has run"
    );
    let after = world.read(&world.sessions()[0]);
    assert!(
        after.starts_with(&before) && json_lines(&after).len() == json_lines(&before).len() + 1
    );
    assert_eq!(continue_validly(&world)[2]["content"], "first answer");
}

#[test]
fn a_write_that_fails_leaves_the_old_file_whole() {
    let world = world();
    let large = "x".repeat(9000);
    std::fs::hard_link(world.file("linked", "old"), world.cwd.join("other name")).unwrap();
    world.file("plain", "old");
    for path in ["plain", "linked"] {
        let write = json!({ "path": path, "content": large });
        let edit = json!({ "path": path, "edits": [{ "oldText": "old", "newText": large }] });
        for (tool, arguments) in [("write", write), ("edit", edit)] {
            let failure = finish(
                &mut world.command_after(FULL, &["ext", "call", tool, &arguments.to_string()]),
            )
            .failed();
            assert_has!(failure, "File too large");
            assert_eq!(world.read(path), "old");
        }
    }
    assert_eq!(world.cwd.read_dir().unwrap().count(), 3);
}

#[test]
fn a_folder_that_cannot_be_written_is_named_before_the_model_is_asked() {
    // Root writes anywhere, unless its children lose that capability. For other users this fails
    // and is not needed.
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::remove_capability_from_bounding_set(
        rustix::thread::CapabilitySet::DAC_OVERRIDE,
    );
    let world = with_a_session();
    let folder = world.sessions()[0]
        .parent()
        .unwrap()
        .canonicalize()
        .unwrap();
    std::fs::set_permissions(&folder, PermissionsExt::from_mode(0o500)).unwrap();
    let failure = world.run(&["-p", "second"]).failed();
    assert_has!(
        failure,
        format!("cannot save the session to {}", folder.display())
    );
    assert_has!(failure, "Permission denied");
    assert_eq!(
        (world.server.requests().len(), stored_messages(&world).len()),
        (1, 2)
    );
    std::fs::set_permissions(&folder, PermissionsExt::from_mode(0o700)).unwrap();
}

#[test]
fn a_closed_standard_output_is_an_error_and_the_session_keeps_what_it_had() {
    for mode in [
        &["-p", "second"][..],
        &["--mode", "json", "second"],
        &["--mode", "rpc"],
    ] {
        let world = with_a_session();
        let (reader, writer) = std::io::pipe().unwrap();
        // Without a reader, each write to the pipe fails.
        drop(reader);
        world.server.handle(|_| replies::say("continued"));
        let input = if mode.contains(&"rpc") {
            r#"{"type":"get_state"}"#
        } else {
            ""
        };
        let input = std::fs::File::open(world.file("input", input)).unwrap();
        let failure = finish(
            world
                .command(&["-c"])
                .args(mode)
                .stdin(input)
                .stdout(writer),
        )
        .failed();
        assert_has!(failure, "cannot write to standard output");
        assert_eq!(continue_validly(&world)[2]["content"], "first answer");
    }
}
