//! The events of a streamed response.

use pi::message::StopReason;
use pi::prelude::*;
use pi::provider::{BlockId, Reply, Request};

use crate::wire::ending::Ending;
use crate::wire::http::{self, DONE, Events};
use crate::wire::{count, failure, field, openai, text};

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
    request: &Request,
    mut events: Events<'_>,
    reply: &mut Reply,
) -> Result<StopReason> {
    let mut items = Items::default();
    let last_event = loop {
        let event: Value = match events.next().await? {
            Some(json) if json == DONE => continue,
            Some(json) => http::parse(&json)?,
            None => return Err(events.cut_short()),
        };
        let index = event["output_index"].as_u64();
        match type_of(&event) {
            "output_item.added" => {
                let item = field::object(&event["item"])?;
                if let Some(kind) = kind_of(item) {
                    items.begin(kind, item, index, reply).await?;
                }
            }
            "output_text.delta" | "refusal.delta" => {
                if items.open(Kind::Message, &event).is_none() {
                    items
                        .begin(Kind::Message, &Value::Null, None, reply)
                        .await?;
                }
                let delta = field::string(&event["delta"])?;
                items.append(Kind::Message, &event, delta, reply).await;
            }
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                let delta = field::string(&event["delta"])?;
                items.append(Kind::Reasoning, &event, delta, reply).await;
            }
            "reasoning_summary_part.added" if count(&event["summary_index"]) > 0 => {
                items.append(Kind::Reasoning, &event, "\n\n", reply).await;
            }
            "function_call_arguments.delta" => {
                let delta = field::string(&event["delta"])?;
                items.append(Kind::Call, &event, delta, reply).await;
            }
            "output_item.done" => {
                let item = field::object(&event["item"])?;
                items.finish(item, index, reply).await?;
            }
            "completed" | "incomplete" | "failed" => break event,
            "error" => return Err(failure::in_stream(event.get("error").unwrap_or(&event)).into()),
            "" if !event["error"].is_null() => return Err(failure::in_stream(&event).into()),
            "" if !event["delta"].is_null() => {
                return Err(field::damaged("a delta has no type", &event.to_string()));
            }
            _ => {}
        }
    };
    events.finish().await;

    let response = field::object(&last_event["response"])?;
    let counts = &response["usage"];
    let output_tokens = count(&counts["output_tokens"]);
    let usage = openai::usage(
        count(&counts["input_tokens"]),
        output_tokens,
        &counts["input_tokens_details"],
    );
    reply.set_response_id(text(&response["id"]));
    reply.set_usage(usage);

    let mut ending = Ending::default();
    ending.has_answer = items.has_answer(reply);
    ending.set_usage(&usage);
    // The type of the last event and the status should agree. If either tells of trouble, that
    // holds.
    let status = match type_of(&last_event) {
        "completed" => field::string(&response["status"])?,
        other => other,
    };
    if matches!(status, "failed" | "cancelled") && !response["error"].is_null() {
        return Err(failure::in_stream(&response["error"]).into());
    }
    let details = field::object(&response["incomplete_details"])?;
    ending.set_reason(field::string(&details["reason"])?, "")?;
    if status == "incomplete" {
        // Some servers give no reason for a cut. An incomplete reply is never whole, whatever
        // reason it has.
        ending.set_reason("max_output_tokens", "")?;
    } else {
        ending.set_reason(status, "")?;
    }
    // llama.cpp calls a reply completed that its limit has cut.
    if output_tokens == request.max_tokens {
        return Ok(StopReason::Length);
    }
    ending.stop_reason(request)
}

fn type_of(event: &Value) -> &str {
    text(&event["type"]).trim_start_matches("response.")
}

fn kind_of(item: &Value) -> Option<Kind> {
    match text(&item["type"]) {
        "message" => Some(Kind::Message),
        "reasoning" => Some(Kind::Reasoning),
        "function_call" => Some(Kind::Call),
        _ => None,
    }
}

/// Joins the texts of a message's or a summary's parts.
fn join_parts(parts: &Value, separator: &str) -> Result<String> {
    let mut texts = Vec::new();
    for part in field::list(parts)? {
        let part = field::object(part)?;
        let said = if part["text"].is_null() {
            &part["refusal"]
        } else {
            &part["text"]
        };
        if !said.is_null() {
            texts.push(field::string(said)?);
        }
    }
    Ok(texts.join(separator))
}

fn ids_of(item: &Value) -> Vec<String> {
    [text(&item["call_id"]), text(&item["id"])]
        .into_iter()
        .filter(|id| !id.is_empty())
        .map(Into::into)
        .collect()
}

impl Items {
    /// Items may overlap. An event names its own by id or by index, or failing both means the
    /// latest of its kind.
    fn find(&self, kind: Kind, ids: &[String], index: Option<u64>) -> Option<usize> {
        let latest = |fits: &dyn Fn(&Item) -> bool| {
            self.0
                .iter()
                .rposition(|item| item.kind == kind && !item.is_done && fits(item))
        };
        let has_id = |item: &Item| item.ids.iter().any(|id| ids.contains(id));
        let has_index = |item: &Item| index.is_some() && item.index == index;
        latest(&|item| has_id(item) && has_index(item))
            .or_else(|| latest(&has_id))
            .or_else(|| latest(&has_index))
            .or_else(|| latest(&|_| true))
    }

    fn open(&self, kind: Kind, event: &Value) -> Option<BlockId> {
        let id = text(&event["item_id"]).to_owned();
        let at = self.find(kind, &[id], event["output_index"].as_u64())?;
        Some(self.0[at].block)
    }

    async fn append(&self, kind: Kind, event: &Value, piece: &str, reply: &mut Reply) {
        if let Some(block) = self.open(kind, event) {
            reply.append(block, piece).await;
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
        item: &Value,
        index: Option<u64>,
        reply: &mut Reply,
    ) -> Result<usize> {
        let ids = ids_of(item);
        let block = match kind {
            Kind::Message => reply.begin_text().await,
            Kind::Reasoning => reply.begin_thinking(false).await,
            Kind::Call => {
                let name = field::string(&item["name"])?;
                reply.begin_tool_call(&ids.join("|"), name).await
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
    async fn finish(&mut self, item: &Value, index: Option<u64>, reply: &mut Reply) -> Result<()> {
        let Some(kind) = kind_of(item) else {
            return Ok(());
        };
        let at = match self.find(kind, &ids_of(item), index) {
            Some(at) => at,
            None => self.begin(kind, item, index, reply).await?,
        };
        self.0[at].is_done = true;
        let whole = match kind {
            Kind::Message => join_parts(&item["content"], "")?,
            Kind::Reasoning => join_parts(&item["summary"], "\n\n")?,
            Kind::Call => field::arguments(&item["arguments"])?.into_owned(),
        };
        let signature = match kind {
            Kind::Message => Some(json!({ "v": 1, "id": item["id"], "phase": item["phase"] })),
            Kind::Reasoning => Some(item.clone()),
            Kind::Call => None,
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
        Ok(())
    }
}
