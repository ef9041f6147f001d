//! Reads the client's lines.

use std::io::{self, BufRead, Read};
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use serde_json::Value;
use tokio::sync::mpsc;

use super::dialogs::RemoteUi;
use super::respond;
use crate::records::Records;

/// Room for a prompt with a dozen of the largest images.
const MAX_LINE_BYTES: u64 = 64 << 20;

/// Starts a thread that passes answers to their dialogs and commands to the channel, which closes when input ends.
pub fn spawn(ui: Arc<RemoteUi>, records: Arc<Records>) -> io::Result<mpsc::Receiver<Value>> {
    let (sender, receiver) = mpsc::channel(16);
    std::thread::Builder::new().name("rpc input".into()).spawn(move || {
        let mut stdin = io::stdin().lock();
        while let Some(line) = read_line(&mut stdin).transpose() {
            match line.map(|line| parse(&line)) {
                Err(_) => break,
                Ok(Ok(None)) => {}
                Ok(Ok(Some(answer))) if answer["type"] == "extension_ui_response" => ui.answer(&answer),
                Ok(Ok(Some(request))) => drop(sender.blocking_send(request)),
                Ok(Err(error)) => respond(&records, &Value::Null, "parse", Err(error)),
            }
        }
        ui.close();
    })?;
    Ok(receiver)
}

/// Of a line that is too long, this keeps just enough to tell.
fn read_line(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    input.by_ref().take(MAX_LINE_BYTES + 1).read_until(b'\n', &mut line)?;
    if line.len() as u64 > MAX_LINE_BYTES && !line.ends_with(b"\n") {
        input.skip_until(b'\n')?;
    }
    Ok(Some(line).filter(|line| !line.is_empty()))
}

/// `None` for a blank line.
fn parse(line: &[u8]) -> Result<Option<Value>> {
    ensure!(line.len() as u64 <= MAX_LINE_BYTES, "the line is longer than the limit of 64 MiB");
    let text = pi::text::decode(line);
    if text.trim().is_empty() {
        return Ok(None);
    }
    pi::json::parse(&text).map(Some).map_err(|error| anyhow!("Failed to parse command: {error}"))
}
