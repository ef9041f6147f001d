//! What the guard asks of checkpoints. It also works without them.

#![cfg_attr(
    not(all(feature = "checkpoint", feature = "guard")),
    allow(dead_code, reason = "each extension needs only a part of it")
)]

use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use pi::prelude::*;

/// A larger file is in no snapshot.
pub const MAX_FILE_BYTES: u64 = 16 << 20;

/// A file's time comes from a clock that lags by up to this much.
pub const FILE_CLOCK_LAG: Duration = Duration::from_millis(10);

/// The message on the bus that checkpoints answer with the folder that they record.
#[derive(Default)]
pub struct Inquiry(pub OnceLock<PathBuf>);

/// The folder whose files `/undo` can bring back, if there is one.
pub fn recorded_folder(ctx: &Context) -> Result<Option<PathBuf>> {
    let inquiry = Inquiry::default();
    ctx.publish(&inquiry)?;
    Ok(inquiry.0.into_inner())
}
