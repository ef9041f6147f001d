//! The folder `set-aside`, which keeps whatever an audit takes out of a project.

use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use pi::prelude::*;
use serde::{Deserialize, Serialize};
use serde_with::As;

use super::{stat, tree};
use crate::confinement::SET_ASIDE;
use crate::sandbox::AnyPath;

/// That a path has been put back as it was.
#[derive(Serialize, Deserialize)]
struct Note {
    agent: u128,
    time: SystemTime,
    exists: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Shelf(#[serde(with = "As::<AnyPath>")] PathBuf);

impl Shelf {
    pub fn new(agent_dir: Option<&Path>) -> Self {
        match agent_dir {
            Some(agent_dir) => Self(agent_dir.join(SET_ASIDE)),
            None => Self(std::env::temp_dir().join("pi-set-aside")),
        }
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    /// Moves what is at `path` here, and returns its new place.
    pub fn take(&self, path: &Path) -> Result<Option<PathBuf>> {
        if path.symlink_metadata().is_err() {
            return Ok(None);
        }
        let place = self.new_place(path)?;
        move_to(path, &place)?;
        Ok(Some(place))
    }

    pub fn keep_copy(&self, path: &Path, content: &[u8]) -> Result<()> {
        Ok(fs::write(self.new_place(path)?, content)?)
    }

    /// Moves `copy` back to `path`. A folder that has appeared there since keeps its other entries,
    /// and what is in the way comes here.
    pub fn give_back(&self, copy: &Path, path: &Path) -> Result<()> {
        if stat::is_folder(copy) && stat::is_folder(path) {
            for entry in copy.read_dir()? {
                let name = entry?.file_name();
                self.give_back(&copy.join(&name), &path.join(&name))?;
            }
            return Ok(());
        }
        self.take(path)?;
        Ok(move_to(copy, path)?)
    }

    /// Tells other agents that `path` has just been put back. If that fails, they ask the user.
    pub fn note_undone(&self, path: &Path, agent: u128) {
        let note = Note {
            agent,
            time: SystemTime::now(),
            exists: path.symlink_metadata().is_ok(),
        };
        let file = self.note_file(path);
        if let Ok(text) = serde_json::to_vec(&note)
            && pi::fs::create_private_dir(&file.with_file_name("")).is_ok()
        {
            let _ = fs::write(file, text);
        }
    }

    /// Whether another than `agent` has put `path` back after `time`, and nothing has changed it since.
    pub fn was_undone_since(&self, path: &Path, time: SystemTime, agent: u128) -> bool {
        let text = fs::read(self.note_file(path)).unwrap_or_default();
        let Ok(note) = serde_json::from_slice::<Note>(&text) else {
            return false;
        };
        note.agent != agent
            && note.time > time
            && note.exists == path.symlink_metadata().is_ok()
            && !tree::has_entry(path, &|entry| stat::change_time(entry) > Some(note.time))
    }

    fn note_file(&self, path: &Path) -> PathBuf {
        let mut hasher = fnv::FnvHasher::default();
        path.hash(&mut hasher);
        self.0.join(format!(".undone/{:016x}", hasher.finish()))
    }

    pub fn new_place(&self, path: &Path) -> Result<PathBuf> {
        pi::fs::create_private_dir(&self.0)?;
        let folder = tempfile::Builder::new().prefix("").tempdir_in(&self.0)?;
        Ok(folder.keep().join(path.file_name().unwrap_or_default()))
    }
}

/// Moves a file or a folder, also to another file system.
fn move_to(path: &Path, destination: &Path) -> io::Result<()> {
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
        stat::symlink(path.read_link()?, destination)?;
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
