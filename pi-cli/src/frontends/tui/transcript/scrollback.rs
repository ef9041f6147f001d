//! For the regular mode: which rows have left the screen for the terminal's own scrollback.

use pi::ui::Line;

use super::viewport::RowPosition;
use super::{Painter, Transcript};

impl Transcript {
    pub fn print_anew(&mut self) {
        self.unprinted = RowPosition::default();
    }

    /// Takes the rows that no longer fit in `room`, and also returns how many are left to show.
    ///
    /// A row in the scrollback cannot be changed. So while the agent `is_busy`, a call that has no result
    /// yet is held back, with all that follows it.
    pub fn take_overflow(
        &mut self,
        room: usize,
        is_busy: bool,
        painter: &Painter,
    ) -> (Vec<Line<'static>>, usize) {
        let mut positions = Vec::new();
        let mut final_count = None;
        for (index, item) in self.items.iter_mut().enumerate().skip(self.unprinted.item) {
            if is_busy && item.kind.is_running() {
                final_count.get_or_insert(positions.len());
            }
            let first = if index == self.unprinted.item {
                self.unprinted.row
            } else {
                0
            };
            positions.extend(
                (first..item.lay_out(self.appearance, painter))
                    .map(|row| RowPosition { item: index, row }),
            );
        }
        let count = positions
            .len()
            .saturating_sub(room)
            .min(final_count.unwrap_or(usize::MAX));
        let mut lines = Vec::new();
        for position in &positions[..count] {
            lines.push(
                self.items[position.item]
                    .row(position.row)
                    .cloned()
                    .unwrap_or_default(),
            );
            self.unprinted = RowPosition {
                row: position.row + 1,
                ..*position
            };
        }
        (lines, room.min(positions.len() - count))
    }
}
