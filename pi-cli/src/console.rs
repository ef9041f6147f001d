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

pub fn report_error(message: &str) {
    print_stderr(&format!("error: {message}"));
}

pub fn report_warning(message: &str) {
    print_stderr(&format!("warning: {message}"));
}

pub fn report_note(message: &str) {
    print_stderr(&format!("note: {message}"));
}

pub fn print_stderr(line: &str) {
    // If standard error is closed, there is nowhere left to say so.
    let _ = std::io::stderr().write_all(format!("{}\n", printable(line)).as_bytes());
}

/// Reports the events that are errors or warnings on standard error.
pub fn report_event(event: &AgentEvent) {
    match problem_in(event) {
        Some((Level::Error, message)) => report_error(&message),
        Some((_, message)) => report_warning(&message),
        None => {}
    }
}

/// What to tell the user, if `event` is an error or a warning.
pub fn problem_in(event: &AgentEvent) -> Option<(Level, String)> {
    match event {
        AgentEvent::ExtensionError {
            extension,
            during,
            error,
        } => Some((
            Level::Error,
            format!("the extension `{extension}` failed in `{during}`: {error}"),
        )),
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
            Some((
                Level::Warning,
                format!("{error_message}; retry {attempt} of {max_attempts} in {seconds} s"),
            ))
        }
        AgentEvent::CompactionEnd {
            error_message: Some(error),
            ..
        } => Some((Level::Warning, error.to_string())),
        _ => None,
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

    /// Stops collecting, and returns the notices since `begin_command`.
    pub fn end_command(&self) -> Vec<String> {
        self.command_output.lock().take().unwrap_or_default()
    }

    /// Sends a command's notices to standard error after all. The command has started a run, so
    /// standard output is for the model's answer.
    pub fn begin_run(&self) {
        for notice in self.end_command() {
            print_stderr(&notice);
        }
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
        match level {
            Level::Info => match &mut *self.command_output.lock() {
                Some(output) => output.push(message),
                None => print_stderr(&message),
            },
            Level::Warning => report_warning(&message),
            Level::Error => report_error(&message),
        }
    }
}
