//! What the guard, plan mode and checkpoints ask of the sandbox. Each of them also works without
//! one.

#![cfg_attr(
    not(all(
        feature = "checkpoint",
        feature = "guard",
        feature = "plan",
        feature = "sandbox"
    )),
    allow(dead_code, reason = "each extension needs only a part of it")
)]

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use pi::prelude::*;

/// The comment with which the model asks to run a command outside the sandbox. A comment works with
/// every tool that runs commands, and adds nothing to their schemas.
pub const REQUEST: &str = "# no-sandbox";

/// The folder of the snapshots, within the agent folder. The sandbox hides it, because a snapshot
/// may hold files that commands cannot read.
pub const CHECKPOINTS: &str = "checkpoints";

/// The folder, within the agent folder, for what the sandbox or a restore has taken out of a project.
pub const SET_ASIDE: &str = "set-aside";

/// What may be done with a path.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub enum Access {
    None,
    Read,
    Write,
}

/// What the user has allowed one call to do all the same.
#[derive(Debug, PartialEq)]
pub enum Exception {
    /// A file tool may use this path and all below it.
    Path(PathBuf, Access),
    /// This script runs outside the sandbox.
    Outside(String),
    /// This script runs as if plan mode were off.
    Writing(String),
}

pub trait Confinement: Send + Sync {
    /// What the policy allows at a resolved path, with plan mode off.
    fn access(&self, path: &Path) -> Access;

    /// Whether this system can confine a command at all.
    fn is_enforced(&self) -> bool;

    /// Whether commands are known to be confined. An extension that wraps the environment later
    /// may run them in some way of its own.
    fn confines_commands(&self, ctx: &Context) -> bool;

    /// Whether plan mode can rely on it to stop every write.
    fn can_be_read_only(&self, ctx: &Context) -> bool;

    /// Whether a confined command is kept from reading a resolved path.
    fn hides(&self, path: &Path) -> bool;

    /// Whether the distribution's policy allows no exception.
    fn is_locked(&self) -> bool;

    /// Makes an exception until the call has ended.
    fn allow(&self, call_id: &str, exception: Exception, ctx: &Context) -> Result<()>;

    fn set_read_only(&self, is_read_only: bool);

    fn is_read_only(&self) -> bool;
}

/// The message on the bus that the sandbox answers with itself.
#[derive(Default)]
pub struct Inquiry(pub OnceLock<Arc<dyn Confinement>>);

/// The session's sandbox, if it has one that is on.
pub fn find(ctx: &Context) -> Result<Option<Arc<dyn Confinement>>> {
    let inquiry = Inquiry::default();
    ctx.publish(&inquiry)?;
    Ok(inquiry.0.into_inner())
}
