//! Plain lines for the user, where there is no screen to draw on.

use std::fs::File;
use std::io::{IsTerminal, Write};
use std::sync::Arc;

use anyhow::{Context as _, Result};
use parking_lot::Mutex;
use pi::BoxFuture;
use pi::agent::AgentEvent;
use pi::text::printable;
use pi::ui::{Frontend, Level, Mode, Update};

use crate::output::Output;

/// Writes `text` and a line feed. A terminal gets no control characters, and a pipe or a file gets
/// the exact text.
pub fn print(stdout: &mut File, text: &str) -> Result<()> {
    let text = if stdout.is_terminal() {
        printable(text)
    } else {
        text.into()
    };
    stdout
        .write_all(format!("{text}\n").as_bytes())
        .context("cannot write to standard output")
}

pub fn complain(kind: &str, message: &str) {
    tell(&format!("{kind}: {message}"));
}

pub fn tell(line: &str) {
    // If standard error is closed, there is nowhere left to say so.
    let _ = std::io::stderr().write_all(format!("{}\n", printable(line)).as_bytes());
}

/// Says on standard error what the user should know of an event.
pub fn report(event: &AgentEvent) {
    match event {
        AgentEvent::ExtensionError {
            extension,
            during,
            error,
        } => {
            complain(
                "error",
                &format!("the extension `{extension}` failed in `{during}`: {error}"),
            );
        }
        AgentEvent::AutoRetryStart {
            attempt,
            max_attempts,
            delay_ms,
            error_message,
        }
        | AgentEvent::SummarizationRetryScheduled {
            attempt,
            max_attempts,
            delay_ms,
            error_message,
        } => {
            let seconds = *delay_ms as f64 / 1000.0;
            complain(
                "warning",
                &format!("{error_message}; retry {attempt} of {max_attempts} in {seconds} s"),
            );
        }
        AgentEvent::CompactionEnd {
            error_message: Some(error),
            ..
        } => complain("warning", error),
        _ => {}
    }
}

/// The front end of a run that nobody can answer. Notices go to standard error.
pub struct Console {
    mode: Mode,
    /// Where the events go, in JSON mode.
    output: Option<Arc<Output>>,
    /// While a slash command runs, what it tells the user is its output, and is collected here.
    command_output: Mutex<Option<Vec<String>>>,
}

impl Console {
    pub fn new(mode: Mode) -> Self {
        Self {
            mode,
            output: None,
            command_output: Mutex::default(),
        }
    }

    pub fn for_json(output: Arc<Output>) -> Self {
        Self {
            output: Some(output),
            ..Self::new(Mode::Json)
        }
    }

    pub fn begin_command(&self) {
        *self.command_output.lock() = Some(Vec::new());
    }

    /// What was collected since `begin_command`.
    pub fn end_command(&self) -> Vec<String> {
        self.command_output.lock().take().unwrap_or_default()
    }

    /// A run has begun, so the answer is the model's.
    pub fn begin_run(&self) {
        self.end_command().iter().for_each(|notice| tell(notice));
    }
}

impl Frontend for Console {
    fn mode(&self) -> Mode {
        self.mode
    }

    fn backlog(&self) -> Option<BoxFuture<'_, ()>> {
        self.output.as_ref()?.backlog()
    }

    fn show(&self, update: Update) {
        let Update::Notice { level, message } = update else {
            return;
        };
        match (level, &mut *self.command_output.lock()) {
            (Level::Info, Some(output)) => output.push(message),
            (Level::Info, None) => tell(&message),
            (Level::Warning, _) => complain("warning", &message),
            (Level::Error, _) => complain("error", &message),
        }
    }
}
