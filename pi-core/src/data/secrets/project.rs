//! Where the project's credential files are.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::files::{HOME_FILES, has_values};
use crate::plain::environment::{DirEntry, Environment, FileKind, Files};

/// A search of the subfolders ends after this many names, which takes about ten milliseconds.
const MAX_SEARCHED_NAMES: usize = 20_000;
/// On another host, each folder may take a round trip.
const MAX_SEARCH_TIME: Duration = Duration::from_secs(2);
/// These hold other people's files, and very many.
const SKIPPED_FOLDERS: [&str; 7] = [
    ".cache",
    ".git",
    ".venv",
    "node_modules",
    "target",
    "vendor",
    "venv",
];

pub struct ProjectFiles {
    environment: Arc<Environment>,
    /// The working folder, and those above it up to the root of its repository.
    top_folders: Vec<PathBuf>,
    /// The files that have been found elsewhere.
    others: BTreeSet<PathBuf>,
}

impl ProjectFiles {
    pub fn new(environment: Arc<Environment>) -> Self {
        let cwd = &environment.cwd;
        let root = environment.repository_root(cwd).unwrap_or(cwd);
        let top_folders = cwd
            .ancestors()
            .take_while(|folder| folder.starts_with(root))
            .map(Into::into)
            .collect();
        Self {
            environment,
            top_folders,
            others: BTreeSet::new(),
        }
    }

    pub fn files(&self) -> Arc<dyn Files> {
        self.environment.files.clone()
    }

    /// The top folders are listed anew each time, because a command may just have made a file
    /// there.
    pub fn current(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for folder in &self.top_folders {
            for entry in self.entries(folder) {
                if has_values(entry.name.as_ref()) {
                    files.push(folder.join(entry.name));
                }
            }
        }
        files.sort();
        files.extend(self.others.iter().cloned());
        files
    }

    pub fn add_file(&mut self, path: &Path) {
        let files = &self.environment.files;
        if has_values(path)
            && files.is_file(path)
            && let Ok(path) = files.resolve(path)
        {
            self.others.insert(path);
        }
    }

    /// Adds the files whose paths stand in `text`, as they do in a command and in the output of
    /// `grep -r`.
    pub fn add_mentioned(&mut self, text: &str) {
        let is_separator =
            |character: char| character.is_whitespace() || "\"'`:;|&<>()=,".contains(character);
        let mut paths = BTreeSet::new();
        // This runs on all output, and most words are no paths.
        for word in text.split_ascii_whitespace() {
            if !word.as_bytes().contains(&b'/') {
                continue;
            }
            for part in word.split(is_separator) {
                if part.contains('/') && has_values(part.as_ref()) {
                    paths.insert(part);
                }
            }
        }
        for path in paths {
            let path = self.environment.expand_home(path);
            self.add_file(&self.environment.cwd.join(path));
        }
    }

    pub fn search_home(&mut self) {
        if let Some(home) = self.environment.home.clone() {
            for file in HOME_FILES {
                self.add_file(&home.join(file));
            }
        }
    }

    /// Goes breadth first, so that in a large project the packages' own files are found before the
    /// limit.
    pub fn search(&mut self) {
        let mut folders: VecDeque<PathBuf> = self.top_folders.iter().cloned().collect();
        let mut names_left = MAX_SEARCHED_NAMES;
        let started = Instant::now();
        while let Some(folder) = folders.pop_front() {
            for entry in self.entries(&folder).into_iter().take(names_left) {
                names_left -= 1;
                let path = folder.join(&entry.name);
                if entry.kind == FileKind::Folder {
                    let is_skipped = SKIPPED_FOLDERS.iter().any(|name| entry.name == *name);
                    if !is_skipped && !self.top_folders.contains(&path) {
                        folders.push_back(path);
                    }
                } else if !self.top_folders.contains(&folder) {
                    self.add_file(&path);
                }
            }
            if names_left == 0 || started.elapsed() > MAX_SEARCH_TIME {
                return;
            }
        }
    }

    fn entries(&self, folder: &Path) -> Vec<DirEntry> {
        self.environment.files.read_dir(folder).unwrap_or_default()
    }
}
