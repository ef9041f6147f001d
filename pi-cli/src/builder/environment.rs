//! The environment of cargo and git. Build scripts, macros and git's helpers are other people's
//! code, so they do not inherit the agent's credentials.

use std::collections::BTreeSet;

use parking_lot::Mutex;
use tokio::process::Command;

/// The names of the variables to leave out. The list is global, as the environment is.
static WITHHELD: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

pub fn withhold(variables: Vec<String>) {
    WITHHELD.lock().extend(variables);
}

pub fn command(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    for variable in WITHHELD.lock().iter() {
        command.env_remove(variable);
    }
    command
}
