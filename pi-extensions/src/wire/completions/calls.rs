//! Joins the pieces of tool calls.
//!
//! Servers that claim to be compatible omit, repeat or reuse a call's index, id and name, in any order. So no one
//! of them is a key: they only pick the call that a piece may continue, and the arguments so far decide whether it
//! does.

use pi::prelude::*;
use pi::provider::{BlockId, Reply};
use serde::de::IgnoredAny;

use crate::wire::text;

#[derive(Default)]
pub struct Calls(Vec<Call>);

struct Call {
    index: Option<u64>,
    id: String,
    name: String,
    block: BlockId,
}

struct Piece<'a> {
    index: Option<u64>,
    id: &'a str,
    name: &'a str,
    arguments: &'a str,
}

impl Piece<'_> {
    fn opens_arguments(&self) -> bool {
        self.arguments.trim_start().starts_with('{')
    }
}

fn is_whole(arguments: &str) -> bool {
    arguments.trim_end().ends_with('}') && serde_json::from_str::<IgnoredAny>(arguments).is_ok()
}

impl Calls {
    pub async fn add(&mut self, sent: &Value, reply: &mut Reply) {
        let function = &sent["function"];
        let as_object = function["arguments"].is_object().then(|| function["arguments"].to_string());
        let arguments = as_object.as_deref().unwrap_or(text(&function["arguments"]));
        let piece =
            Piece { index: sent["index"].as_u64(), id: text(&sent["id"]), name: text(&function["name"]), arguments };
        let candidate = self.candidate(&piece, reply);
        let is_echo = candidate.map(|at| &self.0[at]).is_some_and(|call| {
            !piece.id.is_empty()
                && piece.id == call.id
                && reply.received(call.block) == arguments
                && is_whole(arguments)
        });
        if is_echo || [piece.id, piece.name, arguments].iter().all(|part| part.is_empty()) && candidate.is_none() {
            return;
        }

        let at = match candidate {
            Some(at) if continues(&self.0[at], &piece, reply) => at,
            _ => {
                // A second call to the same tool may have had its name in a piece that looked like a repetition.
                let name =
                    candidate.filter(|_| piece.name.is_empty()).map_or(piece.name, |at| &self.0[at].name).to_owned();
                let block = reply.begin_tool_call(piece.id, &name).await;
                self.0.push(Call { index: piece.index, id: piece.id.into(), name, block });
                self.0.len() - 1
            }
        };
        let call = &mut self.0[at];
        if let Some(stored) = reply.tool_call_mut(call.block) {
            if call.id.is_empty() {
                (call.id, stored.id) = (piece.id.into(), piece.id.into());
            }
            if !piece.name.is_empty() {
                (call.name, stored.name) = (piece.name.into(), piece.name.into());
            }
            // Gemini's thought signature.
            if let Some(extra) = sent.get("extra_content").filter(|extra| extra.is_object()) {
                stored.thought_signature = Some(extra.to_string());
            }
        }
        reply.append(call.block, arguments).await;
    }

    fn candidate(&self, piece: &Piece, reply: &Reply) -> Option<usize> {
        let latest = |fits: &dyn Fn(&Call) -> bool| self.0.iter().rposition(fits);
        let has_id = |call: &Call| !piece.id.is_empty() && call.id == piece.id;
        let has_index = |call: &Call| piece.index.is_none() || call.index.is_none() || call.index == piece.index;
        latest(&|call| has_id(call) && has_index(call)).or_else(|| latest(&has_index)).or_else(|| {
            // An index that counts the pieces and not the calls.
            let last = self.0.len().checked_sub(1)?;
            let so_far = reply.received(self.0[last].block);
            let is_same_call = has_id(&self.0[last]) || piece.id.is_empty();
            (is_same_call && piece.name.is_empty() && !is_whole(so_far)).then_some(last)
        })
    }
}

fn continues(call: &Call, piece: &Piece, reply: &Reply) -> bool {
    let so_far = reply.received(call.block);
    let differs = |new: &str, old: &str| !new.is_empty() && !old.is_empty() && new != old;
    if differs(piece.name, &call.name) {
        return false;
    }
    if !differs(piece.id, &call.id) {
        return !(piece.opens_arguments() && is_whole(so_far));
    }
    // Some servers make up a new id for each piece.
    match so_far.is_empty() {
        true => piece.name.is_empty(),
        false => !is_whole(so_far) && (piece.name.is_empty() || !piece.arguments.is_empty()),
    }
}
