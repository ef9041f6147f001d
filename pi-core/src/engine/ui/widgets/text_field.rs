//! Text that is being edited: the cursor, the editing keys, undo, and the rows on the screen.

use std::collections::VecDeque;
use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use crate::engine::ui::{
    Action, Component, Interactive, Key, Keymap, Position, Role, Step, Text, View, layout,
};
use crate::plain::text::{printable, with_line_feeds};

const UNDO_STEPS: usize = 200;
const KEPT_CUTS: usize = 30;

/// Text that the user edits, with the keys, the undo and the wrapping of the usual editor. Enter
/// ends it with its text.
#[derive(Default)]
pub struct TextField {
    keymap: Keymap,
    placeholder: String,
    is_multiline: bool,
    is_secret: bool,
    text: String,
    cursor: usize,
    /// The earlier states, with the newest first.
    undo: VecDeque<Snapshot>,
    /// Where the last typed character ended, if that was within a word. A word is one step to undo.
    typing_at: Option<usize>,
    /// What has been cut, with the newest first.
    cuts: VecDeque<String>,
    /// The length of what `Yank` has just inserted, until anything else is done.
    yanked_bytes: Option<usize>,
    /// `JumpForward` or `JumpBackward`, while it waits for its character.
    pending_jump: Option<Action>,
    /// The rows that the last frame had room for.
    height: usize,
    /// The width and the first row of the last frame.
    width: Option<usize>,
    first_row: usize,
    /// Where the cursor was in the last frame.
    position: Option<Position>,
}

struct Snapshot {
    text: String,
    cursor: usize,
}

/// How the text is wrapped on the screen.
struct Layout {
    /// The bytes of each row.
    rows: Vec<Range<usize>>,
    cursor_row: usize,
    cursor_column: usize,
}

impl TextField {
    /// An empty field for one line.
    pub fn new(keymap: Keymap) -> Self {
        Self {
            keymap,
            ..Self::default()
        }
    }

    /// Lets the user type and paste line feeds.
    #[must_use]
    pub fn multiline(self) -> Self {
        Self {
            is_multiline: true,
            ..self
        }
    }

    /// Shows a dot for each character.
    #[must_use]
    pub fn secret(self) -> Self {
        Self {
            is_secret: true,
            ..self
        }
    }

    /// Shows this while the field is empty.
    #[must_use]
    pub fn placeholder(self, placeholder: impl Into<String>) -> Self {
        Self {
            placeholder: placeholder.into(),
            ..self
        }
    }

    /// Replaces the key bindings.
    pub fn set_keymap(&mut self, keymap: Keymap) {
        self.keymap = keymap;
    }

    /// All of the text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The text up to the cursor.
    pub fn before_cursor(&self) -> &str {
        &self.text[..self.cursor]
    }

    /// The text from the cursor on.
    pub fn after_cursor(&self) -> &str {
        &self.text[self.cursor..]
    }

    /// Moves the cursor to this byte, or to the start of the character that it is in.
    pub fn set_cursor(&mut self, byte: usize) {
        self.cursor = self.text.floor_char_boundary(byte);
        self.yanked_bytes = None;
    }

    /// Replaces all of the text, and puts the cursor at its end.
    pub fn set_text(&mut self, text: &str) {
        self.replace(0..self.text.len(), text);
    }

    /// Inserts text at the cursor.
    pub fn insert(&mut self, text: &str) {
        self.replace(self.cursor..self.cursor, text);
    }

    /// Replaces the last `bytes` bytes before the cursor.
    pub fn replace_last(&mut self, bytes: usize, text: &str) {
        let start = self
            .text
            .floor_char_boundary(self.cursor.saturating_sub(bytes));
        self.replace(start..self.cursor, text);
    }

    fn replace(&mut self, range: Range<usize>, text: &str) {
        let text = printable(&with_line_feeds(text)).into_owned();
        let is_typed = range.is_empty() && text.chars().count() == 1;
        let continues_word = is_typed && self.typing_at == Some(range.start);
        self.typing_at = None;
        self.yanked_bytes = None;
        if self.text[range.clone()] != text && !continues_word {
            self.undo.push_front(Snapshot {
                text: self.text.clone(),
                cursor: self.cursor,
            });
            self.undo.truncate(UNDO_STEPS);
        }
        self.cursor = range.start + text.len();
        self.text.replace_range(range, &text);
    }

    /// Returns whether the key edits or moves. Up in the first row and down in the last do not.
    pub fn edit(&mut self, key: Key) -> bool {
        if let Some(jump) = self.pending_jump.take()
            && let Some(character) = key.typed()
        {
            self.jump(jump, character);
            return true;
        }
        for action in self.keymap.actions(key) {
            if self.apply(action) {
                return true;
            }
        }
        let Some(character) = key.typed() else {
            return false;
        };
        self.insert(&character.to_string());
        if !character.is_whitespace() {
            self.typing_at = Some(self.cursor);
        }
        true
    }

    /// Moves or edits as the action's key would. Returns `false` if the action is not the editor's,
    /// or cannot be done now.
    pub fn apply(&mut self, action: Action) -> bool {
        let yanked_bytes = self.yanked_bytes.take();
        self.pending_jump = None;
        match action {
            Action::JumpForward | Action::JumpBackward => self.pending_jump = Some(action),
            Action::EditorPageUp | Action::EditorPageDown => {
                let step = if action == Action::EditorPageUp {
                    -1
                } else {
                    1
                };
                for _ in 0..self.height.max(1) {
                    self.move_vertically(step);
                }
            }
            Action::YankPop => {
                let Some(bytes) = yanked_bytes else {
                    return false;
                };
                self.cuts.rotate_left(1);
                self.yank(bytes);
            }
            Action::Left => self.cursor = self.previous_grapheme(),
            Action::Right => self.cursor = self.next_grapheme(),
            Action::WordLeft => self.cursor = self.previous_word_start(),
            Action::WordRight => self.cursor = self.next_word_end(),
            Action::LineStart => self.cursor = self.line_start(),
            Action::LineEnd => self.cursor = self.line_end(),
            Action::Up => return self.move_vertically(-1),
            Action::Down => return self.move_vertically(1),
            Action::NewLine if self.is_multiline => self.insert("\n"),
            Action::DeleteLeft => self.replace(self.previous_grapheme()..self.cursor, ""),
            Action::DeleteRight => self.replace(self.cursor..self.next_grapheme(), ""),
            Action::DeleteWordLeft => self.cut(self.previous_word_start()..self.cursor),
            Action::DeleteWordRight => self.cut(self.cursor..self.next_word_end()),
            // With the cursor at that edge of the line already, these two cut the line feed.
            Action::DeleteToStart => {
                let start = self.line_start().min(self.previous_grapheme());
                self.cut(start..self.cursor);
            }
            Action::DeleteToEnd => {
                let end = self.line_end().max(self.next_grapheme());
                self.cut(self.cursor..end);
            }
            Action::Yank => self.yank(0),
            Action::Undo => return self.undo(),
            _ => return false,
        }
        true
    }

    fn previous_grapheme(&self) -> usize {
        let grapheme = self.before_cursor().graphemes(true).next_back();
        self.cursor - grapheme.map_or(0, str::len)
    }

    fn next_grapheme(&self) -> usize {
        let grapheme = self.after_cursor().graphemes(true).next();
        self.cursor + grapheme.map_or(0, str::len)
    }

    fn previous_word_start(&self) -> usize {
        for (start, piece) in self.before_cursor().split_word_bound_indices().rev() {
            if !piece.trim().is_empty() {
                return start;
            }
        }
        0
    }

    fn next_word_end(&self) -> usize {
        for (offset, piece) in self.after_cursor().split_word_bound_indices() {
            if !piece.trim().is_empty() {
                return self.cursor + offset + piece.len();
            }
        }
        self.text.len()
    }

    fn line_start(&self) -> usize {
        match self.before_cursor().rfind('\n') {
            Some(line_feed) => line_feed + 1,
            None => 0,
        }
    }

    fn line_end(&self) -> usize {
        match self.after_cursor().find('\n') {
            Some(offset) => self.cursor + offset,
            None => self.text.len(),
        }
    }

    /// Puts the newest cut in place of the last `replaced` bytes.
    fn yank(&mut self, replaced: usize) {
        if let Some(text) = self.cuts.front().cloned() {
            self.replace_last(replaced, &text);
            self.yanked_bytes = Some(text.len());
        }
    }

    fn jump(&mut self, direction: Action, character: char) {
        let found = if direction == Action::JumpForward {
            let start = self.next_grapheme();
            self.text[start..]
                .find(character)
                .map(|offset| start + offset)
        } else {
            self.before_cursor().rfind(character)
        };
        self.cursor = found.unwrap_or(self.cursor);
    }

    fn undo(&mut self) -> bool {
        let Some(before) = self.undo.pop_front() else {
            return false;
        };
        self.text = before.text;
        self.cursor = before.cursor;
        self.typing_at = None;
        true
    }

    fn cut(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.cuts.push_front(self.text[range.clone()].into());
            self.cuts.truncate(KEPT_CUTS);
            self.replace(range, "");
        }
    }

    fn layout(&self) -> Layout {
        // Before the first frame there is no width, and nothing is wrapped. The maximum is halved
        // so that `layout::rows` can add to it without overflow.
        let width = self.width.unwrap_or(usize::MAX / 2);
        let rows: Vec<_> = layout::rows(&self.text, width).collect();
        let cursor_row = rows
            .iter()
            .rposition(|row| row.start <= self.cursor)
            .unwrap_or_default();
        let cursor_column = layout::cells(&self.text[rows[cursor_row].start..self.cursor]);
        Layout {
            rows,
            cursor_row,
            cursor_column,
        }
    }

    /// Moves the cursor by `step` rows, as near to its column as possible. Returns `false` if there
    /// is no such row.
    fn move_vertically(&mut self, step: isize) -> bool {
        let layout = self.layout();
        let Some(index) = layout.cursor_row.checked_add_signed(step) else {
            return false;
        };
        let Some(row) = layout.rows.get(index) else {
            return false;
        };
        // The end of a wrapped row is the start of the next, so the cursor must stop before it.
        let next_row = layout.rows.get(index + 1);
        let is_wrapped = next_row.is_some_and(|next| next.start == row.end);

        self.cursor = row.start;
        let mut column = 0;
        for grapheme in self.text[row.clone()].graphemes(true) {
            column += layout::cells(grapheme);
            let after = self.cursor + grapheme.len();
            if column > layout.cursor_column || (is_wrapped && after == row.end) {
                break;
            }
            self.cursor = after;
        }
        true
    }

    fn render_dots(&mut self, view: &View) -> Text<'static> {
        let mut dots = Self::new(self.keymap.clone());
        dots.set_text(&"•".repeat(self.text.chars().count()));
        let text = dots.render(view);
        self.position = dots.position;
        text
    }
}

impl Component for TextField {
    fn render(&mut self, view: &View) -> Text<'static> {
        if self.is_secret && !self.text.is_empty() {
            return self.render_dots(view);
        }
        // One column is kept for the cursor at the end of a row.
        self.width = Some(view.width.saturating_sub(1).max(1).into());
        let layout = self.layout();
        let height = usize::from(view.height.max(1));
        self.height = height;
        let row_count = layout.rows.len();
        self.first_row = layout::scroll_to(layout.cursor_row, self.first_row, height, row_count);
        let x = layout.cursor_column as u16;
        let y = (layout.cursor_row - self.first_row) as u16;
        self.position = Some(Position::new(x, y));
        if self.text.is_empty() {
            return view.span(Role::Dim, self.placeholder.clone()).into();
        }

        let mut text = Text::default();
        for row in layout.rows.into_iter().skip(self.first_row).take(height) {
            let span = view.span(Role::Text, self.text[row].to_owned());
            text.push_line(layout::clip(span.into(), view.width));
        }
        text
    }
}

impl Interactive for TextField {
    type Output = String;

    fn key(&mut self, key: Key) -> Step<String> {
        if self.keymap.is(key, Action::Submit) {
            Step::Done(self.text.clone())
        } else if self.edit(key) {
            Step::Handled
        } else {
            Step::Ignored
        }
    }

    fn paste(&mut self, text: &str) {
        if self.is_multiline {
            self.insert(text);
        } else {
            self.insert(
                &with_line_feeds(text)
                    .trim_end_matches('\n')
                    .replace('\n', " "),
            );
        }
    }

    fn cursor(&self) -> Option<Position> {
        self.position
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::ui::Theme;

    /// Returns the text after these keys, with a bar at the cursor.
    fn after(text: &str, keys: &str) -> String {
        let mut field = TextField::default().multiline();
        field.set_text(text);
        field.render(&View::new(9, 5, &Theme::default()));
        for key in keys.split(' ') {
            assert!(field.edit(key.parse().unwrap()), "{key}");
        }
        format!("{}|{}", field.before_cursor(), field.after_cursor())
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
        assert_eq!(after("a b", "ctrl+w ctrl+w ctrl+y alt+y"), "b|");
        assert_eq!(after("a-b-c", "ctrl+alt+] a ctrl+] - ctrl+] -"), "a-b|-c");
        assert_eq!(after("a\nb\nc", "ctrl+pageUp"), "a|\nb\nc");
    }

    #[test]
    fn undo_takes_back_a_word_at_a_time() {
        assert_eq!(after("", "a b space c d ctrl+-"), "ab |");
        assert_eq!(after("", "a b backspace ctrl+-"), "ab|");
    }
}
