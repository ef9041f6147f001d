//! The files that git ignores. A snapshot lacks their content, but notes which there were, so that
//! a restore can tell that one has been moved, changed or removed.

use std::collections::{BTreeMap, VecDeque};
use std::fs::Metadata;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice, ByteVec};
use fnv::FnvHashSet;
use pi::environment::Environment;
use pi::prelude::*;

use super::listing::{Listing, last_change};
use super::{Store, input_file};
use crate::generated;

/// How many ignored files and folders are looked at, the deepest last.
const MAX_ENTRIES: usize = 5_000;

/// Each path has the [`identity`] of its file. A folder that was not searched has none.
pub type Ignored = BTreeMap<String, Option<u64>>;

/// A number that stays the same when a file is moved, and changes when it is edited.
pub fn identity(metadata: &Metadata) -> u64 {
    let (_, inode) = last_change(metadata);
    let mut hasher = fnv::FnvHasher::default();
    (inode, metadata.len(), metadata.modified().ok()).hash(&mut hasher);
    hasher.finish()
}

/// All that is in `project` and not in `listing`, apart from what is empty or generated.
pub fn find(project: &Path, listing: &Listing) -> Ignored {
    let files = Environment::local(project).files;
    let mut listed = FnvHashSet::default();
    listed.extend(listing.files.iter().map(|file| file.path.as_slice()));
    listed.extend(listing.folders.keys().map(|folder| folder.as_slice()));

    let mut ignored = Ignored::new();
    let mut entry_count = 0;
    let mut pending = VecDeque::from([BString::default()]);
    pending.extend(listing.folders.keys().cloned());
    while let Some(folder) = pending.pop_front() {
        let Ok(entries) = project.join(folder.to_path_lossy()).read_dir() else {
            continue;
        };
        let is_ignored = !folder.is_empty() && !listed.contains(folder.as_slice());
        let mut path = folder.clone();
        for entry in entries.flatten() {
            if entry_count >= MAX_ENTRIES {
                if is_ignored {
                    ignored.insert(folder.to_string(), None);
                }
                break;
            }
            let name = entry.file_name();
            path.truncate(folder.len());
            if !folder.is_empty() {
                path.push_byte(b'/');
            }
            path.push_str(name.as_encoded_bytes());
            if listed.contains(path.as_slice()) || name == ".git" {
                continue;
            }
            let place = entry.path();
            let Ok(kind) = entry.file_type() else {
                continue;
            };
            if kind.is_dir() {
                if !generated::is_folder(&place, &*files)
                    && !generated::is_output_if_ignored(&place)
                {
                    entry_count += 1;
                    pending.push_back(path.clone());
                }
            } else if kind.is_file()
                && !generated::is_file(&place, &*files)
                && let Ok(metadata) = entry.metadata()
                && metadata.len() > 0
            {
                entry_count += 1;
                ignored.insert(path.to_string(), Some(identity(&metadata)));
            }
        }
    }
    ignored
}

impl Store {
    /// Those of `paths` that git ignores and does not track.
    pub fn ignored_among(&self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let mut names = Vec::new();
        for path in paths {
            let within = path.strip_prefix(&self.project)?;
            names.push(BString::from(within.as_os_str().as_encoded_bytes()));
        }
        // With its index, git refuses a path in a submodule.
        let ignored = self
            .check_ignore(&self.project, &[], &names)
            .or_else(|_| self.check_ignore(&self.project, &["--no-index"], &names))?;
        let mut places = Vec::new();
        for name in ignored {
            places.push(self.project.join(name.to_path_lossy()));
        }
        Ok(places)
    }

    /// Those of `paths` that the rules in `work_tree` ignore.
    pub(super) fn check_ignore(
        &self,
        work_tree: &Path,
        options: &[&str],
        paths: &[BString],
    ) -> Result<Vec<BString>> {
        let mut input = Vec::new();
        for path in paths {
            // The start keeps a colon in a name from being read as a pathspec's magic.
            input.extend([b"./", path.as_slice(), b"\0"].concat());
        }
        let mut command = self.git_in_project(b"", work_tree, &["check-ignore", "--stdin", "-z"]);
        let output = command.args(options).stdin(input_file(&input)?).output()?;
        // Its status is 1 if none is ignored.
        ensure!(
            matches!(output.status.code(), Some(0 | 1)),
            "git has failed: {}",
            pi::text::decode(&output.stderr).trim()
        );
        Ok(output
            .stdout
            .split_str("\0")
            .filter_map(|path| path.strip_prefix(b"./"))
            .map(BString::from)
            .collect())
    }
}
