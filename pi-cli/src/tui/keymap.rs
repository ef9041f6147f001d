//! Which key does what, with the ids of Pi's `keybindings.json`.

use std::path::Path;

use anyhow::{Context as _, Result};
use pi::registry::Registry;
use pi::ui::Key;

macro_rules! actions {
    ($($action:ident: $id:literal, $keys:literal, $help:literal;)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Action { $($action),* }

        /// The id, the default keys and the help of each action. Of two with one key, the earlier
        /// is tried first.
        const ACTIONS: &[(Action, &str, &str, &str)] = &[$((Action::$action, $id, $keys, $help)),*];
    };
}

actions! {
    Submit: "tui.input.submit", "enter", "Send, or steer while the agent works";
    FollowUp: "app.message.followUp", "alt+enter", "Send when the agent has finished";
    NewLine: "tui.input.newLine", "shift+enter ctrl+j", "New line";
    Complete: "tui.input.tab", "tab", "Complete";
    Interrupt: "app.interrupt", "escape", "Abort; twice, open the session tree";
    Clear: "app.clear", "ctrl+c", "Clear the editor; twice, exit";
    Exit: "app.exit", "ctrl+d", "Exit, if the editor is empty";
    Suspend: "app.suspend", "ctrl+z", "Suspend";
    Dequeue: "app.message.dequeue", "alt+up", "Take queued messages back";
    EditOutside: "app.editor.external", "ctrl+g", "Edit the draft in another program";
    PasteClipboard: "app.clipboard.pasteImage", "ctrl+v", "Paste an image or text";
    CopyAnswer: "app.message.copy", "ctrl+x", "Copy the last answer";
    ExpandTools: "app.tools.expand", "ctrl+o", "Expand or fold tools' output";
    FoldThinking: "app.thinking.toggle", "ctrl+t", "Fold or show thinking";
    CycleThinking: "app.thinking.cycle", "shift+tab", "Next thinking level";
    SelectModel: "app.model.select", "ctrl+l", "Select a model";
    NextModel: "app.model.cycleForward", "ctrl+p", "Next model";
    PreviousModel: "app.model.cycleBackward", "shift+ctrl+p", "Previous model";
    NewSession: "app.session.new", "", "New session";
    Tree: "app.session.tree", "", "Open the session tree";
    Fork: "app.session.fork", "", "Fork";
    Resume: "app.session.resume", "", "Resume a session";
    PageUp: "tui.altScreen.pageUp", "pageUp", "Scroll up";
    PageDown: "tui.altScreen.pageDown", "pageDown", "Scroll down";
    LineUp: "tui.altScreen.lineUp", "", "Scroll up a line";
    LineDown: "tui.altScreen.lineDown", "", "Scroll down a line";
    PreviousPrompt: "tui.altScreen.previousPrompt", "ctrl+up ctrl+shift+up", "Scroll to the previous prompt";
    NextPrompt: "tui.altScreen.nextPrompt", "ctrl+down ctrl+shift+down", "Scroll to the next prompt";
    Top: "tui.altScreen.top", "ctrl+home", "Scroll to the start";
    Bottom: "tui.altScreen.bottom", "ctrl+end", "Scroll to the end";
    Up: "tui.editor.cursorUp", "up", "Up, or an earlier prompt";
    Down: "tui.editor.cursorDown", "down", "Down, or a later prompt";
    Left: "tui.editor.cursorLeft", "left ctrl+b", "Left";
    Right: "tui.editor.cursorRight", "right ctrl+f", "Right";
    WordLeft: "tui.editor.cursorWordLeft", "alt+left ctrl+left alt+b", "A word left";
    WordRight: "tui.editor.cursorWordRight", "alt+right ctrl+right alt+f", "A word right";
    LineStart: "tui.editor.cursorLineStart", "home ctrl+a", "To the start of the line";
    LineEnd: "tui.editor.cursorLineEnd", "end ctrl+e", "To the end of the line";
    DeleteLeft: "tui.editor.deleteCharBackward", "backspace shift+backspace ctrl+h", "Delete left";
    DeleteRight: "tui.editor.deleteCharForward", "delete shift+delete ctrl+d", "Delete right";
    DeleteWordLeft: "tui.editor.deleteWordBackward", "ctrl+w alt+backspace", "Cut a word left";
    DeleteWordRight: "tui.editor.deleteWordForward", "alt+d alt+delete", "Cut a word right";
    DeleteToStart: "tui.editor.deleteToLineStart", "ctrl+u", "Cut to the start of the line";
    DeleteToEnd: "tui.editor.deleteToLineEnd", "ctrl+k", "Cut to the end of the line";
    Yank: "tui.editor.yank", "ctrl+y", "Paste what was cut";
    Undo: "tui.editor.undo", "ctrl+-", "Undo";
    ListUp: "tui.select.up", "up", "";
    ListDown: "tui.select.down", "down", "";
    ListPageUp: "tui.select.pageUp", "pageUp", "";
    ListPageDown: "tui.select.pageDown", "pageDown", "";
    Confirm: "tui.select.confirm", "enter", "";
    Cancel: "tui.select.cancel", "escape ctrl+c", "";
}

/// No extension can take the keys of these.
const RESERVED: [Action; 11] = [
    Action::Submit,
    Action::FollowUp,
    Action::NewLine,
    Action::Complete,
    Action::Interrupt,
    Action::Clear,
    Action::Exit,
    Action::Suspend,
    Action::DeleteLeft,
    Action::Confirm,
    Action::Cancel,
];

/// The keys of each action.
pub struct Keymap(Vec<Vec<Key>>);

impl Default for Keymap {
    fn default() -> Self {
        Self(
            ACTIONS
                .iter()
                .map(|(_, _, keys, _)| keys.split(' ').filter_map(Key::parse).collect())
                .collect(),
        )
    }
}

impl Keymap {
    /// Ids that we lack are upstream's, and are passed over.
    pub fn load(agent_dir: Option<&Path>) -> Result<Self> {
        let mut keymap = Self::default();
        let Some(path) = agent_dir.map(|folder| folder.join("keybindings.json")) else {
            return Ok(keymap);
        };
        let file = pi::config::read_json(&path)?.unwrap_or_default();
        for ((_, id, ..), keys) in ACTIONS.iter().zip(&mut keymap.0) {
            let Some(given) = file.get(id).filter(|given| !given.is_null()) else {
                continue;
            };
            let names = given
                .as_array()
                .map_or(std::slice::from_ref(given), Vec::as_slice)
                .iter();
            let parsed = names.map(|name| {
                name.as_str()
                    .context("a key is written as a string")?
                    .parse()
            });
            *keys = parsed
                .collect::<Result<_>>()
                .with_context(|| format!("{}: `{id}`", path.display()))?;
        }
        Ok(keymap)
    }

    pub fn is(&self, key: Key, action: Action) -> bool {
        self.0[action as usize].contains(&key)
    }

    pub fn actions(&self, key: Key) -> impl Iterator<Item = Action> {
        ACTIONS
            .iter()
            .map(|(action, ..)| *action)
            .filter(move |action| self.is(key, *action))
    }

    /// The action's first key, for a hint.
    pub fn name(&self, action: Action) -> String {
        self.0[action as usize]
            .first()
            .map_or_else(|| "(no key)".into(), Key::to_string)
    }

    pub fn is_reserved(&self, key: Key) -> bool {
        RESERVED.iter().any(|action| self.is(key, *action))
    }

    /// The keys and the help of each action that has both.
    pub fn describe(&self) -> impl Iterator<Item = (String, String)> {
        let bound = ACTIONS
            .iter()
            .zip(&self.0)
            .filter(|((.., help), keys)| !help.is_empty() && !keys.is_empty());
        bound.map(|((.., help), keys)| {
            (
                keys.iter()
                    .take(2)
                    .map(Key::to_string)
                    .collect::<Vec<_>>()
                    .join(", "),
                help.to_string(),
            )
        })
    }

    /// Where extensions' shortcuts meet these keys.
    pub fn clashes(&self, registry: &Registry) -> impl Iterator<Item = String> {
        registry.shortcuts().iter().filter_map(|shortcut| {
            let (key, origin) = (shortcut.item.key, shortcut.origin());
            let (_, id, ..) = ACTIONS[self.actions(key).next()? as usize];
            Some(match self.is_reserved(key) {
                true => format!("the shortcut `{key}` of {origin} is not in force: the key is reserved for `{id}`"),
                false => format!("the shortcut `{key}` of {origin} takes the key from `{id}`"),
            })
        })
    }
}
