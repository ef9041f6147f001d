//! JSON lines on standard output.

use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;

use anyhow::{Context as _, Result};
use parking_lot::Mutex;
use pi::CancellationToken;
use pi::agent::AgentEvent;
use pi::message::Usage;
use pi::provider::Delta;
use serde::Serialize;
use serde_json::json;
use tokio::sync::Notify;

const BATCH_BYTES: usize = 64 << 10;

/// Writes block, so a reader that falls behind holds the agent back and nothing piles up.
pub struct Records {
    state: Mutex<State>,
    has_unflushed: Notify,
    broken: CancellationToken,
}

struct State {
    stdout: File,
    buffer: Vec<u8>,
    error: Option<io::Error>,
    /// The start of the last `message_update`. It is most of such a record, and changes only with the usage.
    update_start: Option<(Usage, String)>,
}

impl State {
    fn add_update(&mut self, usage: &Usage, delta: &Delta) -> serde_json::Result<()> {
        self.update_start.take_if(|(known, _)| known != usage);
        let (_, start) = self.update_start.get_or_insert_with(|| {
            (*usage, format!(r#"{{"type":"message_update","usage":{},"assistantMessageEvent":"#, json!(usage)))
        });
        self.buffer.extend_from_slice(start.as_bytes());
        serde_json::to_writer(&mut self.buffer, delta).map(|()| self.buffer.push(b'}'))
    }
}

impl Records {
    pub fn new(stdout: File) -> Arc<Self> {
        let state = Mutex::new(State { stdout, buffer: Vec::new(), error: None, update_start: None });
        let records = Arc::new(Self { state, has_unflushed: Notify::new(), broken: CancellationToken::new() });
        let flusher = records.clone();
        // It runs when the agent next waits, so the deltas that arrived together are written together.
        tokio::spawn(async move {
            loop {
                flusher.has_unflushed.notified().await;
                flusher.flush(&mut flusher.state.lock());
            }
        });
        records
    }

    pub fn write(&self, record: &impl Serialize) {
        self.add(true, |state| serde_json::to_writer(&mut state.buffer, record));
    }

    pub fn write_event(&self, event: &AgentEvent) {
        match event {
            // Pi's stream has no such records.
            AgentEvent::Opened { .. } | AgentEvent::BranchChanged { .. } | AgentEvent::ModelChanged => {}
            AgentEvent::MessageUpdate { usage, delta } => self.add(false, |state| state.add_update(usage, delta)),
            _ => self.write(event),
        }
    }

    fn add(&self, is_urgent: bool, encode: impl FnOnce(&mut State) -> serde_json::Result<()>) {
        let mut state = self.state.lock();
        let start = state.buffer.len();
        match encode(&mut state) {
            Ok(()) => state.buffer.push(b'\n'),
            Err(error) => {
                state.buffer.truncate(start);
                crate::console::complain("error", &format!("a record could not be written: {error}"));
            }
        }
        if is_urgent || state.buffer.len() >= BATCH_BYTES {
            self.flush(&mut state);
        } else if start == 0 {
            self.has_unflushed.notify_one();
        }
    }

    fn flush(&self, State { stdout, buffer, error, .. }: &mut State) {
        if !self.broken.is_cancelled()
            && let Err(failure) = stdout.write_all(buffer)
        {
            *error = Some(failure);
            self.broken.cancel();
        }
        buffer.clear();
        buffer.shrink_to(2 * BATCH_BYTES);
    }

    /// Completes when nobody reads any more.
    pub async fn broken(&self) {
        self.broken.cancelled().await;
    }

    /// Writes what is left, and says whether all could be written.
    pub fn finish(&self) -> Result<()> {
        let mut state = self.state.lock();
        self.flush(&mut state);
        state.error.take().map_or(Ok(()), Err).context("cannot write to standard output")
    }
}
