//! Selecting text with the mouse.

use std::ops::Range;

use pi::ratatui_core::buffer::Buffer;
use pi::ui::Style;
use pi::ui::layout::cells;
use unicode_segmentation::UnicodeSegmentation;

use super::Transcript;
use super::viewport::{RowPosition, Scroll, Viewport};
use crate::frontends::tui::draw::MARGIN;

/// A cell of the conversation. Points are ordered as the text is read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Point {
    row: RowPosition,
    column: usize,
}

impl Point {
    /// Returns the point in `row` that is at the screen's column `x`.
    fn new(row: RowPosition, x: u16) -> Self {
        let column = x.saturating_sub(MARGIN).into();
        Self { row, column }
    }
}

pub struct Selection {
    /// Where the button went down.
    anchor: Point,
    /// Where the pointer is now.
    head: Point,
}

impl Selection {
    /// Returns the first and the last selected cell. A click without a drag selects nothing.
    fn ends(&self) -> Option<(Point, Point)> {
        if self.anchor == self.head {
            return None;
        }
        Some((self.anchor.min(self.head), self.anchor.max(self.head)))
    }

    /// Returns the selected columns of `row`, or `None` if the selection does not touch it.
    fn columns(&self, row: RowPosition) -> Option<Range<usize>> {
        let (first, last) = self.ends()?;
        if row < first.row || row > last.row {
            return None;
        }
        let start = if row == first.row { first.column } else { 0 };
        let end = if row == last.row {
            last.column + 1
        } else {
            usize::MAX
        };
        Some(start..end)
    }
}

impl Viewport {
    pub fn begin_selection(&mut self, x: u16, y: u16) {
        self.selection = None;
        if let Some(row) = self.shown.get(usize::from(y)) {
            let point = Point::new(*row, x);
            self.selection = Some(Selection {
                anchor: point,
                head: point,
            });
        }
    }

    /// Moves the end of the selection to the pointer. Dragging to the top or past the bottom
    /// scrolls.
    pub fn extend_selection(&mut self, x: u16, y: u16) {
        let Some(selection) = &mut self.selection else {
            return;
        };
        if let Some(row) = self.shown.get(usize::from(y)) {
            selection.head = Point::new(*row, x);
            if y == 0 {
                self.scroll(Scroll::Rows(-1));
            }
        } else if let Some(last_row) = self.shown.last() {
            selection.head = Point::new(*last_row, u16::MAX);
            self.scroll(Scroll::Rows(1));
        }
    }

    pub fn clear_selection(&mut self) {
        self.selection = None;
    }

    pub(super) fn highlight_selection(&self, buffer: &mut Buffer) {
        let Some(selection) = &self.selection else {
            return;
        };
        for (y, row) in self.shown.iter().enumerate() {
            let Some(columns) = selection.columns(*row) else {
                continue;
            };
            for x in MARGIN..buffer.area.width {
                if columns.contains(&usize::from(x - MARGIN)) {
                    buffer[(x, y as u16)].set_style(Style::new().reversed());
                }
            }
        }
    }
}

impl Transcript {
    pub fn selected_text(&self) -> Option<String> {
        let selection = self.viewport.selection.as_ref()?;
        let (first, last) = selection.ends()?;
        let mut lines = Vec::new();
        for index in first.row.item..=last.row.item {
            let Some(item) = self.items.get(index) else {
                break;
            };
            for row in 0..item.row_count() {
                if let Some(columns) = selection.columns(RowPosition { item: index, row }) {
                    let text = item.row(row).map(ToString::to_string).unwrap_or_default();
                    lines.push(text_in_columns(&text, columns));
                }
            }
        }
        Some(lines.join("\n"))
    }
}

/// Returns the graphemes that have a cell in `columns`, without the padding at the end.
fn text_in_columns(text: &str, columns: Range<usize>) -> String {
    let mut selected = String::new();
    let mut start = 0;
    for grapheme in text.graphemes(true) {
        let end = start + cells(grapheme);
        if start < columns.end && end > columns.start {
            selected.push_str(grapheme);
        }
        start = end;
    }
    selected.trim_end().into()
}
