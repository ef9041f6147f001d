//! Where the project's credential files are.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use super::files::{HOME_FILES, has_values};

/// A search of the subfolders ends after this many names, which takes about ten milliseconds.
const MAX_SEARCHED_NAMES: usize = 20_000;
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
    cwd: PathBuf,
    /// The working folder, and those above it up to the root of its repository.
    top_folders: Vec<PathBuf>,
    /// The files that have been found elsewhere.
    others: BTreeSet<PathBuf>,
}

impl ProjectFiles {
    pub fn new(cwd: &Path) -> Self {
        let root = crate::plain::fs::repository_root(cwd).unwrap_or(cwd);
        let top_folders = cwd
            .ancestors()
            .take_while(|folder| folder.starts_with(root))
            .map(Into::into)
            .collect();
        Self {
            cwd: cwd.into(),
            top_folders,
            others: BTreeSet::new(),
        }
    }

    /// The top folders are listed anew each time, because a command may just have made a file
    /// there.
    pub fn current(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for folder in &self.top_folders {
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                if has_values(entry.file_name().as_ref()) {
                    files.push(entry.path());
                }
            }
        }
        files.sort();
        files.extend(self.others.iter().cloned());
        files
    }

    pub fn add_file(&mut self, path: &Path) {
        if has_values(path)
            && let Ok(path) = path.canonicalize()
            && path.is_file()
        {
            self.others.insert(path);
        }
    }

    /// Adds the files whose paths stand in `text`, as they do in a command and in the output of
    /// `grep -r`.
    pub fn add_mentioned(&mut self, text: &str) {
        let is_separator =
            |character: char| character.is_whitespace() || "\"'`:;|&<>()=,".contains(character);
        let paths: BTreeSet<_> = text
            .split(is_separator)
            .filter(|word| word.contains('/') && has_values(word.as_ref()))
            .collect();
        for path in paths {
            self.add_file(&self.cwd.join(crate::plain::fs::expand_home(path)));
        }
    }

    /// Goes breadth first, so that in a large project the packages' own files are found before the
    /// limit.
    pub fn search(&mut self) {
        if let Some(home) = std::env::home_dir() {
            for file in HOME_FILES {
                self.add_file(&home.join(file));
            }
        }
        let mut folders: VecDeque<PathBuf> = self.top_folders.iter().cloned().collect();
        let mut names_left = MAX_SEARCHED_NAMES;
        while let Some(folder) = folders.pop_front() {
            for entry in folder
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
                .take(names_left)
            {
                names_left -= 1;
                let path = entry.path();
                if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    if !self.top_folders.contains(&folder) {
                        self.add_file(&path);
                    }
                } else if !SKIPPED_FOLDERS.iter().any(|name| path.ends_with(name))
                    && !self.top_folders.contains(&path)
                {
                    folders.push_back(path);
                }
            }
            if names_left == 0 {
                return;
            }
        }
    }
}
