//! What an extension can read and do.

mod actions;
mod bus;
mod command;
mod mcp;
mod output;
mod programs;
mod question;
mod registrations;
mod tool;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;
use tokio_util::sync::CancellationToken;

pub use self::actions::{Delivery, Task};
pub(crate) use self::bus::BusListener;
pub use self::bus::Subscription;
pub use self::command::{CommandContext, ForkPosition, Navigated, Navigation};
pub use self::output::Keep;
pub use self::question::Question;
pub use self::tool::ToolContext;
use crate::data::config::Config;
use crate::data::model::{Model, ThinkingLevel};
use crate::data::resources::Resources;
use crate::data::secrets::Secrets;
use crate::data::session::Session;
use crate::engine::dispatch::Dispatch;
use crate::engine::provider::{Models, Route};
use crate::engine::registry::Registry;
use crate::engine::ui::{Mode, Ui};
use crate::engine::{Conversation, Extension, Services, Tool, compaction};
use crate::plain::environment::Environment;

/// An extension's handle on the current session, and on one of its conversations: the user's, or in
/// a [child](crate::Child)'s tools and handlers, the child's. It is cheap to clone.
///
/// After a new session, a switch, a fork or a reload, it is stale: each call that returns a
/// `Result` then fails, and the others describe the session that is gone.
#[derive(Clone)]
pub struct Context {
    pub(crate) conversation: Arc<Conversation>,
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
        self.services().program.frontend.mode()
    }

    /// Whether somebody can answer dialogs.
    pub fn has_ui(&self) -> bool {
        self.answerer().has_ui()
    }

    /// The front end that gets this code's dialogs.
    pub(crate) fn answerer(&self) -> Arc<dyn super::ui::Frontend> {
        let caller = super::scope::Scope::current().caller;
        caller.unwrap_or_else(|| self.services().program.frontend.clone())
    }

    /// The session's working folder on this machine, which need not be the process's.
    pub fn cwd(&self) -> &Path {
        self.services().config.cwd()
    }

    /// Where tools find files and run commands: this machine, unless an extension has changed that.
    pub fn environment(&self) -> Arc<Environment> {
        self.services().environment()
    }

    /// The folders and all settings.
    pub fn config(&self) -> &Config {
        &self.services().config
    }

    /// Whether the project's own settings and resources are in use.
    pub fn is_project_trusted(&self) -> bool {
        self.config().project_dir().is_some()
    }

    /// This conversation's session, for reading. Its id tells conversations apart.
    pub fn session(&self) -> Result<&Session> {
        Ok(&self.live()?.session)
    }

    /// The context of the conversation that has started this one, or `None` in the user's
    /// conversation.
    pub fn parent(&self) -> Option<Self> {
        let parent = self.conversation.parent.as_ref()?;
        Some(parent.conversation.context(self.extension))
    }

    /// The context of the user's conversation, which is this one or an ancestor.
    #[must_use]
    pub fn root(&self) -> Self {
        self.conversation.root().context(self.extension)
    }

    /// The folder of this working folder's session files.
    pub fn session_folder(&self) -> Option<PathBuf> {
        let host = self.services().program.host().ok()?;
        host.session_folder(self.config())
    }

    /// The providers and their models.
    pub fn models(&self) -> &Models {
        &self.services().models
    }

    /// The values that are masked in all that goes to a model or a session.
    pub fn secrets(&self) -> &Secrets {
        &self.services().secrets
    }

    /// The selected model.
    pub fn model(&self) -> Option<Arc<Model>> {
        self.conversation.selector().model().ok()
    }

    /// Where the last request went, if the selected model is a
    /// [virtual](crate::provider::Provider::virtual_model) one.
    pub fn route(&self) -> Option<Route> {
        self.conversation.selection.lock().route.clone()
    }

    /// The models that `--models` or `enabledModels` pick out for cycling. Empty if neither is set.
    pub fn scoped_models(&self) -> Vec<Arc<Model>> {
        self.services().scoped_models()
    }

    /// Sets the patterns of [`scoped_models`](Self::scoped_models), until the program ends.
    pub fn set_scoped_models(&self, patterns: Vec<String>) {
        *self.services().program.scoped_models.lock() = Some(patterns);
    }

    /// The thinking level, as far as the model offers it.
    pub fn thinking_level(&self) -> ThinkingLevel {
        self.conversation.selection.lock().thinking()
    }

    /// Whether no run, compaction or move in the tree is under way.
    pub fn is_idle(&self) -> bool {
        self.conversation.activity.is_idle()
    }

    /// Whether steering or follow-up messages are waiting.
    pub fn has_pending_messages(&self) -> bool {
        self.conversation
            .activity
            .with_queues(|queues| queues.has_pending())
    }

    /// How full the context window is, if a model is selected.
    pub fn context_usage(&self) -> Option<ContextUsage> {
        let model = self.conversation.selector().answering_model().ok()?;
        let context_window = model.context_window;
        let tokens = compaction::context_size(&self.conversation).tokens;
        let percent = 100.0 * tokens as f64 / context_window.max(1) as f64;
        Some(ContextUsage {
            tokens,
            context_window,
            percent,
        })
    }

    /// The system prompt that the next request would have.
    pub fn system_prompt(&self) -> String {
        self.conversation.system_prompt()
    }

    /// The system prompt that an agent with only these tools would have, without what handlers add.
    pub fn system_prompt_for(&self, tools: &[&Tool]) -> String {
        let notes: Vec<_> = tools.iter().map(|tool| tool.notes()).collect();
        self.resources()
            .system_prompt(&notes, &self.environment().cwd)
    }

    /// The instructions, skills and templates that are loaded.
    pub fn resources(&self) -> Arc<Resources> {
        self.services().resources.read().clone()
    }

    /// What the binary's extensions declare.
    pub fn registry(&self) -> &Registry {
        &self.services().program.registry
    }

    /// Like [`registry`](Self::registry), with what has been added in this session.
    pub fn current_registry(&self) -> Registry {
        let tables = self.services().tables.read().clone();
        self.registry().with_changes(tables, self.models().added())
    }

    /// A token that is cancelled by the next abort, or when the session ends.
    ///
    /// An abort drops a running tool or handler in any case. The token is for work that outlives
    /// the future, such as a thread.
    pub fn cancellation(&self) -> CancellationToken {
        self.conversation.activity.cancellation().child_token()
    }

    /// Whether this context's session has been replaced, reloaded or ended.
    pub fn is_stale(&self) -> bool {
        self.services().is_retired()
    }

    pub(crate) fn services(&self) -> &Services {
        &self.conversation.services
    }

    pub(crate) fn dispatch(&self) -> Dispatch<'_> {
        self.conversation.dispatch()
    }

    /// The conversation, unless this context is stale.
    pub(crate) fn live(&self) -> Result<&Arc<Conversation>> {
        self.services().ensure_live()?;
        Ok(&self.conversation)
    }

    /// This extension's one value of type `T`, which `make` makes the first time.
    pub(crate) fn slot<T: Clone + Send + 'static>(
        &self,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.live()?
            .services
            .slots
            .get_or_make(self.extension, make)
    }
}
