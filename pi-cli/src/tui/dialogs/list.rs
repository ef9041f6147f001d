//! A window onto rows, of which one is highlighted.

use pi::ui::{Key, Line, Role, Stylize, View};

use crate::tui::keymap::{Action, Keymap};
use crate::tui::text;

#[derive(Default)]
pub struct List {
    pub selected: usize,
    pub has_moved: bool,
    first: usize,
    height: usize,
}

impl List {
    /// Says whether the key moves the highlight among `count` rows.
    pub fn key(&mut self, key: Key, keymap: &Keymap, count: usize) -> bool {
        let (last, pages) = (count.saturating_sub(1), count > self.height);
        let moved = keymap.actions(key).find_map(|action| match action {
            Action::ListUp => Some(self.selected.checked_sub(1).unwrap_or(last)),
            Action::ListDown => Some(if self.selected < last {
                self.selected + 1
            } else {
                0
            }),
            Action::ListPageUp if pages => Some(self.selected.saturating_sub(self.height)),
            Action::ListPageDown if pages => Some(last.min(self.selected + self.height)),
            _ => None,
        });
        self.has_moved |= moved.is_some();
        moved.map(|moved| self.selected = moved).is_some()
    }

    /// `row` gives the label and the description at an index.
    pub fn render<'a>(
        &mut self,
        count: usize,
        height: usize,
        view: &View,
        row: impl Fn(usize) -> (&'a str, &'a str),
    ) -> Vec<Line<'static>> {
        self.height = height.max(1);
        self.first = self.first.min(count.saturating_sub(self.height)).clamp(
            (self.selected + 1).saturating_sub(self.height),
            self.selected,
        );
        let visible = || {
            (self.first..count)
                .take(self.height)
                .map(|index| (index, row(index)))
        };
        let (labels, notes) = visible().fold((0, 0), |(labels, notes), (_, (label, note))| {
            (text::cells(label).max(labels), text::cells(note).max(notes))
        });
        let room = usize::from(view.width).saturating_sub(2);
        let column = labels.min(if notes == 0 {
            room
        } else {
            room.saturating_sub(notes + 2).max(room / 2)
        }) as u16;

        let line = |(index, (label, note)): (usize, (&str, &str))| {
            let is_selected = index == self.selected;
            let label = if is_selected {
                view.span(Role::Accent, label.to_owned()).bold()
            } else {
                view.span(Role::Text, label.to_owned())
            };
            let pointer = view.span(Role::Accent, if is_selected { "› " } else { "  " });
            let mut line =
                text::prefixed(pointer, text::pad(text::clip(label.into(), column), column));
            line.extend((!note.is_empty()).then(|| view.span(Role::Dim, format!("  {note}"))));
            let line = text::pad(text::clip(line, view.width), view.width);
            if is_selected {
                line.style(view.theme.style(Role::SelectedBg))
            } else {
                line
            }
        };
        visible().map(line).collect()
    }
}
