//! Builds request bodies. Every request repeats the whole conversation, so each message's JSON is
//! made only once.

use std::sync::Arc;

use pi::Extractor;
use pi::prelude::*;
use pi::provider::Request;

/// A user's or a model's message, or all the results of one reply's calls.
pub type Group<'a> = &'a [Arc<Message>];

type Json = Box<[u8]>;

/// The groups of the session's last request, each with its JSON.
#[derive(Default)]
struct Encoded {
    model: Option<Arc<Model>>,
    groups: Vec<(Vec<Arc<Message>>, Json)>,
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
    if cache.model.replace(request.model.clone()).as_ref() != Some(&request.model) {
        cache.groups.clear();
    }
    let mut count = 0;
    for group in groups {
        let is_same = |known: &[Arc<Message>]| {
            known.len() == group.len()
                && known
                    .iter()
                    .zip(group)
                    .all(|(a, b)| Arc::ptr_eq(a, b) || a == b)
        };
        if !cache
            .groups
            .get(count)
            .is_some_and(|(known, _)| is_same(known))
        {
            cache.groups.truncate(count);
            cache
                .groups
                .push((group.to_vec(), items(&encode(group))?.into()));
        }
        count += 1;
    }
    cache.groups.truncate(count);

    let (mut head, first, last) = (serde_json::to_vec(fields)?, items(first)?, items(&last)?);
    head.pop();
    head.extend_from_slice(format!(",\"{key}\":[").as_bytes());
    let known = cache.groups.iter().map(|(_, json)| &**json);
    let mut body = [&head[..], &first]
        .into_iter()
        .chain(known)
        .chain([&last[..], b"]}"])
        .collect::<Vec<_>>()
        .concat();
    if body.ends_with(b",]}") {
        body.remove(body.len() - 3);
    }
    Ok(body)
}

/// Each value's JSON with a comma after it.
fn items(values: &[Value]) -> Result<Vec<u8>> {
    let mut json = Vec::new();
    for value in values {
        serde_json::to_writer(&mut json, value)?;
        json.push(b',');
    }
    Ok(json)
}
