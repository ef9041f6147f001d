//! What the guard asks of checkpoints. It also works without them.

#![cfg_attr(
    not(all(feature = "checkpoint", feature = "guard")),
    allow(dead_code, reason = "each extension needs only a part of it")
)]

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use pi::BoxFuture;
use pi::prelude::*;

/// A larger file is in no snapshot.
pub const MAX_FILE_BYTES: u64 = 16 << 20;

/// A file's time comes from a clock that lags by up to this much.
pub const FILE_CLOCK_LAG: Duration = Duration::from_millis(10);

pub trait Undo: Send + Sync {
    /// The folder whose files `/undo` can bring back.
    fn folder(&self) -> &Path;

    /// Those of `paths` in that folder that the prompt's snapshot lacks, because git ignores them.
    fn ignored(&self, paths: Vec<PathBuf>) -> BoxFuture<'_, Result<Vec<PathBuf>>>;

    /// Takes the prompt's first snapshot if it has none, and returns whether there is one now.
    fn ensure_snapshot(&self) -> BoxFuture<'_, Result<bool>>;
}

/// The message on the bus that checkpoints answer if they record this project.
#[derive(Default)]
pub struct Inquiry(pub OnceLock<Box<dyn Undo>>);

/// `None` if nothing is recorded, or the session has ended.
pub fn find(ctx: &Context) -> Option<Box<dyn Undo>> {
    let inquiry = Inquiry::default();
    ctx.publish(&inquiry).ok()?;
    inquiry.0.into_inner()
}
