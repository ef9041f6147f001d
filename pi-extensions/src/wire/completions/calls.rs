//! Joins the pieces of tool calls.
//!
//! Servers that claim to be compatible omit, repeat or reuse a call's index, id and name, in any
//! order. So no one of them is a key: they only pick the call that a piece may continue, and the
//! arguments so far decide whether it does.

use pi::prelude::*;
use pi::provider::{BlockId, Reply};
use serde::de::IgnoredAny;

use crate::wire::{field, text};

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

    fn is_empty(&self) -> bool {
        self.id.is_empty() && self.name.is_empty() && self.arguments.is_empty()
    }

    /// Whether it only says again all that a complete call has.
    fn repeats(&self, call: &Call, reply: &Reply) -> bool {
        let has_id = !self.id.is_empty() && self.id == call.id;
        has_id && reply.received(call.block) == self.arguments && is_whole(self.arguments)
    }
}

fn is_whole(arguments: &str) -> bool {
    arguments.trim_end().ends_with('}') && serde_json::from_str::<IgnoredAny>(arguments).is_ok()
}

impl Calls {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub async fn add(&mut self, sent: &Value, reply: &mut Reply) -> Result<()> {
        let sent = field::object(sent)?;
        let function = field::object(&sent["function"])?;
        let arguments = field::arguments(&function["arguments"])?;
        let piece = Piece {
            index: sent["index"].as_u64(),
            id: text(&sent["id"]),
            name: field::string(&function["name"])?,
            arguments: &arguments,
        };
        let candidate = self.candidate(&piece, reply);
        let adds_nothing = match candidate {
            Some(at) => piece.repeats(&self.0[at], reply),
            None => piece.is_empty(),
        };
        if adds_nothing {
            return Ok(());
        }

        let at = match candidate {
            Some(at) if continues(&self.0[at], &piece, reply) => at,
            _ => {
                // A second call to the same tool may have had its name in a piece that looked like
                // a repetition.
                let name = match candidate {
                    Some(at) if piece.name.is_empty() => self.0[at].name.clone(),
                    _ => piece.name.to_owned(),
                };
                let block = reply.begin_tool_call(piece.id, &name).await;
                self.0.push(Call {
                    index: piece.index,
                    id: piece.id.into(),
                    name,
                    block,
                });
                self.0.len() - 1
            }
        };
        let call = &mut self.0[at];
        if let Some(stored) = reply.tool_call_mut(call.block) {
            if call.id.is_empty() {
                call.id = piece.id.into();
                stored.id = piece.id.into();
            }
            if !piece.name.is_empty() {
                call.name = piece.name.into();
                stored.name = piece.name.into();
            }
            // Gemini's thought signature.
            if let Some(extra) = sent.get("extra_content")
                && extra.is_object()
            {
                stored.thought_signature = Some(extra.to_string());
            }
        }
        reply.append(call.block, piece.arguments).await;
        Ok(())
    }

    fn candidate(&self, piece: &Piece, reply: &Reply) -> Option<usize> {
        let latest = |fits: &dyn Fn(&Call) -> bool| self.0.iter().rposition(fits);
        let has_id = |call: &Call| !piece.id.is_empty() && call.id == piece.id;
        let has_index = |call: &Call| {
            piece.index.is_none() || call.index.is_none() || call.index == piece.index
        };
        if let Some(at) =
            latest(&|call| has_id(call) && has_index(call)).or_else(|| latest(&has_index))
        {
            return Some(at);
        }
        // Some servers' index counts the pieces and not the calls.
        let last = self.0.len().checked_sub(1)?;
        let so_far = reply.received(self.0[last].block);
        let is_same_call = has_id(&self.0[last]) || piece.id.is_empty();
        if is_same_call && piece.name.is_empty() && !is_whole(so_far) {
            return Some(last);
        }
        None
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
    if so_far.is_empty() {
        return piece.name.is_empty();
    }
    !is_whole(so_far) && (piece.name.is_empty() || !piece.arguments.is_empty())
}
