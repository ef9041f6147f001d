//! The regular mode's output. The frame is printed below whatever the terminal shows, and is redrawn
//! with relative moves, so rows that leave at the top go to the terminal's own scrollback.

use std::io::{self, Write};

use crossterm::terminal::{Clear, ClearType};
use crossterm::{cursor, queue};
use pi::ratatui_core::buffer::Buffer;
use pi::ratatui_core::layout::Size;
use pi::ui::{Color, Line, Span, layout};

use super::draw::{Frame, MARGIN};
use super::terminal::write_line;

#[derive(Default)]
pub struct Inline {
    /// The rows of the last frame.
    shown: Vec<Line<'static>>,
    /// Which of them the cursor is in.
    cursor_row: usize,
    /// The screen's size, and whether tools' output was expanded.
    layout: Option<(Size, bool)>,
}

impl Inline {
    /// Returns whether the conversation has to be printed anew, and then clears the scrollback for it.
    /// Rows there cannot be changed, and a resize moves parts of the last frame among them.
    pub fn clear_if_outdated(
        &mut self,
        size: Size,
        is_expanded: bool,
        out: &mut impl Write,
    ) -> io::Result<bool> {
        let layout = (size, is_expanded);
        if self.layout.replace(layout).is_none_or(|old| old == layout) {
            return Ok(false);
        }
        queue!(
            out,
            Clear(ClearType::All),
            cursor::MoveTo(0, 0),
            Clear(ClearType::Purge)
        )?;
        self.shown.clear();
        self.cursor_row = 0;
        Ok(true)
    }

    pub fn draw(&mut self, buffer: &Buffer, frame: Frame, out: &mut impl Write) -> io::Result<()> {
        let overflow_count = frame.overflow.len();
        let margin = || Span::raw(" ".repeat(MARGIN.into()));
        let mut lines: Vec<_> = frame
            .overflow
            .into_iter()
            .map(|line| layout::prefixed(margin(), line))
            .collect();
        lines.extend((0..frame.height).map(|y| row_of(buffer, y)));

        queue!(out, cursor::Hide)?;
        self.move_up_to(0, out)?;
        for (index, line) in lines.iter().enumerate() {
            // At the bottom of the screen a line feed scrolls, and elsewhere it only moves down.
            if index > 0 {
                out.write_all(b"\r\n")?;
            }
            if self.shown.get(index) != Some(line) {
                queue!(out, Clear(ClearType::CurrentLine))?;
                write_line(out, line)?;
            }
        }
        if self.shown.len() > lines.len() {
            queue!(
                out,
                cursor::MoveToNextLine(1),
                Clear(ClearType::FromCursorDown),
                cursor::MoveUp(1)
            )?;
        }
        self.shown = lines.split_off(overflow_count);
        self.cursor_row = self.shown.len().saturating_sub(1);
        if let Some(position) = frame.cursor {
            self.move_up_to(position.y.into(), out)?;
            queue!(out, cursor::MoveToColumn(position.x), cursor::Show)?;
        }
        Ok(())
    }

    /// Removes the frame, and leaves the cursor where it began.
    pub fn erase(&mut self, out: &mut impl Write) -> io::Result<()> {
        self.move_up_to(0, out)?;
        self.shown.clear();
        queue!(out, Clear(ClearType::FromCursorDown))
    }

    fn move_up_to(&mut self, row: usize, out: &mut impl Write) -> io::Result<()> {
        // To a terminal, a move by no rows means one.
        if self.cursor_row > row {
            queue!(out, cursor::MoveUp((self.cursor_row - row) as u16))?;
        }
        self.cursor_row = self.cursor_row.min(row);
        out.write_all(b"\r")
    }
}

/// Without the blank cells at its end, which the user would copy.
fn row_of(buffer: &Buffer, y: u16) -> Line<'static> {
    let is_used = |x: &u16| buffer[(*x, y)].symbol() != " " || buffer[(*x, y)].bg != Color::Reset;
    let end = (0..buffer.area.width)
        .rfind(is_used)
        .map_or(0, |last| last + 1);
    let mut line = Line::default();
    let mut x = 0;
    while x < end {
        let cell = &buffer[(x, y)];
        match line.spans.last_mut() {
            Some(span) if span.style == cell.style() => {
                span.content.to_mut().push_str(cell.symbol())
            }
            _ => line.push_span(Span::styled(cell.symbol().to_owned(), cell.style())),
        }
        // A wide character also covers the cells after its own.
        x += layout::cells(cell.symbol()).max(1) as u16;
    }
    line
}
