//! Work in a project that holds a hidden file, which Landlock alone can open only entry by entry.

use super::{LANDLOCK_ONLY, Machine, System, WITHOUT_BROKER, systems};
use crate::prelude::*;

/// The branch `old` differs in each way that a checkout has to handle, directly in the project.
fn with_secret(system: System) -> Machine {
    let machine = Machine::new(system);
    machine.prepare(
        "mkdir gone; echo one >gone/a; ln -s a link; git add .; git commit -qm old; git branch old
         git rm -qr gone link; echo two | tee a new; git add .; git commit -qm new
         echo hidden-text >secret; echo secret >.git/info/exclude; mkdir open",
    );
    let settings = json!({ "sandbox": { "unreadable": ["secret", "missing/key"] } });
    machine.world.settings(settings);
    machine
}

fn without_namespaces() -> impl Iterator<Item = System> {
    systems()
        .into_iter()
        .filter(|system| !system.has_namespaces)
}

#[test]
fn git_switches_branches() {
    for machine in systems().into_iter().map(with_secret) {
        machine.passes(
            &[],
            "git checkout -q old; cat link gone/a; git checkout -q -; git checkout -q old
             echo more >>a; git stash -q; git stash pop -q; git commit -qam more; git gc -q",
        );
        assert_eq!(
            machine.prepare("git status --short; git fsck --no-dangling"),
            ""
        );
        assert_eq!(machine.world.read("link"), "one\nmore\n");
    }
}

#[test]
fn without_a_broker_git_stops_before_it_changes_anything() {
    let mut machine = with_secret(WITHOUT_BROKER);
    let state = "git status --short --branch; cat a";
    let before = machine.prepare(state);
    machine.passes(&[], "git status; git log; git diff old");
    machine.is_denied(&[], "git checkout old");
    assert_eq!(machine.prepare(state), before);

    machine.prepare("git worktree add -q ../tree; touch ../tree/secret");
    machine.world.cwd = machine.home().join("tree");
    let before = machine.prepare(state);
    machine.is_denied(&[], "git checkout old");
    assert_eq!(machine.prepare(state), before);
}

#[test]
fn the_hidden_file_stays_out_of_reach() {
    for machine in without_namespaces().map(with_secret) {
        for script in [
            "ln -s secret other; cat other",
            "mkdir folder; cat folder/../secret",
            "cat /proc/self/cwd/secret",
            "cat /dev/fd/3/secret 3<.",
            "ln secret other",
            "ln -s secret pointer; ln -L pointer other",
            "mv secret open",
            "mv a secret",
            "rm secret",
            "echo >secret",
            "chmod 0 secret",
            "python3 -c 'import os; os.truncate(\"secret\", 0)'",
            "mkdir prepared; touch prepared/key; mv prepared missing",
            "ln -s open missing",
            "mkdir .pi",
            "touch .git/hooks/pre-commit",
            "ln -s ~/outside dangling; echo >dangling",
            "mv a ~/outside",
            "mv $PWD $TMPDIR",
        ] {
            machine.is_denied(&[], script);
            assert_eq!(machine.world.read("secret"), "hidden-text\n", "{script}");
            machine.prepare("rm -f other; [ ! -e ~/outside ]");
        }
    }
}

/// Each line prints what has happened, errors included.
const OPERATIONS: &str = r#"
mkdir made made/ made/inner/ made/. absent/inner; rmdir made made/. made/inner/
echo one >file; echo two >>file; cat file file/ absent; (set -C; echo three >file)
echo text >file/; echo text >made; rm made file/; rmdir file; unlink made
ln file hard; ln -s file soft; ln soft hard-to-soft; ln -L soft hard-to-file; ln file hard
cat soft; echo through >soft; ln -s later dangling; echo through >dangling; cat file later
mv -n hard file; mv file made; mv made/file open; mv open/file moved; mv made made/inner; mv made renamed
sed -i s/two/three/ a; cp -p a copy; truncate -s 2 copy; python3 -c 'import os; os.truncate("copy", 1)'
(umask 0; mkdir loose; touch loose/a); (umask 077; mkdir tight; touch tight/a)
(echo first; echo second >>/dev/stdout) >log; cat /dev/stdin <log
(cd renamed; touch ../from-below; mkdir -p x/y; rm -r x)
for number in $(seq 20); do echo line >>shared & done; wait; wc -l shared
python3 -c 'import os, fcntl
for flag in 0, os.O_NONBLOCK | os.O_APPEND: print(fcntl.fcntl(os.open("log", os.O_RDWR | flag), fcntl.F_GETFL))'
exec 7>inherited; sh -c 'echo child >&7'; cat inherited; touch $'odd \377 name'; rm odd*
(ulimit -n 8; exec 3<a 4<a 5<a 6<a; cat log)
find . -name .git -prune -o -printf '%p %M %n %l\n' | sort; cat a copy
"#;

#[test]
fn each_operation_has_the_same_result_as_without_a_sandbox() {
    for system in without_namespaces() {
        let [confined, free] = [&[][..], &["--no-sandbox"]].map(|flags| {
            let machine = with_secret(system);
            machine.script(flags, &format!("set +e; exec >~/tmp/log 2>&1{OPERATIONS}"));
            let log = machine.world.read("../tmp/log");
            log.replace(&*machine.home().to_string_lossy(), "~")
        });
        assert_has!(free, "it-passed");
        assert_eq!(confined, free);
    }
}

#[test]
fn a_program_in_a_new_entry_is_started_by_the_next_command() {
    let machine = with_secret(LANDLOCK_ONLY);
    let result = machine.script(&[], "cp /bin/true program; ./program");
    assert_has!(result, "can be started only by a later command");
    machine.passes(&[], "./program");
}

#[test]
fn git_makes_a_repository_whose_hooks_are_then_protected() {
    for machine in without_namespaces().map(with_secret) {
        machine.prepare("rm -rf .git");
        machine.has_no_effect(
            "git init -q; git add a; git commit -qm one; echo true >.git/hooks/pre-push; chmod +x .git/hooks/pre-push",
            "git log >/dev/null && [ ! -e .git/hooks/pre-push ]",
        );
    }
}

#[test]
fn a_program_that_wants_a_file_without_a_name_is_told_to_name_it() {
    let machine = with_secret(LANDLOCK_ONLY);
    let program = "import os; os.open('.', os.O_TMPFILE | os.O_RDWR)";
    let result = machine.script(&[], &format!("python3 -c \"{program}\""));
    assert_has!(result, "not supported");
}

#[test]
fn the_model_is_told_not_to_add_a_hidden_file_to_git() {
    let machine = with_secret(LANDLOCK_ONLY);
    machine.prepare("rm .git/info/exclude");
    assert_has!(machine.script(&[], "git add -A"), "leave it out");
}
