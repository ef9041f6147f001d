//! A scrolling list of rows, of which one is highlighted.

use crate::engine::ui::{Action, Key, Keymap, Line, Role, Stylize, View, layout};

/// The cells that the pointer takes, and that separate a label from its description.
const GAP: usize = 2;

/// The highlight and the scrolling of a list whose rows its owner keeps.
/// [`SelectList`](super::SelectList) is a whole component that is made of it.
#[derive(Debug, Default)]
pub struct List {
    /// The index of the highlighted row.
    pub selected: usize,
    /// Whether the user has moved the highlight.
    pub has_moved: bool,
    /// The first row that was visible in the last frame.
    first: usize,
    /// How many rows the last frame had room for.
    height: usize,
}

impl List {
    /// Moves the highlight among `count` rows. Returns `false` if the key is not for that.
    pub fn key(&mut self, key: Key, keymap: &Keymap, count: usize) -> bool {
        let last = count.saturating_sub(1);
        let has_pages = count > self.height;
        for action in keymap.actions(key) {
            self.selected = match action {
                Action::ListUp if self.selected == 0 => last,
                Action::ListUp => self.selected - 1,
                Action::ListDown if self.selected >= last => 0,
                Action::ListDown => self.selected + 1,
                Action::ListPageUp if has_pages => self.selected.saturating_sub(self.height),
                Action::ListPageDown if has_pages => last.min(self.selected + self.height),
                _ => continue,
            };
            self.has_moved = true;
            return true;
        }
        false
    }

    /// Renders up to `height` of `count` rows. `row` gives the label and the description at an
    /// index.
    pub fn render<'a>(
        &mut self,
        count: usize,
        height: usize,
        view: &View,
        row: impl Fn(usize) -> (&'a str, &'a str),
    ) -> Vec<Line<'static>> {
        self.height = height.max(1);
        self.first = layout::scroll_to(self.selected, self.first, self.height, count);
        let end = count.min(self.first + self.height);
        let visible: Vec<_> = (self.first..end).map(row).collect();

        let label_width = label_width(&visible, view);
        let mut lines = Vec::new();
        for (offset, (label, description)) in visible.into_iter().enumerate() {
            let is_selected = self.first + offset == self.selected;
            lines.push(render_row(
                label,
                description,
                is_selected,
                label_width,
                view,
            ));
        }
        lines
    }
}

/// Returns the width of the column of labels. Descriptions may take up to half of the room from it.
fn label_width(rows: &[(&str, &str)], view: &View) -> u16 {
    let mut widest_label = 0;
    let mut widest_description = 0;
    for (label, description) in rows {
        widest_label = widest_label.max(layout::cells(label));
        widest_description = widest_description.max(layout::cells(description));
    }
    let mut room = usize::from(view.width).saturating_sub(GAP);
    if widest_description > 0 {
        room = room.saturating_sub(widest_description + GAP).max(room / 2);
    }
    widest_label.min(room) as u16
}

fn render_row(
    label: &str,
    description: &str,
    is_selected: bool,
    label_width: u16,
    view: &View,
) -> Line<'static> {
    let pointer = if is_selected { "› " } else { "  " };
    let label = if is_selected {
        view.span(Role::Accent, label.to_owned()).bold()
    } else {
        view.span(Role::Text, label.to_owned())
    };
    let label = layout::pad(layout::clip(label.into(), label_width), label_width);
    let mut line = layout::prefixed(view.span(Role::Accent, pointer), label);
    if !description.is_empty() {
        line.push_span(view.span(Role::Dim, format!("  {description}")));
    }
    let mut line = layout::pad(layout::clip(line, view.width), view.width);
    if is_selected {
        line.style = view.theme.style(Role::SelectedBg);
    }
    line
}
