//! One regular file as it was.

use std::fs::Metadata;
use std::hash::{Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use pi::prelude::*;
use serde::{Deserialize, Serialize};
use serde_with::{As, Bytes};

use super::stat;

/// A larger file is known only by its size and time.
const MAX_CHECKSUM_BYTES: u64 = 16 << 20;

#[derive(Serialize, Deserialize)]
pub struct File {
    mode: u32,
    pub version: Version,
    #[serde(with = "As::<Option<Bytes>>")]
    content: Option<Vec<u8>>,
    checksum: Option<u64>,
    /// Where it was read, if its content has to be copied from there.
    #[serde(skip)]
    pub source: Option<PathBuf>,
}

/// What tells one file's content from any other, without reading it. Inodes are used again, and
/// many files of a package have one size and time, so those three are not enough.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Version {
    pub inode: u64,
    pub size: u64,
    /// Since the epoch. An earlier time counts as the epoch.
    modified: Duration,
    /// A hash of the path and the change time.
    identity: u64,
}

impl Version {
    pub fn of(path: &Path, metadata: &Metadata) -> Self {
        let modified = metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH);
        let mut hasher = fnv::FnvHasher::default();
        (path.as_os_str(), stat::change_time(metadata)).hash(&mut hasher);
        Self {
            inode: stat::inode(metadata),
            size: metadata.len(),
            modified: modified
                .duration_since(SystemTime::UNIX_EPOCH)
                .unwrap_or_default(),
            identity: hasher.finish(),
        }
    }

    pub fn modified(self) -> SystemTime {
        SystemTime::UNIX_EPOCH
            .checked_add(self.modified)
            .unwrap_or(SystemTime::UNIX_EPOCH)
    }

    /// Where its copy is in the folder `copies`.
    pub fn place_in(self, copies: &Path) -> PathBuf {
        let nanoseconds = self.modified.as_nanos();
        copies.join(format!(
            "{}-{}-{nanoseconds}-{:x}",
            self.inode, self.size, self.identity
        ))
    }
}

impl File {
    pub fn read(path: &Path, metadata: &Metadata, wants_content: bool) -> Self {
        let mut content = None;
        if wants_content {
            content = std::fs::read(path).ok();
        }
        Self {
            mode: stat::mode(metadata),
            version: Version::of(path, metadata),
            source: content.is_none().then(|| path.into()),
            content,
            checksum: None,
        }
    }

    /// For a file that is compared with its copies elsewhere, and never put back.
    pub fn with_checksum(path: &Path, metadata: &Metadata) -> Self {
        let mut file = Self::read(path, metadata, false);
        if metadata.len() <= MAX_CHECKSUM_BYTES
            && let Ok(content) = std::fs::read(path)
        {
            let mut hasher = fnv::FnvHasher::default();
            hasher.write(&content);
            file.checksum = Some(hasher.finish());
        }
        file
    }

    pub fn is_at(&self, path: &Path, metadata: &Metadata, copies: Option<&Path>) -> bool {
        if !metadata.is_file() || metadata.len() != self.version.size {
            return false;
        }
        let now = Self::read(path, metadata, self.content.is_some());
        if *self != now {
            return false;
        }
        // It may have been put back, or replaced by another file of this size and time.
        self.content.is_some() || self.version == now.version || self.is_start_of(path, copies)
    }

    pub fn has_content_of(&self, other: &Self) -> bool {
        if self.checksum.is_some() && other.checksum.is_some() {
            return self.checksum == other.checksum;
        }
        match (&self.content, &other.content) {
            (Some(content), Some(other)) => content == other,
            // A file that has been put back has another inode.
            _ => {
                self.version.size == other.version.size
                    && self.version.modified == other.version.modified
            }
        }
    }

    /// Whether the file at `path` is this one with something added, as far as that can be told.
    pub fn is_start_of(&self, path: &Path, copies: Option<&Path>) -> bool {
        let Ok(now) = pi::fs::open_regular(path) else {
            return false;
        };
        match self.open_copy(copies) {
            Some(copy) => starts_with(now, copy).unwrap_or(false),
            None => now
                .metadata()
                .is_ok_and(|now| now.len() >= self.version.size),
        }
    }

    /// `copies` is the folder with the content of the files that are not in memory.
    pub fn write(&self, path: &Path, copies: Option<&Path>) -> Result<()> {
        let mut new = tempfile::NamedTempFile::new_in(path.with_file_name(""))?;
        if let Some(content) = &self.content {
            new.write_all(content)?;
        } else {
            let mut copy = self
                .open_copy(copies)
                .with_context(|| format!("there is no copy of the old {}", path.display()))?;
            io::copy(&mut copy, new.as_file_mut())?;
        }
        stat::set_mode(new.as_file(), self.mode)?;
        new.as_file().set_modified(self.version.modified())?;
        new.persist(path)?;
        Ok(())
    }

    /// After a power cut, a copy may be shorter than it was.
    fn open_copy(&self, copies: Option<&Path>) -> Option<std::fs::File> {
        let copy = std::fs::File::open(self.version.place_in(copies?)).ok()?;
        (copy.metadata().ok()?.len() == self.version.size).then_some(copy)
    }
}

impl PartialEq for File {
    fn eq(&self, other: &Self) -> bool {
        self.mode == other.mode && self.has_content_of(other)
    }
}

fn starts_with(mut whole: impl io::Read, mut start: impl io::Read) -> io::Result<bool> {
    let mut expected = vec![0; 64 << 10];
    let mut found = expected.clone();
    loop {
        let count = start.read(&mut expected)?;
        if count == 0 {
            return Ok(true);
        }
        whole.read_exact(&mut found[..count])?;
        if found[..count] != expected[..count] {
            return Ok(false);
        }
    }
}
