//! The dialogs and overlays that are open, and which of them gets a key.
//!
//! Of the dialogs, which take the editor's place, the oldest is shown and the others wait their
//! turn. Overlays are all shown, and the topmost gets the keys. A dialog that opens beneath it gets
//! none until the user moves there.

mod consent;
mod focus;
mod question;
mod render;
mod standard;

use std::collections::VecDeque;
use std::time::Instant;

use pi::ui::{Action, Key, Keymap, Modal, OverlayState, Step};

pub use self::focus::Situation;
use self::focus::{Focus, LastInput, Route, TextUse};
pub use self::render::Drawn;
pub use self::standard::PendingAnswer;
use super::hosted::{Faults, Hosted};

#[derive(Default)]
pub struct Dialogs {
    queue: VecDeque<Open>,
    /// From the lowest to the topmost, as of the last frame.
    overlays: Vec<Open>,
    /// The width of the screen in the last frame, on which an overlay may be hidden.
    screen_width: u16,
    last_input: LastInput,
}

struct Open {
    modal: Hosted<Modal>,
    deadline: Option<Instant>,
    text_use: TextUse,
    /// `None` until it first gets its turn.
    focus: Option<Focus>,
}

impl Open {
    /// A dialog ends early if its component panics, or if its asker stops waiting.
    fn is_alive(&self) -> bool {
        self.modal.get().is_some_and(|modal| !modal.is_withdrawn())
    }

    fn overlay(&self) -> Option<OverlayState> {
        Some(self.modal.get()?.overlay.as_ref()?.state())
    }

    fn focus(&mut self, last_input: LastInput, situation: Situation) -> &mut Focus {
        self.focus
            .get_or_insert_with(|| Focus::new(self.text_use, last_input, situation))
    }
}

/// The dialog or overlay that keys are offered to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Target {
    Dialog,
    Overlay(usize),
}

/// What became of a key while a dialog may be open.
#[derive(PartialEq, Eq)]
pub enum KeyUse {
    Used,
    /// It was the dialog's, which has no use for it.
    Ignored,
    ForEditor,
}

impl Dialogs {
    /// Opens an extension's own component.
    pub fn open_custom(&mut self, modal: Hosted<Modal>) {
        let open = Open {
            modal,
            deadline: None,
            text_use: TextUse::Always,
            focus: None,
        };
        if open.overlay().is_some() {
            self.overlays.push(open);
        } else {
            self.queue.push_back(open);
        }
    }

    /// Whether a dialog or an overlay waits for keys.
    pub fn is_open(&self) -> bool {
        self.target().is_some()
    }

    /// The title of a dialog that has opened by itself, until the user turns to it.
    pub fn waiting_question(&self) -> Option<String> {
        let dialog = self.queue.front()?;
        let is_waiting = !dialog.focus.as_ref()?.is_entered();
        is_waiting.then(|| dialog.modal.get().map(|modal| modal.title.clone()))?
    }

    pub fn has_overlays(&self) -> bool {
        !self.overlays.is_empty()
    }

    /// The user has run a command, so a dialog that follows is one that they want.
    pub fn expect_dialog(&mut self) {
        self.last_input = LastInput::Requested(Instant::now());
    }

    fn top_overlay(&self) -> Option<usize> {
        self.overlays.iter().rposition(|open| {
            let takes_keys = open.modal.get().is_some_and(|modal| modal.takes_keys);
            takes_keys
                && open
                    .overlay()
                    .is_some_and(|state| state.wants_keys && state.is_visible(self.screen_width))
        })
    }

    fn target(&self) -> Option<Target> {
        let dialog = self.queue.front();
        let focus = dialog.and_then(|dialog| dialog.focus.as_ref());
        match self.top_overlay() {
            Some(index) if !focus.is_some_and(Focus::is_entered) => Some(Target::Overlay(index)),
            _ if dialog.is_some() => Some(Target::Dialog),
            _ => None,
        }
    }

    fn get(&mut self, target: Target) -> &mut Open {
        match target {
            Target::Dialog => &mut self.queue[0],
            Target::Overlay(index) => &mut self.overlays[index],
        }
    }

    /// Offers a key to the dialog or overlay that was last drawn. That holds even if it has just
    /// been withdrawn, so that a key meant for it does not answer the next one.
    pub fn key(
        &mut self,
        key: Key,
        keymap: &Keymap,
        situation: Situation,
        faults: &Faults,
    ) -> KeyUse {
        let last_input = self.last_input;
        self.last_input = LastInput::Typed(Instant::now());
        let Some(target) = self.target() else {
            return KeyUse::ForEditor;
        };
        let open = self.get(target);
        let route = open
            .focus(last_input, situation)
            .route_key(key, keymap, last_input, situation);

        let step = match route {
            Route::Editor => return KeyUse::ForEditor,
            Route::Entered => Step::Handled,
            // Ctrl+C closes any dialog, so that no component can trap the user.
            Route::Dialog if keymap.is(key, Action::Clear) => Step::Done(()),
            // A component that has panicked is closed.
            Route::Dialog => open
                .modal
                .call(faults, |modal| modal.component.key(key))
                .unwrap_or(Step::Done(())),
        };
        // Keys in an overlay count as typing, so that a dialog which opens in the middle of a game
        // does not get them.
        if target == Target::Dialog {
            self.last_input = last_input;
        }

        match step {
            Step::Handled => KeyUse::Used,
            Step::Ignored if !keymap.is(key, Action::Cancel) => {
                if target != Target::Dialog
                    && keymap.is(key, Action::Complete)
                    && let Some(dialog) = self.queue.front_mut()
                {
                    dialog.focus(last_input, situation).enter();
                    return KeyUse::Used;
                }
                KeyUse::Ignored
            }
            Step::Ignored | Step::Done(()) => {
                self.close(target);
                KeyUse::Used
            }
        }
    }

    fn close(&mut self, target: Target) {
        match target {
            Target::Dialog => drop(self.queue.pop_front()),
            Target::Overlay(index) => drop(self.overlays.remove(index)),
        }
        self.expect_dialog();
    }

    /// Returns whether a dialog took the paste.
    pub fn paste(&mut self, text: &str, situation: Situation, faults: &Faults) -> bool {
        let last_input = self.last_input;
        if let Some(target) = self.target() {
            let open = self.get(target);
            if open
                .focus(last_input, situation)
                .route_paste(last_input, situation)
            {
                open.modal.call(faults, |modal| modal.component.paste(text));
                return true;
            }
        }
        self.last_input = LastInput::Typed(Instant::now());
        false
    }

    /// Whether the component that gets the keys also wants their releases.
    pub fn wants_releases(&mut self, faults: &Faults) -> bool {
        let Some(target) = self.target() else {
            return false;
        };
        self.get(target)
            .modal
            .call(faults, |modal| modal.component.wants_releases())
            == Some(true)
    }

    pub fn release(&mut self, key: Key, faults: &Faults) {
        if self.wants_releases(faults)
            && let Some(target) = self.target()
        {
            self.get(target)
                .modal
                .call(faults, |modal| modal.component.release(key));
        }
    }

    /// Ticks the visible components that are due, and returns when the next one is.
    pub fn tick(&mut self, faults: &Faults) -> Option<Instant> {
        let width = self.screen_width;
        let is_visible =
            |open: &&mut Open| open.overlay().is_some_and(|state| state.is_visible(width));
        let visible = self
            .overlays
            .iter_mut()
            .filter(is_visible)
            .chain(self.queue.front_mut());
        visible
            .filter_map(|open| open.modal.tick(faults, |modal| &mut *modal.component))
            .min()
    }
}
