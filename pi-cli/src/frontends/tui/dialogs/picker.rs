//! A list that typing narrows, below a message.

use std::sync::Arc;

use pi::ui::{Answer, Component, Interactive, Key, Line, Position, Role, Step, Text, View};

use super::List;
use super::message::Message;
use crate::frontends::tui::editor::Field;
use crate::frontends::tui::keymap::{Action, Keymap};
use crate::frontends::tui::text::{self, Pane};

const MAX_ROWS: usize = 12;
/// Only this much of a paste goes into the query.
const MAX_PASTE_BYTES: usize = 200;
/// A list up to this length shows its search only once something is typed.
const SHORT_LIST_ROWS: usize = 5;

pub struct Picker {
    message: Message,
    options: Vec<String>,
    /// The indices of the options that match the query, with the best first.
    matching: Vec<usize>,
    query: Field,
    list: List,
    keymap: Arc<Keymap>,
    cursor: Option<Position>,
}

impl Picker {
    pub fn new(message: &str, options: Vec<String>, selected: usize, keymap: Arc<Keymap>) -> Self {
        let mut list = List::default();
        list.selected = selected.min(options.len().saturating_sub(1));
        let matching = (0..options.len()).collect();
        Self {
            message: Message::new(message),
            options,
            matching,
            query: Field::default(),
            list,
            keymap,
            cursor: None,
        }
    }

    fn search(&mut self) {
        let options = self.options.iter().enumerate();
        let ranked = crate::fuzzy::rank(self.query.text(), options, |(_, option)| option);
        self.matching = ranked.into_iter().map(|(index, _)| index).collect();
        self.list = List::default();
    }

    /// Renders the row with the query on the left, and the position in the list on the right.
    fn render_search(&mut self, view: &View) -> Pane {
        let mut pane = self.query.render(&View::new(view.width / 2, 1, view.theme));
        let mut query = pane.lines.pop().unwrap_or_default();
        if self.query.text().is_empty() {
            query = view.span(Role::Dim, "Type to search").into();
        }
        let count = self.matching.len();
        let number = count.min(self.list.selected + 1);
        let position = view.span(Role::Dim, format!("{number}/{count}"));
        pane.lines
            .push(text::spread(query, position.into(), view.width));
        pane
    }
}

impl Component for Picker {
    fn render(&mut self, view: &View) -> Text<'static> {
        let shows_search = self.options.len() > SHORT_LIST_ROWS || !self.query.text().is_empty();
        let mut height = usize::from(view.height);
        if shows_search {
            height -= 1;
        }
        // A message keeps at least one row.
        let room = if self.message.is_empty() {
            height
        } else {
            height - 1
        };
        let rows = self.options.len().min(room).clamp(1, MAX_ROWS);

        let mut pane = self.message.render(height - rows, view, &self.keymap);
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

impl Interactive for Picker {
    type Output = Answer;

    fn key(&mut self, key: Key) -> Step<Answer> {
        if self.keymap.is(key, Action::Confirm) {
            return match self.matching.get(self.list.selected) {
                Some(index) => Step::Done(Answer::Chosen(*index)),
                None => Step::Handled,
            };
        }
        if self.message.key(key, &self.keymap)
            || self.list.key(key, &self.keymap, self.matching.len())
        {
            return Step::Handled;
        }
        if self.keymap.is(key, Action::NewLine) || !self.query.key(key, &self.keymap) {
            return Step::Ignored;
        }
        self.search();
        Step::Handled
    }

    fn paste(&mut self, text: &str) {
        let start = pi::text::head(text, MAX_PASTE_BYTES);
        self.query.insert(&start.replace(['\r', '\n'], " "));
        self.search();
    }

    fn cursor(&self) -> Option<Position> {
        self.cursor
    }
}
