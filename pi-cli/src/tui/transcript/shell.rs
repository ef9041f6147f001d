//! A shell command of the user's.

use pi::message::{BashExecution, ShellResult};
use pi::text::MAX_OUTPUT_BYTES;
use pi::ui::{Line, Role, Stylize};

use super::Painter;

/// How many of the last lines are shown until it is expanded.
const TAIL_LINES: usize = 20;

pub struct Shell {
    command: String,
    result: ShellResult,
    is_running: bool,
}

/// Keeps only the end of a flood.
pub fn append_bounded(text: &mut String, piece: &str) {
    text.push_str(piece);
    if text.len() > 2 * MAX_OUTPUT_BYTES {
        text.drain(..text.ceil_char_boundary(text.len() - MAX_OUTPUT_BYTES));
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

    /// `None` if it did not run.
    pub fn finish(&mut self, result: Option<ShellResult>) {
        (self.result, self.is_running) = (result.unwrap_or_default(), false);
    }

    pub fn render(&self, painter: &Painter) -> Vec<Line<'static>> {
        let view = &painter.view;
        let hidden = if view.is_expanded {
            0
        } else {
            self.result
                .output
                .lines()
                .count()
                .saturating_sub(TAIL_LINES)
        };
        let earlier = (hidden > 0).then(|| {
            view.span(Role::Dim, format!("… {hidden} earlier lines"))
                .into()
        });
        let body = earlier
            .into_iter()
            .chain(
                view.lines(Role::ToolOutput, &self.result.output)
                    .skip(hidden),
            )
            .collect();
        let note = match self.result.exit_code {
            _ if self.result.cancelled => " stopped".into(),
            Some(0) | None => String::new(),
            Some(code) => format!(" exit {code}"),
        };
        let mark = painter.mark((!self.is_running).then_some(self.result.exit_code != Some(0)));
        painter.block(
            mark,
            view.span(Role::BashMode, format!("! {}", self.command))
                .bold()
                .into(),
            note,
            body,
        )
    }
}
