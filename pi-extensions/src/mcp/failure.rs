//! What the MCP library's errors mean.

use std::error::Error;

use pi::prelude::anyhow;
use rmcp::ServiceError;
use rmcp::service::ClientInitializeError;

/// The transport's own error, if a message could not be sent or got no proper answer.
pub fn transport_cause(error: &pi::Error) -> Option<&(dyn Error + 'static)> {
    match (error.downcast_ref(), error.downcast_ref()) {
        (Some(ServiceError::TransportSend(error)), _)
        | (_, Some(ClientInitializeError::TransportError { error, .. })) => Some(&*error.error),
        _ => None,
    }
}

/// The library has the status of most answers only in its text.
pub fn has_status(error: &pi::Error, status: u16) -> bool {
    transport_cause(error)
        .is_some_and(|cause| cause.to_string().contains(&format!("HTTP {status}")))
}

/// Whether the connection may be of no more use. A server that has restarted should answer a session
/// that it does not know with 404, which the library handles, but many give an error of their own.
pub fn needs_new_connection(error: &pi::Error) -> bool {
    match error.downcast_ref() {
        Some(ServiceError::TransportClosed | ServiceError::TransportSend(_)) => true,
        Some(ServiceError::McpError(error)) => error.message.to_lowercase().contains("session id"),
        _ => false,
    }
}

/// The error without the library's type names and its advice to programmers.
pub fn plain(error: pi::Error) -> pi::Error {
    if let Some(ServiceError::ResponseTooLarge { max_line_length }) = error.downcast_ref() {
        return anyhow!(
            "its answer is longer than the limit of {} MiB",
            max_line_length >> 20
        );
    }
    let causes = std::iter::successors(transport_cause(&error), |&cause| cause.source());
    match causes.map(ToString::to_string).collect::<Vec<_>>() {
        texts if texts.is_empty() => error,
        texts => anyhow!(texts.join(": ")),
    }
}
