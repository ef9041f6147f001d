//! JSON lines on standard output.

use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use parking_lot::Mutex;

use pi::agent::AgentEvent;
use pi::message::Usage;
use pi::provider::Delta;
use serde::Serialize;
use serde_json::json;
use tokio::sync::Notify;

use crate::output::Output;
use crate::platform::Signals;

const BATCH_BYTES: usize = 64 << 10;
/// How long a reader has for the last records, once a signal has asked us to end.
const LAST_WRITE: Duration = Duration::from_millis(500);

/// Encodes records, and gathers the deltas that arrive together into one write.
pub struct Records {
    state: Mutex<State>,
    has_unflushed: Notify,
    pub output: Arc<Output>,
}

struct State {
    buffer: Vec<u8>,
    /// All of the last delta's record before its text. That is most of it, and the next delta
    /// usually has the same.
    delta_start: Option<(DeltaKey, String)>,
}

/// What the start of a delta's record depends on, within one message: its usage and its block.
type DeltaKey = (Usage, usize);

impl State {
    fn add_delta(
        &mut self,
        event: &AgentEvent,
        key: DeltaKey,
        text: &str,
    ) -> serde_json::Result<()> {
        const END: &str = "}}";
        let Some((_, start)) = self.delta_start.as_ref().filter(|(known, _)| *known == key) else {
            let record = serde_json::to_string(event)?;
            self.delta_start = record
                .strip_suffix(&format!("{}{END}", json!(text)))
                .map(|start| (key, start.into()));
            self.buffer.extend_from_slice(record.as_bytes());
            return Ok(());
        };
        self.buffer.extend_from_slice(start.as_bytes());
        serde_json::to_writer(&mut self.buffer, text)
            .map(|()| self.buffer.extend_from_slice(END.as_bytes()))
    }
}

impl Records {
    pub fn new(stdout: File) -> Result<Arc<Self>> {
        let state = Mutex::new(State {
            buffer: Vec::new(),
            delta_start: None,
        });
        let records = Arc::new(Self {
            state,
            has_unflushed: Notify::new(),
            output: Output::start(stdout)?,
        });
        let flusher = records.clone();
        // It runs when the agent next waits, so the deltas that arrived together are written
        // together.
        tokio::spawn(async move {
            loop {
                flusher.has_unflushed.notified().await;
                flusher.flush(&mut flusher.state.lock());
            }
        });
        Ok(records)
    }

    pub fn write(&self, record: &impl Serialize) {
        self.add(true, |state| {
            serde_json::to_writer(&mut state.buffer, record)
        });
    }

    pub fn write_event(&self, event: &AgentEvent) {
        match event {
            // Pi's stream has no such records.
            AgentEvent::Opened { .. }
            | AgentEvent::BranchChanged { .. }
            | AgentEvent::ModelChanged => {}
            AgentEvent::MessageUpdate { usage, delta } => self.add(false, |state| match delta {
                Delta::TextDelta {
                    content_index,
                    delta: text,
                }
                | Delta::ThinkingDelta {
                    content_index,
                    delta: text,
                }
                | Delta::ToolcallDelta {
                    content_index,
                    delta: text,
                } => state.add_delta(event, (**usage, *content_index), text),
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
                crate::console::complain(
                    "error",
                    &format!("a record could not be written: {error}"),
                );
            }
        }
        if is_urgent || state.buffer.len() >= BATCH_BYTES {
            self.flush(&mut state);
        } else if start == 0 {
            self.has_unflushed.notify_one();
        }
    }

    fn flush(&self, state: &mut State) {
        self.output.send(&state.buffer);
        state.buffer.clear();
        state.buffer.shrink_to(2 * BATCH_BYTES);
    }

    /// Writes what is left, and says whether all could be written.
    pub async fn finish(&self, signals: &Signals) -> Result<()> {
        self.flush(&mut self.state.lock());
        let giving_up = async {
            signals.received().await;
            tokio::time::sleep(LAST_WRITE).await;
        };
        tokio::select! {
            written = self.output.finish() => written.context("cannot write to standard output"),
            () = giving_up => Ok(()),
        }
    }
}
