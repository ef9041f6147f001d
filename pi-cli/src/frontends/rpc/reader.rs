//! Reads the client's lines.

use std::io::{self, BufReader, Chain, Cursor, Read};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, ensure};
use parking_lot::Mutex;
use pi::Agent;
use serde_json::Value;
use tokio::sync::mpsc;

use super::dialogs::RemoteUi;
use super::respond;
use crate::frontends::lines::{MAX_LINE_BYTES, read_line};
use crate::records::Records;

/// How many commands are read ahead of those that have been started.
const MAX_READ_AHEAD: usize = 16;

/// How long a handover waits for the client to finish the line that it is sending.
const STOP_TIMEOUT: Duration = Duration::from_secs(30);

/// What the previous binary had read and not handled, followed by standard input.
type Input = BufReader<Chain<Cursor<Vec<u8>>, std::fs::File>>;

/// The client's commands, which a thread reads. That thread passes answers to dialogs on itself.
pub struct Requests {
    receiver: mpsc::Receiver<Value>,
    /// Locked from the first byte of a line until that line is in the channel.
    input: Arc<Mutex<Input>>,
    agent: Arc<OnceLock<Agent>>,
}

impl Requests {
    pub fn spawn(
        earlier_input: Vec<u8>,
        ui: Arc<RemoteUi>,
        records: Arc<Records>,
    ) -> io::Result<Self> {
        let (sender, receiver) = mpsc::channel(MAX_READ_AHEAD);
        let stdin = crate::platform::raw_stdin()?;
        let input = BufReader::new(Cursor::new(earlier_input).chain(stdin));
        let requests = Self {
            receiver,
            input: Arc::new(Mutex::new(input)),
            agent: Arc::default(),
        };
        let reader = Reader {
            sender,
            input: requests.input.clone(),
            agent: requests.agent.clone(),
            ui,
            records,
            runtime: tokio::runtime::Handle::current(),
        };
        std::thread::Builder::new()
            .name("rpc input".into())
            .spawn(move || reader.run())?;
        Ok(requests)
    }

    /// Has `abort` act as soon as it is read, and not only in its turn: an extension may be
    /// blocking the agent's thread.
    pub fn abort_at_once(&self, agent: &Agent) {
        self.agent.get_or_init(|| agent.clone());
    }

    /// Returns `None` when input has ended.
    pub async fn next(&mut self) -> Option<Value> {
        self.receiver.recv().await
    }

    /// Stops the thread for good, and returns all that has been read and not handled.
    pub fn stop(&mut self) -> Result<Vec<u8>> {
        let input = self
            .input
            .try_lock_for(STOP_TIMEOUT)
            .context("the client has left a line unfinished")?;
        let mut unhandled = Vec::new();
        while let Ok(request) = self.receiver.try_recv() {
            unhandled.extend_from_slice(format!("{request}\n").as_bytes());
        }
        unhandled.extend_from_slice(input.buffer());
        unhandled.extend_from_slice(unread_earlier_input(&input));
        // The lock is never released, so the thread cannot take input that is the next binary's.
        std::mem::forget(input);
        Ok(unhandled)
    }
}

/// The state of the thread that reads the input.
struct Reader {
    sender: mpsc::Sender<Value>,
    input: Arc<Mutex<Input>>,
    agent: Arc<OnceLock<Agent>>,
    ui: Arc<RemoteUi>,
    records: Arc<Records>,
    runtime: tokio::runtime::Handle,
}

impl Reader {
    fn run(self) {
        // Both waits, for room in the channel and for input, come before the lock is taken. So
        // `Requests::stop` can get the lock between any two lines.
        while let Ok(permit) = self.runtime.block_on(self.sender.reserve()) {
            if !has_buffered_input(&self.input.lock()) {
                crate::platform::wait_for_stdin();
            }
            let mut input = self.input.lock();
            let Ok(Some(line)) = read_line(&mut *input) else {
                break;
            };
            match parse(&line) {
                Ok(Some(message)) => self.route(message, permit),
                Ok(None) => {}
                Err(error) => respond(&self.records, &Value::Null, "parse", Err(error)),
            }
        }
        self.ui.close();
    }

    fn route(&self, message: Value, permit: mpsc::Permit<Value>) {
        if message["type"] == "extension_ui_response" {
            self.ui.answer(&message);
            return;
        }
        if message["type"] == "abort"
            && let Some(agent) = self.agent.get()
        {
            agent.abort();
        }
        permit.send(message);
    }
}

fn has_buffered_input(input: &Input) -> bool {
    !input.buffer().is_empty() || !unread_earlier_input(input).is_empty()
}

/// Returns the part of the previous binary's input that has not yet gone into the buffer.
fn unread_earlier_input(input: &Input) -> &[u8] {
    let (earlier, _stdin) = input.get_ref().get_ref();
    &earlier.get_ref()[earlier.position() as usize..]
}

/// Returns `None` for a blank line.
fn parse(line: &[u8]) -> Result<Option<Value>> {
    ensure!(
        line.len() as u64 <= MAX_LINE_BYTES,
        "the line is longer than the limit of 64 MiB"
    );
    let text = pi::text::decode(line);
    if text.trim().is_empty() {
        return Ok(None);
    }
    match pi::json::parse(&text) {
        Ok(message) => Ok(Some(message)),
        Err(error) => Err(anyhow!("Failed to parse command: {error}")),
    }
}
