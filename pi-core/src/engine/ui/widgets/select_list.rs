//! A list that typing narrows, below a message.

use super::{List, Pager, Paragraph, TextField};
use crate::engine::ui::layout::{self, Pane};
use crate::engine::ui::{
    Action, Component, Interactive, Key, Keymap, Line, Position, Role, Step, Text, View,
};
use crate::plain::text;

const MAX_ROWS: usize = 12;
/// Only this much of a paste goes into the query.
const MAX_PASTE_BYTES: usize = 200;
/// A list up to this length shows its search only once something is typed.
const SHORT_LIST_ROWS: usize = 5;

/// A list that typing narrows, as in [`Ui::select`](crate::ui::Ui::select). It ends with the index
/// of the chosen option.
pub struct SelectList {
    message: Pager<Paragraph>,
    options: Vec<String>,
    /// The indices of the options that match the query, with the best first.
    matching: Vec<usize>,
    query: TextField,
    list: List,
    keymap: Keymap,
    cursor: Option<Position>,
}

impl SelectList {
    /// A list of these options. What follows a tab in one is shown as its description.
    pub fn new(keymap: Keymap, options: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let options: Vec<String> = options.into_iter().map(Into::into).collect();
        Self {
            message: Pager::new(keymap.clone(), Paragraph::default()),
            matching: (0..options.len()).collect(),
            options,
            query: TextField::new(keymap.clone()).placeholder("Type to search"),
            list: List::default(),
            keymap,
            cursor: None,
        }
    }

    /// Shows a text above the list.
    #[must_use]
    pub fn message(mut self, text: &str) -> Self {
        self.message.content = Paragraph::new(text);
        self
    }

    /// Has it start with this option highlighted.
    #[must_use]
    pub fn starting_at(mut self, index: usize) -> Self {
        self.list.selected = index.min(self.options.len().saturating_sub(1));
        self
    }

    /// The index of the highlighted option, unless none matches the search.
    pub fn selected(&self) -> Option<usize> {
        self.matching.get(self.list.selected).copied()
    }

    /// Changes the text of an option, and leaves the search and the highlight as they are.
    pub fn set_option(&mut self, index: usize, text: impl Into<String>) {
        if let Some(option) = self.options.get_mut(index) {
            *option = text.into();
        }
    }

    fn search(&mut self) {
        let options = self.options.iter().enumerate();
        let ranked = text::rank(self.query.text(), options, |(_, option)| option);
        self.matching = ranked.into_iter().map(|(index, _)| index).collect();
        self.list = List::default();
    }

    /// Renders the row with the query on the left, and the position in the list on the right.
    fn render_search(&mut self, view: &View) -> Pane {
        let mut pane = Pane::from_component(&mut self.query, &view.resized(view.width / 2, 1));
        let query = pane.lines.pop().unwrap_or_default();
        let count = self.matching.len();
        let number = count.min(self.list.selected + 1);
        let position = view.span(Role::Dim, format!("{number}/{count}"));
        pane.lines
            .push(layout::spread(query, position.into(), view.width));
        pane
    }
}

impl Component for SelectList {
    fn render(&mut self, view: &View) -> Text<'static> {
        let shows_search = self.options.len() > SHORT_LIST_ROWS || !self.query.text().is_empty();
        let mut height = usize::from(view.height);
        if shows_search {
            height = height.saturating_sub(1);
        }
        // A message keeps at least one row.
        let room = if self.message.content.is_empty() {
            height
        } else {
            height.saturating_sub(1)
        };
        let rows = self.options.len().min(room).clamp(1, MAX_ROWS);

        let above = view.resized(view.width, height.saturating_sub(rows) as u16);
        let mut pane = Pane::from(self.message.render(&above).lines);
        if shows_search {
            pane.append(self.render_search(view));
        }
        // A tab separates an option's label from its description.
        let row = |index: usize| {
            let option = &self.options[self.matching[index]];
            option.split_once('\t').unwrap_or((option, ""))
        };
        // The height stays while the list narrows.
        let mut listed = self.list.render(self.matching.len(), rows, view, row);
        listed.resize(rows, Line::default());
        pane.lines.extend(listed);
        self.cursor = pane.cursor;
        pane.lines.into()
    }
}

impl Interactive for SelectList {
    type Output = usize;

    fn key(&mut self, key: Key) -> Step<usize> {
        if self.keymap.is(key, Action::Confirm) {
            return match self.selected() {
                Some(index) => Step::Done(index),
                None => Step::Handled,
            };
        }
        if self.message.turn_page(key) || self.list.key(key, &self.keymap, self.matching.len()) {
            return Step::Handled;
        }
        if !self.query.edit(key) {
            return Step::Ignored;
        }
        self.search();
        Step::Handled
    }

    fn paste(&mut self, text: &str) {
        self.query.paste(text::head(text, MAX_PASTE_BYTES));
        self.search();
    }

    fn cursor(&self) -> Option<Position> {
        self.cursor
    }
}
