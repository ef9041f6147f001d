//! Totals over a session.

use super::{Entry, EntryData};
use crate::data::message::{Message, Usage};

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
        self.usage += entry.usage().unwrap_or_default();
        let EntryData::Message { message } = &entry.data else {
            return;
        };
        self.total_messages += 1;
        match &**message {
            Message::User(_) => self.user_messages += 1,
            Message::Assistant(reply) => {
                self.assistant_messages += 1;
                self.tool_calls += reply.tool_uses().count();
            }
            Message::ToolResult(_) => self.tool_results += 1,
            _ => {}
        }
    }
}
