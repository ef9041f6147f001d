//! The channel on which other threads send changes to the screen's thread. To the agent, this is
//! the front end.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use parking_lot::Mutex;
use pi::ui::{Answer, Dialog, Frontend, Level, Mode, Permission, Update, Visual};
use pi::{BoxFuture, Extension};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::app::App;
use super::dialogs::PendingAnswer;
use crate::console::Console;

pub type Job = Box<dyn FnOnce(&mut App) + Send>;

#[derive(Clone)]
pub struct Bridge {
    jobs: Sender<Job>,
    /// The agent's runtime.
    pub executor: Handle,
    /// A copy of the draft, which the agent's thread can read without waiting for the screen.
    pub draft: Arc<Mutex<String>>,
    /// Asks the thread that reads keys to pause, as it does after a key.
    pub should_pause_input: Arc<AtomicBool>,
    /// Takes the warnings and errors that come after the screen has closed, for the next one.
    pub late_warnings: Arc<Mutex<Vec<String>>>,
}

impl Bridge {
    pub fn new() -> (Self, Receiver<Job>) {
        let (jobs, receiver) = channel();
        let bridge = Self {
            jobs,
            executor: Handle::current(),
            draft: Arc::default(),
            should_pause_input: Arc::default(),
            late_warnings: Arc::default(),
        };
        (bridge, receiver)
    }

    /// Has the screen's thread make a change. Returns `false` if that thread has ended.
    pub fn post(&self, job: impl FnOnce(&mut App) + Send + 'static) -> bool {
        self.jobs.send(Box::new(job)).is_ok()
    }

    /// Has the screen's thread `open` a dialog, and waits for its answer.
    fn open_dialog(
        &self,
        open: impl FnOnce(&mut App) -> PendingAnswer + Send + 'static,
    ) -> PendingAnswer {
        let (sender, opened) = oneshot::channel();
        self.post(move |app| {
            // If nobody waits any more, the pending answer is dropped, which withdraws the dialog.
            let _ = sender.send(open(app));
        });
        Box::pin(async {
            let pending_answer = opened.await.ok()?;
            pending_answer.await
        })
    }
}

impl Frontend for Bridge {
    fn mode(&self) -> Mode {
        Mode::Tui
    }

    fn has_ui(&self) -> bool {
        true
    }

    fn has_screen(&self) -> bool {
        true
    }

    fn ask(&self, dialog: Dialog, timeout: Option<Duration>) -> BoxFuture<'_, Option<Answer>> {
        self.open_dialog(move |app| app.dialogs.ask(dialog, timeout, app.keymap.clone()))
    }

    fn ask_permission(
        &self,
        permission: Permission,
        timeout: Option<Duration>,
    ) -> BoxFuture<'_, Option<Answer>> {
        self.open_dialog(move |app| {
            let keymap = app.keymap.clone();
            app.dialogs.ask_permission(permission, timeout, keymap)
        })
    }

    fn show(&self, update: Update) {
        if let Update::EditorText(text) = &update {
            self.draft.lock().clone_from(text);
        }
        let posted = update.clone();
        if !self.post(move |app| app.apply_update(posted)) {
            if let Update::Notice {
                level: Level::Warning | Level::Error,
                message,
            } = &update
            {
                self.late_warnings.lock().push(message.clone());
            }
            // The screen has closed, so a notice goes to standard error.
            Console::new(Mode::Tui).show(update);
        }
    }

    fn change(&self, extension: &'static Extension, visual: Visual) {
        self.post(move |app| app.apply_visual(extension.name(), visual));
    }

    fn editor_text(&self) -> String {
        self.draft.lock().clone()
    }
}
