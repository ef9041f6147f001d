//! A dialog that asks for text.

use std::sync::Arc;

use pi::ui::{Answer, Component, Interactive, Key, Position, Role, Step, Text, View};

use crate::frontends::tui::editor::Field;
use crate::frontends::tui::keymap::{Action, Keymap};
use crate::frontends::tui::text::{self, Pane};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Line,
    Secret,
    Lines,
}

pub struct Question {
    kind: Kind,
    message: String,
    placeholder: String,
    field: Field,
    keymap: Arc<Keymap>,
    cursor: Option<Position>,
}

impl Question {
    pub fn line(message: &str, placeholder: String, is_secret: bool, keymap: Arc<Keymap>) -> Self {
        let kind = if is_secret { Kind::Secret } else { Kind::Line };
        Self {
            kind,
            message: message.into(),
            placeholder,
            field: Field::default(),
            keymap,
            cursor: None,
        }
    }

    pub fn lines(message: &str, prefill: &str, keymap: Arc<Keymap>) -> Self {
        let mut field = Field::default();
        field.set_text(prefill);
        Self {
            kind: Kind::Lines,
            message: message.into(),
            placeholder: String::new(),
            field,
            keymap,
            cursor: None,
        }
    }
}

impl Component for Question {
    fn render(&mut self, view: &View) -> Text<'static> {
        let mut pane = Pane::default();
        for line in view.lines(Role::Text, &self.message) {
            pane.lines.extend(text::wrap(line, view.width));
        }
        // The field keeps at least one row.
        pane.lines.truncate(usize::from(view.height) - 1);
        let rows_left = view.height - pane.lines.len() as u16;
        let room = View::new(view.width, rows_left, view.theme);

        let mut typed = match self.kind {
            Kind::Secret => {
                let mut dots = Field::default();
                dots.set_text(&"•".repeat(self.field.text().chars().count()));
                dots.render(&room)
            }
            Kind::Line | Kind::Lines => self.field.render(&room),
        };
        if self.field.text().is_empty() {
            typed.lines = vec![view.span(Role::Dim, self.placeholder.clone()).into()];
        }
        pane.append(typed);
        self.cursor = pane.cursor;
        pane.lines.into()
    }
}

impl Interactive for Question {
    type Output = Answer;

    fn key(&mut self, key: Key) -> Step<Answer> {
        if self.keymap.is(key, Action::Submit) {
            return Step::Done(self.field.text().into());
        }
        if self.kind != Kind::Lines && self.keymap.is(key, Action::NewLine) {
            return Step::Handled;
        }
        if self.field.key(key, &self.keymap) {
            Step::Handled
        } else {
            Step::Ignored
        }
    }

    fn paste(&mut self, text: &str) {
        if self.kind == Kind::Lines {
            self.field.insert(text);
        } else {
            let text = text.trim_end_matches(['\r', '\n']);
            self.field.insert(&text.replace(['\r', '\n'], " "));
        }
    }

    fn cursor(&self) -> Option<Position> {
        self.cursor
    }
}
