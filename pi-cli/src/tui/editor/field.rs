//! Text that is being edited: the cursor, the editing keys, undo, and the rows on the screen.

use std::collections::VecDeque;
use std::ops::Range;

use pi::ui::{Key, Position, Role, View};
use unicode_segmentation::UnicodeSegmentation;

use crate::tui::keymap::{Action, Keymap};
use crate::tui::text::{self, Pane};

const UNDO_STEPS: usize = 200;

#[derive(Default)]
pub struct Field {
    text: String,
    cursor: usize,
    undo: VecDeque<(String, usize)>,
    /// Where the last typed character ended, if that was within a word. A word is one step to undo.
    typing_at: Option<usize>,
    cut: String,
    /// The width and the first row of the last frame.
    width: Option<usize>,
    first_row: usize,
}

impl Field {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn before_cursor(&self) -> &str {
        &self.text[..self.cursor]
    }

    pub fn set_text(&mut self, text: &str) {
        self.replace(0..self.text.len(), text);
    }

    pub fn insert(&mut self, text: &str) {
        self.replace(self.cursor..self.cursor, text);
    }

    /// Replaces the last `bytes` bytes before the cursor.
    pub fn replace_last(&mut self, bytes: usize, text: &str) {
        self.replace(self.cursor - bytes..self.cursor, text);
    }

    fn replace(&mut self, range: Range<usize>, text: &str) {
        let text = pi::text::printable(&with_line_feeds(text)).into_owned();
        let continues_word = self.typing_at.take() == Some(range.start)
            && range.is_empty()
            && text.chars().count() == 1;
        if self.text[range.clone()] != text && !continues_word {
            self.undo.push_front((self.text.clone(), self.cursor));
            self.undo.truncate(UNDO_STEPS);
        }
        self.cursor = range.start + text.len();
        self.text.replace_range(range, &text);
    }

    /// Says whether the key edits or moves. Up in the first row and down in the last do not.
    pub fn key(&mut self, key: Key, keymap: &Keymap) -> bool {
        if keymap.actions(key).any(|action| self.act(action).is_some()) {
            return true;
        }
        let Some(character) = key.typed() else {
            return false;
        };
        self.insert(character.encode_utf8(&mut [0; 4]));
        self.typing_at = Some(self.cursor).filter(|_| !character.is_whitespace());
        true
    }

    fn act(&mut self, action: Action) -> Option<()> {
        let (before, after) = self.text.split_at(self.cursor);
        let left = self.cursor - before.graphemes(true).next_back().map_or(0, str::len);
        let right = self.cursor + after.graphemes(true).next().map_or(0, str::len);
        let is_word = |(_, piece): &(usize, &str)| !piece.trim().is_empty();
        let word_left = before
            .split_word_bound_indices()
            .rfind(is_word)
            .map_or(0, |(at, _)| at);
        let word_right = self.cursor
            + after
                .split_word_bound_indices()
                .find(is_word)
                .map_or(after.len(), |(at, word)| at + word.len());
        let start = before.rfind('\n').map_or(0, |end| end + 1);
        let end = self.cursor + after.find('\n').unwrap_or(after.len());
        match action {
            Action::Left => self.cursor = left,
            Action::Right => self.cursor = right,
            Action::WordLeft => self.cursor = word_left,
            Action::WordRight => self.cursor = word_right,
            Action::LineStart => self.cursor = start,
            Action::LineEnd => self.cursor = end,
            Action::Up => self.cursor = self.in_row(-1)?,
            Action::Down => self.cursor = self.in_row(1)?,
            Action::NewLine => self.insert("\n"),
            Action::DeleteLeft => self.replace(left..self.cursor, ""),
            Action::DeleteRight => self.replace(self.cursor..right, ""),
            Action::DeleteWordLeft => self.cut(word_left..self.cursor),
            Action::DeleteWordRight => self.cut(self.cursor..word_right),
            Action::DeleteToStart => self.cut(start.min(left)..self.cursor),
            Action::DeleteToEnd => self.cut(self.cursor..end.max(right)),
            Action::Yank => self.insert(&self.cut.clone()),
            Action::Undo => {
                (self.typing_at, (self.text, self.cursor)) = (None, self.undo.pop_front()?)
            }
            _ => return None,
        }
        Some(())
    }

    fn cut(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.cut = self.text[range.clone()].into();
            self.replace(range, "");
        }
    }

    /// The rows, the one that has the cursor, and the cursor's column.
    fn rows(&self) -> (Vec<Range<usize>>, usize, usize) {
        let rows: Vec<_> = text::rows(&self.text, self.width.unwrap_or(usize::MAX / 2)).collect();
        let row = rows
            .iter()
            .rposition(|row| row.start <= self.cursor)
            .unwrap_or_default();
        let column = text::cells(&self.text[rows[row].start..self.cursor]);
        (rows, row, column)
    }

    /// The place in the row above or below that is nearest to the cursor's column.
    fn in_row(&self, step: isize) -> Option<usize> {
        let (rows, row, column) = self.rows();
        let index = row.checked_add_signed(step)?;
        let (target, mut used) = (rows.get(index)?, 0);
        // The end of a wrapped row is the start of the next.
        let is_wrapped = rows
            .get(index + 1)
            .is_some_and(|next| next.start == target.end);
        let mut graphemes = self.text[target.clone()].grapheme_indices(true);
        let found = graphemes.find(|(at, grapheme)| {
            used += text::cells(grapheme);
            used > column || (is_wrapped && at + grapheme.len() == target.len())
        });
        Some(found.map_or(target.end, |(at, _)| target.start + at))
    }

    pub fn render(&mut self, view: &View) -> Pane {
        // One column is kept for the cursor at the end of a row.
        self.width = Some(view.width.saturating_sub(1).max(1).into());
        let ((rows, row, column), height) = (self.rows(), usize::from(view.height.max(1)));
        self.first_row = self
            .first_row
            .min(rows.len().saturating_sub(height))
            .clamp((row + 1).saturating_sub(height), row);
        let visible = rows.into_iter().skip(self.first_row).take(height);
        let lines = visible
            .map(|row| {
                text::clip(
                    view.span(Role::Text, self.text[row].to_owned()).into(),
                    view.width,
                )
            })
            .collect();
        Pane {
            lines,
            cursor: Some(Position::new(column as u16, (row - self.first_row) as u16)),
        }
    }
}

/// Terminals paste line ends as carriage returns.
pub fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

#[cfg(test)]
mod tests {
    use pi::ui::Theme;

    use super::*;

    /// The text after these keys, with a bar at the cursor.
    fn after(text: &str, keys: &str) -> String {
        let mut field = Field::default();
        field.set_text(text);
        field.render(&View::new(9, 5, &Theme::default()));
        keys.split(' ')
            .for_each(|key| assert!(field.key(key.parse().unwrap(), &Keymap::default()), "{key}"));
        format!("{}|{}", field.before_cursor(), &field.text[field.cursor..])
    }

    #[test]
    fn keys_move_and_cut_by_graphemes_words_and_rows() {
        assert_eq!(after("a👩‍👩‍👧e\u{301}", "left backspace"), "a|e\u{301}");
        assert_eq!(
            after("one two  ", "ctrl+w ctrl+a ctrl+y alt+f"),
            "two  one| "
        );
        assert_eq!(after("价格价\nabc", "up"), "价|格价\nabc");
        assert_eq!(after("one two three456", "up"), "one two| three456");
        assert_eq!(after("a\nb", "ctrl+u ctrl+u"), "a|");
    }

    #[test]
    fn undo_takes_back_a_word_at_a_time() {
        assert_eq!(after("", "a b space c d ctrl+-"), "ab |");
        assert_eq!(after("", "a b backspace ctrl+-"), "ab|");
    }
}
