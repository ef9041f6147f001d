//! The editor, with its list of completions.

mod draft;
mod field;
mod files;
mod suggest;

use std::path::Path;

use anyhow::Result;
use pi::agent::Prompt;
use pi::ui::{Key, Line, View};

use self::draft::Draft;
pub use self::field::Field;
use self::files::Files;
pub use self::suggest::Sources;
use self::suggest::{Offer, Scope};
use super::dialogs::List;
use super::keymap::{Action, Keymap};

/// What the list of completions made of a key.
pub enum Taken {
    No,
    Yes,
    /// A completion went in, and there may be more to offer after it.
    AndComplete,
}

#[derive(Default)]
pub struct Composer {
    pub draft: Draft,
    pub files: Files,
    offer: Option<(Offer, List)>,
}

impl Composer {
    pub fn set_text(&mut self, text: &str) {
        self.offer = None;
        self.draft.field.set_text(text);
    }

    pub fn paste(&mut self, text: &str) {
        self.offer = None;
        self.draft.paste(text);
    }

    pub fn take(&mut self, cwd: &Path) -> Result<Option<Prompt>> {
        (self.offer, self.files) = (None, Files::default());
        self.draft.take(cwd)
    }

    /// Finds what to offer at the cursor. If the user `is_asking`, any word may be a path.
    pub fn complete(&mut self, sources: Sources, is_asking: bool) {
        let is_asking = is_asking
            || self
                .offer
                .as_ref()
                .is_some_and(|(offer, _)| offer.scope == Scope::Path && offer.typed > 0);
        let offer = sources.offer(self.draft.field.before_cursor(), &mut self.files, is_asking);
        self.offer = offer
            .filter(|offer| !offer.completions.is_empty())
            .map(|offer| (offer, List::default()));
    }

    pub fn has_completions(&self) -> bool {
        self.offer.is_some()
    }

    pub fn pick(&mut self, key: Key, keymap: &Keymap) -> Taken {
        let Some((offer, list)) = &mut self.offer else {
            return Taken::No;
        };
        let (is_enter, is_tab) = (
            keymap.is(key, Action::Confirm),
            keymap.is(key, Action::Complete),
        );
        if list.key(key, keymap, offer.completions.len()) {
            return Taken::Yes;
        }
        if !(is_enter || is_tab || keymap.is(key, Action::Interrupt)) {
            return Taken::No;
        }
        // Enter must not pick an argument that the user has neither begun to type nor moved to.
        let is_unasked =
            is_enter && offer.scope == Scope::Argument && offer.typed == 0 && !list.has_moved;
        let (value, scope) = (&offer.completions[list.selected].value, offer.scope);
        if (is_enter || is_tab) && !is_unasked {
            let space = if value.ends_with('/') || scope == Scope::Argument {
                ""
            } else {
                " "
            };
            self.draft
                .field
                .replace_last(offer.typed, &format!("{value}{space}"));
        }
        self.offer = None;
        match scope {
            Scope::Command | Scope::Argument if is_enter => Taken::No,
            Scope::Command | Scope::Word if is_tab || is_enter => Taken::AndComplete,
            _ => Taken::Yes,
        }
    }

    pub fn suggestions(&mut self, view: &View) -> Vec<Line<'static>> {
        let Some((offer, list)) = &mut self.offer else {
            return Vec::new();
        };
        let row = |index: usize| {
            (
                &*offer.completions[index].value,
                &*offer.completions[index].description,
            )
        };
        list.render(
            offer.completions.len(),
            view.height.min(8).into(),
            view,
            row,
        )
    }
}
