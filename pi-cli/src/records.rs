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
    /// All of the last delta's record before its text. That is most of it, and the next delta usually has the same.
    delta_start: Option<(DeltaKey, String)>,
}

/// What the start of a delta's record depends on, within one message: its usage and its block.
type DeltaKey = (Usage, usize);

impl State {
    fn add_delta(&mut self, event: &AgentEvent, key: DeltaKey, text: &str) -> serde_json::Result<()> {
        const END: &str = "}}";
        let Some((_, start)) = self.delta_start.as_ref().filter(|(known, _)| *known == key) else {
            let record = serde_json::to_string(event)?;
            self.delta_start = record.strip_suffix(&format!("{}{END}", json!(text))).map(|start| (key, start.into()));
            self.buffer.extend_from_slice(record.as_bytes());
            return Ok(());
        };
        self.buffer.extend_from_slice(start.as_bytes());
        serde_json::to_writer(&mut self.buffer, text).map(|()| self.buffer.extend_from_slice(END.as_bytes()))
    }
}

impl Records {
    pub fn new(stdout: File) -> Arc<Self> {
        let state = Mutex::new(State { stdout, buffer: Vec::new(), error: None, delta_start: None });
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
            AgentEvent::MessageUpdate { usage, delta } => self.add(false, |state| match delta {
                Delta::TextDelta { content_index, delta: text }
                | Delta::ThinkingDelta { content_index, delta: text }
                | Delta::ToolcallDelta { content_index, delta: text } => {
                    state.add_delta(event, (**usage, *content_index), text)
                }
                // Each block of each message begins with one of the others.
                _ => {
                    state.delta_start = None;
                    serde_json::to_writer(&mut state.buffer, event)
                }
            }),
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
