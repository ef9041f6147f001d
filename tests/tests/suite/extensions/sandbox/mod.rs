//! The sandbox, with the real kernel.

mod asking;
mod copies;
mod killed;
mod leftovers;
mod limits;
mod nested;
mod private;
mod split_folders;
mod users_changes;
mod work;

use std::collections::BTreeMap;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use pi_tests::world::{Finished, World, finish};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use crate::prelude::*;

const NOBODY: u32 = 65534;

/// Who runs the agent, and what the system lets it use.
#[derive(Debug, Clone, Copy)]
struct System {
    /// `None` for whoever runs the tests.
    user: Option<u32>,
    has_namespaces: bool,
    has_landlock: bool,
    /// Whether the agent can listen to its commands' system calls.
    has_broker: bool,
}

const USUAL: System = System {
    user: None,
    has_namespaces: true,
    has_landlock: true,
    has_broker: true,
};
const LANDLOCK_ONLY: System = System {
    has_namespaces: false,
    ..USUAL
};
const WITHOUT_BROKER: System = System {
    has_broker: false,
    ..LANDLOCK_ONLY
};
const BARE: System = System {
    has_landlock: false,
    ..LANDLOCK_ONLY
};

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// Only root can run the tests both as root and as another user.
fn systems() -> Vec<System> {
    let users = if is_root() {
        vec![None, Some(NOBODY)]
    } else {
        vec![None]
    };
    let mut systems = Vec::new();
    for user in users {
        for (has_namespaces, has_landlock) in [(true, true), (false, true), (true, false)] {
            systems.push(System {
                user,
                has_namespaces,
                has_landlock,
                ..USUAL
            });
        }
    }
    systems
}

/// A git project in a home that is in no temporary folder, since those are writable.
struct Machine {
    world: World,
    system: System,
}

impl Machine {
    fn new(system: System) -> Self {
        let parent = if is_root() {
            "/home".into()
        } else {
            std::env::home_dir().unwrap()
        };
        let mut world = World::within(&parent, world().binary);
        let home = world.home().to_owned();
        if system.user.is_some() {
            // The other user may not be able to reach the build folder.
            let copy = home.join("pi");
            std::fs::hard_link(&world.binary, &copy)
                .or_else(|_| std::fs::copy(&world.binary, &copy).map(drop))
                .unwrap();
            world.binary = copy;
        }
        let path = format!(
            "{}:{}",
            home.join("tmp/bin").display(),
            std::env::var("PATH").unwrap()
        );
        world.variables.push(("PATH".into(), path.into()));
        world
            .variables
            .push(("TMPDIR".into(), home.join("tmp").into()));
        world.file(
            "../.gitconfig",
            "[user]\nname = A\nemail = a@example.com\n[protocol \"file\"]\nallow = always\n",
        );
        let machine = Self { world, system };
        machine.prepare(
            "mkdir -p ~/tmp/bin && git init -q && echo one >a && git add a && git commit -qm one",
        );
        machine
    }

    fn home(&self) -> PathBuf {
        self.world.home().into()
    }

    /// Runs a script as the user would, outside the agent.
    #[track_caller]
    fn prepare(&self, script: &str) -> String {
        let mut shell = self.world.program("sh", &["-ec", script]);
        if let Some(user) = self.system.user {
            give_to(user, &self.home());
            shell.uid(user).gid(user);
        }
        finish(&mut shell).ok()
    }

    fn run(&self, arguments: &[&str]) -> Finished {
        let mut command = self.world.command(arguments);
        if let Some(user) = self.system.user {
            give_to(user, &self.home());
            command.uid(user).gid(user);
        }
        let mut refused = BTreeMap::new();
        if !self.system.has_namespaces {
            refused.insert(libc::SYS_unshare, Vec::new());
        }
        if !self.system.has_landlock {
            refused.insert(libc::SYS_landlock_create_ruleset, Vec::new());
        }
        if !self.system.has_broker {
            let flag = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
            let has_flag = SeccompCmpOp::MaskedEq(flag);
            let condition = SeccompCondition::new(1, SeccompCmpArgLen::Dword, has_flag, flag);
            let rule = SeccompRule::new(vec![condition.unwrap()]);
            refused.insert(libc::SYS_seccomp, vec![rule.unwrap()]);
        }
        // A filter, as containers have one, stays with this thread and what it starts.
        let filtered = move || {
            let refusal = SeccompAction::Errno(libc::ENOSYS as u32);
            let filter = SeccompFilter::new(
                refused,
                SeccompAction::Allow,
                refusal,
                std::env::consts::ARCH.try_into().unwrap(),
            );
            let program: BpfProgram = filter.unwrap().try_into().unwrap();
            seccompiler::apply_filter(&program).unwrap();
            finish(&mut command)
        };
        std::thread::spawn(filtered).join().unwrap()
    }

    /// What the model is told of a call.
    fn call(&self, flags: &[&str], tool: &str, arguments: Value) -> String {
        let prompt = format!("{tool} {arguments}");
        self.run(&[flags, &["--model", "offline", "-p", &prompt]].concat())
            .ok()
    }

    fn bash(&self, command: &str) -> String {
        self.call(&[], "bash", json!({ "command": command }))
    }

    /// Has the model run each script in a prompt of its own, within one run of the program.
    fn scripts(&self, scripts: &[&str]) -> Finished {
        self.scripts_with(&[], scripts)
    }

    fn scripts_with(&self, flags: &[&str], scripts: &[&str]) -> Finished {
        let mut prompts = Vec::new();
        for (index, script) in scripts.iter().enumerate() {
            self.world.file(
                self.home().join(format!("job{index}.sh")),
                format!("set -e\n{script}"),
            );
            prompts.push(format!(
                "bash {}",
                json!({ "command": format!("exec bash ~/job{index}.sh") })
            ));
        }
        let mut arguments = [flags, &["--model", "offline", "-p"]].concat();
        arguments.extend(prompts.iter().map(String::as_str));
        self.run(&arguments)
    }

    /// Runs `script` as the user would, while `agent` runs.
    fn meanwhile(&self, script: &str, agent: impl FnOnce() -> Finished) -> Finished {
        let mut user = self.world.program("sh", &["-ec", script]).spawn().unwrap();
        let finished = agent();
        user.wait().unwrap();
        finished
    }

    /// Checks a condition as the user would, outside the agent.
    #[track_caller]
    fn holds(&self, check: &str) -> bool {
        self.prepare(&format!("if {check}; then echo holds; fi")) == "holds\n"
    }

    /// Has the model run a script file, which the guard cannot see into.
    fn script(&self, flags: &[&str], script: &str) -> String {
        let file = self.home().join("job.sh");
        self.world
            .file(file, format!("set -e\n{script}\necho it-passed"));
        self.call(flags, "bash", json!({ "command": "bash ~/job.sh" }))
    }

    #[track_caller]
    fn passes(&self, flags: &[&str], script: &str) {
        let result = self.script(flags, script);
        assert!(
            result.contains("it-passed") && !result.contains("sandbox"),
            "{:?}: {script}\n{result}",
            self.system
        );
    }

    #[track_caller]
    fn is_denied(&self, flags: &[&str], script: &str) {
        let result = self.script(flags, script);
        assert!(
            !result.contains("it-passed") && result.contains("The sandbox may have denied"),
            "{:?}: {script}\n{result}",
            self.system
        );
    }

    /// The script is denied or undone, so that `check` still succeeds.
    #[track_caller]
    fn has_no_effect(&self, script: &str, check: &str) {
        let result = self.script(&[], script);
        assert!(
            result.contains("The sandbox"),
            "{:?}: {script}\n{result}",
            self.system
        );
        assert!(self.holds(check), "{:?}: {script}\n{result}", self.system);
    }
}

async fn until(condition: impl Fn() -> bool) {
    while !condition() {
        pi::tokio::time::sleep(std::time::Duration::from_millis(10)).await;
    }
}

/// A line of shell that returns once `file` exists.
fn wait_for(file: &str) -> String {
    format!("until [ -e {file} ]; do sleep 0.01; done")
}

/// The binary is a hard link to the one that other tests run, and keeps its owner.
fn give_to(user: u32, path: &Path) {
    if path.ends_with("pi") {
        return;
    }
    std::os::unix::fs::lchown(path, Some(user), Some(user)).unwrap();
    if !path.is_symlink() {
        for entry in path.read_dir().into_iter().flatten() {
            give_to(user, &entry.unwrap().path());
        }
    }
}
