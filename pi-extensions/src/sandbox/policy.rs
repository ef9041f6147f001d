//! The limits of one command, in the terms that a kernel can enforce.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pi::prelude::*;

use super::kernel::Kernel;
use super::layout::{Layout, Rules, access_in};
use crate::confinement::Access;

#[derive(Clone)]
pub struct Policy {
    pub layout: Arc<Layout>,
    /// Those for the paths that exist. No rule lies within a hidden folder.
    pub rules: Rules,
    /// The writable folders that cannot be renamed, which would uncover a private path in them.
    pub immovable_folders: BTreeSet<PathBuf>,
    /// The same folders, where there are no mounts. Landlock opens a folder only as a whole, so these
    /// are opened entry by entry, and only the broker can add or remove one.
    pub split_folders: BTreeSet<PathBuf>,
    pub has_network: bool,
    pub is_read_only: bool,
    pub variables: Vec<(&'static str, OsString)>,
}

impl Policy {
    /// The limits of a command that starts now.
    pub fn new(layout: &Arc<Layout>, has_network: bool, is_read_only: bool) -> Result<Self> {
        let mut policy = Self {
            layout: layout.clone(),
            rules: Rules::new(),
            immovable_folders: BTreeSet::new(),
            split_folders: BTreeSet::new(),
            has_network: has_network && !is_read_only,
            is_read_only,
            variables: Vec::new(),
        };
        let mut rules = layout.current_rules();
        uncover_parents_of_exceptions(&mut rules);
        for (path, access) in rules {
            if access == policy.access(&path) || (is_read_only && access == Access::Write) {
                continue;
            }
            if access != Access::Write || is_free_of_links(&path) {
                policy.rules.insert(path, access);
            }
        }

        if is_read_only {
            policy.add_own_temporary_folder("read-only-commands")?;
        } else {
            policy.protect_private_paths(layout)?;
        }
        if let Some(settings) = layout.public_npm_settings() {
            policy.add_npm_settings(&settings)?;
        }
        if layout.builds_in_our_cache() {
            let folder = layout.project.join("target");
            policy
                .variables
                .push(("CARGO_BUILD_BUILD_DIR", folder.into()));
        }
        Ok(policy)
    }

    fn protect_private_paths(&mut self, layout: &Layout) -> Result<()> {
        for folder in layout.folders_with_private_paths().into_keys() {
            if is_free_of_links(folder) {
                self.immovable_folders.insert(folder.into());
            }
        }
        if Kernel::get().is_some_and(Kernel::protects_inner_paths) {
            return Ok(());
        }
        self.split_folders.clone_from(&self.immovable_folders);
        let temporary = std::env::temp_dir().canonicalize();
        if temporary.is_ok_and(|folder| self.split_folders.contains(&folder)) {
            self.add_own_temporary_folder("commands")?;
        }
        Ok(())
    }

    fn add_own_temporary_folder(&mut self, name: &str) -> Result<()> {
        let folder = pi::process::private_folder(name)?;
        self.rules.insert(folder.clone(), Access::Write);
        self.variables.push(("TMPDIR", folder.into()));
        Ok(())
    }

    fn add_npm_settings(&mut self, settings: &str) -> Result<()> {
        let folder = pi::process::private_folder("settings")?;
        let copy = folder.join("npmrc");
        // A rename replaces a link that a command has left there, and a write would follow it.
        let file = tempfile::NamedTempFile::new_in(folder)?;
        file.as_file().write_all(settings.as_bytes())?;
        file.persist(&copy)?;
        self.variables.push(("NPM_CONFIG_USERCONFIG", copy.into()));
        Ok(())
    }

    pub fn access(&self, path: &Path) -> Access {
        access_in(&self.rules, path)
    }

    pub fn paths_with(&self, wanted: Access) -> impl Iterator<Item = &Path> {
        let rules = self
            .rules
            .iter()
            .filter(move |(_, access)| **access == wanted);
        rules.map(|(path, _)| path.as_path())
    }

    /// Whether `path` is in a folder that is writable as a whole, whatever rules lie between the two.
    pub fn is_in_open_folder(&self, path: &Path) -> bool {
        path.ancestors().any(|folder| {
            self.access(folder) == Access::Write && !self.split_folders.contains(folder)
        })
    }
}

/// A command may have put a link at a writable path, which must not open what it leads to.
fn is_free_of_links(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| real == path)
}

/// Nothing can be reached through a hidden folder. So one that holds an exception or the project is
/// left readable, and its other entries are hidden one by one.
fn uncover_parents_of_exceptions(rules: &mut Rules) {
    let mut parents = BTreeSet::new();
    for (path, &access) in &*rules {
        for folder in path.ancestors().skip(1) {
            if access != Access::None && access_in(rules, folder) == Access::None {
                parents.insert(folder.to_owned());
            }
        }
    }
    for parent in parents {
        for entry in entries_without_links(&parent).unwrap_or_default() {
            rules.entry(entry).or_insert(Access::None);
        }
        rules.insert(parent, Access::Read);
    }
}

/// A link needs no rule, because it is judged by where it leads.
pub fn entries_without_links(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in folder.read_dir()?.flatten() {
        if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
            paths.push(entry.path());
        }
    }
    Ok(paths)
}
