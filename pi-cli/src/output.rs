//! Writes standard output on a thread of its own, so that a slow reader never blocks the agent.

use std::collections::VecDeque;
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
    /// Whether `BACKLOG_BYTES` or more are unwritten. The agent checks this without the lock.
    is_behind: AtomicBool,
    /// Notified whenever the thread has written a batch.
    progress: Notify,
    /// Cancelled when a write has failed.
    broken: CancellationToken,
}

#[derive(Default)]
struct Queue {
    batches: VecDeque<Vec<u8>>,
    /// The bytes in `batches`, and in the batch that is being written.
    unwritten_bytes: usize,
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
        loop {
            let batch = self.wait_for_batch();
            // After a failure the bytes are dropped, so that nobody waits for them.
            if !self.broken.is_cancelled()
                && let Err(error) = stdout.write_all(&batch)
            {
                self.queue.lock().error = Some(error);
                self.broken.cancel();
            }
            let mut queue = self.queue.lock();
            queue.unwritten_bytes -= batch.len();
            self.note_backlog(&queue);
            self.progress.notify_waiters();
        }
    }

    /// Blocks until the queue has a batch, and takes it.
    fn wait_for_batch(&self) -> Vec<u8> {
        let mut queue = self.queue.lock();
        loop {
            if let Some(batch) = queue.batches.pop_front() {
                return batch;
            }
            self.has_bytes.wait(&mut queue);
        }
    }

    fn note_backlog(&self, queue: &Queue) {
        let is_behind = queue.unwritten_bytes >= BACKLOG_BYTES;
        self.is_behind.store(is_behind, Ordering::Relaxed);
    }

    pub fn send(&self, batch: Vec<u8>) {
        let mut queue = self.queue.lock();
        queue.unwritten_bytes += batch.len();
        queue.batches.push_back(batch);
        self.note_backlog(&queue);
        self.has_bytes.notify_one();
    }

    /// See [`pi::ui::Frontend::backlog`].
    pub fn backlog(&self) -> Option<BoxFuture<'_, ()>> {
        if !self.is_behind.load(Ordering::Relaxed) {
            return None;
        }
        let caught_up = self.wait_until(|queue| queue.unwritten_bytes < BACKLOG_BYTES);
        Some(Box::pin(caught_up))
    }

    /// Completes when nobody reads any more.
    pub async fn broken(&self) {
        self.broken.cancelled().await;
    }

    /// Waits until all is written, and returns the error if a write has failed.
    pub async fn finish(&self) -> io::Result<()> {
        self.wait_until(|queue| queue.unwritten_bytes == 0).await;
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
