//! One request to a model, and its reply.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Error, Result, bail, ensure};

use super::{AgentEvent, Conversation, Services};
use crate::data::message::{self, AssistantMessage, Message, StopReason, ToolDeclaration};
use crate::data::model::{Model, ThinkingLevel};
use crate::data::session::ContextSize;
use crate::engine::events::MessageUpdate;
use crate::engine::provider::{Draft, Request, Room, Route, RouteReason, route};
use crate::models::{Delta, ErrorKind, ProviderError, Reply, Sink, kind_of};
use crate::plain::{BoxFuture, catch_panic_async};

pub struct Exchange<'a> {
    conversation: &'a Arc<Conversation>,
    model: Arc<Model>,
    pub system_prompt: String,
    pub messages: Vec<Arc<Message>>,
    pub tools: Vec<ToolDeclaration>,
    pub thinking: ThinkingLevel,
    /// About how much of the context window the request takes.
    pub prompt_size: ContextSize,
    /// A lower limit on the reply than the model's own.
    pub reply_limit: Option<u64>,
    pub cache_key: Option<String>,
}

/// The reply to a turn's request. A failure is part of it.
pub struct TurnReply {
    pub message: AssistantMessage,
    /// What can be done about it, if it failed.
    pub failure: Option<ErrorKind>,
}

/// How long to wait before retry number `attempt`, if there is to be one.
pub fn retry_delay(services: &Services, kind: ErrorKind, attempt: u32) -> Option<Duration> {
    match kind {
        ErrorKind::Transient { retry_after } if services.tuning().auto_retry => {
            services.config.core.retry.delay(attempt, retry_after)
        }
        _ => None,
    }
}

impl<'a> Exchange<'a> {
    pub fn new(
        conversation: &'a Arc<Conversation>,
        model: Arc<Model>,
        messages: Vec<Arc<Message>>,
    ) -> Self {
        Self {
            conversation,
            thinking: model.clamp_thinking(ThinkingLevel::Off),
            model,
            system_prompt: String::new(),
            messages,
            tools: Vec::new(),
            prompt_size: ContextSize::estimated(0),
            reply_limit: None,
            cache_key: None,
        }
    }

    fn empty_message(&self) -> AssistantMessage {
        AssistantMessage {
            api: self.model.api.clone(),
            provider: self.model.provider.clone(),
            model: self.model.id.clone(),
            stop_reason: StopReason::Pending,
            thinking_level: Some(self.thinking),
            timestamp: message::now(),
            ..AssistantMessage::default()
        }
    }

    /// Sends a turn's request, which front ends and handlers follow as it streams. If `prepared` is
    /// an error, the request is not sent and the reply fails with that.
    pub async fn take_turn(self, prepared: Result<()>) -> TurnReply {
        let conversation = self.conversation;
        let empty = self.empty_message();
        conversation
            .history()
            .start_message(&Arc::new(Message::Assistant(empty.clone())))
            .await;
        let sink = Box::new(Audience(conversation.clone()));
        let mut reply = Reply::new(empty, self.model.clone(), Some(sink));

        let streaming = async {
            prepared.map_err(|error| error.context("the request was not sent"))?;
            conversation.wait_for_reader().await;
            let reason = self.stream(&mut reply).await?;
            ensure!(
                reason != StopReason::Length || !reply.is_empty(),
                "the token limit cut the reply before it had an answer: raise `maxTokens`, or \
                 lower the thinking level"
            );
            Ok(reason)
        };
        let result = conversation
            .activity
            .cancellation()
            .run_until_cancelled(streaming)
            .await;

        let mut failure = None;
        let message = match result {
            Some(Ok(reason)) => reply.finish(reason, None).await,
            Some(Err(error)) if !conversation.activity.is_aborted() => {
                failure = Some(kind_of(&error));
                reply
                    .finish(StopReason::Error, Some(format!("{error:#}")))
                    .await
            }
            _ => {
                reply
                    .finish(StopReason::Aborted, Some("The request was aborted.".into()))
                    .await
            }
        };
        TurnReply { message, failure }
    }

    /// Sends a request outside the conversation, which is retried like any other. `on_retry` hears
    /// of each wait before it begins.
    pub async fn ask_aside(
        mut self,
        on_retry: impl Fn(u32, Duration, &Error),
    ) -> Result<AssistantMessage> {
        let wanted = Route::new(self.model.clone(), self.thinking);
        if let Some(route) = route(
            self.conversation,
            &wanted,
            RouteReason::Aside,
            &self.messages,
        )
        .await?
        {
            self.model = route.model;
            self.thinking = route.thinking;
        }

        let estimates = self
            .messages
            .iter()
            .map(|message| message.estimate_tokens());
        self.prompt_size = ContextSize::estimated(estimates.sum());
        let mut attempt = 0;
        loop {
            let mut reply = Reply::new(self.empty_message(), self.model.clone(), None);
            let error = match self.stream(&mut reply).await {
                Ok(reason) => return Ok(reply.finish(reason, None).await),
                Err(error) => error,
            };
            attempt += 1;
            let Some(delay) = retry_delay(&self.conversation.services, kind_of(&error), attempt)
            else {
                return Err(error);
            };
            tracing::debug!(attempt, ?delay, "retrying a side request");
            on_retry(attempt, delay, &error);
            tokio::time::sleep(delay).await;
        }
    }

    async fn stream(&self, reply: &mut Reply) -> Result<StopReason> {
        let services = &self.conversation.services;
        services.program.steps.ensure_not_aborted()?;
        let stream = services.models.stream_for(&self.model)?;
        let request = self.request().await?;
        tracing::debug!(
            session = self.conversation.session.id(),
            model = self.model.full_id(),
            messages = request.messages.len(),
            tools = request.tools.len(),
            prompt_tokens = self.prompt_size.tokens,
            "request"
        );

        let started = Instant::now();
        match catch_panic_async(async { stream(&request, reply).await }).await {
            Ok(reason) => {
                tracing::debug!(?reason, time = ?started.elapsed(), "reply");
                if matches!(reason, StopReason::Stop | StopReason::ToolUse) && reply.is_empty() {
                    bail!(ProviderError::transient("the model's reply was empty"));
                }
                if reason == StopReason::ToolUse && !reply.has_calls() {
                    bail!(ProviderError::transient(
                        "the model stopped to call a tool, but its reply has no call"
                    ));
                }
                Ok(reason)
            }
            Err(error) => {
                let kind = kind_of(&error);
                // Servers quote the key that they refuse, and the message goes to the screen and
                // the session.
                let mut message = format!("{error:#}");
                services.secrets.mask_string(&mut message);
                let time = started.elapsed();
                tracing::debug!(?kind, cause = message, ?time, "request failed");
                bail!(ProviderError::new(kind, message))
            }
        }
    }

    /// The part of `prompt_size` that no provider has counted.
    fn estimated_tokens(&self) -> u64 {
        if !self.prompt_size.is_counted {
            return self.prompt_size.tokens;
        }
        let newest = self.messages.iter().rev();
        let since_last_reply = newest.take_while(|message| message.as_assistant().is_none());
        since_last_reply
            .map(|message| message.estimate_tokens())
            .sum()
    }

    async fn request(&self) -> Result<Request> {
        let draft = Draft {
            system_prompt: self.system_prompt.clone(),
            messages: self.messages.clone(),
            tools: self.tools.clone(),
            thinking: self.thinking,
            room: Room {
                prompt_tokens: self.prompt_size.tokens,
                estimated_tokens: self.estimated_tokens(),
                reply_limit: self.reply_limit,
            },
            cache_key: self.cache_key.clone(),
        };
        Request::new(self.conversation, self.model.clone(), draft).await
    }
}

/// Passes the pieces of a turn's reply on to the front end and the handlers.
struct Audience(Arc<Conversation>);

impl Sink for Audience {
    fn piece(
        &self,
        message: &Arc<AssistantMessage>,
        delta: Delta<'_>,
    ) -> Option<BoxFuture<'_, ()>> {
        let conversation = &self.0;
        conversation.publish(&AgentEvent::MessageUpdate {
            usage: &message.usage,
            delta: &delta,
        });
        let dispatch = conversation.dispatch();
        if !dispatch.has_handlers::<MessageUpdate>() {
            return None;
        }
        let event = MessageUpdate {
            message: message.clone(),
            delta: delta.into_owned(),
        };
        Some(Box::pin(dispatch.emit(|| event)))
    }

    fn backlog(&self) -> Option<BoxFuture<'_, ()>> {
        self.0.services.program.frontend.backlog()
    }
}
