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
    pub fn of(component: &mut (impl Interactive + ?Sized), view: &View) -> Self {
        let lines = super::fit(component.render(view), view);
        Self {
            cursor: component
                .cursor()
                .filter(|cursor| usize::from(cursor.y) < lines.len()),
            lines,
        }
    }

    pub fn append(&mut self, below: Self) {
        let moved = below.cursor.map(|cursor| {
            Position::new(cursor.x, cursor.y.saturating_add(self.lines.len() as u16))
        });
        self.cursor = moved.or(self.cursor);
        self.lines.extend(below.lines);
    }

    pub fn drop_first(&mut self, count: usize) {
        self.lines.drain(..count);
        self.cursor = self
            .cursor
            .and_then(|cursor| Some(Position::new(cursor.x, cursor.y.checked_sub(count as u16)?)));
    }

    /// Draws as much as fits, and gives the cursor's place on the screen.
    pub fn draw(&self, buffer: &mut Buffer, corner: Position) -> Option<Position> {
        for (line, y) in self.lines.iter().zip(corner.y..buffer.area.height) {
            buffer.set_line(
                corner.x,
                y,
                line,
                buffer.area.width.saturating_sub(corner.x),
            );
        }
        self.cursor.map(|cursor| {
            Position::new(
                corner.x.saturating_add(cursor.x),
                corner.y.saturating_add(cursor.y),
            )
        })
    }
}
