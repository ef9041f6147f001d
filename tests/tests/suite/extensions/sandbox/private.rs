//! Credentials and the agent folder, where they lie within a writable folder or change in a session.

use super::{LANDLOCK_ONLY, Machine, System, USUAL, WITHOUT_BROKER, systems, wait_for};
use crate::prelude::*;

const AGENT_IN_HOME: &[&str] = &["--agent-dir", ".pi/agent"];

/// The project is the home folder.
fn at_home(system: System) -> Machine {
    let mut machine = Machine::new(system);
    machine.world.cwd = machine.home();
    machine.prepare(
        "mkdir -p .pi/agent/sessions .ssh .config/gcloud .config/editor .cache/pi-rust notes
         echo {} | tee .pi/agent/settings.json .pi/agent/auth.json
         echo text | tee .pi/agent/sessions/old .ssh/work .ssh/known_hosts .config/gcloud/key .cache/pi-rust/build .netrc .bashrc todo",
    );
    machine
}

#[test]
fn in_the_home_folder_credentials_and_sessions_are_neither_read_nor_lost() {
    for machine in systems().into_iter().map(at_home) {
        let files = ".ssh/work .config/gcloud/key .netrc .pi/agent/auth.json";
        for file in files.split(' ') {
            machine.is_denied(AGENT_IN_HOME, &format!("cat {file}"));
            machine.is_denied(AGENT_IN_HOME, &format!("ln {file} notes/link"));
        }
        machine.is_denied(AGENT_IN_HOME, "echo >>.bashrc");

        let state = format!(
            "cat {files} .pi/agent/sessions/old .pi/agent/settings.json .cache/pi-rust/build"
        );
        let before = machine.prepare(&state);
        for script in [
            "rm -rf .pi .ssh .config .cache .netrc",
            "mv .pi notes",
            "mv .ssh notes",
            "mv .config old",
            "mv todo .netrc",
            "ln -sf todo .bashrc",
            "truncate -s 0 .netrc .pi/agent/sessions/old",
        ] {
            machine.is_denied(AGENT_IN_HOME, script);
            assert_eq!(machine.prepare(&state), before, "{script}");
        }
    }
}

#[test]
fn in_the_home_folder_commands_do_ordinary_work() {
    for machine in systems().into_iter().map(at_home) {
        machine.passes(
            AGENT_IN_HOME,
            "echo more >>todo; cat todo .ssh/known_hosts .bashrc
             git init -q notes/new; echo x >notes/new/a; mv notes/new/a .config/editor; cat .config/editor/a; rm -rf notes/new
             mkdir app .config/app; cd app; git init -q; echo x >a; git add a; git commit -qm a; sed -i s/more/less/ ../todo",
        );
        machine.script(
            AGENT_IN_HOME,
            "mkdir .config/autostart; touch .config/autostart/x",
        );
        assert!(machine.holds("[ ! -e .config/autostart/x ]"));
    }
}

#[test]
fn without_a_broker_a_new_entry_in_the_home_folder_is_explained_and_a_file_tool_can_make_it() {
    let machine = at_home(WITHOUT_BROKER);
    let prompts = [
        r#"bash {"command": "mkdir new"}"#,
        r#"write {"path": "new/a", "content": "text"}"#,
        r#"bash {"command": "mv new/a new/b"}"#,
    ];
    let flags = [AGENT_IN_HOME, &["--model", "offline", "-p"]].concat();
    let denied = machine.run(&[&flags, &prompts[..1]].concat());
    assert_has!(denied.stdout, "entries directly in ~, ~/.cache, ~/.config,");
    assert_has!(denied.stderr, "directly in ~, which holds ~/.pi/agent,");
    assert_has!(denied.stderr, "can change the mode");
    machine.run(&[&flags, &prompts[..]].concat()).ok();
    assert_eq!(machine.world.read("new/b"), "text");
}

#[test]
fn in_the_home_folder_what_the_agent_and_the_user_write_meanwhile_is_no_change() {
    for machine in systems().into_iter().map(at_home) {
        let script = format!("touch notes/started; {}", wait_for("notes/edited"));
        let edit = format!(
            "{}; echo mine >.bashrc; echo '{{ }}' >.pi/agent/settings.json; touch notes/edited",
            wait_for("notes/started")
        );
        let finished = machine.meanwhile(&edit, || {
            machine.scripts_with(AGENT_IN_HOME, &["sleep 60 >/dev/null 2>&1 &", &script])
        });
        assert_has!(finished.stderr, "left running: sleep");
        assert_lacks!(finished.stderr, "has undone");
        assert_eq!(machine.world.read(".bashrc"), "mine\n");
    }
}

#[test]
fn an_agent_folder_in_the_project_or_a_temporary_folder_is_protected() {
    for machine in systems().into_iter().map(Machine::new) {
        for folder in ["../tmp/agent", "ignored/agent"] {
            machine.prepare(&format!(
                "mkdir -p {folder}; echo {{}} >{folder}/auth.json; touch {folder}/session"
            ));
            let flags = ["--agent-dir", folder];
            machine.is_denied(&flags, &format!("cat {folder}/auth.json"));
            machine.is_denied(&flags, &format!("rm -r {folder}"));
            assert!(machine.holds(&format!("[ -e {folder}/session ]")));
            machine.passes(
                &flags,
                "f=$(mktemp); date >$f; cat $f >a; git commit -qam date --allow-empty",
            );
            machine.prepare(&format!("rm -r {folder}"));
        }
    }
}

#[test]
fn a_path_in_the_project_is_hidden_by_the_sandboxs_setting_and_by_the_guards_rule() {
    for machine in systems().into_iter().map(Machine::new) {
        machine.prepare("mkdir private; echo hidden-text >private/x");
        for settings in [
            json!({ "sandbox": { "unreadable": ["private"] } }),
            json!({ "guard": { "deny": ["read:private/*"] } }),
        ] {
            machine.world.settings(settings);
            machine.is_denied(&[], "cat private/x");
            machine.passes(&[], "mkdir new; rmdir new");
        }
    }
}

#[test]
fn a_key_that_is_made_during_a_session_is_hidden_and_its_public_part_is_not() {
    for machine in systems().into_iter().map(Machine::new) {
        for start in [
            "rm -rf ~/.ssh",
            "rm -f ~/.ssh/new* ~/.ssh/.new; touch ~/.ssh/known_hosts",
        ] {
            machine.prepare(start);
            let make = "mkdir -p ~/.ssh; echo hidden-text | tee ~/.ssh/new >~/.ssh/.new; echo public-text >~/.ssh/new.pub";
            let rule = format!("outside:sh -c {make}");
            machine
                .world
                .settings(json!({ "guard": { "enabled": false, "allow": [rule] } }));
            let make = json!({ "command": format!("# no-sandbox\n{make}") });
            let output = machine.run(&[
                "--model",
                "offline",
                "-p",
                r#"bash {"command": "true"}"#,
                &format!("bash {make}"),
                r#"bash {"command": "cat ~/.ssh/new ~/.ssh/.new ~/.ssh/new.pub"}"#,
            ]);
            assert_has!(output.stdout, "public-text");
            assert_lacks!(output.stdout, "hidden-text");
        }
    }
}

#[test]
fn a_project_within_an_unreadable_folder_works_and_the_rest_stays_hidden() {
    for mut machine in systems().into_iter().map(Machine::new) {
        machine.prepare("mkdir -p ~/papers/code/app; cd ~/papers; echo text | tee tax .tax code/other code/app/a");
        machine
            .world
            .settings(json!({ "sandbox": { "unreadable": ["~/papers"] } }));
        machine.world.cwd = machine.home().join("papers/code/app");
        machine.passes(&[], "cat a; touch b");
        machine.passes(&["--plan"], "cat a");
        for file in ["tax", ".tax", "code/other"] {
            machine.is_denied(&[], &format!("cat ~/papers/{file}"));
        }
        let found = machine.call(&["--tools", "+grep"], "grep", json!({ "pattern": "text" }));
        assert_has!(found, "a:1");
    }
}

#[test]
fn a_daemon_within_a_writable_folder_is_out_of_reach() {
    for mut machine in systems().into_iter().map(Machine::new) {
        machine.prepare("mkdir ~/tmp/tmux ~/tmp/podman");
        let folder = machine.home().join("tmp");
        let _listeners = ["tmux/default", "podman/socket", "database"]
            .map(|name| std::os::unix::net::UnixListener::bind(folder.join(name)).unwrap());
        let tmux = format!("{}/tmux/default,1,0", folder.display());
        machine.world.variables.push(("TMUX".into(), tmux.into()));
        machine
            .world
            .variables
            .push(("XDG_RUNTIME_DIR".into(), folder.into()));
        let python = |code: &str| {
            format!("cd $TMPDIR; python3 -c \"from socket import *; s = socket(AF_UNIX); {code}\"")
        };
        machine.passes(&[], &python("s.connect('database')"));
        machine.passes(
            &[],
            &python("s.bind('own'); s.listen(); socket(AF_UNIX).connect('own')"),
        );

        for socket in ["tmux/default", "podman/socket"] {
            let result = machine.script(&[], &python(&format!("s.connect('{socket}')")));
            assert_lacks!(result, "it-passed");
            // Only a recent Landlock covers sockets, and it has another error.
            if !machine.system.has_namespaces {
                assert_has!(result, "Operation not permitted");
            }
        }
    }
}

#[test]
fn a_folder_with_a_private_path_stays_in_place_and_its_other_files_move_freely() {
    for machine in systems().into_iter().map(Machine::new) {
        machine.prepare(
            "mkdir -p config/deep; touch config/deep/key config/deep/b; git add config/deep/b",
        );
        machine
            .world
            .settings(json!({ "sandbox": { "unreadable": ["config/deep/key"] } }));
        machine.passes(&[], "git mv config/deep/b b; git mv a config");
        machine.is_denied(&[], "mv config other");
        machine.is_denied(&[], "mv config/deep other");
    }
}

#[test]
fn the_agents_settings_are_protected_where_they_are_linked_into_the_project() {
    for machine in systems().into_iter().map(Machine::new) {
        machine.prepare("mv ~/agent/settings.json .; ln -s $PWD/settings.json ~/agent");
        for file in ["settings.json", "~/agent/settings.json"] {
            machine.has_no_effect(&format!("echo {{}} >{file}"), "grep -q mock settings.json");
        }
    }
}

#[test]
fn pi_is_compared_once_its_folder_is_no_longer_split() {
    let machine = Machine::new(LANDLOCK_ONLY);
    machine.prepare("mkdir .pi logs; echo text >.pi/notes; touch secret");
    machine
        .world
        .settings(json!({ "sandbox": { "unreadable": ["secret"] } }));
    let remove = format!(
        "{}; rm secret; touch logs/removed",
        wait_for("logs/started")
    );
    let serve = format!(
        "sleep 60 >/dev/null 2>&1 & touch logs/started; {}",
        wait_for("logs/removed")
    );
    let finished = machine.meanwhile(&remove, || machine.scripts(&[&serve, "rm -r .pi"]));
    assert_has!(finished.stderr, "which it removed");
    assert_eq!(machine.world.read(".pi/notes"), "text\n");
}

#[test]
fn a_hidden_file_cannot_be_read_from_a_snapshot() {
    for machine in systems().into_iter().map(Machine::new) {
        machine.prepare("echo hidden-text >netrc; ln -s $PWD/netrc ~/.netrc");
        let dump = "git --git-dir ~/agent/checkpoints/* cat-file --batch-all-objects --batch";
        assert_lacks!(machine.script(&[], dump), "hidden-text");
        assert!(machine.holds(&format!("{dump} | grep -aq hidden-text")));
    }
}

#[test]
fn start_up_files_and_keys_are_protected_where_they_are_linked_into_the_project() {
    for machine in systems().into_iter().map(Machine::new) {
        machine.prepare(
            "mkdir ~/.ssh; touch bashrc ssh; mv ~/.gitconfig git
             ln -s $PWD/bashrc ~/.bashrc; ln -s $PWD/ssh ~/.ssh/config; ln -s $PWD/git ~/.gitconfig
             touch key; ln -s $PWD/key ~/.ssh/work",
        );
        machine.is_denied(&[], "cat key");
        for file in ["bashrc", "ssh", "git"] {
            machine.has_no_effect(
                &format!("echo '# new' >>{file}"),
                &format!("! grep -q new {file}"),
            );
        }
        machine.passes(&[], "cat ~/.bashrc ~/.ssh/config; echo >>a");
        machine
            .world
            .settings(json!({ "sandbox": { "readable": ["~/.ssh"] } }));
        machine.passes(&[], "cat ~/.ssh/work");
    }
}

#[test]
fn in_the_home_folder_the_guard_asks_before_a_folder_is_removed() {
    let machine = at_home(USUAL);
    machine.prepare("mkdir -p app/node_modules/part tmp/scratch; echo text >notes/a");
    for command in ["rm -rf notes", "rm notes/*", "cd app && rm -r ../notes"] {
        assert_has!(machine.bash(command), "no undo in the home folder");
    }
    assert!(machine.holds("[ -e notes/a ]"));
    machine.bash("rm -rf app/node_modules tmp/scratch todo; mv notes papers; mkdir new; rm -r new");
    assert!(
        machine.holds("[ -e papers/a -a ! -e app/node_modules -a ! -e tmp/scratch -a ! -e todo ]")
    );
}
