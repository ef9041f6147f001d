//! The files and folders in which one kind of resource is looked for.

use std::path::{Path, PathBuf};

use wildmatch::WildMatch;

use super::Locations;
use crate::data::config::Config;
use crate::plain::fs::expand_home;

#[derive(Default)]
pub struct Search {
    roots: Vec<PathBuf>,
    /// `!pattern` in settings, as written and as a path from the settings' folder.
    patterns: Vec<WildMatch>,
    /// `+path` and `-path` in settings, which come before patterns.
    exact: Vec<(PathBuf, bool)>,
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
        let mut search = Self::of(
            given
                .paths
                .iter()
                .map(|path| config.cwd().join(path))
                .collect(),
        );
        if given.no_discovery {
            return search;
        }
        search
            .roots
            .extend(config.project_dir().map(|folder| folder.join(kind)));
        for (folder, entry) in config.lists(kind).into_iter().rev() {
            let Some(entry) = entry.as_str() else {
                continue;
            };
            let path = folder.join(expand_home(entry.trim_start_matches(['!', '+', '-'])));
            match entry.chars().next() {
                Some('!') => search
                    .patterns
                    .extend([&entry[1..], &path.to_string_lossy()].map(WildMatch::new)),
                Some('-') => search.exact.push((path, false)),
                Some('+') => {
                    search.exact.push((path.clone(), true));
                    search.roots.push(path);
                }
                _ => search.roots.push(path),
            }
        }
        search
            .roots
            .extend(config.agent_dir().map(|folder| folder.join(kind)));
        search.roots.extend(shared);
        search
    }

    /// Each root that is a file, and what `find` finds in each that is a folder.
    pub fn files(&self, find: impl Fn(&Path) -> Vec<PathBuf>) -> Vec<PathBuf> {
        let found = self.roots.iter().flat_map(|root| match root.metadata() {
            Ok(metadata) if metadata.is_dir() => find(root),
            Ok(_) => vec![root.clone()],
            Err(_) => Vec::new(),
        });
        found.filter(|path| self.allows(path)).collect()
    }

    fn allows(&self, file: &Path) -> bool {
        let places = || file.ancestors().take(2);
        if let Some((_, allowed)) = self
            .exact
            .iter()
            .find(|(path, _)| places().any(|place| place == path))
        {
            return *allowed;
        }
        let mut spellings = places()
            .flat_map(|place| [Some(place.as_os_str()), place.file_name()])
            .flatten();
        !spellings.any(|spelling| {
            self.patterns
                .iter()
                .any(|pattern| pattern.matches(&spelling.to_string_lossy()))
        })
    }
}

/// The files in `folder` that have this extension.
pub fn children(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let is_wanted =
        |path: &PathBuf| path.extension().is_some_and(|found| found == extension) && path.is_file();
    crate::plain::fs::entries(folder)
        .into_iter()
        .filter(is_wanted)
        .collect()
}
