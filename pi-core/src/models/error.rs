//! Failures of a request, by what can be done about them.

use std::fmt;
use std::time::Duration;

/// A failure that tells the agent what to do next. Any other error from a stream function is final.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProviderError {
    /// What can be done about it.
    pub kind: ErrorKind,
    /// What the user is told.
    pub message: String,
}

/// What can be done about a failed request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Send it again.
    Transient {
        /// How long the server has asked us to wait.
        retry_after: Option<Duration>,
    },
    /// It was too long for the model: compact, and send it again.
    Overflow,
    /// The server will not take something in the request, which may be part of the history.
    Refused,
    /// Nothing.
    Final,
}

impl ProviderError {
    /// A failure of the given kind.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
        }
    }

    /// A failure that is worth another try.
    pub fn transient(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Transient { retry_after: None }, message)
    }
}

impl fmt::Display for ProviderError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for ProviderError {}

/// What can be done about any error from a stream function.
pub fn kind_of(error: &anyhow::Error) -> ErrorKind {
    match error.downcast_ref::<ProviderError>() {
        Some(error) => error.kind,
        None => ErrorKind::Final,
    }
}
