//! Which key does what, with the ids of Pi's `keybindings.json`.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use serde_json::Value;

use super::Key;
use crate::engine::Shortcut;
use crate::engine::registry::{Registered, Registry};

/// How an action is named, bound and described.
struct Definition {
    action: Action,
    /// Its key in `keybindings.json`.
    id: &'static str,
    /// The default keys, separated by spaces.
    keys: &'static str,
    /// What `/hotkeys` says. An action without help works only within a list or a search.
    help: &'static str,
}

/// Defines `Action` and `DEFINITIONS` from one list, so that an action is its definition's index.
macro_rules! actions {
    ($($action:ident: $id:literal, $keys:literal, $help:literal;)*) => {
        /// What the user can bind a key to in `keybindings.json`.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Action {
            $(#[doc = concat!("`", $id, "`, bound to `\"", $keys, "\"`. ", $help)] $action,)*
        }

        /// Of two actions with the same key, the earlier is tried first.
        const DEFINITIONS: &[Definition] = &[
            $(Definition { action: Action::$action, id: $id, keys: $keys, help: $help }),*
        ];
    };
}

actions! {
    HistoryPrevious: "tui.editor.historyPrevious", "", "An earlier prompt";
    HistoryNext: "tui.editor.historyNext", "", "A later prompt";
    Submit: "tui.input.submit", "enter", "Send, or steer while the agent works";
    FollowUp: "app.message.followUp", "alt+enter", "Send when the agent has finished";
    NewLine: "tui.input.newLine", "shift+enter ctrl+j", "New line";
    Complete: "tui.input.tab", "tab", "Complete";
    Interrupt: "app.interrupt", "escape", "Abort; twice, open the session tree";
    CopySelection: "tui.input.copy", "ctrl+c", "Copy the selection, if there is one";
    Clear: "app.clear", "ctrl+c", "Clear the editor; twice, exit";
    Exit: "app.exit", "ctrl+d", "Exit, if the editor is empty";
    Suspend: "app.suspend", "ctrl+z", "Suspend";
    Dequeue: "app.message.dequeue", "alt+up", "Take queued messages back";
    ExternalEditor: "app.editor.external", "ctrl+g", "Edit the draft in another program";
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
    HalfPageUp: "tui.altScreen.halfPageUp", "", "Scroll up half a page";
    HalfPageDown: "tui.altScreen.halfPageDown", "", "Scroll down half a page";
    Search: "tui.altScreen.search", "ctrl+s ctrl+shift+f", "Search the conversation";
    LineUp: "tui.altScreen.lineUp", "", "Scroll up a line";
    LineDown: "tui.altScreen.lineDown", "", "Scroll down a line";
    PreviousPrompt: "tui.altScreen.previousPrompt", "ctrl+up ctrl+shift+up",
        "Scroll to the previous prompt";
    NextPrompt: "tui.altScreen.nextPrompt", "ctrl+down ctrl+shift+down",
        "Scroll to the next prompt";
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
    JumpForward: "tui.editor.jumpForward", "ctrl+]", "Forward to the next character that you type";
    JumpBackward: "tui.editor.jumpBackward", "ctrl+alt+]", "Back to the next character that you type";
    EditorPageUp: "tui.editor.pageUp", "ctrl+pageUp pageUp", "Up a page of the draft";
    EditorPageDown: "tui.editor.pageDown", "ctrl+pageDown pageDown", "Down a page of the draft";
    DeleteLeft: "tui.editor.deleteCharBackward", "backspace shift+backspace ctrl+h", "Delete left";
    DeleteRight: "tui.editor.deleteCharForward", "delete shift+delete ctrl+d", "Delete right";
    DeleteWordLeft: "tui.editor.deleteWordBackward", "ctrl+w alt+backspace", "Cut a word left";
    DeleteWordRight: "tui.editor.deleteWordForward", "alt+d alt+delete", "Cut a word right";
    DeleteToStart: "tui.editor.deleteToLineStart", "ctrl+u", "Cut to the start of the line";
    DeleteToEnd: "tui.editor.deleteToLineEnd", "ctrl+k", "Cut to the end of the line";
    Yank: "tui.editor.yank", "ctrl+y", "Paste what was cut";
    YankPop: "tui.editor.yankPop", "alt+y", "Swap that for what was cut before";
    Undo: "tui.editor.undo", "ctrl+-", "Undo";
    ListUp: "tui.select.up", "up", "";
    ListDown: "tui.select.down", "down", "";
    ListPageUp: "tui.select.pageUp", "pageUp", "";
    ListPageDown: "tui.select.pageDown", "pageDown", "";
    Confirm: "tui.select.confirm", "enter", "";
    Cancel: "tui.select.cancel", "escape ctrl+c", "";
    SearchNext: "tui.altScreen.searchNext", "enter ctrl+g", "";
    SearchPrevious: "tui.altScreen.searchPrevious", "shift+enter ctrl+shift+g", "";
    SearchClose: "tui.altScreen.searchClose", "escape", "";
    SessionPath: "app.session.togglePath", "ctrl+p", "";
    SessionSort: "app.session.toggleSort", "ctrl+s", "";
    SessionNamed: "app.session.toggleNamedFilter", "ctrl+n", "";
    SessionRename: "app.session.rename", "ctrl+r", "";
    SessionDelete: "app.session.delete", "ctrl+d", "";
    SessionDeleteIfIdle: "app.session.deleteNoninvasive", "ctrl+backspace", "";
    SaveModels: "app.models.save", "ctrl+s", "";
    SaveThinking: "app.thinking.save", "ctrl+s", "";
    EnableAllModels: "app.models.enableAll", "ctrl+a", "";
    ClearAllModels: "app.models.clearAll", "ctrl+x", "";
    ToggleProvider: "app.models.toggleProvider", "ctrl+p", "";
    MoveModelUp: "app.models.reorderUp", "alt+up", "";
    MoveModelDown: "app.models.reorderDown", "alt+down", "";
    TreeFold: "app.tree.foldOrUp", "ctrl+left alt+left", "";
    TreeUnfold: "app.tree.unfoldOrDown", "ctrl+right alt+right", "";
    TreeLabel: "app.tree.editLabel", "shift+l", "";
    TreeLabelTimes: "app.tree.toggleLabelTimestamp", "shift+t", "";
    TreeDefault: "app.tree.filter.default", "ctrl+d", "";
    TreeNoTools: "app.tree.filter.noTools", "ctrl+t", "";
    TreeUserOnly: "app.tree.filter.userOnly", "ctrl+u", "";
    TreeLabeledOnly: "app.tree.filter.labeledOnly", "ctrl+l", "";
    TreeAll: "app.tree.filter.all", "ctrl+a", "";
    TreeNextFilter: "app.tree.filter.cycleForward", "ctrl+o", "";
    TreePreviousFilter: "app.tree.filter.cycleBackward", "shift+ctrl+o", "";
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

/// The user's key bindings, from [`Ui::keymap`](super::Ui::keymap). It is cheap to clone.
///
/// ```
/// # use pi::ui::{Action, Key, Keymap};
/// # fn example(keymap: Keymap, key: Key) {
/// let is_chosen = keymap.is(key, Action::Confirm);
/// let hint = format!("{} closes", keymap.name(Action::Cancel));
/// # }
/// ```
#[derive(Debug, Clone)]
pub struct Keymap {
    /// The keys of each action, in the order of `Action`.
    bindings: Arc<Vec<Vec<Key>>>,
    problems: Arc<[String]>,
}

impl Default for Keymap {
    fn default() -> Self {
        let mut bindings = Vec::new();
        for definition in DEFINITIONS {
            bindings.push(definition.keys.split(' ').filter_map(Key::parse).collect());
        }
        Self {
            bindings: Arc::new(bindings),
            problems: Arc::default(),
        }
    }
}

impl Keymap {
    /// Reads the user's `keybindings.json` over the defaults. An unknown id or key costs only that
    /// binding, and is among the [`problems`](Self::problems).
    pub fn load(agent_dir: Option<&Path>) -> Result<Self> {
        let mut keymap = Self::default();
        let Some(agent_dir) = agent_dir else {
            return Ok(keymap);
        };
        let path = agent_dir.join("keybindings.json");
        let Some(Value::Object(file)) = crate::data::config::read_json(&path)? else {
            return Ok(keymap);
        };
        let mut problems = Vec::new();
        for (id, names) in &file {
            let Some(definition) = definition_of(id) else {
                if id != "$schema" {
                    problems.push(format!("{}: there is no action `{id}`", path.display()));
                }
                continue;
            };
            let is_outdated = id != definition.id && file.contains_key(definition.id);
            if is_outdated || names.is_null() {
                continue;
            }
            let names = names
                .as_array()
                .map_or(std::slice::from_ref(names), Vec::as_slice);
            let mut keys = Vec::new();
            for name in names {
                match name
                    .as_str()
                    .context("a key is written as a string")
                    .and_then(str::parse)
                {
                    Ok(key) => keys.push(key),
                    Err(error) => problems.push(format!("{}: `{id}`: {error}", path.display())),
                }
            }
            // With no usable key the defaults stay, or a slip could take away the way to send or to leave.
            if !keys.is_empty() || names.is_empty() {
                Arc::make_mut(&mut keymap.bindings)[definition.action as usize] = keys;
            }
        }
        keymap.problems = problems.into();
        Ok(keymap)
    }

    /// What in `keybindings.json` is not in force.
    pub fn problems(&self) -> &[String] {
        &self.problems
    }

    /// The keys that are bound to `action`.
    pub fn keys(&self, action: Action) -> &[Key] {
        &self.bindings[action as usize]
    }

    /// Whether `key` is bound to `action`.
    pub fn is(&self, key: Key, action: Action) -> bool {
        self.keys(action).contains(&key)
    }

    /// The actions that `key` is bound to, in the order in which they are tried.
    pub fn actions(&self, key: Key) -> impl Iterator<Item = Action> + use<> {
        let keymap = self.clone();
        DEFINITIONS
            .iter()
            .map(|definition| definition.action)
            .filter(move |action| keymap.is(key, *action))
    }

    /// Returns the action's first key, for a hint.
    pub fn name(&self, action: Action) -> String {
        match self.keys(action).first() {
            Some(key) => key.to_string(),
            None => "(no key)".into(),
        }
    }

    /// Whether `key` submits, completes, aborts or the like, so that no shortcut can have it.
    pub fn is_reserved(&self, key: Key) -> bool {
        RESERVED.iter().any(|action| self.is(key, *action))
    }

    /// Returns the first two keys and the help of each action that has both keys and help.
    pub fn describe(&self) -> Vec<(String, String)> {
        let mut rows = Vec::new();
        for definition in DEFINITIONS {
            let keys = self.keys(definition.action);
            if !keys.is_empty() && !definition.help.is_empty() {
                let names: Vec<_> = keys.iter().take(2).map(Key::to_string).collect();
                rows.push((names.join(", "), definition.help.into()));
            }
        }
        rows
    }

    /// Returns a warning for each shortcut of an extension whose key is also bound to an action.
    pub fn clashes(&self, registry: &Registry) -> Vec<String> {
        let shortcuts = registry.shortcuts().iter();
        shortcuts
            .filter_map(|shortcut| self.clash(shortcut))
            .collect()
    }

    pub(crate) fn clash(&self, shortcut: &Registered<Shortcut>) -> Option<String> {
        let key = shortcut.item.key;
        let is_global = |action: &Action| {
            !DEFINITIONS[*action as usize].help.is_empty() || RESERVED.contains(action)
        };
        let id = DEFINITIONS[self.actions(key).find(is_global)? as usize].id;
        let outcome = if self.is_reserved(key) {
            format!("is not in force: the key is reserved for `{id}`")
        } else {
            format!("takes the key from `{id}`")
        };
        let origin = shortcut.origin();
        Some(format!("the shortcut `{key}` of {origin} {outcome}"))
    }

    /// For a front end: which parts of extensions may have `key`. They must not be able to trap the
    /// user. `has_withheld_abort` says whether a wrapper took the key before, which would have
    /// aborted.
    pub fn reach(&self, key: Key, is_busy: bool, has_withheld_abort: bool) -> KeyReach {
        let aborts = is_busy && self.is(key, Action::Interrupt);
        if self.is(key, Action::Clear) || (aborts && has_withheld_abort) {
            KeyReach::Nobody
        } else if aborts {
            KeyReach::Wrappers
        } else {
            KeyReach::All
        }
    }
}

/// Which parts of extensions may have a key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KeyReach {
    /// Listeners, an editor and its wrappers.
    All,
    /// The key aborts. A modal editor needs it also while the agent works, so a wrapper may have
    /// one in a row.
    Wrappers,
    /// The key clears, or aborts in any case.
    Nobody,
}

/// The ids of earlier versions of Pi that are not simply the last part of today's.
const OLDER_IDS: [(&str, Action); 25] = [
    ("selectUp", Action::ListUp),
    ("selectDown", Action::ListDown),
    ("selectPageUp", Action::ListPageUp),
    ("selectPageDown", Action::ListPageDown),
    ("selectConfirm", Action::Confirm),
    ("selectCancel", Action::Cancel),
    ("cycleThinkingLevel", Action::CycleThinking),
    ("cycleModelForward", Action::NextModel),
    ("cycleModelBackward", Action::PreviousModel),
    ("selectModel", Action::SelectModel),
    ("expandTools", Action::ExpandTools),
    ("toggleThinking", Action::FoldThinking),
    ("toggleSessionNamedFilter", Action::SessionNamed),
    ("externalEditor", Action::ExternalEditor),
    ("newSession", Action::NewSession),
    ("treeFoldOrUp", Action::TreeFold),
    ("treeUnfoldOrDown", Action::TreeUnfold),
    ("treeEditLabel", Action::TreeLabel),
    ("treeToggleLabelTimestamp", Action::TreeLabelTimes),
    ("toggleSessionPath", Action::SessionPath),
    ("toggleSessionSort", Action::SessionSort),
    ("renameSession", Action::SessionRename),
    ("deleteSession", Action::SessionDelete),
    ("deleteSessionNoninvasive", Action::SessionDeleteIfIdle),
    ("pasteImage", Action::PasteClipboard),
];

fn definition_of(id: &str) -> Option<&'static Definition> {
    if let Some((_, action)) = OLDER_IDS.iter().find(|(older, _)| *older == id) {
        return Some(&DEFINITIONS[*action as usize]);
    }
    for prefix in [
        "",
        "tui.editor.",
        "tui.input.",
        "app.",
        "app.message.",
        "app.session.",
    ] {
        if let Some(found) = DEFINITIONS
            .iter()
            .find(|definition| definition.id.strip_prefix(prefix) == Some(id))
        {
            return Some(found);
        }
    }
    None
}
