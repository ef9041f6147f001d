//! Which rows are visible. The position is an item and a row in it, so a frame never looks at the
//! items above or below, and output that arrives does not move what the user is reading.

use pi::ratatui_core::buffer::Buffer;
use pi::ratatui_core::layout::Rect;

use super::item::Kind;
use super::selection::Selection;
use super::{Painter, Transcript};
use crate::frontends::tui::draw::MARGIN;

/// A row of the conversation, as an item and a row within it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct RowPosition {
    pub item: usize,
    pub row: usize,
}

impl RowPosition {
    fn start_of(item: usize) -> Self {
        Self { item, row: 0 }
    }
}

#[derive(Clone, Copy)]
pub enum Scroll {
    Rows(isize),
    HalfPages(isize),
    /// Brings a row to the middle.
    Centre(RowPosition),
    PreviousPrompt,
    NextPrompt,
    Top,
    Bottom,
}

#[derive(Default)]
pub struct Viewport {
    /// The first visible row, or `None` to follow the end.
    top: Option<RowPosition>,
    /// These are applied in the next frame, when the size of the screen is known.
    pending_scrolls: Vec<Scroll>,
    /// The rows of the last frame.
    pub(super) shown: Vec<RowPosition>,
    pub(super) selection: Option<Selection>,
    /// The pictures that were whole in the last frame, each with its first row on the screen.
    pub pictures: Vec<(u16, std::sync::Arc<super::Pixels>)>,
}

impl Viewport {
    pub fn scroll(&mut self, scroll: Scroll) {
        self.pending_scrolls.push(scroll);
    }

    pub fn is_scrolled(&self) -> bool {
        self.top.is_some()
    }
}

impl Transcript {
    pub fn draw(&mut self, buffer: &mut Buffer, area: Rect, painter: &Painter) {
        let top = self.update_top(area.height, painter);
        let width = area.width.saturating_sub(MARGIN);
        self.viewport.shown.clear();
        self.viewport.pictures.clear();
        let mut y = 0;
        for (index, item) in self.items.iter_mut().enumerate().skip(top.item) {
            if y == area.height {
                break;
            }
            let row_count = item.lay_out(self.appearance, painter);
            let mut row = if index == top.item { top.row } else { 0 };
            while row < row_count && y < area.height {
                if let Some(line) = item.row(row) {
                    let highlighted = self
                        .find
                        .highlighted(line, RowPosition { item: index, row });
                    buffer.set_line(MARGIN, y, highlighted.as_ref().unwrap_or(line), width);
                }
                if let Some(pixels) = item.pixels_at(row)
                    && y + pixels.rows <= area.height
                {
                    self.viewport.pictures.push((y, pixels.clone()));
                }
                self.viewport.shown.push(RowPosition { item: index, row });
                row += 1;
                y += 1;
            }
        }
        self.viewport.highlight_selection(buffer);
    }

    /// Applies the pending scrolls, and returns the first visible row.
    fn update_top(&mut self, height: u16, painter: &Painter) -> RowPosition {
        // With this row at the top, the last row is at the bottom.
        let lowest_top = self.moved(self.end(), -(height as isize), painter);
        let mut top = self.viewport.top.unwrap_or(lowest_top).min(lowest_top);
        for scroll in std::mem::take(&mut self.viewport.pending_scrolls) {
            top = self.scrolled(top, scroll, height, painter).min(lowest_top);
        }
        // The item may have fewer rows by now, after a resize or a fold.
        if let Some(item) = self.items.get_mut(top.item) {
            let last_row = item.lay_out(self.appearance, painter).saturating_sub(1);
            top.row = top.row.min(last_row);
        }
        self.viewport.top = if top < lowest_top { Some(top) } else { None };
        top
    }

    /// Returns the position just after the last row.
    fn end(&self) -> RowPosition {
        RowPosition::start_of(self.items.len())
    }

    fn scrolled(
        &mut self,
        top: RowPosition,
        scroll: Scroll,
        height: u16,
        painter: &Painter,
    ) -> RowPosition {
        let is_prompt = |index: &usize| matches!(self.items[*index].kind, Kind::Prompt(_));
        match scroll {
            Scroll::Rows(rows) => self.moved(top, rows, painter),
            Scroll::Centre(position) => self.moved(position, -(height as isize) / 2, painter),
            Scroll::HalfPages(halves) => {
                // Pages overlap by two rows, so that the reader keeps their place.
                let page_rows = (height as isize - 2).max(1);
                self.moved(top, halves * page_rows / 2, painter)
            }
            Scroll::PreviousPrompt => {
                // The item at the top counts if its start has been scrolled out of view.
                let limit = if top.row > 0 { top.item + 1 } else { top.item };
                let previous = (0..limit).rfind(is_prompt);
                RowPosition::start_of(previous.unwrap_or(0))
            }
            Scroll::NextPrompt => match (top.item + 1..self.items.len()).find(is_prompt) {
                Some(index) => RowPosition::start_of(index),
                None => self.end(),
            },
            Scroll::Top => RowPosition::start_of(0),
            Scroll::Bottom => self.end(),
        }
    }

    /// Returns the position that is `rows` below `from`, or above it if that is negative. It stops
    /// at the ends of the conversation.
    fn moved(&mut self, from: RowPosition, rows: isize, painter: &Painter) -> RowPosition {
        let mut item = from.item;
        let mut row = from.row as isize + rows;
        while row < 0 && item > 0 {
            item -= 1;
            row += self.items[item].lay_out(self.appearance, painter) as isize;
        }
        while item < self.items.len() {
            let row_count = self.items[item].lay_out(self.appearance, painter) as isize;
            if row < row_count {
                break;
            }
            item += 1;
            row -= row_count;
        }
        RowPosition {
            item,
            row: row.max(0) as usize,
        }
    }
}
