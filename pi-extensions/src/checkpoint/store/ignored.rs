//! The files that git ignores. A snapshot lacks their content, but notes which there were, so that
//! a restore can tell that one has been moved, changed or removed.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::fs::{DirEntry, Metadata};
use std::path::Path;
use std::sync::Arc;

use bstr::{BString, ByteSlice};
use pi::environment::{Environment, Files};

use super::listing::{Listing, folder_of, last_change};
use super::{Store, hash};
use crate::generated;

/// How many ignored files and folders are looked at, the deepest last.
const MAX_ENTRIES: usize = 5_000;

/// It has eight bytes for each folder in which the last search found nothing to note. Reading those
/// again would make a snapshot take a third longer.
const CACHE_FILE: &str = "searched-folders";

/// Each path has the [`identity`] of its file. A folder that was not searched has none.
pub type Ignored = BTreeMap<String, Option<u64>>;

pub struct Findings {
    pub ignored: Ignored,
    /// Whether there may be more, beyond the limit.
    pub is_truncated: bool,
}

/// A number that stays the same when a file is moved, and changes when it is edited.
pub fn identity(metadata: &Metadata) -> u64 {
    let (_, inode) = last_change(metadata);
    hash((inode, metadata.len(), metadata.modified().ok()))
}

/// All that is in the project and not in `listing`, apart from what is empty or generated.
pub fn find(store: &Store, listing: &Listing) -> Findings {
    let cache_file = store.folder.join(CACHE_FILE);
    let old_cache = std::fs::read(&cache_file).unwrap_or_default();
    let skipped: HashSet<_> = old_cache.as_chunks().0.iter().collect();
    let mut new_cache = Vec::new();

    let mut search = Search {
        project: &store.project,
        files: Environment::local(&store.project).files,
        ignored: Ignored::new(),
        pending: VecDeque::new(),
        entry_count: 0,
    };
    for (folder, listed) in by_folder(listing) {
        let key = cache_key(listing, folder, listed.len());
        let is_cached = key.is_some_and(|key| skipped.contains(&key));
        if !is_cached {
            let count_before = search.entry_count;
            let is_complete = search.read(folder, &HashSet::from_iter(listed));
            if !is_complete || search.entry_count > count_before {
                continue;
            }
        }
        if let Some(key) = key {
            new_cache.extend(key);
        }
    }
    while let Some(folder) = search.pending.pop_front() {
        if !search.read(&folder, &HashSet::new()) {
            search.ignored.insert(folder.to_string(), None);
        }
    }
    if new_cache != old_cache {
        // Without it, the next search only takes longer.
        let _ = std::fs::write(cache_file, new_cache);
    }
    Findings {
        ignored: search.ignored,
        is_truncated: search.entry_count >= MAX_ENTRIES,
    }
}

/// It has the count, because new rules make git list fewer files and leave the folder as it is.
fn cache_key(listing: &Listing, folder: &[u8], listed_count: usize) -> Option<[u8; 8]> {
    let stamp = listing.folders.get(folder.as_bstr())?.stamp?;
    Some(hash((stamp, listed_count)).to_le_bytes())
}

/// Each folder of a listing, with the files and folders that are directly in it.
fn by_folder(listing: &Listing) -> BTreeMap<&[u8], Vec<&[u8]>> {
    let mut folders: HashMap<_, Vec<_>, fnv::FnvBuildHasher> = HashMap::default();
    folders.insert(&b""[..], Vec::new());
    let files = listing.files.iter().map(|file| &file.path);
    for path in files.chain(listing.folders.keys()) {
        folders
            .entry(folder_of(path))
            .or_default()
            .push(path.as_slice());
    }
    for folder in listing.folders.keys() {
        folders.entry(folder).or_default();
    }
    BTreeMap::from_iter(folders)
}

struct Search<'a> {
    project: &'a Path,
    files: Arc<dyn Files>,
    ignored: Ignored,
    /// The ignored folders that have not been read yet.
    pending: VecDeque<BString>,
    entry_count: usize,
}

impl Search<'_> {
    /// Adds the entries of `folder` that are not `listed`. Returns whether it has seen them all.
    fn read(&mut self, folder: &[u8], listed: &HashSet<&[u8]>) -> bool {
        if self.entry_count >= MAX_ENTRIES {
            return false;
        }
        let Ok(entries) = self.project.join(folder.to_path_lossy()).read_dir() else {
            return false;
        };
        for entry in entries.flatten() {
            if self.entry_count >= MAX_ENTRIES {
                return false;
            }
            let name = entry.file_name();
            let mut path = BString::from(folder);
            if !folder.is_empty() {
                path.push(b'/');
            }
            path.extend(name.as_encoded_bytes());
            if !listed.contains(path.as_slice()) && name != ".git" {
                self.add(path, &entry);
            }
        }
        true
    }

    fn add(&mut self, path: BString, entry: &DirEntry) {
        let place = entry.path();
        let Ok(kind) = entry.file_type() else {
            return;
        };
        if kind.is_dir() {
            let is_generated = generated::is_output_if_ignored(&place)
                || generated::is_folder(&place, &*self.files);
            if !is_generated {
                self.entry_count += 1;
                self.pending.push_back(path);
            }
        } else if kind.is_file() && !generated::is_file(&place, &*self.files) {
            self.entry_count += 1;
            let Ok(name) = path.to_str() else {
                // The manifest has only text, so the file's folder stands for it.
                self.ignored
                    .insert(folder_of(&path).as_bstr().to_string(), None);
                return;
            };
            if let Ok(metadata) = entry.metadata()
                && metadata.len() > 0
            {
                self.ignored.insert(name.into(), Some(identity(&metadata)));
            }
        }
    }
}
