//! Getting past a provider's refusal of something in the history, which would otherwise fail every
//! later request.
//!
//! A refusal seldom says which message it means, and may not be about the history at all. So each
//! remedy is first a trial, and the context is changed only once the provider has accepted a
//! request with it. The session's file keeps the messages as they were.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::Result;

use crate::data::message::{Block, Content, Message, StopReason, ToolUse};
use crate::data::session::{ContextItem, EntryData, Replacement};
use crate::engine::Conversation;
use crate::models::transcript;
use crate::plain::text::excerpt;

const LEFT_OUT: &str = "[This is left out, because the provider refused it.]";
const IMAGE_LEFT_OUT: &str = "[An image is left out here, because the provider refused it.]";
/// How much of a call's arguments and of its result is kept when they are retold as text.
const RETOLD_BYTES: usize = 1000;

#[derive(Clone, Copy)]
enum Remedy {
    NewImages,
    Images,
    Reasoning,
    /// The prompts and results since the last reply, except the newest prompt.
    Unanswered,
    /// The calls and results before the newest prompt, which are retold as text.
    Calls,
    Everything,
}

impl Remedy {
    /// From the one that loses least.
    const ALL: [Self; 6] = [
        Self::NewImages,
        Self::Reasoning,
        Self::Images,
        Self::Unanswered,
        Self::Calls,
        Self::Everything,
    ];

    fn what_is_left_out(self) -> &'static str {
        match self {
            Self::NewImages => "the latest images",
            Self::Images => "the images",
            Self::Reasoning => "the model's earlier reasoning",
            Self::Unanswered => "the prompts and tool results that the model has not answered",
            Self::Calls => "the details of earlier tool calls",
            Self::Everything => {
                "the images, reasoning, unanswered messages and details of tool calls"
            }
        }
    }

    fn is_suggested_by(self, cause: &str) -> bool {
        let words: &[&str] = match self {
            Self::NewImages | Self::Images => &["image"],
            Self::Reasoning => &["thinking", "reasoning", "signature", "encrypted"],
            _ => &[],
        };
        words.iter().any(|word| cause.contains(word))
    }

    fn apply(self, items: &mut [ContextItem]) {
        let is_answer = |item: &ContextItem| {
            item.message
                .as_assistant()
                .is_some_and(|reply| !reply.failed())
        };
        let unanswered = match items.iter().rposition(is_answer) {
            Some(last) => last + 1,
            None => 0,
        };
        let prompt = items
            .iter()
            .rposition(|item| matches!(*item.message, Message::User(_)))
            .unwrap_or(0);
        match self {
            Self::NewImages => {
                for item in &mut items[unanswered..] {
                    leave_out_images(item);
                }
            }
            Self::Images => {
                for item in items {
                    leave_out_images(item);
                }
            }
            Self::Reasoning => {
                for item in items {
                    leave_out_reasoning(item);
                }
            }
            Self::Unanswered => {
                for (index, item) in items.iter_mut().enumerate().skip(unanswered) {
                    if index != prompt && item.message.content().is_some() {
                        set_content(item, vec![Content::text(LEFT_OUT)]);
                    }
                }
            }
            Self::Calls => retell_calls(&mut items[..prompt]),
            Self::Everything => {
                for remedy in [Self::Images, Self::Reasoning, Self::Unanswered, Self::Calls] {
                    remedy.apply(items);
                }
            }
        }
    }
}

fn set_content(item: &mut ContextItem, new: Vec<Content>) {
    if let Some(content) = Arc::make_mut(&mut item.message).content_mut() {
        *content = new;
    }
}

fn leave_out_images(item: &mut ContextItem) {
    let Some(content) = item.message.content() else {
        return;
    };
    if content.iter().any(|part| part.as_text().is_none()) {
        let as_text = |part: &Content| Content::text(part.as_text().unwrap_or(IMAGE_LEFT_OUT));
        set_content(item, content.iter().map(as_text).collect());
    }
}

fn leave_out_reasoning(item: &mut ContextItem) {
    let has_reasoning = item
        .message
        .as_assistant()
        .is_some_and(|reply| reply.content.iter().any(transcript::is_private));
    if has_reasoning && let Message::Assistant(reply) = Arc::make_mut(&mut item.message) {
        reply.content.retain_mut(transcript::make_portable);
    }
}

/// Replaces each call with a text that tells of it and of its result. The results stay in `items`,
/// since one whose call is gone is not sent.
fn retell_calls(mut items: &mut [ContextItem]) {
    while let Some((item, later)) = items.split_first_mut() {
        let has_calls = item
            .message
            .as_assistant()
            .is_some_and(|reply| reply.tool_uses().next().is_some());
        if has_calls && let Message::Assistant(reply) = Arc::make_mut(&mut item.message) {
            for block in &mut reply.content {
                if let Block::ToolCall(call) = block {
                    *block = retell(call, later).into();
                }
            }
        }
        items = later;
    }
}

fn retell(call: &ToolUse, later: &[ContextItem]) -> String {
    let mut results = later
        .iter()
        .filter_map(|item| item.message.as_tool_result());
    let result = match results.find(|result| result.tool_call_id == call.id) {
        Some(result) => Content::join_text(&result.content),
        None => String::new(),
    };
    let arguments = call.arguments.to_string();
    let arguments = excerpt(&arguments, RETOLD_BYTES);
    let result = excerpt(&result, RETOLD_BYTES);
    format!(
        "[I called {} with {arguments}, and got: {result}]",
        call.name
    )
}

/// The context with one remedy applied.
pub struct Trial {
    remedy: Remedy,
    before: Vec<ContextItem>,
    after: Vec<ContextItem>,
}

impl Trial {
    fn new(remedy: Remedy, conversation: &Arc<Conversation>) -> Self {
        let before = conversation.session.context_items();
        let mut after = before.clone();
        remedy.apply(&mut after);
        Self {
            remedy,
            before,
            after,
        }
    }

    pub fn messages(&self) -> Vec<Arc<Message>> {
        self.after.iter().map(|item| item.message.clone()).collect()
    }

    fn changes(&self) -> impl Iterator<Item = &ContextItem> {
        self.after
            .iter()
            .zip(&self.before)
            .filter(|(new, old)| new.message != old.message)
            .map(|(new, _)| new)
    }

    /// Makes the remedy last, now that the provider has accepted it.
    pub fn adopt(self, conversation: &Arc<Conversation>) -> Result<()> {
        for item in self.changes() {
            let replacement = Some(Replacement::of(&item.message));
            conversation.history().append(EntryData::ContextEdit {
                target_id: item.entry_id.clone(),
                replacement,
            })?;
        }
        let left_out = self.remedy.what_is_left_out();
        conversation.services.warn(format!(
            "the conversation goes on without {left_out}; the session's file still has them"
        ));
        Ok(())
    }
}

/// The remedies for the refusals since the last reply that came through.
#[derive(Default)]
pub struct RefusalRecovery {
    /// `None` until the first refusal.
    untried: Option<VecDeque<Remedy>>,
    current: Option<Remedy>,
    /// What each trial so far changed. Two remedies may come to the same.
    tried: Vec<Vec<Arc<Message>>>,
}

impl RefusalRecovery {
    /// What to send in place of the context, if a remedy is on trial.
    pub fn trial(&self, conversation: &Arc<Conversation>) -> Option<Trial> {
        Some(Trial::new(self.current?, conversation))
    }

    /// Picks the next remedy that changes anything, and says whether there is one.
    pub fn try_next(&mut self, conversation: &Arc<Conversation>, cause: &str) -> bool {
        let untried = self
            .untried
            .get_or_insert_with(|| remedies_for(conversation, cause));
        while let Some(remedy) = untried.pop_front() {
            let changes: Vec<_> = Trial::new(remedy, conversation)
                .changes()
                .map(|item| item.message.clone())
                .collect();
            if !changes.is_empty() && !self.tried.contains(&changes) {
                self.tried.push(changes);
                self.current = Some(remedy);
                conversation.services.warn(format!(
                    "{cause}; trying again without {}",
                    remedy.what_is_left_out()
                ));
                return true;
            }
        }
        self.current = None;
        false
    }
}

/// A first refusal gets only the remedies that its words point to. If the last prompt failed too,
/// all are tried.
fn remedies_for(conversation: &Arc<Conversation>, cause: &str) -> VecDeque<Remedy> {
    let messages = conversation.session.messages();
    // The latest reply is the refusal itself, so this is the one before it.
    let previous_reply = messages
        .iter()
        .rev()
        .filter_map(|message| message.as_assistant())
        .nth(1);
    let is_repeat = previous_reply.is_some_and(|reply| reply.stop_reason == StopReason::Error);
    let cause = cause.to_lowercase();
    Remedy::ALL
        .into_iter()
        .filter(|remedy| is_repeat || remedy.is_suggested_by(&cause))
        .collect()
}
