//! Runs each command through `ssh`, which the wrapped environment starts.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::Arc;

use pi::Result;
use pi::environment::{Command, Processes};
use pi::process::Running;

use crate::connection::Connection;

/// A time-out or an abort ends the local `ssh`, and with it the `sshd` that is this script's
/// parent. The command would live on, so a watcher ends its process group then.
const RUN: &str = r#"
cd -- "$1" || exit
shift
(while kill -0 "$PPID"; do sleep 1; done; kill 0) >/dev/null 2>&1 &
watcher=$!
env -- "$@" 2>&1
status=$?
kill "$watcher"
exit "$status"
"#;

pub struct RemoteProcesses {
    pub connection: Arc<Connection>,
    pub variables: HashMap<String, OsString>,
    pub local: Arc<dyn Processes>,
    pub local_folder: PathBuf,
}

impl Processes for RemoteProcesses {
    fn spawn(&self, command: Command) -> Result<Running> {
        let mut assignments = Vec::new();
        for (name, value) in &command.variables {
            if let Some(value) = value {
                assignments.push([name.as_os_str(), value].join(OsStr::new("=")));
            }
        }
        let mut values = vec![command.cwd.as_os_str()];
        values.extend(assignments.iter().map(OsString::as_os_str));
        values.push(&command.program);
        values.extend(command.arguments.iter().map(OsString::as_os_str));

        let mut ssh = Command::new("ssh", &self.local_folder);
        // The command does not use the shared login, because the watcher in `RUN` relies on the
        // login ending when this `ssh` does.
        ssh.arguments = vec!["-S".into(), "none".into()];
        ssh.arguments
            .extend(self.connection.arguments(RUN, &values)?);
        // What is withheld from commands is withheld from `ssh`, whose configuration may send it
        // on.
        ssh.variables = command.variables;
        // The command runs on the other host, and `ssh` needs the user's keys.
        ssh.is_outside_sandbox = true;
        self.local.spawn(ssh)
    }

    fn variable(&self, name: &str) -> Option<OsString> {
        self.variables.get(name).cloned()
    }
}
