//! One file of git's settings as it was, and how those that run programs are made so again. The
//! others stay, so that `git remote add` and the like work.

use std::collections::BTreeSet;
use std::fs::Permissions;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use pi::prelude::*;
use serde::{Deserialize, Serialize};
use serde_with::{As, Bytes};

use super::alibi::Alibi;
use super::comparison::Comparison;
use super::findings::SetAside;
use crate::sandbox::AnyPath;
use crate::sandbox::git::{self, Setting};

#[derive(Serialize, Deserialize)]
pub struct GitSettings {
    /// `None` stands for the file of a new repository, which has no earlier text to go back to.
    #[serde(with = "As::<Option<Bytes>>")]
    text: Option<Vec<u8>>,
    /// Where the file leads, if it is a link.
    #[serde(with = "As::<Option<AnyPath>>")]
    link: Option<PathBuf>,
    /// The settings that run programs and are welcome in a new repository's file.
    allowed: Vec<Setting>,
    /// Those in the text. Finding them takes a process, so that waits until the text has changed.
    #[serde(skip)]
    programs: OnceLock<Vec<Setting>>,
}

impl GitSettings {
    /// A file that cannot be read puts nothing in force.
    pub fn read(file: &Path) -> Self {
        let mut text = Vec::new();
        if let Ok(mut file) = pi::fs::open_regular(file) {
            let _ = file.read_to_end(&mut text);
        }
        Self {
            text: Some(text),
            link: file.read_link().ok(),
            allowed: Vec::new(),
            programs: OnceLock::new(),
        }
    }

    /// Stands for a new repository's file, in which these settings are welcome.
    pub fn allowing(settings: Vec<Setting>) -> Self {
        Self {
            text: None,
            link: None,
            allowed: settings,
            programs: OnceLock::new(),
        }
    }

    /// The settings that run programs. It is an error if git cannot read the file.
    pub fn programs(&self) -> Result<&[Setting]> {
        let Some(text) = &self.text else {
            return Ok(&self.allowed);
        };
        if let Some(settings) = self.programs.get() {
            return Ok(settings);
        }
        let settings = git::program_settings(text)?;
        Ok(self.programs.get_or_init(|| settings))
    }

    pub fn undo_changes(&mut self, file: &Path, comparison: &mut Comparison) -> Result<()> {
        let now = Self::read(file);
        if now.text == self.text && now.link == self.link {
            return Ok(());
        }
        // After the program's death, the user's last change to the file may hide a command's.
        let alibi = Alibi {
            ended_by: None,
            ..(comparison.alibi)()
        };
        if comparison.is_other_agents_undoing(file) || alibi.covers(file, None) {
            *self = now;
            return Ok(());
        }
        // Through a new link, the settings could later be changed as an ordinary file.
        let has_new_link = now.link.is_some() && now.link != self.link;
        let permissions = file.metadata().ok().map(|metadata| metadata.permissions());
        let old = self.programs().unwrap_or_default();
        match (now.programs(), &self.text) {
            // A setting that was removed runs nothing, and stays removed.
            (Ok(new), _) if !has_new_link && new.iter().all(|setting| old.contains(setting)) => {
                *self = now
            }
            (Ok(new), _) => {
                let text = now.text.as_deref().unwrap_or_default();
                let keys = changed_keys(old, new);
                let cleaned = with_keys_reset(text, &keys, old)?;
                if has_new_link {
                    comparison.undo(file, None)?;
                } else if now.link.is_some() {
                    // A write would go through the link, which may lead anywhere.
                    comparison.shelf.take(file)?;
                } else {
                    comparison.shelf.keep_copy(file, text)?;
                }
                replace(file, &cleaned, permissions)?;
                comparison.note_undone(file);
                for key in keys {
                    comparison.findings.undone.push(SetAside::GitSetting {
                        file: file.into(),
                        key: key.into(),
                        settings: new.to_vec(),
                    });
                }
            }
            (Err(_), Some(text)) => {
                comparison.undo(file, None)?;
                replace(file, text, permissions)?;
            }
            // Git refuses to work with a file that it cannot read, so nothing is in force.
            (Err(_), None) => *self = now,
        }
        Ok(())
    }
}

fn changed_keys<'a>(old: &[Setting], new: &'a [Setting]) -> BTreeSet<&'a str> {
    let added = new.iter().filter(|setting| !old.contains(setting));
    added.map(|(key, _)| key.as_str()).collect()
}

/// Git works on a copy, because the file itself may be locked.
fn with_keys_reset(text: &[u8], keys: &BTreeSet<&str>, old: &[Setting]) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    let copy = folder.path().join("config");
    std::fs::write(&copy, text)?;
    for key in keys {
        git::reset(&copy, key, old)?;
    }
    Ok(std::fs::read(copy)?)
}

/// A rename leaves alone any other file that is a hard link to this one.
fn replace(file: &Path, text: &[u8], permissions: Option<Permissions>) -> Result<()> {
    let mut new = tempfile::NamedTempFile::new_in(file.with_file_name(""))?;
    new.write_all(text)?;
    if let Some(permissions) = permissions {
        new.as_file().set_permissions(permissions)?;
    }
    new.persist(file)?;
    Ok(())
}
