//! The wire API `google-generative-ai`: Gemini's `streamGenerateContent`. The server caches
//! repeated prefixes itself.

mod request;
mod stream;

use pi::BoxFuture;
use pi::message::StopReason;
use pi::prelude::*;
use pi::provider::{Reply, WireApi};

use super::{Codec, Events, KeyHeader, Payload, Prepared, Wire, under_base_url};

pi::extension!("google-generative-ai");

#[pi::provider]
fn api() -> WireApi {
    wire().into_api("google-generative-ai")
}

/// Posts to `models/ID:streamGenerateContent`, with the key in `x-goog-api-key`.
pub fn wire() -> Wire {
    Wire::new(GenerateContent)
        .signer(KeyHeader::named("x-goog-api-key"))
        .endpoint(|request| {
            let model = request.model.id.trim_start_matches("models/");
            let path = format!("models/{model}:streamGenerateContent?alt=sse");
            under_base_url(request, &path)
        })
}

/// The body and the events of Gemini's `streamGenerateContent`.
pub struct GenerateContent;

impl Codec for GenerateContent {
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
