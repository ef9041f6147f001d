//! The dialogs that are open. The oldest is shown, and the others wait their turn.

mod consent;
mod focus;
mod list;
mod message;
mod picker;
mod question;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use pi::BoxFuture;
use pi::ui::{Answer, Dialog, Key, Line, Modal, Permission, Role, Step, Stylize, View};

use self::consent::Consent;
pub use self::focus::Situation;
use self::focus::{Focus, LastInput, Route, TextUse};
pub use self::list::List;
use self::picker::Picker;
use self::question::Question;
use super::hosted::{Faults, Hosted};
use super::keymap::{Action, Keymap};
use super::text::{self, Pane};

const OVERLAY_WIDTH: u16 = 72;
/// The cells that an overlay's frame takes at each side: a line and a space.
const FRAME_WIDTH: u16 = 2;

const MAX_TITLE_ROWS: usize = 3;
/// The rows that a dialog leaves for the status line, the rules around it and the footer.
const RESERVED_ROWS: u16 = 5;
/// A dialog gets this height even on a lower screen, so it can subtract its fixed rows unchecked.
const MIN_HEIGHT: u16 = 3;

pub type PendingAnswer = BoxFuture<'static, Option<Answer>>;

#[derive(Default)]
pub struct Dialogs {
    open: VecDeque<Open>,
    last_input: LastInput,
}

struct Open {
    modal: Hosted<Modal>,
    deadline: Option<Instant>,
    text_use: TextUse,
    /// `None` while it waits its turn.
    focus: Option<Focus>,
}

impl Open {
    /// A dialog ends early if its component panics, or if its asker stops waiting.
    fn is_alive(&self) -> bool {
        self.modal.get().is_some_and(|modal| !modal.is_withdrawn())
    }
}

/// The dialog that is shown.
pub struct Drawn {
    pub pane: Pane,
    pub is_overlay: bool,
    pub has_focus: bool,
}

/// What became of a key while a dialog may be open.
#[derive(PartialEq, Eq)]
pub enum KeyUse {
    Used,
    /// It was the dialog's, which has no use for it.
    Ignored,
    ForEditor,
}

/// Splits a title into its first line, which is the heading, and the rest.
fn split_title(title: &str) -> (&str, &str) {
    title.split_once('\n').unwrap_or((title, ""))
}

impl Dialogs {
    /// Opens an extension's own component.
    pub fn open_custom(&mut self, modal: Hosted<Modal>) {
        self.open.push_back(Open {
            modal,
            deadline: None,
            text_use: TextUse::Always,
            focus: None,
        });
    }

    /// Opens one of the standard dialogs, and gives the future of its answer.
    pub fn ask(
        &mut self,
        dialog: Dialog,
        timeout: Option<Duration>,
        keymap: Arc<Keymap>,
    ) -> PendingAnswer {
        let whole_title = dialog.title().to_owned();
        let (title, details) = split_title(&whole_title);
        match dialog {
            Dialog::Select {
                options, selected, ..
            } => {
                let picker = Picker::new(details, options, selected, keymap);
                self.open(title, picker, TextUse::Filter, timeout)
            }
            Dialog::Confirm { message, .. } => {
                let consent = Consent::yes_or_no(&format!("{details}\n{message}"), keymap);
                self.open(title, consent, TextUse::Never, timeout)
            }
            Dialog::Input {
                placeholder,
                is_secret,
                ..
            } => {
                let question = Question::line(details, placeholder, is_secret, keymap);
                self.open(title, question, TextUse::Always, timeout)
            }
            Dialog::Editor { prefill, .. } => {
                let question = Question::lines(details, &prefill, keymap);
                self.open(title, question, TextUse::Always, timeout)
            }
            // A custom component comes through `Frontend::change`.
            _ => Box::pin(async { None }),
        }
    }

    pub fn ask_permission(
        &mut self,
        permission: Permission,
        timeout: Option<Duration>,
        keymap: Arc<Keymap>,
    ) -> PendingAnswer {
        let (title, reason) = split_title(&permission.question);
        let consent = Consent::new(reason, permission.choices, keymap);
        self.open(title, consent, TextUse::Never, timeout)
    }

    fn open(
        &mut self,
        title: &str,
        component: impl pi::ui::Interactive<Output = Answer>,
        text_use: TextUse,
        timeout: Option<Duration>,
    ) -> PendingAnswer {
        let is_overlay = false;
        let (modal, answer) = Modal::new(title, component, is_overlay);
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        self.open.push_back(Open {
            modal: Hosted::new("pi", modal),
            deadline,
            text_use,
            focus: None,
        });
        Box::pin(answer)
    }

    pub fn is_open(&self) -> bool {
        !self.open.is_empty()
    }

    /// The user has run a command, so a dialog that follows is one that they want.
    pub fn expect_dialog(&mut self) {
        self.last_input = LastInput::Requested(Instant::now());
    }

    /// Offers a key to the dialog that was last drawn. That holds even if it has just been
    /// withdrawn, so that a key meant for it does not answer the next one.
    pub fn key(
        &mut self,
        key: Key,
        keymap: &Keymap,
        situation: Situation,
        faults: &Faults,
    ) -> KeyUse {
        let last_input = self.last_input;
        let route = match self.focus(situation) {
            Some(focus) => focus.route_key(key, keymap, last_input, situation),
            None => Route::Editor,
        };
        let open = match (route, self.open.front_mut()) {
            (Route::Dialog, Some(open)) => open,
            (Route::Entered, _) => return KeyUse::Used,
            _ => {
                self.last_input = LastInput::Typed(Instant::now());
                return KeyUse::ForEditor;
            }
        };
        // Ctrl+C closes any dialog, so that no component can trap the user.
        if !keymap.is(key, Action::Clear) {
            match open.modal.call(faults, |modal| modal.component.key(key)) {
                Some(Step::Handled) => return KeyUse::Used,
                Some(Step::Ignored) if !keymap.is(key, Action::Cancel) => return KeyUse::Ignored,
                // The dialog is answered or cancelled, or its component has panicked.
                _ => {}
            }
        }
        self.open.pop_front();
        self.expect_dialog();
        KeyUse::Used
    }

    /// Returns whether a dialog took the paste.
    pub fn paste(&mut self, text: &str, situation: Situation, faults: &Faults) -> bool {
        let last_input = self.last_input;
        if let Some(focus) = self.focus(situation)
            && focus.route_paste(last_input, situation)
            && let Some(open) = self.open.front_mut()
        {
            open.modal.call(faults, |modal| modal.component.paste(text));
            return true;
        }
        self.last_input = LastInput::Typed(Instant::now());
        false
    }

    /// Returns the focus of the dialog that is shown. It is made when that dialog gets its turn.
    fn focus(&mut self, situation: Situation) -> Option<&mut Focus> {
        let open = self.open.front_mut()?;
        if open.focus.is_none() {
            open.focus = Some(Focus::new(open.text_use, self.last_input, situation));
        }
        open.focus.as_mut()
    }

    pub fn render(
        &mut self,
        screen: &View,
        keymap: &Keymap,
        situation: Situation,
        faults: &Faults,
    ) -> Option<Drawn> {
        self.open.retain(Open::is_alive);
        let last_input = self.last_input;
        let has_focus = self.focus(situation)?.is_on_dialog(last_input, situation);
        let open = self.open.front_mut()?;

        let mut notes = String::new();
        if let Some(deadline) = open.deadline {
            let time_left = deadline.saturating_duration_since(Instant::now());
            notes += &format!(" {}", crate::numbers::duration(time_left));
        }
        if !has_focus {
            notes += &format!(" ({} to answer)", keymap.name(Action::Complete));
        }
        open.modal.call(faults, |modal| {
            render_modal(modal, notes, has_focus, screen)
        })
    }
}

/// Renders the title with `notes` after it, and the component below.
fn render_modal(modal: &mut Modal, notes: String, has_focus: bool, screen: &View) -> Drawn {
    let mut view = *screen;
    if modal.is_overlay {
        let room = screen.width.saturating_sub(2 * FRAME_WIDTH);
        view.width = room.clamp(1, OVERLAY_WIDTH);
    }

    let mut pane = Pane::default();
    if !modal.title.is_empty() || !has_focus {
        let title = Line::from(vec![
            view.span(Role::Accent, modal.title.clone()).bold(),
            view.span(Role::Dim, notes),
        ]);
        pane.lines = text::wrap(title, view.width);
        pane.lines.truncate(MAX_TITLE_ROWS);
    }
    let used_rows = RESERVED_ROWS + pane.lines.len() as u16;
    view.height = screen.height.saturating_sub(used_rows).max(MIN_HEIGHT);
    pane.append(Pane::from_component(&mut *modal.component, &view));

    if !has_focus {
        pane.cursor = None;
    }
    if modal.is_overlay {
        pane = framed(pane, &view);
    }
    Drawn {
        pane,
        is_overlay: modal.is_overlay,
        has_focus,
    }
}

fn framed(content: Pane, view: &View) -> Pane {
    let border = |text: String| view.span(Role::Border, text);
    // The rule also runs along the space at each side of the content.
    let rule = "─".repeat(usize::from(view.width) + 2);

    let mut lines = vec![Line::from(border(format!("╭{rule}╮")))];
    for line in content.lines {
        let mut row = Line::from(border("│ ".into()));
        row.extend(text::pad(line, view.width).spans);
        row.push_span(border(" │".into()));
        lines.push(row);
    }
    lines.push(Line::from(border(format!("╰{rule}╯"))));

    let mut cursor = content.cursor;
    if let Some(cursor) = &mut cursor {
        cursor.x = cursor.x.saturating_add(FRAME_WIDTH);
        cursor.y = cursor.y.saturating_add(1);
    }
    Pane { lines, cursor }
}
