//! An extension that writes to the log.

use pi::prelude::*;

pi::extension!("noisy");

/// Log a text at two levels, and once as an HTTP library would.
#[pi::command]
fn log(text: String, _ctx: CommandContext) {
    tracing::debug!(bell = %'\x07', "debug event: {text}");
    tracing::trace!("trace event");
    tracing::debug!(target: "hyper_util::client", "library event");
}
