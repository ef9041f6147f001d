//! Builds request bodies. Every request repeats the whole conversation, so each message's JSON is
//! made only once.

use std::sync::Arc;

use pi::Extractor;
use pi::prelude::*;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use super::Prepared;
use super::tools::Aliases;

/// Room for the tools and the other fields, so that a long body is rarely moved as it grows.
const FIELD_BYTES: usize = 64 << 10;

/// A user's or a model's message, or all the results of one reply's calls.
pub type Group<'a> = &'a [Arc<Message>];

/// The JSON of a conversation's items, to be a field of a body.
pub type Items = Vec<Arc<RawValue>>;

/// The groups of the session's last request, each with its JSON.
#[derive(Default)]
struct Encoded {
    model: Option<Arc<Model>>,
    is_thinking: bool,
    aliases: Aliases,
    groups: Vec<EncodedGroup>,
}

struct EncodedGroup {
    messages: Vec<Arc<Message>>,
    items: Items,
}

impl EncodedGroup {
    fn is_of(&self, group: Group) -> bool {
        let mut pairs = self.messages.iter().zip(group);
        self.messages.len() == group.len() && pairs.all(|(a, b)| Arc::ptr_eq(a, b) || a == b)
    }
}

/// The JSON of `first`, and of what `encode` makes of each group. `finish_last` may mark the items
/// of the last group, as prompt caches need.
///
/// `encode` is called only for groups that the last request did not have. So its outcome may depend
/// on the model and on earlier messages, but on nothing else in the request.
pub fn items<'a, T: Serialize>(
    prepared: &Prepared<'a>,
    first: &[T],
    encode: impl Fn(Group<'a>) -> Vec<T>,
    finish_last: impl FnOnce(&mut [T]),
) -> Result<Items> {
    let request = prepared.request;
    let are_results = |a: &Arc<Message>, b: &Arc<Message>| {
        a.as_tool_result().is_some() && b.as_tool_result().is_some()
    };
    let mut groups = request.messages.chunk_by(are_results);
    let mut last = groups.next_back().map(&encode).unwrap_or_default();
    finish_last(&mut last);

    // A side question or a child must not displace the user's conversation.
    let is_conversation = request.cache_key == Some(request.context.root().session()?.id());
    let cache = if is_conversation {
        State::<Encoded>::extract(&request.context)?
    } else {
        State::default()
    };
    let mut cache = cache.lock();
    let is_encoded_alike = cache.model.as_ref() == Some(&request.model)
        && cache.is_thinking == prepared.is_thinking()
        && cache.aliases == prepared.tools.aliases;
    if !is_encoded_alike {
        cache.groups.clear();
        cache.is_thinking = prepared.is_thinking();
        cache.aliases = prepared.tools.aliases.clone();
    }
    cache.model = Some(request.model.clone());
    let mut count = 0;
    for group in groups {
        let known = cache.groups.get(count);
        if !known.is_some_and(|known| known.is_of(group)) {
            cache.groups.truncate(count);
            cache.groups.push(EncodedGroup {
                messages: group.to_vec(),
                items: to_json(&encode(group))?,
            });
        }
        count += 1;
    }
    cache.groups.truncate(count);

    let mut items = to_json(first)?;
    for group in &cache.groups {
        items.extend_from_slice(&group.items);
    }
    items.extend(to_json(&last)?);
    Ok(items)
}

fn to_json<T: Serialize>(values: &[T]) -> Result<Items> {
    let mut items = Items::with_capacity(values.len());
    for value in values {
        items.push(to_raw_value(value)?.into());
    }
    Ok(items)
}

/// The bytes of `body`. `items` are those in it, and tell how much room it needs.
pub fn serialize(body: &impl Serialize, items: &Items) -> Result<Vec<u8>> {
    let item_bytes: usize = items.iter().map(|item| item.get().len() + 1).sum();
    // Each body is a little longer than the last. Rounded up, it fits in the memory that the last
    // one has freed, and needs no new pages from the system.
    let mut bytes = Vec::with_capacity((item_bytes + FIELD_BYTES).next_power_of_two());
    serde_json::to_writer(&mut bytes, body)?;
    Ok(bytes)
}

/// Stands for a tool result that is blank, which several vendors refuse.
pub const NO_TEXT: &str = "[No text.]";

/// The text of a tool result, which is never blank.
pub fn result_text(content: &[Content]) -> String {
    let text = Content::join_text(content);
    if text.trim().is_empty() {
        return NO_TEXT.into();
    }
    text
}

/// Marks the end of what to cache, for Anthropic's models.
#[derive(Clone, Copy, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum CacheControl {
    /// Keep it for five minutes.
    Ephemeral,
}
