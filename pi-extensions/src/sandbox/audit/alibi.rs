//! The evidence that a change was not made by a command's processes, and so is the user's.

use std::fs::Metadata;
use std::path::Path;
use std::time::SystemTime;

use super::stat;
use super::tree::{self, Node};

/// The default is no evidence at all.
#[derive(Clone, Copy, Default)]
pub struct Alibi {
    /// None of them has run since the last comparison.
    pub has_slept: bool,
    /// None of them has written any data or started another process since then.
    pub silent_since: Option<SystemTime>,
    /// All of them had ended by then.
    pub ended_by: Option<SystemTime>,
}

impl Alibi {
    /// Whether somebody else has made `path` what it is now.
    pub fn covers(&self, path: &Path, before: Option<&Node>) -> bool {
        if self.has_slept {
            return true;
        }
        if path.symlink_metadata().is_ok() {
            return !tree::has_entry(path, &|entry| !self.covers_entry(entry));
        }
        // A removal takes no write. It passes for a file that the user has just made, such as an
        // editor's backup.
        matches!(before, Some(Node::File(file)) if self.was_silent_at(file.version.modified()))
    }

    /// Whether `path` is missing, and may have been removed after the processes had ended.
    pub fn may_cover_removal(&self, path: &Path) -> bool {
        path.symlink_metadata().is_err()
            && self.ended_by.is_some()
            && path
                .with_file_name("")
                .metadata()
                .is_ok_and(|folder| self.covers_entry(&folder))
    }

    /// Whether `path` is a folder to which somebody has added after the processes had ended.
    pub fn covers_part_of(&self, path: &Path) -> bool {
        self.ended_by.is_some()
            && stat::is_folder(path)
            && tree::has_entry(path, &|entry| self.covers_entry(entry))
    }

    /// Whether somebody else has made the last change to this file or folder.
    pub fn covers_entry(&self, entry: &Metadata) -> bool {
        if let Some(ended_by) = self.ended_by {
            // A later `chown -R` changes the one, and a command can set the other.
            let times = [stat::change_time(entry), entry.modified().ok()];
            return times.iter().all(|time| *time > Some(ended_by));
        }
        // A link or an empty file takes no write, and nor does moving an older file here.
        let takes_writes = entry.is_dir() || (entry.is_file() && entry.len() > 0);
        takes_writes && entry.modified().is_ok_and(|time| self.was_silent_at(time))
    }

    fn was_silent_at(&self, time: SystemTime) -> bool {
        self.silent_since
            .is_some_and(|since| (since..=SystemTime::now()).contains(&time))
    }
}
