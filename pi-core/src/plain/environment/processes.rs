//! The processes of an environment.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use crate::plain::process::Running;

/// Starts commands. One that wraps another changes the [`Command`] and passes it on.
pub trait Processes: Send + Sync {
    /// Starts `command` with empty input.
    fn spawn(&self, command: Command) -> Result<Running>;

    /// The value of a variable that commands inherit. The guard reads paths such as `$TMPDIR` here.
    fn variable(&self, name: &str) -> Option<OsString>;
}

/// A command to start.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Command {
    /// The program's name or path.
    pub program: OsString,
    /// Its arguments.
    pub arguments: Vec<OsString>,
    /// Its working folder.
    pub cwd: PathBuf,
    /// The changes to the variables that it inherits. `None` removes one.
    pub variables: BTreeMap<OsString, Option<OsString>>,
    /// Whether a sandbox is to let it through, as it does the user's own `!` commands.
    pub is_outside_sandbox: bool,
    pub(super) local_setup: Vec<LocalSetup>,
}

#[derive(Clone)]
pub(super) struct LocalSetup(pub Arc<dyn Fn(&mut tokio::process::Command) + Send + Sync>);

impl fmt::Debug for LocalSetup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("LocalSetup")
    }
}

impl Command {
    /// A command without arguments.
    pub fn new(program: impl Into<OsString>, cwd: impl Into<PathBuf>) -> Self {
        Self {
            program: program.into(),
            arguments: Vec::new(),
            cwd: cwd.into(),
            variables: BTreeMap::new(),
            is_outside_sandbox: false,
            local_setup: Vec::new(),
        }
    }

    /// Adds arguments.
    #[must_use]
    pub fn arguments(mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// Sets a variable.
    #[must_use]
    pub fn variable(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.variables.insert(name.into(), Some(value.into()));
        self
    }

    /// Has `set_up` called just before this machine starts the command, for what the fields cannot
    /// say, such as limits that the kernel enforces. Another host never calls it.
    pub fn on_local_start(
        &mut self,
        set_up: impl Fn(&mut tokio::process::Command) + Send + Sync + 'static,
    ) {
        self.local_setup.push(LocalSetup(Arc::new(set_up)));
    }
}
