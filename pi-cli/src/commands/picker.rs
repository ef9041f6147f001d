//! What the lists of sessions, entries and models share: a search line, the rows and a line of keys.

use pi::ui::layout::{self, Pane};
use pi::ui::widgets::{List, TextField};
use pi::ui::{Action, Key, Keymap, Line, Position, Role, Text, View};

const MAX_ROWS: usize = 16;

pub struct Picker {
    pub keymap: Keymap,
    pub query: TextField,
    pub list: List,
    pub cursor: Option<Position>,
}

impl Picker {
    pub fn new(keymap: Keymap) -> Self {
        Self {
            query: TextField::new(keymap.clone()).placeholder("Type to search"),
            keymap,
            list: List::default(),
            cursor: None,
        }
    }

    /// The first of `actions` that `key` is bound to.
    pub fn action(&self, key: Key, actions: &[Action]) -> Option<Action> {
        actions
            .iter()
            .copied()
            .find(|action| self.keymap.is(key, *action))
    }

    /// The words of the search, in lower case.
    pub fn words(&self) -> Vec<String> {
        self.query
            .text()
            .split_whitespace()
            .map(str::to_lowercase)
            .collect()
    }

    /// Each row is a label and a description. `status` stands beside the search.
    pub fn render(
        &mut self,
        rows: &[(String, String)],
        status: &str,
        keys: &[(Action, &str)],
        view: &View,
    ) -> Text<'static> {
        self.list.selected = self.list.selected.min(rows.len().saturating_sub(1));
        let mut pane = Pane::from_component(&mut self.query, &view.resized(view.width / 2, 1));
        let query = pane.lines.pop().unwrap_or_default();
        let status = format!(
            "{status}  {}/{}",
            rows.len().min(self.list.selected + 1),
            rows.len()
        );
        pane.lines.push(layout::spread(
            query,
            view.span(Role::Dim, status).into(),
            view.width,
        ));
        self.cursor = pane.cursor;

        let mut hints = Line::default();
        for (action, meaning) in keys {
            hints.push_span(view.span(Role::Muted, self.keymap.name(*action)));
            hints.push_span(view.span(Role::Dim, format!("\u{a0}{meaning}  ")));
        }
        let hints = layout::wrap(hints, view.width);
        // The height stays while the list narrows.
        let height = usize::from(view.height)
            .saturating_sub(1 + hints.len())
            .clamp(1, MAX_ROWS);
        let mut listed = self.list.render(rows.len(), height, view, |index| {
            (&rows[index].0, &rows[index].1)
        });
        listed.resize(height, Line::default());
        pane.lines.extend(listed);
        pane.lines.extend(hints);
        pane.lines.into()
    }
}
