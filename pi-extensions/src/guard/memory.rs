//! What the guard remembers of earlier calls, to tell the agent's files from the user's.

use std::ops::Range;
use std::path::PathBuf;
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
    moved: Vec<PathBuf>,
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

    /// Whether the agent was at work at this time, so that a file made then counts as its own.
    pub fn was_working_at(&self, time: SystemTime) -> bool {
        let notes = self.notes();
        notes.first_call.is_some_and(|start| start <= time)
            || notes.earlier_runs.iter().any(|run| run.contains(&time))
    }

    pub fn note_move(&self, destination: PathBuf) {
        self.notes().moved.push(destination);
    }

    /// Where `mv` has put files that were in no snapshot. The new name may look safe to remove, but
    /// the snapshot that `/undo` goes back to still lacks them.
    pub fn moved(&self) -> Vec<PathBuf> {
        self.notes().moved.clone()
    }
}
