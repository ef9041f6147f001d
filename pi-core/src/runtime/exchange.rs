//! One request to a model, and its reply.

use std::sync::Arc;

use anyhow::{Error, Result, ensure};

use super::{HOST, Runtime, catch_panic_async};
use crate::message::{self, AssistantMessage, Message, StopReason};
use crate::model::{Model, ThinkingLevel};
use crate::provider::{ErrorKind, ProviderError, Reply, Request, ToolDeclaration, transcript};

pub struct Exchange {
    pub model: Arc<Model>,
    pub system_prompt: String,
    pub messages: Vec<Arc<Message>>,
    pub tools: Vec<ToolDeclaration>,
    pub thinking: ThinkingLevel,
    /// About how much of the context window the request takes.
    pub prompt_tokens: u64,
    pub cache_key: Option<String>,
}

impl Exchange {
    pub fn new(model: Arc<Model>, messages: Vec<Arc<Message>>) -> Self {
        let thinking = model.clamp_thinking(ThinkingLevel::Off);
        Self {
            model,
            system_prompt: String::new(),
            messages,
            tools: Vec::new(),
            thinking,
            prompt_tokens: 0,
            cache_key: None,
        }
    }

    fn empty_reply(&self) -> AssistantMessage {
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
}

impl Runtime {
    /// A turn's request, which front ends and handlers follow as it streams. With a `refusal`, it
    /// is not sent and fails with that. A failure is part of the reply.
    pub(super) async fn converse(
        self: &Arc<Self>,
        exchange: Exchange,
        refusal: Option<Error>,
    ) -> (AssistantMessage, Option<ErrorKind>) {
        let empty = exchange.empty_reply();
        self.start_message(&Arc::new(Message::Assistant(empty.clone())))
            .await;
        let mut reply = Reply::new(empty, exchange.model.clone(), Some(self.clone()));
        let streaming = async {
            refusal.map_or(Ok(()), |error| {
                Err(error.context("the request was not sent"))
            })?;
            self.wait_for_reader().await;
            let reason = self.stream(&exchange, &mut reply).await?;
            ensure!(
                reason != StopReason::Length || !reply.is_empty(),
                "the token limit cut the reply before it had an answer: raise `maxTokens`, or lower the thinking level"
            );
            Ok(reason)
        };
        let result = self.activity.token().run_until_cancelled(streaming).await;
        match result.filter(|result| result.is_ok() || !self.activity.is_aborted()) {
            Some(Ok(reason)) => (reply.finish(reason, None).await, None),
            None => (
                reply
                    .finish(StopReason::Aborted, Some("The request was aborted.".into()))
                    .await,
                None,
            ),
            Some(Err(error)) => (
                reply
                    .finish(StopReason::Error, Some(format!("{error:#}")))
                    .await,
                Some(kind_of(&error)),
            ),
        }
    }

    /// A request outside the conversation, retried like any other. `on_retry` hears of each wait
    /// before it begins.
    pub async fn ask_aside(
        self: &Arc<Self>,
        mut exchange: Exchange,
        on_retry: impl Fn(u32, std::time::Duration, &Error),
    ) -> Result<AssistantMessage> {
        exchange.prompt_tokens = exchange
            .messages
            .iter()
            .map(|message| message.estimate_tokens())
            .sum();
        let mut attempt = 0;
        loop {
            let mut reply = Reply::new(exchange.empty_reply(), exchange.model.clone(), None);
            let error = match self.stream(&exchange, &mut reply).await {
                Ok(reason) => return Ok(reply.finish(reason, None).await),
                Err(error) => error,
            };
            attempt += 1;
            let Some(delay) = self.retry_delay(kind_of(&error), attempt) else {
                return Err(error);
            };
            on_retry(attempt, delay, &error);
            tokio::time::sleep(delay).await;
        }
    }

    async fn stream(
        self: &Arc<Self>,
        exchange: &Exchange,
        reply: &mut Reply,
    ) -> Result<StopReason> {
        let mut model = exchange.model.clone();
        if self.config.core.images.block_images && model.reads_images() {
            Arc::make_mut(&mut model)
                .input
                .retain(|kind| kind != "image");
        }
        self.shared.steps.ensure_not_aborted()?;
        let access = self.models.access(&model, &self.secrets).await?;
        let is_conversation = exchange.cache_key == Some(self.session.id());
        if !is_conversation {
            self.secrets.read_project_files();
        }
        let messages = self
            .sanitize_request(&exchange.messages, is_conversation)
            .await;
        // Some servers refuse a request whose prompt and reply could together pass the window.
        let room = model
            .context_window
            .saturating_sub(exchange.prompt_tokens.saturating_add(1024))
            .max(1024);
        let request = Request {
            context: self.context(&HOST),
            system_prompt: self.secrets.mask(&exchange.system_prompt).into(),
            messages: transcript::for_model(&messages, &model),
            tools: exchange.tools.clone(),
            thinking: exchange.thinking,
            max_tokens: model.max_tokens.min(room),
            api_key: access.api_key,
            headers: access.headers,
            cache_key: exchange.cache_key.clone(),
            model,
        };
        match catch_panic_async(async { (access.stream)(&request, reply).await }).await {
            Ok(StopReason::Stop | StopReason::ToolUse) if reply.is_empty() => {
                Err(ProviderError::transient("the model's reply was empty").into())
            }
            Ok(reason) => Ok(reason),
            Err(error) => {
                // Servers quote the key that they refuse, and the message goes to the screen and
                // the session.
                let message = format!("{error:#}");
                Err(ProviderError::new(kind_of(&error), self.secrets.mask(&message)).into())
            }
        }
    }
}

pub(super) fn kind_of(error: &Error) -> ErrorKind {
    error
        .downcast_ref::<ProviderError>()
        .map_or(ErrorKind::Final, |error| error.kind)
}
