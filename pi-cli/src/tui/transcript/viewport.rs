//! Which rows are visible. The position is an item and a row in it, so a frame never looks at the
//! items above or below, and output that arrives does not move what the user is reading.

use pi::ratatui_core::buffer::Buffer;
use pi::ratatui_core::layout::Rect;

use super::item::Kind;
use super::selection::Selection;
use super::{Painter, Transcript};
use crate::tui::text::MARGIN;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot {
    pub item: usize,
    pub row: usize,
}

#[derive(Clone, Copy)]
pub enum Scroll {
    Rows(isize),
    Pages(isize),
    PreviousPrompt,
    NextPrompt,
    Top,
    Bottom,
}

#[derive(Default)]
pub struct Viewport {
    /// The first visible row, or `None` to follow the end.
    top: Option<Spot>,
    /// Applied in the next frame, when the size is known.
    asked: Vec<Scroll>,
    /// The rows of the last frame.
    pub(super) shown: Vec<Spot>,
    pub(super) selection: Option<Selection>,
}

impl Viewport {
    pub fn scroll(&mut self, scroll: Scroll) {
        self.asked.push(scroll);
    }

    pub fn is_scrolled(&self) -> bool {
        self.top.is_some()
    }
}

impl Transcript {
    pub fn draw(&mut self, buffer: &mut Buffer, area: Rect, painter: &Painter) {
        let end = Spot {
            item: self.items.len(),
            row: 0,
        };
        let lowest = self.moved(end, -(area.height as isize), painter);
        let mut top = self.viewport.top.unwrap_or(lowest).min(lowest);
        for scroll in std::mem::take(&mut self.viewport.asked) {
            let is_prompt = |item: &usize| matches!(self.items[*item].kind, Kind::Prompt(_));
            let start_of = |item| Spot { item, row: 0 };
            let page = (area.height as isize - 2).max(1);
            top = lowest.min(match scroll {
                Scroll::Rows(rows) => self.moved(top, rows, painter),
                Scroll::Pages(pages) => self.moved(top, pages * page, painter),
                Scroll::PreviousPrompt => (0..top.item + top.row.min(1))
                    .rfind(is_prompt)
                    .map_or(Spot::default(), start_of),
                Scroll::NextPrompt => (top.item + 1..end.item)
                    .find(is_prompt)
                    .map_or(end, start_of),
                Scroll::Top => Spot::default(),
                Scroll::Bottom => end,
            });
        }
        // The item may have fewer rows by now.
        if let Some(item) = self.items.get_mut(top.item) {
            top.row = top
                .row
                .min(item.lay_out(self.look, painter).saturating_sub(1));
        }
        self.viewport.top = Some(top).filter(|top| *top < lowest);

        self.viewport.shown.clear();
        for (index, item) in self.items.iter_mut().enumerate().skip(top.item) {
            let (y, first) = (
                self.viewport.shown.len() as u16,
                if index == top.item { top.row } else { 0 },
            );
            if y == area.height {
                break;
            }
            for (row, y) in (first..item.lay_out(self.look, painter)).zip(y..area.height) {
                item.row(row).map(|line| {
                    buffer.set_line(MARGIN, y, line, area.width.saturating_sub(MARGIN))
                });
                self.viewport.shown.push(Spot { item: index, row });
            }
        }
        self.viewport.mark_selection(buffer);
    }

    /// The spot that is this many rows below `from`, as far as there are rows.
    fn moved(&mut self, from: Spot, rows: isize, painter: &Painter) -> Spot {
        let (mut item, mut row) = (from.item, from.row as isize + rows);
        while row < 0 && item > 0 {
            item -= 1;
            row += self.items[item].lay_out(self.look, painter) as isize;
        }
        while let Some(count) = self
            .items
            .get_mut(item)
            .map(|item| item.lay_out(self.look, painter) as isize)
            && row >= count
        {
            (item, row) = (item + 1, row - count);
        }
        Spot {
            item,
            row: row.max(0) as usize,
        }
    }
}
