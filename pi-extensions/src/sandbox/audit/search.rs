//! Finds the repositories and `.pi` folders further down in a project. Git's and our own settings
//! there are in force for whoever works in that folder.

use std::collections::VecDeque;
use std::fs::DirEntry;
use std::path::PathBuf;
use std::time::SystemTime;

use pi::config::PROJECT_DIR;

use crate::sandbox::policy::Layout;

/// A full search ends after this many files and folders, since the project may be a home folder.
pub const MAX_ENTRIES: usize = 200_000;

/// A search of this many takes about half a millisecond, so it can go with each command.
pub const QUICK_ENTRIES: usize = 500;

/// These files mark a folder of build output, a cache or a virtual environment.
const GENERATED_MARKERS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

pub struct Nested {
    pub searched_at: SystemTime,
    /// The folders that have a `.git`.
    pub repositories: Vec<PathBuf>,
    pub pi_folders: Vec<PathBuf>,
    pub is_cut_short: bool,
}

impl Nested {
    /// Goes level by level, so that a search that is cut short misses only the deepest folders.
    pub fn find(layout: &Layout, max_entries: usize) -> Self {
        let mut nested = Self {
            searched_at: SystemTime::now(),
            repositories: Vec::new(),
            pi_folders: Vec::new(),
            is_cut_short: false,
        };
        let mut folders = VecDeque::from([layout.project.clone()]);
        let mut room = max_entries;
        while let Some(folder) = folders.pop_front() {
            let listing = folder.read_dir().into_iter().flatten().flatten();
            let entries: Vec<_> = listing.take(room).collect();
            room -= entries.len();
            let is_project = folder == layout.project;
            let is_generated = !is_project && entries.iter().any(is_generated_marker);
            for entry in entries {
                let name = entry.file_name();
                if name == ".git" {
                    if !is_project {
                        nested.repositories.push(folder.clone());
                    }
                } else if name == PROJECT_DIR {
                    if !layout.has_rule(&entry.path()) {
                        nested.pi_folders.push(entry.path());
                    }
                } else if !is_generated
                    && name != "node_modules"
                    && entry.file_type().is_ok_and(|kind| kind.is_dir())
                    && !layout.has_rule(&entry.path())
                {
                    folders.push_back(entry.path());
                }
            }
            if room == 0 {
                nested.is_cut_short = true;
                break;
            }
        }
        nested
    }
}

fn is_generated_marker(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    GENERATED_MARKERS.iter().any(|marker| name == *marker)
}
