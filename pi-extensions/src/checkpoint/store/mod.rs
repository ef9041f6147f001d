//! A bare git repository with the snapshots of one project. All of this blocks.
//!
//! A snapshot is a commit without parents. Its tree has the files' exact bytes, and its message has
//! a [`Manifest`] with what a tree cannot hold. There is no index, so there is no `index.lock`: one
//! lock of the kernel's, which ends with its process, keeps agents apart.

mod cache;
mod ignored;
mod import;
mod listing;
mod manifest;
mod plan;
mod prune;
mod restore;
mod rules;
mod snapshot;
mod unrecorded;

use std::fmt;
use std::fs::File;
use std::hash::{Hash, Hasher};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use bstr::{BString, ByteSlice};
use pi::CancellationToken;
use pi::prelude::*;

pub use self::ignored::Ignored;
use self::manifest::Manifest;
pub use self::plan::{Plan, Scope};
pub use self::snapshot::Snapshot;

/// What would lead git to another repository than the one that is meant.
const GIT_VARIABLES: [&str; 9] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DEFAULT_HASH",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_QUARANTINE_PATH",
    "GIT_WORK_TREE",
];

/// How many paths go on one command line.
const PATHS_PER_COMMAND: usize = 100;

/// The id of a git object. It comes from a session file and goes on a command line, so it is checked.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Id(String);

impl TryFrom<String> for Id {
    type Error = pi::Error;

    fn try_from(text: String) -> Result<Self> {
        ensure!(
            text.len() >= 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit()),
            "`{text}` is no id of a snapshot"
        );
        Ok(Self(text))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone)]
pub struct Store {
    folder: PathBuf,
    project: PathBuf,
    /// Where a restore puts what may be the only copy of a file.
    set_aside: PathBuf,
    stop: CancellationToken,
}

#[derive(Clone, PartialEq)]
struct Object {
    /// Git's mode, which tells only files, executables, links and repositories apart.
    mode: u32,
    id: String,
}

impl Store {
    pub fn new(folder: PathBuf, project: PathBuf, set_aside: PathBuf) -> Self {
        Self {
            folder,
            project,
            set_aside,
            stop: CancellationToken::new(),
        }
    }

    pub fn project(&self) -> &Path {
        &self.project
    }

    /// Whether a folder of the project has a `.git` of its own.
    fn has_repository(&self, folder: &[u8]) -> bool {
        let folder = self.project.join(folder.to_path_lossy());
        folder.join(".git").exists()
    }

    /// A snapshot gives up once the returned guard is dropped.
    pub fn stop_on_drop(&mut self) -> impl Send + use<> {
        self.stop = CancellationToken::new();
        self.stop.clone().drop_guard()
    }

    /// Makes the repository if it is missing, and locks it until the returned file is dropped.
    pub fn open(&self) -> Result<File> {
        pi::fs::create_private_dir(&self.folder.join("refs/snapshots"))?;
        let lock = File::options()
            .create(true)
            .append(true)
            .read(true)
            .open(self.folder.join(prune::LOCK_FILE))?;
        lock.lock()?;
        // These are all that git needs. An interrupted `git init` would leave locks behind.
        pi::fs::create_private_dir(&self.folder.join("objects"))?;
        if !self.folder.join("HEAD").exists() {
            pi::fs::write_private(&self.folder.join("HEAD"), b"ref: refs/heads/none\n")?;
        }
        Ok(lock)
    }

    /// Git in this repository, without the user's settings.
    fn git(&self, arguments: &[&str]) -> Command {
        let mut command = git();
        command
            .current_dir(&self.folder)
            .env("GIT_DIR", &self.folder);
        // The store's own settings may name a work tree that is gone.
        command.env("GIT_WORK_TREE", &self.folder);
        command
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CONFIG_GLOBAL", self.folder.join("no-settings"));
        command
            .args([
                "-c",
                "core.protectNTFS=false",
                "-c",
                "core.protectHFS=false",
                "-c",
                "core.quotePath=false",
            ])
            .args(arguments);
        command
    }

    /// A bare tree is a snapshot too, which says nothing of modes.
    fn manifest(&self, snapshot: &Id) -> Result<Manifest> {
        let answer = run(
            self.git(&["cat-file", "--batch"]),
            format!("{snapshot}\n").as_bytes(),
        )?;
        let header = answer.lines().next().unwrap_or_default();
        ensure!(
            !header.ends_with(b"missing"),
            "that snapshot has been pruned"
        );
        match answer.split_once_str("\n\n") {
            Some((_, message)) if header.contains_str(" commit ") => {
                Ok(serde_json::from_slice(message)?)
            }
            _ => Ok(Manifest::default()),
        }
    }

    /// The files of a snapshot, in git's order.
    fn files(&self, snapshot: &Id) -> Result<Vec<(BString, Object)>> {
        let output = run(
            self.git(&["ls-tree", "-r", "-z", "--full-tree", &snapshot.0]),
            b"",
        )?;
        let mut files = Vec::new();
        // Each is `MODE TYPE ID`, a tab and the path.
        for entry in output.split_str("\0") {
            if let Some((description, path)) = entry.split_once_str("\t")
                && let [mode, _, id] = description.to_str()?.split(' ').collect::<Vec<_>>()[..]
                && let Some(object) = Object::parse(mode, id)
            {
                files.push((path.into(), object));
            }
        }
        Ok(files)
    }

    pub fn changed_paths(&self, old: &Id, new: &Id) -> Result<Vec<BString>> {
        // This gives the clearer error for a snapshot that has been pruned.
        self.manifest(old)?;
        let output = run(
            self.git(&["diff-tree", "-r", "-z", "--name-only", &old.0, &new.0]),
            b"",
        )?;
        Ok(output
            .split_str("\0")
            .filter(|path| !path.is_empty())
            .map(BString::from)
            .collect())
    }

    /// A unified diff of these paths.
    pub fn patch(&self, old: &Id, new: &Id, paths: &[BString]) -> Result<String> {
        let mut patch = String::new();
        for paths in paths.chunks(PATHS_PER_COMMAND) {
            let mut command = self.git(&[
                "--literal-pathspecs",
                "diff-tree",
                "-r",
                "-p",
                &old.0,
                &new.0,
                "--",
            ]);
            command.args(paths.iter().map(|path| path.to_os_str_lossy()));
            patch += &run(command, b"")?.to_str_lossy();
        }
        Ok(patch)
    }
}

impl Object {
    /// A repository within the project is no file, and there is nothing to restore of it.
    fn parse(mode: &str, id: &str) -> Option<Self> {
        let mode = u32::from_str_radix(mode, 8).ok()?;
        matches!(
            mode,
            manifest::GIT_FILE | manifest::GIT_EXECUTABLE | manifest::GIT_LINK
        )
        .then(|| Self {
            mode,
            id: id.into(),
        })
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = fnv::FnvHasher::default();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Git that starts no program that a repository names.
fn git() -> Command {
    let mut command = Command::new("git");
    for name in GIT_VARIABLES {
        command.env_remove(name);
    }
    command
        .args(["-c", "core.fsmonitor=false"])
        .env("GIT_OPTIONAL_LOCKS", "0")
        .env("GIT_NO_LAZY_FETCH", "1");
    command.stdin(Stdio::null());
    command
}

/// A file as a command's input, which unlike a pipe needs no thread to fill it.
fn input_file(content: &[u8]) -> Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(content)?;
    file.rewind()?;
    Ok(file)
}

fn run(mut command: Command, input: &[u8]) -> Result<Vec<u8>> {
    if !input.is_empty() {
        command.stdin(input_file(input)?);
    }
    let output = command.output().context("cannot run git")?;
    ensure!(
        output.status.success(),
        "git has failed: {}",
        pi::text::decode(&output.stderr).trim()
    );
    Ok(output.stdout)
}
