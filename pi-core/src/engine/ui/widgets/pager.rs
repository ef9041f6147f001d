//! A component that may be too tall, shown in pages.

use crate::engine::ui::{Action, Component, Interactive, Key, Keymap, Role, Step, Text, View};

/// Shows another component in pages, so that nothing of it is cut. By itself it also scrolls by
/// lines, and Enter closes it.
pub struct Pager<C> {
    /// The component that it shows.
    pub content: C,
    keymap: Keymap,
    first_row: usize,
    /// How many rows a page has, if the content is too long for one.
    page_rows: Option<usize>,
}

impl<C: Component> Pager<C> {
    /// A pager at the start of `content`.
    pub fn new(keymap: Keymap, content: C) -> Self {
        Self {
            content,
            keymap,
            first_row: 0,
            page_rows: None,
        }
    }

    /// Takes only the keys that turn a page, and returns whether it has.
    pub fn turn_page(&mut self, key: Key) -> bool {
        let Some(page_rows) = self.page_rows else {
            return false;
        };
        if self.keymap.is(key, Action::ListPageDown) {
            self.first_row += page_rows;
        } else if self.keymap.is(key, Action::ListPageUp) {
            self.first_row = self.first_row.saturating_sub(page_rows);
        } else {
            return false;
        }
        true
    }
}

impl<C: Component> Component for Pager<C> {
    fn render(&mut self, view: &View) -> Text<'static> {
        let mut text = self.content.render(&view.resized(view.width, u16::MAX));
        let count = text.lines.len();
        // The hint below the page takes a row.
        let page_rows = usize::from(view.height).saturating_sub(1).max(1);
        if count <= usize::from(view.height).max(page_rows) {
            self.page_rows = None;
            return text;
        }

        self.page_rows = Some(page_rows);
        self.first_row = self.first_row.min(count - page_rows);
        let end = self.first_row + page_rows;
        text.lines.truncate(end);
        text.lines.drain(..self.first_row);
        let key = self.keymap.name(Action::ListPageDown);
        let hint = format!("{}–{end} of {count} lines ({key})", self.first_row + 1);
        text.push_line(view.span(Role::Warning, hint));
        text
    }
}

impl<C: Component> Interactive for Pager<C> {
    type Output = ();

    fn key(&mut self, key: Key) -> Step<()> {
        if self.keymap.is(key, Action::Confirm) {
            return Step::Done(());
        }
        if self.keymap.is(key, Action::ListDown) {
            self.first_row += 1;
        } else if self.keymap.is(key, Action::ListUp) {
            self.first_row = self.first_row.saturating_sub(1);
        } else if !self.turn_page(key) {
            return Step::Ignored;
        }
        Step::Handled
    }
}
