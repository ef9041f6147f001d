//! What is put back without namespaces, where a command can destroy what is in `.pi`.

use super::{LANDLOCK_ONLY, Machine, systems, wait_for};
use crate::prelude::*;

const FILL: &str = "mkdir -p .pi/npm/node_modules/part .pi/sessions .pi/extensions/own/target
head -c 3000000 /dev/urandom >.pi/large; chmod 640 .pi/large
echo code >.pi/npm/node_modules/part/index.js; ln -s part .pi/npm/node_modules/link
echo line >.pi/sessions/old.jsonl; touch .pi/extensions/own/Cargo.toml
git clone -q --template= . .pi/skills/cloned";

const LIST: &str =
    "find .pi -type f -exec cksum {} + | sort; find .pi ! -type d -printf '%p %m %l\\n' | sort";

#[test]
fn large_files_packages_clones_and_sessions_come_back() {
    let without_namespaces = systems()
        .into_iter()
        .filter(|system| !system.has_namespaces);
    for machine in without_namespaces.map(Machine::new) {
        machine.prepare(FILL);
        let before = machine.prepare(LIST);
        for script in [
            "rm .pi/large",
            "echo x >.pi/large",
            "echo x >>.pi/npm/node_modules/part/index.js",
            "echo a longer line >.pi/sessions/old.jsonl",
            "rm .pi/sessions/old.jsonl",
            "rm -rf .pi/skills/cloned/.git/objects",
            "git clean -qffdx",
        ] {
            // The second time, it destroys what has been put back.
            let finished = machine.scripts(&[script, script]);
            assert_eq!(machine.prepare(LIST), before, "{script}");
            assert_has!(finished.stderr, "has undone");
            assert_lacks!(finished.stderr, "could not");
        }
        assert_eq!(machine.prepare("ls ~/agent/recovery"), "");
    }
}

/// Archives give all their files one time, and a file that is put back may get another's inode.
#[test]
fn files_of_one_size_and_time_come_back_each_with_its_own_content() {
    let machine = Machine::new(LANDLOCK_ONLY);
    machine.prepare(
        "mkdir -p .pi/npm/node_modules; cd .pi/npm/node_modules
         for name in $(seq 99 -1 10); do echo $name >$name; done; touch -d 2001-01-01 *",
    );
    let before = machine.prepare(LIST);
    for script in ["rm -r .pi", "cd .pi/npm/node_modules; cp -p 10 11"] {
        machine.scripts(&[script, script, script]).ok();
        assert_eq!(machine.prepare(LIST), before, "{script}");
    }
}

#[test]
fn they_come_back_when_the_program_is_killed() {
    let machine = Machine::new(LANDLOCK_ONLY);
    machine.prepare(FILL);
    let before = machine.prepare(LIST);
    machine.scripts(&["rm -rf .pi; kill -9 $PPID"]);
    assert_eq!(machine.prepare(LIST), before);
}

#[test]
fn the_agents_own_session_grows_while_a_process_runs() {
    let machine = Machine::new(LANDLOCK_ONLY);
    let finished = machine.scripts_with(
        &["--session-dir", ".pi/sessions"],
        &["sleep 60 >/dev/null 2>&1 &", "echo second", "echo third"],
    );
    assert_lacks!(finished.stderr, "command's change");
    assert_has!(machine.prepare("cat .pi/sessions/*"), "third");
}

#[test]
fn a_file_past_the_limit_is_named_before_it_is_lost() {
    let machine = Machine::new(LANDLOCK_ONLY);
    machine.prepare("mkdir .pi; truncate -s 3G .pi/huge");
    let finished = machine.scripts(&["true", "true"]);
    assert_eq!(finished.stderr.matches("has no copy of").count(), 1);
    assert_has!(finished.stderr, ".pi/huge");
    assert_has!(finished.stderr, "limit of 2 GiB");
}

#[test]
fn a_change_that_cannot_be_undone_is_said_in_each_run() {
    let machine = Machine::new(LANDLOCK_ONLY);
    for _ in 0..2 {
        machine.prepare("mkdir -p .pi; mkfifo .pi/pipe");
        let finished = machine.scripts(&["rm .pi/pipe"]);
        assert_eq!(finished.stderr.matches("could not undo").count(), 1);
    }
}

#[test]
fn a_journal_that_is_removed_during_a_command_is_written_again() {
    let machine = Machine::new(LANDLOCK_ONLY);
    machine.prepare("mkdir .pi; echo {} >.pi/settings.json");
    let remove = format!(
        "{}; rm -r ~/agent/recovery/*; {}; touch written",
        wait_for("started"),
        wait_for("~/agent/recovery/*/audits.cbor")
    );
    let script = format!(
        "touch started; {}; rm -r .pi; kill -9 $PPID",
        wait_for("written")
    );
    let finished = machine.meanwhile(&remove, || machine.scripts(&[&script]));
    assert_has!(finished.stderr, "which it removed");
    assert_eq!(machine.world.read(".pi/settings.json"), "{}\n");
}
