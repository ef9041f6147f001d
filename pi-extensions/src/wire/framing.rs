//! The piece that divides the bytes of a response into events.

use std::pin::Pin;

use futures_util::Stream;
use pi::provider::ProviderError;

use super::Bytes;

/// The body of a response, split anywhere. It fails if the server stalls, or if a frame grows
/// beyond 32 MiB.
pub type Chunks = Pin<Box<dyn Stream<Item = Result<Bytes, ProviderError>> + Send>>;

/// The frames of a response.
pub type Frames = Pin<Box<dyn Stream<Item = Result<Frame, ProviderError>> + Send>>;

/// Divides the bytes of a response into frames.
pub trait Framing: Send + Sync + 'static {
    /// The frames in `chunks`. Errors of `chunks` are passed on.
    fn frames(&self, chunks: Chunks) -> Frames;
}

/// One event, before it is parsed.
#[derive(Debug)]
#[non_exhaustive]
pub struct Frame {
    /// The name that the framing gives it, which may be empty. One named `error` fails the request.
    pub name: String,
    /// Its JSON text.
    pub data: String,
}

impl Frame {
    /// A frame with this name and JSON text.
    pub fn new(name: impl Into<String>, data: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            data: data.into(),
        }
    }
}
