//! The events of a streamed response.

use pi::message::StopReason;
use pi::prelude::*;
use pi::provider::{BlockId, Reply, Request};

use crate::wire::http::{self, Events};
use crate::wire::{count, failure, openai, text};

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

pub async fn read(request: &Request, mut events: Events<'_>, reply: &mut Reply) -> Result<StopReason> {
    let mut items = Items::default();
    let response = loop {
        let mut event: Value = match events.next().await? {
            Some(json) if json == "[DONE]" => continue,
            Some(json) => http::parse(&json)?,
            None => return Err(events.cut_short()),
        };
        let delta = text(&event["delta"]);
        match text(&event["type"]).trim_start_matches("response.") {
            "output_item.added" => drop(items.begin(&event["item"], event["output_index"].as_u64(), reply).await),
            "output_text.delta" | "refusal.delta" => {
                if items.open(Kind::Message, &event).is_none() {
                    items.begin(&json!({ "type": "message" }), None, reply).await;
                }
                items.append(Kind::Message, &event, delta, reply).await;
            }
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                items.append(Kind::Reasoning, &event, delta, reply).await
            }
            "reasoning_summary_part.added" if count(&event["summary_index"]) > 0 => {
                items.append(Kind::Reasoning, &event, "\n\n", reply).await
            }
            "function_call_arguments.delta" => items.append(Kind::Call, &event, delta, reply).await,
            "output_item.done" => items.finish(&event["item"], event["output_index"].as_u64(), reply).await,
            "completed" | "incomplete" | "failed" => break event["response"].take(),
            "error" => return Err(failure::in_stream(event.get("error").unwrap_or(&event)).into()),
            _ => {}
        }
    };
    events.finish().await;

    let (usage, output_tokens) = (&response["usage"], count(&response["usage"]["output_tokens"]));
    reply.set_response_id(text(&response["id"]));
    reply.set_usage(openai::usage(count(&usage["input_tokens"]), output_tokens, &usage["input_tokens_details"]));
    match (text(&response["status"]), text(&response["incomplete_details"]["reason"])) {
        ("failed" | "cancelled", _) => Err(failure::in_stream(&response["error"]).into()),
        (_, "content_filter") => bail!("the provider's content filter stopped the reply"),
        ("incomplete", _) => Ok(StopReason::Length),
        // llama.cpp calls a reply completed that its limit has cut.
        _ if output_tokens == request.max_tokens => Ok(StopReason::Length),
        _ => Ok(StopReason::Stop),
    }
}

fn kind_of(item: &Value) -> Option<Kind> {
    match text(&item["type"]) {
        "message" => Some(Kind::Message),
        "reasoning" => Some(Kind::Reasoning),
        "function_call" => Some(Kind::Call),
        _ => None,
    }
}

fn ids_of(item: &Value) -> Vec<String> {
    [text(&item["call_id"]), text(&item["id"])].into_iter().filter(|id| !id.is_empty()).map(Into::into).collect()
}

impl Items {
    /// Items may overlap. An event names its own by id or by index, or failing both means the latest of its kind.
    fn find(&self, kind: Kind, ids: &[String], index: Option<u64>) -> Option<usize> {
        let latest = |fits: &dyn Fn(&Item) -> bool| {
            self.0.iter().rposition(|item| item.kind == kind && !item.is_done && fits(item))
        };
        let has_id = |item: &Item| item.ids.iter().any(|id| ids.contains(id));
        let has_index = |item: &Item| index.is_some() && item.index == index;
        latest(&|item| has_id(item) && has_index(item))
            .or_else(|| latest(&has_id))
            .or_else(|| latest(&has_index))
            .or_else(|| latest(&|_| true))
    }

    fn open(&self, kind: Kind, event: &Value) -> Option<BlockId> {
        self.find(kind, &[text(&event["item_id"]).into()], event["output_index"].as_u64()).map(|at| self.0[at].block)
    }

    async fn append(&self, kind: Kind, event: &Value, piece: &str, reply: &mut Reply) {
        if let Some(block) = self.open(kind, event) {
            reply.append(block, piece).await;
        }
    }

    async fn begin(&mut self, item: &Value, index: Option<u64>, reply: &mut Reply) -> Option<usize> {
        let (kind, ids) = (kind_of(item)?, ids_of(item));
        let block = match kind {
            Kind::Message => reply.begin_text().await,
            Kind::Reasoning => reply.begin_thinking(false).await,
            Kind::Call => reply.begin_tool_call(&ids.join("|"), text(&item["name"])).await,
        };
        self.0.push(Item { kind, index, ids, block, is_done: false });
        Some(self.0.len() - 1)
    }

    /// The finished item has all of its content, also what was never streamed.
    async fn finish(&mut self, item: &Value, index: Option<u64>, reply: &mut Reply) {
        let Some(kind) = kind_of(item) else { return };
        let at = match self.find(kind, &ids_of(item), index) {
            Some(at) => at,
            None => self.begin(item, index, reply).await.unwrap_or_default(),
        };
        self.0[at].is_done = true;
        let joined = |key: &str, between: &str| {
            let parts = item[key].as_array().into_iter().flatten();
            parts
                .filter_map(|part| part["text"].as_str().or(part["refusal"].as_str()))
                .collect::<Vec<_>>()
                .join(between)
        };
        let (whole, signature) = match kind {
            Kind::Message => (joined("content", ""), Some(json!({ "v": 1, "id": item["id"], "phase": item["phase"] }))),
            Kind::Reasoning => (joined("summary", "\n\n"), Some(item.clone())),
            Kind::Call => (text(&item["arguments"]).into(), None),
        };
        let block = self.0[at].block;
        if let Some(rest) = whole.strip_prefix(reply.received(block)) {
            reply.append(block, rest).await;
        }
        if let Some(signature) = signature
            && let Some(stored) = reply.signature_mut(block)
        {
            *stored = signature.to_string();
        }
        reply.end(block).await;
    }
}
