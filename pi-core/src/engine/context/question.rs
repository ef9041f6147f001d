//! Questions to a model, outside the conversation.

use std::sync::Arc;

use anyhow::Result;

use super::Context;
use crate::data::message::{AssistantMessage, Content, Message, ToolDeclaration};
use crate::data::model::{Model, ThinkingLevel};
use crate::engine::events::CacheWarmingDecision;
use crate::engine::exchange::Exchange;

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
    pub tools: Vec<ToolDeclaration>,
    /// Names a series of questions in which each starts with the one before, so that the provider
    /// caches them.
    pub cache_key: Option<String>,
    /// A lower limit on the reply than the model's own.
    pub max_tokens: Option<u64>,
}

impl<T: Into<String>> From<T> for Question {
    fn from(text: T) -> Self {
        Self {
            messages: vec![Arc::new(Message::user([Content::text(text)]))],
            ..Self::default()
        }
    }
}

impl Question {
    /// A question of one message.
    pub fn new(text: impl Into<String>) -> Self {
        text.into().into()
    }

    /// A question of several messages, such as a conversation that is to be continued.
    pub fn from_messages(messages: impl IntoIterator<Item = Arc<Message>>) -> Self {
        Self {
            messages: messages.into_iter().collect(),
            ..Self::default()
        }
    }

    /// Adds a message at the end.
    #[must_use]
    pub fn message(mut self, message: Message) -> Self {
        self.messages.push(Arc::new(message));
        self
    }

    /// Sets the system prompt.
    #[must_use]
    pub fn system_prompt(self, prompt: impl Into<String>) -> Self {
        Self {
            system_prompt: prompt.into(),
            ..self
        }
    }

    /// Asks this model, in place of the selected one.
    #[must_use]
    pub fn model(self, model: Arc<Model>) -> Self {
        Self {
            model: Some(model),
            ..self
        }
    }

    /// Sets the thinking level, which is otherwise off.
    #[must_use]
    pub fn thinking(self, thinking: ThinkingLevel) -> Self {
        Self { thinking, ..self }
    }

    /// Offers these tools.
    #[must_use]
    pub fn tools(self, tools: impl IntoIterator<Item = ToolDeclaration>) -> Self {
        Self {
            tools: tools.into_iter().collect(),
            ..self
        }
    }

    /// Sets the [`cache_key`](field@Self::cache_key).
    #[must_use]
    pub fn cache_key(self, key: impl Into<String>) -> Self {
        Self {
            cache_key: Some(key.into()),
            ..self
        }
    }

    /// Limits the reply.
    #[must_use]
    pub fn max_tokens(self, tokens: u64) -> Self {
        Self {
            max_tokens: Some(tokens),
            ..self
        }
    }
}

impl Context {
    /// Asks a model a question that does not become part of the conversation. Its cost counts
    /// toward the session's.
    ///
    /// ```
    /// # async fn example(ctx: pi::Context) -> pi::Result<()> {
    /// let answer = ctx.ask("Name a colour.").await?.text();
    ///
    /// let small = ctx.models().choose(None, "haiku")?.model;
    /// let question = pi::Question::new("Name a colour.").system_prompt("Be brief.").model(small);
    /// let answer = ctx.ask(question).await?.text();
    /// # Ok(()) }
    /// ```
    pub async fn ask(&self, question: impl Into<Question>) -> Result<AssistantMessage> {
        let conversation = self.live()?;
        let question = question.into();
        let model = match question.model {
            Some(model) => model,
            None => conversation.selector().model()?,
        };

        let thinking = model.clamp_thinking(question.thinking);
        let mut exchange = Exchange::new(conversation, model, question.messages);
        exchange.system_prompt = question.system_prompt;
        exchange.tools = question.tools;
        exchange.thinking = thinking;
        exchange.cache_key = question.cache_key;
        exchange.reply_limit = question.max_tokens;

        let mut reply = exchange.ask_aside(|_attempt, _delay, _error| {}).await?;
        self.count_usage(&reply.provider, &reply.model, reply.usage)?;
        reply.usage.mark_counted();
        Ok(reply)
    }

    /// Emits `cache_warming_decision`, and says whether to repeat the request. It is for an
    /// extension that keeps the prompt cache warm.
    pub async fn decide_cache_warming(&self, mut proposal: CacheWarmingDecision) -> Result<bool> {
        self.live()?.dispatch().run(&mut proposal).await?;
        Ok(proposal.should_warm)
    }
}
