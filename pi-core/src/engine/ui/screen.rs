//! What extensions can change on the screen of the terminal UI. Under other front ends, none of it
//! has any effect.

use super::{Ask, Component, Editor, Interactive, Key, Modal, Placement, Ui};
use crate::engine::Completion;

/// Completes the word that the user is typing, given without its trigger.
pub type Completer = Box<dyn FnMut(&str) -> Vec<Completion> + Send>;

/// A change to the screen. Each lasts until the session ends or is reloaded.
#[non_exhaustive]
#[expect(
    missing_docs,
    reason = "the fields are the arguments of the methods of `Ui`"
)]
pub enum Visual {
    /// Shows a component. `Update::Widget` with the same key replaces or removes it.
    Component {
        key: String,
        placement: Placement,
        component: Box<dyn Component>,
    },
    /// Opens a dialog.
    Modal(Modal),
    /// Replaces the editor, or brings back the usual one.
    Editor(Option<Box<dyn Editor>>),
    /// Adds a source of completions.
    Completer { trigger: char, complete: Completer },
    /// Adds a listener for keys.
    Keys(Box<dyn FnMut(Key) -> bool + Send>),
    /// Switches to the theme with this name.
    Theme(String),
    /// Expands or folds tools' output.
    Expand(bool),
    /// Inserts text at the editor's cursor.
    Paste(String),
    /// Puts text on the clipboard.
    Copy(String),
    /// Draws a frame.
    Redraw,
}

impl Ui<'_> {
    /// Shows a component until the widget with this key is set again or
    /// [cleared](Self::clear_widget). Those of several extensions in one place are stacked.
    pub fn set_component(self, key: &str, placement: Placement, component: impl Component) {
        self.change(Visual::Component {
            key: self.own(key),
            placement,
            component: Box::new(component),
        });
    }

    /// Shows a component in the editor's place, gives it the keys, and returns its value.
    pub fn custom<C: Interactive>(
        self,
        title: impl Into<String>,
        component: C,
    ) -> Ask<Option<C::Output>> {
        Ask::custom(self.0, title.into(), component, /* is_overlay */ false)
    }

    /// Like [`custom`](Self::custom), in a frame over the conversation.
    pub fn overlay<C: Interactive>(
        self,
        title: impl Into<String>,
        component: C,
    ) -> Ask<Option<C::Output>> {
        Ask::custom(self.0, title.into(), component, /* is_overlay */ true)
    }

    /// Replaces the editor. The new one starts with the draft.
    pub fn set_editor(self, editor: impl Editor) {
        self.change(Visual::Editor(Some(Box::new(editor))));
    }

    /// Brings back the usual editor.
    pub fn reset_editor(self) {
        self.change(Visual::Editor(None));
    }

    /// Offers completions for words that start with `trigger`. The chosen one replaces the whole
    /// word.
    pub fn add_completer(
        self,
        trigger: char,
        complete: impl FnMut(&str) -> Vec<Completion> + Send + 'static,
    ) {
        self.change(Visual::Completer {
            trigger,
            complete: Box::new(complete),
        });
    }

    /// Shows `listen` each key before the editor gets it. It returns whether it has used the key.
    /// It never gets the key that clears and exits, or the one that interrupts while the agent is
    /// working.
    pub fn on_key(self, listen: impl FnMut(Key) -> bool + Send + 'static) {
        self.change(Visual::Keys(Box::new(listen)));
    }

    /// Switches to `system`, `dark`, `light`, or the theme of a file with this `name`.
    pub fn set_theme(self, name: impl Into<String>) {
        self.change(Visual::Theme(name.into()));
    }

    /// Expands or folds the output of all tools.
    pub fn set_tools_expanded(self, is_expanded: bool) {
        self.change(Visual::Expand(is_expanded));
    }

    /// Inserts text at the editor's cursor.
    pub fn paste(self, text: impl Into<String>) {
        self.change(Visual::Paste(text.into()));
    }

    /// Puts text on the clipboard.
    pub fn copy(self, text: impl Into<String>) {
        self.change(Visual::Copy(text.into()));
    }

    /// Has the components drawn again, after a change that no key or event brought about.
    pub fn redraw(self) {
        self.change(Visual::Redraw);
    }

    fn change(self, visual: Visual) {
        if !self.0.is_stale() {
            let frontend = &self.0.services().program.frontend;
            frontend.change(self.0.extension, visual);
        }
    }
}
