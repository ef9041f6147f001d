//! Taking the terminal over, and giving it back whatever happens.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use crossterm::event::{
    DisableBracketedPaste, DisableFocusChange, DisableMouseCapture, EnableBracketedPaste,
    EnableFocusChange, EnableMouseCapture, KeyboardEnhancementFlags, PopKeyboardEnhancementFlags,
    PushKeyboardEnhancementFlags,
};
use crossterm::style::{ContentStyle, PrintStyledContent, ResetColor};
use crossterm::terminal::{
    BeginSynchronizedUpdate, Clear, ClearType, EndSynchronizedUpdate, EnterAlternateScreen,
    LeaveAlternateScreen,
};
use crossterm::{cursor, execute, queue};
use parking_lot::Mutex;
use pi::ratatui_core::buffer::Buffer;
use pi::ratatui_core::layout::Rect;
use pi::ratatui_core::terminal::Terminal;
use pi::ui::Line;
use ratatui_crossterm::{CrosstermBackend, IntoCrossterm};

use super::TuiMode;
use super::app::App;
use super::graphics::{Graphics, Protocol};
use super::inline::Inline;
use crate::platform::OutputCapture;

/// These put the window's title on the terminal's stack, and take it back.
const PUSH_TITLE: &[u8] = b"\x1b[22;0t";
const POP_TITLE: &[u8] = b"\x1b[23;0t";

/// The terminal while it is ours. This is global because the thread that hears signals may have to
/// give it back.
static TAKEN: Mutex<Option<(File, TuiMode, OutputCapture)>> = Mutex::new(None);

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
    if let Some((mut tty, mode, _capture)) = taken.take() {
        let _ = execute!(tty, PopKeyboardEnhancementFlags);
        let _ = tty.write_all(POP_TITLE);
        let _ = execute!(
            tty,
            EndSynchronizedUpdate,
            DisableFocusChange,
            DisableBracketedPaste,
            ResetColor
        );
        if mode == TuiMode::Fullscreen {
            let _ = execute!(tty, DisableMouseCapture, LeaveAlternateScreen);
        }
        let _ = execute!(tty, cursor::Show);
        let _ = crossterm::terminal::disable_raw_mode();
    }
}

/// The terminal while it is ours. Dropping it gives the terminal back.
pub struct Screen {
    terminal: Terminal<CrosstermBackend<BufWriter<File>>>,
    pub mode: TuiMode,
    inline: Inline,
    pub graphics: Graphics,
    reports_releases: bool,
}

impl Screen {
    /// `on_stray` gets what anything else in the process prints meanwhile.
    pub fn take(
        mut tty: &File,
        mode: TuiMode,
        on_stray: impl FnMut(String) + Send + 'static,
    ) -> io::Result<Self> {
        let writer = BufWriter::with_capacity(FRAME_BUFFER_BYTES, tty.try_clone()?);
        let terminal = Terminal::new(CrosstermBackend::new(writer))?;
        // This comes first, so that its `drop` restores the terminal if a later step fails.
        let screen = Self {
            terminal,
            mode,
            inline: Inline::default(),
            graphics: Graphics::default(),
            reports_releases: false,
        };
        let capture = OutputCapture::begin(on_stray)?;
        *TAKEN.lock() = Some((tty.try_clone()?, mode, capture));
        crossterm::terminal::enable_raw_mode()?;
        if mode == TuiMode::Fullscreen {
            execute!(
                tty,
                EnterAlternateScreen,
                Clear(ClearType::All),
                EnableMouseCapture
            )?;
        }
        tty.write_all(PUSH_TITLE)?;
        execute!(tty, EnableBracketedPaste, EnableFocusChange)?;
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

    pub fn draw(&mut self, app: &mut App) -> io::Result<()> {
        queue!(self.terminal.backend_mut(), BeginSynchronizedUpdate)?;
        if self.mode == TuiMode::Regular {
            let size = self.terminal.size()?;
            if self.inline.clear_if_outdated(
                size,
                app.transcript.is_expanded(),
                self.terminal.backend_mut(),
            )? {
                app.transcript.print_anew();
            }
            let mut buffer = Buffer::empty(Rect::from(size));
            let frame = app.draw(&mut buffer);
            self.inline
                .draw(&buffer, frame, self.terminal.backend_mut())?;
        } else {
            self.draw_cells(app)?;
            self.draw_pictures(app)?;
        }
        execute!(self.terminal.backend_mut(), EndSynchronizedUpdate)
    }

    fn draw_cells(&mut self, app: &mut App) -> io::Result<()> {
        self.terminal.draw(|frame| {
            if let Some(cursor) = app.draw(frame.buffer_mut()).cursor {
                frame.set_cursor_position(cursor);
            }
        })?;
        Ok(())
    }

    fn draw_pictures(&mut self, app: &mut App) -> io::Result<()> {
        if self.graphics.follow(
            &app.transcript.viewport.pictures,
            self.terminal.backend_mut(),
        )? {
            // The terminal is blank after this, and so is the buffer that the next frame is compared with.
            queue!(self.terminal.backend_mut(), Clear(ClearType::All))?;
            self.terminal.swap_buffers();
            self.draw_cells(app)?;
        }
        if self.graphics.due.is_some() {
            match Protocol::detect(&app.preferences.image_protocol()) {
                Some(protocol) => self
                    .graphics
                    .send_if_due(protocol, self.terminal.backend_mut())?,
                None => self.graphics.due = None,
            }
        }
        Ok(())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = self.graphics.follow(&[], self.terminal.backend_mut());
        if self.mode == TuiMode::Regular {
            let _ = self.inline.erase(self.terminal.backend_mut());
        }
        let _ = self.terminal.backend_mut().flush();
        restore();
    }
}

/// Writes lines to the terminal's usual screen.
pub fn print(tty: &File, lines: impl IntoIterator<Item = Line<'static>>) -> io::Result<()> {
    let mut out = BufWriter::new(tty);
    for line in lines {
        write_line(&mut out, &line)?;
        out.write_all(b"\n")?;
    }
    out.flush()
}

pub fn write_line(out: &mut impl Write, line: &Line) -> io::Result<()> {
    for span in &line.spans {
        let mut style: ContentStyle = line.style.patch(span.style).into_crossterm();
        if super::theme::is_colourless() {
            style.foreground_color = None;
            style.background_color = None;
        }
        queue!(
            out,
            PrintStyledContent(style.apply(pi::text::printable(&span.content)))
        )?;
    }
    Ok(())
}
