//! The files and folders in which one kind of resource is looked for.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use wildmatch::WildMatch;

use super::Locations;
use crate::data::config::Config;
use crate::plain::fs::{entries, expand_home};

#[derive(Default)]
pub struct Search {
    roots: Vec<PathBuf>,
    /// `!pattern` in settings, as written and as a path from the settings' folder.
    patterns: Vec<WildMatch>,
    /// `+path` and `-path` in settings, which come before patterns.
    exact: Vec<ExactPath>,
    /// A package's folder, outside which nothing counts, wherever its manifest or a link leads.
    pub boundary: Option<PathBuf>,
    /// A selection from the settings, which a file must also be in.
    pub filter: Option<Box<Search>>,
}

struct ExactPath {
    path: PathBuf,
    is_allowed: bool,
}

impl Search {
    pub fn of(roots: Vec<PathBuf>) -> Self {
        Self {
            roots,
            ..Self::default()
        }
    }

    /// The command line's paths, then the project's, then the user's. `kind` is the folder's name
    /// and the setting's key.
    pub fn new(config: &Config, kind: &str, given: &Locations, shared: Vec<PathBuf>) -> Self {
        let given_paths = given.paths.iter().map(|path| config.cwd().join(path));
        let mut search = Self::of(given_paths.collect());
        if given.no_discovery {
            return search;
        }
        if let Some(project_dir) = config.project_dir() {
            search.roots.push(project_dir.join(kind));
        }
        for (folder, entry) in config.lists(kind).into_iter().rev() {
            if let Some(entry) = entry.as_str() {
                search.add_entry(entry, folder);
            }
        }
        if let Some(agent_dir) = config.agent_dir() {
            search.roots.push(agent_dir.join(kind));
        }
        search.roots.extend(shared);
        search
    }

    /// Adds a path, a glob, `!pattern`, `+path` or `-path`, each of which starts from `folder`.
    pub fn add_entry(&mut self, entry: &str, folder: &Path) {
        let text = entry.trim_start_matches(['!', '+', '-']);
        let path: PathBuf = folder.join(expand_home(text)).components().collect();
        match entry.chars().next() {
            Some('!') => {
                self.patterns.push(WildMatch::new(text));
                self.patterns.push(WildMatch::new(&path.to_string_lossy()));
            }
            Some('-') => self.exact.push(ExactPath {
                path,
                is_allowed: false,
            }),
            Some('+') => {
                self.exact.push(ExactPath {
                    path: path.clone(),
                    is_allowed: true,
                });
                self.roots.push(path);
            }
            _ if text.contains(['*', '?']) && !path.exists() => {
                self.roots.extend(matching_paths(&path))
            }
            _ => self.roots.push(path),
        }
    }

    /// Each root that is a file, and what `find` finds in each that is a folder.
    pub fn files(&self, find: impl Fn(&Path) -> Vec<PathBuf>) -> Vec<PathBuf> {
        let mut found = Vec::new();
        for root in &self.roots {
            if root.is_dir() {
                found.extend(find(root));
            } else if root.exists() {
                found.push(root.clone());
            }
        }
        found.retain(|path| self.allows(path));
        if let Some(boundary) = &self.boundary {
            found.retain(|path| {
                path.canonicalize()
                    .is_ok_and(|real| real.starts_with(boundary))
            });
        }
        if let Some(filter) = &self.filter {
            found.retain(|path| {
                filter.allows(path) && filter.roots.iter().any(|root| path.starts_with(root))
            });
        }
        found
    }

    /// A setting may name the file or its folder, since a skill goes by the name of its folder.
    fn allows(&self, file: &Path) -> bool {
        for ExactPath { path, is_allowed } in &self.exact {
            if file == path || file.parent() == Some(path) {
                return *is_allowed;
            }
        }
        !self.matches_pattern(file)
            && !file
                .parent()
                .is_some_and(|folder| self.matches_pattern(folder))
    }

    /// Whether a pattern matches the whole path or its last part.
    fn matches_pattern(&self, path: &Path) -> bool {
        let matches = |text: &OsStr| {
            let text = text.to_string_lossy();
            self.patterns.iter().any(|pattern| pattern.matches(&text))
        };
        matches(path.as_os_str()) || path.file_name().is_some_and(matches)
    }
}

/// The files in `folder` that have this extension.
pub fn children(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let mut files = entries(folder);
    files.retain(|path| path.extension() == Some(extension.as_ref()) && path.is_file());
    files
}

/// The paths that a glob stands for. `**` is any number of folders, and follows no links.
fn matching_paths(glob: &Path) -> Vec<PathBuf> {
    let mut paths = vec![PathBuf::new()];
    for part in glob {
        let text = part.to_string_lossy();
        if text == "**" {
            let mut index = 0;
            while let Some(folder) = paths.get(index) {
                let inner = entries(folder).into_iter();
                paths.extend(inner.filter(|path| {
                    path.is_dir() && !path.is_symlink() && !path.ends_with("node_modules")
                }));
                index += 1;
            }
        } else if text.contains(['*', '?']) {
            let pattern = WildMatch::new(&text);
            paths = paths.iter().flat_map(|folder| entries(folder)).collect();
            paths.retain(|path| {
                pattern.matches(&path.file_name().unwrap_or_default().to_string_lossy())
            });
        } else {
            paths = paths.iter().map(|folder| folder.join(part)).collect();
        }
    }
    paths
}
