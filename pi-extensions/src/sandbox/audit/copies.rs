//! Copies on disk of the recorded files that are too large or too many for memory.

use std::collections::{HashMap, HashSet};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use pi::prelude::*;

use super::file::{File, Version};

const MAX_BYTES: u64 = 2 << 30;

pub struct Copies {
    folder: PathBuf,
    /// The bytes that each has taken, which is none for one that could not be made.
    sizes: HashMap<Version, u64>,
}

impl Copies {
    pub fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            sizes: HashMap::new(),
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Keeps copies of these files, and no others. Returns a warning if a new one cannot be made.
    pub fn keep_only(&mut self, files: &[&File]) -> Option<String> {
        let wanted: HashSet<_> = files.iter().map(|file| file.version).collect();
        let stale: Vec<_> = self
            .sizes
            .extract_if(|version, _| !wanted.contains(version))
            .collect();
        let mut used: u64 = self.sizes.values().sum();
        let mut failures = Vec::new();
        for file in files {
            let Some(source) = &file.source else {
                continue;
            };
            if self.sizes.contains_key(&file.version) {
                continue;
            }
            let size = match self.copy(source, file.version, MAX_BYTES - used) {
                Ok(size) => size,
                Err(error) => {
                    failures.push((source, error));
                    0
                }
            };
            used += size;
            self.sizes.insert(file.version, size);
        }

        // These go last, so that a file always has some copy.
        for (version, _) in stale {
            let _ = std::fs::remove_file(version.place_in(&self.folder));
        }

        let (first, error) = failures.first()?;
        let mut names = first.display().to_string();
        if failures.len() > 1 {
            names += &format!(" and {} more", failures.len() - 1);
        }
        Some(format!(
            "the sandbox has no copy of {names}, to put back after a command: {error:#}"
        ))
    }

    fn copy(&self, source: &Path, version: Version, room: u64) -> Result<u64> {
        let opened = match pi::fs::open_regular(source) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(0),
            opened => opened?,
        };
        let now = Version::of(source, &opened.metadata()?);
        let has_grown = now.inode == version.inode && now.size > version.size;
        // It has been changed since it was recorded, which the next comparison finds.
        if now != version && !has_grown {
            return Ok(0);
        }
        ensure!(
            version.size <= room,
            "the copies would pass the limit of {} GiB",
            MAX_BYTES >> 30
        );
        pi::fs::create_private_dir(&self.folder)?;
        let mut copy = tempfile::NamedTempFile::new_in(&self.folder)?;
        // A session may have grown meanwhile.
        let size = io::copy(&mut opened.take(version.size), copy.as_file_mut())?;
        copy.persist(version.place_in(&self.folder))?;
        Ok(size)
    }
}
