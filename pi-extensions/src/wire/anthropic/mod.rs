//! The wire API `anthropic-messages`.

mod request;
mod stream;

use pi::BoxFuture;
use pi::message::StopReason;
use pi::prelude::*;
use pi::provider::{Reply, WireApi};

use super::{Codec, Events, KeyHeader, Payload, Prepared, Wire, under_base_url};

pi::extension!("anthropic-messages");

#[pi::provider]
fn api() -> WireApi {
    wire().into_api("anthropic-messages")
}

/// Posts to `v1/messages`, with the key in `x-api-key`.
pub fn wire() -> Wire {
    Wire::new(Messages)
        .signer(KeyHeader::named("x-api-key"))
        .endpoint(|request| {
            let has_version = request
                .model
                .base_url
                .trim_end_matches('/')
                .ends_with("/v1");
            let path = if has_version {
                "messages"
            } else {
                "v1/messages"
            };
            under_base_url(request, path)
        })
}

/// The body and the events of Anthropic's Messages API.
pub struct Messages;

impl Codec for Messages {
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
