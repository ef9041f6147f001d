//! The messages of a conversation, in the shapes that Pi's session files and event streams have.

mod content;
pub(crate) mod image;
pub mod output;
pub(crate) mod transcript;
mod usage;

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::content::parts;
pub use self::content::{Block, Content, ToolUse};
pub use self::output::ToolOutput;
pub use self::usage::{Cost, Usage};
use crate::data::model::ThinkingLevel;
use crate::plain::json::or_default;
use crate::plain::process::ShellResult;

/// About how many bytes of text make one token.
pub(crate) const BYTES_PER_TOKEN: usize = 4;

/// Milliseconds since the Unix epoch.
pub(crate) fn now() -> u64 {
    let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH);
    since_epoch.unwrap_or_default().as_millis() as u64
}

/// One message of a conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "camelCase")]
#[non_exhaustive]
pub enum Message {
    /// The system prompt and the tools.
    System(SystemMessage),
    /// What the user said.
    User(UserMessage),
    /// A model's reply.
    Assistant(AssistantMessage),
    /// The result of one tool call.
    ToolResult(ToolResultMessage),
    /// A shell command that the user ran with `!`.
    BashExecution(BashExecution),
    /// An extension's message, which the model reads as the user's.
    Custom(CustomMessage),
    /// What happened on a branch that the user left.
    BranchSummary(Summary),
    /// What happened before a compaction.
    CompactionSummary(Summary),
    /// A role from another program or a later version. It stays in the session file, and models
    /// never see it.
    #[serde(other)]
    Unknown,
}

impl Message {
    /// A message from the user.
    pub fn user(content: impl IntoIterator<Item = Content>) -> Self {
        Self::User(UserMessage {
            content: content.into_iter().collect(),
            timestamp: now(),
        })
    }

    /// The message's text, without thinking, tool calls and images.
    pub fn text(&self) -> String {
        match self {
            Self::System(SystemMessage { content, .. })
            | Self::User(UserMessage { content, .. })
            | Self::ToolResult(ToolResultMessage { content, .. })
            | Self::Custom(CustomMessage { content, .. }) => Content::join_text(content),
            Self::Assistant(reply) => reply.text(),
            Self::BashExecution(run) => run.result.output.clone(),
            Self::BranchSummary(summary) | Self::CompactionSummary(summary) => {
                summary.summary.clone()
            }
            Self::Unknown => String::new(),
        }
    }

    /// The reply, if a model wrote this message.
    pub fn as_assistant(&self) -> Option<&AssistantMessage> {
        match self {
            Self::Assistant(reply) => Some(reply),
            _ => None,
        }
    }

    /// The result, if a tool wrote this message.
    pub fn as_tool_result(&self) -> Option<&ToolResultMessage> {
        match self {
            Self::ToolResult(result) => Some(result),
            _ => None,
        }
    }

    /// The text and images of a message whose content is a list of those.
    pub fn content(&self) -> Option<&[Content]> {
        match self {
            Self::System(SystemMessage { content, .. })
            | Self::User(UserMessage { content, .. })
            | Self::ToolResult(ToolResultMessage { content, .. })
            | Self::Custom(CustomMessage { content, .. }) => Some(content),
            _ => None,
        }
    }

    /// Like [`content`](Self::content), for changing it.
    pub fn content_mut(&mut self) -> Option<&mut Vec<Content>> {
        match self {
            Self::System(SystemMessage { content, .. })
            | Self::User(UserMessage { content, .. })
            | Self::ToolResult(ToolResultMessage { content, .. })
            | Self::Custom(CustomMessage { content, .. }) => Some(content),
            _ => None,
        }
    }

    /// A rough count of the message's tokens, at four bytes each.
    pub fn estimate_tokens(&self) -> u64 {
        let bytes = match self {
            Self::System(SystemMessage { content, .. })
            | Self::User(UserMessage { content, .. })
            | Self::ToolResult(ToolResultMessage { content, .. })
            | Self::Custom(CustomMessage { content, .. }) => {
                content.iter().map(Content::weight).sum()
            }
            Self::Assistant(reply) => reply.content.iter().map(Block::weight).sum(),
            Self::BashExecution(run) if run.exclude_from_context => 0,
            Self::BashExecution(run) => run.command.len() + run.result.output.len(),
            Self::BranchSummary(summary) | Self::CompactionSummary(summary) => {
                summary.summary.len()
            }
            Self::Unknown => 0,
        };
        bytes.div_ceil(BYTES_PER_TOKEN) as u64
    }
}

/// The system prompt and the tools of a request.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct SystemMessage {
    /// The prompt.
    #[serde(deserialize_with = "parts")]
    pub content: Vec<Content>,
    /// The tools that the model may call.
    #[serde(deserialize_with = "or_default")]
    pub tools_added: Vec<ToolDeclaration>,
    /// Milliseconds since the Unix epoch.
    #[serde(deserialize_with = "or_default")]
    pub timestamp: u64,
}

/// A tool, as a model is told about it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolDeclaration {
    /// The name to call.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON schema of its arguments.
    pub parameters: Arc<Value>,
}

impl ToolDeclaration {
    /// A tool that no extension has, such as one to offer in a [`Question`](crate::Question).
    pub fn new(name: impl Into<String>, description: impl Into<String>, parameters: Value) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            parameters: Arc::new(parameters),
        }
    }
}

/// What the user said.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct UserMessage {
    /// Text and images.
    #[serde(deserialize_with = "parts")]
    pub content: Vec<Content>,
    /// Milliseconds since the Unix epoch.
    #[serde(deserialize_with = "or_default")]
    pub timestamp: u64,
}

/// A model's reply.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct AssistantMessage {
    /// Text, thinking and tool calls, in the order that they began.
    #[serde(deserialize_with = "parts")]
    pub content: Vec<Block>,
    /// The wire API that carried it.
    pub api: String,
    /// The provider that was asked.
    pub provider: String,
    /// The id of the model that was asked.
    pub model: String,
    /// Tokens and cost.
    #[serde(deserialize_with = "or_default")]
    pub usage: Usage,
    /// Why the reply ended.
    pub stop_reason: StopReason,
    /// The cause, when the reply failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_message: Option<String>,
    /// The provider's id for the reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response_id: Option<String>,
    /// The thinking level that was asked for.
    #[serde(
        skip_serializing_if = "Option::is_none",
        deserialize_with = "or_default"
    )]
    pub thinking_level: Option<ThinkingLevel>,
    /// Milliseconds since the Unix epoch.
    #[serde(deserialize_with = "or_default")]
    pub timestamp: u64,
}

impl AssistantMessage {
    /// The reply's text blocks, one to a line.
    pub fn text(&self) -> String {
        let texts = self.content.iter().filter_map(|block| match block {
            Block::Text { text, .. } if !text.is_empty() => Some(text.as_str()),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }

    /// The tools that the reply calls.
    pub fn tool_uses(&self) -> impl Iterator<Item = &ToolUse> {
        self.content.iter().filter_map(|block| match block {
            Block::ToolCall(call) => Some(call),
            _ => None,
        })
    }

    /// Whether the reply broke off or was aborted.
    pub fn failed(&self) -> bool {
        matches!(self.stop_reason, StopReason::Error | StopReason::Aborted)
    }
}

/// Why a reply ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum StopReason {
    /// It is still streaming.
    Pending,
    /// The token limit cut it.
    Length,
    /// The model waits for the results of its calls.
    ToolUse,
    /// The request or the stream failed.
    Error,
    /// The user or an extension stopped it.
    Aborted,
    /// The model has finished.
    #[default]
    #[serde(other)]
    Stop,
}

/// The result of one tool call.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct ToolResultMessage {
    /// The id of the call.
    pub tool_call_id: String,
    /// The name of the tool.
    pub tool_name: String,
    /// What the model reads.
    #[serde(deserialize_with = "parts")]
    pub content: Vec<Content>,
    /// The tool's data for renderers and extensions.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub details: Value,
    /// The arguments that the gates approved and the tool got, where they differ from what the
    /// model sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Value>,
    /// Tokens that the tool spent on models of its own.
    #[serde(
        skip_serializing_if = "Option::is_none",
        deserialize_with = "or_default"
    )]
    pub usage: Option<Usage>,
    /// Whether the call failed.
    pub is_error: bool,
    /// How long the tool ran, if it did.
    #[serde(
        skip_serializing_if = "Option::is_none",
        deserialize_with = "or_default"
    )]
    pub duration_ms: Option<u64>,
    /// Milliseconds since the Unix epoch.
    #[serde(deserialize_with = "or_default")]
    pub timestamp: u64,
}

impl ToolResultMessage {
    pub(crate) fn new(call: &ToolUse, output: ToolOutput) -> Self {
        Self {
            tool_call_id: call.id.clone(),
            tool_name: call.name.clone(),
            content: output.content,
            details: output.details,
            usage: output.usage,
            is_error: output.is_error,
            timestamp: now(),
            ..Self::default()
        }
    }

    /// Stands in for the result of a call that was running when the process died.
    pub(crate) fn lost(call: &ToolUse) -> Self {
        let text = "The agent stopped before this call had a result. \
                    It may have run in whole, in part or not at all.";
        Self::new(call, ToolOutput::error(text))
    }
}

/// A shell command that the user ran.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct BashExecution {
    /// The command as it ran.
    pub command: String,
    /// What came of it.
    #[serde(flatten)]
    pub result: ShellResult,
    /// Whether it is kept from the model, as with `!!`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub exclude_from_context: bool,
    /// Milliseconds since the Unix epoch.
    #[serde(deserialize_with = "or_default")]
    pub timestamp: u64,
}

/// An extension's message, which the model reads as the user's.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct CustomMessage {
    /// Tells an extension, and its renderer, which messages are its own.
    pub custom_type: String,
    /// What the model reads.
    #[serde(deserialize_with = "parts")]
    pub content: Vec<Content>,
    /// Whether the user sees it.
    pub display: bool,
    /// Data for the renderer. It is not sent to the model.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub details: Value,
    /// Milliseconds since the Unix epoch.
    #[serde(deserialize_with = "or_default")]
    pub timestamp: u64,
}

impl CustomMessage {
    /// A message that both the model and the user see.
    pub fn new(custom_type: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            custom_type: custom_type.into(),
            content: vec![Content::text(text)],
            display: true,
            details: Value::Null,
            timestamp: now(),
        }
    }

    /// Keeps the message off the screen.
    #[must_use]
    pub fn hidden(self) -> Self {
        Self {
            display: false,
            ..self
        }
    }

    /// Attaches data for the renderer.
    #[must_use]
    pub fn details(self, details: Value) -> Self {
        Self { details, ..self }
    }
}

/// A summary that stands in for other messages.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct Summary {
    /// The text.
    pub summary: String,
    /// For a compaction, the size of the context before it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens_before: Option<u64>,
    /// For a branch, the entry at which the user left it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from_id: Option<String>,
    /// Milliseconds since the Unix epoch.
    pub timestamp: u64,
}
