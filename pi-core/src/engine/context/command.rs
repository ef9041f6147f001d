//! What a command can do besides: wait for the agent, and replace the session.

use std::ops::Deref;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

use super::{Context, Task};
use crate::data::config::Config;
use crate::engine::events::RunOutcome;
use crate::engine::{Change, navigation, run};
use crate::plain::fs::expand_home;

/// A [`Context`] with control over the session. Only commands get one, because a tool or a handler
/// is part of the run that these calls wait for or end.
///
/// A call that replaces the session gives the new context, or `None` if a handler cancelled the
/// change. This one is stale from then on.
#[derive(Clone)]
pub struct CommandContext(pub(crate) Context);

/// Where the copy of a forked session ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ForkPosition {
    /// Before the entry, which must be a message from the user.
    Before,
    /// With the entry.
    At,
}

/// What to do with the branch that a move in the tree leaves.
#[derive(Debug, Clone, Default)]
pub struct Navigation {
    /// Whether to carry a summary of it over.
    pub summarize: bool,
    /// What the summary should concentrate on.
    pub instructions: Option<String>,
    /// A label for the summary's entry, or without a summary for the target.
    pub label: Option<String>,
}

/// What came of a move in the tree.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Navigated {
    /// If the target was a prompt, its text: the conversation is now just before it.
    pub editor_text: Option<String>,
}

impl Deref for CommandContext {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.0
    }
}

impl CommandContext {
    /// Waits until the agent is idle, and says how the last run went.
    pub async fn wait_for_idle(&self) -> Result<RunOutcome> {
        self.live()?.work_id().ensure_outside()?;
        Ok(self.conversation.activity.idle().await)
    }

    /// Starts an empty session, whose header names `parent` as the file that it came from.
    pub async fn new_session(&self, parent: Option<PathBuf>) -> Result<Option<Self>> {
        self.change(Change::New { parent }).await
    }

    /// Continues in a new session that has this one's entries up to the given one.
    pub async fn fork(&self, entry_id: &str, position: ForkPosition) -> Result<Option<Self>> {
        self.change(Change::Fork {
            entry_id: entry_id.into(),
            position,
        })
        .await
    }

    /// Continues the session in this file.
    pub async fn switch_session(&self, path: &Path) -> Result<Option<Self>> {
        let path = self.cwd().join(expand_home(path));
        self.change(Change::Switch(path)).await
    }

    /// Once the agent is idle, reads settings and resources again and gives every extension fresh
    /// state. The conversation stays. If anything cannot be read or built, nothing changes.
    ///
    /// If the code of extensions has changed, a rebuilt binary takes over. This then gives an
    /// error: pass it on with `?`, and the command ends there as a success.
    pub async fn reload(&self) -> Result<Self> {
        self.change(Change::Reload)
            .await?
            .context("the reload was cancelled")
    }

    /// Once the agent is idle, moves the conversation to another entry of this session's tree.
    pub async fn navigate_tree(
        &self,
        entry_id: &str,
        navigation: Navigation,
    ) -> Result<Option<Navigated>> {
        let target = entry_id.to_owned();
        let navigate = |conversation| async move {
            navigation::navigate(&conversation, target, navigation).await
        };
        run::maintain(&self.conversation, navigate).await
    }

    async fn change(&self, change: Change) -> Result<Option<Self>> {
        let old = self.live()?.clone();
        old.work_id().ensure_outside()?;
        let program = &self.services().program;
        program.steps.ensure_not_aborted()?;
        let host = program.host()?;
        // It is a task of its own, so that dropping the command cannot leave the agent between two
        // sessions.
        let changing = program
            .executor
            .spawn(async move { host.change(old, change).await });
        let new = Task::new(changing).await?;
        Ok(new.map(|conversation| Self(conversation.context(self.extension))))
    }
}

impl Context {
    /// Builds what has changed now, and has the session [reloaded](CommandContext::reload) once the
    /// agent is idle. A tool or a handler may await this.
    pub async fn request_reload(&self) -> Result<()> {
        let program = &self.live()?.services.program;
        if program.host()?.rebuild(self.conversation.root()).await? {
            program.request_restart();
            return Ok(());
        }
        let context = CommandContext(self.root());
        program.executor.spawn(async move {
            if let Err(error) = context.reload().await {
                context
                    .conversation
                    .report(context.extension, "reload", &error);
            }
        });
        Ok(())
    }

    /// The configuration as a reload would read it now. If the project has got files of its own,
    /// the user is asked whether to trust it.
    pub async fn read_config(&self) -> Result<Config> {
        let host = self.live()?.services.program.host()?;
        host.read_config(self.cwd()).await
    }
}
