//! A shell command of the user's.

use pi::message::{BashExecution, ShellResult};
use pi::text::MAX_OUTPUT_BYTES;
use pi::ui::{Line, Role, Stylize, Text, View};

use super::Painter;
use super::painter::State;

/// How many of the last lines are shown until it is expanded.
const TAIL_LINES: usize = 20;

pub struct Shell {
    command: String,
    result: ShellResult,
    pub is_running: bool,
}

/// Appends `piece`, and drops the start of a text that has grown too long. It may first grow to
/// twice the limit, so that it is not moved for every piece.
pub fn append_bounded(text: &mut String, piece: &str) {
    text.push_str(piece);
    if text.len() > 2 * MAX_OUTPUT_BYTES {
        let kept_from = text.ceil_char_boundary(text.len() - MAX_OUTPUT_BYTES);
        text.drain(..kept_from);
    }
}

impl Shell {
    pub fn running(command: &str) -> Self {
        Self {
            command: command.into(),
            result: ShellResult::default(),
            is_running: true,
        }
    }

    pub fn finished(run: &BashExecution) -> Self {
        Self {
            command: run.command.clone(),
            result: run.result.clone(),
            is_running: false,
        }
    }

    pub fn append(&mut self, piece: &str) {
        append_bounded(&mut self.result.output, piece);
    }

    pub fn finish(&mut self, result: ShellResult) {
        self.result = result;
        self.is_running = false;
    }

    pub fn render(&self, painter: &Painter) -> Vec<Line<'static>> {
        let view = &painter.view;
        let state = if self.is_running {
            State::Running
        } else if self.result.exit_code == Some(0) {
            State::Succeeded
        } else {
            State::Failed
        };
        let note = if self.result.cancelled {
            " stopped".into()
        } else if let Some(code) = self.result.exit_code
            && code != 0
        {
            format!(" exit {code}")
        } else {
            String::new()
        };
        let heading = view.span(Role::BashMode, format!("! {}", self.command));
        painter.block(state, heading.bold().into(), note, self.body(view))
    }

    fn body(&self, view: &View) -> Text<'static> {
        let output = view.output(Role::ToolOutput, &self.result.output);
        let hidden = if view.is_expanded {
            0
        } else {
            output.len().saturating_sub(TAIL_LINES)
        };
        let mut body = Text::default();
        if hidden > 0 {
            body.push_line(view.span(Role::Dim, format!("… {hidden} earlier lines")));
        }
        body.extend(output.into_iter().skip(hidden));
        body
    }
}
