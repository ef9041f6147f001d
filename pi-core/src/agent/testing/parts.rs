//! What extensions have put on the screen of a test, and who gets a key there.

use std::collections::BTreeMap;

use crate::engine::Extension;
use crate::engine::ui::widgets::TextField;
use crate::engine::ui::{
    Action, Completer, Component, Editor, EditorWrapper, Interactive, Key, KeyFlow, KeyReach,
    Keymap, Modal, Placement, Span, Step, StyledStatus, Text, Update, View, Visual,
};

pub const WIDTH: u16 = 80;
pub const HEIGHT: u16 = 24;

pub struct Widget {
    key: String,
    pub placement: Placement,
    pub component: Box<dyn Component>,
}

/// What a key in the editor asks of the agent.
pub enum Wish {
    Send(String),
    Abort,
}

#[derive(Default)]
pub struct Parts {
    keymap: Keymap,
    pub widgets: Vec<Widget>,
    pub statuses: BTreeMap<String, StyledStatus>,
    pub loaders: BTreeMap<u64, String>,
    pub modals: Vec<Modal>,
    pub field: TextField,
    pub editor: Option<Box<dyn Editor>>,
    pub wrappers: Vec<(&'static Extension, Box<dyn EditorWrapper>)>,
    pub completers: Vec<(char, Completer)>,
    listeners: Vec<Box<dyn FnMut(Key) -> bool + Send>>,
    pub thinking_label: Option<String>,
    pub is_expanded: bool,
    /// Whether a wrapper took the last key, which would have aborted.
    pub has_withheld_abort: bool,
    pub notifications: Vec<String>,
}

impl Parts {
    /// Removes what the last session's extensions have put here, and keeps the draft.
    pub fn begin_session(&mut self, keymap: Keymap) {
        let draft = self.draft();
        *self = Self {
            field: TextField::new(keymap.clone()).multiline(),
            keymap,
            ..Self::default()
        };
        self.field.set_text(&draft);
    }

    pub fn draft(&self) -> String {
        match &self.editor {
            Some(editor) => editor.text(),
            None => self.field.text().into(),
        }
    }

    pub fn set_draft(&mut self, text: &str) {
        match &mut self.editor {
            Some(editor) => editor.set_text(text),
            None => self.field.set_text(text),
        }
    }

    pub fn update(&mut self, update: Update) {
        match update {
            Update::Status {
                key,
                text: Some(text),
            } => {
                self.statuses
                    .insert(key, Box::new(move |_| Span::raw(text.clone()).into()));
            }
            Update::Status { key, text: None } => {
                self.statuses.remove(&key);
            }
            Update::Widget {
                key,
                placement,
                lines: Some(lines),
            } => {
                let text = Text::from_iter(lines);
                self.set_widget(key, placement, Box::new(move |_: &View| text.clone()));
            }
            Update::Widget { key, .. } => self.widgets.retain(|widget| widget.key != key),
            Update::EditorText(text) => self.set_draft(&text),
            Update::Notice { .. } | Update::Title(_) => {}
        }
    }

    fn set_widget(&mut self, key: String, placement: Placement, component: Box<dyn Component>) {
        let widget = Widget {
            key,
            placement,
            component,
        };
        match self.widgets.iter().position(|old| old.key == widget.key) {
            Some(index) => self.widgets[index] = widget,
            None => self.widgets.push(widget),
        }
    }

    pub fn change(&mut self, owner: &'static Extension, visual: Visual) {
        match visual {
            Visual::Component {
                key,
                placement,
                component,
            } => self.set_widget(key, placement, component),
            Visual::Status { key, status } => {
                self.statuses.insert(key, status);
            }
            Visual::Loader {
                id,
                text: Some(text),
            } => {
                self.loaders.insert(id, text);
            }
            Visual::Loader { id, text: None } => {
                self.loaders.remove(&id);
            }
            Visual::Modal(modal) => self.modals.push(modal),
            Visual::Editor(editor) => {
                let draft = self.draft();
                self.editor = editor;
                self.set_draft(&draft);
            }
            Visual::EditorWrapper(Some(wrapper)) => self.wrappers.push((owner, wrapper)),
            Visual::EditorWrapper(None) => self.wrappers.retain(|(other, _)| *other != owner),
            Visual::Completer { trigger, complete } => self.completers.push((trigger, complete)),
            Visual::Keys(listen) => self.listeners.push(listen),
            Visual::ThinkingLabel(label) => self.thinking_label = label,
            Visual::Notification { title, body } => {
                self.notifications.push(format!("{title}: {body}"))
            }
            Visual::Expand(is_expanded) => self.is_expanded = is_expanded,
            Visual::Paste(text) => self.paste_in_editor(&text),
            _ => {}
        }
    }

    /// The indices of the modals that are drawn, from the lowest: the oldest dialog, and then the
    /// overlays.
    pub fn visible_modals(&self) -> Vec<usize> {
        let mut overlays = Vec::new();
        for (index, modal) in self.modals.iter().enumerate() {
            if let Some(state) = modal.overlay.as_ref().map(|handle| handle.state())
                && state.is_visible(WIDTH)
            {
                overlays.push((state.level, index));
            }
        }
        overlays.sort_unstable();
        let dialog = self.modals.iter().position(|modal| modal.overlay.is_none());
        dialog
            .into_iter()
            .chain(overlays.into_iter().map(|(_, index)| index))
            .collect()
    }

    /// The index of the modal that gets the keys.
    pub fn focused(&self) -> Option<usize> {
        self.visible_modals().into_iter().rfind(|index| {
            let modal = &self.modals[*index];
            modal.takes_keys
                && modal
                    .overlay
                    .as_ref()
                    .is_none_or(|handle| handle.state().wants_keys)
        })
    }

    /// Offers a key to the dialogs and the listeners, which come before shortcuts. Returns whether
    /// one has taken it.
    pub fn intercept(&mut self, key: Key, reach: KeyReach) -> bool {
        let is_clear = self.keymap.is(key, Action::Clear);
        let Some(index) = self.focused() else {
            return reach == KeyReach::All && self.listeners.iter_mut().any(|listen| listen(key));
        };
        let should_close = is_clear
            || match self.modals[index].component.key(key) {
                Step::Handled => false,
                Step::Ignored => self.keymap.is(key, Action::Cancel),
                Step::Done(()) => true,
            };
        if should_close {
            self.modals.remove(index);
        }
        true
    }

    /// Gives a key to the editor, and returns what that asks of the agent.
    pub fn edit(&mut self, key: Key, reach: KeyReach) -> Option<Wish> {
        let mut flow = KeyFlow::Pass;
        if let Some(editor) = &mut self.editor {
            if reach == KeyReach::All {
                match editor.key(key) {
                    Step::Done(text) => {
                        self.set_draft("");
                        return Some(Wish::Send(text));
                    }
                    Step::Handled => return None,
                    Step::Ignored => {}
                }
            }
        } else if reach != KeyReach::Nobody {
            for (_, wrapper) in &mut self.wrappers {
                if flow == KeyFlow::Pass {
                    flow = wrapper.key(key, &mut self.field);
                }
            }
            self.has_withheld_abort = reach == KeyReach::Wrappers && flow != KeyFlow::Pass;
        }

        match flow {
            KeyFlow::Handled => None,
            KeyFlow::Act(action) => self.act(action),
            KeyFlow::Pass => {
                let own_actions = [
                    Action::Submit,
                    Action::Interrupt,
                    Action::Clear,
                    Action::ExpandTools,
                ];
                if let Some(action) = own_actions
                    .into_iter()
                    .find(|action| self.keymap.is(key, *action))
                {
                    return self.act(action);
                }
                self.field.edit(key);
                None
            }
        }
    }

    fn act(&mut self, action: Action) -> Option<Wish> {
        match action {
            Action::Submit => {
                let draft = self.draft();
                self.set_draft("");
                return Some(Wish::Send(draft));
            }
            Action::Interrupt => return Some(Wish::Abort),
            Action::Clear => self.set_draft(""),
            Action::ExpandTools => self.is_expanded = !self.is_expanded,
            _ => {
                self.field.apply(action);
            }
        }
        None
    }

    pub fn tick(&mut self) {
        for widget in &mut self.widgets {
            if widget.component.tick_interval().is_some() {
                widget.component.tick();
            }
        }
        for index in self.visible_modals() {
            let component = &mut self.modals[index].component;
            if component.tick_interval().is_some() {
                component.tick();
            }
        }
    }

    pub fn paste(&mut self, text: &str) {
        match self.focused() {
            Some(index) => self.modals[index].component.paste(text),
            None => self.paste_in_editor(text),
        }
    }

    fn paste_in_editor(&mut self, text: &str) {
        match &mut self.editor {
            Some(editor) => editor.paste(text),
            None => self.field.paste(text),
        }
    }
}
