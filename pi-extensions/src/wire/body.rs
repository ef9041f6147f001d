//! Builds request bodies. Every request repeats the whole conversation, so each message's JSON is
//! made only once.

use std::sync::Arc;

use pi::Extractor;
use pi::prelude::*;
use pi::provider::Request;
use serde::Serializer;
use serde::ser::SerializeMap;
use serde_json::value::{RawValue, to_raw_value};

/// Room for the tools and the other fields, so that a long body is rarely moved as it grows.
const FIELD_BYTES: usize = 64 << 10;

/// A user's or a model's message, or all the results of one reply's calls.
pub type Group<'a> = &'a [Arc<Message>];

/// The groups of the session's last request, each with its JSON.
#[derive(Default)]
struct Encoded {
    model: Option<Arc<Model>>,
    groups: Vec<EncodedGroup>,
}

struct EncodedGroup {
    messages: Vec<Arc<Message>>,
    items: Vec<Box<RawValue>>,
}

impl EncodedGroup {
    fn is_of(&self, group: Group) -> bool {
        let mut pairs = self.messages.iter().zip(group);
        self.messages.len() == group.len() && pairs.all(|(a, b)| Arc::ptr_eq(a, b) || a == b)
    }
}

/// A body with `fields`, and under `key` a list of `first` and of what `encode` makes of each
/// group. `finish_last` may mark the items of the last group, as prompt caches need.
pub fn build(
    request: &Request,
    fields: &Value,
    key: &str,
    first: &[Value],
    encode: impl Fn(Group) -> Vec<Value>,
    finish_last: impl FnOnce(&mut [Value]),
) -> Result<Vec<u8>> {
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
    if cache.model.as_ref() != Some(&request.model) {
        cache.groups.clear();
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

    let first = to_json(first)?;
    let last = to_json(&last)?;
    let mut items: Vec<&RawValue> = first.iter().map(Box::as_ref).collect();
    for group in &cache.groups {
        items.extend(group.items.iter().map(Box::as_ref));
    }
    items.extend(last.iter().map(Box::as_ref));
    serialize(fields, key, &items)
}

fn to_json(values: &[Value]) -> serde_json::Result<Vec<Box<RawValue>>> {
    values.iter().map(to_raw_value).collect()
}

/// The object `fields`, with `items` added under `key`.
fn serialize(fields: &Value, key: &str, items: &[&RawValue]) -> Result<Vec<u8>> {
    let fields = fields.as_object().context("the fields are no object")?;
    let item_bytes: usize = items.iter().map(|item| item.get().len() + 1).sum();
    let mut body = Vec::with_capacity(item_bytes + FIELD_BYTES);
    let mut serializer = serde_json::Serializer::new(&mut body);
    let mut object = serializer.serialize_map(None)?;
    for (name, value) in fields {
        object.serialize_entry(name, value)?;
    }
    object.serialize_entry(key, items)?;
    object.end()?;
    Ok(body)
}
