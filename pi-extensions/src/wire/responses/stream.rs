//! The events of a streamed response.

use pi::message::StopReason;
use pi::prelude::*;
use pi::provider::{BlockId, Reply, Request};
use serde::Deserialize;

use super::TextSignature;
use crate::wire::field::{self, Field};
use crate::wire::{DONE, Ending, Events, Prepared, failure, openai};

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Event<'a> {
    r#type: Field<'a>,
    output_index: Field<'a>,
    summary_index: Field<'a>,
    item_id: Field<'a>,
    item: Field<'a>,
    delta: Field<'a>,
    response: Field<'a>,
    error: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct OutputItem<'a> {
    r#type: Field<'a>,
    id: Field<'a>,
    call_id: Field<'a>,
    name: Field<'a>,
    arguments: Field<'a>,
    content: Field<'a>,
    summary: Field<'a>,
    phase: Field<'a>,
    encrypted_content: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Part<'a> {
    text: Field<'a>,
    refusal: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Response<'a> {
    id: Field<'a>,
    status: Field<'a>,
    output: Field<'a>,
    usage: Field<'a>,
    incomplete_details: Field<'a>,
    error: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct IncompleteDetails<'a> {
    reason: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Counts<'a> {
    input_tokens: Field<'a>,
    output_tokens: Field<'a>,
    input_tokens_details: Field<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Message,
    Reasoning,
    Call,
}

struct Item {
    kind: Kind,
    index: Option<u64>,
    /// The item's id and its call id. Servers differ in which of them later events name.
    ids: Vec<String>,
    block: BlockId,
    is_done: bool,
}

#[derive(Default)]
struct Items(Vec<Item>);

pub async fn read(
    prepared: &Prepared<'_>,
    mut events: Events<'_>,
    reply: &mut Reply,
) -> Result<StopReason> {
    let mut items = Items::default();
    loop {
        let frame = match events.next().await? {
            Some(frame) if frame.data == DONE => continue,
            Some(frame) => frame,
            None => return Err(events.cut_short()),
        };
        let event: Event = field::parse(&frame.data)?;
        let index = event.output_index.number();
        let event_type = event.r#type.label();
        match event_type.strip_prefix("response.").unwrap_or(&event_type) {
            "output_item.added" => {
                let item = event.item.object()?;
                if let Some(kind) = kind_of(&item) {
                    items.begin(kind, &item, index, reply).await?;
                }
            }
            "output_text.delta" | "refusal.delta" => {
                let block = match items.open(Kind::Message, &event) {
                    Some(block) => block,
                    None => {
                        let item = OutputItem::default();
                        let at = items.begin(Kind::Message, &item, None, reply).await?;
                        items.0[at].block
                    }
                };
                reply.append(block, &event.delta.string()?).await;
            }
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                let delta = event.delta.string()?;
                items.append(Kind::Reasoning, &event, &delta, reply).await;
            }
            "reasoning_summary_part.added" if event.summary_index.count() > 0 => {
                items.append(Kind::Reasoning, &event, "\n\n", reply).await;
            }
            "function_call_arguments.delta" => {
                let delta = event.delta.string()?;
                items.append(Kind::Call, &event, &delta, reply).await;
            }
            "output_item.done" => items.finish(event.item, index, reply).await?,
            last @ ("completed" | "incomplete" | "failed") => {
                events.finish().await;
                let response = event.response.object()?;
                return conclude(prepared.request, last, &response, &items, reply);
            }
            "error" => return Err(failure::of_event(&frame.data)),
            "" if !event.error.is_null() => return Err(failure::of_event(&frame.data)),
            "" if !event.delta.is_null() => {
                return Err(field::damaged("a delta has no type", &frame.data));
            }
            _ => {}
        }
    }
}

/// Reads the response in the last event, whose type is `last_type`.
fn conclude(
    request: &Request,
    last_type: &str,
    response: &Response,
    items: &Items,
    reply: &mut Reply,
) -> Result<StopReason> {
    let counts: Counts = response.usage.optional().unwrap_or_default();
    let output_tokens = counts.output_tokens.count();
    let details = counts.input_tokens_details.optional().unwrap_or_default();
    let usage = openai::usage(counts.input_tokens.count(), output_tokens, &details);
    reply.set_response_id(&response.id.label());
    reply.set_usage(usage);
    for sent in response.output.list().unwrap_or_default().items() {
        items.add_encrypted_content(sent, reply);
    }

    let mut ending = Ending::default();
    ending.has_answer = items.has_answer(reply);
    ending.set_usage(&usage);
    // The type of the last event and the status should agree. If either tells of trouble, that
    // holds.
    let status = match last_type {
        "completed" => response.status.string()?,
        other => other.into(),
    };
    if matches!(&*status, "failed" | "cancelled") && !response.error.is_null() {
        return Err(failure::in_stream(&response.error.value()?).into());
    }
    let details: IncompleteDetails = response.incomplete_details.object()?;
    ending.set_reason(&details.reason.string()?, "")?;
    if status == "incomplete" {
        // Some servers give no reason for a cut. An incomplete reply is never whole, whatever
        // reason it has.
        ending.set_reason("max_output_tokens", "")?;
    } else {
        ending.set_reason(&status, "")?;
    }
    // llama.cpp calls a reply completed that its limit has cut.
    if output_tokens == request.max_tokens {
        return Ok(StopReason::Length);
    }
    ending.stop_reason(request)
}

fn kind_of(item: &OutputItem) -> Option<Kind> {
    match &*item.r#type.label() {
        "message" => Some(Kind::Message),
        "reasoning" => Some(Kind::Reasoning),
        "function_call" => Some(Kind::Call),
        _ => None,
    }
}

/// Joins the texts of a message's or a summary's parts.
fn join_parts(parts: Field, separator: &str) -> Result<String> {
    let mut texts = Vec::new();
    for part in parts.list::<Part>()?.items() {
        if !part.text.is_null() {
            texts.push(part.text.string()?);
        } else if !part.refusal.is_null() {
            texts.push(part.refusal.string()?);
        }
    }
    Ok(texts.join(separator))
}

fn ids_of(item: &OutputItem) -> Vec<String> {
    let mut ids = Vec::new();
    for id in [item.call_id.label(), item.id.label()] {
        if !id.is_empty() {
            ids.push(id.into_owned());
        }
    }
    ids
}

impl Items {
    /// Items may overlap. An event names its own by id or by index, or failing both means the
    /// latest of its kind.
    fn find(&self, kind: Kind, ids: &[impl AsRef<str>], index: Option<u64>) -> Option<usize> {
        let latest = |fits: &dyn Fn(&Item) -> bool| {
            self.0
                .iter()
                .rposition(|item| item.kind == kind && !item.is_done && fits(item))
        };
        let is_named = |id: &String| ids.iter().any(|named| named.as_ref() == id);
        let has_id = |item: &Item| item.ids.iter().any(is_named);
        let has_index = |item: &Item| index.is_some() && item.index == index;
        latest(&|item| has_id(item) && has_index(item))
            .or_else(|| latest(&has_id))
            .or_else(|| latest(&has_index))
            .or_else(|| latest(&|_| true))
    }

    /// The block of the unfinished item that `event` is about.
    fn open(&self, kind: Kind, event: &Event<'_>) -> Option<BlockId> {
        let at = self.find(kind, &[event.item_id.label()], event.output_index.number())?;
        Some(self.0[at].block)
    }

    async fn append(&self, kind: Kind, event: &Event<'_>, piece: &str, reply: &mut Reply) {
        if let Some(block) = self.open(kind, event) {
            reply.append(block, piece).await;
        }
    }

    /// Azure may send a reasoning item's encrypted content only in the last event.
    fn add_encrypted_content(&self, sent: &OutputItem, reply: &mut Reply) {
        let id = sent.id.label().into_owned();
        let content = sent.encrypted_content.label();
        let is_same = |item: &&Item| item.kind == Kind::Reasoning && item.ids.contains(&id);
        if !content.is_empty()
            && let Some(item) = self.0.iter().find(is_same)
            && let Some(signature) = reply.signature_mut(item.block)
            && let Ok(mut stored @ Value::Object(_)) = pi::json::parse(signature)
            && stored["encrypted_content"]
                .as_str()
                .is_none_or(str::is_empty)
        {
            stored["encrypted_content"] = content.into();
            *signature = stored.to_string();
        }
    }

    fn has_answer(&self, reply: &Reply) -> bool {
        self.0.iter().any(|item| match item.kind {
            Kind::Message => !reply.received(item.block).is_empty(),
            Kind::Reasoning => false,
            Kind::Call => true,
        })
    }

    /// Returns the place of the new item.
    async fn begin(
        &mut self,
        kind: Kind,
        item: &OutputItem<'_>,
        index: Option<u64>,
        reply: &mut Reply,
    ) -> Result<usize> {
        let ids = ids_of(item);
        let block = match kind {
            Kind::Message => reply.begin_text().await,
            Kind::Reasoning => reply.begin_thinking(/* redacted */ false).await,
            Kind::Call => {
                let name = item.name.string()?;
                reply.begin_tool_call(&ids.join("|"), &name).await
            }
        };
        self.0.push(Item {
            kind,
            index,
            ids,
            block,
            is_done: false,
        });
        Ok(self.0.len() - 1)
    }

    /// The finished item has all of its content, also what was never streamed.
    async fn finish(
        &mut self,
        sent: Field<'_>,
        index: Option<u64>,
        reply: &mut Reply,
    ) -> Result<()> {
        let item = &sent.object()?;
        let Some(kind) = kind_of(item) else {
            return Ok(());
        };
        let at = match self.find(kind, &ids_of(item), index) {
            Some(at) => at,
            None => self.begin(kind, item, index, reply).await?,
        };
        self.0[at].is_done = true;
        let whole = match kind {
            Kind::Message => join_parts(item.content, "")?,
            Kind::Reasoning => join_parts(item.summary, "\n\n")?,
            Kind::Call => item.arguments.arguments()?.into_owned(),
        };
        let signature = match kind {
            Kind::Message => Some(serde_json::to_string(&TextSignature {
                v: 1,
                id: serde_json::from_str(item.id.json()).ok(),
                phase: serde_json::from_str(item.phase.json()).ok(),
            })?),
            Kind::Reasoning => Some(sent.value()?.to_string()),
            Kind::Call => None,
        };
        let block = self.0[at].block;
        if let Some(rest) = whole.strip_prefix(reply.received(block)) {
            reply.append(block, rest).await;
        }
        if let Some(signature) = signature
            && let Some(stored) = reply.signature_mut(block)
        {
            *stored = signature;
        }
        reply.end(block).await;
        Ok(())
    }
}
