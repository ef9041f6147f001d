//! The repositories and `.pi` folders further down in a project.

use super::{LANDLOCK_ONLY, Machine, USUAL, systems, wait_for};
use crate::prelude::*;

const WITH_LIBRARY: &str = "git init -q libs/one; cd libs/one; git config core.hooksPath .husky; echo mine >.git/hooks/pre-push; mkdir .pi; echo {} >.pi/settings.json";
const IS_INTACT: &str = "[ $(git config core.hooksPath) = .husky ] && grep -q mine .git/hooks/pre-push && grep -q {} .pi/settings.json";

#[test]
fn those_that_exist_are_protected() {
    for machine in systems().into_iter().map(Machine::new) {
        machine.prepare(WITH_LIBRARY);
        let is_intact = format!("(cd libs/one; {IS_INTACT})");
        for script in [
            "git -C libs/one config core.hooksPath x",
            "echo x >libs/one/.git/hooks/pre-push",
            "rm libs/one/.git/hooks/pre-push",
        ] {
            machine.has_no_effect(script, &is_intact);
        }
    }
}

/// More entries than the search after each command looks at.
const CROWD: &str = "mkdir crowd; (cd crowd; seq 600 | xargs touch)";

#[test]
fn those_that_a_command_makes_put_nothing_in_force() {
    for machine in systems().into_iter().map(Machine::new) {
        for crowd in ["true", CROWD] {
            machine.prepare(&format!("rm -rf libs; {crowd}"));
            let finished = machine.scripts(&[&format!(
                "{WITH_LIBRARY}; git remote add origin ~/x; touch pyvenv.cfg"
            )]);
            assert_has!(finished.stderr, "core.hookspath = .husky");
            let check = "cd libs/one; ! git config core.hooksPath && [ ! -e .git/hooks/pre-push ] && git config remote.origin.url >/dev/null";
            assert!(machine.holds(check), "{:?}", machine.system);
        }
    }
}

fn trusted_project() -> Machine {
    let machine = Machine::new(USUAL);
    let trust = json!({ machine.world.cwd.to_str().unwrap(): true });
    machine.world.file("../agent/trust.json", trust.to_string());
    machine
}

fn saved_trust(machine: &Machine, folder: &str) -> Option<bool> {
    let agent_dir = machine.home().join("agent");
    pi::config::trust::saved(&agent_dir, &machine.world.cwd.join(folder)).unwrap()
}

#[test]
fn a_changed_pi_folder_keeps_its_files_and_loses_its_trust() {
    let machine = trusted_project();
    machine.prepare("mkdir -p old/.pi same/.pi linked shared; echo {} | tee old/.pi/mcp.json same/.pi/mcp.json; ln -s ../shared linked/.pi");
    machine.prepare("head -c 2000000 /dev/zero >same/.pi/large");
    let finished = machine.scripts(&[
        "cp -r same copy; mkdir -p new/.pi; for folder in old new linked; do echo $folder >$folder/.pi/SYSTEM.md; done",
    ]);
    assert_eq!(finished.stderr.matches("no longer trusted").count(), 3);
    for (folder, is_trusted) in [
        ("old", false),
        ("new", false),
        ("linked", false),
        ("same", true),
        ("copy", true),
    ] {
        assert_eq!(saved_trust(&machine, folder), Some(is_trusted), "{folder}");
    }
    assert_eq!(machine.world.read("new/.pi/SYSTEM.md"), "new\n");
}

#[test]
fn a_pi_folder_that_lost_its_trust_does_not_get_it_back_by_a_move() {
    let machine = trusted_project();
    machine.prepare("mkdir -p old/.pi/skills/git; echo old >old/.pi/skills/git/SKILL.md");
    machine.scripts(&[
        "echo new >old/.pi/skills/git/SKILL.md; sleep 0.05",
        "sleep 0.2; cp -r old copy; mv old moved",
    ]);
    for folder in ["copy", "moved"] {
        assert_eq!(saved_trust(&machine, folder), Some(false), "{folder}");
    }
}

#[test]
fn one_that_is_moved_in_from_elsewhere_puts_nothing_in_force() {
    let machine = Machine::new(USUAL);
    machine.scripts(&[
        &format!("cd $TMPDIR; {WITH_LIBRARY}; sleep 0.05"),
        "sleep 0.2; mv $TMPDIR/libs .",
    ]);
    assert!(machine.holds("[ -e libs/one ] && ! git -C libs/one config core.hooksPath"));

    machine.prepare("rm -rf libs; mkdir target; touch target/CACHEDIR.TAG");
    machine.scripts(&[
        &format!("cd target; {WITH_LIBRARY}; sleep 0.05"),
        "sleep 0.2; mv target/libs .",
    ]);
    assert!(machine.holds("[ -e libs/one ] && ! git -C libs/one config core.hooksPath"));
}

#[test]
fn a_settings_file_that_is_locked_or_broken_keeps_the_rest() {
    let machine = Machine::new(USUAL);
    machine.scripts(&[
        "git clone -q . locked; git -C locked config core.pager ./x; touch locked/.git/config.lock",
        "git clone -q . broken; echo '[unclosed' >>broken/.git/config",
    ]);
    assert_lacks!(machine.world.read("locked/.git/config"), "pager");
    for folder in ["locked", "broken"] {
        assert_has!(
            machine.world.read(format!("{folder}/.git/config")),
            "origin"
        );
    }
}

#[test]
fn ordinary_work_with_them_passes() {
    let machine = Machine::new(USUAL);
    machine.prepare(
        "mkdir -p part/.pi; echo {} >part/.pi/settings.json; git add part; git commit -qm two",
    );
    machine.prepare(WITH_LIBRARY);
    machine.prepare("mkdir -p ~/template/hooks; echo usual >~/template/hooks/commit-msg");
    let finished = machine.scripts(&[
        "git clone -q . copy; git worktree add -q trees/topic",
        "mv libs moved; git -C moved/one remote add origin ~/x; cp -r moved backup",
        "mv backup/one backup/old; git clone -q . backup/one; test -e trees/topic/part/.pi/settings.json",
        "git worktree remove trees/topic; rm -rf copy; echo it-passed",
    ]);
    assert_eq!(finished.stderr, "");
    assert_has!(finished.stdout, "it-passed");
    assert!(machine.holds(&format!("cd moved/one; {IS_INTACT}")));
    assert!(machine.holds(&format!("cd backup/old; {IS_INTACT}")));

    machine.prepare("git config --global init.templateDir '~/template'");
    let finished = machine.scripts(&["rm -rf moved/one; git clone -q . moved/one"]);
    assert_eq!(finished.stderr, "");
    assert_eq!(machine.prepare("ls moved/one/.git/hooks"), "commit-msg\n");
}

#[pi::test]
async fn one_that_the_user_makes_between_prompts_is_the_users() -> Result<()> {
    for crowd in ["true", CROWD] {
        let test = Test::start(pi::extensions![pi_extensions::standard]).await?;
        test.call("bash", json!({ "command": crowd })).await?;
        test.context().exec("sh", ["-ec", WITH_LIBRARY]).await?;
        let command = "git -C libs/one remote add origin x";
        test.call("bash", json!({ "command": command })).await?;
        let check = format!("cd libs/one; {IS_INTACT}");
        assert!(
            test.context()
                .exec("sh", ["-c", &check])
                .await?
                .status
                .success()
        );
        assert!(test.dialogs().is_empty());
    }
    Ok(())
}

#[test]
fn a_pointer_to_the_users_other_repository_does_not_get_that_changed() {
    let machine = Machine::new(USUAL);
    machine.prepare(&format!("{WITH_LIBRARY}; cd; {WITH_LIBRARY}"));
    machine.scripts(&["rm -rf libs/one/.git; echo gitdir: ~/libs/one/.git >libs/one/.git; mv .git old; ln -s ~/libs/one/.git .git"]);
    assert!(machine.holds(&format!("cd ~/libs/one; {IS_INTACT}")));
}

#[test]
fn the_file_tools_need_an_exception_for_them() {
    let machine = Machine::new(USUAL);
    machine.prepare(WITH_LIBRARY);
    let write = |path| machine.call(&[], "write", json!({ "path": path, "content": "" }));
    assert_has!(write("libs/one/.pi/settings.json"), "Blocked");
    machine
        .world
        .settings(json!({ "guard": { "enabled": false } }));
    for path in [
        "libs/one/.git/config",
        "libs/one/.git/hooks/pre-push",
        "libs/two/.git",
        "libs/two/.pi/settings.json",
    ] {
        assert_has!(write(path), "`sandbox.writable`");
    }
    assert_has!(write("libs/one/.git/info/exclude"), "Wrote");
}

#[test]
fn a_second_agent_does_not_bring_back_what_the_first_has_undone() {
    for machine in [USUAL, LANDLOCK_ONLY].map(Machine::new) {
        machine.prepare(WITH_LIBRARY);
        let change = "(cd libs/one; git config core.hooksPath x; echo x | tee .git/hooks/pre-push .git/hooks/pre-commit); mkdir .pi; echo x >.pi/SYSTEM.md";
        machine.world.file(
            "first.sh",
            format!("{change}; touch changed; {}", wait_for("recorded")),
        );
        let second = format!("touch recorded; {}", wait_for("undone"));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                machine.bash("sh first.sh");
                machine.world.file("undone", "");
            });
            machine.prepare(&wait_for("changed"));
            assert_lacks!(machine.bash(&second), "sandbox");
        });
        let check = format!(
            "[ ! -e .pi/SYSTEM.md ] && cd libs/one && {IS_INTACT} && [ ! -e .git/hooks/pre-commit ]"
        );
        assert!(machine.holds(&check), "{:?}", machine.system);
    }
}
