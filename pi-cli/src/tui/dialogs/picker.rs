//! A list that typing narrows, below a message.

use std::sync::Arc;

use pi::ui::{Answer, Component, Interactive, Key, Position, Role, Step, Text, View};

use super::List;
use super::message::Message;
use crate::tui::editor::Field;
use crate::tui::keymap::{Action, Keymap};
use crate::tui::text;

const MAX_ROWS: usize = 12;
/// A list up to this length shows its search only once something is typed.
const SHORT: usize = 5;

pub struct Picker {
    message: Message,
    options: Vec<String>,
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
        let matching = crate::fuzzy::best(
            self.query.text(),
            self.options.iter().enumerate(),
            |(_, option)| option,
        );
        (self.matching, self.list) = (
            matching.into_iter().map(|(index, _)| index).collect(),
            List::default(),
        );
    }
}

impl Component for Picker {
    fn render(&mut self, view: &View) -> Text<'static> {
        let is_searching = self.options.len() > SHORT || !self.query.text().is_empty();
        let height = usize::from(view.height) - usize::from(is_searching);
        let rows = self
            .options
            .len()
            .min(MAX_ROWS)
            .min(height - usize::from(!self.message.is_empty()))
            .max(1);
        let mut pane = self.message.render(height - rows, view, &self.keymap);
        if is_searching {
            let mut search = self.query.render(&View::new(view.width / 2, 1, view.theme));
            let place = format!(
                "{}/{}",
                (self.list.selected + 1).min(self.matching.len()),
                self.matching.len()
            );
            let typed = search
                .lines
                .pop()
                .filter(|_| !self.query.text().is_empty())
                .unwrap_or_else(|| view.span(Role::Dim, "Type to search").into());
            search.lines.push(text::spread(
                typed,
                view.span(Role::Dim, place).into(),
                view.width,
            ));
            pane.append(search);
        }
        let row = |index: usize| {
            let option = &self.options[self.matching[index]];
            option.split_once('\t').unwrap_or((option, ""))
        };
        // The height stays while the list narrows.
        let mut listed = self.list.render(self.matching.len(), rows, view, row);
        listed.resize(rows, <_>::default());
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
        self.query
            .insert(&pi::text::head(text, 200).replace(['\r', '\n'], " "));
        self.search();
    }

    fn cursor(&self) -> Option<Position> {
        self.cursor
    }
}
