//! The thread that reads the terminal's input.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use crossterm::event::{self, Event, KeyCode, KeyModifiers, MouseEventKind};

use super::app::Effect;
use super::bridge::Bridge;

/// A screen that has not taken a key after this long is blocked.
const BLOCKED_AFTER: Duration = Duration::from_secs(1);

/// After each event this waits until it has had its effect, because that may hand the terminal to
/// another program.
pub fn read_input(bridge: &Bridge) {
    let mut read_ahead = VecDeque::new();
    while let Ok(event) = read_ahead.pop_front().map_or_else(event::read, Ok) {
        if matches!(event, Event::Mouse(mouse) if mouse.kind == MouseEventKind::Moved) {
            continue;
        }
        let interrupts = usize::from(is_interrupt(&event));
        let (waiting, done) = channel();
        let is_open = bridge.post(move |app| {
            app.input(event);
            app.effects.push(Effect::ReadOn(waiting));
        });
        if !is_open {
            return;
        }
        wait_for_screen(&done, interrupts, &mut read_ahead);
    }
    bridge.post(|app| {
        app.effects.push(Effect::Leave {
            says_goodbye: false,
        })
    });
}

/// A component may block the screen's thread, for example on a lock. Ctrl+C twice must still end
/// the process.
fn wait_for_screen(done: &Receiver<()>, mut interrupts: usize, read_ahead: &mut VecDeque<Event>) {
    // Nothing is ever sent: the channel closes.
    while done.recv_timeout(BLOCKED_AFTER) == Err(RecvTimeoutError::Timeout) {
        while super::terminal::is_taken()
            && event::poll(Duration::ZERO).unwrap_or(false)
            && let Ok(event) = event::read()
        {
            interrupts += usize::from(is_interrupt(&event));
            read_ahead.push_back(event);
        }
        if interrupts >= 2 {
            super::exit_blocked();
        }
    }
}

fn is_interrupt(event: &Event) -> bool {
    event
        .as_key_press_event()
        .is_some_and(|key| key.code == KeyCode::Char('c') && key.modifiers == KeyModifiers::CONTROL)
}
