//! Carries out a [`Plan`]. Nothing is written through a link, and nothing is removed that the plan's
//! snapshot lacks.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use bstr::ByteSlice;
use pi::prelude::*;
use tempfile::TempDir;

use super::listing::folder_of;
use super::manifest::{GIT_EXECUTABLE, GIT_LINK};
use super::plan::{Change, Plan, Version};
use super::{Store, input_file};

pub struct Outcome {
    /// The files that are not restored, each with the reason.
    pub kept: Vec<String>,
    /// The folder with a copy of what was deleted or replaced, if that may be needed.
    pub copies: Option<PathBuf>,
}

impl Plan {
    pub fn apply(mut self, store: &Store) -> Result<Outcome> {
        let mut copies = None;
        if self.keeps_copies || self.moves_back {
            copies = self
                .set_copies_aside(store)
                .context("nothing is restored, because what it would delete cannot be kept")?;
        }
        let failures = self.change_files(store);
        // A file that is moved back needs its copy only if it could not be written.
        if !self.keeps_copies && failures.as_ref().is_ok_and(Vec::is_empty) {
            copies = None;
        }
        let copies = copies.map(TempDir::keep);
        self.kept.extend(failures?);
        Ok(Outcome {
            kept: self.kept,
            copies,
        })
    }

    /// Returns the changes that have failed, each with the reason.
    fn change_files(&self, store: &Store) -> Result<Vec<String>> {
        let mut failures = Vec::new();
        let mut attempt = |change: &Change, result: Result<()>| {
            if let Err(error) = result {
                failures.push(format!("{}: {error:#}", change.path));
            }
        };
        for change in &self.changes {
            if let Some(moved_to) = &change.moved_to {
                attempt(change, self.move_back(moved_to, change, store));
            }
        }
        // Removals come before writes, because a file may have to make way for a folder, or a folder for a file.
        for change in &self.changes {
            if is_file(&change.old) && !is_file(&change.new) {
                attempt(change, self.remove(change, store));
            }
        }

        let mut ids = String::new();
        let mut files = Vec::new();
        for change in &self.changes {
            if let Some(version) = &change.new
                && !version.is_folder()
            {
                ids += &format!("{}\n", version.object.id);
                files.push((change, version));
            }
        }
        let mut command = store.git(&["cat-file", "--batch"]);
        let mut git = command
            .stdin(input_file(ids.as_bytes())?)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let mut objects = BufReader::new(git.stdout.take().context("git has no output")?);
        for (change, version) in files {
            let result = next_object(&mut objects)
                .and_then(|content| self.write(change, version, &content, store));
            attempt(change, result);
        }
        drop(objects);
        git.wait()?;

        // The deepest come first, since a folder's mode may forbid changes within it.
        for change in self.changes.iter().rev() {
            let place = store.project.join(change.path.to_path_lossy());
            if let Some(version) = &change.new
                && let Some(permissions) = version.permissions
                && version.is_folder()
                && place
                    .symlink_metadata()
                    .is_ok_and(|metadata| metadata.is_dir())
            {
                attempt(change, set_permissions(&place, permissions));
            }
        }
        Ok(failures)
    }

    /// Also removes the folders that this leaves empty, unless they are recorded.
    fn move_back(&self, moved_to: &[u8], change: &Change, store: &Store) -> Result<()> {
        let failure = || format!("it is still at {}", moved_to.as_bstr());
        self.make_folder(folder_of(&change.path), store)
            .with_context(failure)?;
        let place = store.project.join(change.path.to_path_lossy());
        ensure!(place.symlink_metadata().is_err(), failure());
        fs::rename(store.project.join(moved_to.to_path_lossy()), place).with_context(failure)?;
        let mut folder = folder_of(moved_to);
        while !folder.is_empty()
            && !self.target.versions.contains_key(folder.as_bstr())
            && fs::remove_dir(store.project.join(folder.to_path_lossy())).is_ok()
        {
            folder = folder_of(folder);
        }
        Ok(())
    }

    /// Also removes the folders that this leaves empty, unless they were there before.
    fn remove(&self, change: &Change, store: &Store) -> Result<()> {
        fs::remove_file(store.project.join(change.path.to_path_lossy()))?;
        let mut folder = folder_of(&change.path);
        while !folder.is_empty() {
            let place = store.project.join(folder.to_path_lossy());
            if place.read_dir()?.next().is_some() {
                break;
            }
            let is_wanted = match self.target.versions.get(folder.as_bstr()) {
                Some(version) => version.is_folder(),
                // A snapshot has no empty folders, so only its age tells that it was there.
                None => self.target.is_older_than(&place) == Some(false) && !self.has_moved(change),
            };
            if is_wanted || fs::remove_dir(&place).is_err() {
                break;
            }
            folder = folder_of(folder);
        }
        Ok(())
    }

    /// A folder that was renamed is old too. Its files then come back under their old names.
    fn has_moved(&self, removed: &Change) -> bool {
        self.changes
            .iter()
            .any(|change| change.old.is_none() && change.new == removed.old)
    }

    fn write(
        &self,
        change: &Change,
        version: &Version,
        content: &[u8],
        store: &Store,
    ) -> Result<()> {
        let folder = self.make_folder(folder_of(&change.path), store)?;
        let place = store.project.join(change.path.to_path_lossy());
        let existing = place.symlink_metadata().ok();
        match &existing {
            Some(metadata) if metadata.is_dir() => {
                remove_empty(&place).context("a folder with other files is in its place")?
            }
            Some(_) => ensure!(
                is_file(&change.old),
                "something that is not recorded is in its place"
            ),
            None => {}
        }

        // A rename replaces the name alone, and not the content that a hard link shares.
        let builder = tempfile::Builder::new();
        if version.object.mode == GIT_LINK {
            let link = builder.make_in(folder, |path| link(content.to_path_lossy(), path))?;
            return Ok(link.persist(place).map_err(|error| error.error)?);
        }
        let mut file = builder.tempfile_in(&folder)?;
        file.write_all(content)?;
        copy_owner(
            existing.as_ref().unwrap_or(&folder.metadata()?),
            file.as_file(),
        );
        let usual = if version.object.mode == GIT_EXECUTABLE {
            0o755
        } else {
            0o644
        };
        let unchanged = change
            .old
            .as_ref()
            .filter(|old| old.object.mode == version.object.mode)
            .and_then(|old| old.permissions);
        set_permissions(
            file.path(),
            version.permissions.or(unchanged).unwrap_or(usual),
        )?;
        file.persist(place)?;
        Ok(())
    }

    fn make_folder(&self, folder: &[u8], store: &Store) -> Result<PathBuf> {
        if folder.is_empty() {
            return Ok(store.project.clone());
        }
        self.make_folder(folder_of(folder), store)?;
        let place = store.project.join(folder.to_path_lossy());
        if let Ok(metadata) = place.symlink_metadata() {
            ensure!(metadata.is_dir(), "{} is no folder now", folder.as_bstr());
            return Ok(place);
        }
        fs::create_dir(&place)?;
        if let Some(Version {
            permissions: Some(permissions),
            ..
        }) = self.target.versions.get(folder.as_bstr())
        {
            // Its owner has to be able to fill it.
            set_permissions(&place, permissions | 0o700)?;
        }
        Ok(place)
    }
}

fn is_file(version: &Option<Version>) -> bool {
    version.as_ref().is_some_and(|version| !version.is_folder())
}

/// Reads the answer of `git cat-file --batch`: `ID TYPE SIZE`, the content and a line end.
fn next_object(objects: &mut impl BufRead) -> Result<Vec<u8>> {
    let mut header = String::new();
    objects.read_line(&mut header)?;
    let size: u64 = header
        .split_whitespace()
        .nth(2)
        .context("the store has lost its content")?
        .parse()?;
    let mut content = Vec::new();
    objects.take(size + 1).read_to_end(&mut content)?;
    ensure!(
        content.pop().is_some() && content.len() as u64 == size,
        "the store has lost its content"
    );
    Ok(content)
}

/// Removes a folder that holds nothing but folders.
fn remove_empty(folder: &Path) -> std::io::Result<()> {
    for entry in folder.read_dir()? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            remove_empty(&entry.path())?;
        }
    }
    fs::remove_dir(folder)
}

#[cfg(unix)]
use std::os::unix::fs::symlink as link;
#[cfg(windows)]
use std::os::windows::fs::symlink_file as link;

#[cfg(unix)]
fn set_permissions(path: &Path, permissions: u32) -> Result<()> {
    Ok(fs::set_permissions(
        path,
        std::os::unix::fs::PermissionsExt::from_mode(permissions),
    )?)
}

#[cfg(not(unix))]
fn set_permissions(_: &Path, _: u32) -> Result<()> {
    Ok(())
}

/// This matters when root works in a user's project. For anybody else it changes nothing, or fails.
#[cfg(unix)]
fn copy_owner(model: &fs::Metadata, file: &fs::File) {
    use std::os::unix::fs::MetadataExt;
    let _ = std::os::unix::fs::fchown(file, Some(model.uid()), Some(model.gid()));
}

#[cfg(not(unix))]
fn copy_owner(_: &fs::Metadata, _: &fs::File) {}
