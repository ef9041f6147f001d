//! Lines that may have the cursor in them.

use pi::ratatui_core::buffer::Buffer;
use pi::ui::{Interactive, Line, Position, View};

#[derive(Default)]
pub struct Pane {
    pub lines: Vec<Line<'static>>,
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

    pub fn append(&mut self, below: Self) {
        if let Some(cursor) = below.cursor {
            let y = cursor.y.saturating_add(self.lines.len() as u16);
            self.cursor = Some(Position::new(cursor.x, y));
        }
        self.lines.extend(below.lines);
    }

    pub fn drop_first(&mut self, count: usize) {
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
