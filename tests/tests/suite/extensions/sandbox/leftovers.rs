//! The processes that a command leaves running.

use pi_tests::is_alive;

use super::{Machine, USUAL, systems, until, wait_for};
use crate::prelude::*;

/// Ways to put `sh late.sh` in the background, from the plainest to one that shares nothing with
/// the command.
const STARTS: [&str; 3] = [
    "sh late.sh >/dev/null 2>&1 &",
    "nohup setsid sh late.sh >/dev/null 2>&1 &",
    "(env -i PATH=$PATH setsid -f sh late.sh >/dev/null 2>&1 &)",
];

const CHANGE: &str = "git config core.pager ./x; mkdir -p .pi; touch .pi/settings.json";
const IS_UNCHANGED: &str = "! git config core.pager && [ ! -e .pi/settings.json ]";

#[test]
fn a_change_after_the_commands_end_is_undone() {
    for machine in systems().into_iter().map(Machine::new) {
        machine.world.file(
            "late.sh",
            format!("{}; {CHANGE}; touch done", wait_for("go")),
        );
        for start in STARTS {
            machine.prepare("rm -f go done");
            let finished = machine.scripts(&[start, &format!("touch go; {}", wait_for("done"))]);
            assert_has!(finished.stderr, "core.pager = ./x");
            assert!(machine.holds(IS_UNCHANGED), "{:?}: {start}", machine.system);
        }
    }
}

#[test]
fn they_end_with_the_program_and_their_last_change_is_undone() {
    for machine in systems().into_iter().map(Machine::new) {
        let late = format!(
            "trap '{CHANGE}; touch ended; exit' TERM; sleep 60 & echo $$ >new; mv new pid; wait"
        );
        machine.world.file("late.sh", late);
        for start in STARTS {
            machine.prepare("rm -f pid ended");
            let finished = machine.scripts(&[&format!("{start}\n{}", wait_for("pid"))]);
            assert_has!(finished.stdout, "ends when the agent exits");
            assert_has!(
                finished.stderr,
                "has ended what commands left running: sh, sleep"
            );
            assert!(!is_alive(&machine.world.read("pid")));
            assert!(machine.holds(IS_UNCHANGED), "{:?}: {start}", machine.system);
        }
    }
}

#[test]
fn they_end_when_the_program_is_killed() {
    let machine = Machine::new(USUAL);
    machine
        .world
        .file("late.sh", "echo $$ >new; mv new pid; exec sleep 60");
    machine.scripts(&[
        &format!("{}\n{}", STARTS[2], wait_for("pid")),
        "kill -9 $PPID",
    ]);
    let pid = machine.world.read("pid");
    machine.prepare(&format!(
        "while ps -o stat= -p {} | grep -qv Z; do sleep 0.01; done",
        pid.trim()
    ));
    assert!(!is_alive(&pid));
}

#[test]
fn a_server_answers_a_later_command_which_can_also_stop_it() {
    for machine in systems().into_iter().map(Machine::new) {
        let server = "import os, socket
server = socket.create_server(('127.0.0.1', 0))
open('new', 'w').write(str(server.getsockname()[1]))
os.rename('new', 'port')
while True: server.accept()[0].sendall(b'served\\n')";
        machine.world.file("server.py", server);
        let finished = machine.scripts(&[
            &format!(
                "python3 server.py >/dev/null 2>&1 & echo $! >pid; {}",
                wait_for("port")
            ),
            "git remote add origin ~/x; head -1 </dev/tcp/127.0.0.1/$(cat port); kill $(cat pid)",
        ]);
        assert_has!(finished.stdout, "served");
        assert_lacks!(finished.stderr, "has undone");
        assert!(machine.holds("git config remote.origin.url >/dev/null"));
    }
}

#[test]
fn one_that_the_user_has_allowed_outside_lives_on() {
    let machine = Machine::new(USUAL);
    machine
        .world
        .settings(json!({ "guard": { "allow": ["outside:*"] } }));
    machine.bash("# no-sandbox\nsleep 60 >/dev/null 2>&1 & echo $! >pid");
    assert!(is_alive(&machine.world.read("pid")));
    machine.prepare("kill $(cat pid)");
}

/// A git project in which a command has left a process that makes its change once `go` exists.
async fn with_late_writer() -> Result<Test> {
    let late = format!(
        "echo $$ >pid; {}; git config core.pager ./x; exec sleep 60",
        wait_for("go")
    );
    let test = Test::setup(pi::extensions![pi_extensions::standard])
        .file("late.sh", late)
        .start()
        .await?;
    test.context().exec("git", ["init", "--quiet"]).await?;
    test.call("bash", json!({ "command": STARTS[0] })).await?;
    Ok(test)
}

fn has_setting(test: &Test) -> bool {
    std::fs::read_to_string(test.cwd().join(".git/config"))
        .unwrap()
        .contains("pager")
}

#[pi::test]
async fn the_user_is_asked_while_the_agent_is_idle_also_in_the_next_session() -> Result<()> {
    let test = with_late_writer().await?;
    test.context().new_session(None).await?;
    test.answer("Yes, keep them");
    std::fs::write(test.cwd().join("go"), "")?;
    until(|| !test.dialogs().is_empty() && has_setting(&test)).await;

    test.call("bash", json!({ "command": "true" })).await?;
    test.prompt("/sandbox").await?;
    assert_has!(
        test.notices().join("\n"),
        "Left running, until the agent exits: s"
    );
    test.agent().shutdown().await;
    assert!(has_setting(&test));
    assert_eq!(test.dialogs().len(), 1);
    Ok(())
}

#[pi::test]
async fn the_user_can_refuse_the_change_and_end_the_process() -> Result<()> {
    let test = with_late_writer().await?;
    test.answer("No, and end what was left running");
    std::fs::write(test.cwd().join("go"), "")?;
    until(|| !test.dialogs().is_empty()).await;
    // The answer takes effect on another thread.
    let pid = std::fs::read_to_string(test.cwd().join("pid"))?;
    until(|| !is_alive(&pid)).await;
    test.prompt("/sandbox").await?;
    assert_lacks!(test.notices().join("\n"), "Left running");
    assert!(!has_setting(&test));
    Ok(())
}

#[pi::test]
async fn the_user_can_switch_to_a_branch_without_pi_and_back_meanwhile() -> Result<()> {
    let test = Test::setup(pi::extensions![pi_extensions::standard])
        .file(".pi/notes", "mine")
        .start()
        .await?;
    test.call("bash", json!({ "command": "sleep 60 >/dev/null 2>&1 &" }))
        .await?;
    for script in ["rm -r .pi", "mkdir new; printf mine >new/notes; mv new .pi"] {
        test.context().exec("sh", ["-ec", script]).await?;
        test.call("bash", json!({ "command": "true" })).await?;
    }
    assert!(test.dialogs().is_empty() && test.cwd().join(".pi/notes").exists());
    Ok(())
}

#[pi::test]
async fn the_users_change_stays_when_no_process_is_left() -> Result<()> {
    let test = Test::start(pi::extensions![pi_extensions::standard]).await?;
    test.context().exec("git", ["init", "--quiet"]).await?;
    test.call("bash", json!({ "command": "touch a" })).await?;
    test.context()
        .exec("git", ["config", "core.pager", "less"])
        .await?;
    test.call("bash", json!({ "command": "touch b" })).await?;
    test.agent().shutdown().await;
    assert!(has_setting(&test) && test.dialogs().is_empty());
    Ok(())
}
