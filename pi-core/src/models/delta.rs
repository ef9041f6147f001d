//! The pieces in which a reply is reported.

use std::borrow::Cow;

use serde::Serialize;

use crate::data::message::Block;

/// What is new in a streaming reply. `content_index` is the place of the block in the message's
/// content.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(
    tag = "type",
    rename_all = "snake_case",
    rename_all_fields = "camelCase"
)]
#[non_exhaustive]
#[expect(
    missing_docs,
    reason = "the fields repeat, and the variants say what they are"
)]
pub enum Delta<'a> {
    /// A text block has begun.
    TextStart { content_index: usize },
    /// More text.
    TextDelta {
        content_index: usize,
        delta: Cow<'a, str>,
    },
    /// A text block is complete.
    TextEnd {
        content_index: usize,
        content: Cow<'a, str>,
    },
    /// A thinking block has begun.
    ThinkingStart { content_index: usize },
    /// More thinking.
    ThinkingDelta {
        content_index: usize,
        delta: Cow<'a, str>,
    },
    /// A thinking block is complete.
    ThinkingEnd {
        content_index: usize,
        content: Cow<'a, str>,
    },
    /// A tool call has begun.
    ToolcallStart {
        content_index: usize,
        id: String,
        tool_name: String,
    },
    /// More of the JSON text of a call's arguments.
    ToolcallDelta {
        content_index: usize,
        delta: Cow<'a, str>,
    },
    /// A tool call is complete. `tool_call` is a [`Block::ToolCall`].
    ToolcallEnd {
        content_index: usize,
        tool_call: Cow<'a, Block>,
    },
}

impl Delta<'_> {
    /// A copy that borrows nothing.
    pub fn into_owned(self) -> Delta<'static> {
        let own = |text: Cow<str>| Cow::Owned(text.into_owned());
        match self {
            Self::TextStart { content_index } => Delta::TextStart { content_index },
            Self::TextDelta {
                content_index,
                delta,
            } => Delta::TextDelta {
                content_index,
                delta: own(delta),
            },
            Self::TextEnd {
                content_index,
                content,
            } => Delta::TextEnd {
                content_index,
                content: own(content),
            },
            Self::ThinkingStart { content_index } => Delta::ThinkingStart { content_index },
            Self::ThinkingDelta {
                content_index,
                delta,
            } => Delta::ThinkingDelta {
                content_index,
                delta: own(delta),
            },
            Self::ThinkingEnd {
                content_index,
                content,
            } => Delta::ThinkingEnd {
                content_index,
                content: own(content),
            },
            Self::ToolcallStart {
                content_index,
                id,
                tool_name,
            } => Delta::ToolcallStart {
                content_index,
                id,
                tool_name,
            },
            Self::ToolcallDelta {
                content_index,
                delta,
            } => Delta::ToolcallDelta {
                content_index,
                delta: own(delta),
            },
            Self::ToolcallEnd {
                content_index,
                tool_call,
            } => Delta::ToolcallEnd {
                content_index,
                tool_call: Cow::Owned(tool_call.into_owned()),
            },
        }
    }
}
