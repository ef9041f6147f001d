//! The wire APIs, and the pieces to make others from.
//!
//! A [`Wire`] has four pieces, and each can be replaced on its own:
//!
//! | Piece | Decides |
//! |---|---|
//! | [`Codec`] | The body of a request, and what the events of the response mean |
//! | [Endpoint](Wire::endpoint) | The URL |
//! | [`Signer`] | The headers that prove who asks |
//! | [`Framing`] | How the bytes of the response divide into events |
//!
//! Each API's module has a function `wire` that returns the vendor's own combination.

#[cfg(feature = "anthropic-messages")]
pub mod anthropic;
#[cfg(any(feature = "anthropic-messages", feature = "openai-completions"))]
mod bill;
pub mod body;
mod codec;
pub mod compat;
#[cfg(feature = "openai-completions")]
pub mod completions;
mod ending;
mod events;
pub mod failure;
pub mod field;
mod framing;
#[cfg(feature = "google-generative-ai")]
pub mod google;
mod http;
#[cfg(any(feature = "openai-completions", feature = "openai-responses"))]
mod openai;
#[cfg(feature = "openai-responses")]
pub mod responses;
mod schema;
mod signing;
mod sse;
mod tools;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use bytes::Bytes;
use pi::BoxFuture;
use pi::message::StopReason;
use pi::prelude::*;
use pi::provider::{Reply, Request, WireApi};
pub use reqwest::Url;

pub use self::codec::{Codec, Payload, Prepared};
pub use self::ending::Ending;
pub use self::events::{DONE, Events};
pub use self::framing::{Chunks, Frame, Frames, Framing};
pub use self::http::{join_url, under_base_url};
pub use self::signing::{KeyHeader, Outgoing, Signer};
pub use self::sse::Sse;
pub use self::tools::Tools;

/// HTTP headers, by lower-case name.
pub type Headers = BTreeMap<String, String>;

type Endpoint = Box<dyn Fn(&Request) -> Result<Url> + Send + Sync>;

/// A way to ask a model over HTTP.
///
/// It runs the provider hooks of extensions, and honours the settings for proxies and time-outs.
pub struct Wire {
    codec: Box<dyn Codec>,
    endpoint: Endpoint,
    signer: Box<dyn Signer>,
    framing: Box<dyn Framing>,
}

impl Wire {
    /// Posts to the model's base URL with the key as a bearer token, and reads server-sent events.
    pub fn new(codec: impl Codec) -> Self {
        Self {
            codec: Box::new(codec),
            endpoint: Box::new(http::base_url),
            signer: Box::new(KeyHeader::bearer()),
            framing: Box::new(Sse),
        }
    }

    /// Sets where a request goes. [`under_base_url`] and [`join_url`] make the usual URLs.
    #[must_use]
    pub fn endpoint(
        mut self,
        url: impl Fn(&Request) -> Result<Url> + Send + Sync + 'static,
    ) -> Self {
        self.endpoint = Box::new(url);
        self
    }

    /// Sets how a request is authenticated.
    #[must_use]
    pub fn signer(mut self, signer: impl Signer) -> Self {
        self.signer = Box::new(signer);
        self
    }

    /// Sets how the response divides into events.
    #[must_use]
    pub fn framing(mut self, framing: impl Framing) -> Self {
        self.framing = Box::new(framing);
        self
    }

    /// Gets one reply. A stream function can call this after it has picked a wire for the request.
    pub async fn ask(&self, request: &Request, reply: &mut Reply) -> Result<StopReason> {
        let prepared = Prepared::new(request)?;
        prepared.tools.restore_names_in(reply);
        let payload = self.codec.encode(&prepared)?;
        let events = http::post(self, &prepared, payload).await?;
        self.codec.decode(&prepared, events, reply).await
    }

    /// Makes this serve every model whose API is `name`.
    pub fn into_api(self, name: impl Into<String>) -> WireApi {
        let wire = Arc::new(self);
        api_from_closure(name.into(), move |request, reply| {
            let wire = wire.clone();
            Box::pin(async move { wire.ask(request, reply).await })
        })
    }
}

/// The bound tells the compiler that the closure's future borrows its arguments.
fn api_from_closure<F>(name: String, stream: F) -> WireApi
where
    F: for<'a> Fn(&'a Request, &'a mut Reply) -> BoxFuture<'a, Result<StopReason>>,
    F: Send + Sync + 'static,
{
    WireApi::new(name, stream)
}
