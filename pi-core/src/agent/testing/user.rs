//! A front end that gives prepared answers and keeps what it is shown.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::Mutex;

use crate::engine::Extension;
use crate::engine::ui::{Answer, Dialog, Frontend, Key, Step, Update, Visual};
use crate::plain::BoxFuture;

#[derive(Default)]
pub struct ScriptedUser {
    has_ui: bool,
    /// `None` leaves a dialog open.
    pub answers: Mutex<VecDeque<Option<Answer>>>,
    pub keys: Mutex<VecDeque<Key>>,
    pub dialogs: Mutex<Vec<Dialog>>,
    pub updates: Mutex<Vec<Update>>,
}

impl ScriptedUser {
    pub fn new(has_ui: bool) -> Self {
        Self {
            has_ui,
            ..Self::default()
        }
    }
}

impl Frontend for ScriptedUser {
    fn has_ui(&self) -> bool {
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
        self.updates.lock().push(update);
    }

    fn change(&self, _: &'static Extension, visual: Visual) {
        let Visual::Modal(mut modal) = visual else {
            return;
        };
        self.dialogs
            .lock()
            .push(Dialog::Custom { title: modal.title });
        loop {
            let Some(key) = self.keys.lock().pop_front() else {
                break;
            };
            if modal.component.key(key) == Step::Done(()) {
                break;
            }
        }
    }

    fn editor_text(&self) -> String {
        for update in self.updates.lock().iter().rev() {
            if let Update::EditorText(text) = update {
                return text.clone();
            }
        }
        String::new()
    }
}
