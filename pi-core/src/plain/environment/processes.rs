//! The processes of an environment.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

use crate::plain::process::Running;

/// Starts commands. One that wraps another changes the [`Command`] and passes it on.
pub trait Processes: Send + Sync {
    /// Starts `command` with empty input.
    fn spawn(&self, command: Command) -> Result<Running>;

    /// The value of a variable that commands inherit. The guard reads paths such as `$TMPDIR` here.
    fn variable(&self, name: &str) -> Option<OsString>;
}

/// A command to start, as plain data.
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
}

impl Command {
    /// A command without arguments.
    pub fn new(program: impl Into<OsString>, cwd: impl Into<PathBuf>) -> Self {
        Self {
            program: program.into(),
            arguments: Vec::new(),
            cwd: cwd.into(),
            variables: BTreeMap::new(),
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
}
