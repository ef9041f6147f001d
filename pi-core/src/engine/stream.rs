//! The stream of events that every front end reads.

use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::data::message::{Message, ToolOutput, Usage};
use crate::data::model::ThinkingLevel;
use crate::data::session::{Compaction, Entry, Header};
use crate::engine::Context;
use crate::engine::events::{CompactionReason, SessionReason};
use crate::models::Delta;

/// Something that happened in an agent. Serialised, it is a record of Pi's JSON event stream.
#[derive(Debug, Clone, Copy, Serialize)]
#[serde(
    tag = "type",
    rename_all = "snake_case",
    rename_all_fields = "camelCase"
)]
#[non_exhaustive]
#[expect(
    missing_docs,
    reason = "the fields are those of the extension events with the same names"
)]
pub enum AgentEvent<'a> {
    /// A session has taken over, or has been reloaded.
    Session(&'a Header),
    /// Follows `Session`, and comes before any extension hears of it.
    Opened {
        #[serde(skip)]
        context: &'a Context,
        #[serde(skip)]
        reason: SessionReason,
    },
    /// The conversation has moved to another entry of the tree.
    BranchChanged {
        #[serde(skip)]
        context: &'a Context,
    },
    /// Another model has been selected.
    ModelChanged,
    /// A series of turns begins.
    AgentStart,
    /// A series of turns has ended.
    AgentEnd {
        messages: &'a [Arc<Message>],
        will_retry: bool,
    },
    /// The run is over.
    AgentSettled {
        aborted: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        error_message: Option<&'a str>,
    },
    /// A turn begins.
    TurnStart,
    /// A turn has ended.
    TurnEnd {
        message: &'a Arc<Message>,
        tool_results: &'a [Arc<Message>],
    },
    /// A message begins.
    MessageStart { message: &'a Arc<Message> },
    /// More of a reply has arrived.
    MessageUpdate {
        usage: &'a Usage,
        #[serde(rename = "assistantMessageEvent")]
        delta: &'a Delta<'a>,
    },
    /// A message is complete and has been saved.
    MessageEnd { message: &'a Arc<Message> },
    /// A tool call is about to be checked and gated.
    ToolExecutionStart {
        #[serde(flatten)]
        call: CallRef<'a>,
        args: &'a Value,
    },
    /// A running tool has reported progress.
    ToolExecutionUpdate {
        #[serde(flatten)]
        call: CallRef<'a>,
        args: &'a Value,
        #[serde(serialize_with = "ToolOutput::serialize_ref")]
        partial_result: &'a ToolOutput,
    },
    /// A tool call has its result.
    ToolExecutionEnd {
        #[serde(flatten)]
        call: CallRef<'a>,
        #[serde(serialize_with = "ToolOutput::serialize_ref")]
        result: &'a ToolOutput,
        is_error: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        duration_ms: Option<u64>,
    },
    /// The queues have changed.
    QueueUpdate(&'a Queued),
    /// An entry has been added outside the messages of a turn.
    EntryAppended { entry: &'a Arc<Entry> },
    /// The session has been named.
    SessionInfoChanged {
        #[serde(skip_serializing_if = "Option::is_none")]
        name: Option<&'a str>,
    },
    /// The thinking level has changed.
    ThinkingLevelChanged { level: ThinkingLevel },
    /// A compaction begins.
    CompactionStart { reason: CompactionReason },
    /// A compaction is over. It has a result, was aborted or cancelled, or failed.
    CompactionEnd {
        reason: CompactionReason,
        #[serde(skip_serializing_if = "Option::is_none")]
        result: Option<&'a Compaction>,
        aborted: bool,
        will_retry: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        error_message: Option<&'a str>,
    },
    /// A request has failed, and will be sent again after a delay.
    AutoRetryStart {
        attempt: u32,
        max_attempts: u32,
        delay_ms: u64,
        error_message: &'a str,
    },
    /// A reply has come through, or the retries are over.
    AutoRetryEnd {
        success: bool,
        attempt: u32,
        #[serde(skip_serializing_if = "Option::is_none")]
        final_error: Option<&'a str>,
    },
    /// A request for a summary has failed, and will be sent again after a delay.
    SummarizationRetryScheduled {
        attempt: u32,
        max_attempts: u32,
        delay_ms: u64,
        error_message: &'a str,
    },
    /// An extension has failed during the named event, tool or task.
    ExtensionError {
        #[serde(rename = "extensionPath")]
        extension: &'a str,
        #[serde(rename = "event")]
        during: &'a str,
        error: &'a str,
    },
}

/// Says which tool call an event is about.
#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CallRef<'a> {
    /// The call's id.
    pub tool_call_id: &'a str,
    /// The tool's name.
    pub tool_name: &'a str,
    /// The id of the call whose tool made this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_tool_call_id: Option<&'a str>,
}

/// The user's messages that wait for the agent. Serialised, each is its text.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Queued {
    /// Those for after the current turn.
    #[serde(serialize_with = "texts")]
    pub steering: Vec<Arc<Message>>,
    /// Those for when the model has finished.
    #[serde(serialize_with = "texts")]
    pub follow_up: Vec<Arc<Message>>,
}

fn texts<S: Serializer>(messages: &[Arc<Message>], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(messages.iter().map(|message| message.text()))
}
