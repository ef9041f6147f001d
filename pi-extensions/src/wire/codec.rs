//! The piece that knows one API's bodies and events.

use std::collections::BTreeMap;

use pi::BoxFuture;
use pi::message::StopReason;
use pi::prelude::*;
use pi::provider::{Reply, Request};

use super::compat::Compat;
use super::{Events, Headers, Tools};

/// How much of the limit on a reply is kept from the thinking budget.
const MIN_ANSWER_TOKENS: u64 = 1024;

/// The body and the events of one API. It knows nothing of URLs, credentials or framing.
pub trait Codec: Send + Sync + 'static {
    /// Makes the body, and the headers that belong to the API itself.
    fn encode(&self, prepared: &Prepared) -> Result<Payload>;

    /// Reads the events into `reply`, and says why it ended.
    fn decode<'a>(
        &'a self,
        prepared: &'a Prepared<'a>,
        events: Events<'a>,
        reply: &'a mut Reply,
    ) -> BoxFuture<'a, Result<StopReason>>;
}

/// What a [`Codec`] makes of a request.
#[derive(Default)]
#[non_exhaustive]
pub struct Payload {
    /// The JSON body.
    pub body: Vec<u8>,
    /// Headers that configured ones of the same name replace.
    pub headers: Headers,
    /// Items that the body depends on, in headers that are comma-separated lists. They are added to
    /// a configured header of the same name.
    pub list_items: Headers,
}

impl Payload {
    /// A body that needs no headers.
    pub fn new(body: Vec<u8>) -> Self {
        Self {
            body,
            ..Self::default()
        }
    }
}

/// A request, with what every codec needs to know about it.
#[non_exhaustive]
pub struct Prepared<'a> {
    /// The request.
    pub request: &'a Request,
    /// The model's `compat` options.
    pub compat: Compat,
    /// The tools to declare, in place of the request's own.
    pub tools: Tools,
}

impl<'a> Prepared<'a> {
    pub(super) fn new(request: &'a Request) -> Result<Self> {
        let compat = Compat::of(&request.model)?;
        let tools = Tools::of(request, compat.max_tools)?;
        Ok(Self {
            request,
            compat,
            tools,
        })
    }

    /// Whether the model is asked to think.
    pub fn is_thinking(&self) -> bool {
        self.request.thinking != ThinkingLevel::Off
    }

    /// The provider's word for the requested thinking level.
    pub fn effort(&self) -> &'a str {
        let level = self.request.thinking;
        let word = self.request.model.thinking_word(level);
        word.unwrap_or(level.name())
    }

    /// How many tokens the model may think for, on APIs that take a number. It leaves room for an
    /// answer.
    pub fn thinking_budget(&self) -> Result<u64> {
        let level = self.request.thinking.min(ThinkingLevel::High);
        let budgets: Option<BTreeMap<ThinkingLevel, u64>> =
            self.request.context.config().get("thinkingBudgets")?;
        let default = match level {
            ThinkingLevel::Off => 0,
            ThinkingLevel::Minimal => 1024,
            ThinkingLevel::Low => 2048,
            ThinkingLevel::Medium => 8192,
            _ => 16_384,
        };
        let configured = budgets.unwrap_or_default().remove(&level);
        let room = self.request.max_tokens.saturating_sub(MIN_ANSWER_TOKENS);
        Ok(configured.unwrap_or(default).min(room))
    }
}
