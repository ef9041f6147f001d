//! What a snapshot says besides its tree.

use std::collections::{BTreeMap, HashMap};

use bstr::ByteSlice;

use super::ignored::Ignored;

pub const GIT_FILE: u32 = 0o100_644;
pub const GIT_EXECUTABLE: u32 = 0o100_755;
pub const GIT_LINK: u32 = 0o120_000;
pub const GIT_FOLDER: u32 = 0o040_000;

#[derive(Default, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Manifest {
    /// When the files were listed, in nanoseconds since the Unix epoch.
    pub time: u64,
    pub modes: Modes,
    /// The files that are there and not in the tree, each with the reason.
    pub left_out: BTreeMap<String, String>,
    pub ignored: Ignored,
    /// Whether there were too many ignored files to note them all.
    pub has_more_ignored: bool,
}

/// The permissions of files and folders. Nearly all of one kind have the same.
#[derive(Default, Hash, serde::Serialize, serde::Deserialize)]
pub struct Modes {
    /// By git's mode.
    usual: BTreeMap<u32, u32>,
    /// By path.
    pub others: BTreeMap<String, u32>,
}

impl Modes {
    /// Each entry is a path, git's mode for it, and its permissions.
    pub fn of<'a>(entries: impl Iterator<Item = (&'a [u8], u32, u32)> + Clone) -> Self {
        let mut counts: HashMap<_, usize, fnv::FnvBuildHasher> = HashMap::default();
        for (_, kind, permissions) in entries.clone() {
            *counts.entry((kind, permissions)).or_default() += 1;
        }
        let mut counts: Vec<_> = counts.into_iter().collect();
        counts.sort_by_key(|&(key, count)| (count, key));
        // The most frequent comes last, and so is the one that stays.
        let usual: BTreeMap<_, _> = counts.into_iter().map(|(key, _)| key).collect();
        let mut others = BTreeMap::new();
        for (path, kind, permissions) in entries {
            if usual.get(&kind) != Some(&permissions) {
                others.insert(path.to_str_lossy().into_owned(), permissions);
            }
        }
        Self { usual, others }
    }

    /// `None` if the snapshot does not say.
    pub fn get(&self, path: &[u8], kind: u32) -> Option<u32> {
        if kind == GIT_LINK {
            return None;
        }
        self.others
            .get(&*path.to_str_lossy())
            .or(self.usual.get(&kind))
            .copied()
    }
}
