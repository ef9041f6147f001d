//! A list that typing narrows, below a message.

use std::sync::Arc;

use pi::ui::{Answer, Component, Interactive, Key, Position, Role, Step, Text, View};

use super::List;
use crate::tui::editor::Field;
use crate::tui::keymap::{Action, Keymap};
use crate::tui::text::{self, Pane};

const MAX_ROWS: usize = 12;
/// A list up to this length shows its search only once something is typed.
const SHORT: usize = 5;

pub struct Picker {
    message: String,
    /// The first visible row of a message that is too long, and how many rows a page of it has.
    message_page: (usize, Option<usize>),
    options: Vec<String>,
    matching: Vec<usize>,
    query: Field,
    list: List,
    answer: fn(usize) -> Answer,
    keymap: Arc<Keymap>,
    cursor: Option<Position>,
}

impl Picker {
    pub fn new(message: &str, options: Vec<String>, selected: usize, keymap: Arc<Keymap>) -> Self {
        let (mut list, matching) = (List::default(), (0..options.len()).collect());
        list.selected = selected.min(options.len().saturating_sub(1));
        let (message, query) = (message.trim().into(), Field::default());
        Self {
            message,
            message_page: (0, None),
            options,
            matching,
            query,
            list,
            answer: Answer::Chosen,
            keymap,
            cursor: None,
        }
    }

    /// It starts at "No", because it may open just as the user presses Enter for something else.
    pub fn yes_or_no(message: &str, keymap: Arc<Keymap>) -> Self {
        Self {
            answer: |index| Answer::Confirmed(index == 0),
            ..Self::new(message, vec!["Yes".into(), "No".into()], 1, keymap)
        }
    }

    fn search(&mut self) {
        let matching = crate::fuzzy::best(self.query.text(), self.options.iter().enumerate(), |(_, option)| option);
        (self.matching, self.list) = (matching.into_iter().map(|(index, _)| index).collect(), List::default());
    }

    /// The user may be approving what the message says, so all of it can be reached.
    fn message(&mut self, room: usize, view: &View) -> Pane {
        let rows = if self.message.is_empty() {
            Vec::new()
        } else {
            text::wrap(view.span(Role::Text, self.message.clone()).into(), view.width)
        };
        let (first, page) = &mut self.message_page;
        *page = (rows.len() > room).then(|| room.saturating_sub(1).max(1));
        let Some(page) = *page else { return rows.into() };
        *first = (*first).min(rows.len() - page);
        let hint = format!(
            "{}–{} of {} lines ({})",
            *first + 1,
            *first + page,
            rows.len(),
            self.keymap.name(Action::ListPageDown)
        );
        rows.into_iter()
            .skip(*first)
            .take(page)
            .chain([view.span(Role::Warning, hint).into()])
            .collect::<Vec<_>>()
            .into()
    }
}

impl Component for Picker {
    fn render(&mut self, view: &View) -> Text<'static> {
        let is_searching = self.options.len() > SHORT || !self.query.text().is_empty();
        let height = usize::from(view.height) - usize::from(is_searching);
        let rows = self.options.len().min(MAX_ROWS).min(height - usize::from(!self.message.is_empty())).max(1);
        let mut pane = self.message(height - rows, view);
        if is_searching {
            let mut search = self.query.render(&View::new(view.width / 2, 1, view.theme));
            let place = format!("{}/{}", (self.list.selected + 1).min(self.matching.len()), self.matching.len());
            let typed = search
                .lines
                .pop()
                .filter(|_| !self.query.text().is_empty())
                .unwrap_or_else(|| view.span(Role::Dim, "Type to search").into());
            search.lines.push(text::spread(typed, view.span(Role::Dim, place).into(), view.width));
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
        let is = |action| self.keymap.is(key, action);
        match &mut self.message_page {
            (first, Some(page)) if is(Action::ListPageDown) => *first += *page,
            (first, Some(page)) if is(Action::ListPageUp) => *first = first.saturating_sub(*page),
            _ if is(Action::Confirm) => {
                return self
                    .matching
                    .get(self.list.selected)
                    .map_or(Step::Handled, |index| Step::Done((self.answer)(*index)));
            }
            _ if self.list.key(key, &self.keymap, self.matching.len()) => {}
            _ if !is(Action::NewLine) && self.query.key(key, &self.keymap) => self.search(),
            _ => return Step::Ignored,
        }
        Step::Handled
    }

    fn paste(&mut self, text: &str) {
        self.query.insert(&pi::text::head(text, 200).replace(['\r', '\n'], " "));
        self.search();
    }

    fn cursor(&self) -> Option<Position> {
        self.cursor
    }
}
