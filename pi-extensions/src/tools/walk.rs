//! The files under a folder, as git would see them.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use pi::CancellationToken;
use pi::environment::{DirEntry, FileKind, Files};
use pi::prelude::*;

use super::ignored::IgnoreRules;

/// Something that a walk has found.
pub struct Found {
    pub path: PathBuf,
    /// Its path from the root, or its name if it is the root.
    pub relative: PathBuf,
    /// A link is not followed, unless it is the root.
    pub kind: FileKind,
}

/// Goes through all that is below a folder, depth first and by name. Hidden files count, and what
/// `.gitignore` names does not. If the root is a file, that is all it finds.
pub struct Walk<'a> {
    files: &'a dyn Files,
    root: PathBuf,
    filter: Option<Filter>,
    cancel: CancellationToken,
    /// What is still to be visited, last first, each with the rules that hold in its folder.
    pending: Vec<(Found, IgnoreRules)>,
}

impl<'a> Walk<'a> {
    pub fn new(
        files: &'a dyn Files,
        root: &Path,
        glob: Option<&str>,
        cancel: CancellationToken,
    ) -> Result<Self> {
        let metadata = files.metadata(root);
        let metadata = metadata.with_context(|| format!("cannot search {}", root.display()))?;
        let filter = match glob {
            None | Some("") => None,
            Some(glob) => Some(Filter::new(glob)?),
        };
        let mut walk = Self {
            files,
            root: root.into(),
            filter,
            cancel,
            pending: Vec::new(),
        };
        if metadata.kind == FileKind::Folder {
            let folder = files.resolve(root)?;
            let rules = IgnoreRules::above(files, &folder);
            walk.enter(&folder, Path::new(""), &rules);
            return Ok(walk);
        }
        let file = Found {
            path: root.into(),
            relative: root.file_name().unwrap_or_default().into(),
            kind: metadata.kind,
        };
        walk.pending.push((file, IgnoreRules::default()));
        Ok(walk)
    }

    /// Queues what is in a folder. One that cannot be read counts as empty.
    fn enter(&mut self, folder: &Path, relative: &Path, outer_rules: &IgnoreRules) {
        let mut entries = self.files.read_dir(folder).unwrap_or_default();
        entries.sort_by(|a, b| b.name.cmp(&a.name));
        let has_entry = |name: &str| entries.iter().any(|entry| entry.name == name);
        let rules = outer_rules.within(self.files, folder, has_entry);
        for DirEntry { name, kind } in entries {
            let path = folder.join(&name);
            if name == ".git" || rules.is_ignored(&path, kind == FileKind::Folder) {
                continue;
            }
            let found = Found {
                path,
                relative: relative.join(name),
                kind,
            };
            self.pending.push((found, rules.clone()));
        }
    }
}

impl Iterator for Walk<'_> {
    type Item = Found;

    fn next(&mut self) -> Option<Found> {
        while !self.cancel.is_cancelled() {
            let (found, rules) = self.pending.pop()?;
            if found.kind == FileKind::Folder {
                self.enter(&found.path, &found.relative, &rules);
            }
            let is_wanted = match &self.filter {
                Some(filter) => filter.accepts(&self.root, &found.relative),
                None => true,
            };
            if is_wanted {
                return Some(found);
            }
        }
        None
    }
}

/// A glob that paths must match or, if it starts with `!`, must not.
struct Filter {
    matcher: GlobMatcher,
    is_negated: bool,
}

impl Filter {
    fn new(glob: &str) -> Result<Self> {
        let is_negated = glob.starts_with('!');
        let glob = glob.strip_prefix('!').unwrap_or(glob);
        let anchored = if glob.contains('/') {
            glob.trim_start_matches("./").into()
        } else {
            format!("**/{glob}")
        };
        let glob = GlobBuilder::new(&anchored)
            .literal_separator(true)
            .build()?;
        Ok(Self {
            matcher: glob.compile_matcher(),
            is_negated,
        })
    }

    fn accepts(&self, root: &Path, relative: &Path) -> bool {
        let is_absolute = self.matcher.glob().glob().starts_with('/');
        let matches = if is_absolute {
            self.matcher.is_match(root.join(relative))
        } else {
            self.matcher.is_match(relative)
        };
        matches != self.is_negated
    }
}
