//! Whether a key is meant for the dialog or for the editor.
//!
//! A dialog that the user has asked for gets the keys at once. One that opens by itself may do so
//! in the middle of a word. It gets no key while there is a draft or the user is typing, nor before
//! it has been on the screen for a moment.

use std::time::{Duration, Instant};

use pi::ui::{Action, Key, Keymap};

/// How long it takes to notice a dialog, and to stop typing.
const PAUSE: Duration = Duration::from_millis(600);
/// A dialog that opens this soon after a command or an answer follows from it.
const FOLLOW_UP: Duration = Duration::from_secs(1);

/// The keys of these actions go to a dialog that has the focus, even if it takes no text.
const LIST_ACTIONS: [Action; 7] = [
    Action::Confirm,
    Action::Cancel,
    Action::Clear,
    Action::ListDown,
    Action::ListPageUp,
    Action::ListPageDown,
    Action::ExpandTools,
];

/// What the user did last.
#[derive(Default, Clone, Copy)]
pub enum LastInput {
    #[default]
    Nothing,
    /// A key or a paste went to the editor.
    Typed(Instant),
    /// They ran a command or answered a dialog, and so may expect a dialog.
    Requested(Instant),
}

impl LastInput {
    fn is_typing(self) -> bool {
        matches!(self, Self::Typed(at) if at.elapsed() < PAUSE)
    }
}

/// What else on the screen decides who gets a key.
#[derive(Clone, Copy)]
pub struct Situation {
    pub has_draft: bool,
    pub has_completions: bool,
    pub is_command_running: bool,
}

/// What a dialog does with text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TextUse {
    /// It takes none, so text always goes to the editor.
    Never,
    /// Text filters its list, once the user has entered it.
    Filter,
    Always,
}

pub enum Route {
    Dialog,
    Editor,
    /// The key has moved the focus to the dialog, and does nothing else.
    Entered,
}

/// The focus of the dialog that is on the screen.
pub struct Focus {
    text_use: TextUse,
    shown_at: Instant,
    /// Whether the user has asked for the dialog, or has used it.
    is_entered: bool,
}

impl Focus {
    pub fn new(text_use: TextUse, last_input: LastInput, situation: Situation) -> Self {
        let is_entered = match last_input {
            LastInput::Requested(at) => situation.is_command_running || at.elapsed() < FOLLOW_UP,
            LastInput::Typed(_) | LastInput::Nothing => false,
        };
        Self {
            text_use,
            shown_at: Instant::now(),
            is_entered,
        }
    }

    pub fn is_entered(&self) -> bool {
        self.is_entered
    }

    pub fn enter(&mut self) {
        self.is_entered = true;
    }

    pub fn is_on_dialog(&self, last_input: LastInput, situation: Situation) -> bool {
        if self.is_entered {
            return true;
        }
        let is_writing = situation.has_draft || last_input.is_typing();
        !is_writing && self.shown_at.elapsed() >= PAUSE
    }

    fn takes_text(&self) -> bool {
        match self.text_use {
            TextUse::Never => false,
            TextUse::Filter => self.is_entered,
            TextUse::Always => true,
        }
    }

    fn is_list_key(&self, key: Key, keymap: &Keymap) -> bool {
        // Up does not enter a dialog. The user may have pressed it to recall the last prompt, and
        // the Enter that follows is then meant to send that.
        if self.is_entered && keymap.is(key, Action::ListUp) {
            return true;
        }
        LIST_ACTIONS.iter().any(|action| keymap.is(key, *action))
    }

    pub fn route_key(
        &mut self,
        key: Key,
        keymap: &Keymap,
        last_input: LastInput,
        situation: Situation,
    ) -> Route {
        let has_focus = self.is_on_dialog(last_input, situation);

        // Tab enters the dialog, unless the user may be completing a word in the editor.
        let is_completing = situation.has_completions || last_input.is_typing();
        if keymap.is(key, Action::Complete) && !self.is_entered && !is_completing {
            let is_text_for_dialog = has_focus && self.takes_text();
            self.is_entered = true;
            return if is_text_for_dialog {
                Route::Dialog
            } else {
                Route::Entered
            };
        }

        self.is_entered = has_focus && (self.is_list_key(key, keymap) || self.takes_text());
        if self.is_entered {
            Route::Dialog
        } else {
            Route::Editor
        }
    }

    /// Returns whether a paste is for the dialog.
    pub fn route_paste(&mut self, last_input: LastInput, situation: Situation) -> bool {
        self.is_entered = self.is_on_dialog(last_input, situation) && self.takes_text();
        self.is_entered
    }
}
