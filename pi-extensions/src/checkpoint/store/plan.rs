//! Works out what a restore has to do. It touches only files that a snapshot has just saved.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use bstr::{BString, ByteSlice};
use pi::prelude::*;

use super::listing::folder_of;
use super::manifest::{GIT_FOLDER, Manifest};
use super::{Id, Object, Store};
use crate::undo::FILE_CLOCK_LAG;

/// Which files a restore is about.
#[derive(Clone)]
pub enum Scope {
    All,
    /// Those that differ between two snapshots.
    Between(Id, Id),
}

#[derive(PartialEq)]
pub struct Change {
    pub(super) path: BString,
    pub(super) old: Option<Version>,
    pub(super) new: Option<Version>,
    /// Where an ignored file is now, which is to be moved to `path`. No snapshot has a version of it.
    pub(super) moved_to: Option<BString>,
}

/// A file or a folder as one snapshot has it.
#[derive(Clone, PartialEq)]
pub(super) struct Version {
    pub object: Object,
    pub permissions: Option<u32>,
}

pub struct Plan {
    /// The snapshot of the files as they are.
    pub now: Id,
    pub changes: Vec<Change>,
    /// The files that cannot be restored, each with the reason.
    pub kept: Vec<String>,
    /// Whether a file that was never recorded may be gone or changed. Its content may live on in
    /// one that is to be deleted.
    pub keeps_copies: bool,
    /// Whether a file is to be deleted, and written again under the ignored name that it had.
    pub(super) moves_back: bool,
    pub(super) target: State,
}

/// All that one snapshot has.
pub(super) struct State {
    pub manifest: Manifest,
    pub versions: BTreeMap<BString, Version>,
}

impl Version {
    pub fn of_folder(permissions: Option<u32>) -> Self {
        let object = Object {
            mode: GIT_FOLDER,
            id: String::new(),
        };
        Self {
            object,
            permissions,
        }
    }

    pub fn is_folder(&self) -> bool {
        self.object.mode == GIT_FOLDER
    }

    fn is_like(&self, other: &Self) -> bool {
        let may_have_same_mode = self.permissions.is_none()
            || other.permissions.is_none()
            || self.permissions == other.permissions;
        self.object == other.object && may_have_same_mode
    }
}

impl State {
    fn read(store: &Store, snapshot: &Id) -> Result<Self> {
        let manifest = store.manifest(snapshot)?;
        let mut versions = BTreeMap::new();
        for (path, object) in store.files(snapshot)? {
            let mut folder = folder_of(&path);
            while !folder.is_empty() && !versions.contains_key(folder.as_bstr()) {
                let permissions = manifest.modes.get(folder, GIT_FOLDER);
                versions.insert(folder.into(), Version::of_folder(permissions));
                folder = folder_of(folder);
            }
            let permissions = manifest.modes.get(&path, object.mode);
            versions.insert(
                path,
                Version {
                    object,
                    permissions,
                },
            );
        }
        Ok(Self { manifest, versions })
    }

    fn changes_to(&self, target: &Self) -> Vec<Change> {
        let paths: BTreeSet<_> = self.versions.keys().chain(target.versions.keys()).collect();
        let mut changes = Vec::new();
        for path in paths {
            let old = self.versions.get(path);
            let new = target.versions.get(path);
            if !old.zip(new).is_some_and(|(old, new)| old.is_like(new)) {
                changes.push(Change {
                    path: path.clone(),
                    old: old.cloned(),
                    new: new.cloned(),
                    moved_to: None,
                });
            }
        }
        changes
    }

    /// Whether what is at `path` was made after this snapshot. `None` if that cannot be told.
    pub fn is_older_than(&self, path: &Path) -> Option<bool> {
        let made = path.symlink_metadata().ok()?.created().ok()?;
        let taken = SystemTime::UNIX_EPOCH + Duration::from_nanos(self.manifest.time);
        Some(made + FILE_CLOCK_LAG > taken)
    }
}

impl Plan {
    pub fn touches(&self, path: &BString) -> bool {
        self.changes.iter().any(|change| change.path == *path)
    }

    pub fn make(store: &Store, target: &Id, scope: &Scope) -> Result<Self> {
        let is_undo = matches!(scope, Scope::Between(before, _) if before == target);
        let target = State::read(store, target)?;
        let mut wanted = None;
        let mut ignored_after = None;
        let mut kept = Vec::new();
        // A file that has since become ignored is in no ordinary snapshot, and is about to be replaced.
        let mut extra: Vec<_> = target.versions.keys().cloned().collect();
        if let Scope::Between(before, after) = scope {
            let before = State::read(store, before)?;
            let after = State::read(store, after)?;
            let paths: HashSet<_> = before
                .changes_to(&after)
                .into_iter()
                .map(|change| change.path)
                .collect();
            extra = paths.iter().cloned().collect();
            wanted = Some(paths);
            if is_undo {
                ignored_after = Some(after.manifest.ignored);
            }
        }
        extra.retain(|path| {
            target
                .versions
                .get(path)
                .is_some_and(|version| !version.is_folder())
        });
        let now = store.snapshot_with(extra)?.id;
        let current = State::read(store, &now)?;

        let mut changes = current.changes_to(&target);
        changes.retain(|change| {
            wanted
                .as_ref()
                .is_none_or(|paths| paths.contains(&change.path))
        });
        let mut keeps_copies = target.manifest.has_more_ignored;
        for (path, reason) in &target.manifest.left_out {
            if store.project.join(path).symlink_metadata().is_err() {
                kept.push(format!("{path}: it was not recorded ({reason})"));
                keeps_copies = true;
            }
        }
        for change in &changes {
            let is_folder = change.old.as_ref().is_some_and(Version::is_folder);
            if is_folder && change.new.is_none() && store.has_repository(&change.path) {
                kept.push(format!(
                    "{}/.git: history is not recorded, so move it back if this repository was moved",
                    change.path
                ));
            }
        }
        let ignored = ignored_then(store, &changes, &target)?;
        changes.retain(|change| {
            let path = change.path.to_str_lossy();
            let reason = if let Some(reason) = current.manifest.left_out.get(&*path) {
                format!("what is there cannot be saved first ({reason})")
            } else if let Some(reason) = target.manifest.left_out.get(&*path) {
                format!("it was not recorded ({reason})")
            } else {
                // A folder comes and goes with its files.
                let mut versions = change.old.iter().chain(&change.new);
                let is_only_a_folder = versions.all(Version::is_folder)
                    && (change.old.is_none() || change.new.is_none());
                return !is_only_a_folder && !ignored.contains(&change.path);
            };
            kept.push(format!("{path}: {reason}"));
            false
        });
        let mut plan = Self {
            now,
            changes,
            kept,
            keeps_copies,
            moves_back: false,
            target,
        };
        plan.follow_ignored_files(store, &current, ignored_after.as_ref());
        Ok(plan)
    }
}

/// The files to delete that `target` may lack only because it ignored them, such as `.env` after a
/// command has removed `.gitignore`.
fn ignored_then(store: &Store, changes: &[Change], target: &State) -> Result<HashSet<BString>> {
    let is_rule_file = |path: &BString| path.rsplit_str("/").next() == Some(b".gitignore");
    let have_rules_changed = changes.iter().any(|change| is_rule_file(&change.path));
    let mut candidates = Vec::new();
    for change in changes {
        let is_deleted =
            change.new.is_none() && change.old.as_ref().is_some_and(|old| !old.is_folder());
        // By the same rules, an ignored file is listed only if git tracks it.
        let is_new =
            || target.is_older_than(&store.project.join(change.path.to_path_lossy())) == Some(true);
        if is_deleted && (have_rules_changed || !is_new()) {
            candidates.push(change.path.clone());
        }
    }
    if candidates.is_empty() {
        return Ok(HashSet::new());
    }

    let rules = tempfile::tempdir_in(&store.folder)?;
    for (path, version) in &target.versions {
        if is_rule_file(path) && !version.is_folder() {
            let file = rules.path().join(path.to_path_lossy());
            std::fs::create_dir_all(file.with_file_name(""))?;
            std::fs::write(
                file,
                super::run(store.git(&["cat-file", "blob", &version.object.id]), b"")?,
            )?;
        }
    }
    let names = candidates.iter().map(|name| name.as_slice());
    let ignored = store.matching_rules(b"", rules.path(), names)?;
    Ok(HashSet::from_iter(ignored))
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(moved_to) = &self.moved_to {
            return write!(f, "move {moved_to} back to {}", self.path);
        }
        let verb = match (&self.old, &self.new) {
            (None, _) => "bring back",
            (_, None) => "delete",
            (Some(old), Some(new)) if new.is_folder() && !old.is_folder() => "delete",
            (Some(old), Some(new)) if old.object.id == new.object.id => "revert the mode of",
            _ => "revert",
        };
        write!(f, "{verb} {}", self.path)
    }
}
