//! The wire API `openai-completions`: OpenAI's chat completions, and the many servers that imitate
//! them.

mod calls;
mod messages;
mod request;
mod stream;
mod tags;
mod thinking;

use pi::BoxFuture;
use pi::message::StopReason;
use pi::prelude::*;
use pi::provider::{Reply, WireApi};

use super::compat::ReasoningField;
use super::{Codec, Events, Payload, Prepared, Wire, under_base_url};

pi::extension!("openai-completions");

#[pi::provider]
fn api() -> WireApi {
    wire().into_api("openai-completions")
}

/// Posts to `chat/completions`, with the key as a bearer token.
pub fn wire() -> Wire {
    Wire::new(ChatCompletions).endpoint(|request| under_base_url(request, "chat/completions"))
}

/// The body and the events of OpenAI's chat completions.
pub struct ChatCompletions;

impl Codec for ChatCompletions {
    fn encode(&self, prepared: &Prepared) -> Result<Payload> {
        request::payload(prepared)
    }

    fn decode<'a>(
        &'a self,
        prepared: &'a Prepared<'a>,
        events: Events<'a>,
        reply: &'a mut Reply,
    ) -> BoxFuture<'a, Result<StopReason>> {
        Box::pin(stream::read(prepared, events, reply))
    }
}

/// The fields in which servers send reasoning. A thinking block's signature names the one that it
/// came in, so that it goes back in the same way.
const REASONING_FIELDS: [ReasoningField; 3] = [
    ReasoningField::ReasoningContent,
    ReasoningField::Reasoning,
    ReasoningField::ReasoningText,
];

/// The signature of thinking that came as parts of `content`, as Mistral's does.
const IN_PARTS: &str = "content_parts";

/// The signature of thinking that came between `<think>` tags.
const IN_TAGS: &str = "think_tags";
