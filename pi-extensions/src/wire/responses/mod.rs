//! The wire API `openai-responses`.
//!
//! Nothing is stored on the server, so each request resends all earlier items. What that takes is
//! kept as in upstream Pi's sessions:
//!
//! - A thinking block's signature is the JSON of its reasoning item.
//! - A text block's signature holds its message's id and phase.
//! - A call's id is `CALL_ID|ITEM_ID`.

mod request;
mod stream;

use pi::BoxFuture;
use pi::message::StopReason;
use pi::prelude::*;
use pi::provider::{Reply, WireApi};
use serde::{Deserialize, Serialize};

use super::{Codec, Events, Payload, Prepared, Wire, under_base_url};

pi::extension!("openai-responses");

#[pi::provider]
fn api() -> WireApi {
    wire().into_api("openai-responses")
}

/// Posts to `responses`, with the key as a bearer token.
pub fn wire() -> Wire {
    Wire::new(Responses).endpoint(|request| under_base_url(request, "responses"))
}

/// The body and the events of OpenAI's Responses API.
pub struct Responses;

impl Codec for Responses {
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

/// What a text block's signature holds.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct TextSignature {
    /// The version of this format.
    v: u32,
    id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    phase: Option<String>,
}
