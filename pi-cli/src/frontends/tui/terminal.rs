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

use crate::platform::OutputCapture;

/// The terminal while it is ours. This is global because the thread that hears signals may have to
/// give it back.
static TAKEN: Mutex<Option<(File, OutputCapture)>> = Mutex::new(None);

/// This holds a usual frame, so that it reaches the terminal in one write.
const FRAME_BUFFER_BYTES: usize = 64 << 10;

pub fn is_taken() -> bool {
    TAKEN.lock().is_some()
}

/// Gives the terminal back, if it is ours. Errors are dropped: there is nowhere to show them, and
/// each step is worth trying.
pub fn restore() {
    // The lock is held to the end, so that another thread cannot exit with the terminal half
    // restored.
    let mut taken = TAKEN.lock();
    if let Some((mut tty, _capture)) = taken.take() {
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
pub struct Screen {
    terminal: Terminal<CrosstermBackend<BufWriter<File>>>,
    reports_releases: bool,
}

impl Screen {
    /// `on_stray` gets what anything else in the process prints meanwhile.
    pub fn take(mut tty: &File, on_stray: impl FnMut(String) + Send + 'static) -> io::Result<Self> {
        let writer = BufWriter::with_capacity(FRAME_BUFFER_BYTES, tty.try_clone()?);
        let terminal = Terminal::new(CrosstermBackend::new(writer))?;
        // This comes first, so that its `drop` restores the terminal if a later step fails.
        let screen = Self {
            terminal,
            reports_releases: false,
        };
        let capture = OutputCapture::begin(on_stray)?;
        *TAKEN.lock() = Some((tty.try_clone()?, capture));
        crossterm::terminal::enable_raw_mode()?;
        execute!(
            tty,
            EnterAlternateScreen,
            Clear(ClearType::All),
            EnableBracketedPaste,
            EnableMouseCapture
        )?;
        // The kitty protocol tells shift+enter from enter. It is turned on without asking whether
        // the terminal knows it, because that would cost a round trip.
        let _ = execute!(
            tty,
            PushKeyboardEnhancementFlags(KeyboardEnhancementFlags::DISAMBIGUATE_ESCAPE_CODES)
        );
        Ok(screen)
    }

    /// Has a terminal with the kitty protocol report the release of keys, or stop that.
    pub fn report_releases(&mut self, is_wanted: bool) {
        if self.reports_releases == is_wanted {
            return;
        }
        self.reports_releases = is_wanted;
        let mut flags = KeyboardEnhancementFlags::DISAMBIGUATE_ESCAPE_CODES;
        flags.set(KeyboardEnhancementFlags::REPORT_EVENT_TYPES, is_wanted);
        let _ = execute!(
            self.terminal.backend_mut(),
            PopKeyboardEnhancementFlags,
            PushKeyboardEnhancementFlags(flags)
        );
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut Buffer) -> Option<Position>) -> io::Result<()> {
        queue!(self.terminal.backend_mut(), BeginSynchronizedUpdate)?;
        self.terminal.draw(|frame| {
            if let Some(cursor) = draw(frame.buffer_mut()) {
                frame.set_cursor_position(cursor);
            }
        })?;
        execute!(self.terminal.backend_mut(), EndSynchronizedUpdate)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = self.terminal.backend_mut().flush();
        restore();
    }
}

/// Writes lines to the terminal's usual screen.
pub fn print(tty: &File, lines: impl IntoIterator<Item = Line<'static>>) -> io::Result<()> {
    let mut out = BufWriter::new(tty);
    for line in lines {
        for span in line.spans {
            let style: ContentStyle = span.style.into_crossterm();
            let text = pi::text::printable(&span.content);
            queue!(out, PrintStyledContent(style.apply(text)))?;
        }
        out.write_all(b"\n")?;
    }
    out.flush()
}
