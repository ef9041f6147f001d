//! Tells whether a removal takes a file that nothing can bring back: one that is in no snapshot, is
//! not generated, and was not made by the agent.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use pi::environment::{FileKind, Files, Metadata};
use pi::prelude::*;

use super::memory::Memory;
use super::places::Places;
use super::removed::{self, Removed};
use crate::generated;
use crate::shell::{Invocation, Script};
use crate::undo::{self, MAX_FILE_BYTES, Undo};

/// How long the searches for one call may take. What is left then is asked about.
const TIME_LIMIT: Duration = Duration::from_secs(3);

/// How many paths git is asked about at once.
const BATCH_SIZE: usize = 2_000;

/// With more unrecorded files than this, a folder that is moved is remembered as a whole.
const MAX_MOVED_FILES: usize = 100;

const MOVED: &str = "it was moved from a place that is not recorded";
const TIMED_OUT: &str = "it has too many files to check";

struct Loss {
    path: PathBuf,
    reason: &'static str,
}

/// What has been found below one path.
#[derive(Default)]
struct Search {
    losses: Vec<Loss>,
    /// The files that a snapshot holds unless git ignores them. Git has not been asked yet.
    candidates: Vec<PathBuf>,
    /// One of the files that a snapshot would hold.
    recorded: Option<PathBuf>,
}

impl Search {
    fn add(&mut self, path: PathBuf, reason: &'static str) {
        self.losses.push(Loss { path, reason });
    }
}

/// The search for losses in one call.
pub struct Losses<'a> {
    places: &'a Places,
    memory: &'a Memory,
    ctx: &'a Context,
    /// It is found on first use, since most commands remove nothing.
    undo: OnceLock<Option<Box<dyn Undo>>>,
    /// For each folder that has been judged, whether it is generated.
    generated_folders: HashMap<PathBuf, bool>,
    deadline: Instant,
}

impl<'a> Losses<'a> {
    pub fn new(places: &'a Places, memory: &'a Memory, ctx: &'a Context) -> Self {
        Self {
            places,
            memory,
            ctx,
            undo: OnceLock::new(),
            generated_folders: HashMap::new(),
            deadline: Instant::now() + TIME_LIMIT,
        }
    }

    fn undo(&self) -> Option<&dyn Undo> {
        self.undo.get_or_init(|| undo::find(self.ctx)).as_deref()
    }

    fn files(&self) -> &'a dyn Files {
        self.places.files()
    }

    /// Takes the commands of a script in their order, so that it can follow a move.
    pub async fn harm(&mut self, command: &Invocation, script: &Script) -> Option<String> {
        if command.has(&["--help", "--dry-run"]) {
            return None;
        }
        let git = command.git_subcommand();
        let subcommand = git.as_ref().unwrap_or(command);
        if subcommand.program == "mv" {
            self.note_moves(subcommand).await;
        }
        let loss = self.first_loss(removed::by(command, script)).await?;
        let path = loss.path.strip_prefix(self.places.project());
        let path = path.unwrap_or(&loss.path);
        Some(format!(
            "may remove what /undo cannot bring back, such as `{}`: {}",
            path.display(),
            loss.reason
        ))
    }

    async fn first_loss(&mut self, removals: Vec<Removed>) -> Option<Loss> {
        let mut search = Search::default();
        let mut are_all_named_files = true;
        for removed in removals {
            let is_folder = self.files().is_dir(&removed.path);
            // Such a file gets a question of its own, which a `write:` rule answers.
            if !is_folder && self.places.holds_credentials(&removed.path) {
                continue;
            }
            are_all_named_files &= removed.is_named && !is_folder;
            self.search(&removed, 1, &mut search).await;
            if !search.losses.is_empty() {
                break;
            }
        }
        self.ask_git(&mut search).await;
        if search.losses.is_empty()
            && !are_all_named_files
            && let Some(path) = search.recorded.take()
            && !self.ensure_snapshot().await
        {
            search.add(path, "the project's files could not be recorded");
        }
        search.losses.into_iter().next()
    }

    async fn ensure_snapshot(&mut self) -> bool {
        let Some(undo) = self.undo() else {
            return false;
        };
        let started = Instant::now();
        let has_snapshot = undo.ensure_snapshot().await.unwrap_or(false);
        // A project's first snapshot takes seconds, which are not the search's.
        self.deadline += started.elapsed();
        has_snapshot
    }

    async fn note_moves(&mut self, command: &Invocation) {
        let mut search = Search::default();
        let mut destinations = HashMap::new();
        for (source, destination) in removed::moves(command) {
            if let Ok(root) = self.files().resolve(&source.path) {
                destinations.insert(root, destination);
                self.search(&source, MAX_MOVED_FILES, &mut search).await;
            }
        }
        self.ask_git(&mut search).await;
        if search.losses.len() >= MAX_MOVED_FILES {
            for destination in destinations.into_values() {
                self.memory.note_move(destination);
            }
            return;
        }
        for loss in search.losses {
            for root in loss.path.ancestors() {
                if let Some(destination) = destinations.get(root)
                    && let Ok(within) = loss.path.strip_prefix(root)
                {
                    self.memory
                        .note_move(destination.iter().chain(within).collect());
                }
            }
        }
    }

    /// Stops once `search` has `max_losses`.
    async fn search(&mut self, removed: &Removed, max_losses: usize, search: &mut Search) {
        let Ok(root) = self.files().resolve(&removed.path) else {
            return;
        };
        if removed.names.is_empty() {
            for path in self.memory.moved_within(&root) {
                search.add(path, MOVED);
            }
        }
        let Ok(Metadata { kind, .. }) = self.files().metadata(&root) else {
            return;
        };
        // Where nobody expects an undo, removing a file by its name is ordinary work.
        if removed.is_named && kind == FileKind::File && !self.is_recorded(&root) {
            return;
        }
        if !self.is_users_place(&root).await {
            return;
        }
        // A script may have rewritten the files in a folder of the user's, which then look new.
        let takes_users_folder = kind == FileKind::Folder
            && removed.takes_all()
            && !self.memory.is_agents(&root, self.files());

        let own_history = self.places.project().join(".git");
        let mut pending = vec![(root.clone(), kind)];
        while search.losses.len() < max_losses
            && let Some((path, kind)) = pending.pop()
        {
            if Instant::now() > self.deadline {
                search.add(root, TIMED_OUT);
                break;
            }
            if kind == FileKind::Folder && !path.ends_with(".git") {
                if !self.is_generated_folder(&path).await {
                    for entry in self.files().read_dir(&path).unwrap_or_default() {
                        pending.push((path.join(entry.name), entry.kind));
                    }
                }
                // An abort gets its turn between folders.
                pi::tokio::task::yield_now().await;
            } else if kind != FileKind::Link
                && path != own_history
                && removed.takes(&path, &root, self.files())
                && (takes_users_folder || !self.memory.is_agents(&path, self.files()))
            {
                self.judge_file(path, search);
                if search.candidates.len() >= BATCH_SIZE {
                    self.ask_git(search).await;
                }
            }
        }
    }

    /// `path` is a file, or a repository's `.git`.
    fn judge_file(&self, path: PathBuf, search: &mut Search) {
        let Ok(metadata) = self.files().metadata(&path) else {
            return;
        };
        if metadata.kind == FileKind::Folder {
            search.add(path, "a repository's history is not recorded");
            return;
        }
        if metadata.size == 0 || generated::is_file(&path, self.files()) {
            return;
        }
        if !self.is_recorded(&path) {
            search.add(path, self.why_nothing_is_recorded());
        } else if self.memory.was_moved(&path) {
            search.add(path, MOVED);
        } else if metadata.size > MAX_FILE_BYTES {
            search.add(path, "it is too large to be recorded");
        } else {
            search.candidates.push(path);
        }
    }

    async fn ask_git(&self, search: &mut Search) {
        let candidates = std::mem::take(&mut search.candidates);
        let Some(first) = candidates.first().cloned() else {
            return;
        };
        let Some(undo) = self.undo() else {
            return;
        };
        match undo.ignored(candidates).await {
            Ok(ignored) if ignored.is_empty() => search.recorded = Some(first),
            Ok(ignored) => {
                for path in ignored {
                    search.add(path, "git ignores it");
                }
            }
            Err(_) => search.add(first, "git cannot tell whether it is recorded"),
        }
    }

    /// Other questions cover what is outside the project, and git's own files.
    async fn is_users_place(&mut self, path: &Path) -> bool {
        let project = self.places.project();
        let Ok(within) = path.strip_prefix(project) else {
            return false;
        };
        if within.starts_with(".git") || self.places.is_temporary(path) {
            return false;
        }
        for folder in path.ancestors().skip(1) {
            if folder.starts_with(project) && self.is_generated_folder(folder).await {
                return false;
            }
        }
        true
    }

    async fn is_generated_folder(&mut self, folder: &Path) -> bool {
        if let Some(&is_generated) = self.generated_folders.get(folder) {
            return is_generated;
        }
        let is_generated = self.looks_generated(folder).await;
        self.generated_folders.insert(folder.into(), is_generated);
        is_generated
    }

    async fn looks_generated(&self, folder: &Path) -> bool {
        if folder == self.places.project() {
            return false;
        }
        if generated::is_folder(folder, self.files()) {
            return true;
        }
        let Some(undo) = self.undo() else {
            return false;
        };
        if !generated::is_output_if_ignored(folder) {
            return false;
        }
        let ignored = undo.ignored(vec![folder.into()]).await;
        ignored.is_ok_and(|ignored| !ignored.is_empty())
    }

    fn is_recorded(&self, path: &Path) -> bool {
        let undo = self.undo();
        undo.is_some_and(|undo| path.starts_with(undo.folder()))
    }

    fn why_nothing_is_recorded(&self) -> &'static str {
        if self.places.includes_home() {
            "there is no undo in the home folder"
        } else if self.files().exists(&self.places.project().join(".git")) {
            "undo is off for this project"
        } else {
            "there is no undo in a project without git"
        }
    }
}
