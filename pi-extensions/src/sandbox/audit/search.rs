//! Finds the repositories and `.pi` folders further down in a project. Git's and our own settings
//! there are in force for whoever works in that folder.

use std::collections::{HashMap, VecDeque};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use pi::config::PROJECT_DIR;

use super::stat;
use crate::sandbox::layout::Layout;

/// A full search ends after this many files and folders, since the project may be a home folder.
pub const MAX_ENTRIES: usize = 200_000;

/// A search of this many takes about half a millisecond, so it can go with each command.
pub const QUICK_ENTRIES: usize = 500;

/// These files mark a folder of build output, a cache or a virtual environment.
const GENERATED_MARKERS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

/// Some file systems keep times only this exactly. A folder that has changed more recently may
/// change again and keep its time.
const TIME_RESOLUTION: Duration = Duration::from_secs(2);

pub struct Nested {
    pub searched_at: SystemTime,
    /// The folders that have a `.git`.
    pub repositories: Vec<PathBuf>,
    pub pi_folders: Vec<PathBuf>,
    pub is_cut_short: bool,
}

/// The folders as a search has seen them. The next one reads only those that have changed.
#[derive(Default)]
pub struct Listings(HashMap<OsString, Listing>);

/// What a search needs to know of one folder.
#[derive(Default)]
struct Listing {
    /// Its inode and the time of its last change, if those would show another change.
    version: Option<(u64, SystemTime)>,
    entry_count: usize,
    has_git: bool,
    has_pi: bool,
    is_generated: bool,
    folders: Vec<OsString>,
}

impl Nested {
    /// Goes level by level, so that a search that is cut short misses only the deepest folders.
    pub fn find(layout: &Layout, max_entries: usize, listings: &mut Listings) -> Self {
        let mut nested = Self {
            searched_at: SystemTime::now(),
            repositories: Vec::new(),
            pi_folders: Vec::new(),
            is_cut_short: false,
        };
        let mut earlier = std::mem::take(&mut listings.0);
        let mut folders = VecDeque::from([layout.project.clone()]);
        let mut room = max_entries;
        while let Some(folder) = folders.pop_front() {
            let known = earlier.remove(folder.as_os_str());
            let listing = Listing::of(&folder, known, room, nested.searched_at);
            let is_project = folder == layout.project;
            if listing.has_git && !is_project {
                nested.repositories.push(folder.clone());
            }
            if listing.has_pi && !layout.has_rule(&folder.join(PROJECT_DIR)) {
                nested.pi_folders.push(folder.join(PROJECT_DIR));
            }
            if listing.entry_count >= room {
                nested.is_cut_short = true;
                break;
            }
            room -= listing.entry_count;
            if is_project || !listing.is_generated {
                let inner = listing.folders.iter().map(|name| folder.join(name));
                folders.extend(inner.filter(|path| !layout.has_rule(path)));
            }
            listings.0.insert(folder.into(), listing);
        }
        nested
    }
}

impl Listing {
    fn of(folder: &Path, known: Option<Self>, max_entries: usize, now: SystemTime) -> Self {
        let version = settled_version(folder, now);
        if let Some(known) = known
            && version.is_some()
            && known.version == version
        {
            return known;
        }
        let mut listing = Self {
            version,
            ..Self::default()
        };
        let entries = folder.read_dir().into_iter().flatten().flatten();
        for entry in entries.take(max_entries) {
            listing.entry_count += 1;
            let name = entry.file_name();
            if name == ".git" {
                listing.has_git = true;
            } else if name == PROJECT_DIR {
                listing.has_pi = true;
            } else if GENERATED_MARKERS.iter().any(|marker| name == *marker) {
                listing.is_generated = true;
            } else if name != "node_modules" && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                listing.folders.push(name);
            }
        }
        listing
    }
}

fn settled_version(folder: &Path, now: SystemTime) -> Option<(u64, SystemTime)> {
    let metadata = folder.symlink_metadata().ok()?;
    let changed = stat::change_time(&metadata)?;
    let is_settled = now.duration_since(changed).ok()? > TIME_RESOLUTION;
    is_settled.then_some((stat::inode(&metadata), changed))
}
