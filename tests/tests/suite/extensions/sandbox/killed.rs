//! What becomes of a command's changes when the program is killed before it has compared them.

use pi_tests::is_alive;
use pi_tests::world::{Running, signal};
use rustix::process::Signal;

use super::{Machine, USUAL, systems};
use crate::prelude::*;

const CHANGE: &str = "git config core.pager ./x; mkdir .pi; echo 'not json' >.pi/settings.json";
const IS_UNCHANGED: &str = "! git config core.pager && [ ! -e .pi/settings.json ]";

/// Kills the program and its helpers, as a power cut or the end of a container does.
const KILL_ALL: &str = "kill -STOP $PPID
for helper in $(pgrep -P $PPID); do [ $helper = $$ ] || kill -9 $helper || true; done
kill -9 $PPID";

fn start_again(machine: &Machine) -> String {
    let finished = machine.run(&["--approve", "--model", "offline", "-p", "hello"]);
    let warnings = finished.stderr.clone();
    finished.ok();
    warnings
}

#[test]
fn they_are_undone_at_once_and_the_next_session_hears_of_it() {
    for machine in systems().into_iter().map(Machine::new) {
        let script = format!("git remote add origin ~/x; {CHANGE}; kill -9 $PPID");
        let finished = machine.scripts(&[&script]);
        assert!(machine.holds(IS_UNCHANGED), "{:?}", machine.system);
        assert!(machine.holds("git config remote.origin.url >/dev/null"));
        assert_has!(finished.stderr, "core.pager = ./x");

        assert_has!(start_again(&machine), "core.pager = ./x");
        assert_lacks!(start_again(&machine), "undone");
        assert_eq!(machine.prepare("ls ~/agent/recovery"), "");
    }
}

#[test]
fn so_are_those_that_a_process_makes_as_it_is_ended() {
    let machine = Machine::new(USUAL);
    machine.world.file("change.sh", CHANGE);
    machine.scripts(
        &["exec >/dev/null 2>&1; trap 'sh change.sh; touch ended' TERM
        kill -9 $PPID; sleep 60 & wait || true"],
    );
    assert!(machine.holds(&format!("[ -e ended ] && {IS_UNCHANGED}")));
}

#[test]
fn so_are_those_in_a_repository_that_only_the_full_search_finds() {
    let machine = Machine::new(USUAL);
    machine.prepare("mkdir crowd; cd crowd; seq 600 | xargs touch");
    machine.scripts(&["git init -q a1/b/c; git -C a1/b/c config core.pager ./x; kill -9 $PPID"]);
    assert!(machine.holds("! git -C a1/b/c config core.pager"));
}

#[test]
fn without_a_helper_the_next_start_undoes_them_before_it_reads_the_settings() {
    for machine in systems().into_iter().map(Machine::new) {
        let script = format!("sleep 60 >/dev/null 2>&1 & echo $! >pid; {CHANGE}; {KILL_ALL}");
        machine.scripts(&[&script]);
        assert!(is_alive(&machine.world.read("pid")));
        assert!(!machine.holds(IS_UNCHANGED));

        assert_has!(start_again(&machine), "core.pager = ./x");
        assert!(machine.holds(IS_UNCHANGED), "{:?}", machine.system);
        assert!(!is_alive(&machine.world.read("pid")));
    }
}

#[test]
fn what_the_user_has_done_long_after_stays() {
    let machine = Machine::new(USUAL);
    machine.prepare("git init -q inner; echo old >inner/.git/hooks/pre-push");
    machine.scripts(&[&format!("mkdir .pi; echo x >.pi/SYSTEM.md; {KILL_ALL}")]);
    machine.prepare("touch -d '1 hour ago' ~/agent/recovery/*/.owner .pi/SYSTEM.md");
    machine.prepare("echo {} >.pi/settings.json; rm inner/.git/hooks/pre-push");

    assert_has!(start_again(&machine), "pre-push has been removed");
    assert_eq!(machine.prepare("ls .pi"), "settings.json\n");
    assert!(machine.holds("[ ! -e inner/.git/hooks/pre-push ]"));
    assert_eq!(machine.prepare("cat ~/agent/set-aside/*/pre-push"), "old\n");
}

#[test]
fn a_question_that_was_open_is_asked_again() {
    let machine = Machine::new(USUAL);
    let arguments = ["--model", "offline", "--mode", "rpc"];
    let mut agent = machine.world.start(&arguments);
    let prompt = r#"bash {"command":"sh change.sh"}"#;
    machine.world.file("change.sh", "git config core.pager ./x");
    agent.send(json!({ "type": "prompt", "message": prompt }));
    for ending in [Signal::KILL, Signal::KILL, Signal::HUP] {
        assert_has!(question(&agent).to_string(), "core.pager = ./x");
        signal(agent.child.id(), ending);
        agent.status();
        agent = machine.world.start(&arguments);
    }
    let id = &question(&agent)["id"];
    agent.send(json!({ "type": "extension_ui_response", "id": id, "value": "Yes, keep them" }));
    machine.prepare("until git config core.pager; do sleep 0.01; done");
}

fn question(agent: &Running) -> Value {
    loop {
        let request = agent.next("extension_ui_request");
        if request["method"] == "select" {
            return request;
        }
    }
}

#[test]
fn a_start_in_another_project_says_what_it_has_undone() {
    let mut machine = Machine::new(USUAL);
    machine.scripts(&[&format!("{CHANGE}; {KILL_ALL}")]);
    machine.world.cwd = machine.home().join("tmp");
    assert_has!(start_again(&machine), "core.pager = ./x");
    assert_eq!(start_again(&machine), "");
}

#[test]
fn names_that_are_not_utf8_are_no_hindrance() {
    let machine = Machine::new(USUAL);
    let inner = "$(printf 'caf\\351')";
    machine.prepare(&format!("git init -q {inner}"));
    machine.scripts(&[&format!(
        "git -C {inner} config core.pager ./x; kill -9 $PPID"
    )]);
    assert!(machine.holds(&format!("! git -C {inner} config core.pager")));
    assert_has!(start_again(&machine), "core.pager = ./x");
}

#[test]
fn another_project_at_the_same_path_is_left_alone() {
    let machine = Machine::new(USUAL);
    machine.scripts(&[&format!("{CHANGE}; {KILL_ALL}")]);
    machine.prepare("mv $PWD ~/away; git init -q $PWD; git -C $PWD config core.pager less");
    assert_eq!(start_again(&machine), "");
    assert_eq!(machine.prepare("git config core.pager"), "less\n");

    machine.prepare("mv $PWD ~/other; mv ~/away $PWD");
    assert_has!(start_again(&machine), "core.pager = ./x");
    assert!(machine.holds(IS_UNCHANGED));
}

#[test]
fn a_journal_that_cannot_be_read_is_said_once() {
    let machine = Machine::new(USUAL);
    machine.scripts(&[KILL_ALL]);
    machine.prepare("truncate -s 100 ~/agent/recovery/*/audits.cbor");
    assert_has!(start_again(&machine), "cannot tell what its commands");
    assert_eq!(start_again(&machine), "");
}

#[test]
fn a_run_without_commands_keeps_no_journal_and_commands_cannot_read_one() {
    for machine in systems().into_iter().map(Machine::new) {
        machine.call(&[], "read", json!({ "path": "a" }));
        assert!(machine.holds("[ ! -e ~/agent/recovery ]"));
        let finished = machine.scripts(&["cat ~/agent/recovery/*/audits.cbor"]);
        assert_has!(finished.stdout, "cat: ");
        assert_lacks!(finished.stdout, "layout");
    }
}
