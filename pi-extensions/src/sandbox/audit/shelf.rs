//! The folder `set-aside`, which keeps whatever an audit takes out of a project.

use std::path::{Path, PathBuf};

use pi::prelude::*;

use super::findings::{Findings, SetAside};
use super::tree::{self, Node};

#[derive(Clone)]
pub struct Shelf(PathBuf);

impl Shelf {
    pub fn new(agent_dir: Option<&Path>) -> Self {
        match agent_dir {
            Some(agent_dir) => Self(agent_dir.join("set-aside")),
            None => Self(std::env::temp_dir().join("pi-set-aside")),
        }
    }

    /// Makes `root` what it was `before`.
    pub fn undo_changes(&self, root: &Path, before: Option<&Node>, findings: &mut Findings) {
        for (path, before) in tree::changes(root, before) {
            if let Err(error) = self.undo(&path, before, findings) {
                findings.fail(&path, &error);
            }
        }
    }

    pub fn undo(&self, path: &Path, before: Option<&Node>, findings: &mut Findings) -> Result<()> {
        let copy = self.take(path)?;
        // Once the path is moved, the user must hear where it is, even if the rest fails.
        let is_moved = copy.is_some();
        let restored = before.map_or(Ok(()), |before| before.write(path));
        if is_moved || restored.is_ok() {
            findings.undone.push(SetAside::Path {
                path: path.into(),
                copy,
                shelf: self.clone(),
            });
        }
        restored
    }

    /// Moves what is at `path` here, and returns its new place.
    pub fn take(&self, path: &Path) -> Result<Option<PathBuf>> {
        if path.symlink_metadata().is_err() {
            return Ok(None);
        }
        let place = self.new_place(path)?;
        tree::move_to(path, &place)?;
        Ok(Some(place))
    }

    pub fn keep_copy(&self, path: &Path, content: &[u8]) -> Result<()> {
        Ok(std::fs::write(self.new_place(path)?, content)?)
    }

    /// Moves `copy` back to `path`. A folder that has appeared there since keeps its other entries,
    /// and what is in the way comes here.
    pub fn give_back(&self, copy: &Path, path: &Path) -> Result<()> {
        let is_folder = |path: &Path| {
            path.symlink_metadata()
                .is_ok_and(|metadata| metadata.is_dir())
        };
        if is_folder(copy) && is_folder(path) {
            for entry in copy.read_dir()? {
                let name = entry?.file_name();
                self.give_back(&copy.join(&name), &path.join(&name))?;
            }
            return Ok(());
        }
        self.take(path)?;
        Ok(tree::move_to(copy, path)?)
    }

    fn new_place(&self, path: &Path) -> Result<PathBuf> {
        pi::fs::create_private_dir(&self.0)?;
        let folder = tempfile::Builder::new().prefix("").tempdir_in(&self.0)?;
        Ok(folder.keep().join(path.file_name().unwrap_or_default()))
    }
}
