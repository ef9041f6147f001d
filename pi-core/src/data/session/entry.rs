//! The lines of a session file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::data::message::{Content, CustomMessage, Message, Summary, Usage, parts};
use crate::data::model::ThinkingLevel;
use crate::plain::json::or_default;

pub(super) const VERSION: u32 = 3;

/// The time now, as JavaScript's `toISOString` writes it.
pub(super) fn timestamp() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}

/// The first line of a session file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Header {
    /// The format's version. Files of version 1 have none.
    #[serde(default)]
    pub version: u32,
    /// The session's id.
    pub id: String,
    /// When it began, in ISO 8601.
    #[serde(default)]
    pub timestamp: String,
    /// Its working folder.
    #[serde(default, serialize_with = "lossy")]
    pub cwd: PathBuf,
    /// The file of the session that it was forked from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_session: Option<String>,
}

/// A folder's name need not be Unicode, and that must not keep a session from being saved.
fn lossy<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}

impl Header {
    pub(crate) fn new(cwd: &Path, parent: Option<&Path>) -> Self {
        let parent_session = parent.map(|path| path.to_string_lossy().into_owned());
        Self {
            version: VERSION,
            id: uuid::Uuid::now_v7().to_string(),
            timestamp: timestamp(),
            cwd: cwd.into(),
            parent_session,
        }
    }

    /// The file for this session in `folder`.
    pub(crate) fn file_in(&self, folder: &Path) -> PathBuf {
        folder.join(format!(
            "{}_{}.jsonl",
            self.timestamp.replace([':', '.'], "-"),
            self.id
        ))
    }
}

/// One node of the session's tree.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Entry {
    /// Unique within the session.
    pub id: String,
    /// The entry that it follows.
    pub parent_id: Option<String>,
    /// When it was added, in ISO 8601.
    #[serde(default, deserialize_with = "or_default")]
    pub timestamp: String,
    /// What it holds.
    #[serde(flatten)]
    pub data: EntryData,
}

/// What an entry holds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(
    tag = "type",
    rename_all = "snake_case",
    rename_all_fields = "camelCase"
)]
#[non_exhaustive]
pub enum EntryData {
    /// A message of the conversation.
    Message {
        /// The message.
        message: Arc<Message>,
    },
    /// An extension's message, which the model reads.
    #[serde(serialize_with = "without_timestamp")]
    CustomMessage(CustomMessage),
    /// An extension's data, which the model does not see.
    Custom {
        /// Tells an extension which entries are its own.
        custom_type: String,
        /// The data.
        #[serde(default)]
        data: Value,
    },
    /// Another model was selected.
    ModelChange {
        /// The provider's id.
        provider: String,
        /// The model's id.
        model_id: String,
    },
    /// Another thinking level was selected.
    ThinkingLevelChange {
        /// The level.
        #[serde(deserialize_with = "or_default")]
        thinking_level: ThinkingLevel,
    },
    /// A summary takes the place of older messages.
    Compaction(Compaction),
    /// A summary of a branch that the user left.
    BranchSummary(BranchSummary),
    /// An earlier message is changed or left out, in what models get only.
    ContextEdit {
        /// The entry of that message.
        target_id: String,
        /// Its new content, or `None` to leave it out.
        replacement: Option<Replacement>,
    },
    /// Tokens that were spent outside the conversation.
    Usage {
        /// What for.
        kind: String,
        /// The provider's id.
        #[serde(default)]
        provider: String,
        /// The model's id.
        #[serde(default)]
        model: String,
        /// The tokens and their cost.
        #[serde(deserialize_with = "or_default")]
        usage: Usage,
    },
    /// A bookmark on an entry.
    Label {
        /// That entry.
        target_id: String,
        /// The label, or `None` to remove it.
        #[serde(skip_serializing_if = "Option::is_none")]
        label: Option<String>,
    },
    /// The session was named.
    SessionInfo {
        /// The name. Empty or `None`, it clears the name.
        #[serde(skip_serializing_if = "Option::is_none")]
        name: Option<String>,
    },
    /// A type from another program or a later version. It stays in the file and in forks.
    #[serde(other)]
    Unknown,
}

/// The entry has a timestamp of its own, in another form.
fn without_timestamp<S: serde::Serializer>(
    message: &CustomMessage,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let mut fields = serde_json::json!(message);
    if let Some(fields) = fields.as_object_mut() {
        fields.shift_remove("timestamp");
    }
    fields.serialize(serializer)
}

/// The content that a context edit gives a message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Replacement {
    /// Parts in the form that the message's role has, or a plain string.
    pub content: Value,
}

impl Replacement {
    /// The replacement that gives a message the content of `message`.
    pub(crate) fn of(message: &Message) -> Self {
        let content = match message.as_assistant() {
            Some(reply) => serde_json::json!(reply.content),
            None => serde_json::json!(message.content()),
        };
        Self { content }
    }

    pub(super) fn apply(&self, message: &mut Message) {
        match message {
            Message::Assistant(reply) => reply.content = parts(&self.content).unwrap_or_default(),
            other => {
                if let Some(content) = other.content_mut() {
                    *content = parts::<_, Content>(&self.content).unwrap_or_default();
                }
            }
        }
    }
}

/// A summary that takes the place of older messages.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct Compaction {
    /// The summary.
    pub summary: String,
    /// The first entry that stays in the context. If the branch has no such entry before this one,
    /// none stays.
    pub first_kept_entry_id: String,
    /// The size of the context before.
    #[serde(deserialize_with = "or_default")]
    pub tokens_before: u64,
    /// An estimate of its size after.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimated_tokens_after: Option<u64>,
    /// The tokens that writing the summary took.
    #[serde(
        skip_serializing_if = "Option::is_none",
        deserialize_with = "or_default"
    )]
    pub usage: Option<Usage>,
    /// An extension's data.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub details: Value,
    /// Whether an extension supplied the summary.
    pub from_hook: bool,
}

impl Compaction {
    /// An extension's compaction, for the entries of `turn_end` or `agent_before_settle`.
    pub fn new(summary: impl Into<String>, first_kept_entry_id: Option<String>) -> Self {
        let first_kept_entry_id = first_kept_entry_id.unwrap_or_default();
        Self {
            summary: summary.into(),
            first_kept_entry_id,
            from_hook: true,
            ..Self::default()
        }
    }
}

/// A summary of a branch that the user left.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct BranchSummary {
    /// The last entry of that branch.
    pub from_id: Option<String>,
    /// The summary.
    pub summary: String,
    /// The tokens that writing the summary took.
    #[serde(
        skip_serializing_if = "Option::is_none",
        deserialize_with = "or_default"
    )]
    pub usage: Option<Usage>,
    /// An extension's data.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub details: Value,
    /// Whether an extension supplied the summary.
    pub from_hook: bool,
}

impl Entry {
    /// The tokens that were spent on what this entry holds.
    pub(crate) fn usage(&self) -> Option<Usage> {
        match &self.data {
            EntryData::Message { message } => match &**message {
                Message::Assistant(reply) => Some(reply.usage),
                Message::ToolResult(result) => result.usage,
                _ => None,
            },
            EntryData::Usage { usage, .. } => Some(*usage),
            EntryData::Compaction(compaction) => compaction.usage,
            EntryData::BranchSummary(summary) => summary.usage,
            _ => None,
        }
    }

    /// The message that this entry adds to the conversation, if any.
    ///
    /// Upstream Pi also saves its system prompt as messages. Ours is built from the tools in this
    /// binary, so those add nothing.
    pub fn message(&self) -> Option<Arc<Message>> {
        let message = match &self.data {
            EntryData::Message { message } => {
                if matches!(**message, Message::System(_) | Message::Unknown) {
                    return None;
                }
                return Some(message.clone());
            }
            EntryData::CustomMessage(custom) => Message::Custom(CustomMessage {
                timestamp: self.unix_millis(),
                ..custom.clone()
            }),
            EntryData::Compaction(compaction) => Message::CompactionSummary(Summary {
                summary: compaction.summary.clone(),
                tokens_before: Some(compaction.tokens_before),
                from_id: None,
                timestamp: self.unix_millis(),
            }),
            EntryData::BranchSummary(branch) => Message::BranchSummary(Summary {
                summary: branch.summary.clone(),
                tokens_before: None,
                from_id: branch.from_id.clone(),
                timestamp: self.unix_millis(),
            }),
            _ => return None,
        };
        Some(Arc::new(message))
    }

    /// The timestamp in the form that messages have, or zero if it cannot be read.
    fn unix_millis(&self) -> u64 {
        match self.timestamp.parse::<jiff::Timestamp>() {
            Ok(time) => time.as_millisecond().max(0) as u64,
            Err(_) => 0,
        }
    }

    /// The entry's line. `type`, `id` and `parentId` come first, which lets the index read them and
    /// skip the rest.
    pub(super) fn to_line(&self) -> serde_json::Result<Vec<u8>> {
        // serde writes the tag first, as `{"type":"…"`, so the fourth quote closes it. Inserting
        // the other keys there saves copying a large message into a `Value` to reorder it.
        let mut line = serde_json::to_vec(&self.data)?;
        let after_type = match memchr::memchr_iter(b'"', &line).nth(3) {
            Some(quote) => quote + 1,
            None => 0,
        };
        let id = serde_json::to_string(&self.id)?;
        let parent = serde_json::to_string(&self.parent_id)?;
        let timestamp = &self.timestamp;
        let head = format!(r#","id":{id},"parentId":{parent},"timestamp":"{timestamp}""#);
        line.splice(after_type..after_type, head.into_bytes());
        line.push(b'\n');
        Ok(line)
    }
}

impl From<Arc<Message>> for EntryData {
    fn from(message: Arc<Message>) -> Self {
        match &*message {
            Message::Custom(custom) => Self::CustomMessage(custom.clone()),
            _ => Self::Message { message },
        }
    }
}
