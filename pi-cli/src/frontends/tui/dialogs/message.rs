//! The text above a dialog's choices. The user may be approving what it says, so a long text is
//! shown in pages and never cut.

use pi::ui::{Key, Role, View};

use crate::frontends::tui::keymap::{Action, Keymap};
use crate::frontends::tui::text::{self, Pane};

pub struct Message {
    text: String,
    first_row: usize,
    /// How many rows a page has, if the text is too long for one.
    page_rows: Option<usize>,
}

impl Message {
    pub fn new(text: &str) -> Self {
        Self {
            text: text.trim().into(),
            first_row: 0,
            page_rows: None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// Returns whether the key turns a page.
    pub fn key(&mut self, key: Key, keymap: &Keymap) -> bool {
        let Some(page_rows) = self.page_rows else {
            return false;
        };
        if keymap.is(key, Action::ListPageDown) {
            self.first_row += page_rows;
        } else if keymap.is(key, Action::ListPageUp) {
            self.first_row = self.first_row.saturating_sub(page_rows);
        } else {
            return false;
        }
        true
    }

    pub fn render(&mut self, height: usize, view: &View, keymap: &Keymap) -> Pane {
        if self.is_empty() {
            return Pane::from(Vec::new());
        }
        let rows = text::wrap(view.span(Role::Text, self.text.clone()).into(), view.width);
        if rows.len() <= height {
            self.page_rows = None;
            return rows.into();
        }
        // The hint below the page takes a row.
        let page_rows = height.saturating_sub(1).max(1);
        self.page_rows = Some(page_rows);
        self.first_row = self.first_row.min(rows.len() - page_rows);
        let end = self.first_row + page_rows;
        let hint = format!(
            "{}–{end} of {} lines ({})",
            self.first_row + 1,
            rows.len(),
            keymap.name(Action::ListPageDown)
        );
        let mut page = rows[self.first_row..end].to_vec();
        page.push(view.span(Role::Warning, hint).into());
        page.into()
    }
}
