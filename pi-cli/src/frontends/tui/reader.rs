//! The thread that reads the terminal's input.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use crossterm::event::{self, Event, KeyCode, KeyModifiers, MouseEventKind};

use super::app::{Effect, LeaveReason};
use super::bridge::Bridge;

/// A screen that has not taken a key after this long is blocked.
const BLOCKED_TIMEOUT: Duration = Duration::from_secs(1);

/// crossterm has no way to wake a thread that waits for input, so the wait is broken off this
/// often.
const PAUSE_CHECK_INTERVAL: Duration = Duration::from_millis(100);
/// With a time-out of zero, crossterm does not look at the terminal.
const SHORTEST_POLL: Duration = Duration::from_millis(5);

/// Passes each event to the screen. After each, it waits until the event has had its effect,
/// because that may hand the terminal to another program, whose input this thread must not take.
pub fn read_input(bridge: &Bridge) {
    let mut read_ahead = VecDeque::new();
    while let Ok(event) = next_event(&mut read_ahead, bridge) {
        if let Some(Event::Mouse(mouse)) = event
            && mouse.kind == MouseEventKind::Moved
        {
            continue;
        }

        let interrupts = usize::from(event.as_ref().is_some_and(is_interrupt));
        let (resume, resumed) = channel();
        let is_open = bridge.post(move |app| {
            if let Some(event) = event {
                app.input(event);
            }
            app.effects.push(Effect::ResumeInput(resume));
        });
        if !is_open {
            return;
        }
        wait_for_screen(&resumed, interrupts, &mut read_ahead);
    }
    bridge.post(|app| app.effects.push(Effect::Leave(LeaveReason::TerminalGone)));
}

/// Gives `None` if this thread is asked to pause before an event has come.
fn next_event(read_ahead: &mut VecDeque<Event>, bridge: &Bridge) -> std::io::Result<Option<Event>> {
    if let Some(event) = read_ahead.pop_front() {
        return Ok(Some(event));
    }
    while !event::poll(PAUSE_CHECK_INTERVAL)? {
        if bridge.should_pause_input.swap(false, Ordering::Relaxed) {
            return Ok(None);
        }
    }
    event::read().map(Some)
}

/// Waits until the screen has handled an event. A component may block that thread, for example on a
/// lock. Input is then read ahead, so that Ctrl+C twice still ends the process.
fn wait_for_screen(done: &Receiver<()>, mut interrupts: usize, read_ahead: &mut VecDeque<Event>) {
    // Nothing is sent on the channel. The screen's thread drops its sender, which ends the wait.
    while done.recv_timeout(BLOCKED_TIMEOUT) == Err(RecvTimeoutError::Timeout) {
        while super::terminal::is_taken()
            && event::poll(SHORTEST_POLL).unwrap_or(false)
            && let Ok(event) = event::read()
        {
            if is_interrupt(&event) {
                interrupts += 1;
            }
            read_ahead.push_back(event);
        }
        if interrupts >= 2 {
            super::exit_blocked();
        }
    }
}

fn is_interrupt(event: &Event) -> bool {
    let Some(key) = event.as_key_press_event() else {
        return false;
    };
    key.code == KeyCode::Char('c') && key.modifiers == KeyModifiers::CONTROL
}
