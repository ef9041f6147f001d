//! Acting on the conversation and the session.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Poll, ready};

use anyhow::{Context as _, Result, anyhow};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Context;
use crate::ToolOutput;
use crate::agent::{AgentEvent, Prompt};
use crate::events::{CompactionReason, InputSource, ModelSource, SessionInfoChanged};
use crate::message::{AssistantMessage, Content, CustomMessage, Message, ToolUse, Usage};
use crate::model::{Model, ThinkingLevel};
use crate::runtime::work::WorkId;
use crate::runtime::{Exchange, Nesting, catch_panic_async};
use crate::session::{Compaction, EntryData};

/// When a message reaches the model if the agent is busy.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Delivery {
    /// After the current turn's tool calls. If the agent is idle, it starts a run.
    Steer,
    /// When the model has finished. If the agent is idle, it starts a run.
    FollowUp,
    /// With the next prompt. It starts nothing.
    NextTurn,
}

/// A question to a model, outside the conversation.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Question {
    /// The messages to send.
    pub messages: Vec<Arc<Message>>,
    /// The system prompt.
    pub system_prompt: String,
    /// The model to ask, in place of the selected one.
    pub model: Option<Arc<Model>>,
    /// The thinking level.
    pub thinking: ThinkingLevel,
    /// The tools to offer. [`ToolContext::answer`](crate::ToolContext::answer) runs the calls in
    /// the reply.
    pub tools: Vec<crate::provider::ToolDeclaration>,
    /// Names a series of questions in which each starts with the one before, so that the provider
    /// caches them.
    pub cache_key: Option<String>,
}

impl<T: Into<String>> From<T> for Question {
    fn from(text: T) -> Self {
        Self {
            messages: vec![Arc::new(Message::user([Content::text(text)]))],
            ..Self::default()
        }
    }
}

/// Work that goes on whether or not it is awaited.
pub struct Task<T> {
    pub(crate) handle: tokio::task::JoinHandle<Result<T>>,
    /// The work that has to end before this can begin.
    pub(crate) follows: Option<WorkId>,
}

impl<T> Task<T> {
    pub(crate) fn new(handle: tokio::task::JoinHandle<Result<T>>) -> Self {
        Self {
            handle,
            follows: None,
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
        Poll::Ready(ready!(Pin::new(&mut self.handle).poll(task))?)
    }
}

impl Context {
    /// Stops the run. Queued messages stay queued.
    pub fn abort(&self) -> Result<()> {
        self.live().map(|runtime| runtime.activity.abort())
    }

    /// Asks the program to end once the agent is idle.
    pub fn shutdown(&self) -> Result<()> {
        self.live()
            .map(|runtime| runtime.shared.shutdown_requested.cancel())
    }

    /// Compacts the conversation once the agent is idle. A command may await the result. A tool or
    /// a handler that does gets an error, because its run would be waiting for itself; the
    /// compaction still follows the run.
    pub fn compact(&self, instructions: Option<String>) -> Task<Compaction> {
        self.runtime.maintain(|runtime| async move {
            runtime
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
        self.live()?.submit(prompt, true).await.map(drop)
    }

    /// Sends an extension's message, for the model to answer.
    pub fn send_message(&self, message: CustomMessage, delivery: Delivery) -> Result<()> {
        self.runtime
            .send(Arc::new(Message::Custom(message)), Some(delivery), true)
            .map(drop)
    }

    /// Adds an extension's message without asking for an answer: now, or after the turn that is
    /// under way.
    pub async fn add_message(&self, message: CustomMessage) -> Result<()> {
        self.live()?.add_message(Message::Custom(message)).await
    }

    /// Saves data in the session, where the model does not see it, and returns the entry's id.
    pub fn append_entry(&self, custom_type: &str, data: impl Serialize) -> Result<String> {
        self.live()?.append_entry(EntryData::Custom {
            custom_type: custom_type.into(),
            data: serde_json::to_value(data)?,
        })
    }

    /// Counts tokens that were spent outside the conversation toward the session's cost.
    pub fn append_usage(&self, model: &Model, usage: Usage) -> Result<()> {
        let (kind, provider) = (self.extension.name().into(), model.provider.clone());
        self.live()?
            .append_entry(EntryData::Usage {
                kind,
                provider,
                model: model.id.clone(),
                usage,
            })
            .map(drop)
    }

    /// Names the session. An empty name clears it.
    pub async fn set_session_name(&self, name: &str) -> Result<()> {
        let (runtime, name) = (
            self.live()?,
            name.split_whitespace().collect::<Vec<_>>().join(" "),
        );
        runtime.session.append(EntryData::SessionInfo {
            name: Some(name.clone()),
        })?;
        let name = Some(name).filter(|name| !name.is_empty());
        runtime.publish(&AgentEvent::SessionInfoChanged {
            name: name.as_deref(),
        });
        runtime.emit(|| SessionInfoChanged { name }).await;
        Ok(())
    }

    /// Puts a label on an entry, or with `None` removes it.
    pub fn set_label(&self, entry_id: &str, label: Option<&str>) -> Result<()> {
        let session = self.session()?;
        session
            .entry(entry_id)
            .ok_or_else(|| anyhow!("the session has no entry `{entry_id}`"))?;
        session
            .append(EntryData::Label {
                target_id: entry_id.into(),
                label: label.map(Into::into),
            })
            .map(drop)
    }

    /// Selects a model for this session. It fails if the provider has no credentials.
    pub async fn set_model(&self, model: Arc<Model>) -> Result<()> {
        self.live()?.set_model(model, ModelSource::Set).await
    }

    /// Sets the thinking level, as far as the model offers it.
    pub async fn set_thinking_level(&self, level: ThinkingLevel) -> Result<()> {
        self.live()?
            .change_selection(None, Some(level))
            .await
            .map(drop)
    }

    /// Calls an active tool through the same checks, gates and handlers as a model's call. A call
    /// that is refused or fails gives an output that [is an error](ToolOutput::is_error). The
    /// session does not record it.
    pub async fn call_tool(&self, name: &str, arguments: Value) -> Result<ToolOutput> {
        let call = ToolUse::new(
            format!("{}-{:08x}", self.extension.name(), fastrand::u32(..)),
            name,
            arguments,
        );
        let nesting = Nesting {
            parent_id: None,
            parent_place: None,
            depth: 1,
            cancel: self.cancellation(),
            target: None,
        };
        Box::pin(self.runtime.call_tool(call, nesting)).await
    }

    /// Asks a model a question that does not become part of the conversation. Its cost counts
    /// toward the session's.
    pub async fn ask(&self, question: impl Into<Question>) -> Result<AssistantMessage> {
        let (
            runtime,
            Question {
                messages,
                system_prompt,
                model,
                thinking,
                tools,
                cache_key,
            },
        ) = (self.live()?, question.into());
        let model = model.map_or_else(|| runtime.model(), Ok)?;
        let exchange = Exchange {
            system_prompt,
            tools,
            cache_key,
            thinking: model.clamp_thinking(thinking),
            ..Exchange::new(model.clone(), messages)
        };
        let reply = runtime.ask_aside(exchange, |_, _, _| {}).await?;
        self.append_usage(&model, reply.usage)?;
        Ok(reply)
    }

    /// Runs `work` in the background until it finishes or the session ends. An error or a panic in
    /// it is reported.
    pub fn spawn(
        &self,
        work: impl Future<Output = Result<()>> + Send + 'static,
    ) -> Result<Task<()>> {
        let (runtime, extension) = (self.live()?.clone(), self.extension);
        Ok(Task::new(self.runtime.shared.executor.spawn(async move {
            let finished = runtime
                .lifetime
                .run_until_cancelled(catch_panic_async(work))
                .await;
            finished
                .context("the session ended")?
                .inspect_err(|error| runtime.report(extension, "task", error))
        })))
    }
}
