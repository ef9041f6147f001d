//! What extensions can change on the screen of the terminal UI. Under other front ends, none of it
//! has any effect.

use std::process::ExitStatus;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context as _, Result, ensure};
use tokio::sync::oneshot;

use super::{
    Ask, Component, Editor, EditorWrapper, Interactive, Key, Keymap, Line, Modal, Overlay,
    OverlayHandle, Placement, Theme, Ui, View,
};
use crate::engine::Completion;

/// Completes the word that the user is typing, given without its trigger.
pub type Completer = Box<dyn FnMut(&str) -> Vec<Completion> + Send>;

/// Draws a status in the theme's colours.
pub type StyledStatus = Box<dyn FnMut(&View) -> Line<'static> + Send>;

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
    /// Shows a status. `Update::Status` with the same key replaces or removes it.
    Status { key: String, status: StyledStatus },
    /// Says in the status line what is being waited for, or with `None` that the wait is over.
    Loader { id: u64, text: Option<String> },
    /// Opens a dialog or an overlay.
    Modal(Modal),
    /// Adds a wrapper of the editor, or with `None` removes those of this extension.
    EditorWrapper(Option<Box<dyn EditorWrapper>>),
    /// Sets the label of folded thinking, or brings back the usual one.
    ThinkingLabel(Option<String>),
    /// Has the terminal show a notification on the desktop.
    Notification { title: String, body: String },
    /// Runs a program that has the terminal to itself. It is ended if nobody waits for its status.
    Terminal {
        command: Box<std::process::Command>,
        status: oneshot::Sender<std::io::Result<ExitStatus>>,
    },
    /// Has the renderers draw the conversation again.
    RedrawConversation,
    /// Replaces the editor, or brings back the usual one.
    Editor(Option<Box<dyn Editor>>),
    /// Adds a source of completions.
    Completer { trigger: char, complete: Completer },
    /// Has the completers asked again.
    RefreshCompletions,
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

/// Takes a loader off the screen when its work ends or is dropped.
struct ShownLoader<'a> {
    ui: Ui<'a>,
    id: u64,
}

impl Drop for ShownLoader<'_> {
    fn drop(&mut self) {
        self.ui.change(Visual::Loader {
            id: self.id,
            text: None,
        });
    }
}

impl Ui<'_> {
    /// Whether components are drawn, as in the terminal UI and in tests.
    pub fn has_screen(self) -> bool {
        self.0.services().program.frontend.has_screen()
    }

    /// The user's key bindings. If `keybindings.json` is broken, the terminal UI says so, and these
    /// are the defaults.
    pub fn keymap(self) -> Keymap {
        let services = self.0.services();
        let load = || Keymap::load(services.config.agent_dir()).unwrap_or_default();
        services.keymap.get_or_init(load).clone()
    }

    /// Like [`set_status`](Self::set_status), with styles. It is drawn in each frame, so it follows
    /// the theme. An RPC client gets its text.
    ///
    /// ```
    /// # fn example(ctx: pi::Context) {
    /// use pi::ui::Role;
    ///
    /// ctx.ui().set_styled_status("tests", |view| view.span(Role::Success, "✓ passing").into());
    /// # }
    /// ```
    pub fn set_styled_status(
        self,
        key: &str,
        mut status: impl FnMut(&View) -> Line<'static> + Send + 'static,
    ) {
        if self.has_screen() {
            self.change(Visual::Status {
                key: self.own(key),
                status: Box::new(status),
            });
        } else {
            let line = status(&View::new(u16::MAX, 1, &Theme::default()));
            self.set_status(key, line.to_string());
        }
    }

    /// Awaits `work` while the status line has a spinner and `text`. Esc aborts a command or a run
    /// as always, and drops the work with it.
    ///
    /// ```
    /// # async fn example(ctx: pi::Context) -> pi::Result<()> {
    /// let reply = ctx.ui().with_loader("Summarising", ctx.ask("Summarise this.")).await?;
    /// # Ok(()) }
    /// ```
    pub async fn with_loader<W: IntoFuture>(self, text: impl Into<String>, work: W) -> W::Output {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        self.change(Visual::Loader {
            id,
            text: Some(text.into()),
        });
        let _shown = ShownLoader { ui: self, id };
        work.await
    }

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
        Ask::custom(self.0, title.into(), component, None)
    }

    /// Like [`custom`](Self::custom), over the conversation. `layout` is a title or an [`Overlay`].
    /// Overlays stack, and the topmost gets the keys.
    pub fn overlay<C: Interactive>(
        self,
        layout: impl Into<Overlay>,
        component: C,
    ) -> Ask<Option<C::Output>> {
        let (_handle, answer) = self.overlay_with_handle(layout, component);
        answer
    }

    /// Like [`overlay`](Self::overlay), and also gives a handle with which to move, hide, raise or
    /// close it. It is shown once the second value is awaited.
    pub fn overlay_with_handle<C: Interactive>(
        self,
        layout: impl Into<Overlay>,
        component: C,
    ) -> (OverlayHandle, Ask<Option<C::Output>>) {
        let layout = layout.into();
        let title = layout.title.clone();
        let handle = OverlayHandle::new(self.0, layout);
        (
            handle.clone(),
            Ask::custom(self.0, title, component, Some(handle)),
        )
    }

    /// Shows an overlay that takes no keys, such as a side panel, until it is closed or the session
    /// ends.
    pub fn show_overlay(
        self,
        layout: impl Into<Overlay>,
        component: impl Component,
    ) -> OverlayHandle {
        let handle = OverlayHandle::new(self.0, layout.into());
        self.change(Visual::Modal(Modal::passive(component, handle.clone())));
        handle
    }

    /// Changes how the usual editor takes keys or looks.
    pub fn wrap_editor(self, wrapper: impl EditorWrapper) {
        self.change(Visual::EditorWrapper(Some(Box::new(wrapper))));
    }

    /// Removes this extension's wrappers of the editor.
    pub fn unwrap_editor(self) {
        self.change(Visual::EditorWrapper(None));
    }

    /// Gives the terminal to a program such as an editor or a shell, and takes it back when that
    /// ends. Ctrl+C goes to the program meanwhile. It fails where there is no screen.
    ///
    /// ```
    /// # async fn example(ctx: pi::Context) -> pi::Result<()> {
    /// let status = ctx.ui().run_in_terminal(ctx.shell("git add --patch")?).await?;
    /// # Ok(()) }
    /// ```
    pub async fn run_in_terminal(self, command: tokio::process::Command) -> Result<ExitStatus> {
        self.0.live()?;
        ensure!(
            self.has_screen(),
            "only the terminal UI can give a program the terminal"
        );
        let command = Box::new(command.into_std());
        let failure = format!("cannot run `{}`", command.get_program().display());
        let (status, finished) = oneshot::channel();
        self.change(Visual::Terminal { command, status });

        // It is the user who is being waited for, so the handler is not named as slow.
        let dialog = super::Dialog::Custom {
            title: String::new(),
        };
        let _waiting = super::ask::Waiting::begin(self.0, &dialog);
        finished
            .await
            .context("the screen has closed")?
            .context(failure)
    }

    /// Has the terminal show a notification on the desktop, or ring its bell if it is not known to
    /// have those.
    pub fn notify_desktop(self, title: impl Into<String>, body: impl Into<String>) {
        self.change(Visual::Notification {
            title: title.into(),
            body: body.into(),
        });
    }

    /// Sets what stands in for thinking while that is folded. `None` brings back "Thinking…".
    pub fn set_thinking_label(self, label: Option<&str>) {
        self.change(Visual::ThinkingLabel(label.map(Into::into)));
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
    ///
    /// `complete` gets the word without the trigger, and filters by it. It runs at each key on the
    /// thread that draws, so it must not wait: have a task fetch the data, and then call
    /// [`refresh_completions`](Self::refresh_completions).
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

    /// Has the completers asked again about the word at the cursor.
    pub fn refresh_completions(self) {
        self.change(Visual::RefreshCompletions);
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

    /// Has the renderers draw the conversation again, after a change to the state that they read.
    pub fn redraw_conversation(self) {
        self.change(Visual::RedrawConversation);
    }

    fn change(self, visual: Visual) {
        if !self.0.is_stale() {
            let frontend = &self.0.services().program.frontend;
            frontend.change(self.0.extension, visual);
        }
    }
}
