//! The files of an environment.

use std::ffi::OsString;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::plain::fs::{MAX_TEXT_FILE_BYTES, read_limited};

/// A file system. All paths are absolute, and each method may block.
pub trait Files: Send + Sync {
    /// What `path` leads to, after any links.
    fn metadata(&self, path: &Path) -> io::Result<Metadata>;

    /// The target of the link at `path`. It fails if there is no link.
    fn read_link(&self, path: &Path) -> io::Result<PathBuf>;

    /// What is in a folder, in any order.
    fn read_dir(&self, path: &Path) -> io::Result<Vec<DirEntry>>;

    /// Opens a regular file. It must refuse a pipe or a device, which could block for ever.
    fn open(&self, path: &Path) -> io::Result<Box<dyn Read + Send>>;

    /// Creates or replaces the file that `path` leads to, and makes missing folders. If it fails,
    /// the old content must still be there.
    fn write(&self, path: &Path, content: &[u8]) -> io::Result<()>;

    /// Opens a credential file for the agent itself, which learns there what to mask. One that
    /// keeps such files from tools lets this through.
    fn open_for_masking(&self, path: &Path) -> io::Result<Box<dyn Read + Send>> {
        self.open(path)
    }

    /// `path` without links, `.` and `..`. It need not exist yet, and nor need a link's target.
    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        crate::plain::fs::resolve_with(path, |link| self.read_link(link))
    }
}

impl dyn Files + '_ {
    /// Whether `path` leads to anything.
    pub fn exists(&self, path: &Path) -> bool {
        self.metadata(path).is_ok()
    }

    /// Whether `path` leads to a regular file.
    pub fn is_file(&self, path: &Path) -> bool {
        self.has_kind(path, FileKind::File)
    }

    /// Whether `path` leads to a folder.
    pub fn is_dir(&self, path: &Path) -> bool {
        self.has_kind(path, FileKind::Folder)
    }

    /// Whether `path` is itself a link, which may lead nowhere.
    pub fn is_link(&self, path: &Path) -> bool {
        self.read_link(path).is_ok()
    }

    /// Reads a text file of up to 16 MiB.
    pub fn read_text(&self, path: &Path) -> anyhow::Result<String> {
        text_of(self.open(path)?)
    }

    pub(crate) fn read_text_for_masking(&self, path: &Path) -> anyhow::Result<String> {
        text_of(self.open_for_masking(path)?)
    }

    fn has_kind(&self, path: &Path, kind: FileKind) -> bool {
        self.metadata(path)
            .is_ok_and(|metadata| metadata.kind == kind)
    }
}

fn text_of(file: impl Read) -> anyhow::Result<String> {
    let bytes = read_limited(file, MAX_TEXT_FILE_BYTES)?;
    Ok(crate::plain::text::decode(&bytes).into_owned())
}

/// What a name in a folder stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    /// A regular file.
    File,
    /// A folder.
    Folder,
    /// A symbolic link.
    Link,
    /// A pipe, a socket or a device.
    Other,
}

/// What is known of a file without opening it.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Metadata {
    /// Its kind.
    pub kind: FileKind,
    /// Its size in bytes.
    pub size: u64,
    /// When its content last changed.
    pub modified: SystemTime,
    /// When it was made, if the file system tells. A rename keeps this time.
    pub created: Option<SystemTime>,
}

impl Metadata {
    /// The metadata with these values, and no time of creation.
    pub fn new(kind: FileKind, size: u64, modified: SystemTime) -> Self {
        Self {
            kind,
            size,
            modified,
            created: None,
        }
    }
}

/// One name in a folder.
#[derive(Debug, Clone)]
pub struct DirEntry {
    /// The name, without the folder.
    pub name: OsString,
    /// Its kind. A link is not followed.
    pub kind: FileKind,
}
