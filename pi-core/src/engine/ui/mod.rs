//! Dialogs and notices, which work the same under every front end, and the parts of the terminal UI
//! that extensions draw. The types for text and style are ratatui's.

mod ask;
mod component;
mod editor;
mod footer;
mod frontend;
mod key;
mod keymap;
pub mod layout;
mod modal;
mod output;
mod overlay;
mod permission;
mod renderer;
mod screen;
mod theme;
pub mod widgets;

pub use ratatui_core::layout::Position;
pub use ratatui_core::style::{Color, Modifier, Style, Stylize};
pub use ratatui_core::text::{Line, Span, Text};

pub use self::ask::Ask;
pub use self::component::{Component, Interactive, Step, View};
pub use self::editor::{Editor, EditorLines, EditorWrapper, KeyFlow};
pub use self::footer::FooterData;
pub use self::frontend::{Answer, Dialog, Frontend, Level, Mode, NoFrontend, Placement, Update};
pub use self::key::{Key, KeyCode};
pub use self::keymap::{Action, KeyReach, Keymap};
pub use self::modal::Modal;
pub use self::overlay::{Anchor, Overlay, OverlayHandle, OverlayState, Size};
pub use self::permission::{Grant, Permission};
pub use self::renderer::{Note, Renderer, Subject, ToolRun};
pub use self::screen::{Completer, StyledStatus, Visual};
pub use self::theme::{Role, Theme};
use crate::data::config::{read_json, set_json};
use crate::engine::Context;

/// An extension's way to the user, from [`Context::ui`].
///
/// Where nobody can answer, each dialog gives "no answer" at once, so a gate that asks blocks. The
/// same goes for a stale context, whose notices are dropped.
#[derive(Clone, Copy)]
pub struct Ui<'a>(pub(crate) &'a Context);

impl Ui<'_> {
    /// Asks the user to choose one of `options`. Further lines of the title are shown below it, and
    /// what follows a tab in an option is shown as its description.
    pub fn select(
        self,
        title: impl Into<String>,
        options: impl IntoIterator<Item = impl Into<String>>,
    ) -> Ask<Option<String>> {
        Ask::new(self.0, list(title, options), Answer::option)
    }

    /// Like [`select`](Self::select), but gives the option's place in the list.
    pub fn choose(
        self,
        title: impl Into<String>,
        options: impl IntoIterator<Item = impl Into<String>>,
    ) -> Ask<Option<usize>> {
        Ask::new(self.0, list(title, options), Answer::position)
    }

    /// Asks a question. Anything but a yes is `false`.
    pub fn confirm(self, title: impl Into<String>, message: impl Into<String>) -> Ask<bool> {
        let dialog = Dialog::Confirm {
            title: title.into(),
            message: message.into(),
        };
        Ask::new(self.0, dialog, |_, answer| {
            answer == Some(Answer::Confirmed(true))
        })
    }

    /// Asks for a permission, and gives the place of the answer among its choices. No answer is 0,
    /// the refusal.
    pub fn permission(self, permission: Permission) -> Ask<usize> {
        Ask::permission(self.0, permission, Option::unwrap_or_default)
    }

    /// Like [`permission`](Self::permission), but tells no answer from a refusal.
    pub fn try_permission(self, permission: Permission) -> Ask<Option<usize>> {
        Ask::permission(self.0, permission, |answer| answer)
    }

    /// Asks for one line of text.
    pub fn input(
        self,
        title: impl Into<String>,
        placeholder: impl Into<String>,
    ) -> Ask<Option<String>> {
        let dialog = Dialog::Input {
            title: title.into(),
            placeholder: placeholder.into(),
            is_secret: false,
        };
        Ask::new(self.0, dialog, Answer::text)
    }

    /// Asks for one line of text that the terminal UI does not show.
    pub fn secret(self, title: impl Into<String>) -> Ask<Option<String>> {
        let dialog = Dialog::Input {
            title: title.into(),
            placeholder: String::new(),
            is_secret: true,
        };
        Ask::new(self.0, dialog, Answer::text)
    }

    /// Lets the user edit a text of several lines.
    pub fn editor(
        self,
        title: impl Into<String>,
        prefill: impl Into<String>,
    ) -> Ask<Option<String>> {
        let dialog = Dialog::Editor {
            title: title.into(),
            prefill: prefill.into(),
        };
        Ask::new(self.0, dialog, Answer::text)
    }

    /// Tells the user something.
    pub fn notify(self, message: impl Into<String>) {
        self.show(Update::Notice {
            level: Level::Info,
            message: message.into(),
        });
    }

    /// Warns the user.
    pub fn warn(self, message: impl Into<String>) {
        self.show(Update::Notice {
            level: Level::Warning,
            message: message.into(),
        });
    }

    /// Warns of something that lasts and does no harm, such as a setting without effect. The user is
    /// told of each text once, and after that only by `pi doctor`.
    pub fn warn_once(self, message: impl Into<String>) {
        let message = message.into();
        let services = self.0.services();
        if let Some(agent_dir) = services.config.agent_dir()
            && !services.program.options.repeats_warnings
        {
            let file = agent_dir.join("warned.json");
            if read_json(&file).is_ok_and(|warned| warned.unwrap_or_default()[&message] == true) {
                return;
            }
            // If this fails, the user is only told again.
            let _ = set_json(&file, &[&message], Some(&true.into()));
        }
        self.warn(message);
    }

    /// Tells the user of an error.
    pub fn error(self, message: impl Into<String>) {
        self.show(Update::Notice {
            level: Level::Error,
            message: message.into(),
        });
    }

    /// Shows `text` in the footer until the status with this key is set again or cleared.
    pub fn set_status(self, key: &str, text: impl Into<String>) {
        self.show(Update::Status {
            key: self.own(key),
            text: Some(text.into()),
        });
    }

    /// Removes a status.
    pub fn clear_status(self, key: &str) {
        self.show(Update::Status {
            key: self.own(key),
            text: None,
        });
    }

    /// Shows lines of text next to the editor until the widget with this key is set again or
    /// cleared.
    pub fn set_widget(
        self,
        key: &str,
        placement: Placement,
        lines: impl IntoIterator<Item = impl Into<String>>,
    ) {
        self.show(Update::Widget {
            key: self.own(key),
            placement,
            lines: Some(lines.into_iter().map(Into::into).collect()),
        });
    }

    /// Removes a widget.
    pub fn clear_widget(self, key: &str) {
        self.show(Update::Widget {
            key: self.own(key),
            placement: Placement::default(),
            lines: None,
        });
    }

    /// Sets the title of the terminal's window.
    pub fn set_title(self, title: impl Into<String>) {
        self.show(Update::Title(title.into()));
    }

    /// Replaces what is in the user's editor.
    pub fn set_editor_text(self, text: impl Into<String>) {
        self.show(Update::EditorText(text.into()));
    }

    /// What is in the user's editor. It is empty where there is none.
    pub fn editor_text(self) -> String {
        self.0.services().program.frontend.editor_text()
    }

    /// Keys are the extension's own, so that two extensions never replace each other's.
    fn own(self, key: &str) -> String {
        let extension = self.0.extension.name();
        if extension == key {
            key.into()
        } else {
            format!("{extension}:{key}")
        }
    }

    fn show(self, update: Update) {
        if !self.0.is_stale() {
            self.0.services().program.frontend.show(update);
        }
    }
}

fn list(title: impl Into<String>, options: impl IntoIterator<Item = impl Into<String>>) -> Dialog {
    Dialog::Select {
        title: title.into(),
        options: options.into_iter().map(Into::into).collect(),
        selected: 0,
    }
}
