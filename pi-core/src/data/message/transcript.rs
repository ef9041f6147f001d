//! A conversation as plain text.

use std::sync::Arc;

use super::{Block, Message};
use crate::plain::text::{excerpt, excerpt_middle};

/// How much of one call's arguments or one tool's result is kept.
pub const DETAIL_BYTES: usize = 2000;

/// The messages as text for a model to read, each under its role, with the calls and their results.
/// Thinking and images are left out, and arguments and results are cut at 2,000 bytes.
///
/// ```
/// # use pi::prelude::*;
/// # async fn example(ctx: Context) -> Result<()> {
/// let text = pi::message::transcript(&ctx.session()?.messages());
/// let title = ctx.ask(format!("{text}\nGive this a title.")).await?.text();
/// # Ok(()) }
/// ```
pub fn transcript(messages: &[Arc<Message>]) -> String {
    shortened(messages, usize::MAX)
}

/// The messages as plain text, with at most `bytes_each` of each part.
pub fn shortened(messages: &[Arc<Message>], bytes_each: usize) -> String {
    let mut text = String::new();
    let mut add = |speaker: &str, said: &str| {
        text += &format!("[{speaker}]\n{}\n\n", excerpt_middle(said, bytes_each));
    };
    for message in messages {
        let said = message.text();
        match &**message {
            Message::Assistant(reply) => {
                for block in &reply.content {
                    match block {
                        Block::Text { text, .. } => add("Agent", text),
                        Block::ToolCall(call) => {
                            let arguments = call.arguments.to_string();
                            add(
                                &format!("Agent calls {}", call.name),
                                &excerpt(&arguments, DETAIL_BYTES),
                            );
                        }
                        Block::Thinking { .. } => {}
                    }
                }
            }
            Message::ToolResult(result) => add(
                &format!("Result of {}", result.tool_name),
                &excerpt(&said, DETAIL_BYTES),
            ),
            Message::BashExecution(run) if run.exclude_from_context => {}
            Message::BashExecution(run) => add(
                &format!("User runs {}", run.command),
                &excerpt(&said, DETAIL_BYTES),
            ),
            Message::CompactionSummary(_) | Message::BranchSummary(_) => {
                add("Earlier notes", &said)
            }
            _ => add("User", &said),
        }
    }
    text
}
