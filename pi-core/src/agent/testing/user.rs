//! A front end that gives prepared answers and keeps what it is shown.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::Mutex;

use super::parts::Parts;
use crate::engine::Extension;
use crate::engine::ui::{Answer, Dialog, Frontend, Key, Modal, Step, Update, Visual};
use crate::plain::BoxFuture;

type Change = Box<dyn FnOnce(&mut Parts) + Send>;

#[derive(Default)]
pub struct ScriptedUser {
    has_ui: bool,
    /// `None` leaves a dialog open.
    pub answers: Mutex<VecDeque<Option<Answer>>>,
    pub keys: Mutex<VecDeque<Key>>,
    pub dialogs: Mutex<Vec<Dialog>>,
    pub updates: Mutex<Vec<Update>>,
    /// Whether a test has taken the screen, so that a component that needs more keys stays open.
    pub is_live: Mutex<bool>,
    /// A component may change the screen while it is being called, so changes wait here.
    changes: Mutex<Vec<Change>>,
    parts: Mutex<Parts>,
    /// A copy of the draft, which a component can read while it is being called.
    draft: Mutex<String>,
}

impl ScriptedUser {
    pub fn new(has_ui: bool) -> Self {
        Self {
            has_ui,
            ..Self::default()
        }
    }

    pub fn post(&self, change: impl FnOnce(&mut Parts) + Send + 'static) {
        self.changes.lock().push(Box::new(change));
    }

    /// Gives access to the screen, with all changes made.
    pub fn with_parts<R>(&self, use_parts: impl FnOnce(&mut Parts) -> R) -> R {
        let mut parts = self.parts.lock();
        let changes = std::mem::take(&mut *self.changes.lock());
        for change in changes {
            change(&mut parts);
        }
        parts.modals.retain(|modal| !modal.is_withdrawn());
        let returned = use_parts(&mut parts);
        *self.draft.lock() = parts.draft();
        returned
    }

    /// Plays the prepared keys, and returns the modal if it is to stay open.
    fn play_keys(&self, mut modal: Modal) -> Option<Modal> {
        if !modal.takes_keys {
            return Some(modal);
        }
        self.dialogs.lock().push(Dialog::Custom {
            title: modal.title.clone(),
        });
        loop {
            let Some(key) = self.keys.lock().pop_front() else {
                break;
            };
            if modal.component.key(key) == Step::Done(()) {
                return None;
            }
        }
        if *self.is_live.lock() {
            Some(modal)
        } else {
            None
        }
    }
}

impl Frontend for ScriptedUser {
    fn has_ui(&self) -> bool {
        self.has_ui
    }

    fn has_screen(&self) -> bool {
        self.has_ui
    }

    fn ask(&self, dialog: Dialog, _: Option<Duration>) -> BoxFuture<'_, Option<Answer>> {
        self.dialogs.lock().push(dialog);
        match self.answers.lock().pop_front() {
            Some(None) => Box::pin(std::future::pending()),
            Some(answer) => Box::pin(std::future::ready(answer)),
            // With no answer left, the dialog is dismissed.
            None => Box::pin(std::future::ready(None)),
        }
    }

    fn show(&self, update: Update) {
        if let Update::EditorText(text) = &update {
            self.draft.lock().clone_from(text);
        }
        self.updates.lock().push(update.clone());
        self.post(|parts| parts.update(update));
    }

    fn change(&self, extension: &'static Extension, mut visual: Visual) {
        if let Visual::Modal(modal) = visual {
            let Some(open) = self.play_keys(modal) else {
                return;
            };
            visual = Visual::Modal(open);
        }
        if let Visual::Terminal {
            mut command,
            status,
        } = visual
        {
            // A test has no terminal, and a program that reads one must not wait for ever.
            std::thread::spawn(move || status.send(command.output().map(|output| output.status)));
            return;
        }
        self.post(move |parts| parts.change(extension, visual));
    }

    fn editor_text(&self) -> String {
        self.draft.lock().clone()
    }
}
