//! A binary in a pseudo-terminal, and the screen that an emulator makes of its output.

use std::io::{Read, Write};
use std::sync::Arc;

use parking_lot::Mutex;
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};

use crate::world::World;
use crate::{TIMEOUT, eventually, within};

/// The terminal. Its program is killed when it is dropped.
pub struct Terminal {
    /// The program.
    pub child: Box<dyn Child + Send + Sync>,
    /// How long to wait for a frame.
    pub timeout: std::time::Duration,
    pty: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    received: Arc<Mutex<Received>>,
}

const COLUMNS: u16 = 80;
const ROWS: u16 = 30;
const SCROLLBACK_ROWS: usize = 100;

/// The program's output so far.
struct Received {
    emulator: vt100::Parser,
    bytes: Vec<u8>,
    /// Whether the program has ended, so that there is nothing more to wait for.
    has_ended: bool,
}

impl Received {
    /// Whether a frame has begun and not ended. The program marks each as a synchronised update.
    fn is_within_frame(&self) -> bool {
        const BEGIN: &[u8] = b"\x1b[?2026h";
        const END: &[u8] = b"\x1b[?2026l";
        let mut codes = self.bytes.windows(BEGIN.len());
        let last_mark = codes.rfind(|code| *code == BEGIN || *code == END);
        last_mark == Some(BEGIN)
    }
}

fn size(cols: u16, rows: u16) -> PtySize {
    PtySize {
        rows,
        cols,
        ..PtySize::default()
    }
}

fn positive(count: u16) -> std::num::NonZeroU16 {
    count.try_into().expect("a size above 0")
}

impl Terminal {
    /// Starts the world's binary at 80 by 30, and waits for the footer.
    pub fn start(world: &World, arguments: &[&str]) -> Self {
        let terminal = Self::spawn(world, arguments, &[]);
        terminal.expect("% of ");
        terminal
    }

    /// Starts the world's binary with more variables in its environment.
    pub fn spawn(world: &World, arguments: &[&str], variables: &[(&str, &str)]) -> Self {
        let pair = portable_pty::native_pty_system()
            .openpty(size(COLUMNS, ROWS))
            .expect("a terminal");
        let mut command = CommandBuilder::new(&world.binary);
        command.args(arguments);
        command.cwd(&world.cwd);
        command.env_clear();
        for (name, value) in world.environment() {
            command.env(name, value);
        }
        for (name, value) in variables {
            command.env(name, value);
        }
        let child = pair
            .slave
            .spawn_command(command)
            .expect("the binary to start");

        let received = Arc::new(Mutex::new(Received {
            emulator: vt100::Parser::new(positive(ROWS), positive(COLUMNS), SCROLLBACK_ROWS),
            bytes: Vec::new(),
            has_ended: false,
        }));
        let mut output = pair.master.try_clone_reader().expect("a reader");
        let shared = received.clone();
        std::thread::spawn(move || {
            let mut piece = [0; 64 << 10];
            while let Ok(count) = output.read(&mut piece)
                && count > 0
            {
                let mut received = shared.lock();
                received.emulator.process(&piece[..count]);
                received.bytes.extend_from_slice(&piece[..count]);
            }
            shared.lock().has_ended = true;
        });
        Self {
            child,
            timeout: TIMEOUT,
            keyboard: pair.master.take_writer().expect("a writer"),
            pty: pair.master,
            received,
        }
    }

    /// Sends what a keyboard would.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard
            .write_all(keys.as_bytes())
            .expect("the terminal to be open");
        self
    }

    /// The screen now.
    pub fn screen(&self) -> vt100::Screen {
        self.received.lock().emulator.screen().clone()
    }

    /// The text of the screen, a row on each line.
    pub fn text(&self) -> String {
        text_of(&self.screen())
    }

    /// The rows that have left the screen at its top, a row on each line.
    pub fn scrollback(&self) -> String {
        let mut screen = self.screen();
        screen.set_scrollback(SCROLLBACK_ROWS);
        let mut text = String::new();
        for offset in (1..=screen.scrollback()).rev() {
            screen.set_scrollback(offset);
            text.extend(text_of(&screen).split_inclusive('\n').next());
        }
        text
    }

    /// All that the program has written.
    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.received.lock().bytes).into()
    }

    /// Waits for a whole frame of which `holds` is true, and returns it.
    #[track_caller]
    pub fn until(&self, what: &str, holds: impl Fn(&vt100::Screen) -> bool) -> vt100::Screen {
        let mut found = None;
        within(self.timeout, || {
            let received = self.received.lock();
            let screen = received.emulator.screen();
            if !received.is_within_frame() && holds(screen) {
                found = Some(screen.clone());
            }
            found.is_some() || received.has_ended
        });
        let Some(found) = found else {
            panic!("waited in vain for {what}:\n{}", self.text())
        };
        found
    }

    /// Waits until the screen has this text, and returns all of its text.
    #[track_caller]
    pub fn expect(&self, part: &str) -> String {
        text_of(&self.until(part, |screen| text_of(screen).contains(part)))
    }

    /// Waits until the screen lacks this text, and returns all of its text.
    #[track_caller]
    pub fn expect_gone(&self, part: &str) -> String {
        text_of(&self.until(&format!("the end of {part}"), |screen| {
            !text_of(screen).contains(part)
        }))
    }

    /// Waits until a dialog with this text, which has opened by itself, takes keys.
    #[track_caller]
    pub fn expect_question(&mut self, part: &str) -> &mut Self {
        self.until(part, |screen| {
            text_of(screen).contains(part) && !text_of(screen).contains("to answer)")
        });
        self
    }

    /// The row and the column at which this text begins, once it is there.
    #[track_caller]
    pub fn find(&self, part: &str) -> (u16, u16) {
        let text = self.expect(part);
        for (row, line) in text.lines().enumerate() {
            if let Some((before, _)) = line.split_once(part) {
                let column = before.chars().count();
                return (row as u16, column as u16);
            }
        }
        panic!("{part:?} is not within one row")
    }

    /// The cell at which this text begins, once it is there.
    #[track_caller]
    pub fn cell(&self, part: &str) -> vt100::Cell {
        let (row, column) = self.find(part);
        self.screen().cell(row, column).expect("a cell").clone()
    }

    /// Changes the size.
    pub fn resize(&self, columns: u16, rows: u16) {
        self.received
            .lock()
            .emulator
            .screen_mut()
            .set_size(positive(rows), positive(columns));
        self.pty
            .resize(size(columns, rows))
            .expect("the terminal to be open");
    }

    /// Whether the terminal is as a shell needs it.
    pub fn is_restored(&self) -> bool {
        let screen = self.screen();
        let has_screen_modes =
            screen.alternate_screen() || screen.bracketed_paste() || screen.hide_cursor();
        let reports_mouse = screen.mouse_protocol_mode() != vt100::MouseProtocolMode::None;
        // Raw mode turns off `ICANON`, the flag for reading whole lines.
        let flags = self.pty.get_termios().expect("modes").local_flags;
        let is_raw = !format!("{flags:?}").contains("ICANON");
        !has_screen_modes && !reports_mouse && !is_raw
    }

    /// Waits for the program to end, and gives its exit status.
    pub fn status(&mut self) -> u32 {
        assert!(
            eventually(|| self.child.try_wait().is_ok_and(|status| status.is_some())),
            "{}",
            self.text()
        );
        self.child.wait().expect("a status").exit_code()
    }
}

fn text_of(screen: &vt100::Screen) -> String {
    let (_, columns) = screen.size();
    screen
        .rows(0, columns.get())
        .map(|row| row.trim_end().to_owned() + "\n")
        .collect()
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let is_running = matches!(self.child.try_wait(), Ok(None));
        if is_running && let Some(pid) = self.child.process_id() {
            crate::world::signal(pid, rustix::process::Signal::KILL);
            let _ = self.child.wait();
        }
    }
}
