//! The log that `PI_LOG` turns on.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use pi_tests::world::{Finished, finish};

use crate::prelude::*;

fn run(world: &World, filter: &str, arguments: &[&str]) -> Finished {
    finish(world.command(arguments).env("PI_LOG", filter))
}

fn log_files(world: &World) -> Vec<PathBuf> {
    pi::fs::entries(&world.cwd.with_file_name("agent").join("logs"))
}

/// Returns the text of the only log.
fn log_text(world: &World) -> String {
    let files = log_files(world);
    assert_eq!(files.len(), 1, "{files:?}");
    world.read(&files[0])
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn a_level_logs_the_extensions_and_not_the_libraries_to_a_private_file() {
    let world = world();
    let finished = run(&world, "debug", &["-p", "/log hello"]);
    let log = log_text(&world);
    assert_has!(log, "debug event: hello");
    assert_lacks!(log, "trace event");
    assert_lacks!(log, "library event");

    let file = &log_files(&world)[0];
    assert_eq!(mode(file), 0o600);
    assert_eq!(mode(file.parent().unwrap()), 0o700);
    assert_eq!(
        finished.stderr,
        format!("note: logging to {}\n", file.display())
    );
    assert_eq!(finished.ok(), "");
}

#[test]
fn a_target_gets_its_own_level() {
    let world = world();
    let filter = "hyper_util=debug, test_agent=warn, trace";
    run(&world, filter, &["-p", "/log hello"]).ok();
    let log = log_text(&world);
    assert_has!(log, "library event");
    assert_has!(log, "started");
    assert_lacks!(log, "debug event");
}

#[test]
fn secrets_and_control_characters_stay_out_of_the_log_also_in_a_later_session() {
    const SECRET: &str = "sk-Zq81xLmw0PbT7vKe45Rn";
    let world = world();
    world.file(".env", format!("SERVICE_TOKEN={SECRET}\n"));
    let command = format!("/log {SECRET}");
    let arguments = ["-p", &command, "/new", &command];
    run(&world, "debug", &arguments).ok();
    let log = log_text(&world);
    assert_lacks!(log, SECRET);
    assert_eq!(
        log.matches("debug event: [pi-secret:SERVICE_TOKEN]")
            .count(),
        2,
        "{log}"
    );
    assert_lacks!(log, "\x07");
}

#[test]
fn a_bad_value_is_an_error() {
    let world = world();
    for filter in ["debgu", "1", "pi=loud", "=debug", "debug,"] {
        let error = run(&world, filter, &["-p", "/log hello"]).failed();
        assert_has!(error, &format!("cannot use PI_LOG={filter}: "));
    }
    assert!(log_files(&world).is_empty());
}

#[test]
fn nothing_is_logged_unless_it_is_asked_for() {
    let world = world();
    let arguments = ["-p", "/log hello"];
    assert_eq!(world.run(&arguments).stderr, "");
    assert_eq!(run(&world, "", &arguments).stderr, "");
    assert_eq!(run(&world, "off", &arguments).stderr, "");
    assert!(log_files(&world).is_empty());
}

#[test]
fn a_binary_that_takes_over_continues_the_log() {
    let world = stock();
    let first = run(&world, "debug", &["ext", "list"]);
    assert_eq!(first.stderr.matches("logging to").count(), 1);
    assert_has!(log_text(&world), "looked for extensions to build");

    let flag = format!("--continue-log={}", log_files(&world)[0].display());
    let second = run(&world, "debug", &[&flag, "ext", "list"]);
    assert_eq!(second.stderr, "");
    assert_eq!(log_text(&world).matches("started").count(), 2);
}

#[test]
fn requests_retries_handlers_and_calls_are_logged_with_their_times() {
    let world = world();
    world.server.play([
        Response::failure(503, "overloaded"),
        replies::call("bash", json!({ "command": "true" })),
        replies::say("done"),
    ]);
    run(&world, "debug", &["-p", "go"]).ok();
    let log = log_text(&world);
    let has_line = |parts: &[&str]| {
        let mut lines = log.lines();
        lines.any(|line| parts.iter().all(|part| line.contains(part)))
    };
    assert!(
        has_line(&["request failed", "overloaded", "time="]),
        "{log}"
    );
    assert!(has_line(&["retrying", "delay="]), "{log}");
    assert!(
        has_line(&["handler", "guard", "tool_call", "time="]),
        "{log}"
    );
    assert!(has_line(&["call", "bash", "time="]), "{log}");
    assert!(has_line(&["reply", "time="]), "{log}");
}
