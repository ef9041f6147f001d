//! The tokio runtimes of the process. Each has one thread, because the agent mostly waits, and work
//! that blocks is sent to other threads.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use tokio::runtime::{Builder, Runtime};

use crate::platform::Signals;

/// How long blocking work may delay the exit. This is enough for a file that is being written, and
/// a tool that hangs is not waited for.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(1);

pub fn new_runtime() -> std::io::Result<Runtime> {
    Builder::new_current_thread().enable_all().build()
}

/// Runs `work` and leaves signals alone, so that Ctrl+C ends the process at once.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    new_runtime()?.block_on(work)
}

/// Runs `work`, which must end by itself when a signal arrives, and then cleans up after the
/// commands that the agent ran.
pub fn block_on_with_signals(
    work: impl AsyncFnOnce(Signals) -> Result<ExitCode>,
) -> Result<ExitCode> {
    let runtime = new_runtime()?;
    let signals = Signals::watch()?;
    let status = runtime.block_on(work(signals));
    runtime.shutdown_timeout(SHUTDOWN_TIMEOUT);
    pi::process::clean_up();
    status
}
