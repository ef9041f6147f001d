//! What the file system tells of a file, besides its content.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

pub use self::system::*;

/// Unlike `Path::is_dir`, it does not follow a link.
pub fn is_folder(path: &Path) -> bool {
    path.symlink_metadata()
        .is_ok_and(|metadata| metadata.is_dir())
}

/// What tells a folder from a later one at the same path, which may get the same inode.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct FolderId(u64, Option<SystemTime>);

impl FolderId {
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = path.symlink_metadata().ok()?;
        Some(Self(inode(&metadata), metadata.created().ok()))
    }
}

/// What tells that a mounted folder is still the same one.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct MountPoint {
    pub parent: Option<u64>,
    folder: Option<FolderId>,
}

impl MountPoint {
    pub fn of(path: &Path) -> Self {
        let parent = path.with_file_name("").metadata().ok();
        Self {
            parent: parent.as_ref().map(inode),
            folder: FolderId::of(path),
        }
    }
}

#[cfg(unix)]
mod system {
    pub use std::os::unix::fs::symlink;
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    use super::*;

    pub fn inode(metadata: &Metadata) -> u64 {
        metadata.ino()
    }

    pub fn mode(metadata: &Metadata) -> u32 {
        metadata.mode()
    }

    pub fn set_mode(file: &File, mode: u32) -> io::Result<()> {
        file.set_permissions(PermissionsExt::from_mode(mode))
    }

    /// Unlike the time of modification, no program can set this one back.
    pub fn change_time(metadata: &Metadata) -> Option<SystemTime> {
        let seconds = metadata.ctime().try_into().ok()?;
        let nanoseconds = metadata.ctime_nsec().try_into().ok()?;
        SystemTime::UNIX_EPOCH.checked_add(std::time::Duration::new(seconds, nanoseconds))
    }
}

/// These systems have no sandbox, so nothing is compared there.
#[cfg(not(unix))]
mod system {
    pub use std::os::windows::fs::symlink_file as symlink;

    use super::*;

    pub fn inode(_: &Metadata) -> u64 {
        0
    }

    pub fn mode(_: &Metadata) -> u32 {
        0
    }

    pub fn set_mode(_: &File, _: u32) -> io::Result<()> {
        Ok(())
    }

    pub fn change_time(metadata: &Metadata) -> Option<SystemTime> {
        metadata.modified().ok()
    }
}
