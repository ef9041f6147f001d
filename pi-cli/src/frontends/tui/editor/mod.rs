//! The editor, with its list of completions.

mod draft;

mod earlier;
mod files;
mod suggest;

use std::path::Path;

use anyhow::Result;
use pi::agent::Prompt;
use pi::ui::widgets::List;
use pi::ui::{Action, Key, Keymap, Line, View};

use self::draft::Draft;

use self::files::Files;
pub use self::suggest::Sources;
use self::suggest::{Offer, Scope};

const DEFAULT_SUGGESTION_ROWS: usize = 8;

/// Why completions are looked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CompletionCause {
    /// The text has changed, or the cursor has moved.
    Typing,
    /// The user has pressed Tab, so any word may be a path.
    Tab,
}

/// What the list of completions did with a key.
pub enum PickOutcome {
    /// The key goes on to the editor or the program.
    PassOn,
    Handled,
    /// A completion went in, and there may be more to offer after it.
    CompleteAgain,
}

#[derive(Default)]
pub struct Composer {
    pub draft: Draft,
    pub files: Files,
    offer: Option<(Offer, List)>,
}

impl Composer {
    pub fn set_text(&mut self, text: &str) {
        self.close_completions();
        self.draft.field.set_text(text);
    }

    pub fn paste(&mut self, text: &str) {
        self.close_completions();
        self.draft.paste(text);
    }

    pub fn take(&mut self, cwd: &Path) -> Result<Option<Prompt>> {
        self.offer = None;
        // The prompt may make new files, so they are listed again for the next one.
        self.files = Files::default();
        self.draft.take(cwd)
    }

    /// Finds what to offer at the cursor.
    pub fn complete(&mut self, sources: Sources, mut cause: CompletionCause) {
        // The list of paths that Tab has opened stays open while the user types on.
        if let Some((offer, _)) = &self.offer
            && offer.scope == Scope::Path
            && offer.typed_bytes > 0
        {
            cause = CompletionCause::Tab;
        }
        let before_cursor = self.draft.field.before_cursor();
        let offer = sources.offer(before_cursor, &mut self.files, cause);
        self.offer = if offer.completions.is_empty() {
            None
        } else {
            Some((offer, List::default()))
        };
    }

    pub fn close_completions(&mut self) {
        self.offer = None;
        self.files.wanted = None;
    }

    /// Whether the list holds just one name from a folder, which Tab then takes at once, as in a shell.
    pub fn has_only_one_path(&self) -> bool {
        self.files.wanted.is_none()
            && self.offer.as_ref().is_some_and(|(offer, _)| {
                offer.scope == Scope::Path && offer.completions.len() == 1
            })
    }

    pub fn has_completions(&self) -> bool {
        self.offer.is_some()
    }

    /// Offers a key to the list of completions.
    pub fn pick(&mut self, key: Key, keymap: &Keymap) -> PickOutcome {
        let Some((offer, list)) = &mut self.offer else {
            return PickOutcome::PassOn;
        };
        if list.key(key, keymap, offer.completions.len()) {
            return PickOutcome::Handled;
        }
        let is_enter = keymap.is(key, Action::Confirm);
        if !is_enter && !keymap.is(key, Action::Complete) {
            if keymap.is(key, Action::Interrupt) {
                self.close_completions();
                return PickOutcome::Handled;
            }
            return PickOutcome::PassOn;
        }

        // Enter must not pick an argument that the user has neither begun to type nor moved to.
        let scope = offer.scope;
        let is_untouched = scope == Scope::Argument && offer.typed_bytes == 0 && !list.has_moved;
        if !(is_enter && is_untouched) {
            let mut text = offer.completions[list.selected].value.clone();
            if !text.ends_with('/') && scope != Scope::Argument {
                text.push(' ');
            }
            self.draft.field.replace_last(offer.typed_bytes, &text);
        }
        self.close_completions();
        match scope {
            // The same Enter also submits the command.
            Scope::Command | Scope::Argument if is_enter => PickOutcome::PassOn,
            Scope::Command | Scope::Word => PickOutcome::CompleteAgain,
            Scope::Argument | Scope::Path => PickOutcome::Handled,
        }
    }

    pub fn suggestions(&mut self, max_rows: Option<usize>, view: &View) -> Vec<Line<'static>> {
        let Some((offer, list)) = &mut self.offer else {
            return Vec::new();
        };
        let row = |index: usize| {
            let completion = &offer.completions[index];
            (completion.value.as_str(), completion.description.as_str())
        };
        let height = usize::from(view.height).min(max_rows.unwrap_or(DEFAULT_SUGGESTION_ROWS));
        list.render(offer.completions.len(), height, view, row)
    }
}
