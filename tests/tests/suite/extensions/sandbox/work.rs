//! Ordinary work passes, with the real programs. A program that is not installed is skipped.

use super::{Machine, System, USUAL};

/// With and without namespaces.
fn machines(program: &str) -> Vec<Machine> {
    if std::process::Command::new(program)
        .arg("--version")
        .output()
        .is_err()
    {
        eprintln!("skipped, because {program} is not installed");
        return Vec::new();
    }
    vec![
        Machine::new(USUAL),
        Machine::new(System {
            has_namespaces: false,
            ..USUAL
        }),
    ]
}

#[test]
fn cargo_fetches_and_builds() {
    for mut machine in machines("cargo") {
        let rustup = std::env::var_os("RUSTUP_HOME")
            .unwrap_or(std::env::home_dir().unwrap().join(".rustup").into());
        machine.world.variables.push(("RUSTUP_HOME".into(), rustup));
        machine.prepare(
            "cd; cargo new -q --lib part; cd part; git add .; git commit -qm one; rm -rf ~/.cargo",
        );
        machine.passes(&[], "cargo init -q --name app; cargo add -q part --git file://$HOME/part; cargo build; target/debug/app; ls ~/.cargo/git/db");
    }
}

#[test]
fn npm_installs() {
    for machine in machines("npm") {
        machine.world.file(
            "../part/package/package.json",
            r#"{ "name": "part", "version": "1.0.0", "scripts": { "install": "touch built" } }"#,
        );
        machine.prepare("tar -C ~/part -czf ~/part.tgz package; echo {} >package.json");
        machine.passes(&[], "npm install --offline --no-audit --no-fund --no-update-notifier ~/part.tgz; ls node_modules/part ~/.npm/_cacache");
    }
}

#[test]
fn pip_installs_in_a_virtual_environment() {
    // Making the environment takes seconds, so one system has to do.
    for machine in machines("python3").into_iter().take(1) {
        let files = [
            ("part.py", ""),
            (
                "part-1.dist-info/METADATA",
                "Metadata-Version: 2.1\nName: part\nVersion: 1\n",
            ),
            (
                "part-1.dist-info/WHEEL",
                "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            ),
            ("part-1.dist-info/RECORD", ""),
        ];
        for (name, content) in files {
            machine.world.file(format!("../wheel/{name}"), content);
        }
        machine.prepare("cd ~/wheel; python3 -m zipfile -c ../part-1-py3-none-any.whl *");
        machine.passes(&[], "python3 -m venv .venv; . .venv/bin/activate; pip install --no-index --disable-pip-version-check ~/*.whl; python -c 'import part'");
    }
}

#[test]
fn git_commits_and_adds_remotes_also_in_a_worktree_and_a_submodule() {
    for mut machine in machines("git") {
        machine.prepare("git clone -q . ~/part; git worktree add -q ~/tree");
        machine.passes(&[], "git submodule add -q ~/part part; git worktree add -q $TMPDIR/short; git worktree remove $TMPDIR/short");
        for (index, folder) in ["project", "tree", "project/part"].into_iter().enumerate() {
            machine.world.cwd = machine.home().join(folder);
            let work = format!(
                "echo {index} >b; git add b; git commit -qm b; git remote add r{index} ~/part; git fetch -q r{index}; git stash -q"
            );
            let result = machine.bash(&format!("set -e; {work}; echo it-passed"));
            assert!(
                result.contains("it-passed") && !result.contains("sandbox"),
                "{folder}: {result}"
            );
            assert!(
                machine
                    .bash("git config core.pager ./x")
                    .contains("has undone"),
                "{folder}"
            );
        }
    }
}

#[test]
fn gits_maintenance_gets_to_finish_and_the_users_own_variables_still_count() {
    let mut machine = Machine::new(USUAL);
    for (name, value) in [
        ("COUNT", "1"),
        ("KEY_0", "gc.autoPackLimit"),
        ("VALUE_0", "1"),
    ] {
        machine
            .world
            .variables
            .push((format!("GIT_CONFIG_{name}").into(), value.into()));
    }
    machine.prepare("git repack -q; echo two >a; git -c gc.auto=0 -c maintenance.auto=false commit -qam two; git repack -q");
    let count_packs = "ls .git/objects/pack/*.pack | wc -l";
    assert_eq!(machine.prepare(count_packs).trim(), "2");
    machine.passes(
        &[],
        &format!("git commit -q --allow-empty -m three; [ $({count_packs}) = 1 ]"),
    );
}

#[test]
fn make_compiles() {
    for machine in machines("make") {
        machine.world.file("app.c", "int main(void) { return 0; }");
        machine.passes(&[], "make app; ./app");
    }
}

#[test]
fn a_server_on_loopback_answers_and_with_namespaces_also_when_the_network_is_closed() {
    let script = "python3 -c \"import socket; server = socket.create_server(('127.0.0.1', 0)); socket.create_connection(server.getsockname())\"";
    for machine in machines("python3") {
        machine.passes(&[], script);
        if machine.system.has_namespaces {
            machine
                .world
                .settings(serde_json::json!({ "sandbox": { "network": false } }));
            machine.passes(&[], script);
        }
    }
}

/// pnpm itself is seldom installed, so this checks the variables that it reads.
#[test]
fn pnpm_is_pointed_at_its_usual_store_unless_the_user_has_chosen_another() {
    let machine = Machine::new(USUAL);
    machine.prepare("mkdir -p ~/.local/share/pnpm/store; touch pnpm-lock.yaml");
    machine.passes(
        &[],
        "[ $pnpm_config_store_dir = ~/.local/share/pnpm/store ]; touch $npm_config_store_dir/x",
    );
    machine.prepare("echo 'storeDir: .store' >pnpm-workspace.yaml");
    machine.passes(&[], "[ -z $pnpm_config_store_dir$npm_config_store_dir ]");
}
