//! What is known about the shell at one point of a script, on one way of getting there.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{CommandId, UNKNOWN};

/// Each branch can double the number of states. Past this many they are combined, at some loss of
/// precision.
const MAX_STATES: usize = 16;

#[derive(Clone, Default, PartialEq)]
pub struct State {
    pub cwd: PathBuf,
    /// The folders that `popd` leads back to.
    pub folder_stack: Vec<PathBuf>,
    pub variables: BTreeMap<String, Word>,
    /// Folders that are not on the disk now, and that the script has made or tested for.
    pub new_folders: Vec<PathBuf>,
    /// Paths that are on the disk now, and that the script has removed or found to be missing.
    pub missing: Vec<PathBuf>,
    /// The command whose output is the standard input.
    pub input: Option<CommandId>,
    /// Whether `set -e` is on.
    pub exits_on_error: bool,
}

/// The value of an argument or a variable.
#[derive(Clone, PartialEq)]
pub struct Word {
    pub text: String,
    /// The command that prints the unknown part of the text.
    pub origin: Option<CommandId>,
}

impl Word {
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            origin: None,
        }
    }

    pub fn printed_by(origin: Option<CommandId>) -> Self {
        Self {
            text: UNKNOWN.into(),
            origin,
        }
    }
}

impl State {
    pub fn is_missing(&self, path: &Path) -> bool {
        self.missing.iter().any(|missing| path.starts_with(missing))
    }

    /// Keeps only what holds in `other` too.
    fn combine(&mut self, other: &Self) {
        for name in other.variables.keys() {
            self.variables
                .entry(name.clone())
                .or_insert(Word::new(UNKNOWN));
        }
        for (name, value) in &mut self.variables {
            if other.variables.get(name) != Some(value) {
                *value = Word::new(UNKNOWN);
            }
        }
        self.new_folders
            .retain(|folder| other.new_folders.contains(folder));
        self.missing.retain(|path| other.missing.contains(path));
        self.exits_on_error &= other.exits_on_error;
    }
}

/// The states in which a statement may end, by its exit status. After `exit` there are none.
#[derive(Default)]
pub struct Outcome {
    pub succeeded: Vec<State>,
    pub failed: Vec<State>,
}

impl Outcome {
    pub fn success(state: State) -> Self {
        Self {
            succeeded: vec![state],
            failed: Vec::new(),
        }
    }

    /// The outcome of a statement that may succeed or fail.
    pub fn either(states: Vec<State>) -> Self {
        Self {
            succeeded: states.clone(),
            failed: states,
        }
    }

    pub fn negated(self) -> Self {
        Self {
            succeeded: self.failed,
            failed: self.succeeded,
        }
    }

    pub fn add(&mut self, other: Self) {
        merge(&mut self.succeeded, other.succeeded);
        merge(&mut self.failed, other.failed);
    }

    pub fn into_states(mut self) -> Vec<State> {
        merge(&mut self.succeeded, self.failed);
        self.succeeded
    }
}

/// Adds the states that are new, where two branches meet.
pub fn merge(states: &mut Vec<State>, more: Vec<State>) {
    for state in more {
        if !states.contains(&state) {
            states.push(state);
        }
    }
    if states.len() <= MAX_STATES {
        return;
    }
    for state in std::mem::take(states) {
        match states.iter_mut().find(|kept| kept.cwd == state.cwd) {
            Some(kept) => kept.combine(&state),
            None => states.push(state),
        }
    }
    if states.len() > MAX_STATES {
        // The first is where the script means to be. Of the others, a removal does most harm in the
        // outermost.
        states[1..].sort_by_key(|state| state.cwd.components().count());
        states.truncate(MAX_STATES);
    }
}
