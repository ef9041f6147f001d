//! Writes standard output on a thread of its own, so that a slow reader never blocks the agent.

use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Condvar, Mutex};
use pi::{BoxFuture, CancellationToken};
use tokio::sync::Notify;

/// With this much unwritten, the agent makes no more output until the reader has taken it.
const BACKLOG_BYTES: usize = 256 << 10;

#[derive(Default)]
pub struct Output {
    queue: Mutex<Queue>,
    has_bytes: Condvar,
    /// Whether the queue has `BACKLOG_BYTES` or more. The agent checks this without the lock.
    is_behind: AtomicBool,
    /// Notified whenever the thread has taken bytes from the queue or has written them.
    progress: Notify,
    /// Cancelled when a write has failed.
    broken: CancellationToken,
}

#[derive(Default)]
struct Queue {
    bytes: Vec<u8>,
    is_writing: bool,
    error: Option<io::Error>,
}

impl Output {
    pub fn start(stdout: File) -> io::Result<Arc<Self>> {
        let output = Arc::<Self>::default();
        let writer = output.clone();
        std::thread::Builder::new()
            .name("output".into())
            .spawn(move || writer.write_queue(stdout))?;
        Ok(output)
    }

    fn write_queue(&self, mut stdout: File) {
        let mut batch = Vec::new();
        loop {
            self.wait_for_batch(&mut batch);
            // After a failure the bytes are dropped, so that nobody waits for them.
            if !self.broken.is_cancelled()
                && let Err(error) = stdout.write_all(&batch)
            {
                self.queue.lock().error = Some(error);
                self.broken.cancel();
            }
            batch.clear();
            // One huge record must not leave its memory allocated for good.
            batch.shrink_to(2 * BACKLOG_BYTES);
        }
    }

    /// Blocks until the queue has bytes, and swaps them into the empty `batch`.
    fn wait_for_batch(&self, batch: &mut Vec<u8>) {
        let mut queue = self.queue.lock();
        queue.is_writing = false;
        self.progress.notify_waiters();
        while queue.bytes.is_empty() {
            self.has_bytes.wait(&mut queue);
        }
        std::mem::swap(&mut queue.bytes, batch);
        queue.is_writing = true;
        self.is_behind.store(false, Ordering::Relaxed);
        self.progress.notify_waiters();
    }

    pub fn send(&self, bytes: &[u8]) {
        let mut queue = self.queue.lock();
        queue.bytes.extend_from_slice(bytes);
        let is_behind = queue.bytes.len() >= BACKLOG_BYTES;
        self.is_behind.store(is_behind, Ordering::Relaxed);
        self.has_bytes.notify_one();
    }

    /// See [`pi::ui::Frontend::backlog`].
    pub fn backlog(&self) -> Option<BoxFuture<'_, ()>> {
        if !self.is_behind.load(Ordering::Relaxed) {
            return None;
        }
        let caught_up = self.wait_until(|queue| queue.bytes.len() < BACKLOG_BYTES);
        Some(Box::pin(caught_up))
    }

    /// Completes when nobody reads any more.
    pub async fn broken(&self) {
        self.broken.cancelled().await;
    }

    /// Waits until all is written, and returns the error if a write has failed.
    pub async fn finish(&self) -> io::Result<()> {
        self.wait_until(|queue| queue.bytes.is_empty() && !queue.is_writing)
            .await;
        match self.queue.lock().error.take() {
            Some(error) => Err(error),
            None => Ok(()),
        }
    }

    async fn wait_until(&self, condition: fn(&Queue) -> bool) {
        loop {
            // The future is made before the check, so that a notification between the two counts.
            let progress = self.progress.notified();
            if condition(&self.queue.lock()) {
                return;
            }
            progress.await;
        }
    }
}
