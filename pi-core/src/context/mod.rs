//! What an extension can read and do.

mod actions;
mod bus;
mod command;
mod programs;
mod registrations;
mod tool;

use std::any::TypeId;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;

pub use self::actions::{Delivery, Question, Task};
pub(crate) use self::bus::BusListener;
pub use self::bus::Subscription;
pub use self::command::{CommandContext, ForkPosition, Navigated, Navigation};
pub use self::tool::ToolContext;
use crate::config::Config;
use crate::model::{Model, Models, ThinkingLevel};
use crate::registry::Registry;
use crate::resources::Resources;
use crate::runtime::Runtime;
use crate::session::Session;
use crate::ui::{Mode, Ui};
use crate::{CancellationToken, Extension};

/// An extension's handle on the current session. It is cheap to clone.
///
/// After a new session, a switch, a fork or a reload, it is stale: each call that returns a
/// `Result` then fails, and the others describe the session that is gone.
#[derive(Clone)]
pub struct Context {
    pub(crate) runtime: Arc<Runtime>,
    pub(crate) extension: &'static Extension,
}

impl std::fmt::Debug for Context {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Context")
            .field("extension", &self.extension.name())
            .finish_non_exhaustive()
    }
}

/// How full the model's context window is.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ContextUsage {
    /// The provider's count at the latest reply, and an estimate of what it has not counted.
    pub tokens: u64,
    /// The size of the window.
    pub context_window: u64,
    /// The first as a percentage of the second.
    pub percent: f64,
}

impl Context {
    /// Dialogs and notices.
    pub fn ui(&self) -> Ui<'_> {
        Ui(self)
    }

    /// How the agent is being run.
    pub fn mode(&self) -> Mode {
        self.runtime.shared.frontend.mode()
    }

    /// Whether somebody can answer dialogs.
    pub fn has_ui(&self) -> bool {
        self.runtime.shared.frontend.has_ui()
    }

    /// The session's working folder, which need not be the process's. Join relative paths to it.
    pub fn cwd(&self) -> &Path {
        self.runtime.config.cwd()
    }

    /// The folders and all settings.
    pub fn config(&self) -> &Config {
        &self.runtime.config
    }

    /// Whether the project's own settings and resources are in use.
    pub fn is_project_trusted(&self) -> bool {
        self.config().project_dir().is_some()
    }

    /// The session, for reading.
    pub fn session(&self) -> Result<&Session> {
        Ok(&self.live()?.session)
    }

    /// The folder of this working folder's session files.
    pub fn session_folder(&self) -> Option<PathBuf> {
        crate::agent::session_folder(&self.runtime.shared.options, self.config())
    }

    /// The providers and their models.
    pub fn models(&self) -> &Models {
        &self.runtime.models
    }

    /// The values that are masked in all that goes to a model or a session.
    pub fn secrets(&self) -> &crate::secrets::Secrets {
        &self.runtime.secrets
    }

    /// The selected model.
    pub fn model(&self) -> Option<Arc<Model>> {
        self.runtime.model().ok()
    }

    /// The models that `--models` or `enabledModels` pick out for cycling. Empty if neither is set.
    pub fn scoped_models(&self) -> Vec<Arc<Model>> {
        self.runtime.scoped_models()
    }

    /// The thinking level, as far as the model offers it.
    pub fn thinking_level(&self) -> ThinkingLevel {
        self.runtime.selection.lock().thinking()
    }

    /// Whether no run, compaction or move in the tree is under way.
    pub fn is_idle(&self) -> bool {
        self.runtime.activity.is_idle()
    }

    /// Whether steering or follow-up messages are waiting.
    pub fn has_pending_messages(&self) -> bool {
        self.runtime.activity.has_queued()
    }

    /// How full the context window is, if a model is selected.
    pub fn context_usage(&self) -> Option<ContextUsage> {
        let (tokens, context_window) =
            (self.runtime.context_tokens(), self.model()?.context_window);
        Some(ContextUsage {
            tokens,
            context_window,
            percent: 100.0 * tokens as f64 / context_window.max(1) as f64,
        })
    }

    /// The system prompt that the next request would have.
    pub fn system_prompt(&self) -> String {
        self.runtime.system_prompt()
    }

    /// The system prompt that an agent with only these tools would have, without what handlers add.
    pub fn system_prompt_for(&self, tools: &[&crate::Tool]) -> String {
        self.resources().system_prompt(tools, self.cwd())
    }

    /// The instructions, skills and templates that are loaded.
    pub fn resources(&self) -> Arc<Resources> {
        self.runtime.resources.read().clone()
    }

    /// What the binary's extensions declare.
    pub fn registry(&self) -> &Registry {
        &self.runtime.shared.registry
    }

    /// A token that is cancelled by the next abort, or when the session ends.
    ///
    /// An abort drops a running tool or handler in any case. The token is for work that outlives
    /// the future, such as a thread.
    pub fn cancellation(&self) -> CancellationToken {
        self.runtime.activity.token().child_token()
    }

    /// Whether this context's session has been replaced, reloaded or ended.
    pub fn is_stale(&self) -> bool {
        self.runtime.is_retired()
    }

    pub(crate) fn live(&self) -> Result<&Arc<Runtime>> {
        self.runtime.ensure_live().map(|()| &self.runtime)
    }

    /// This extension's one value of type `T`, which `make` makes the first time.
    pub(crate) fn slot<T: Clone + Send + 'static>(
        &self,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let (key, slots) = (
            (self.extension.name(), TypeId::of::<T>()),
            &self.live()?.slots,
        );
        if let Some(known) = slots
            .lock()
            .get(&key)
            .and_then(|value| value.downcast_ref::<T>())
        {
            return Ok(known.clone());
        }
        // `make` is an extension's code, so it runs without the lock.
        let made = make()?;
        Ok(slots
            .lock()
            .entry(key)
            .or_insert_with(|| Box::new(made.clone()))
            .downcast_ref::<T>()
            .cloned()
            .unwrap_or(made))
    }
}
