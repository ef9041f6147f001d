//! Cuts the largest messages in the context, where a summary cannot help: one turn may be larger
//! than the window.

use std::sync::Arc;

use anyhow::Result;

use crate::data::message::{BYTES_PER_TOKEN, Content, Message};
use crate::data::session::{ContextItem, EntryData, Replacement};
use crate::engine::Conversation;
use crate::plain::text::excerpt_middle;

/// No message is cut to less, so that the model can still tell what it was.
const MIN_TOKENS: u64 = 250;

pub fn tokens_of(items: &[ContextItem]) -> u64 {
    items
        .iter()
        .map(|item| item.message.estimate_tokens())
        .sum()
}

/// Cuts messages until `items` have about `budget` tokens. Says whether it freed enough to be
/// worth another request.
///
/// The newest prompt is never cut: an answer to a part of it would pass for an answer to all of
/// it.
pub fn shrink(
    conversation: &Arc<Conversation>,
    items: &[ContextItem],
    budget: u64,
) -> Result<bool> {
    let prompt = items
        .iter()
        .rposition(|item| matches!(*item.message, Message::User(_)));
    let mut sizes: Vec<_> = items
        .iter()
        .map(|item| item.message.estimate_tokens())
        .collect();
    let total_before: u64 = sizes.iter().sum();
    let mut total = total_before;
    let mut limit = sizes.iter().copied().max().unwrap_or_default();
    while total > budget && limit > MIN_TOKENS {
        limit = (limit / 2).max(MIN_TOKENS);
        // The oldest go first, because the model has had its use of them.
        for (index, item) in items.iter().enumerate() {
            let can_be_cut = Some(index) != prompt && item.message.content().is_some();
            if can_be_cut && total > budget && sizes[index] > limit {
                total -= sizes[index] - limit;
                sizes[index] = limit;
            }
        }
    }
    let frees_over_a_tenth = total_before - total > total_before / 10;
    if !frees_over_a_tenth {
        return Ok(false);
    }

    let mut count = 0;
    for (item, tokens) in items.iter().zip(sizes) {
        if tokens < item.message.estimate_tokens() {
            let replacement = Some(Replacement::of(&cut(&item.message, tokens)));
            conversation.history().append(EntryData::ContextEdit {
                target_id: item.entry_id.clone(),
                replacement,
            })?;
            count += 1;
        }
    }
    conversation.services.warn(format!(
        "the context was too large for the model, so it sees {count} of its messages cut short; \
             the session's file still has them whole"
    ));
    Ok(true)
}

/// The start and the end of a message's text, without its images.
fn cut(message: &Message, tokens: u64) -> Message {
    const NOTE: &str = "[The context window is full, so text or images are left out of this. \
                        Ask for less at once.]";
    /// Room for the ellipsis and the line feeds around the excerpt's two parts.
    const SEPARATOR_BYTES: usize = 16;
    let bytes = (tokens as usize * BYTES_PER_TOKEN).saturating_sub(NOTE.len() + SEPARATOR_BYTES);
    let text = format!("{}\n{NOTE}", excerpt_middle(&message.text(), bytes));
    Message::user([Content::text(text)])
}
