//! The way from other threads to the screen's.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use parking_lot::Mutex;
use pi::ui::{Answer, Dialog, Frontend, Mode, Permission, Update, Visual};
use pi::{BoxFuture, Extension};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::app::App;
use crate::console::Console;

pub type Job = Box<dyn FnOnce(&mut App) + Send>;

#[derive(Clone)]
pub struct Bridge {
    jobs: Sender<Job>,
    /// The agent's runtime.
    pub executor: Handle,
    /// A copy of the draft, which the agent's thread can read without waiting for the screen.
    pub draft: Arc<Mutex<String>>,
}

impl Bridge {
    pub fn new() -> (Self, Receiver<Job>) {
        let (jobs, receiver) = channel();
        (
            Self {
                jobs,
                executor: Handle::current(),
                draft: Arc::default(),
            },
            receiver,
        )
    }

    /// Has the screen's thread make a change, and says whether that thread is still there.
    pub fn post(&self, job: impl FnOnce(&mut App) + Send + 'static) -> bool {
        self.jobs.send(Box::new(job)).is_ok()
    }
}

impl Frontend for Bridge {
    fn mode(&self) -> Mode {
        Mode::Tui
    }

    fn has_ui(&self) -> bool {
        true
    }

    fn ask(&self, dialog: Dialog, timeout: Option<Duration>) -> BoxFuture<'_, Option<Answer>> {
        let (sender, opened) = oneshot::channel();
        self.post(move |app| {
            drop(sender.send(app.dialogs.ask(dialog, timeout, app.keymap.clone())))
        });
        Box::pin(async { opened.await.ok()?.await })
    }

    fn ask_permission(
        &self,
        permission: Permission,
        timeout: Option<Duration>,
    ) -> BoxFuture<'_, Option<Answer>> {
        let (sender, opened) = oneshot::channel();
        self.post(move |app| {
            drop(
                sender.send(
                    app.dialogs
                        .ask_permission(permission, timeout, app.keymap.clone()),
                ),
            )
        });
        Box::pin(async { opened.await.ok()?.await })
    }

    fn show(&self, update: Update) {
        if let Update::EditorText(text) = &update {
            self.draft.lock().clone_from(text);
        }
        let posted = update.clone();
        if !self.post(move |app| app.update(posted)) {
            Console::new(Mode::Tui).show(update);
        }
    }

    fn change(&self, extension: &'static Extension, visual: Visual) {
        self.post(move |app| app.change(extension.name(), visual));
    }

    fn editor_text(&self) -> String {
        self.draft.lock().clone()
    }
}
