//! Makes a conversation fit for one model's request. Messages that need no change are shared, not
//! copied.

use std::collections::{HashSet, VecDeque};
use std::fmt::Write;
use std::sync::Arc;

use crate::data::message::{
    AssistantMessage, BashExecution, Block, Content, Message, StopReason, ToolResultMessage,
    UserMessage,
};
use crate::data::model::Model;

/// What every supported provider takes as a call's id.
const MAX_ID_BYTES: usize = 40;

pub fn for_model(conversation: &[Arc<Message>], model: &Model) -> Vec<Arc<Message>> {
    let mut fitted = Vec::with_capacity(conversation.len());
    let mut used_ids = HashSet::new();
    for (index, message) in conversation.iter().enumerate() {
        // No time in it, so that it is the same message in every request.
        let as_user = |content| {
            Some(Arc::new(Message::User(UserMessage {
                content,
                timestamp: 0,
            })))
        };
        let summary = |intro: &str, text: &str| {
            as_user(vec![
                format!("{intro}\n\n<summary>\n{text}\n</summary>").into(),
            ])
        };
        let user = match &**message {
            Message::Assistant(reply) => {
                let until_next_reply = conversation[index + 1..]
                    .iter()
                    .take_while(|later| later.as_assistant().is_none());
                let results = until_next_reply
                    .filter(|later| later.as_tool_result().is_some())
                    .collect();
                add_turn(&mut fitted, (message, reply), results, model, &mut used_ids);
                None
            }
            Message::User(_) => Some(message.clone()),
            Message::Custom(custom) => as_user(custom.content.clone()),
            Message::BashExecution(run) if !run.exclude_from_context => {
                as_user(vec![describe_shell(run).into()])
            }
            Message::CompactionSummary(s) => summary(
                "The earlier part of this conversation, summarised:",
                &s.summary,
            ),
            Message::BranchSummary(s) => summary(
                "The user tried another direction and came back. In short:",
                &s.summary,
            ),
            // A result goes with its call, and one that has no call goes nowhere.
            _ => None,
        };
        let says_something = |user: &Arc<Message>| match &**user {
            Message::User(user) => user
                .content
                .iter()
                .any(|part| part.as_text().is_none_or(|text| !text.trim().is_empty())),
            _ => false,
        };
        fitted.extend(
            user.filter(says_something)
                .map(|user| without_unreadable_images(user, model)),
        );
    }
    fitted
}

/// Adds a reply and then one result for each of its calls, in the order of the calls.
fn add_turn(
    fitted: &mut Vec<Arc<Message>>,
    (message, reply): (&Arc<Message>, &AssistantMessage),
    mut results: VecDeque<&Arc<Message>>,
    model: &Model,
    used_ids: &mut HashSet<String>,
) {
    if reply.stop_reason == StopReason::Error {
        return;
    }
    let is_own =
        (&reply.provider, &reply.model, &reply.api) == (&model.provider, &model.id, &model.api);
    let is_whole = reply.stop_reason != StopReason::Aborted;
    let (mut changed, mut answers) = (None::<AssistantMessage>, Vec::new());
    for (index, block) in reply.content.iter().enumerate() {
        let Block::ToolCall(call) = block else {
            continue;
        };
        let answers_call = |result: &&Arc<Message>| {
            result
                .as_tool_result()
                .is_some_and(|r| r.tool_call_id == call.id)
        };
        let found = results
            .iter()
            .position(answers_call)
            .and_then(|at| results.remove(at))
            .cloned();
        let mut result =
            found.unwrap_or_else(|| Arc::new(Message::ToolResult(ToolResultMessage::lost(call))));
        let id = legal_id(&call.id, is_own, used_ids);
        if id != call.id
            && let Block::ToolCall(renamed) =
                &mut changed.get_or_insert_with(|| reply.clone()).content[index]
            && let Message::ToolResult(result) = Arc::make_mut(&mut result)
        {
            (renamed.id, result.tool_call_id) = (id.clone(), id);
        }
        answers.push(without_unreadable_images(result, model));
    }
    if !(is_own && is_whole) && reply.content.iter().any(is_private) {
        changed
            .get_or_insert_with(|| reply.clone())
            .content
            .retain_mut(make_portable);
    }
    let says_something = |block: &Block| match block {
        Block::Text { text, .. } => !text.trim().is_empty(),
        Block::Thinking { .. } => false,
        Block::ToolCall(_) => true,
    };
    if reply.content.iter().any(says_something) {
        fitted.push(changed.map_or_else(
            || message.clone(),
            |reply| Arc::new(Message::Assistant(reply)),
        ));
        fitted.extend(answers);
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
fn legal_id(id: &str, is_own: bool, used: &mut HashSet<String>) -> String {
    let legal = |c: char| {
        if c.is_ascii_alphanumeric() || c == '-' {
            c
        } else {
            '_'
        }
    };
    let mut candidate: String = if is_own {
        id.into()
    } else {
        id.chars().map(legal).take(MAX_ID_BYTES).collect()
    };
    let mut number = used.len();
    while candidate.is_empty() || !used.insert(candidate.clone()) {
        candidate = format!("call_r{number}");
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
    if content.iter().any(|part| part.as_text().is_none()) && !model.reads_images() {
        let parts = Arc::make_mut(&mut message)
            .content_mut()
            .into_iter()
            .flatten();
        for image in parts.filter(|part| part.as_text().is_none()) {
            *image = Content::text(
                "[An image is left out here, because this model does not read images.]",
            );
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
    let _ = match result.exit_code {
        _ if result.cancelled => write!(text, "\nI stopped it before it finished."),
        Some(0) => Ok(()),
        Some(code) => write!(text, "\nIts exit status was {code}."),
        None => write!(text, "\nA signal ended it."),
    };
    if let Some(path) = &result.full_output_path {
        let _ = write!(
            text,
            "\nThis is the end of the output. Its start is in {}.",
            path.display()
        );
    }
    text
}
