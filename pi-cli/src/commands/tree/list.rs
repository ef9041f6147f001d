//! The list that `/tree` shows, with its search, filters and folds.

use std::collections::HashSet;

use pi::prelude::*;
use pi::ui::{Action, Component, Interactive, Key, Position, Step, Text, View};

use super::rows::{Filter, Row};
use crate::commands::picker::Picker;

/// Deeper branches are not indented further, so that their text stays on the screen.
const MAX_INDENT: usize = 20;

const FILTER_KEYS: [(Action, Filter); 5] = [
    (Action::TreeDefault, Filter::Default),
    (Action::TreeNoTools, Filter::NoTools),
    (Action::TreeUserOnly, Filter::UserOnly),
    (Action::TreeLabeledOnly, Filter::LabeledOnly),
    (Action::TreeAll, Filter::All),
];

pub enum Request {
    Go(Row),
    /// With the list, to be shown again afterwards.
    Label(String, Box<TreeList>),
}

pub struct TreeList {
    ctx: Context,
    picker: Picker,
    rows: Vec<Row>,
    filter: Filter,
    /// The segments of which only the first row is shown, and nothing that branches off them.
    folded: HashSet<usize>,
    shows_label_times: bool,
    /// The places of the rows that are shown, and their text.
    shown: Vec<usize>,
    texts: Vec<(String, String)>,
}

impl TreeList {
    pub fn new(rows: Vec<Row>, filter: Filter, ctx: Context) -> Self {
        let current = rows.iter().rposition(|row| row.is_on_current_branch);
        let picker = Picker::new(ctx.ui().keymap());
        let mut list = Self {
            ctx,
            picker,
            rows,
            filter,
            folded: HashSet::new(),
            shows_label_times: false,
            shown: Vec::new(),
            texts: Vec::new(),
        };
        list.refresh(current);
        list
    }

    pub fn set_rows(&mut self, rows: Vec<Row>) {
        let selected = self
            .selected()
            .map(|index| self.rows[index].entry.id.clone());
        self.rows = rows;
        self.folded.clear();
        self.refresh(
            self.rows
                .iter()
                .position(|row| Some(&row.entry.id) == selected.as_ref()),
        );
    }

    fn selected(&self) -> Option<usize> {
        self.shown.get(self.picker.list.selected).copied()
    }

    /// Works out what is shown, and highlights the row at `wanted` or the nearest before it.
    fn refresh(&mut self, wanted: Option<usize>) {
        let words = self.picker.words();
        self.shown.clear();
        self.texts.clear();
        let mut begun = HashSet::new();
        let mut fold: Option<&Row> = None;
        for (index, row) in self.rows.iter().enumerate() {
            if fold.is_some_and(|first| row.segment == first.segment || row.depth > first.depth) {
                continue;
            }
            fold = None;
            if !self.filter.shows(row) || !has_words(row, &words) {
                continue;
            }
            let is_first = begun.insert(row.segment);
            if is_first && words.is_empty() && self.folded.contains(&row.segment) {
                fold = Some(row);
            }
            self.shown.push(index);
            self.texts
                .push((self.text_of(row, is_first, fold.is_some()), String::new()));
        }
        self.picker.list.selected = self
            .shown
            .iter()
            .rposition(|&index| Some(index) <= wanted)
            .unwrap_or_default();
    }

    fn text_of(&self, row: &Row, is_first: bool, is_folded: bool) -> String {
        let mut text = String::from(if row.is_on_current_branch {
            "• "
        } else {
            "  "
        });
        if row.depth > 0 {
            text += &"  ".repeat((row.depth - 1).min(MAX_INDENT));
            text += if is_first { "├ " } else { "│ " };
        }
        if is_folded {
            text += "⊞ ";
        }
        match &row.label {
            Some((label, time)) if self.shows_label_times => text += &format!("[{label}, {time}] "),
            Some((label, _)) => text += &format!("[{label}] "),
            None => {}
        }
        text + &row.description
    }

    /// The places in `shown` at which a segment begins.
    fn segment_starts(&self) -> Vec<usize> {
        let segment = |place: usize| self.rows[self.shown[place]].segment;
        (0..self.shown.len())
            .filter(|&place| place == 0 || segment(place) != segment(place - 1))
            .collect()
    }

    /// At the start of a segment this folds it, and elsewhere it goes there.
    fn fold_or_up(&mut self, index: usize) {
        let place = self.picker.list.selected;
        let starts = self.segment_starts();
        if starts.contains(&place) && self.folded.insert(self.rows[index].segment) {
            return self.refresh(Some(index));
        }
        self.picker.list.selected = starts
            .into_iter()
            .rfind(|&start| start < place)
            .unwrap_or_default();
    }

    fn unfold_or_down(&mut self, index: usize) {
        if self.folded.remove(&self.rows[index].segment) {
            return self.refresh(Some(index));
        }
        let place = self.picker.list.selected;
        self.picker.list.selected = self
            .segment_starts()
            .into_iter()
            .find(|&start| start > place)
            .unwrap_or(self.shown.len() - 1);
    }

    fn filter_place(&self) -> usize {
        Filter::NAMES
            .iter()
            .position(|(filter, _)| *filter == self.filter)
            .unwrap_or_default()
    }

    /// Returns whether the key changes the filter.
    fn change_filter(&mut self, key: Key) -> bool {
        let keymap = &self.picker.keymap;
        let count = Filter::NAMES.len();
        self.filter = match FILTER_KEYS
            .iter()
            .find(|(action, _)| keymap.is(key, *action))
        {
            Some((_, filter)) if *filter == self.filter => Filter::Default,
            Some((_, filter)) => *filter,
            None if keymap.is(key, Action::TreeNextFilter) => {
                Filter::NAMES[(self.filter_place() + 1) % count].0
            }
            None if keymap.is(key, Action::TreePreviousFilter) => {
                Filter::NAMES[(self.filter_place() + count - 1) % count].0
            }
            None => return false,
        };
        true
    }
}

fn full_text(row: &Row) -> String {
    row.entry
        .message()
        .map_or_else(|| row.description.clone(), |message| message.text())
}

fn has_words(row: &Row, words: &[String]) -> bool {
    if words.is_empty() {
        return true;
    }
    let label = row.label.as_ref().map_or("", |(label, _)| label);
    let text = format!("{label} {} {}", row.description, full_text(row)).to_lowercase();
    words.iter().all(|word| text.contains(word))
}

impl Component for TreeList {
    fn render(&mut self, view: &View) -> Text<'static> {
        let keys = [
            (Action::TreeNextFilter, "filter"),
            (Action::TreeFold, "fold"),
            (Action::CopyAnswer, "copy"),
            (Action::TreeLabel, "label"),
        ];
        let (_, filter) = Filter::NAMES[self.filter_place()];
        self.picker.render(&self.texts, filter, &keys, view)
    }
}

impl Interactive for TreeList {
    type Output = Request;

    fn key(&mut self, key: Key) -> Step<Request> {
        let selected = self.selected();
        let actions = [
            Action::Confirm,
            Action::TreeFold,
            Action::TreeUnfold,
            Action::CopyAnswer,
            Action::TreeLabel,
            Action::TreeLabelTimes,
        ];
        // Within a search, a capital letter is only a letter.
        let is_typing = key.typed().is_some() && !self.picker.query.text().is_empty();
        match (self.picker.action(key, &actions), selected) {
            (Some(action), Some(index)) if !is_typing => match action {
                Action::Confirm => return Step::Done(Request::Go(self.rows[index].clone())),
                Action::TreeFold => self.fold_or_up(index),
                Action::TreeUnfold => self.unfold_or_down(index),
                Action::CopyAnswer => self.ctx.ui().copy(full_text(&self.rows[index])),
                Action::TreeLabel => {
                    let entry_id = self.rows[index].entry.id.clone();
                    let empty = Self::new(Vec::new(), self.filter, self.ctx.clone());
                    return Step::Done(Request::Label(
                        entry_id,
                        Box::new(std::mem::replace(self, empty)),
                    ));
                }
                _ => {
                    self.shows_label_times = !self.shows_label_times;
                    self.refresh(selected);
                }
            },
            _ if self
                .picker
                .list
                .key(key, &self.picker.keymap, self.shown.len()) => {}
            _ if self.change_filter(key) || self.picker.query.edit(key) => self.refresh(selected),
            _ => return Step::Ignored,
        }
        Step::Handled
    }

    fn paste(&mut self, text: &str) {
        self.picker.query.paste(text);
        self.refresh(self.selected());
    }

    fn cursor(&self) -> Option<Position> {
        self.picker.cursor
    }
}
