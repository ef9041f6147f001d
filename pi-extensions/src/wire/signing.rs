//! The piece that proves who asks.

use pi::BoxFuture;
use pi::prelude::*;
use pi::provider::Request;

use super::{Headers, Url};

/// Authenticates requests. Implement the method that fits the scheme.
pub trait Signer: Send + Sync + 'static {
    /// Headers that depend on the key alone. Configured headers and `before_provider_headers` can
    /// replace them.
    fn key_headers(&self, _request: &Request) -> Headers {
        Headers::new()
    }

    /// Adds headers to the finished request. It runs after all hooks, and once for each attempt.
    fn sign<'a>(
        &'a self,
        _request: &'a Request,
        _outgoing: &'a mut Outgoing,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async { Ok(()) })
    }
}

/// A POST request as it will be sent. The HTTP client adds only `host`, `accept` and
/// `content-length`.
#[non_exhaustive]
pub struct Outgoing {
    /// Where it goes.
    pub url: Url,
    /// Its headers.
    pub headers: Headers,
    /// Its body.
    pub body: Vec<u8>,
}

/// Sends the provider's key in a header, if there is a key.
pub struct KeyHeader {
    name: String,
    prefix: &'static str,
}

impl KeyHeader {
    /// `Authorization: Bearer KEY`.
    pub fn bearer() -> Self {
        Self::bearer_in("authorization")
    }

    /// `NAME: Bearer KEY`.
    pub fn bearer_in(name: &str) -> Self {
        Self {
            prefix: "Bearer ",
            ..Self::named(name)
        }
    }

    /// `NAME: KEY`.
    pub fn named(name: &str) -> Self {
        Self {
            name: name.to_ascii_lowercase(),
            prefix: "",
        }
    }
}

impl Signer for KeyHeader {
    fn key_headers(&self, request: &Request) -> Headers {
        let mut headers = Headers::new();
        if let Some(key) = &request.api_key {
            headers.insert(self.name.clone(), format!("{}{key}", self.prefix));
        }
        headers
    }
}
