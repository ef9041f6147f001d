//! Tells whether a removal takes a file that nothing can bring back: one that is in no snapshot, is
//! not generated, and was not made by the agent.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use pi::environment::{FileKind, Files, Metadata};
use pi::prelude::*;
use pi::tokio::time::timeout_at;

use super::files::Transfer;
use super::memory::Memory;
use super::places::Places;
use super::removed::{self, Removed};
use super::{generated, git};
use crate::shell::{Invocation, Script};
use crate::undo::{self, MAX_FILE_BYTES};

/// How long the searches for one call may take. What is left then is asked about.
const TIME_LIMIT: Duration = Duration::from_secs(3);

/// How many paths git is asked about at once.
const BATCH_SIZE: usize = 500;

struct Loss {
    path: PathBuf,
    reason: &'static str,
}

impl Loss {
    fn new(path: &Path, reason: &'static str) -> Self {
        Self {
            path: path.into(),
            reason,
        }
    }
}

const MOVED: &str = "it was moved from a place that is not recorded";
const UNCHECKED: &str = "it could not be checked in full";

/// The search for losses in one call.
pub struct Losses<'a> {
    places: &'a Places,
    memory: &'a Memory,
    recorded_folder: Option<PathBuf>,
    deadline: Instant,
}

impl<'a> Losses<'a> {
    pub fn new(places: &'a Places, memory: &'a Memory, ctx: &Context) -> Result<Self> {
        Ok(Self {
            places,
            memory,
            recorded_folder: undo::recorded_folder(ctx)?,
            deadline: Instant::now() + TIME_LIMIT,
        })
    }

    fn files(&self) -> &dyn Files {
        self.places.files()
    }

    /// Takes the commands of a script in their order, so that it can follow a move.
    pub async fn harm(&self, command: &Invocation, script: &Script) -> Option<String> {
        if command.has(&["--help", "--dry-run"]) {
            return None;
        }
        if command.program == "mv" {
            self.note_moves(command).await;
        }
        let mut removed = removed::by(command, script);
        // These get a question of their own, which a `write:` rule answers.
        removed.retain(|removed| {
            !self.places.holds_credentials(&removed.path) || self.files().is_dir(&removed.path)
        });
        let loss = self.first_loss(&removed, command).await?;
        let path = loss.path.strip_prefix(self.places.project());
        let path = path.unwrap_or(&loss.path);
        Some(format!(
            "may remove what /undo cannot bring back, such as `{}`: {}",
            path.display(),
            loss.reason
        ))
    }

    async fn note_moves(&self, command: &Invocation) {
        let Some(transfer) = Transfer::of(command) else {
            return;
        };
        let Ok(destination) = self.files().resolve(&command.path(transfer.destination)) else {
            return;
        };
        let is_into_folder = self.files().is_dir(&destination);
        for word in transfer.sources {
            let sources = removed::of_word(command, &command.cwd, word);
            if self.first_loss(&sources, command).await.is_none() {
                continue;
            }
            if !is_into_folder {
                self.memory.note_move(destination.clone());
                continue;
            }
            for source in sources {
                if let Some(name) = source.path.file_name() {
                    self.memory.note_move(destination.join(name));
                }
            }
        }
    }

    async fn first_loss(&self, removed: &[Removed], command: &Invocation) -> Option<Loss> {
        let mut unchecked = Vec::new();
        for removed in removed {
            if let Some(loss) = self.search(removed, &mut unchecked, command).await {
                return Some(loss);
            }
        }
        self.first_ignored(&mut unchecked, command).await
    }

    /// Adds to `unchecked` the files that are recorded unless git ignores them.
    async fn search(
        &self,
        removed: &Removed,
        unchecked: &mut Vec<PathBuf>,
        command: &Invocation,
    ) -> Option<Loss> {
        let root = self.files().resolve(&removed.path).ok()?;
        let moved = self.memory.moved();
        if removed.names.is_empty()
            && let Some(path) = moved.iter().find(|path| path.starts_with(&root))
        {
            return Some(Loss::new(path, MOVED));
        }
        let kind = self.files().metadata(&root).ok()?.kind;
        // Where nobody expects an undo, removing a file by its name is ordinary work.
        if removed.is_named && kind == FileKind::File && !self.is_recorded(&root) {
            return None;
        }
        let is_in_repository = self.files().exists(&self.places.project().join(".git"));
        if !self.may_hold_work(&root, is_in_repository) {
            return None;
        }

        let mut pending = vec![(root.clone(), kind)];
        while let Some((path, kind)) = pending.pop() {
            if Instant::now() > self.deadline {
                return Some(Loss::new(&removed.path, UNCHECKED));
            }
            let is_history = kind == FileKind::Folder && path.ends_with(".git");
            if kind == FileKind::Folder && !is_history {
                if path == self.places.project()
                    || !generated::is_folder(&path, is_in_repository, self.files())
                {
                    for entry in self.files().read_dir(&path).unwrap_or_default() {
                        pending.push((path.join(entry.name), entry.kind));
                    }
                }
                continue;
            }
            if kind == FileKind::Link || !self.is_taken(&path, &root, removed) {
                continue;
            }
            let Some(metadata) = self.metadata_of_work(&path) else {
                continue;
            };
            let reason = if is_history {
                "a repository's history is not recorded"
            } else if !self.is_recorded(&path) {
                self.why_nothing_is_recorded(is_in_repository)
            } else if moved.iter().any(|folder| path.starts_with(folder)) {
                MOVED
            } else if metadata.size > MAX_FILE_BYTES {
                "it is too large to be recorded"
            } else {
                unchecked.push(path);
                if unchecked.len() >= BATCH_SIZE
                    && let Some(loss) = self.first_ignored(unchecked, command).await
                {
                    return Some(loss);
                }
                continue;
            };
            return Some(Loss::new(&path, reason));
        }
        None
    }

    /// Other questions cover what is outside the project, and git's own files.
    fn may_hold_work(&self, path: &Path, is_in_repository: bool) -> bool {
        let project = self.places.project();
        let Ok(within) = path.strip_prefix(project) else {
            return false;
        };
        if within.starts_with(".git") || self.places.is_temporary(path) {
            return false;
        }
        let mut folders = path
            .ancestors()
            .skip(1)
            .take_while(|folder| folder.starts_with(project) && *folder != project);
        !folders.any(|folder| generated::is_folder(folder, is_in_repository, self.files()))
    }

    /// Whether the removal that starts at `root` takes this file below it.
    fn is_taken(&self, path: &Path, root: &Path, removed: &Removed) -> bool {
        let within = path.strip_prefix(root).unwrap_or(path);
        if let Some(original) = &removed.original {
            return !self.files().exists(&original.join(within));
        }
        let mut names = within.iter().chain(root.file_name());
        removed.names.is_empty()
            || names.any(|name| removed.names.iter().any(|glob| glob.is_match(name)))
    }

    /// `None` if the file is empty, generated, or the agent's own.
    fn metadata_of_work(&self, path: &Path) -> Option<Metadata> {
        let metadata = self.files().metadata(path).ok()?;
        let is_empty = metadata.kind != FileKind::Folder && metadata.size == 0;
        let is_new = metadata
            .created
            .is_some_and(|created| self.memory.was_working_at(created));
        if is_empty || is_new || generated::is_file(path, self.files()) {
            return None;
        }
        Some(metadata)
    }

    fn is_recorded(&self, path: &Path) -> bool {
        let folder = self.recorded_folder.as_ref();
        folder.is_some_and(|folder| path.starts_with(folder))
    }

    fn why_nothing_is_recorded(&self, is_in_repository: bool) -> &'static str {
        if self.places.includes_home() {
            "there is no undo in the home folder"
        } else if is_in_repository {
            "undo is off for this project"
        } else {
            "there is no undo in a project without git"
        }
    }

    /// Empties `paths`.
    async fn first_ignored(&self, paths: &mut Vec<PathBuf>, command: &Invocation) -> Option<Loss> {
        let paths = std::mem::take(paths);
        let first = paths.first()?;
        let asking = git::first_ignored(&paths, self.places.project(), &command.environment);
        match timeout_at(self.deadline.into(), asking).await {
            Ok(Ok(ignored)) => Some(Loss::new(&ignored?, "git ignores it")),
            _ => Some(Loss::new(first, UNCHECKED)),
        }
    }
}
