//! Acting on the conversation and the session.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Poll, ready};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::task::JoinHandle;

use super::Context;
use crate::data::message::{CustomMessage, Message, ToolOutput, ToolUse, Usage};
use crate::data::model::{Model, ThinkingLevel};
use crate::data::session::{Compaction, EntryData};
use crate::engine::batch::{Batch, Origin};
use crate::engine::compaction::Compactor;
use crate::engine::events::{CompactionReason, InputSource, ModelSource, SessionInfoChanged};

use crate::engine::scope::WorkId;
use crate::engine::{
    AgentError, AgentEvent, Child, ChildOptions, Exposure, HOST, Inbox, Prompt, run,
};
use crate::plain::catch_panic_async;

/// When a message reaches the model if the agent is busy.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Delivery {
    /// After the current turn's tool calls. If the agent is idle, it starts a run.
    Steer,
    /// When the model has finished. If the agent is idle, it starts a run.
    FollowUp,
    /// With the next prompt. It starts nothing.
    NextTurn,
}

/// Work that goes on whether or not it is awaited.
pub struct Task<T> {
    handle: JoinHandle<Result<T>>,
    /// The work that has to end before this can begin.
    follows: Option<WorkId>,
}

impl<T> Task<T> {
    pub(crate) fn new(handle: JoinHandle<Result<T>>) -> Self {
        Self {
            handle,
            follows: None,
        }
    }

    pub(crate) fn after(work: WorkId, handle: JoinHandle<Result<T>>) -> Self {
        Self {
            handle,
            follows: Some(work),
        }
    }
}

impl<T> Future for Task<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, task: &mut std::task::Context<'_>) -> Poll<Result<T>> {
        if let Some(work) = self.follows
            && !self.handle.is_finished()
        {
            work.ensure_outside()?;
        }
        let joined = ready!(Pin::new(&mut self.handle).poll(task));
        Poll::Ready(joined?)
    }
}

impl Context {
    /// Stops this conversation's run. Queued messages stay queued.
    pub fn abort(&self) -> Result<()> {
        self.live()?.activity.abort();
        Ok(())
    }

    /// Asks the program to end once the agent is idle.
    pub fn shutdown(&self) -> Result<()> {
        self.live()?.services.program.shutdown_requested.cancel();
        Ok(())
    }

    /// Compacts the conversation once the agent is idle. A command may await the result. A tool or
    /// a handler that does gets an error, because its run would be waiting for itself; the
    /// compaction still follows the run.
    pub fn compact(&self, instructions: Option<String>) -> Task<Compaction> {
        run::maintain(&self.conversation, |conversation| async move {
            Compactor::new(&conversation)?
                .compact(CompactionReason::Manual, instructions)
                .await
        })
    }

    /// Sends a message as the user. It passes the `input` handlers, and is not taken for a command
    /// or a template.
    pub async fn send_user_message(
        &self,
        prompt: impl Into<Prompt>,
        delivery: Delivery,
    ) -> Result<()> {
        let prompt = Prompt {
            source: InputSource::Extension,
            delivery: Some(delivery),
            ..prompt.into()
        };
        Inbox::new(self.live()?).submit(prompt).await?;
        Ok(())
    }

    /// Sends an extension's message, for the model to answer.
    pub fn send_message(&self, message: CustomMessage, delivery: Delivery) -> Result<()> {
        Inbox::new(&self.conversation).send(Message::Custom(message), Some(delivery))?;
        Ok(())
    }

    /// Adds an extension's message without asking for an answer: now, or after the turn that is
    /// under way.
    pub async fn add_message(&self, message: CustomMessage) -> Result<()> {
        self.live()?
            .history()
            .add_message(Message::Custom(message))
            .await
    }

    /// Saves data in the session, where the model does not see it, and returns the entry's id.
    pub fn append_entry(&self, custom_type: &str, data: impl Serialize) -> Result<String> {
        let entry = EntryData::Custom {
            custom_type: custom_type.into(),
            data: serde_json::to_value(data)?,
        };
        self.live()?.history().append(entry)
    }

    /// Counts tokens that were spent outside the conversation toward the session's cost.
    pub fn append_usage(&self, model: &Model, usage: Usage) -> Result<()> {
        self.count_usage(&model.provider, &model.id, usage)
    }

    pub(super) fn count_usage(&self, provider: &str, model: &str, usage: Usage) -> Result<()> {
        self.live()?.history().append(EntryData::Usage {
            kind: self.extension.name().into(),
            provider: provider.into(),
            model: model.into(),
            usage,
        })?;

        Ok(())
    }

    /// Names the session. An empty name clears it.
    pub async fn set_session_name(&self, name: &str) -> Result<()> {
        let conversation = self.live()?;
        let words: Vec<_> = name.split_whitespace().collect();
        let name = words.join(" ");
        conversation.session.append(EntryData::SessionInfo {
            name: Some(name.clone()),
        })?;
        let name = if name.is_empty() { None } else { Some(name) };
        conversation.publish(&AgentEvent::SessionInfoChanged {
            name: name.as_deref(),
        });
        conversation
            .dispatch()
            .emit(|| SessionInfoChanged { name })
            .await;
        Ok(())
    }

    /// Puts a label on an entry, or with `None` removes it.
    pub fn set_label(&self, entry_id: &str, label: Option<&str>) -> Result<()> {
        let session = self.session()?;
        ensure!(
            session.entry(entry_id).is_some(),
            "the session has no entry `{entry_id}`"
        );
        session.append(EntryData::Label {
            target_id: entry_id.into(),
            label: label.map(Into::into),
        })?;
        Ok(())
    }

    /// Selects a model for this conversation. It fails if the provider has no credentials.
    pub async fn set_model(&self, model: Arc<Model>) -> Result<()> {
        self.live()?
            .selector()
            .set_model(model, ModelSource::Set)
            .await
    }

    /// Sets the thinking level, as far as the model offers it.
    pub async fn set_thinking_level(&self, level: ThinkingLevel) -> Result<()> {
        self.live()?.selector().set_thinking_level(level).await
    }

    /// Calls a tool that is on, deferred or only for extensions, through the same checks, gates and
    /// handlers as a model's call. A call that is refused or fails gives an output that [is an
    /// error](ToolOutput::is_error). The session does not record it.
    pub async fn call_tool(&self, name: &str, arguments: Value) -> Result<ToolOutput> {
        self.ensure_callable(name)?;
        let id = format!("{}-{:08x}", self.extension.name(), fastrand::u32(..));
        let call = ToolUse::new(id, name, arguments);
        let answering = Batch::answer_extension(&self.conversation, call, self.inner_origin());
        Box::pin(answering).await
    }

    /// The program itself may call any tool, as `pi ext call` does.
    pub(super) fn ensure_callable(&self, name: &str) -> Result<()> {
        let tool = self.services().tables.read().tools.get(name).cloned();
        let is_model_only = tool.is_some_and(|tool| tool.tool().exposure() == Exposure::ModelOnly);
        ensure!(
            !is_model_only || *self.extension == HOST,
            "only the model may call the tool `{name}`"
        );
        Ok(())
    }

    /// Starts a [`Child`] of this conversation, with an empty history.
    pub fn start_child(&self, options: ChildOptions) -> Result<Child> {
        Child::start(self, self.inner_origin(), options)
    }

    /// The origin of the calls and the children that this context starts.
    fn inner_origin(&self) -> Origin {
        let mut origin = Origin::of(&self.conversation);
        origin.depth += 1;
        origin
    }

    /// Runs `work` in the background until it finishes or the session ends. An error or a panic in
    /// it is reported.
    pub fn spawn(
        &self,
        work: impl Future<Output = Result<()>> + Send + 'static,
    ) -> Result<Task<()>> {
        let conversation = self.live()?.clone();
        let extension = self.extension;
        let handle = self.services().program.executor.spawn(async move {
            let lifetime = &conversation.services.lifetime;
            let finished = lifetime.run_until_cancelled(catch_panic_async(work)).await;
            let result = finished.ok_or(AgentError::Stale)?;
            if let Err(error) = &result {
                conversation.report(extension, "task", error);
            }
            result
        });
        Ok(Task::new(handle))
    }
}
