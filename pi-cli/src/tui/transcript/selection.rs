//! Selecting text with the mouse.

use std::ops::Range;

use pi::ratatui_core::buffer::Buffer;
use pi::ui::Style;
use unicode_segmentation::UnicodeSegmentation;

use super::Transcript;
use super::viewport::{Scroll, Spot, Viewport};
use crate::tui::text::{MARGIN, cells};

/// Where the button went down and where the pointer is, each as a row and a column within it.
pub struct Selection([(Spot, usize); 2]);

impl Selection {
    fn ends(&self) -> Option<[(Spot, usize); 2]> {
        let [anchor, head] = self.0;
        (anchor != head).then(|| [anchor.min(head), anchor.max(head)])
    }

    fn columns(&self, row: Spot) -> Option<Range<usize>> {
        let [(first, from), (last, to)] = self.ends()?;
        (first..=last).contains(&row).then_some(
            if row == first { from } else { 0 }..if row == last { to + 1 } else { usize::MAX },
        )
    }
}

impl Viewport {
    pub fn begin_selection(&mut self, x: u16, y: u16) {
        self.selection = self
            .shown
            .get(usize::from(y))
            .map(|row| Selection([(*row, x.saturating_sub(MARGIN).into()); 2]));
    }

    /// Dragging past an edge scrolls.
    pub fn extend_selection(&mut self, x: u16, y: u16) {
        let (Some(Selection([_, head])), Some(last)) = (&mut self.selection, self.shown.last())
        else {
            return;
        };
        let row = self.shown.get(usize::from(y));
        *head = row.map_or((*last, u16::MAX.into()), |row| {
            (*row, x.saturating_sub(MARGIN).into())
        });
        let rows = isize::from(row.is_none()) - isize::from(y == 0);
        self.scroll(Scroll::Rows(rows));
    }

    pub fn clear_selection(&mut self) {
        self.selection = None;
    }

    pub(super) fn mark_selection(&self, buffer: &mut Buffer) {
        let Some(selection) = &self.selection else {
            return;
        };
        for (columns, y) in self
            .shown
            .iter()
            .zip(0..)
            .filter_map(|(row, y)| Some((selection.columns(*row)?, y)))
        {
            for x in
                (MARGIN..buffer.area.width).filter(|x| columns.contains(&usize::from(x - MARGIN)))
            {
                buffer[(x, y)].set_style(Style::new().reversed());
            }
        }
    }
}

impl Transcript {
    pub fn selected_text(&self) -> Option<String> {
        let selection = self.viewport.selection.as_ref()?;
        let [(first, _), (last, _)] = selection.ends()?;
        let items = self
            .items
            .iter()
            .enumerate()
            .take(last.item + 1)
            .skip(first.item);
        let rows = items.flat_map(|(index, item)| {
            (0..item.row_count()).map(move |row| (Spot { item: index, row }, item.row(row)))
        });
        let texts = rows.filter_map(|(spot, line)| {
            let (columns, text, mut column) = (
                selection.columns(spot)?,
                line.map(ToString::to_string).unwrap_or_default(),
                0,
            );
            let within = text.graphemes(true).filter(|grapheme| {
                let start = column;
                column += cells(grapheme);
                start < columns.end && column > columns.start
            });
            Some(within.collect::<String>().trim_end().to_owned())
        });
        Some(texts.collect::<Vec<_>>().join("\n"))
    }
}
