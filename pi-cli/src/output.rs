//! Standard output behind a thread, so that a slow reader never blocks the agent's.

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
    is_behind: AtomicBool,
    /// Notified whenever the thread has taken bytes from the queue or has written them.
    progress: Notify,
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
            {
                let mut queue = self.queue.lock();
                queue.is_writing = false;
                self.progress.notify_waiters();
                self.has_bytes
                    .wait_while(&mut queue, |queue| queue.bytes.is_empty());
                std::mem::swap(&mut queue.bytes, &mut batch);
                queue.is_writing = true;
                self.is_behind.store(false, Ordering::Relaxed);
                self.progress.notify_waiters();
            }
            // After a failure the bytes are dropped, so that nobody waits for them.
            if !self.broken.is_cancelled()
                && let Err(error) = stdout.write_all(&batch)
            {
                self.queue.lock().error = Some(error);
                self.broken.cancel();
            }
            batch.clear();
            batch.shrink_to(2 * BACKLOG_BYTES);
        }
    }

    pub fn send(&self, bytes: &[u8]) {
        let mut queue = self.queue.lock();
        queue.bytes.extend_from_slice(bytes);
        self.is_behind
            .store(queue.bytes.len() >= BACKLOG_BYTES, Ordering::Relaxed);
        self.has_bytes.notify_one();
    }

    /// See [`pi::ui::Frontend::backlog`].
    pub fn backlog(&self) -> Option<BoxFuture<'_, ()>> {
        if !self.is_behind.load(Ordering::Relaxed) {
            return None;
        }
        Some(Box::pin(
            self.until(|queue| queue.bytes.len() < BACKLOG_BYTES),
        ))
    }

    /// Completes when nobody reads any more.
    pub async fn broken(&self) {
        self.broken.cancelled().await;
    }

    /// Waits until all is written, and says whether it could be.
    pub async fn finish(&self) -> io::Result<()> {
        self.until(|queue| queue.bytes.is_empty() && !queue.is_writing)
            .await;
        match self.queue.lock().error.take() {
            Some(error) => Err(error),
            None => Ok(()),
        }
    }

    async fn until(&self, holds: fn(&Queue) -> bool) {
        loop {
            let progress = self.progress.notified();
            if holds(&self.queue.lock()) {
                return;
            }
            progress.await;
        }
    }
}
