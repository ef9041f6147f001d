//! Writes JSON lines to standard output, for the JSON and RPC front ends.

use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use parking_lot::Mutex;
use pi::agent::AgentEvent;
use pi::message::Usage;
use pi::provider::Delta;
use serde::Serialize;
use tokio::sync::Notify;

use crate::output::Output;
use crate::platform::Signals;

/// Deltas are written at the latest when this many bytes have gathered.
const BATCH_BYTES: usize = 64 << 10;
/// How long a delta waits for others, because each write wakes another thread.
const BATCH_DELAY: Duration = Duration::from_millis(2);
/// How long a reader has for the last records, once a signal has asked the process to end.
const FINAL_WRITE_TIMEOUT: Duration = Duration::from_millis(500);
/// What follows the text in the record of a delta.
const DELTA_SUFFIX: &str = "}}";

/// Encodes records, and gathers the deltas that arrive together into one write.
pub struct Records {
    encoder: Mutex<Encoder>,
    has_unflushed: Notify,
    pub output: Arc<Output>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flush {
    Now,
    Soon,
}

#[derive(Default)]
struct Encoder {
    buffer: Vec<u8>,
    delta_prefix: Option<DeltaPrefix>,
}

/// All that comes before the text in the record of the last delta.
///
/// Deltas are nearly all of the output, and the prefix is most of each. Within one block it changes
/// only with the usage, so it is serialised once and then copied.
struct DeltaPrefix {
    usage: Usage,
    content_index: usize,
    json: String,
}

impl Encoder {
    fn encode(&mut self, record: &impl Serialize) -> serde_json::Result<()> {
        serde_json::to_writer(&mut self.buffer, record)
    }

    /// Encodes `event`, which is the update that has this `usage` and `delta`.
    fn encode_update(
        &mut self,
        event: &AgentEvent,
        usage: &Usage,
        delta: &Delta,
    ) -> serde_json::Result<()> {
        let (Delta::TextDelta {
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
        }) = delta
        else {
            // A block begins or ends. The next one may have the same index and another kind.
            self.delta_prefix = None;
            return self.encode(event);
        };

        if let Some(prefix) = &self.delta_prefix
            && prefix.usage == *usage
            && prefix.content_index == *content_index
        {
            self.buffer.extend_from_slice(prefix.json.as_bytes());
            self.encode(text)?;
            self.buffer.extend_from_slice(DELTA_SUFFIX.as_bytes());
            return Ok(());
        }

        let record = serde_json::to_string(event)?;
        self.buffer.extend_from_slice(record.as_bytes());
        // If the record does not end as expected, there is no prefix and each delta is serialised
        // whole.
        let ending = serde_json::to_string(text)? + DELTA_SUFFIX;
        self.delta_prefix = record.strip_suffix(&ending).map(|json| DeltaPrefix {
            usage: *usage,
            content_index: *content_index,
            json: json.into(),
        });
        Ok(())
    }
}

impl Records {
    pub fn new(stdout: File) -> Result<Arc<Self>> {
        let records = Arc::new(Self {
            encoder: Mutex::default(),
            has_unflushed: Notify::new(),
            output: Output::start(stdout)?,
        });
        tokio::spawn(records.clone().flush_soon());
        Ok(records)
    }

    /// Writes the deltas that have gathered, a moment after the first of them.
    async fn flush_soon(self: Arc<Self>) {
        loop {
            self.has_unflushed.notified().await;
            tokio::time::sleep(BATCH_DELAY).await;
            self.flush(&mut self.encoder.lock());
        }
    }

    pub fn write(&self, record: &impl Serialize) {
        self.add_line(Flush::Now, |encoder| encoder.encode(record));
    }

    pub fn write_event(&self, event: &AgentEvent) {
        match event {
            // Pi's stream has no such records.
            AgentEvent::Opened { .. }
            | AgentEvent::BranchChanged { .. }
            | AgentEvent::ModelChanged => {}
            AgentEvent::MessageUpdate { usage, delta } => {
                self.add_line(Flush::Soon, |encoder| {
                    encoder.encode_update(event, usage, delta)
                });
            }
            _ => self.write(event),
        }
    }

    fn add_line(&self, flush: Flush, encode: impl FnOnce(&mut Encoder) -> serde_json::Result<()>) {
        let mut encoder = self.encoder.lock();
        let start = encoder.buffer.len();
        match encode(&mut encoder) {
            Ok(()) => encoder.buffer.push(b'\n'),
            Err(error) => {
                encoder.buffer.truncate(start);
                crate::console::report_error(&format!("a record could not be written: {error}"));
            }
        }
        if flush == Flush::Now || encoder.buffer.len() >= BATCH_BYTES {
            self.flush(&mut encoder);
        } else if start == 0 {
            // Only the first line of a batch has to wake the task that flushes it.
            self.has_unflushed.notify_one();
        }
    }

    fn flush(&self, encoder: &mut Encoder) {
        if encoder.buffer.len() > 2 * BATCH_BYTES {
            // A huge record is not copied, and does not leave its memory allocated for good.
            self.output.send(std::mem::take(&mut encoder.buffer));
        } else if !encoder.buffer.is_empty() {
            self.output.send(encoder.buffer.clone());
            encoder.buffer.clear();
        }
    }

    /// Writes what is left, and fails if any record could not be written.
    pub async fn finish(&self, signals: &Signals) -> Result<()> {
        self.flush(&mut self.encoder.lock());
        let timeout = async {
            signals.received().await;
            tokio::time::sleep(FINAL_WRITE_TIMEOUT).await;
        };
        tokio::select! {
            written = self.output.finish() => written.context("cannot write to standard output"),
            () = timeout => Ok(()),
        }
    }
}
