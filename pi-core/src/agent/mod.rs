//! Running an agent: what a front end, or a program that embeds one, uses.
//!
//! ```no_run
//! # mod my_extension { pi::extension!("mine"); }
//! # async fn example() -> pi::Result<()> {
//! let agent = pi::Agent::builder(pi::extensions![my_extension])?
//!     .model("anthropic/sonnet")
//!     .start()
//!     .await?;
//! let reply = agent.prompt("What does this project do?").await?;
//! agent.shutdown().await;
//! # Ok(()) }
//! # fn main() {}
//! ```

mod builder;
mod first_model;
mod handover;
mod lifecycle;
mod opener;
mod options;
mod sessions;
mod switchboard;
// Its public path is `pi::testing`.
#[doc(hidden)]
pub mod testing;
mod trust;

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

pub use self::builder::Builder;
pub use self::handover::Handover;
use self::lifecycle::Previous;
use self::opener::Opener;
pub use self::options::{Options, SessionChoice};
use self::switchboard::Switchboard;
use crate::data::message::{ToolOutput, ToolUse};
use crate::data::model::{Model, ThinkingLevel};
use crate::engine::events::{ModelSource, RunOutcome, SessionReason, SessionShutdown};
use crate::engine::registry::Registry;
use crate::engine::ui::{Frontend, Key};
pub use crate::engine::{AgentEvent, CallRef, Disposition, Prompt, Queued, Tuning};
use crate::engine::{
    Bundle, CommandContext, Conversation, HOST, Inbox, Program, Queues, user_shell,
};
use crate::plain::process::ShellResult;

/// An agent with its extensions and its current session. Clones are handles to the same agent, and
/// two agents in one process share nothing.
///
/// [`AgentError`](crate::AgentError) tells the errors of a busy, ended or aborted agent from
/// others.
#[derive(Clone)]
pub struct Agent {
    switchboard: Arc<Switchboard>,
}

impl Agent {
    /// Begins to build an agent with these extensions. It reads none of the user's files and saves
    /// no session unless it is given an [agent folder](Options::agent_dir).
    pub fn builder(extensions: Bundle) -> Result<Builder> {
        Ok(Builder::new(Arc::new(Registry::new(extensions)?)))
    }

    async fn start(opener: Opener, cwd: &Path, handover: Option<Handover>) -> Result<Self> {
        let config = opener.read_config(cwd).await?;
        let session = match &handover {
            Some(handover) => handover.session()?,
            None => sessions::first(&opener.options, &config)?,
        };
        let conversation = opener.open(session, config).await?;
        for clash in opener.program.registry.clashes() {
            conversation.services.warn(clash.clone());
        }
        let agent = Self {
            switchboard: Switchboard::new(opener, conversation.clone()),
        };
        if let Some(handover) = handover {
            agent.take_over(handover).await;
        } else if let Err(error) = agent.begin_first_session().await {
            agent.shutdown().await;
            return Err(error);
        }
        lifecycle::warn_of_unknown_tools(&conversation.services);
        lifecycle::warn_of_unknown_models(&agent.context());
        Ok(agent)
    }

    async fn begin_first_session(&self) -> Result<()> {
        let options = &self.switchboard.opener.options;
        lifecycle::begin(&self.conversation(), options, SessionReason::Startup, None).await?;
        if let Some(name) = &options.session_name {
            self.context().set_session_name(name).await?;
        }
        Ok(())
    }

    async fn take_over(&self, handover: Handover) {
        let conversation = self.conversation();
        let previous = Previous {
            selection: handover.selection(),
            file: None,
        };
        conversation
            .activity
            .with_queues(|queues| *queues = handover.queues);
        let options = &self.switchboard.opener.options;
        lifecycle::take_over(&conversation, options, SessionReason::Reload, previous).await;
        if conversation
            .activity
            .with_queues(|queues| queues.has_pending())
        {
            conversation.publish_queues();
        }
    }

    /// Aborts what is running, emits `session_shutdown`, and ends the session's tasks. Dropping the
    /// last handle does the same without the event.
    pub async fn shutdown(&self) {
        self.abort();
        self.end_session(SessionReason::Quit).await;
    }

    /// Like [`shutdown`](Self::shutdown), with the reason `Reload`. It gives what another process
    /// needs to go on.
    pub async fn hand_over(&self) -> Handover {
        let conversation = self.end_session(SessionReason::Reload).await;
        let trust = self.switchboard.opener.trust_decisions.lock().clone();
        Handover::of(&conversation, trust)
    }

    async fn end_session(&self, reason: SessionReason) -> Arc<Conversation> {
        let _changing = self.switchboard.changing.lock().await;
        let conversation = self.conversation();
        let event = SessionShutdown {
            reason,
            target_session_file: None,
            is_last: true,
        };
        lifecycle::end(&conversation, event).await;
        conversation.session.close();
        self.program().drop_values();
        conversation
    }

    fn conversation(&self) -> Arc<Conversation> {
        self.switchboard.current()
    }

    fn program(&self) -> &Program {
        &self.switchboard.opener.program
    }

    /// The current session's context, with all that a command can do. It goes stale when the
    /// session is replaced.
    pub fn context(&self) -> CommandContext {
        CommandContext(self.conversation().context(&HOST))
    }

    /// Sends a prompt, waits until the agent has settled, and returns the text of the last reply. A
    /// command that starts no run gives empty text. A run that fails or is aborted gives an error.
    pub async fn prompt(&self, prompt: impl Into<Prompt>) -> Result<String> {
        let before = self.conversation();
        let mut runs_before = before.activity.runs_finished();
        Inbox::new(&before).submit(prompt.into()).await?;
        // A command may have replaced the session, and started a run in the new one.
        let current = self.conversation();
        if !Arc::ptr_eq(&before, &current) {
            runs_before = 0;
        }
        current.answer(runs_before).await
    }

    /// Sends a prompt, and returns once it has started a run, been queued, or been handled.
    pub async fn submit(&self, prompt: Prompt) -> Result<Disposition> {
        Inbox::new(&self.conversation()).submit(prompt).await
    }

    /// Queues a prompt. If the agent is idle, it waits for the next run and does not start one.
    pub async fn enqueue(&self, prompt: Prompt) -> Result<Disposition> {
        Inbox::queue_only(&self.conversation()).submit(prompt).await
    }

    /// Runs the shortcut that an extension has bound to `key`, if there is one.
    pub async fn run_shortcut(&self, key: Key) -> Result<()> {
        let Some(shortcut) = self.context().shortcut(key) else {
            return Ok(());
        };
        let command = shortcut.with(shortcut.item.command.clone());
        Inbox::new(&self.conversation())
            .run_command(&command, "")
            .await
    }

    /// Waits until the agent is idle, and says how the last run went.
    pub async fn idle(&self) -> RunOutcome {
        self.conversation().activity.idle().await
    }

    /// Whether a run is under way.
    pub fn is_running(&self) -> bool {
        self.conversation().activity.is_running()
    }

    /// Whether a compaction is under way.
    pub fn is_compacting(&self) -> bool {
        self.conversation().activity.is_compacting()
    }

    /// Stops the run, its children, and any command or handler that is waiting. Queued messages
    /// stay queued. Any thread may call it.
    pub fn abort(&self) {
        self.program().abort_commands();
        self.conversation().activity.abort();
    }

    /// Ends the wait before a retry, so that the run fails.
    pub fn abort_retry(&self) {
        self.conversation().activity.abort_retry();
    }

    /// The user's messages that wait in the queues.
    pub fn queued(&self) -> Queued {
        self.conversation()
            .activity
            .with_queues(|queues| queues.users_messages())
    }

    /// Takes the user's messages back out of the queues.
    pub fn take_queued(&self) -> Queued {
        let conversation = self.conversation();
        let queued = conversation
            .activity
            .with_queues(Queues::take_users_messages);
        conversation.publish_queues();
        queued
    }

    /// Runs a call that another agent's model has made, as an MCP server does. It passes the gates, and
    /// its result is masked. The dialogs that it leads to go to `caller`, and `cancel` aborts it alone.
    pub async fn serve_call(
        &self,
        call: ToolUse,
        caller: Arc<dyn Frontend>,
        cancel: CancellationToken,
    ) -> Result<ToolOutput> {
        crate::engine::answer_outside_call(&self.conversation(), call, caller, cancel).await
    }

    /// Runs the user's own shell command, after `user_bash`, and records it in the session.
    pub async fn run_shell(
        &self,
        command: String,
        exclude_from_context: bool,
        on_output: impl FnMut(&str),
    ) -> Result<ShellResult> {
        user_shell::run(
            &self.conversation(),
            command,
            exclude_from_context,
            on_output,
        )
        .await
    }

    /// Ends the commands that [`run_shell`](Self::run_shell) is running.
    pub fn abort_shell(&self) {
        self.conversation().activity.abort_user_shell();
    }

    /// Selects the next or the previous of the scoped models, or if there are none, of the
    /// available ones. `None` if there is no other.
    pub async fn cycle_model(&self, forward: bool) -> Result<Option<Arc<Model>>> {
        let conversation = self.conversation();
        let mut models = conversation.services.scoped_models();
        if models.is_empty() {
            models = conversation.services.models.available();
        }
        // The stand-in for a missing model is no choice while there are real ones.
        let stand_in = &self.switchboard.opener.options.fallback_model;
        models.retain(|model| Some(model.full_id()) != *stand_in);
        if !forward {
            models.reverse();
        }
        // The models after the current one come first, and the current one is left out.
        if let Ok(current) = conversation.selector().model()
            && let Some(index) = models.iter().position(|model| *model == current)
        {
            models.rotate_left(index + 1);
            models.pop();
        }
        let Some(next) = models.first() else {
            return Ok(None);
        };
        conversation
            .selector()
            .set_model(next.clone(), ModelSource::Cycle)
            .await?;
        Ok(Some(next.clone()))
    }

    /// Selects the model's next thinking level, and after its highest its lowest. `None` if it has
    /// only one.
    pub async fn cycle_thinking_level(&self) -> Result<Option<ThinkingLevel>> {
        let context = self.context();
        let Some(model) = context.model() else {
            return Ok(None);
        };
        let levels = model.thinking_levels();
        if levels.len() < 2 {
            return Ok(None);
        }
        let higher = levels
            .iter()
            .find(|level| **level > context.thinking_level());
        let next = *higher.unwrap_or(&levels[0]);
        context.set_thinking_level(next).await?;
        Ok(Some(next))
    }

    /// The settings that can be changed while the agent runs.
    pub fn tuning(&self) -> Tuning {
        self.conversation().services.tuning()
    }

    /// Changes those settings.
    pub fn tune(&self, change: impl FnOnce(&mut Tuning)) {
        let mut tuning = self.tuning();
        change(&mut tuning);
        *self.program().tuning.lock() = Some(tuning);
    }

    /// Whether an extension has asked for the program to end.
    pub fn is_shutdown_requested(&self) -> bool {
        self.program().shutdown_requested.is_cancelled()
    }

    /// Whether the program is asked to end so that a rebuilt binary can take over.
    pub fn is_restart_requested(&self) -> bool {
        self.program().restart_requested.is_cancelled()
    }

    /// Completes when the agent is idle after an extension has asked for the program to end, or
    /// after a rebuilt binary has become ready to take over.
    pub async fn ready_to_end(&self) {
        self.program().shutdown_requested.cancelled().await;
        self.idle().await;
    }
}
