//! Running an agent: what a front end, or a program that embeds one, uses.
//!
//! ```no_run
//! # mod my_extension { pi::extension!("mine"); }
//! # async fn example() -> pi::Result<()> {
//! let agent = pi::Agent::builder(pi::extensions![my_extension])?.model("anthropic/sonnet").start().await?;
//! let reply = agent.prompt("What does this project do?").await?;
//! agent.shutdown().await;
//! # Ok(()) }
//! # fn main() {}
//! ```

mod builder;
mod event;
mod handover;
mod lifecycle;
mod sessions;
mod trust;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::{Result, bail};
use parking_lot::Mutex;

pub(crate) use self::builder::Listener;
pub use self::builder::{Builder, Options, SessionChoice};
pub use self::event::{AgentEvent, CallRef, Queued};
pub use self::handover::Handover;
pub(crate) use self::handover::Rebuild;
pub(crate) use self::lifecycle::Change;
pub(crate) use self::sessions::folder as session_folder;
pub(crate) use self::trust::load_config;
use crate::config::QueueMode;
use crate::events::{InputSource, ModelSource, RunOutcome};
use crate::message::{Content, ShellResult};
use crate::model::{Model, ThinkingLevel};
use crate::registry::Registry;
use crate::runtime::{HOST, Runtime, Shared};
use crate::{Bundle, CommandContext, Delivery};

/// An agent with its extensions and its current session. Clones are handles to the same agent, and
/// two agents in one process share nothing.
#[derive(Clone)]
pub struct Agent(pub(crate) Arc<Host>);

pub(crate) struct Host {
    shared: Arc<Shared>,
    current: Mutex<Arc<Runtime>>,
    /// Held while one session gives way to another.
    changing: tokio::sync::Mutex<()>,
}

impl Drop for Host {
    fn drop(&mut self) {
        let runtime = self.current.get_mut();
        runtime.retire();
        runtime.session.close();
    }
}

/// Input from the user.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Prompt {
    /// The text, which may be a slash command.
    pub text: String,
    /// Attached images.
    pub images: Vec<Content>,
    /// Where it came from.
    pub source: InputSource,
    /// How to queue it if the agent is busy. Without this, a busy agent refuses it.
    pub delivery: Option<Delivery>,
}

impl<T: Into<String>> From<T> for Prompt {
    fn from(text: T) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }
}

/// What became of a prompt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Disposition {
    /// It started a run.
    Started,
    /// It waits in a queue.
    Queued,
    /// A command or an `input` handler dealt with it.
    Handled,
}

/// The settings that a front end may change while the agent runs. A change lasts until the program
/// ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Tuning {
    /// Whether to compact by threshold and on overflow.
    pub auto_compaction: bool,
    /// Whether to retry failures that may pass.
    pub auto_retry: bool,
    /// How many steering messages each turn takes.
    pub steering_mode: QueueMode,
    /// How many follow-up messages are taken each time the model finishes.
    pub follow_up_mode: QueueMode,
}

impl Agent {
    /// Begins to build an agent with these extensions. It reads none of the user's files and saves
    /// no session unless it is given an [agent folder](Options::agent_dir).
    pub fn builder(extensions: Bundle) -> Result<Builder> {
        Ok(Builder::new(Arc::new(Registry::new(extensions)?)))
    }

    pub(crate) fn runtime(&self) -> Arc<Runtime> {
        self.0.current.lock().clone()
    }

    /// The current session's context, with all that a command can do. It goes stale when the
    /// session is replaced.
    pub fn context(&self) -> CommandContext {
        CommandContext(self.runtime().context(&HOST))
    }

    /// Sends a prompt, waits until the agent has settled, and returns the text of the last reply. A
    /// command that starts no run gives empty text. A run that fails or is aborted gives an error.
    pub async fn prompt(&self, prompt: impl Into<Prompt>) -> Result<String> {
        let runs = || self.0.shared.runs_finished.load(Ordering::Relaxed);
        let before = runs();
        self.submit(prompt.into()).await?;
        let current = self.runtime();
        let outcome = current.activity.idle().await;
        if runs() == before {
            return Ok(String::new());
        }
        match outcome {
            RunOutcome::Completed => {}
            RunOutcome::Aborted => bail!("the run was aborted"),
            RunOutcome::Failed(cause) => bail!(cause),
        }
        let messages = current.session.messages();
        Ok(messages
            .iter()
            .rev()
            .find_map(|message| message.as_assistant())
            .map(|reply| reply.text())
            .unwrap_or_default())
    }

    /// Sends a prompt, and returns once it has started a run, been queued, or been handled.
    pub async fn submit(&self, prompt: Prompt) -> Result<Disposition> {
        self.runtime().submit(prompt, true).await
    }

    /// Queues a prompt. If the agent is idle, it waits for the next run and does not start one.
    pub async fn enqueue(&self, prompt: Prompt) -> Result<Disposition> {
        self.runtime().submit(prompt, false).await
    }

    /// Runs the shortcut that an extension has bound to `key`, if there is one.
    pub async fn run_shortcut(&self, key: crate::ui::Key) -> Result<()> {
        let Some(bound) = self
            .0
            .shared
            .registry
            .shortcuts()
            .iter()
            .find(|bound| bound.item.key == key)
        else {
            return Ok(());
        };
        self.runtime()
            .run_command(&bound.with(bound.item.command.clone()), "")
            .await
    }

    /// Waits until the agent is idle, and says how the last run went.
    pub async fn idle(&self) -> RunOutcome {
        self.runtime().activity.idle().await
    }

    /// Whether a run is under way.
    pub fn is_running(&self) -> bool {
        self.runtime().activity.is_running()
    }

    /// Whether a compaction is under way.
    pub fn is_compacting(&self) -> bool {
        self.runtime().activity.is_compacting()
    }

    /// Stops the run and any command or handler that is waiting. Queued messages stay queued. Any
    /// thread may call it.
    pub fn abort(&self) {
        self.0.shared.steps.count_abort();
        std::mem::take(&mut *self.0.shared.commands.lock()).cancel();
        self.runtime().activity.abort();
    }

    /// Ends the wait before a retry, so that the run fails.
    pub fn abort_retry(&self) {
        self.runtime().activity.abort_retry();
    }

    /// The user's messages that wait in the queues.
    pub fn queued(&self) -> Queued {
        self.runtime().activity.queued(false)
    }

    /// Takes the user's messages back out of the queues.
    pub fn take_queued(&self) -> Queued {
        let runtime = self.runtime();
        let queued = runtime.activity.queued(true);
        runtime.publish_queue();
        queued
    }

    /// Runs the user's own shell command, after `user_bash`, and records it in the session.
    pub async fn run_shell(
        &self,
        command: String,
        exclude_from_context: bool,
        on_output: impl FnMut(&str),
    ) -> Result<ShellResult> {
        self.runtime()
            .run_user_shell(command, exclude_from_context, on_output)
            .await
    }

    /// Ends the commands that [`run_shell`](Self::run_shell) is running.
    pub fn abort_shell(&self) {
        self.runtime().activity.abort_user_shell();
    }

    /// Selects the next or the previous of the scoped models, or if there are none, of the
    /// available ones. `None` if there is no other.
    pub async fn cycle_model(&self, forward: bool) -> Result<Option<Arc<Model>>> {
        let runtime = self.runtime();
        let mut models = Some(runtime.scoped_models())
            .filter(|all| !all.is_empty())
            .unwrap_or_else(|| runtime.models.available());
        if !forward {
            models.reverse();
        }
        let current = runtime.model().ok();
        let after = models
            .iter()
            .position(|model| Some(model) == current.as_ref())
            .map_or(0, |index| index + 1);
        let Some(next) = models
            .get(after)
            .or(models.first())
            .filter(|next| Some(*next) != current.as_ref())
        else {
            return Ok(None);
        };
        runtime.set_model(next.clone(), ModelSource::Cycle).await?;
        Ok(Some(next.clone()))
    }

    /// Selects the model's next thinking level, and after its highest its lowest. `None` if it has
    /// only one.
    pub async fn cycle_thinking_level(&self) -> Result<Option<ThinkingLevel>> {
        let context = self.context();
        let levels = context
            .model()
            .map(|model| model.thinking_levels())
            .unwrap_or_default();
        let higher = levels
            .iter()
            .find(|level| **level > context.thinking_level());
        let Some(&next) = higher.or(levels.first()).filter(|_| levels.len() > 1) else {
            return Ok(None);
        };
        context.set_thinking_level(next).await.map(|()| Some(next))
    }

    /// The settings that can be changed while the agent runs.
    pub fn tuning(&self) -> Tuning {
        self.runtime().tuning()
    }

    /// Changes those settings.
    pub fn tune(&self, change: impl FnOnce(&mut Tuning)) {
        let mut tuning = self.tuning();
        change(&mut tuning);
        *self.0.shared.tuning.lock() = Some(tuning);
    }

    /// Whether an extension has asked for the program to end.
    pub fn is_shutdown_requested(&self) -> bool {
        self.0.shared.shutdown_requested.is_cancelled()
    }

    /// Completes when the agent is idle after an extension has asked for the program to end, or
    /// after a rebuilt binary has become ready to take over.
    pub async fn ready_to_end(&self) {
        self.0.shared.shutdown_requested.cancelled().await;
        self.idle().await;
    }
}
