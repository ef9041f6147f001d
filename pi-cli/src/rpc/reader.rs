//! Reads the client's lines.

use std::io::{self, BufRead, BufReader, Chain, Cursor, Read};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, ensure};
use parking_lot::Mutex;
use pi::Agent;
use serde_json::Value;
use tokio::sync::mpsc;

use super::dialogs::RemoteUi;
use super::respond;
use crate::records::Records;

/// Room for a prompt with a dozen of the largest images.
const MAX_LINE_BYTES: u64 = 64 << 20;

/// What the last binary had read, and then standard input.
type Input = BufReader<Chain<Cursor<Vec<u8>>, std::fs::File>>;

/// The client's commands, which a thread reads. It passes answers to their dialogs itself.
pub struct Requests {
    receiver: mpsc::Receiver<Value>,
    /// Locked from the first byte of a line until that line is in the channel.
    input: Arc<Mutex<Input>>,
    agent: Arc<OnceLock<Agent>>,
}

impl Requests {
    pub fn spawn(carried: Vec<u8>, ui: Arc<RemoteUi>, records: Arc<Records>) -> io::Result<Self> {
        let (sender, receiver) = mpsc::channel(16);
        let input = Arc::new(Mutex::new(BufReader::new(
            Cursor::new(carried).chain(crate::platform::raw_stdin()?),
        )));
        let (shared, executor) = (input.clone(), tokio::runtime::Handle::current());
        let agent = Arc::<OnceLock<Agent>>::default();
        let to_abort = agent.clone();
        std::thread::Builder::new()
            .name("rpc input".into())
            .spawn(move || {
                while let Ok(room) = executor.block_on(sender.reserve()) {
                    if unread(&shared.lock()).iter().all(|bytes| bytes.is_empty()) {
                        crate::platform::wait_for_stdin();
                    }
                    let mut input = shared.lock();
                    let Ok(Some(line)) = read_line(&mut *input) else {
                        break;
                    };
                    match parse(&line) {
                        Ok(None) => {}
                        Ok(Some(answer)) if answer["type"] == "extension_ui_response" => {
                            ui.answer(&answer)
                        }
                        Ok(Some(request)) => {
                            if request["type"] == "abort"
                                && let Some(agent) = to_abort.get()
                            {
                                agent.abort();
                            }
                            room.send(request);
                        }
                        Err(error) => respond(&records, &Value::Null, "parse", Err(error)),
                    }
                }
                ui.close();
            })?;
        Ok(Self {
            receiver,
            input,
            agent,
        })
    }

    /// Has `abort` act as soon as it is read, and not only in its turn: an extension may be
    /// blocking the agent's thread.
    pub fn abort_at_once(&self, agent: &Agent) {
        self.agent.get_or_init(|| agent.clone());
    }

    /// `None` when input has ended.
    pub async fn next(&mut self) -> Option<Value> {
        self.receiver.recv().await
    }

    /// Stops the thread for good, and gives all that has been read and not handled.
    pub fn stop(&mut self) -> Result<Vec<u8>> {
        let input = self
            .input
            .try_lock_for(Duration::from_secs(30))
            .context("the client has left a line unfinished")?;
        let waiting: String = std::iter::from_fn(|| self.receiver.try_recv().ok())
            .map(|request| format!("{request}\n"))
            .collect();
        let all = [waiting.as_bytes(), &unread(&input).concat()].concat();
        std::mem::forget(input);
        Ok(all)
    }
}

fn unread(input: &Input) -> [&[u8]; 2] {
    let (carried, _) = input.get_ref().get_ref();
    [
        input.buffer(),
        &carried.get_ref()[carried.position() as usize..],
    ]
}

/// Of a line that is too long, this keeps just enough to tell.
fn read_line(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    input
        .by_ref()
        .take(MAX_LINE_BYTES + 1)
        .read_until(b'\n', &mut line)?;
    if line.len() as u64 > MAX_LINE_BYTES && !line.ends_with(b"\n") {
        input.skip_until(b'\n')?;
    }
    Ok(Some(line).filter(|line| !line.is_empty()))
}

/// `None` for a blank line.
fn parse(line: &[u8]) -> Result<Option<Value>> {
    ensure!(
        line.len() as u64 <= MAX_LINE_BYTES,
        "the line is longer than the limit of 64 MiB"
    );
    let text = pi::text::decode(line);
    if text.trim().is_empty() {
        return Ok(None);
    }
    pi::json::parse(&text)
        .map(Some)
        .map_err(|error| anyhow!("Failed to parse command: {error}"))
}
