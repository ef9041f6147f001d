//! Commands end when they should, with all that they started, and in good order.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use pi_tests::is_alive;
use pi_tests::world::signal;
use rustix::process::Signal;

use crate::prelude::*;

/// Starts five processes that are hard to end, notes their ids in `pids`, and leaves `cleaned` if
/// it is asked to end.
const FAMILY: &str = r#"
    trap 'touch cleaned; exit' TERM
    (setsid sh -c 'echo $$ >>pids; exec sleep 60' &)
    (env -i timeout 60 sh -c 'echo $$ >>pids; exec sleep 60' &)
    sh -c 'trap "" TERM; echo $$ >>pids; exec sleep 60' &
    timeout 60 sh -c 'echo $$ >>pids; exec sleep 60' | tail &
    until [ "$(ulimit -x)" != unlimited ]; do sleep 0.01; done
    (setsid env -i sh -c 'echo $$ >>pids; exec sleep 60' >/dev/null 2>&1 &)
    wait
"#;

fn family(world: &World) -> Vec<String> {
    assert!(eventually(|| world.read("pids").lines().count() == 5));
    world.read("pids").lines().map(String::from).collect()
}

#[track_caller]
fn assert_ended_in_good_order(world: &World) {
    let pids = family(world);
    assert!(
        eventually(|| !pids.iter().any(|pid| is_alive(pid))),
        "{pids:?}"
    );
    assert!(world.cwd.join("cleaned").exists());
}

fn scratch_folders(world: &World) -> usize {
    let entries = pi::fs::entries(&world.cwd.join(".."));
    entries
        .iter()
        .filter(|path| path.to_string_lossy().contains("pi-commands-"))
        .count()
}

#[test]
fn a_time_out_ends_all_of_them_before_the_result() {
    let world = world();
    let survivors = "for pid in $(cat pids); do ps -o stat= -p $pid | grep -v Z; done; true";
    world.server.play([
        replies::call("bash", json!({ "command": FAMILY, "timeout": 2  })),
        replies::call("bash", json!({ "command": survivors })),
        replies::say("ok"),
    ]);
    world.run(&["-p", "go"]).ok();
    assert_eq!(
        world.server.last().json()["messages"][5]["content"],
        "[No output.]"
    );
    assert_ended_in_good_order(&world);
}

#[test]
fn an_abort_a_signal_and_our_own_death_end_all_of_them() {
    for ending in [None, Some(Signal::TERM), Some(Signal::KILL)] {
        let world = world();
        world
            .server
            .play([replies::call("bash", json!({ "command": FAMILY }))]);
        let mut rpc = world.start(&["--mode", "rpc"]);
        rpc.send(json!({ "type": "prompt", "message": "go" }));
        family(&world);
        match ending {
            Some(ending) => signal(rpc.child.id(), ending),
            None => rpc.send(json!({ "type": "abort" })),
        }
        assert_ended_in_good_order(&world);
    }
}

/// Starts the binary in JSON mode with nobody reading, and has a command flood the output before it
/// starts the family.
fn unread(world: &World, timeout: u32) -> Child {
    let flood = format!("while :; do seq 20000; sleep 0.05; done &\nsleep 1\n{FAMILY}");
    world.server.play([replies::call(
        "bash",
        json!({ "command": flood, "timeout": timeout }),
    )]);
    world.command(&["--mode", "json", "go"]).spawn().unwrap()
}

#[test]
fn a_reader_that_has_stopped_delays_neither_a_time_out_nor_a_signal() {
    let world = world();
    let mut agent = unread(&world, 2);
    assert_ended_in_good_order(&world);
    agent.kill().and_then(|()| agent.wait()).unwrap();

    let world = crate::prelude::world();
    let mut agent = unread(&world, 60);
    family(&world);
    signal(agent.id(), Signal::TERM);
    assert_eq!(agent.wait().unwrap().code(), Some(143));
    assert_ended_in_good_order(&world);
    assert_has!(world.read(&world.sessions()[0]), "aborted while it ran");
}

#[test]
fn an_mcp_server_has_time_to_save_when_its_input_ends() {
    let world = world();
    let script = format!(
        "{} --ends-with-input; sleep 0.2; touch saved",
        env!("CARGO_BIN_EXE_test-mcp-server")
    );
    world.file(
        "../agent/mcp.json",
        json!({ "mcpServers": { "s": { "command": "sh", "args": ["-c", script] } } }).to_string(),
    );
    world.server.play([replies::say("ok")]);
    world.run(&["-p", "go"]).ok();
    assert!(world.cwd.join("saved").exists());
}

#[test]
fn spill_files_go_when_we_exit_or_are_killed() {
    for is_killed in [false, true] {
        let world = world();
        world.server.play([
            replies::call("bash", json!({ "command": "seq 5000" })),
            replies::say("ok"),
        ]);
        let mut rpc = world.start(&["--mode", "rpc"]);
        rpc.send(json!({ "type": "prompt", "message": "go" }));
        rpc.next("agent_settled");
        assert_eq!(scratch_folders(&world), 1);
        signal(
            rpc.child.id(),
            if is_killed {
                Signal::KILL
            } else {
                Signal::TERM
            },
        );
        assert!(eventually(|| scratch_folders(&world) == 0));
    }
}

#[test]
fn a_command_may_be_longer_than_an_argument_and_print_utf16() {
    let world = world();
    let command = format!(
        "cat >big <<'END'\n{}END\nprintf '\\377\\376h\\0'; echo readable",
        "a line\n".repeat(50_000)
    );
    world.server.play([
        replies::call("bash", json!({ "command": command })),
        replies::say("ok"),
    ]);
    world.run(&["-p", "go"]).ok();
    assert_eq!(world.read("big").len(), 350_000);
    assert_has!(
        world.server.last().json()["messages"][3]["content"],
        "readable"
    );
}

#[test]
fn print_mode_says_when_it_waits_for_silent_input() {
    let world = world();
    world.server.play([replies::say("ok")]);
    let mut agent = world
        .command(&["-p", "go"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let mut note = String::new();
    BufReader::new(agent.stderr.as_mut().unwrap())
        .read_line(&mut note)
        .unwrap();
    assert_has!(note, "waiting for standard input");
    assert_eq!(agent.wait_with_output().unwrap().stdout, b"ok\n");
}
