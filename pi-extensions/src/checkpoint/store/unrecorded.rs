//! What a restore does about files that its target knows of and does not hold. After
//! `mv .env env.txt` or `gzip dev.sqlite`, a file that it would delete is the only copy.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use bstr::{BString, ByteSlice};
use pi::prelude::*;

use super::Store;
use super::ignored::{Ignored, identity};
use super::listing::folder_of;
use super::plan::{Change, Plan, State, Version};

impl Plan {
    /// Moves back the ignored files that are now among the recorded ones, and names the others that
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
            let identity_after = after.and_then(|after| after.get(path));
            if store.project.join(path).symlink_metadata().is_ok() {
                if let (Some(identity), Some(Some(identity_after))) = (identity, identity_after)
                    && identity != *identity_after
                {
                    self.kept
                        .push(format!("{path}: it has changed, and git ignores it"));
                }
                continue;
            }
            // It was still there after the prompt, so its loss is not the prompt's.
            if identity_after.is_some() {
                continue;
            }
            // Where the system has no inodes, two files may look the same.
            let identity = identity.filter(|identity| old_paths[identity].len() == 1);
            if let Some((new_path, version)) = identity.and_then(|it| now_recorded.get(&it)) {
                self.move_back(new_path, path.as_str().into(), version, current);
            } else if let Some(new_paths) = identity.and_then(|it| still_ignored.get(&it)) {
                self.kept.push(format!(
                    "{path}: it is now {}, and git ignores it",
                    new_paths[0]
                ));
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

    fn move_back(&mut self, from: &BString, to: BString, version: &Version, current: &State) {
        // A folder that has to be made again gets the mode of the one that it has become.
        let mut old_folder = folder_of(&to);
        let mut new_folder = folder_of(from);
        while !old_folder.is_empty()
            && let Some(folder) = current.versions.get(new_folder.as_bstr())
        {
            let versions = &mut self.target.versions;
            versions.entry(old_folder.into()).or_insert(folder.clone());
            old_folder = folder_of(old_folder);
            new_folder = folder_of(new_folder);
        }
        self.changes.push(Change {
            path: to,
            old: None,
            new: Some(version.clone()),
        });
    }

    /// Copies what the restore deletes or replaces to a new folder that is never pruned, and returns
    /// that folder. Links are left out.
    pub(super) fn set_copies_aside(&self, store: &Store) -> Result<Option<PathBuf>> {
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
        Ok(Some(folder.keep()))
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
