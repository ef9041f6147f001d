//! Which files a project has: all that git tracks or does not ignore, also in repositories within it.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::io;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, SystemTime};

use bstr::{BString, ByteSlice};
use pi::prelude::*;

use super::manifest::{GIT_EXECUTABLE, GIT_FILE, GIT_FOLDER, GIT_LINK};
use super::{Store, git, hash, run};

/// More than this is no project, but a folder that lacks a `.gitignore`.
const MAX_FILES: usize = 1_000_000;

/// Fewer files than this are not worth a thread.
const MIN_FILES_PER_THREAD: usize = 2_000;

/// The options with which `git ls-files` lists each kind.
pub const TRACKED: &[&str] = &["--cached"];
const UNTRACKED: &[&str] = &["--others", "--exclude-standard"];

/// What is known of a file without reading it.
pub struct Found {
    pub path: BString,
    /// Git's mode.
    pub kind: u32,
    pub permissions: u32,
    pub size: u64,
    /// It changes with the file. It is `None` for a change so recent that another could follow
    /// within the same tick of the file system's clock.
    pub stamp: Option<u64>,
}

#[derive(Default)]
pub struct Listing {
    pub files: Vec<Found>,
    /// The folders that the files are in.
    pub folders: BTreeMap<BString, Found>,
    pub unreadable: Vec<(BString, io::Error)>,
}

impl Listing {
    /// `extra` are paths to take in although they may be ignored.
    pub fn of(store: &Store, extra: Vec<BString>, now: SystemTime) -> Result<Self> {
        let mut listing = Self::default();
        let has_extra = !extra.is_empty();
        // Git looks for untracked files on one core, so the tracked ones are examined meanwhile.
        let (tracked, untracked) = std::thread::scope(|scope| {
            let looking = scope.spawn(|| names_in(store, b"", UNTRACKED));
            let tracked =
                names_in(store, b"", TRACKED).and_then(|paths| listing.add_all(store, paths, now));
            (tracked, looking.join())
        });
        tracked?;
        let mut paths =
            untracked.map_err(|_| anyhow!("the search for untracked files has panicked"))??;
        paths.extend(extra);
        listing.add_all(store, paths, now)?;
        if has_extra {
            listing.files.sort_by(|a, b| a.path.cmp(&b.path));
            listing.files.dedup_by(|a, b| a.path == b.path);
        }
        Ok(listing)
    }

    /// Adds `paths`, and the files of the repositories among them.
    fn add_all(&mut self, store: &Store, mut paths: Vec<BString>, now: SystemTime) -> Result<()> {
        while !paths.is_empty() {
            ensure!(
                self.files.len() + paths.len() <= MAX_FILES,
                "the project has more than {MAX_FILES} files that git does not ignore"
            );
            self.keep_those_in_folders(&store.project, &mut paths, now);
            let repositories = self.add(&store.project, paths, now);
            paths = Vec::new();
            for repository in repositories {
                if store.has_repository(&repository) {
                    paths.extend(names_in(
                        store,
                        &repository,
                        &[TRACKED, UNTRACKED].concat(),
                    )?);
                }
            }
        }
        Ok(())
    }

    /// Git still lists a tracked file whose folder has become a link, which may lead anywhere.
    fn keep_those_in_folders(&mut self, root: &Path, paths: &mut Vec<BString>, now: SystemTime) {
        let mut last_folder = BString::default();
        paths.retain(|path| {
            let folder = folder_of(path);
            if folder == last_folder {
                return true;
            }
            let is_folder = self.add_folder(root, folder, now);
            if is_folder {
                last_folder = folder.into();
            }
            is_folder
        });
    }

    fn add_folder(&mut self, root: &Path, folder: &[u8], now: SystemTime) -> bool {
        if folder.is_empty() || self.folders.contains_key(folder.as_bstr()) {
            return true;
        }
        if !self.add_folder(root, folder_of(folder), now) {
            return false;
        }
        let Ok(metadata) = root.join(folder.to_path_lossy()).symlink_metadata() else {
            return false;
        };
        match Found::new(&metadata, now) {
            Some(found) if found.kind == GIT_FOLDER => {
                self.folders.insert(folder.into(), found);
                true
            }
            _ => false,
        }
    }

    /// Returns the paths that are folders.
    fn add(&mut self, root: &Path, paths: Vec<BString>, now: SystemTime) -> Vec<BString> {
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        let share = paths.len().div_ceil(threads).max(MIN_FILES_PER_THREAD);
        let mut states: Vec<io::Result<Option<Found>>> = paths.iter().map(|_| Ok(None)).collect();
        std::thread::scope(|scope| {
            for (paths, states) in paths.chunks(share).zip(states.chunks_mut(share)) {
                scope.spawn(move || {
                    for (path, state) in paths.iter().zip(states) {
                        *state = root
                            .join(path.to_path_lossy())
                            .symlink_metadata()
                            .map(|metadata| Found::new(&metadata, now));
                    }
                });
            }
        });

        let mut folders = Vec::new();
        self.files.reserve(paths.len());
        for (path, state) in paths.into_iter().zip(states) {
            match state {
                Ok(Some(found)) if found.kind == GIT_FOLDER => folders.push(path),
                Ok(Some(found)) => self.files.push(Found { path, ..found }),
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    self.unreadable.push((path, error))
                }
                _ => {}
            }
        }
        folders
    }
}

pub fn folder_of(path: &[u8]) -> &[u8] {
    path.rsplit_once_str("/").map_or(b"", |(folder, _)| folder)
}

/// What the repository in `folder` lists, as paths from the project's root. A repository within it
/// is one name.
pub fn names_in(store: &Store, folder: &[u8], kinds: &[&str]) -> Result<Vec<BString>> {
    let work_tree = store.project.join(folder.to_path_lossy());
    let mut command = store.git_in_project(folder, &work_tree, &["ls-files", "-z"]);
    command.args(kinds);
    let output = run(command, b"")?;
    let mut names = Vec::new();
    for name in output.split_str("\0").filter(|name| !name.is_empty()) {
        let name = name.strip_suffix(b"/").unwrap_or(name);
        names.push(if folder.is_empty() {
            name.into()
        } else {
            BString::from([folder, name].join(&b'/'))
        });
    }
    // A file with a conflict is listed once for each side.
    names.dedup();
    Ok(names)
}

impl Store {
    /// Git with the user's settings and the repository in `folder`, for the files in `work_tree`.
    /// Where a command has destroyed that repository, git is given one that tracks nothing.
    pub(super) fn git_in_project(
        &self,
        folder: &[u8],
        work_tree: &Path,
        arguments: &[&str],
    ) -> Command {
        let mut repository = self.project.join(folder.to_path_lossy()).join(".git");
        let mut command = git();
        if !is_repository(&repository) {
            repository.clone_from(&self.folder);
            command.env("GIT_INDEX_FILE", self.folder.join("no-index"));
        }
        command
            .current_dir(work_tree)
            .env("GIT_DIR", repository)
            .env("GIT_WORK_TREE", work_tree)
            .args(arguments);
        command
    }
}

/// A worktree or a submodule has a file that names its repository.
fn is_repository(dot_git: &Path) -> bool {
    let pointer = pi::fs::read_text(dot_git)
        .ok()
        .flatten()
        .unwrap_or_default();
    match pointer.strip_prefix("gitdir:") {
        Some(folder) => dot_git
            .with_file_name("")
            .join(folder.trim())
            .join("HEAD")
            .exists(),
        None => ["HEAD", "objects", "refs"]
            .iter()
            .all(|name| dot_git.join(name).exists()),
    }
}

impl Found {
    /// `None` for a pipe, a socket or a device.
    fn new(metadata: &Metadata, now: SystemTime) -> Option<Self> {
        let permissions = permissions(metadata);
        let kind = match metadata.file_type() {
            kind if kind.is_symlink() => GIT_LINK,
            kind if kind.is_dir() => GIT_FOLDER,
            kind if kind.is_file() && permissions & 0o100 != 0 => GIT_EXECUTABLE,
            kind if kind.is_file() => GIT_FILE,
            _ => return None,
        };
        let (changed, identity) = last_change(metadata);
        let stamp = hash((changed, identity, metadata.len(), metadata.modified().ok()));
        // Some file systems count whole seconds, or two.
        let tick = if changed.subsec_nanos() == 0 {
            Duration::from_secs(2)
        } else {
            Duration::from_millis(20)
        };
        let is_settled = SystemTime::UNIX_EPOCH + changed + tick < now;
        Some(Self {
            path: BString::default(),
            kind,
            permissions,
            size: metadata.len(),
            stamp: is_settled.then_some(stamp),
        })
    }
}

/// The time of the last change that no program can set back, and the file's inode.
#[cfg(unix)]
pub fn last_change(metadata: &Metadata) -> (Duration, u64) {
    use std::os::unix::fs::MetadataExt;
    (
        Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32),
        metadata.ino(),
    )
}

#[cfg(not(unix))]
pub fn last_change(metadata: &Metadata) -> (Duration, u64) {
    let modified = metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH);
    (
        modified
            .duration_since(SystemTime::UNIX_EPOCH)
            .unwrap_or_default(),
        0,
    )
}

#[cfg(unix)]
pub fn permissions(metadata: &Metadata) -> u32 {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o7777
}

#[cfg(not(unix))]
pub fn permissions(_: &Metadata) -> u32 {
    0o644
}
