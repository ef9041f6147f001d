//! A Markdown table, aligned by display width.

use pulldown_cmark::Alignment;

use crate::engine::ui::{Line, Role, View, layout};

const GAP: &str = "  ";
/// A column is not narrowed below this, which is the width of a wide character.
const MIN_COLUMN_WIDTH: usize = 2;

pub struct Table {
    pub alignments: Vec<Alignment>,
    /// The cells of the heading, and then of the other rows.
    pub rows: Vec<Vec<Line<'static>>>,
}

impl Table {
    pub fn render(self, room: u16, view: &View) -> Vec<Line<'static>> {
        let widths = self.column_widths(room.into());
        let mut lines = Vec::new();
        for (index, cells) in self.rows.into_iter().enumerate() {
            lines.extend(render_row(cells, &widths, &self.alignments));
            if index == 0 {
                let rules: Vec<_> = widths.iter().map(|width| "─".repeat(*width)).collect();
                lines.push(view.span(Role::BorderMuted, rules.join(GAP)).into());
            }
        }
        lines
    }

    /// Narrow columns get the width of their content, and the wide ones share the rest equally.
    fn column_widths(&self, room: usize) -> Vec<usize> {
        let count = self.alignments.len();
        let mut widths = vec![0; count];
        for row in &self.rows {
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = layout::width(cell).max(*width);
            }
        }

        let gaps = GAP.len() * count.saturating_sub(1);
        let mut room_left = room.saturating_sub(gaps);
        let mut narrowest_first: Vec<_> = widths.iter_mut().collect();
        narrowest_first.sort();
        for (index, width) in narrowest_first.into_iter().enumerate() {
            let columns_left = count - index;
            let share = (room_left / columns_left).max(MIN_COLUMN_WIDTH);
            *width = share.min(*width);
            room_left = room_left.saturating_sub(*width);
        }
        widths
    }
}

/// Renders one row of the table. It takes as many lines as its tallest cell.
fn render_row(
    cells: Vec<Line<'static>>,
    widths: &[usize],
    alignments: &[Alignment],
) -> Vec<Line<'static>> {
    let mut wrapped = Vec::new();
    for (cell, width) in cells.into_iter().zip(widths) {
        wrapped.push(layout::wrap(cell, *width as u16));
    }
    let height = wrapped.iter().map(Vec::len).max().unwrap_or_default();

    let mut lines = vec![Line::default(); height];
    for (column, mut cell_lines) in wrapped.into_iter().enumerate() {
        cell_lines.resize(height, Line::default());
        for (line, cell_line) in lines.iter_mut().zip(cell_lines) {
            if column > 0 {
                line.push_span(GAP);
            }
            push_aligned(line, cell_line, widths[column], alignments[column]);
        }
    }
    lines
}

/// Adds `content` to `line`, padded with spaces to `width`.
fn push_aligned(
    line: &mut Line<'static>,
    content: Line<'static>,
    width: usize,
    alignment: Alignment,
) {
    let spare = width.saturating_sub(layout::width(&content));
    let before = match alignment {
        Alignment::Right => spare,
        Alignment::Center => spare / 2,
        Alignment::Left | Alignment::None => 0,
    };
    line.push_span(" ".repeat(before));
    line.extend(content.spans);
    line.push_span(" ".repeat(spare - before));
}
