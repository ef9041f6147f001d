//! Finishing an extension's work after the program has been killed.
//!
//! The extension keeps what it needs in a [`Journal`], and names a function with
//! [`recovery!`](crate::recovery!). If the journal is never dropped, the commands that were running
//! are ended and that function is called. It happens at once in a new process of the same binary,
//! and if that is not possible, before the next agent reads its project's settings.

mod guardian;
mod journal;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

pub use self::journal::Journal;
use self::journal::{OWNER_FILE, RECOVERY_LOCK};

/// The folder within the agent folder that holds the journals.
pub const FOLDER: &str = "recovery";

/// How much later than its last sign of life a program may have died. After a power cut, the disk
/// lacks what was written in the last half minute.
const LAST_SEEN_MARGIN: Duration = Duration::from_secs(30);

/// A journal that nobody has been able to use for this long is removed.
const MAX_AGE: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// Making or removing a journal never takes this long.
const FORGOTTEN_AFTER: Duration = Duration::from_secs(60 * 60);

/// The name of a kind of journal, and the function that recovers from one.
type Handler = (&'static str, fn(&mut Abandoned));

#[doc(hidden)]
#[linkme::distributed_slice]
pub static RECOVERY_HANDLERS: [Handler];

/// A journal whose program has died. It is removed once its function has returned.
#[derive(Debug)]
#[non_exhaustive]
pub struct Abandoned {
    /// What was [`Journal::folder`].
    pub folder: PathBuf,
    /// The agent folder that it is in.
    pub agent_dir: PathBuf,
    /// The time by which the program and its commands had ended. It is `None` if they have ended
    /// just now, on this machine.
    pub ended_by: Option<SystemTime>,
    is_kept: bool,
    warnings: Vec<String>,
}

impl Abandoned {
    /// Leaves the journal for a later start, for up to 30 days. It may be about a disk that is not
    /// there now.
    pub fn keep(&mut self) {
        self.is_kept = true;
    }

    /// Prints a warning where the program was running. At a later start it is not shown.
    pub fn warn(&mut self, message: impl Into<String>) {
        self.warnings.push(message.into());
    }
}

/// A binary calls this first, so that it can be run again when it has been killed. If this process
/// is such a run, it recovers and returns the warnings to print, and the binary should then exit.
pub fn run_if_requested() -> Option<Vec<String>> {
    let folder = guardian::take_request()?;
    let warnings = match recover(&folder, true) {
        Ok(warnings) => warnings,
        // Whoever has killed the program may have removed its folders too.
        Err(_) if !folder.exists() => Vec::new(),
        Err(error) => vec![format!("cannot recover from {}: {error}", folder.display())],
    };
    Some(warnings)
}

/// Recovers from each abandoned journal in the agent folder. Starting an agent does this. A program
/// that reads a project's settings before that calls it first.
pub fn run_all(agent_dir: &Path) {
    for folder in crate::plain::fs::entries(&agent_dir.join(FOLDER)) {
        if !is_journal(&folder) {
            continue;
        }
        if let Err(error) = recover(&folder, false) {
            tracing::warn!("cannot recover from {}: {error}", folder.display());
        }
    }
}

/// A journal's name ends in its id.
fn is_journal(folder: &Path) -> bool {
    let id = folder.extension().and_then(|id| id.to_str());
    id.is_some_and(|id| uuid::Uuid::try_parse(id).is_ok())
}

/// `has_just_died` is true for the guardian of this very journal.
fn recover(folder: &Path, has_just_died: bool) -> io::Result<Vec<String>> {
    let mut owner = match File::open(folder.join(OWNER_FILE)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            remove_if_forgotten(folder);
            return Ok(Vec::new());
        }
        opened => opened?,
    };
    if has_just_died {
        owner.lock_shared()?;
    } else if owner.try_lock_shared().is_err() {
        return Ok(Vec::new());
    }
    // A start waits here for a recovery that is under way. On NFS, this lock needs write access.
    let lock = File::options()
        .write(true)
        .open(folder.join(RECOVERY_LOCK))?;
    lock.lock()?;
    if !folder.join(OWNER_FILE).exists() {
        return Ok(Vec::new());
    }

    let last_seen = owner.metadata()?.modified()?;
    let mut marks = String::new();
    owner.read_to_string(&mut marks)?;
    let had_processes = end_commands(marks.lines().next().unwrap_or_default());
    let mut abandoned = Abandoned {
        folder: folder.into(),
        agent_dir: folder.ancestors().nth(2).unwrap_or(folder).into(),
        ended_by: None,
        is_kept: false,
        warnings: Vec::new(),
    };
    if !has_just_died && !had_processes {
        abandoned.ended_by = last_seen.checked_add(LAST_SEEN_MARGIN);
    }

    let is_for_folder = |(name, _): &&Handler| folder.file_stem() == Some(name.as_ref());
    match RECOVERY_HANDLERS.iter().find(is_for_folder) {
        Some((_, handler)) => handler(&mut abandoned),
        // Another distribution may use the same agent folder.
        None => abandoned.keep(),
    }
    if !abandoned.is_kept || last_seen.elapsed().is_ok_and(|age| age > MAX_AGE) {
        remove(folder)?;
    }
    Ok(abandoned.warnings)
}

/// The owner's file goes first, so that nobody recovers from half a journal.
fn remove(folder: &Path) -> io::Result<()> {
    fs::remove_file(folder.join(OWNER_FILE))?;
    fs::remove_dir_all(folder)
}

/// A folder without its owner's file is being made or removed, unless a kill has cut that short.
fn remove_if_forgotten(folder: &Path) {
    let modified = folder.metadata().and_then(|metadata| metadata.modified());
    if modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > FORGOTTEN_AFTER)) {
        // The next start tries again.
        let _ = fs::remove_dir_all(folder);
    }
}

/// Ends the processes that have these marks, and says whether there were any.
#[cfg(unix)]
fn end_commands(marks: &str) -> bool {
    use super::family::Family;
    /// The watchdog needs this long for the same work, unless it has been killed too.
    const HEAD_START: Duration = Duration::from_millis(700);

    let mut had_processes = false;
    std::thread::scope(|scope| {
        for mark in marks.split(' ').filter_map(super::mark::Mark::parse) {
            let mut family = Family::with_mark(mark);
            if family.is_alive() {
                had_processes = true;
                scope.spawn(|| family.end(HEAD_START));
            }
        }
    });
    had_processes
}

#[cfg(not(unix))]
fn end_commands(_: &str) -> bool {
    false
}
