//! Makes a conversation fit for one model's request. Messages that need no change are shared, not
//! copied.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::data::message::{
    AssistantMessage, BashExecution, Block, Content, Message, StopReason, ToolResultMessage,
    ToolUse, UserMessage,
};
use crate::data::model::Model;

/// What every supported provider takes as a call's id.
const MAX_ID_BYTES: usize = 40;

pub fn for_model(conversation: &[Arc<Message>], model: &Model) -> Vec<Arc<Message>> {
    let mut fitted = Vec::with_capacity(conversation.len());
    let mut used_ids = FxHashSet::default();
    used_ids.reserve(conversation.len() / 2);
    let mut results = VecDeque::new();
    for (index, message) in conversation.iter().enumerate() {
        let from_user = match &**message {
            Message::Assistant(reply) => {
                results.clear();
                results.extend(results_before_next_reply(&conversation[index + 1..]));
                add_turn(
                    &mut fitted,
                    message,
                    reply,
                    &mut results,
                    model,
                    &mut used_ids,
                );
                continue;
            }
            Message::User(_) => message.clone(),
            Message::Custom(custom) => user_message(custom.content.clone()),
            Message::BashExecution(run) if !run.exclude_from_context => {
                user_message(vec![describe_shell(run).into()])
            }
            Message::CompactionSummary(compaction) => summary_message(
                "The earlier part of this conversation, summarised:",
                &compaction.summary,
            ),
            Message::BranchSummary(branch) => summary_message(
                "The user tried another direction and came back. In short:",
                &branch.summary,
            ),
            // A result is added with its call, and one that has no call is left out.
            _ => continue,
        };
        let content = from_user.content().unwrap_or_default();
        if !content.iter().all(is_blank) {
            let from_user = without_blank_parts(from_user);
            fitted.push(without_unreadable_images(from_user, model));
        }
    }
    fitted
}

/// It has no timestamp, so that it is the same message in every request.
fn user_message(content: Vec<Content>) -> Arc<Message> {
    Arc::new(Message::User(UserMessage {
        content,
        timestamp: 0,
    }))
}

fn summary_message(intro: &str, summary: &str) -> Arc<Message> {
    let text = format!("{intro}\n\n<summary>\n{summary}\n</summary>");
    user_message(vec![text.into()])
}

fn is_blank(part: &Content) -> bool {
    part.as_text().is_some_and(|text| text.trim().is_empty())
}

/// An image may come with a blank prompt, and vendors refuse a blank part.
fn without_blank_parts(mut message: Arc<Message>) -> Arc<Message> {
    let has_blank_part = message.content().unwrap_or_default().iter().any(is_blank);
    if has_blank_part && let Some(content) = Arc::make_mut(&mut message).content_mut() {
        content.retain(|part| !is_blank(part));
    }
    message
}

fn results_before_next_reply(later: &[Arc<Message>]) -> impl Iterator<Item = &Arc<Message>> {
    later
        .iter()
        .take_while(|message| message.as_assistant().is_none())
        .filter(|message| message.as_tool_result().is_some())
}

/// Takes the result of `call` out of `results`, or makes one that says that it was lost.
fn take_result(results: &mut VecDeque<&Arc<Message>>, call: &ToolUse) -> Arc<Message> {
    let position = results.iter().position(|message| {
        message
            .as_tool_result()
            .is_some_and(|result| result.tool_call_id == call.id)
    });
    if let Some(position) = position
        && let Some(result) = results.remove(position)
    {
        return result.clone();
    }
    Arc::new(Message::ToolResult(ToolResultMessage::lost(call)))
}

/// Adds a reply and then one result for each of its calls, in the order of the calls.
fn add_turn<'a>(
    fitted: &mut Vec<Arc<Message>>,
    message: &Arc<Message>,
    reply: &'a AssistantMessage,
    results: &mut VecDeque<&Arc<Message>>,
    model: &Model,
    used_ids: &mut FxHashSet<Cow<'a, str>>,
) {
    if reply.stop_reason == StopReason::Error || !reply.content.iter().any(says_something) {
        return;
    }
    let is_own =
        reply.provider == model.provider && reply.model == model.id && reply.api == model.api;
    let is_whole = reply.stop_reason != StopReason::Aborted;
    // The reply is copied only if it has to change.
    let mut changed = Cow::Borrowed(reply);
    let position = fitted.len();
    fitted.push(message.clone());
    for (index, block) in reply.content.iter().enumerate() {
        let Block::ToolCall(call) = block else {
            continue;
        };
        let mut result = take_result(results, call);
        let id = legal_id(&call.id, is_own, used_ids);
        if id != call.id
            && let Block::ToolCall(renamed) = &mut changed.to_mut().content[index]
            && let Message::ToolResult(result) = Arc::make_mut(&mut result)
        {
            renamed.id = id.to_string();
            result.tool_call_id = id.into_owned();
        }
        fitted.push(without_unreadable_images(result, model));
    }
    if !(is_own && is_whole) && reply.content.iter().any(is_private) {
        changed.to_mut().content.retain_mut(make_portable);
    }
    if let Cow::Owned(reply) = changed {
        fitted[position] = Arc::new(Message::Assistant(reply));
    }
}

fn says_something(block: &Block) -> bool {
    match block {
        Block::Text { text, .. } => !text.trim().is_empty(),
        Block::Thinking { .. } => false,
        Block::ToolCall(_) => true,
    }
}

/// Whether the block holds something that only the model that wrote it may get back.
pub fn is_private(block: &Block) -> bool {
    match block {
        Block::Thinking { .. } => true,
        Block::Text { text_signature, .. } => text_signature.is_some(),
        Block::ToolCall(call) => call.thought_signature.is_some(),
    }
}

/// Removes what is [private](is_private) from the block, and says whether anything is left of it.
pub fn make_portable(block: &mut Block) -> bool {
    match block {
        Block::Thinking { .. } => return false,
        Block::Text { text_signature, .. } => *text_signature = None,
        Block::ToolCall(call) => call.thought_signature = None,
    }
    true
}

/// A model gets its own ids back unless they repeat. The outcome depends on earlier messages only,
/// which keeps the start of a request the same as the conversation grows.
fn legal_id<'a>(id: &'a str, is_own: bool, used: &mut FxHashSet<Cow<'a, str>>) -> Cow<'a, str> {
    let legal = |c: char| {
        if c.is_ascii_alphanumeric() || c == '-' {
            c
        } else {
            '_'
        }
    };
    let mut candidate: Cow<str> = if is_own {
        id.into()
    } else {
        id.chars().map(legal).take(MAX_ID_BYTES).collect()
    };
    let mut number = used.len();
    while candidate.is_empty() || !used.insert(candidate.clone()) {
        candidate = format!("call_r{number}").into();
        number += 1;
    }
    candidate
}

fn without_unreadable_images(mut message: Arc<Message>, model: &Model) -> Arc<Message> {
    let content = match &*message {
        Message::User(user) => &user.content,
        Message::ToolResult(result) => &result.content,
        _ => return message,
    };
    let is_image = |part: &Content| matches!(part, Content::Image { .. });
    if !content.iter().any(is_image) || model.reads_images() {
        return message;
    }
    if let Some(content) = Arc::make_mut(&mut message).content_mut() {
        for part in content {
            if is_image(part) {
                *part = Content::text(
                    "[An image is left out here, because this model does not read images.]",
                );
            }
        }
    }
    message
}

fn describe_shell(run: &BashExecution) -> String {
    let result = &run.result;
    let mut text = format!(
        "I ran `{}` in the shell:\n```\n{}\n```",
        run.command,
        result.output.trim_end()
    );
    match result.exit_code {
        _ if result.cancelled => text.push_str("\nI stopped it before it finished."),
        Some(0) => {}
        Some(code) => text.push_str(&format!("\nIts exit status was {code}.")),
        None => text.push_str("\nA signal ended it."),
    }
    if let Some(path) = &result.full_output_path {
        let path = path.display();
        text.push_str(&format!(
            "\nThis is the end of the output. Its start is in {path}."
        ));
    }
    text
}
