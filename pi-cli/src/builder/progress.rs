//! Where the user sees how a build is going.

use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pi::Context;

use crate::console;

const BAR_CELLS: usize = 20;
/// How often a log, as of CI, gets a line with the bar.
const LOG_INTERVAL: Duration = Duration::from_secs(10);
/// Goes to the start of the line, and erases it.
const ERASE_LINE: &str = "\r\x1b[K";

pub enum Progress {
    /// Standard error, and when the bar was last printed there.
    Console(Mutex<Option<Instant>>),
    /// The footer of a running agent.
    Status(Context),
    /// The screen that is shown before there is an agent.
    Screen(crate::frontends::tui::Waiting),
}

/// Returns a bar with the numbers after it.
pub fn bar(done: usize, total: usize) -> String {
    let filled = (done.saturating_mul(BAR_CELLS) / total.max(1)).min(BAR_CELLS);
    format!(
        "{}{} {done}/{total}",
        "█".repeat(filled),
        "░".repeat(BAR_CELLS - filled)
    )
}

impl Progress {
    pub fn console() -> Self {
        Self::Console(Mutex::default())
    }

    /// Tells the user something that stays to be read.
    pub fn note(&self, text: &str) {
        match self {
            Self::Console(_) => {
                self.clear();
                console::report_note(text);
            }
            Self::Status(context) => context.ui().notify(text),
            Self::Screen(screen) => screen.note(text),
        }
    }

    /// Shows what is going on now, in place of what was.
    pub fn show(&self, text: &str) {
        match self {
            Self::Console(last_printed) => {
                let mut last_printed = last_printed.lock();
                if std::io::stderr().is_terminal() {
                    let columns = crossterm::terminal::size().map_or(80, |(columns, _)| columns);
                    let line = pi::ui::layout::clip(
                        pi::text::printable(text).into_owned().into(),
                        columns.saturating_sub(1),
                    );
                    let _ = write!(std::io::stderr(), "{ERASE_LINE}{line}");
                    *last_printed = Some(Instant::now());
                } else if last_printed.is_none_or(|at| at.elapsed() >= LOG_INTERVAL) {
                    console::report_note(text);
                    *last_printed = Some(Instant::now());
                }
            }
            Self::Status(context) => context.ui().set_status("build", text),
            Self::Screen(screen) => screen.show(text),
        }
    }

    fn clear(&self) {
        match self {
            Self::Console(last_printed) => {
                if last_printed.lock().is_some() && std::io::stderr().is_terminal() {
                    let _ = write!(std::io::stderr(), "{ERASE_LINE}");
                }
            }
            Self::Status(context) => context.ui().clear_status("build"),
            Self::Screen(_) => {}
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clear();
    }
}
