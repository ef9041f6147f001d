//! What the footer shows.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::Line;
use crate::data::message::Usage;
use crate::data::model::{Model, ThinkingLevel};
use crate::engine::provider::Route;
use crate::engine::{Context, ContextUsage};
use crate::plain::{fs, text};

/// How much of a commit's id is shown, which is as much as git shows.
const SHORT_ID_LENGTH: usize = 7;

/// What the usual footer shows, as [`View::footer`](super::View::footer) has it for any component.
/// It is read when something happens, so that a frame need not.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct FooterData {
    /// The working folder, with `~` for the home folder.
    pub folder: String,
    /// Git's branch, or the short id of a detached commit.
    pub branch: Option<String>,
    /// The session's name.
    pub session_name: Option<String>,
    /// The tokens and the cost of the whole session.
    pub usage: Usage,
    /// Whether `usage` is still empty, because the session is long. It is filled in once
    /// [`Session::stats`](crate::session::Session::stats) has been called.
    pub is_counting: bool,
    /// How full the context window is.
    pub context: Option<ContextUsage>,
    /// The selected model.
    pub model: Option<Arc<Model>>,
    /// Its thinking level.
    pub thinking: ThinkingLevel,
    /// Where the last request went, if that model is a virtual one.
    pub route: Option<Route>,
    statuses: Vec<Line<'static>>,
    are_statuses_read: Arc<AtomicBool>,
}

impl FooterData {
    /// The data of this session now, without statuses. It is for a front end.
    pub fn read(context: &Context) -> anyhow::Result<Self> {
        let session = context.session()?;
        let stats = session.stats_if_quick();
        Ok(Self {
            folder: abbreviate_home(context.cwd()),
            branch: git_branch(context.cwd()),
            session_name: session.name(),
            usage: stats.unwrap_or_default().usage,
            is_counting: stats.is_none(),
            context: context.context_usage(),
            model: context.model(),
            thinking: context.thinking_level(),
            route: context.route(),
            ..Self::default()
        })
    }

    /// This data with the statuses of one frame. It is for a front end.
    #[must_use]
    pub fn with_statuses(&self, statuses: Vec<Line<'static>>) -> Self {
        Self {
            statuses,
            are_statuses_read: Arc::default(),
            ..self.clone()
        }
    }

    /// The status of each extension. If no component reads them, they get a line of their own below
    /// a custom footer.
    pub fn statuses(&self) -> &[Line<'static>] {
        self.are_statuses_read.store(true, Ordering::Relaxed);
        &self.statuses
    }

    /// The statuses, unless a component has read them. It is for a front end.
    pub fn unread_statuses(&self) -> &[Line<'static>] {
        if self.are_statuses_read.load(Ordering::Relaxed) {
            &[]
        } else {
            &self.statuses
        }
    }
}

/// Writes `folder` with `~` for the home folder.
fn abbreviate_home(folder: &Path) -> String {
    let mut shown = folder.to_owned();
    if let Some(home) = std::env::home_dir()
        && let Ok(relative) = folder.strip_prefix(home)
    {
        shown = Path::new("~").join(relative);
    }
    // Going through the components drops the slash that the home folder itself would end in.
    shown.components().as_path().display().to_string()
}

/// Returns the branch, or the short id of a detached commit. This reads git's files, because
/// running git could run programs that the repository's own configuration names.
fn git_branch(cwd: &Path) -> Option<String> {
    let root = cwd
        .ancestors()
        .find(|folder| folder.join(".git").exists())?;
    let mut git_dir = root.join(".git");
    // In a worktree or a submodule, `.git` is a file that names the real folder.
    if let Ok(Some(text)) = fs::read_text(&git_dir)
        && let Some(target) = text.strip_prefix("gitdir:")
    {
        git_dir = root.join(target.trim());
    }
    let head = fs::read_text(&git_dir.join("HEAD")).ok().flatten()?;
    match head.trim().strip_prefix("ref: refs/heads/") {
        Some(branch) => Some(branch.into()),
        None => Some(text::head(&head, SHORT_ID_LENGTH).into()),
    }
}
