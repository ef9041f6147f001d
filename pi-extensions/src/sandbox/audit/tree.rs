//! A copy in memory of a small file or folder, to compare with and to write back.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata, Permissions};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use pi::prelude::*;

/// A larger file is known only by its size and time.
const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(PartialEq)]
pub enum Node {
    File(Permissions, Vec<u8>),
    LargeFile(u64, Option<SystemTime>),
    Link(PathBuf),
    Folder(BTreeMap<OsString, Node>),
    /// Only its identity is known.
    Opaque(u64),
}

#[cfg(unix)]
pub fn identity(metadata: &Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::ino(metadata)
}

#[cfg(not(unix))]
pub fn identity(_: &Metadata) -> u64 {
    0
}

/// Unlike the time of modification, no program can set this one back.
#[cfg(unix)]
fn change_time(metadata: &Metadata) -> Option<SystemTime> {
    use std::os::unix::fs::MetadataExt;
    let seconds = metadata.ctime().try_into().ok()?;
    let nanoseconds = metadata.ctime_nsec().try_into().ok()?;
    SystemTime::UNIX_EPOCH.checked_add(std::time::Duration::new(seconds, nanoseconds))
}

#[cfg(not(unix))]
fn change_time(metadata: &Metadata) -> Option<SystemTime> {
    metadata.modified().ok()
}

/// Whether this is a folder of other people's or of generated files, which are many, and which we
/// never run. A skill may be called `git` or `target` too.
fn is_generated(path: &Path) -> bool {
    match path.file_name().and_then(OsStr::to_str) {
        Some(".git" | ".pi-framework" | "node_modules") => true,
        Some("git" | "sessions") => path
            .parent()
            .is_some_and(|parent| parent.ends_with(pi::config::PROJECT_DIR)),
        Some("target") => path.with_file_name("Cargo.toml").exists(),
        _ => false,
    }
}

/// Whether `path`, or anything in it, was last changed at a time that `matches`.
pub fn has_change_time(path: &Path, matches: &dyn Fn(SystemTime) -> bool) -> bool {
    let Ok(metadata) = path.symlink_metadata() else {
        return false;
    };
    if change_time(&metadata).is_some_and(matches) {
        return true;
    }
    if !metadata.is_dir() {
        return false;
    }
    let mut entries = names_in(path).into_iter().map(|name| path.join(name));
    entries.any(|entry| !is_generated(&entry) && has_change_time(&entry, matches))
}

/// Git puts samples of hooks in each new repository, and never runs them.
fn names_in(folder: &Path) -> Vec<OsString> {
    let mut names = Vec::new();
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name();
        if !(folder.ends_with("hooks") && name.to_string_lossy().ends_with(".sample")) {
            names.push(name);
        }
    }
    names
}

impl Node {
    /// `None` if there is nothing at `path`.
    pub fn read(path: &Path, is_opaque: bool) -> Option<Self> {
        let metadata = path.symlink_metadata().ok()?;
        if metadata.is_symlink() {
            return path.read_link().ok().map(Self::Link);
        }
        if metadata.is_file() {
            if metadata.len() <= MAX_FILE_BYTES
                && let Ok(content) = fs::read(path)
            {
                return Some(Self::File(metadata.permissions(), content));
            }
            return Some(Self::LargeFile(metadata.len(), metadata.modified().ok()));
        }
        if is_opaque || !metadata.is_dir() {
            return Some(Self::Opaque(identity(&metadata)));
        }
        let mut entries = BTreeMap::new();
        for name in names_in(path) {
            let entry = path.join(&name);
            if let Some(node) = Self::read(&entry, is_generated(&entry)) {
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

    /// Whether `whole` has all of this, with the same content.
    pub fn is_part_of(&self, whole: &Self) -> bool {
        match (self, whole) {
            (Self::File(_, content), Self::File(_, other)) => content == other,
            (Self::Folder(entries), Self::Folder(others)) => entries
                .iter()
                .all(|(name, node)| others.get(name).is_some_and(|other| node.is_part_of(other))),
            _ => self == whole,
        }
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        match self {
            Self::File(permissions, content) => {
                pi::fs::write_private(path, content)?;
                fs::set_permissions(path, permissions.clone())?;
            }
            Self::Link(target) => link(target, path)?,
            Self::Folder(entries) => {
                fs::create_dir_all(path)?;
                // One that cannot be written does not keep the others from it.
                let results: Vec<_> = entries
                    .iter()
                    .map(|(name, node)| node.write(&path.join(name)))
                    .collect();
                results.into_iter().collect::<Result<()>>()?;
            }
            Self::LargeFile(..) | Self::Opaque(_) => {
                bail!("there is no copy of the old {}", path.display())
            }
        }
        Ok(())
    }
}

/// The topmost paths from `path` down that are not as they were, each with what was there.
pub fn changes<'a>(path: &Path, before: Option<&'a Node>) -> Vec<(PathBuf, Option<&'a Node>)> {
    let is_folder = path
        .symlink_metadata()
        .is_ok_and(|metadata| metadata.is_dir());
    let entries = match before {
        Some(Node::Folder(entries)) if is_folder => entries,
        // An empty folder puts nothing in force.
        None if is_folder && names_in(path).is_empty() => return Vec::new(),
        _ if Node::read(path, true).as_ref() == before => return Vec::new(),
        _ => return vec![(path.into(), before)],
    };
    let mut names = names_in(path);
    names.extend(entries.keys().cloned());
    names.sort();
    names.dedup();
    names
        .iter()
        .flat_map(|name| changes(&path.join(name), entries.get(name)))
        .collect()
}

/// Moves a file or a folder, also to another file system.
pub fn move_to(path: &Path, destination: &Path) -> io::Result<()> {
    match fs::rename(path, destination) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            copy(path, destination)?;
            remove(path)
        }
        result => result,
    }
}

fn copy(path: &Path, destination: &Path) -> io::Result<()> {
    let metadata = path.symlink_metadata()?;
    if metadata.is_symlink() {
        link(&path.read_link()?, destination)?;
    } else if metadata.is_file() {
        fs::copy(path, destination)?;
    } else if metadata.is_dir() {
        fs::create_dir(destination)?;
        for entry in path.read_dir()? {
            let name = entry?.file_name();
            copy(&path.join(&name), &destination.join(name))?;
        }
    }
    Ok(())
}

fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

#[cfg(unix)]
use std::os::unix::fs::symlink as link;
#[cfg(windows)]
use std::os::windows::fs::symlink_file as link;
