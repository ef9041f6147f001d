//! The wire API `bedrock-converse-stream`: Amazon Bedrock's `ConverseStream`.

mod credentials;
mod endpoint;
mod family;
mod framing;
mod messages;
mod request;
mod signing;
mod stream;
mod thinking;

use pi::BoxFuture;
use pi::message::StopReason;
use pi::prelude::*;
use pi::provider::{ErrorKind, ProviderError, Reply, Request, WireApi};

use self::endpoint::Endpoint;
pub use self::framing::EventStream;
pub use self::signing::SigV4;
use crate::wire::{Codec, Events, Payload, Prepared, Wire};

pi::extension!("bedrock");

/// Bedrock reports these faults of the setup with the status of a refused history, but no change to
/// the history mends them.
const SETUP_FAULTS: [&str; 4] = [
    "model identifier is invalid",
    "on-demand throughput",
    "data retention mode",
    "Operation not allowed",
];

#[pi::provider]
fn api() -> WireApi {
    WireApi::new("bedrock-converse-stream", ask)
}

async fn ask(request: &Request, reply: &mut Reply) -> Result<StopReason> {
    let Endpoint { url, region } = Endpoint::of(request).await?;
    let mut wire = Wire::new(Converse)
        .framing(EventStream)
        .endpoint(move |_| Ok(url.clone()));
    let skips_auth = request.variable("AWS_BEDROCK_SKIP_AUTH").as_deref() == Some("1");
    if skips_auth {
        wire = wire.signer(signing::Unsigned);
    } else if request.api_key.is_none() {
        wire = wire.signer(SigV4::new("bedrock", region));
    }
    wire.ask(request, reply).await.map_err(reclassify)
}

fn reclassify(error: pi::Error) -> pi::Error {
    let message = error.to_string();
    if SETUP_FAULTS.iter().any(|fault| message.contains(fault)) {
        return ProviderError::new(ErrorKind::Final, message).into();
    }
    error
}

/// The body and the events of Bedrock's `ConverseStream`. It reads the frames of [`EventStream`].
pub struct Converse;

impl Codec for Converse {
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
