//! A folder that tells, by a lock, whether the program that made it is still alive.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::FOLDER;
use super::guardian::Guardian;
use crate::plain::fs::create_private_dir;

/// The program has this file locked while it lives. Its first line has the marks of the running
/// commands, and its time is the program's last sign of life.
pub(super) const OWNER_FILE: &str = ".owner";

/// Whoever recovers from the journal has this file locked.
pub(super) const RECOVERY_LOCK: &str = ".recovery";

/// A private folder for what an extension needs if the program is killed. Dropping it removes the
/// folder.
#[derive(Debug)]
pub struct Journal {
    folder: PathBuf,
    owner: Arc<File>,
    _guardian: Option<Guardian>,
}

impl Journal {
    /// Makes an empty one. `name` is the one that [`recovery!`](crate::recovery!) was given.
    pub fn create(agent_dir: &Path, name: &str) -> io::Result<Self> {
        let id = uuid::Uuid::now_v7();
        let folder = std::path::absolute(agent_dir.join(FOLDER).join(format!("{name}.{id}")))?;
        create_private_dir(&folder)?;
        let owner = create_locks(&folder).inspect_err(|_| {
            let _ = std::fs::remove_dir_all(&folder);
        })?;
        let owner = Arc::new(owner);
        #[cfg(unix)]
        crate::plain::process::watchdog::copy_marks_to(Arc::downgrade(&owner));
        Ok(Self {
            _guardian: Guardian::start(&folder),
            folder,
            owner,
        })
    }

    /// Where to keep files. Names that start with a dot are taken.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Notes that the program is still alive. The start and the end of each command do so too.
    pub fn touch(&self) -> io::Result<()> {
        self.owner.set_modified(SystemTime::now())
    }
}

/// Returns the owner's file.
fn create_locks(folder: &Path) -> io::Result<File> {
    File::create(folder.join(RECOVERY_LOCK))?;
    // It gets its name only once it is locked, or the journal would look abandoned.
    let owner = tempfile::NamedTempFile::new_in(folder)?;
    owner.as_file().lock()?;
    Ok(owner.persist(folder.join(OWNER_FILE))?)
}

impl Drop for Journal {
    fn drop(&mut self) {
        // If it cannot be removed, a later start recovers from it.
        let _ = super::remove(&self.folder);
    }
}
