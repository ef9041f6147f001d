//! The small types inside payloads, and the payloads' helpers.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use super::{CacheWarmingDecision, ContextWithSystem, MessageEnd, ToolResult};
use crate::data::message::{Content, Message, ToolDeclaration, Usage};

/// Why a session starts or ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum SessionReason {
    /// The program starts.
    Startup,
    /// The program ends.
    Quit,
    /// Settings, resources and extension state are loaded afresh. The conversation stays.
    Reload,
    /// An empty session takes over.
    New,
    /// A saved session takes over.
    Resume,
    /// A copy of part of this session takes over.
    Fork,
}

/// What set off a compaction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum CompactionReason {
    /// The user or an extension asked for it.
    Manual,
    /// The context is nearly full.
    Threshold,
    /// The provider refused a request as too long. The request is sent again afterwards.
    Overflow,
}

/// A summary that an extension supplies in place of the model's.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct SuppliedSummary {
    /// The text.
    pub text: String,
    /// Data to save with it.
    pub details: Value,
    /// The tokens that writing it took. Those from [`ask`](crate::Context::ask) count only once.
    pub usage: Option<Usage>,
}

impl SuppliedSummary {
    /// A summary with this text.
    pub fn new(text: impl Into<String>) -> Self {
        text.into().into()
    }

    /// Attaches data to save with it.
    #[must_use]
    pub fn details(self, details: Value) -> Self {
        Self { details, ..self }
    }

    /// Says how many tokens writing it took.
    #[must_use]
    pub fn usage(self, usage: Usage) -> Self {
        Self {
            usage: Some(usage),
            ..self
        }
    }

    pub(crate) fn without_counted(self) -> Self {
        Self {
            usage: self.usage.and_then(Usage::uncounted),
            ..self
        }
    }
}

impl<T: Into<String>> From<T> for SuppliedSummary {
    fn from(text: T) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }
}

/// Where input came from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum InputSource {
    /// The editor or the command line.
    #[default]
    Interactive,
    /// An RPC client.
    Rpc,
    /// An extension.
    Extension,
}

/// How a model came to be selected.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ModelSource {
    /// It was named.
    Set,
    /// It was the next in the list.
    Cycle,
    /// The session that took over had used it.
    Restore,
}

/// How a turn or a run went.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum RunOutcome {
    /// It came to its end.
    #[default]
    Completed,
    /// The user or an extension stopped it.
    Aborted,
    /// It failed, for this cause.
    Failed(String),
}

impl ToolResult {
    /// The text of the result, without its images.
    pub fn text(&self) -> String {
        Content::join_text(&self.content)
    }

    /// Replaces the content with plain text.
    pub fn set_text(&mut self, text: impl Into<String>) {
        self.content = vec![Content::text(text)];
    }
}

impl ContextWithSystem {
    /// The texts of the system messages, with an empty line between them.
    pub fn system_prompt(&self) -> String {
        let mut texts = Vec::new();
        for message in &self.messages {
            if let Message::System(system) = &**message {
                texts.push(Content::join_text(&system.content));
            }
        }
        texts.join("\n\n")
    }

    /// The tools that the system messages declare.
    pub fn tools(&self) -> Vec<ToolDeclaration> {
        let mut tools = Vec::new();
        for message in &self.messages {
            if let Message::System(system) = &**message {
                tools.extend_from_slice(&system.tools_added);
            }
        }
        tools
    }

    /// The conversation, without the system messages.
    pub fn other_messages(&self) -> Vec<Arc<Message>> {
        let mut others = self.messages.clone();
        others.retain(|message| !matches!(**message, Message::System(_)));
        others
    }
}

impl CacheWarmingDecision {
    /// The event with these fields, for
    /// [`decide_cache_warming`](crate::Context::decide_cache_warming).
    pub fn new(
        warm_cost: f64,
        miss_cost: f64,
        continuation_probability: f64,
        should_warm: bool,
    ) -> Self {
        Self {
            warm_cost,
            miss_cost,
            continuation_probability,
            should_warm,
        }
    }
}

impl MessageEnd {
    /// The message, copied first if it is shared.
    pub fn message_mut(&mut self) -> &mut Message {
        Arc::make_mut(&mut self.message)
    }
}

impl RunOutcome {
    /// The cause, if the run failed.
    pub fn failure(&self) -> Option<&str> {
        match self {
            Self::Failed(cause) => Some(cause),
            Self::Completed | Self::Aborted => None,
        }
    }
}
