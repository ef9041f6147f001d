//! A Markdown table, aligned by display width.

use pi::ui::{Line, Role, Span, View};
use pulldown_cmark::Alignment;

const GAP: &str = "  ";

pub struct Table {
    pub alignments: Vec<Alignment>,
    /// The heading, and then the others.
    pub rows: Vec<Vec<Line<'static>>>,
}

impl Table {
    pub fn render(self, room: u16, view: &View) -> Vec<Line<'static>> {
        let widths = self.widths(room.into());
        let mut lines = Vec::new();
        for (index, row) in self.rows.into_iter().enumerate() {
            let wrapped = row
                .into_iter()
                .zip(&widths)
                .map(|(cell, width)| super::wrap(cell, *width as u16).into_iter());
            let mut wrapped: Vec<_> = wrapped.collect();
            while wrapped.iter().any(|cell| cell.len() > 0) {
                let cells = wrapped.iter_mut().zip(&widths).zip(&self.alignments);
                let spans = cells.flat_map(|((cell, width), alignment)| {
                    align(cell.next().unwrap_or_default(), *width, *alignment)
                });
                lines.push(spans.skip(1).collect());
            }
            if index == 0 {
                let rules: Vec<_> = widths.iter().map(|width| "─".repeat(*width)).collect();
                lines.push(view.span(Role::BorderMuted, rules.join(GAP)).into());
            }
        }
        lines
    }

    /// Narrow columns get what they want, and the wide ones share the rest.
    fn widths(&self, room: usize) -> Vec<usize> {
        let wanted = |column: usize| {
            self.rows
                .iter()
                .filter_map(|row| row.get(column))
                .map(super::width)
                .max()
                .unwrap_or(0)
        };
        let mut widths: Vec<_> = (0..self.alignments.len()).map(wanted).collect();
        let mut by_width: Vec<_> = widths.iter_mut().collect();
        by_width.sort();
        let (mut left, count) = (
            (room + GAP.len()).saturating_sub(GAP.len() * by_width.len()),
            by_width.len(),
        );
        for (index, width) in by_width.into_iter().enumerate() {
            *width = (*width).min((left / (count - index)).max(2));
            left = left.saturating_sub(*width);
        }
        widths
    }
}

/// A gap, and the cell.
fn align(
    cell: Line<'static>,
    width: usize,
    alignment: Alignment,
) -> impl Iterator<Item = Span<'static>> {
    let spare = width.saturating_sub(super::width(&cell));
    let before = match alignment {
        Alignment::Right => spare,
        Alignment::Center => spare / 2,
        Alignment::Left | Alignment::None => 0,
    };
    [GAP.into(), " ".repeat(before).into()]
        .into_iter()
        .chain(cell.spans)
        .chain([" ".repeat(spare - before).into()])
}
