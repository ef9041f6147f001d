//! Running a program that has the terminal to itself.

use std::fs::File;
use std::io;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::oneshot;

const EXIT_CHECK_INTERVAL: Duration = Duration::from_millis(10);
/// The signal that has ended a program may be heard here only a moment after its end.
const SIGNAL_DELAY: Duration = Duration::from_millis(500);

/// When the terminal was last known to be another program's.
static LAST_LENT: Mutex<Option<Instant>> = Mutex::new(None);

/// Whether a Ctrl+C was meant for another program. The terminal sends its signal to this one too.
pub fn is_terminal_lent() -> bool {
    LAST_LENT
        .lock()
        .is_some_and(|at| at.elapsed() < SIGNAL_DELAY)
}

/// An extension's program, and where its status goes.
pub struct Borrower {
    pub command: Box<Command>,
    pub status: oneshot::Sender<io::Result<ExitStatus>>,
}

impl Borrower {
    pub fn run(mut self, tty: &File) {
        if self.status.is_closed() {
            return;
        }
        let status = run(&mut self.command, tty, || self.status.is_closed());
        // This fails only if nobody waits any more.
        let _ = self.status.send(status);
    }
}

/// Runs `command` to its end, or until it `is_abandoned`. The screen must have been given up.
pub fn run(
    command: &mut Command,
    tty: &File,
    is_abandoned: impl Fn() -> bool,
) -> io::Result<ExitStatus> {
    *LAST_LENT.lock() = Some(Instant::now());
    let mut child = command
        .stdout(tty.try_clone()?)
        .stderr(tty.try_clone()?)
        .spawn()?;
    loop {
        *LAST_LENT.lock() = Some(Instant::now());
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        if is_abandoned() {
            child.kill()?;
            return child.wait();
        }
        std::thread::sleep(EXIT_CHECK_INTERVAL);
    }
}
