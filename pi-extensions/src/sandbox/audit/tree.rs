//! A file or folder as it was, to compare with and to write back.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use pi::config::PROJECT_DIR;
use pi::prelude::*;
use serde::{Deserialize, Serialize};

use super::file::File;
use super::stat;

/// How much content one tree has in memory. A file that does not fit is known by its size and time,
/// and its content is among the copies.
const MAX_BYTES_IN_MEMORY: u64 = 1 << 20;

#[derive(PartialEq, Serialize, Deserialize)]
pub enum Node {
    File(File),
    Link(OsString),
    Folder(BTreeMap<OsString, Node>),
    /// Only its inode is known.
    Opaque(u64),
    /// A folder that may change and go: build output, or the agent folder, which the kernel
    /// protects and agents write.
    Ignored,
}

/// How much of a folder is read.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Depth {
    /// Nothing that is in it.
    Inode,
    /// What can put something in force.
    Settings,
    /// The same, with a checksum in place of each content.
    Checksums,
    /// All that could be lost.
    Whole,
    /// The size and time of each file, as for the bulk within a whole folder.
    Versions,
}

/// Whether this is a folder of many files, none of which we run. A skill may be called `git` too.
pub fn is_bulk(path: &Path) -> bool {
    match path.file_name().and_then(OsStr::to_str) {
        Some(".git" | "node_modules") => true,
        Some("git" | "sessions") => path
            .parent()
            .is_some_and(|parent| parent.ends_with(PROJECT_DIR)),
        _ => false,
    }
}

fn is_build_output(path: &Path) -> bool {
    path.ends_with(".pi-framework")
        || (path.ends_with("target") && path.with_file_name("Cargo.toml").exists())
}

/// Whether `matches` holds for `path`, or for anything in it that can put something in force.
pub fn has_entry(path: &Path, matches: &dyn Fn(&Metadata) -> bool) -> bool {
    let Ok(metadata) = path.symlink_metadata() else {
        return false;
    };
    if matches(&metadata) {
        return true;
    }
    if !metadata.is_dir() {
        return false;
    }
    let mut entries = names_in(path).into_iter().map(|name| path.join(name));
    entries.any(|entry| !is_bulk(&entry) && !is_build_output(&entry) && has_entry(&entry, matches))
}

/// Git puts samples of hooks in each new repository, and never runs them. One of its locks would
/// block it for good if it were put back. Vim writes a swap file for each file that is only opened.
fn names_in(folder: &Path) -> Vec<OsString> {
    let skipped_suffix = match folder.file_name().and_then(OsStr::to_str) {
        Some("hooks") if folder.with_file_name("HEAD").exists() => Some(".sample"),
        Some(".git") => Some(".lock"),
        _ => None,
    };
    let mut names = Vec::new();
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name();
        let text = name.to_string_lossy();
        let is_swap_file = text.starts_with('.') && text.ends_with(".swp");
        if !is_swap_file && !skipped_suffix.is_some_and(|suffix| text.ends_with(suffix)) {
            names.push(name);
        }
    }
    names
}

impl Node {
    /// `None` if there is nothing at `path`. If the project is a home folder, `agent_dir` is within
    /// its `.pi`.
    pub fn read(path: &Path, depth: Depth, agent_dir: Option<&Path>) -> Option<Self> {
        let mut room = MAX_BYTES_IN_MEMORY;
        Self::read_within(path, depth, agent_dir, &mut room)
    }

    fn read_within(
        path: &Path,
        depth: Depth,
        agent_dir: Option<&Path>,
        room: &mut u64,
    ) -> Option<Self> {
        let metadata = path.symlink_metadata().ok()?;
        if metadata.is_symlink() {
            return Some(Self::Link(path.read_link().ok()?.into()));
        }
        if metadata.is_file() && depth == Depth::Checksums {
            return Some(Self::File(File::with_checksum(path, &metadata)));
        }
        if metadata.is_file() {
            let wants_content = depth != Depth::Versions && metadata.len() <= *room;
            if wants_content {
                *room -= metadata.len();
            }
            return Some(Self::File(File::read(path, &metadata, wants_content)));
        }
        if depth == Depth::Inode || !metadata.is_dir() {
            return Some(Self::Opaque(stat::inode(&metadata)));
        }
        if Some(path) == agent_dir || is_build_output(path) {
            return Some(Self::Ignored);
        }
        let mut entries = BTreeMap::new();
        for name in names_in(path) {
            let entry = path.join(&name);
            let depth = match depth {
                Depth::Settings | Depth::Checksums if is_bulk(&entry) => Depth::Inode,
                Depth::Whole if is_bulk(&entry) => Depth::Versions,
                _ => depth,
            };
            if let Some(node) = Self::read_within(&entry, depth, agent_dir, room) {
                entries.insert(name, node);
            }
        }
        Some(Self::Folder(entries))
    }

    /// The entry of a folder.
    pub fn get(&self, name: &OsStr) -> Option<&Self> {
        match self {
            Self::Folder(entries) => entries.get(name),
            _ => None,
        }
    }

    /// Puts `new` at the path `within` below `root`.
    pub fn replace(root: &mut Option<Self>, within: &Path, new: Option<Self>) {
        let Some(name) = within.file_name() else {
            *root = new;
            return;
        };
        let mut node = root.as_mut();
        for step in within.with_file_name("").iter() {
            node = match node {
                Some(Self::Folder(entries)) => entries.get_mut(step),
                _ => None,
            };
        }
        if let Some(Self::Folder(entries)) = node {
            match new {
                Some(new) => entries.insert(name.into(), new),
                None => entries.remove(name),
            };
        }
    }

    pub fn add_files<'a>(&'a self, files: &mut Vec<&'a File>) {
        match self {
            Self::File(file) => files.push(file),
            Self::Folder(entries) => {
                for node in entries.values() {
                    node.add_files(files);
                }
            }
            _ => {}
        }
    }

    /// Whether `whole` has all of this, with the same content.
    pub fn is_part_of(&self, whole: &Self) -> bool {
        match (self, whole) {
            (Self::File(file), Self::File(other)) => file.has_content_of(other),
            (Self::Folder(entries), Self::Folder(others)) => entries
                .iter()
                .all(|(name, node)| others.get(name).is_some_and(|other| node.is_part_of(other))),
            _ => self == whole,
        }
    }

    /// `copies` is the folder with the content of the files that are not in memory.
    pub fn write(&self, path: &Path, copies: Option<&Path>) -> Result<()> {
        match self {
            Self::File(file) => file.write(path, copies)?,
            Self::Link(target) => stat::symlink(target, path)?,
            Self::Folder(entries) => {
                fs::create_dir_all(path)?;
                // One that cannot be written does not keep the others from it.
                let results: Vec<_> = entries
                    .iter()
                    .map(|(name, node)| node.write(&path.join(name), copies))
                    .collect();
                results.into_iter().collect::<Result<()>>()?;
            }
            Self::Opaque(_) => bail!("there is no copy of the old {}", path.display()),
            Self::Ignored => {}
        }
        Ok(())
    }
}

/// The topmost paths from `path` down that are not as they were, each with what was there.
pub fn changes<'a>(
    path: &Path,
    before: Option<&'a Node>,
    copies: Option<&Path>,
) -> Vec<(PathBuf, Option<&'a Node>)> {
    let metadata = path.symlink_metadata().ok();
    let is_folder = metadata.as_ref().is_some_and(Metadata::is_dir);
    let is_unchanged = match (before, &metadata) {
        (Some(Node::Folder(entries)), _) if is_folder => return changes_in(path, entries, copies),
        (None | Some(Node::Ignored), None) => true,
        (Some(Node::Ignored), Some(_)) => is_folder,
        // An empty folder puts nothing in force.
        (None, Some(_)) => is_folder && names_in(path).is_empty(),
        (Some(Node::File(file)), Some(metadata)) => file.is_at(path, metadata, copies),
        (Some(_), _) => Node::read(path, Depth::Inode, None).as_ref() == before,
    };
    if is_unchanged {
        return Vec::new();
    }
    vec![(path.into(), before)]
}

pub fn changes_in<'a>(
    folder: &Path,
    entries: &'a BTreeMap<OsString, Node>,
    copies: Option<&Path>,
) -> Vec<(PathBuf, Option<&'a Node>)> {
    let mut names = names_in(folder);
    names.extend(entries.keys().cloned());
    names.sort();
    names.dedup();
    names
        .iter()
        .flat_map(|name| changes(&folder.join(name), entries.get(name), copies))
        .collect()
}
