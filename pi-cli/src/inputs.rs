//! Prompts from the command line, from `@file` arguments and from a pipe.

use std::io::IsTerminal;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use pi::agent::Prompt;
use pi::fs::{expand_home, read_limited};
use pi::message::Content;

/// Far more than any model's context holds.
const MAX_INPUT_BYTES: u64 = 64 << 20;
const SILENT_WAIT: Duration = Duration::from_secs(2);

/// The prompts to send. Piped text and files go in front of the first.
pub fn prompts(arguments: &[String]) -> Result<Vec<Prompt>> {
    let (mut first, mut parts, mut messages) = (Prompt::default(), Vec::new(), Vec::new());
    for argument in arguments {
        match argument.strip_prefix('@') {
            Some(path) => parts.push(
                attach(path, &mut first.images).with_context(|| format!("cannot attach {path}"))?,
            ),
            None => messages.push(argument.clone()),
        }
    }
    if !std::io::stdin().is_terminal() {
        let piped = read_piped_input().and_then(|bytes| text_of(&bytes));
        parts.insert(
            0,
            piped
                .context("cannot read standard input")?
                .trim_end()
                .into(),
        );
    }
    let mut messages = messages.into_iter();
    parts.extend(messages.next());
    parts.retain(|part| !part.trim().is_empty());
    first.text = parts.join("\n\n");
    Ok([first]
        .into_iter()
        .chain(messages.map(Prompt::from))
        .filter(|prompt| !prompt.text.trim().is_empty())
        .collect())
}

/// A parent program may leave our input open by accident, and we would then wait for ever without a
/// word.
fn read_piped_input() -> Result<Vec<u8>> {
    let (reading, finished) = mpsc::channel::<()>();
    std::thread::Builder::new().name("input note".into()).spawn(move || {
        if finished.recv_timeout(SILENT_WAIT) == Err(RecvTimeoutError::Timeout) {
            let note = "waiting for standard input to end; if there is none to read, run with `</dev/null`";
            crate::console::complain("note", note);
        }
    })?;
    let bytes = read_limited(std::io::stdin(), MAX_INPUT_BYTES);
    drop(reading);
    bytes
}

/// The text that stands for the file. An image is added to `images`. The file may be a pipe, as
/// with `@<(git diff)`.
fn attach(path: &str, images: &mut Vec<Content>) -> Result<String> {
    let path = std::path::absolute(if Path::new(path).exists() {
        path.into()
    } else {
        expand_home(path)
    })?;
    let bytes = read_limited(std::fs::File::open(&path)?, MAX_INPUT_BYTES)?;
    let name = pi::text::escape_markup(&path.to_string_lossy());
    if Content::image_type(&bytes).is_some() {
        images.push(Content::image(&bytes)?);
        return Ok(format!("<file name=\"{name}\"></file>"));
    }
    Ok(format!(
        "<file name=\"{name}\">\n{}\n</file>",
        text_of(&bytes)?
    ))
}

fn text_of(bytes: &[u8]) -> Result<String> {
    let text = pi::text::decode(bytes);
    ensure!(!text.contains('\0'), "it is binary, and not text");
    Ok(text.into_owned())
}

/// The content of the file that `argument` names, or if there is none, `argument` itself.
pub fn text_or_file(argument: &str) -> Result<String> {
    let path = expand_home(argument);
    if !path.exists() || path.is_dir() {
        return Ok(argument.into());
    }
    let read = || text_of(&read_limited(std::fs::File::open(&path)?, MAX_INPUT_BYTES)?);
    read().with_context(|| format!("cannot read {argument}"))
}
