//! What the guard remembers of earlier calls, to tell the agent's files from the user's.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use pi::environment::Files;
use pi::prelude::*;

use crate::undo::FILE_CLOCK_LAG;

#[derive(Default)]
pub struct Memory(Mutex<Notes>);

#[derive(Default)]
struct Notes {
    /// From the first call of each earlier run to its end.
    earlier_runs: Vec<Range<SystemTime>>,
    first_call: Option<SystemTime>,
    /// The user's files that the agent has written to. An edit may replace a file with a new one.
    edited: HashSet<PathBuf>,
    /// Where `mv` has put files that were in no snapshot. The new name may look safe to remove, but
    /// the snapshot that `/undo` goes back to still lacks them.
    moved: BTreeSet<PathBuf>,
}

impl pi::Init for Memory {
    const OUTLIVES_SESSION: bool = true;

    async fn init(_: Context) -> Result<Self> {
        Ok(Self::default())
    }
}

impl Memory {
    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn note_call(&self) {
        let mut notes = self.notes();
        if notes.first_call.is_none() {
            notes.first_call = Some(SystemTime::now() - FILE_CLOCK_LAG);
        }
    }

    pub fn note_end_of_run(&self, files: &dyn Files) {
        let mut notes = self.notes();
        if let Some(start) = notes.first_call.take() {
            notes.earlier_runs.push(start..SystemTime::now());
        }
        notes.moved.retain(|path| files.exists(path));
    }

    pub fn note_write(&self, path: &Path, files: &dyn Files) {
        if files.is_file(path)
            && let Ok(path) = files.resolve(path)
            && !self.is_agents(&path, files)
        {
            self.notes().edited.insert(path);
        }
    }

    /// Whether what is at a resolved path was made while the agent worked on a prompt.
    pub fn is_agents(&self, path: &Path, files: &dyn Files) -> bool {
        let metadata = files.metadata(path).ok();
        let Some(created) = metadata.and_then(|metadata| metadata.created) else {
            return false;
        };
        let notes = self.notes();
        let is_new = notes.first_call.is_some_and(|start| start <= created)
            || notes.earlier_runs.iter().any(|run| run.contains(&created));
        is_new && !notes.edited.contains(path)
    }

    pub fn note_move(&self, destination: PathBuf) {
        self.notes().moved.insert(destination);
    }

    pub fn was_moved(&self, path: &Path) -> bool {
        let notes = self.notes();
        path.ancestors().any(|path| notes.moved.contains(path))
    }

    /// The moved files at or below `root`. An earlier command of the same script may yet have to
    /// put them there.
    pub fn moved_within(&self, root: &Path) -> Vec<PathBuf> {
        let notes = self.notes();
        let from_root = notes.moved.range(root.to_owned()..);
        let within = from_root.take_while(|path| path.starts_with(root));
        within.cloned().collect()
    }
}
