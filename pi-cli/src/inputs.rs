//! Prompts from the command line, from `@file` arguments and from a pipe.

use std::io::IsTerminal;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use pi::agent::Prompt;
use pi::fs::{expand_home, read_limited};
use pi::message::Content;

/// This is far more than any model's context holds.
const MAX_INPUT_BYTES: u64 = 64 << 20;
/// How long standard input may stay open before the user is told that it is being waited for.
const NOTE_DELAY: Duration = Duration::from_secs(2);

/// Returns the prompts to send. Piped text and files go in front of the first.
pub fn prompts(arguments: &[String]) -> Result<Vec<Prompt>> {
    let mut first = Prompt::default();
    let mut first_parts = Vec::new();
    let mut messages = Vec::new();
    for argument in arguments {
        if let Some(path) = argument.strip_prefix('@') {
            let text =
                attach(path, &mut first.images).with_context(|| format!("cannot attach {path}"))?;
            first_parts.push(text);
        } else {
            messages.push(argument.clone());
        }
    }
    if !std::io::stdin().is_terminal() {
        let piped = read_piped_input().context("cannot read standard input")?;
        first_parts.insert(0, piped.trim_end().into());
    }
    if !messages.is_empty() {
        first_parts.push(messages.remove(0));
    }
    first_parts.retain(|part| !part.trim().is_empty());
    first.text = first_parts.join("\n\n");

    let mut prompts = vec![first];
    prompts.extend(messages.into_iter().map(Prompt::from));
    prompts.retain(|prompt| !prompt.text.trim().is_empty());
    Ok(prompts)
}

/// Reads standard input to its end. A parent program may leave it open by accident, so a long wait
/// is explained on standard error.
fn read_piped_input() -> Result<String> {
    // Nothing is sent on this channel. Dropping the sender tells the thread that input has ended.
    let (reading, finished) = mpsc::channel::<()>();
    let explain_wait = move || {
        if finished.recv_timeout(NOTE_DELAY) == Err(RecvTimeoutError::Timeout) {
            crate::console::report_note(
                "waiting for standard input to end; \
                 if there is none to read, run with `</dev/null`",
            );
        }
    };
    std::thread::Builder::new()
        .name("input note".into())
        .spawn(explain_wait)?;
    let bytes = read_limited(std::io::stdin(), MAX_INPUT_BYTES)?;
    drop(reading);
    decode_text(&bytes)
}

/// Returns the text that stands for the file in a prompt, and adds an image to `images`. The file
/// may be a pipe, as with `@<(git diff)`.
fn attach(path: &str, images: &mut Vec<Content>) -> Result<String> {
    let path = if Path::new(path).exists() {
        std::path::absolute(path)?
    } else {
        std::path::absolute(expand_home(path))?
    };
    let bytes = read_file(&path)?;
    let name = pi::text::escape_markup(&path.to_string_lossy());
    if Content::image_type(&bytes).is_some() {
        images.push(Content::image(&bytes)?);
        return Ok(format!("<file name=\"{name}\"></file>"));
    }
    let text = decode_text(&bytes)?;
    Ok(format!("<file name=\"{name}\">\n{text}\n</file>"))
}

fn read_file(path: &Path) -> Result<Vec<u8>> {
    read_limited(std::fs::File::open(path)?, MAX_INPUT_BYTES)
}

fn decode_text(bytes: &[u8]) -> Result<String> {
    let text = pi::text::decode(bytes);
    ensure!(!text.contains('\0'), "it is binary, and not text");
    Ok(text.into_owned())
}

/// Returns the content of the file that `argument` names, or if there is none, `argument` itself.
pub fn text_or_file(argument: &str) -> Result<String> {
    let path = expand_home(argument);
    if !path.exists() || path.is_dir() {
        return Ok(argument.into());
    }
    read_file(&path)
        .and_then(|bytes| decode_text(&bytes))
        .with_context(|| format!("cannot read {argument}"))
}
