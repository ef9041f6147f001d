//! The limits of one command, in the terms that a kernel can enforce.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use pi::prelude::*;

use super::kernel::Kernel;
use super::layout::{Layout, Rules, access_in};
use crate::confinement::Access;

pub struct Policy {
    /// No rule lies within a hidden folder.
    pub rules: Rules,
    /// Of these writable folders, only the entries are writable, so that none can be added or removed.
    pub split_folders: BTreeSet<PathBuf>,
    pub has_network: bool,
    pub is_read_only: bool,
    pub variables: Vec<(&'static str, OsString)>,
}

impl Policy {
    /// The limits of a command that starts now.
    pub fn new(layout: &Layout, has_network: bool, is_read_only: bool) -> Result<Self> {
        let mut policy = Self {
            rules: Rules::new(),
            split_folders: BTreeSet::new(),
            has_network: has_network && !is_read_only,
            is_read_only,
            variables: Vec::new(),
        };
        let mut rules = layout.current_rules();
        open_ways_through_hidden_folders(&mut rules);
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
        } else if Kernel::get().is_some_and(Kernel::protects_inner_paths) {
            policy.pin_folders(layout.folders_with_vital_paths());
        } else {
            policy.split(layout.folders_with_vital_paths())?;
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

    /// A vital path must not lose its protection when a folder above it is renamed. A folder with a
    /// rule of its own is a mount point, which cannot be.
    fn pin_folders(&mut self, folders: BTreeSet<PathBuf>) {
        for folder in folders {
            if is_free_of_links(&folder) {
                self.rules.insert(folder, Access::Write);
            }
        }
    }

    /// Landlock opens a folder only as a whole. So without mounts, those that hold a vital path are
    /// opened entry by entry.
    fn split(&mut self, folders: BTreeSet<PathBuf>) -> Result<()> {
        self.split_folders = folders;
        self.split_folders.retain(|folder| is_free_of_links(folder));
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

    /// Whether `path` is in a folder that is open as a whole, whatever rules lie between the two.
    pub fn is_below_writable(&self, path: &Path) -> bool {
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
fn open_ways_through_hidden_folders(rules: &mut Rules) {
    let mut ways = BTreeSet::new();
    for (path, &access) in &*rules {
        for folder in path.ancestors().skip(1) {
            if access != Access::None && access_in(rules, folder) == Access::None {
                ways.insert(folder.to_owned());
            }
        }
    }
    for way in ways {
        for entry in entries_without_links(&way).unwrap_or_default() {
            rules.entry(entry).or_insert(Access::None);
        }
        rules.insert(way, Access::Read);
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
