//! Joins the pieces of tool calls.
//!
//! Servers that claim to be compatible omit, repeat or reuse a call's index, id and name, in any
//! order. So no one of them is a key: they only pick the call that a piece may continue, and the
//! arguments so far decide whether it does.

use pi::prelude::*;
use pi::provider::{BlockId, Reply};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::wire::field::Field;

/// A piece of a call, as the server sent it.
#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub struct SentCall<'a> {
    index: Field<'a>,
    id: Field<'a>,
    function: Field<'a>,
    /// Holds Gemini's thought signature.
    extra_content: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Function<'a> {
    name: Field<'a>,
    arguments: Field<'a>,
}

impl<'a> SentCall<'a> {
    pub fn of_function(function: Field<'a>) -> Self {
        Self {
            function,
            ..Self::default()
        }
    }
}

#[derive(Default)]
pub struct Calls(Vec<Call>);

struct Call {
    index: Option<u64>,
    id: String,
    name: String,
    block: BlockId,
    nesting: Nesting,
}

impl Call {
    /// Whether its arguments are complete. They are parsed only once their braces are balanced,
    /// because a parse for each piece would take quadratic time.
    fn is_whole(&self, reply: &Reply) -> bool {
        self.nesting.depth == 0 && is_whole(reply.received(self.block))
    }
}

/// Follows the braces of JSON text that arrives in pieces.
#[derive(Default)]
struct Nesting {
    depth: i64,
    in_string: bool,
    is_escaped: bool,
}

impl Nesting {
    fn add(&mut self, piece: &str) {
        for byte in piece.bytes() {
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'\\' => self.is_escaped = self.in_string,
                b'"' => self.in_string = !self.in_string,
                b'{' if !self.in_string => self.depth += 1,
                b'}' if !self.in_string => self.depth -= 1,
                _ => {}
            }
        }
    }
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

    pub async fn add(&mut self, sent: &SentCall<'_>, reply: &mut Reply) -> Result<()> {
        let function: Function = sent.function.object()?;
        let arguments = function.arguments.arguments()?;
        let piece = Piece {
            index: sent.index.number(),
            id: &sent.id.label(),
            name: &function.name.string()?,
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
                    nesting: Nesting::default(),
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
            if sent.extra_content.is_object() {
                stored.thought_signature = Some(sent.extra_content.value()?.to_string());
            }
        }
        call.nesting.add(piece.arguments);
        reply.append(call.block, piece.arguments).await;
        Ok(())
    }

    /// The position of the call that `piece` may continue.
    fn candidate(&self, piece: &Piece, reply: &Reply) -> Option<usize> {
        let has_id = |call: &Call| !piece.id.is_empty() && call.id == piece.id;
        let has_index = |call: &Call| {
            piece.index.is_none() || call.index.is_none() || call.index == piece.index
        };
        if let Some(at) = self
            .0
            .iter()
            .rposition(|call| has_id(call) && has_index(call))
        {
            return Some(at);
        }
        if let Some(at) = self.0.iter().rposition(has_index) {
            return Some(at);
        }
        // Some servers' index counts the pieces and not the calls.
        let last = self.0.len().checked_sub(1)?;
        let is_same_call = has_id(&self.0[last]) || piece.id.is_empty();
        if is_same_call && piece.name.is_empty() && !self.0[last].is_whole(reply) {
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
        return !(piece.opens_arguments() && call.is_whole(reply));
    }
    // Some servers make up a new id for each piece.
    if so_far.is_empty() {
        return piece.name.is_empty();
    }
    !call.is_whole(reply) && (piece.name.is_empty() || !piece.arguments.is_empty())
}
