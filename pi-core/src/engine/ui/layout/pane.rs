//! Lines that may have the cursor in them.

use ratatui_core::buffer::Buffer;

use crate::engine::ui::{Interactive, Line, Position, View};

/// Lines with a cursor, for a component that stacks others and has to say where the cursor ends up.
#[derive(Debug, Default)]
pub struct Pane {
    /// The lines.
    pub lines: Vec<Line<'static>>,
    /// Where the cursor is within them.
    pub cursor: Option<Position>,
}

impl From<Vec<Line<'static>>> for Pane {
    fn from(lines: Vec<Line<'static>>) -> Self {
        Self {
            lines,
            cursor: None,
        }
    }
}

impl Pane {
    /// Renders a component within its view. The cursor is dropped if its line was cut off.
    pub fn from_component(component: &mut (impl Interactive + ?Sized), view: &View) -> Self {
        let lines = super::fit(component.render(view), view);
        let cursor = component
            .cursor()
            .filter(|cursor| usize::from(cursor.y) < lines.len());
        Self { lines, cursor }
    }

    /// Adds lines at the end. Their cursor, if they have one, replaces this one's.
    pub fn append(&mut self, below: Self) {
        if let Some(cursor) = below.cursor {
            let y = cursor.y.saturating_add(self.lines.len() as u16);
            self.cursor = Some(Position::new(cursor.x, y));
        }
        self.lines.extend(below.lines);
    }

    /// Removes up to `count` lines from the top.
    pub fn drop_first(&mut self, count: usize) {
        let count = count.min(self.lines.len());
        self.lines.drain(..count);
        if let Some(cursor) = self.cursor {
            let y = cursor.y.checked_sub(count as u16);
            self.cursor = y.map(|y| Position::new(cursor.x, y));
        }
    }

    /// Draws as much as fits, and returns the cursor's position on the screen.
    pub fn draw(&self, buffer: &mut Buffer, corner: Position) -> Option<Position> {
        let width = buffer.area.width.saturating_sub(corner.x);
        for (line, y) in self.lines.iter().zip(corner.y..buffer.area.height) {
            buffer.set_line(corner.x, y, line, width);
        }
        let cursor = self.cursor?;
        let x = corner.x.saturating_add(cursor.x);
        let y = corner.y.saturating_add(cursor.y);
        Some(Position::new(x, y))
    }
}
