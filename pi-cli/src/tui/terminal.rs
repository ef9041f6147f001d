//! Taking the terminal over, and giving it back whatever happens.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use crossterm::event::{
    DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
    KeyboardEnhancementFlags, PopKeyboardEnhancementFlags, PushKeyboardEnhancementFlags,
};
use crossterm::style::{ContentStyle, PrintStyledContent, ResetColor};
use crossterm::terminal::{
    BeginSynchronizedUpdate, Clear, ClearType, EndSynchronizedUpdate, EnterAlternateScreen,
    LeaveAlternateScreen,
};
use crossterm::{cursor, execute, queue};
use parking_lot::Mutex;
use pi::ratatui_core::buffer::Buffer;
use pi::ratatui_core::terminal::Terminal;
use pi::ui::{Line, Position};
use ratatui_crossterm::{CrosstermBackend, IntoCrossterm};

use crate::platform::Diversion;

/// The terminal while it is ours. This is global because the thread that hears signals may have to
/// give it back.
static TAKEN: Mutex<Option<(File, Diversion)>> = Mutex::new(None);

pub fn is_taken() -> bool {
    TAKEN.lock().is_some()
}

/// Gives the terminal back, if it is ours. Errors are dropped: there is nowhere to show them, and
/// each step is worth trying.
pub fn restore() {
    let mut taken = TAKEN.lock();
    if let Some((mut tty, _diversion)) = taken.take() {
        let _ = execute!(tty, PopKeyboardEnhancementFlags);
        let _ = execute!(
            tty,
            EndSynchronizedUpdate,
            DisableMouseCapture,
            DisableBracketedPaste,
            ResetColor,
            LeaveAlternateScreen,
            cursor::Show
        );
        let _ = crossterm::terminal::disable_raw_mode();
    }
}

/// The full screen. Dropping it gives the terminal back.
pub struct Screen(Terminal<CrosstermBackend<BufWriter<File>>>);

impl Screen {
    /// `on_stray` gets what anything else in the process prints meanwhile.
    pub fn take(mut tty: &File, on_stray: impl FnMut(String) + Send + 'static) -> io::Result<Self> {
        let screen = Self(Terminal::new(CrosstermBackend::new(
            BufWriter::with_capacity(64 << 10, tty.try_clone()?),
        ))?);
        *TAKEN.lock() = Some((tty.try_clone()?, Diversion::begin(on_stray)?));
        crossterm::terminal::enable_raw_mode()?;
        execute!(
            tty,
            EnterAlternateScreen,
            Clear(ClearType::All),
            EnableBracketedPaste,
            EnableMouseCapture
        )?;
        // It tells shift+enter from enter. Asking whether the terminal knows it would cost a round
        // trip.
        let _ = execute!(
            tty,
            PushKeyboardEnhancementFlags(KeyboardEnhancementFlags::DISAMBIGUATE_ESCAPE_CODES)
        );
        Ok(screen)
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut Buffer) -> Option<Position>) -> io::Result<()> {
        queue!(self.0.backend_mut(), BeginSynchronizedUpdate)?;
        self.0.draw(|frame| {
            draw(frame.buffer_mut())
                .into_iter()
                .for_each(|cursor| frame.set_cursor_position(cursor))
        })?;
        execute!(self.0.backend_mut(), EndSynchronizedUpdate)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = self.0.backend_mut().flush();
        restore();
    }
}

/// Writes lines to the terminal's usual screen.
pub fn print(tty: &File, lines: impl Iterator<Item = Line<'static>>) -> io::Result<()> {
    let mut out = BufWriter::new(tty);
    for line in lines {
        for span in line.spans {
            let style: ContentStyle = span.style.into_crossterm();
            queue!(
                out,
                PrintStyledContent(style.apply(pi::text::printable(&span.content)))
            )?;
        }
        out.write_all(b"\n")?;
    }
    out.flush()
}
