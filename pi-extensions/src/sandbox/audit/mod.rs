//! Compares the protected paths that the kernel cannot protect before and after a command: those
//! that do not exist yet, git's settings, and without namespaces all within a writable folder.
//!
//! A change is taken out of force and never destroyed, because it may be the user's own.

mod tree;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use pi::prelude::*;

use self::tree::Node;
use super::git::{self, Setting};
use super::kernel::Kernel;
use super::policy::{Layout, Policy};
use crate::confinement::Access;

const GIT_SETTINGS_FILES: [&str; 2] = ["config", "config.worktree"];

/// How many changes the model is told of by name.
const MAX_NAMED: usize = 10;

/// A change that is out of force.
pub enum SetAside {
    Path {
        path: PathBuf,
        /// Where the command's version is, unless the command removed the path.
        copy: Option<PathBuf>,
    },
    GitSetting {
        file: PathBuf,
        key: String,
        /// The settings as the command left them.
        settings: Vec<Setting>,
    },
}

/// The state before the commands that are running. It is checked when each ends, and when the last
/// is dropped.
pub struct Audit {
    layout: Arc<Layout>,
    /// The paths besides git's, each with whether it is mounted read-only.
    watched: Vec<(PathBuf, bool)>,
    baseline: Mutex<Baseline>,
    agent_dir: Option<PathBuf>,
    set_aside: Arc<Mutex<Vec<SetAside>>>,
}

#[derive(Default)]
struct Baseline {
    nodes: BTreeMap<PathBuf, Node>,
    git_settings: BTreeMap<PathBuf, Vec<u8>>,
}

impl Audit {
    pub fn start(
        layout: Arc<Layout>,
        policy: &Policy,
        kernel: Kernel,
        agent_dir: Option<PathBuf>,
        set_aside: Arc<Mutex<Vec<SetAside>>>,
    ) -> Self {
        let mut watched = Vec::new();
        for path in &layout.audited {
            // The settings may have made it writable on purpose.
            let is_protected = layout.access(path) != Access::Write || path.is_symlink();
            if !is_protected || !policy.is_below_writable(path) {
                continue;
            }
            let is_mounted = kernel.protects_inner_paths() && policy.access(path) != Access::Write;
            // A mounted folder can still be swapped for another, by renaming a folder above it.
            let can_be_swapped = policy.rules.contains_key(path) && path.is_dir();
            if !is_mounted || can_be_swapped {
                watched.push((path.clone(), is_mounted));
            }
        }
        watched.sort();
        watched.dedup();
        let audit = Self {
            layout,
            watched,
            baseline: Mutex::default(),
            agent_dir,
            set_aside,
        };
        audit.accept(|| ());
        audit
    }

    /// Takes the state after `change` for the one to compare with.
    pub fn accept<T>(&self, change: impl FnOnce() -> T) -> T {
        let mut baseline = self.baseline.lock();
        let result = change();
        *baseline = Baseline::default();
        let git_folders = self.layout.git.with_related();
        for (path, is_mounted) in self.paths(&git_folders) {
            if let Some(node) = Node::read(&path, is_mounted) {
                baseline.nodes.insert(path, node);
            }
        }
        for file in settings_files(&git_folders) {
            if let Some(text) = read_settings(&file) {
                baseline.git_settings.insert(file, text);
            }
        }
        result
    }

    fn paths(&self, git_folders: &[PathBuf]) -> Vec<(PathBuf, bool)> {
        let mut paths = self.watched.clone();
        if self.layout.access(&self.layout.git.common.join("hooks")) != Access::Write {
            paths.extend(
                git_folders
                    .iter()
                    .map(|folder| (folder.join("hooks"), false)),
            );
        }
        paths
    }

    /// Undoes what has changed, and returns the note for the model.
    pub fn check(&self) -> Option<String> {
        let baseline = self.baseline.lock();
        let git_folders = self.layout.git.with_related();
        let mut undone = Vec::new();
        let mut failures = Vec::new();
        for (root, _) in self.paths(&git_folders) {
            // A worktree or a submodule may be removed as a whole.
            if !root.parent().is_some_and(Path::exists) {
                continue;
            }
            for (path, before) in tree::changes(&root, baseline.nodes.get(&root)) {
                match self.undo(&path, before) {
                    Ok(change) => undone.push(change),
                    Err(error) => failures.push(format!("{}: {error:#}", path.display())),
                }
            }
        }
        for file in settings_files(&git_folders) {
            let before = baseline
                .git_settings
                .get(&file)
                .map_or(&[][..], Vec::as_slice);
            if let Err(error) = self.undo_git_settings(&file, before, &mut undone) {
                failures.push(format!("{}: {error:#}", file.display()));
            }
        }

        let note = describe(&undone, &failures);
        self.set_aside.lock().extend(undone);
        note
    }

    fn undo(&self, path: &Path, before: Option<&Node>) -> Result<SetAside> {
        let mut copy = None;
        if path.symlink_metadata().is_ok() {
            let place = self
                .new_folder()?
                .join(path.file_name().unwrap_or_default());
            tree::move_to(path, &place)?;
            copy = Some(place);
        }
        if let Some(before) = before {
            before.write(path)?;
        }
        Ok(SetAside::Path {
            path: path.into(),
            copy,
        })
    }

    /// The other settings stay, so that `git remote add` and the like work.
    fn undo_git_settings(
        &self,
        file: &Path,
        before: &[u8],
        undone: &mut Vec<SetAside>,
    ) -> Result<()> {
        let now = read_settings(file).unwrap_or_default();
        if now == before {
            return Ok(());
        }
        let old = git::running_settings(before);
        let new = git::running_settings(&now);
        if let (Ok(old), Ok(new)) = (old, new)
            // Git would write through a link, which may lead anywhere.
&& !file.is_symlink()
            && reset_keys(file, &old, &new, undone).is_ok()
        {
            return Ok(());
        }
        undone.push(self.undo(file, None)?);
        Ok(std::fs::write(file, before)?)
    }

    fn new_folder(&self) -> Result<PathBuf> {
        let parent = match &self.agent_dir {
            Some(agent_dir) => agent_dir.join("set-aside"),
            None => std::env::temp_dir().join("pi-set-aside"),
        };
        pi::fs::create_private_dir(&parent)?;
        Ok(tempfile::Builder::new()
            .prefix("")
            .tempdir_in(parent)?
            .keep())
    }
}

impl Drop for Audit {
    fn drop(&mut self) {
        self.check();
    }
}

fn settings_files(git_folders: &[PathBuf]) -> Vec<PathBuf> {
    git_folders
        .iter()
        .flat_map(|folder| GIT_SETTINGS_FILES.map(|name| folder.join(name)))
        .collect()
}

fn read_settings(file: &Path) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    std::io::Read::read_to_end(&mut pi::fs::open_regular(file).ok()?, &mut text).ok()?;
    Some(text)
}

/// A setting that was removed runs nothing, and stays removed.
fn reset_keys(
    file: &Path,
    old: &[Setting],
    new: &[Setting],
    undone: &mut Vec<SetAside>,
) -> Result<()> {
    let mut keys: Vec<_> = new
        .iter()
        .filter(|setting| !old.contains(setting))
        .map(|(key, _)| key)
        .collect();
    keys.sort();
    keys.dedup();
    for key in keys {
        git::reset(file, key, old)?;
        undone.push(SetAside::GitSetting {
            file: file.into(),
            key: key.clone(),
            settings: new.to_vec(),
        });
    }
    Ok(())
}

fn describe(undone: &[SetAside], failures: &[String]) -> Option<String> {
    let mut sentences = Vec::new();
    if !undone.is_empty() {
        let names: Vec<_> = undone
            .iter()
            .take(MAX_NAMED)
            .map(SetAside::to_string)
            .collect();
        sentences.push(format!(
            "The sandbox has undone changes that need the user's consent: {}.",
            names.join("; ")
        ));
    }
    if !failures.is_empty() {
        sentences.push(format!(
            "Tell the user that the sandbox could not undo a change to {}.",
            failures.join("; ")
        ));
    }
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

impl SetAside {
    pub fn put_back(&self) -> Result<()> {
        match self {
            Self::Path { path, copy } => {
                tree::remove(path)?;
                if let Some(copy) = copy {
                    tree::move_to(copy, path)?;
                }
                Ok(())
            }
            Self::GitSetting {
                file,
                key,
                settings,
            } => git::reset(file, key, settings),
        }
    }
}

impl fmt::Display for SetAside {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path { path, copy: None } => write!(f, "{}, which it removed", path.display()),
            Self::Path {
                path,
                copy: Some(copy),
            } => write!(f, "{} (its version is {})", path.display(), copy.display()),
            Self::GitSetting { key, settings, .. } => {
                write!(f, "git's setting {key}")?;
                for (_, value) in settings.iter().filter(|(name, _)| name == key) {
                    write!(f, " = {value}")?;
                }
                Ok(())
            }
        }
    }
}
