//! Marks the code that is part of a run or a compaction, so that a wait for the agent there is an
//! error and no deadlock.

use anyhow::{Result, ensure};

tokio::task_local! {
    static PART_OF: Option<WorkId>;
}

/// Stands for the work of one runtime.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct WorkId(usize);

impl WorkId {
    pub fn of<T>(owner: &T) -> Self {
        Self(std::ptr::from_ref(owner).addr())
    }

    /// The work that the calling code is part of.
    pub fn current() -> Option<Self> {
        PART_OF.try_with(|work| *work).ok().flatten()
    }

    /// Fails if the calling code is part of this work, and so could wait for its end for ever.
    pub fn ensure_outside(self) -> Result<()> {
        ensure!(
            Self::current() != Some(self),
            "a tool or a handler cannot wait for this, because it happens only after the run that they are part of"
        );
        Ok(())
    }
}

pub fn scope<F: Future>(work: Option<WorkId>, future: F) -> impl Future<Output = F::Output> {
    PART_OF.scope(work, future)
}

/// Has `run` count as part of the current work, on whichever thread it is called.
pub fn inherit<T>(run: impl FnOnce() -> T) -> impl FnOnce() -> T {
    let work = WorkId::current();
    move || PART_OF.sync_scope(work, run)
}
