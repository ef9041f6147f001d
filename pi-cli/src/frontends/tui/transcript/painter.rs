//! What an item needs to lay itself out, and the pieces that several kinds of item share.

use pi::Context;
use pi::ui::{Action, Keymap, Line, Role, Span, Text, Ui, View, layout};

use crate::frontends::tui::hosted::Faults;

/// The most rows that a prompt or a result has until it is expanded.
const FOLDED_ROWS: usize = 24;
/// The width of the mark in front of a call, and of the indentation of the rows below it.
pub const GUTTER: u16 = 2;

/// How far a tool call or a shell command has come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Running,
    Succeeded,
    Failed,
}

pub struct Painter<'a> {
    pub view: View<'a>,
    pub context: Option<&'a Context>,
    pub faults: &'a Faults,
    pub keymap: &'a Keymap,
    /// What an extension has set to stand in for folded thinking.
    pub thinking_label: Option<&'a str>,
}

impl Painter<'_> {
    /// Has the extensions' renderers draw an item, once a session is open.
    pub fn render_by_extension(
        &self,
        render: impl FnOnce(Ui) -> Option<Text<'static>>,
    ) -> Option<Text<'static>> {
        render(self.context?.ui())
    }

    /// Cuts `rows` to `FOLDED_ROWS` unless the view is expanded. The last row then says how to see
    /// more.
    pub fn shorten(&self, mut rows: Vec<Line<'static>>) -> Vec<Line<'static>> {
        if self.view.is_expanded || rows.len() <= FOLDED_ROWS {
            return rows;
        }
        let kept = FOLDED_ROWS - 1;
        let mut hint = layout::more_lines(&self.view, rows.len() - kept);
        let key = self.keymap.name(Action::ExpandTools);
        hint.push_span(self.view.span(Role::Dim, format!(" ({key})")));
        rows.truncate(kept);
        rows.push(hint);
        rows
    }

    pub fn view_beside_gutter(&self) -> View<'_> {
        let mut view = self.view;
        view.width = view.width.saturating_sub(GUTTER).max(1);
        view
    }

    /// Lays out a call or a command: the mark of its state, a heading with a note after it, and a
    /// body below. The heading is shown whole, since it may be a command.
    pub fn block(
        &self,
        state: State,
        heading: Text<'static>,
        note: String,
        body: Text<'static>,
    ) -> Vec<Line<'static>> {
        let width = self.view_beside_gutter().width;
        let heading_width = width.saturating_sub(note.len() as u16).max(1);
        let mut rows = layout::wrap_text(heading, heading_width);
        if let Some(last) = rows.last_mut() {
            last.push_span(self.view.span(Role::Dim, note));
        }
        rows.extend(self.shorten(layout::wrap_text(body, width)));

        for (index, row) in rows.iter_mut().enumerate() {
            let gutter = if index == 0 {
                self.mark(state)
            } else {
                Span::raw("  ")
            };
            row.spans.insert(0, gutter);
        }
        rows
    }

    fn mark(&self, state: State) -> Span<'static> {
        match state {
            State::Running => self.view.span(Role::Dim, "○ "),
            State::Succeeded => self.view.span(Role::Success, "● "),
            State::Failed => self.view.span(Role::Error, "✗ "),
        }
    }
}
