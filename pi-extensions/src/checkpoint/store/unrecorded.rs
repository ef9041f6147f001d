//! What a restore does about files that its target knows of and does not hold. After
//! `mv .env env.txt` or `gzip dev.sqlite`, a file that it would delete is the only copy.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use bstr::{BString, ByteSlice};
use pi::prelude::*;
use tempfile::TempDir;

use super::Store;
use super::ignored::{Ignored, identity};
use super::listing::{folder_of, permissions};
use super::plan::{Change, Plan, State, Version};

#[derive(PartialEq)]
enum Fate {
    Unchanged,
    /// It has been edited, or something else is in its place.
    Changed,
    Gone,
}

fn fate_of(store: &Store, path: &str, old_identity: Option<u64>) -> Fate {
    let mut folders = Path::new(path).ancestors().skip(1);
    let is_link = |folder: &Path| folder != "" && store.project.join(folder).is_symlink();
    if folders.any(is_link) {
        return Fate::Changed;
    }
    let Ok(metadata) = store.project.join(path).symlink_metadata() else {
        return Fate::Gone;
    };
    let is_unchanged = match old_identity {
        Some(old_identity) => identity(&metadata) == old_identity,
        None => metadata.is_dir(),
    };
    if is_unchanged {
        Fate::Unchanged
    } else {
        Fate::Changed
    }
}

impl Plan {
    /// Moves back the ignored files that have been moved, and names the others that
    /// differ. `after` has the ignored files at the end of the prompt that is undone.
    pub(super) fn follow_ignored_files(
        &mut self,
        store: &Store,
        current: &State,
        after: Option<&Ignored>,
    ) {
        let before = std::mem::take(&mut self.target.manifest.ignored);
        let old_paths = by_identity(&before);
        let still_ignored = by_identity(&current.manifest.ignored);
        let now_recorded = self.discarded_by_identity(store);
        for (path, &identity) in &before {
            let fate = fate_of(store, path, identity);
            if fate == Fate::Unchanged {
                continue;
            }
            // What has happened to it since the prompt is not for this undo to move or to name.
            if after.is_some_and(|after| after.get(path) == Some(&identity)) {
                self.keeps_copies = true;
                continue;
            }
            if fate == Fate::Changed {
                self.kept
                    .push(format!("{path}: it has changed, and git ignores it"));
                self.keeps_copies = true;
                continue;
            }
            // Where the system has no inodes, two files may look the same.
            let identity = identity.filter(|identity| old_paths[identity].len() == 1);
            if let Some((new_path, version)) = identity.and_then(|it| now_recorded.get(&it)) {
                self.plan_folders(store, new_path, path.as_bytes());
                self.moves_back = true;
                self.changes.push(Change {
                    path: path.as_str().into(),
                    old: None,
                    new: Some(version.clone()),
                    moved_to: None,
                });
            } else if let Some(new_paths) = identity.and_then(|it| still_ignored.get(&it)) {
                self.plan_folders(store, new_paths[0].as_bytes(), path.as_bytes());
                self.changes.push(Change {
                    path: path.as_str().into(),
                    old: None,
                    new: None,
                    moved_to: Some(new_paths[0].into()),
                });
            } else {
                self.kept
                    .push(format!("{path}: it is gone, and git ignored it"));
                self.keeps_copies = true;
            }
        }
    }

    /// The files that the restore deletes or replaces.
    fn discarded(&self) -> impl Iterator<Item = (&BString, &Version)> {
        self.changes.iter().filter_map(|change| {
            let old = change.old.as_ref()?;
            (!old.is_folder()).then_some((&change.path, old))
        })
    }

    fn discarded_by_identity(&self, store: &Store) -> HashMap<u64, (BString, Version)> {
        let mut files = HashMap::new();
        for (path, version) in self.discarded() {
            if let Ok(metadata) = store.project.join(path.to_path_lossy()).symlink_metadata() {
                files.insert(identity(&metadata), (path.clone(), version.clone()));
            }
        }
        files
    }

    /// A folder that has to be made again for a moved file gets the mode of the one that it has become.
    fn plan_folders(&mut self, store: &Store, new_path: &[u8], old_path: &[u8]) {
        let mut old_folder = folder_of(old_path);
        let mut new_folder = folder_of(new_path);
        while !old_folder.is_empty()
            && let Ok(metadata) = store.project.join(new_folder.to_path_lossy()).metadata()
        {
            let version = Version::of_folder(Some(permissions(&metadata)));
            self.target
                .versions
                .entry(old_folder.into())
                .or_insert(version);
            old_folder = folder_of(old_folder);
            new_folder = folder_of(new_folder);
        }
    }

    /// Copies what the restore deletes or replaces to a new folder. Links are left out.
    pub(super) fn set_copies_aside(&self, store: &Store) -> Result<Option<TempDir>> {
        let mut paths = Vec::new();
        for (path, _) in self.discarded() {
            let path = path.to_path_lossy();
            if !store.project.join(&path).is_symlink() {
                paths.push(path);
            }
        }
        if paths.is_empty() {
            return Ok(None);
        }
        pi::fs::create_private_dir(&store.set_aside)?;
        let mut builder = tempfile::Builder::new();
        let folder = builder.prefix("undo-").tempdir_in(&store.set_aside)?;
        for path in paths {
            let copy = folder.path().join(&path);
            fs::create_dir_all(copy.with_file_name(""))?;
            fs::copy(store.project.join(&path), copy)?;
        }
        Ok(Some(folder))
    }
}

fn by_identity(files: &Ignored) -> HashMap<u64, Vec<&str>> {
    let mut paths: HashMap<_, Vec<_>> = HashMap::new();
    for (path, identity) in files {
        if let Some(identity) = identity {
            paths.entry(*identity).or_default().push(path.as_str());
        }
    }
    paths
}
