//! What laying out an item needs.

use pi::Context;
use pi::ui::{Line, Role, Span, Subject, Text, View};
use serde_json::Value;

use crate::tui::hosted::Faults;
use crate::tui::keymap::{Action, Keymap};
use crate::tui::text;

/// The most rows that a prompt or a result has until it is expanded.
const FOLDED_ROWS: usize = 24;
/// What stands in front of a call's line and of each row below it.
pub const GUTTER: u16 = 2;

pub struct Painter<'a> {
    pub view: View<'a>,
    pub context: Option<&'a Context>,
    pub faults: &'a Faults,
    pub keymap: &'a Keymap,
}

impl Painter<'_> {
    /// What the last of the extensions' renderers that fits the data draws.
    pub fn by_extension(
        &self,
        subject: Subject,
        name: &str,
        view: &View,
        data: impl FnOnce() -> Value,
    ) -> Option<Text<'static>> {
        let (data, renderers) = (
            std::cell::LazyCell::new(data),
            self.context?.registry().renderers().iter().rev(),
        );
        let mut candidates = renderers
            .filter(|renderer| (renderer.item.subject, renderer.item.name) == (subject, name));
        candidates.find_map(|renderer| {
            self.faults.catch(renderer.extension.name(), || {
                renderer.item.render(&data, view)
            })?
        })
    }

    pub fn wrap(&self, text: Text<'static>, width: u16) -> Vec<Line<'static>> {
        text.lines
            .into_iter()
            .flat_map(|line| {
                text::wrap(
                    Line {
                        style: text.style.patch(line.style),
                        ..line
                    },
                    width,
                )
            })
            .collect()
    }

    pub fn shorten(&self, mut rows: Vec<Line<'static>>) -> Vec<Line<'static>> {
        if !self.view.is_expanded && rows.len() > FOLDED_ROWS {
            let mut more = text::more(&self.view, rows.drain(FOLDED_ROWS - 1..).count());
            more.push_span(self.view.span(
                Role::Dim,
                format!(" ({})", self.keymap.name(Action::ExpandTools)),
            ));
            rows.push(more);
        }
        rows
    }

    /// The view for what goes beside the gutter.
    pub fn inner(&self) -> View<'_> {
        let mut view = self.view;
        view.width = view.width.saturating_sub(GUTTER).max(1);
        view
    }

    /// A marked heading with a note after it, which is one line until it is expanded, and a body
    /// below it.
    pub fn block(
        &self,
        mark: Span<'static>,
        heading: Text<'static>,
        note: String,
        body: Text<'static>,
    ) -> Vec<Line<'static>> {
        let width = self.inner().width;
        let room = width.saturating_sub(note.len() as u16).max(1);
        let mut rows = match self.view.is_expanded {
            true => self.wrap(heading, room),
            false => heading
                .lines
                .into_iter()
                .map(|line| text::clip(line, room))
                .collect(),
        };
        rows.last_mut()
            .into_iter()
            .for_each(|last| last.push_span(self.view.span(Role::Dim, note.clone())));
        rows.extend(self.shorten(self.wrap(body, width)));
        let gutters = [mark].into_iter().chain(std::iter::repeat(Span::raw("  ")));
        gutters
            .zip(rows)
            .map(|(gutter, row)| text::prefixed(gutter, row))
            .collect()
    }

    /// The mark of something that is under way, or has ended well or badly.
    pub fn mark(&self, has_failed: Option<bool>) -> Span<'static> {
        match has_failed {
            None => self.view.span(Role::Dim, "○ "),
            Some(false) => self.view.span(Role::Success, "● "),
            Some(true) => self.view.span(Role::Error, "✗ "),
        }
    }
}
