//! Tracks steps: the stretches of time in which an extension's code runs on the agent's thread.
//!
//! Code that blocks cannot be dropped by an abort. So it is named on the screen, and what it would
//! send or run after an abort is refused.

use std::cell::Cell;
use std::pin::Pin;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, Weak};
use std::task::{Context, Poll};
use std::time::Duration;

use anyhow::{Result, ensure};
use parking_lot::Mutex;

use super::{AgentError, Extension, Program};
use crate::engine::events::NAMES;
use crate::engine::ui::Update;

const CHECK_INTERVAL: Duration = Duration::from_millis(300);
const STATUS_KEY: &str = "pi:blocked";

thread_local! {
    /// Set while this thread is in a step.
    static CURRENT: Cell<Option<CurrentStep>> = const { Cell::new(None) };
}

#[derive(Clone, Copy)]
struct CurrentStep {
    /// The address of its `Steps`, since one thread may run several agents.
    owner: usize,
    aborts_at_start: u64,
}

/// Whose code runs. It is kept in atomics, because every handler of every event passes here.
#[derive(Default)]
pub struct Steps {
    /// Changes with each step.
    serial: AtomicU64,
    /// The address of the extension, or 0 between steps.
    extension: AtomicUsize,
    /// The index of the event, or `COMMAND`.
    event: AtomicUsize,
    command: Mutex<String>,
    aborts: AtomicU64,
}

/// Stands for a command, where an event's index is expected.
pub const COMMAND: usize = usize::MAX;

fn address<T>(value: &T) -> usize {
    std::ptr::from_ref(value).addr()
}

impl Steps {
    /// Polls an extension's future, which must catch its own panics.
    pub fn poll<F: Future>(
        &self,
        extension: &Extension,
        event: usize,
        future: Pin<&mut F>,
        task: &mut Context<'_>,
    ) -> Poll<F::Output> {
        let outer_extension = self.extension.load(Relaxed);
        let outer_event = self.event.load(Relaxed);
        self.serial.store(self.serial.load(Relaxed) + 1, Relaxed);
        self.event.store(event, Relaxed);
        self.extension.store(address(extension), Relaxed);
        let outer = CURRENT.get();
        if outer.is_none() {
            CURRENT.set(Some(CurrentStep {
                owner: address(self),
                aborts_at_start: self.aborts(),
            }));
        }

        let polled = future.poll(task);

        CURRENT.set(outer);
        self.extension.store(outer_extension, Relaxed);
        self.event.store(outer_event, Relaxed);
        polled
    }

    /// Sets the name to show if the next step, which is a command's, blocks.
    pub fn name_command(&self, name: &str) {
        name.clone_into(&mut self.command.lock());
    }

    /// How often the user has aborted.
    pub fn aborts(&self) -> u64 {
        self.aborts.load(Relaxed)
    }

    pub fn count_abort(&self) {
        self.aborts.fetch_add(1, Relaxed);
    }

    /// Fails if the user has aborted while the calling code was blocking.
    pub fn ensure_not_aborted(&self) -> Result<()> {
        let was_aborted = CURRENT.get().is_some_and(|step| {
            step.owner == address(self) && step.aborts_at_start != self.aborts()
        });
        ensure!(!was_aborted, AgentError::Aborted);
        Ok(())
    }
}

/// Starts a thread that names a blocking step in the status line. It ends with the agent.
pub fn watch(program: &Arc<Program>) -> std::io::Result<()> {
    let program = Arc::downgrade(program);
    std::thread::Builder::new()
        .name("blocking watch".into())
        .spawn(move || name_blocking_steps(&program))?;
    Ok(())
}

fn name_blocking_steps(program: &Weak<Program>) {
    let mut last_serial = 0;
    let mut shown = None;
    loop {
        std::thread::sleep(CHECK_INTERVAL);
        let Some(program) = program.upgrade() else {
            return;
        };
        let serial = program.steps.serial.load(Relaxed);
        let text = if serial == last_serial {
            describe_step(&program)
        } else {
            None
        };
        last_serial = serial;
        if text != shown {
            program.frontend.show(Update::Status {
                key: STATUS_KEY.into(),
                text: text.clone(),
            });
            shown = text;
        }
    }
}

fn describe_step(program: &Program) -> Option<String> {
    let steps = &program.steps;
    let running = steps.extension.load(Relaxed);
    let extension = program
        .registry
        .extensions()
        .iter()
        .find(|extension| address::<Extension>(extension) == running)?;
    let what = match NAMES.get(steps.event.load(Relaxed)) {
        Some(event) => event.to_string(),
        None => format!("/{}", steps.command.lock()),
    };
    Some(format!("blocked by {} ({what})", extension.name()))
}
