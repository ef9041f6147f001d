//! Totals over a session.

use super::{BranchSummary, Compaction, Entry, EntryData};
use crate::message::{Message, Usage};

/// Counts and cost over every branch of a session.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// Messages from the user.
    pub user_messages: usize,
    /// Replies.
    pub assistant_messages: usize,
    /// Calls in those replies.
    pub tool_calls: usize,
    /// Results of calls.
    pub tool_results: usize,
    /// Messages of any role.
    pub total_messages: usize,
    /// The tokens of replies, summaries, side questions and tools that used a model.
    pub usage: Usage,
}

impl Stats {
    pub(super) fn add(&mut self, entry: &Entry) {
        let usage = match &entry.data {
            EntryData::Message { message } => self.add_message(message),
            EntryData::Usage { usage, .. } => Some(*usage),
            EntryData::Compaction(Compaction { usage, .. })
            | EntryData::BranchSummary(BranchSummary { usage, .. }) => *usage,
            _ => None,
        };
        self.usage += usage.unwrap_or_default();
    }

    fn add_message(&mut self, message: &Message) -> Option<Usage> {
        self.total_messages += 1;
        match message {
            Message::Assistant(reply) => {
                self.assistant_messages += 1;
                self.tool_calls += reply.tool_uses().count();
                Some(reply.usage)
            }
            Message::ToolResult(result) => {
                self.tool_results += 1;
                result.usage
            }
            other => {
                self.user_messages += usize::from(matches!(other, Message::User(_)));
                None
            }
        }
    }
}
