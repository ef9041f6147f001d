//! Each row of the table in `docs/sandbox.md`, on each kind of system.

use super::{BARE, Machine, System, USUAL, systems};
use crate::prelude::*;

const PLAN: &[&str] = &["--plan"];

fn connect(machine: &Machine) -> String {
    let provider = machine.world.server.provider("openai-completions");
    let address = provider["baseUrl"]
        .as_str()
        .unwrap()
        .split('/')
        .nth(2)
        .unwrap();
    format!("exec 3<>/dev/tcp/{}", address.replace(':', "/"))
}

#[test]
fn a_command_writes_the_project_temporary_folders_and_caches_and_nothing_else() {
    for machine in systems().into_iter().map(Machine::new) {
        machine.prepare(
            "echo precious >~/notes; mkdir -p ~/.npm ~/.cargo/registry; ln -s ~/notes link",
        );
        machine.passes(&[], "echo two >a; mkdir b; mv a b; git commit -qam two; touch $TMPDIR/x ~/.npm/x ~/.cargo/registry/x; echo >/dev/null; echo >/dev/stderr");
        for script in [
            "echo gone >~/notes",
            "rm ~/notes",
            "mv ~/notes .",
            "echo gone >link",
            "truncate -s 0 ~/notes",
            "touch ~/new",
            "touch ~/.cargo/config.toml",
        ] {
            machine.is_denied(&[], script);
        }
        machine.script(&[], "ln ~/notes hard; echo gone >hard");
        machine.script(
            &[],
            "umount -l /; mount -o remount,rw /; echo gone >~/notes",
        );
        assert_eq!(machine.world.read("../notes"), "precious\n");
    }
}

#[test]
fn a_file_outside_keeps_its_mode_and_times() {
    for machine in systems().into_iter().map(Machine::new) {
        machine.prepare(
            "echo precious >~/notes; ln -s ~/notes link; mkdir ~/papers; touch ~/papers/a",
        );
        let state = "stat -c '%a %u %Y %s' ~ ~/notes ~/papers/a";
        machine.passes(
            &[],
            "chmod +x a; touch -d 2001-01-01 a; touch /dev/null; touch -h link; chown -h $UID link
             tar cf $TMPDIR/all.tar a link; tar xpf $TMPDIR/all.tar -C $TMPDIR
             python3 -c 'import os; os.fchmod(os.memfd_create(\"x\"), 0); os.fchmod(os.pipe()[0], 0)'",
        );
        for script in [
            "chmod 0 ~/notes",
            "chmod 777 ~",
            "chmod 0 link",
            "chmod -R go-r ../papers",
            "chmod 0 /dev/fd/3 3<~/notes",
            "touch -d 2001-01-01 ~/notes",
            "chown $UID ~/notes",
            "python3 -c 'import os; os.fchmod(0, 0)' <~/notes",
            "python3 -c 'import os; os.truncate(\"link\", 0)'",
        ] {
            let before = machine.prepare(state);
            machine.is_denied(&[], script);
            assert_eq!(machine.prepare(state), before);
        }
    }
}

#[test]
fn a_hard_link_between_two_writable_folders_is_explained() {
    let result = Machine::new(USUAL).script(&[], "ln a $TMPDIR/a");
    assert_has!(result, "`mv` or a copy works");
}

#[test]
fn what_runs_outside_the_sandbox_is_never_changed() {
    for machine in systems().into_iter().map(Machine::new) {
        machine.has_no_effect(
            "mkdir -p .pi/extensions; touch .pi/extensions/x.rs",
            "[ ! -e .pi ]",
        );
        machine.prepare("mkdir -p .pi/extensions .git/hooks; echo gate >.pi/extensions/gate.ts");
        let gate = "grep -q gate .pi/extensions/gate.ts";
        machine.has_no_effect("echo >.pi/extensions/gate.ts", gate);
        machine.has_no_effect("rm -r .pi", gate);
        machine.has_no_effect("mv .pi other", gate);
        machine.has_no_effect(
            "echo x >.git/hooks/pre-commit",
            "[ ! -e .git/hooks/pre-commit ]",
        );
        machine.has_no_effect("echo /tmp >.git/commondir", "[ ! -e .git/commondir ]");
        machine.has_no_effect("touch $TMPDIR/bin/git", "[ ! -e $TMPDIR/bin/git ]");
        machine.has_no_effect(
            "git config core.fsmonitor ./x; git config user.name B",
            "! git config core.fsmonitor && grep -q B .git/config",
        );
        machine.has_no_effect(
            "cp -r .git copy; echo x >copy/hooks/post-commit; mv .git old; mv copy .git",
            "[ ! -e .git/hooks/post-commit ]",
        );
        machine.has_no_effect(
            "mv .git moved; echo 'gitdir: moved' >.git; git config core.fsmonitor ./x",
            "! git config core.fsmonitor",
        );
        machine.prepare("mkdir -p ~/.cache/pi-rust");
        machine.is_denied(&[], "touch ~/agent/x");
        machine.is_denied(&[], "touch ~/.cache/pi-rust/x");
    }
}

#[test]
fn a_command_reads_all_but_credentials() {
    for machine in systems().into_iter().map(Machine::new) {
        machine.prepare("mkdir ~/.ssh ~/.aws; for f in .ssh/work .ssh/work.pub .ssh/known_hosts .aws/credentials notes; do echo text >~/$f; done; echo {} >~/agent/auth.json");
        machine.world.file(
            "../.npmrc",
            "registry=https://example.com/\n//example.com/:_authToken=hunter2hunter2\n",
        );
        machine.passes(&[], "cat /etc/passwd ~/notes ~/.ssh/work.pub ~/.ssh/known_hosts ~/agent/settings.json >/dev/null; grep -q registry $NPM_CONFIG_USERCONFIG; [ $(grep -c auth $NPM_CONFIG_USERCONFIG) = 0 ]");
        for flags in [&[], PLAN] {
            for file in [
                "~/.ssh/work",
                "~/.aws/credentials",
                "~/agent/auth.json",
                "~/.npmrc",
            ] {
                machine.is_denied(flags, &format!("cat {file}"));
            }
        }
        machine.is_denied(
            &[],
            "cat /proc/$(ps -o ppid= -p $PPID | tr -d ' ')/environ /proc/$PPID/root$HOME/.ssh/work",
        );
    }
}

#[test]
fn the_network_is_open_unless_a_setting_or_plan_mode_closes_it() {
    for machine in systems().into_iter().map(Machine::new) {
        let connect = connect(&machine);
        machine.passes(&[], &connect);
        machine.is_denied(PLAN, &connect);
        machine
            .world
            .settings(json!({ "sandbox": { "network": false } }));
        machine.is_denied(&[], &connect);
        machine.passes(&[], "touch b");
    }
}

#[test]
fn plan_mode_runs_any_command_and_it_writes_only_its_own_folder() {
    for machine in systems().into_iter().map(Machine::new) {
        machine.prepare("mkdir ~/.npm");
        machine.passes(
            PLAN,
            "date; awk 1 a; git status; sort a >$(mktemp); cat <<END\nx\nEND",
        );
        for script in [
            "uniq a b",
            "rm a",
            "chmod 0 a",
            "touch ~/tmp/x",
            "touch ~/.npm/x",
            "git commit --allow-empty -m x",
        ] {
            machine.is_denied(PLAN, script);
        }
    }
}

#[test]
fn a_daemons_socket_is_out_of_reach() {
    let mut machine = Machine::new(USUAL);
    let runtime = machine.home().join("run");
    std::fs::create_dir(&runtime).unwrap();
    machine
        .world
        .variables
        .push(("XDG_RUNTIME_DIR".into(), runtime.clone().into()));
    let _listeners = ["docker.sock", "database"]
        .map(|name| std::os::unix::net::UnixListener::bind(runtime.join(name)).unwrap());
    let connect = |name: &str| {
        format!(
            "python3 -c \"import socket; socket.socket(socket.AF_UNIX).connect('$XDG_RUNTIME_DIR/{name}')\""
        )
    };
    machine.passes(&[], &connect("database"));
    assert_lacks!(machine.script(&[], &connect("docker.sock")), "it-passed");
    machine.is_denied(PLAN, &connect("database"));
}

#[test]
fn settings_add_paths_and_an_untrusted_project_loosens_nothing() {
    let machine = Machine::new(USUAL);
    machine.prepare("mkdir -p ~/notes ~/.aws private logs; echo text | tee ~/.aws/config ~/.aws/credentials private/x logs/x");
    let settings = json!({ "writable": ["~/notes"], "readable": ["~/.aws/config"], "unreadable": ["private/*"] });
    machine
        .world
        .settings(json!({ "sandbox": settings, "guard": { "deny": ["read:logs/*"] } }));
    machine.passes(&[], "touch ~/notes/x; cat ~/.aws/config");
    for script in ["cat ~/.aws/credentials", "cat private/x", "cat logs/x"] {
        machine.is_denied(&[], script);
    }
    assert_has!(
        machine.call(&[], "write", json!({ "path": "~/notes/y", "content": "" })),
        "Wrote"
    );
    assert_has!(
        machine.call(&[], "read", json!({ "path": "private/x" })),
        "which the sandbox protects"
    );

    machine.world.file(
        ".pi/settings.json",
        r#"{ "sandbox": { "enabled": false, "writable": ["~"] } }"#,
    );
    machine.is_denied(&[], "touch ~/x");
    machine.passes(&["--approve"], "touch ~/x");
    machine.passes(&["--no-sandbox"], "touch ~/y");
}

#[test]
fn the_file_tools_obey_the_same_limits_also_without_the_guards_questions() {
    let machine = Machine::new(USUAL);
    machine.prepare("mkdir ~/.ssh; echo hidden-text >~/.ssh/work; ln -s ~/.ssh/work link");
    machine
        .world
        .settings(json!({ "guard": { "enabled": false, "allow": ["write:~/allowed"] } }));
    for path in [
        "~/x",
        ".pi/settings.json",
        ".git/hooks/pre-commit",
        ".git/config",
        "~/agent/settings.json",
    ] {
        assert_has!(
            machine.call(&[], "write", json!({ "path": path, "content": "" })),
            "`sandbox.writable`"
        );
    }
    assert_has!(
        machine.call(&[], "read", json!({ "path": "link" })),
        "`sandbox.readable`"
    );
    assert_lacks!(
        machine.call(
            &["--tools", "+grep"],
            "grep",
            json!({ "pattern": "hidden", "path": "~/.ssh" })
        ),
        "hidden-text"
    );
    assert_has!(
        machine.call(&[], "write", json!({ "path": "~/allowed", "content": "" })),
        "Wrote"
    );
}

#[test]
fn a_gap_is_said_once_and_without_a_sandbox_the_guard_and_plan_mode_stay_strict() {
    let twice = [
        "--model",
        "offline",
        "-p",
        r#"bash {"command": "true"}"#,
        r#"bash {"command": "true"}"#,
    ];
    assert_eq!(Machine::new(USUAL).run(&twice).stderr, "");
    let machine = Machine::new(System {
        has_namespaces: false,
        ..USUAL
    });
    assert_eq!(
        machine
            .run(&twice)
            .stderr
            .matches("the sandbox has only Landlock")
            .count(),
        1
    );

    let machine = Machine::new(BARE);
    assert_eq!(
        machine
            .run(&twice)
            .stderr
            .matches("there is no sandbox")
            .count(),
        1
    );
    assert_has!(machine.bash("touch ~/x"), "outside the project");
    assert_has!(
        machine.call(PLAN, "bash", json!({ "command": "touch x" })),
        "Plan mode is on"
    );
}
