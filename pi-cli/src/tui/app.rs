//! All that the screen shows, and the changes that extensions make to it.

use std::sync::Arc;
use std::time::Instant;

use pi::agent::Queued;
use pi::ui::{Level, Text, Theme, Update, View, Visual};
use pi::{Agent, CancellationToken, Context};

use super::Opening;
use super::bridge::Bridge;
use super::dialogs::{Dialogs, Situation};
use super::editor::Composer;
use super::footer::Footer;
use super::hosted::{Faults, Hosted, Parts};
use super::keymap::Keymap;
use super::preferences::Preferences;
use super::status::Status;
use super::transcript::Transcript;

pub struct App {
    pub opening: Opening,
    pub bridge: Bridge,
    /// For acting. It is there once start-up is over.
    pub agent: Option<Agent>,
    /// For reading. It is there once a session is open.
    pub context: Option<Context>,
    pub keymap: Arc<Keymap>,
    pub theme: Theme,
    pub preferences: Preferences,
    pub transcript: Transcript,
    pub composer: Composer,
    pub dialogs: Dialogs,
    pub parts: Parts,
    pub status: Status,
    pub footer: Footer,
    pub queued: Queued,
    pub faults: Faults,
    /// The last key, if pressing it again soon means more.
    pub first_press: Option<(pi::ui::Key, Instant)>,
    pub effects: Vec<Effect>,
    /// Cancelled by an abort. It stops the work that has been handed to the agent's thread and has
    /// not begun there.
    pub unstarted: CancellationToken,
}

/// What takes the terminal itself, and is left to the event loop.
pub enum Effect {
    Suspend,
    EditOutside,
    Copy(String),
    PasteClipboard,
    Title(String),
    /// Lets the thread that reads keys go on.
    ReadOn(std::sync::mpsc::Sender<()>),
    Leave {
        says_goodbye: bool,
    },
}

impl App {
    pub fn new(mut opening: Opening, bridge: Bridge) -> Self {
        Self {
            keymap: Arc::new(std::mem::take(&mut opening.keymap)),
            opening,
            bridge,
            agent: None,
            context: None,
            theme: super::theme::system(),
            preferences: Preferences::default(),
            transcript: Transcript::default(),
            composer: Composer::default(),
            dialogs: Dialogs::default(),
            parts: Parts::default(),
            status: Status::default(),
            footer: Footer::default(),
            queued: Queued::default(),
            faults: Faults::default(),
            first_press: None,
            effects: Vec::new(),
            unstarted: CancellationToken::new(),
        }
    }

    pub fn complain(&mut self, error: &anyhow::Error) {
        self.transcript.notice(Level::Error, format!("{error:#}"));
    }

    /// Reports an error, and gives the value if there is none.
    pub fn check<T>(&mut self, result: anyhow::Result<T>) -> Option<T> {
        result.inspect_err(|error| self.complain(error)).ok()
    }

    /// Whether the screen changes with time alone.
    pub fn is_animated(&self) -> bool {
        self.status.is_busy() || self.dialogs.is_open()
    }

    pub fn situation(&self) -> Situation {
        Situation {
            has_draft: !self.bridge.draft.lock().is_empty(),
            has_completions: self.composer.has_completions(),
            is_command_running: self.status.is_command_running(),
        }
    }

    pub fn draft(&mut self) -> String {
        let replaced =
            Hosted::call_in(&mut self.parts.editor, &self.faults, |editor| editor.text());
        replaced.unwrap_or_else(|| self.composer.draft.expanded())
    }

    pub fn set_draft(&mut self, text: &str) {
        if Hosted::call_in(&mut self.parts.editor, &self.faults, |editor| {
            editor.set_text(text)
        })
        .is_none()
        {
            self.composer.set_text(text);
        }
    }

    pub fn paste(&mut self, text: &str) {
        if Hosted::call_in(&mut self.parts.editor, &self.faults, |editor| {
            editor.paste(text)
        })
        .is_none()
        {
            self.composer.paste(text);
        }
    }

    /// Tells the agent's thread what the draft is now.
    pub fn share_draft(&mut self) {
        let draft = self.draft();
        *self.bridge.draft.lock() = draft;
    }

    pub fn update(&mut self, update: Update) {
        match update {
            Update::Notice { level, message } => self.transcript.notice(level, message),
            Update::Status { key, text } => self.footer.set_segment(key, text),
            Update::Widget {
                key, lines: None, ..
            } => self.parts.remove(&key),
            Update::Widget {
                key,
                placement,
                lines: Some(lines),
            } => {
                let text = Text::from_iter(lines);
                self.parts.set(
                    key,
                    placement,
                    Hosted::new("pi", Box::new(move |_: &View| text.clone())),
                );
            }
            Update::Title(title) => self.effects.push(Effect::Title(title)),
            Update::EditorText(text) => self.set_draft(&text),
            _ => {}
        }
    }

    pub fn change(&mut self, owner: &'static str, visual: Visual) {
        match visual {
            Visual::Component {
                key,
                placement,
                component,
            } => self
                .parts
                .set(key, placement, Hosted::new(owner, component)),
            Visual::Modal(modal) => self.dialogs.open_custom(Hosted::new(owner, modal)),
            Visual::Editor(editor) => {
                let draft = self.draft();
                if let Some(other) = self
                    .parts
                    .editor
                    .as_ref()
                    .map(|old| old.owner)
                    .filter(|other| *other != owner)
                {
                    let clash = format!(
                        "the extensions `{other}` and `{owner}` both set the editor: the first is used"
                    );
                    return self.transcript.notice(Level::Warning, clash);
                }
                self.parts.editor = editor.map(|editor| Hosted::new(owner, editor));
                self.set_draft(&draft);
            }
            Visual::Completer { trigger, complete } => self
                .parts
                .completers
                .push((trigger, Hosted::new(owner, complete))),
            Visual::Keys(listen) => self.parts.listeners.push(Hosted::new(owner, listen)),
            Visual::Theme(name) => self.use_theme(&name),
            Visual::Expand(is_expanded) => self.transcript.set_expanded(is_expanded),
            Visual::Paste(text) => {
                self.paste(&text);
                self.share_draft();
            }
            Visual::Copy(text) => self.effects.push(Effect::Copy(text)),
            _ => {}
        }
    }

    pub fn use_theme(&mut self, name: &str) {
        let Some(context) = &self.context else { return };
        if let Some(theme) = self.check(super::theme::load(name, context)) {
            self.theme = theme;
            self.transcript.restyle();
        }
    }
}
