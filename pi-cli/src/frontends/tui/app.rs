//! All that the screen shows, and the changes that extensions make to it.

use std::sync::atomic::Ordering;
use std::time::Instant;

use pi::agent::Queued;
use pi::ui::{Editor, Keymap, Level, Text, Theme, Update, View, Visual};
use pi::{Agent, CancellationToken, Context};

use super::StartOptions;
use super::attention::Attention;
use super::bridge::Bridge;
use super::dialogs::{Dialogs, Situation};
use super::editor::{CompletionCause, Composer};
use super::footer::Footer;
use super::hosted::{Faults, Hosted, Parts};
use super::lending::Borrower;
use super::preferences::{Preferences, TuiMode};
use super::search::Search;
use super::status::Status;
use super::transcript::Transcript;

pub struct App {
    pub options: StartOptions,
    pub bridge: Bridge,
    /// Takes prompts and aborts. It is `None` until start-up is over.
    pub agent: Option<Agent>,
    /// Gives access to the session and the settings. It is `None` until a session is open.
    pub context: Option<Context>,
    pub keymap: Keymap,
    pub theme: Theme,
    pub preferences: Preferences,
    pub transcript: Transcript,
    pub composer: Composer,
    pub dialogs: Dialogs,
    pub parts: Parts,
    pub status: Status,
    pub footer: Footer,
    pub attention: Attention,
    pub search: Option<Search>,
    pub queued: Queued,
    pub faults: Faults,
    /// The last key and its time, if pressing it again soon has a second meaning.
    pub first_press: Option<(pi::ui::Key, Instant)>,
    /// Whether the last key was an Esc that a wrapper of the editor has kept from aborting.
    pub has_withheld_abort: bool,
    pub effects: Vec<Effect>,
    /// The programs that get the terminal as soon as the thread that reads keys has paused.
    pub borrowers: Vec<Borrower>,
    /// Cancelled by an abort. It stops the work that has been handed to the agent's thread and has
    /// not begun there.
    pub abort_token: CancellationToken,
}

/// An action that needs the terminal itself, and so is left to the event loop.
pub enum Effect {
    Suspend,
    ExternalEditor,
    Copy(String),
    PasteClipboard,
    Title(String),
    Notification {
        title: String,
        body: String,
    },
    /// Lets the thread that reads keys go on, by dropping the sender that it waits for.
    ResumeInput(std::sync::mpsc::Sender<()>),
    Leave(LeaveReason),
}

/// Why the screen closes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LeaveReason {
    /// The user is done with the program. Only then is the agent aborted and the conversation
    /// printed.
    UserQuits,
    /// Start-up has failed or was interrupted.
    NotStarted,
    /// A rebuilt binary is about to take over.
    Restart,
    /// The terminal can no longer be read.
    TerminalGone,
}

impl App {
    pub fn new(mut options: StartOptions, bridge: Bridge) -> Self {
        Self {
            keymap: std::mem::take(&mut options.keymap),
            preferences: std::mem::take(&mut options.preferences),
            options,
            bridge,
            attention: Attention::default(),
            search: None,
            agent: None,
            context: None,
            theme: super::theme::system(),

            transcript: Transcript::default(),
            composer: Composer::default(),
            dialogs: Dialogs::default(),
            parts: Parts::default(),
            status: Status::default(),
            footer: Footer::default(),
            queued: Queued::default(),
            faults: Faults::default(),
            first_press: None,
            has_withheld_abort: false,
            effects: Vec::new(),
            borrowers: Vec::new(),
            abort_token: CancellationToken::new(),
        }
    }

    pub fn mode(&self) -> TuiMode {
        self.options.mode.unwrap_or(self.preferences.tui_mode)
    }

    pub fn report_error(&mut self, error: &anyhow::Error) {
        self.transcript.notice(Level::Error, format!("{error:#}"));
    }

    /// Whether the screen changes with time alone, as a spinner or a countdown does.
    pub fn is_animated(&mut self) -> bool {
        self.status.is_busy()
            || !self.status.loaders.is_empty()
            || self.dialogs.is_open()
            || self.parts.is_editor_animated(&self.faults)
    }

    /// Ticks the components that are due, and returns when the next one is.
    pub fn tick(&mut self) -> Option<Instant> {
        let due = [
            self.parts.tick(&self.faults),
            self.dialogs.tick(&self.faults),
        ];
        due.into_iter().flatten().min()
    }

    pub fn situation(&self) -> Situation {
        Situation {
            has_draft: !self.bridge.draft.lock().is_empty(),
            has_completions: self.composer.has_completions(),
            is_command_running: self.status.is_command_running(),
        }
    }

    pub fn draft(&mut self) -> String {
        match self.call_custom_editor(|editor| editor.text()) {
            Some(text) => text,
            None => self.composer.draft.expanded(),
        }
    }

    /// Calls the editor that an extension has set. Returns `None` if there is none, or if it has
    /// panicked, in which case the built-in editor is used.
    pub fn call_custom_editor<R>(&mut self, call: impl FnOnce(&mut dyn Editor) -> R) -> Option<R> {
        let editor = self.parts.editor.as_mut()?;
        editor.call(&self.faults, |editor| call(editor.as_mut()))
    }

    pub fn set_draft(&mut self, text: &str) {
        let handled = self.call_custom_editor(|editor| editor.set_text(text));
        if handled.is_none() {
            self.composer.set_text(text);
        }
    }

    pub fn paste(&mut self, text: &str) {
        let handled = self.call_custom_editor(|editor| editor.paste(text));
        if handled.is_none() {
            self.composer.paste(text);
        }
    }

    /// Tells the agent's thread what the draft is now.
    pub fn share_draft(&mut self) {
        let draft = self.draft();
        *self.bridge.draft.lock() = draft;
    }

    pub fn apply_update(&mut self, update: Update) {
        match update {
            Update::Notice { level, message } => self.transcript.notice(level, message),
            Update::Status { key, text } => self.footer.set_plain_status(key, text),
            Update::Widget {
                key,
                placement,
                lines,
            } => match lines {
                Some(lines) => {
                    let text = Text::from_iter(lines);
                    let component = Box::new(move |_: &View| text.clone());
                    self.parts
                        .set_widget(key, placement, Hosted::new("pi", component));
                }
                None => self.parts.remove_widget(&key),
            },
            Update::Title(title) => self.attention.custom_title = Some(title),
            Update::EditorText(text) => self.set_draft(&text),
            _ => {}
        }
    }

    /// Applies a change that the extension `owner` makes to the screen.
    pub fn apply_visual(&mut self, owner: &'static str, visual: Visual) {
        match visual {
            Visual::Component {
                key,
                placement,
                component,
            } => {
                let component = Hosted::new(owner, component);
                self.parts.set_widget(key, placement, component);
            }
            Visual::Modal(modal) => self.dialogs.open_custom(Hosted::new(owner, modal)),
            Visual::Editor(editor) => self.set_custom_editor(owner, editor),
            Visual::EditorWrapper(Some(wrapper)) => {
                self.parts.editor_wrappers.push(Hosted::new(owner, wrapper))
            }
            Visual::EditorWrapper(None) => self
                .parts
                .editor_wrappers
                .retain(|wrapper| wrapper.owner != owner),
            Visual::Status { key, status } => {
                self.footer.statuses.insert(key, Hosted::new(owner, status));
            }
            Visual::Loader { id, text } => self.status.set_loader(id, text),
            Visual::ThinkingLabel(label) => {
                self.parts.thinking_label = label;
                self.transcript.restyle();
            }
            Visual::RedrawConversation => self.transcript.restyle(),
            Visual::Notification { title, body } => {
                self.effects.push(Effect::Notification { title, body })
            }
            Visual::Terminal { command, status } => {
                self.borrowers.push(Borrower { command, status });
                self.bridge
                    .should_pause_input
                    .store(true, Ordering::Relaxed);
            }
            Visual::Completer { trigger, complete } => {
                let completer = Hosted::new(owner, complete);
                self.parts.completers.push((trigger, completer));
            }
            Visual::RefreshCompletions => self.complete(CompletionCause::Typing),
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

    /// Replaces the editor, or with `None` brings the built-in one back. The draft moves along.
    fn set_custom_editor(&mut self, owner: &'static str, editor: Option<Box<dyn Editor>>) {
        if let Some(current) = &self.parts.editor
            && current.owner != owner
        {
            let clash = format!(
                "the extensions `{}` and `{owner}` both set the editor: the first is used",
                current.owner
            );
            self.transcript.notice(Level::Warning, clash);
            return;
        }
        let draft = self.draft();
        self.parts.editor = editor.map(|editor| Hosted::new(owner, editor));
        self.set_draft(&draft);
    }

    pub fn use_theme(&mut self, name: &str) {
        let Some(context) = &self.context else { return };
        match super::theme::load(name, context) {
            Ok(theme) => {
                self.theme = theme;
                self.transcript.restyle();
            }
            Err(error) => self.report_error(&error),
        }
    }
}
