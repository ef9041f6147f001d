//! A dialog that asks for text.

use std::sync::Arc;

use pi::ui::{Answer, Component, Interactive, Key, Position, Role, Step, Text, View};

use crate::tui::editor::Field;
use crate::tui::keymap::{Action, Keymap};
use crate::tui::text::{self, Pane};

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
        let mut question = Self {
            kind: Kind::Lines,
            ..Self::line(message, String::new(), false, keymap)
        };
        question.field.set_text(prefill);
        question
    }
}

impl Component for Question {
    fn render(&mut self, view: &View) -> Text<'static> {
        let message = view
            .lines(Role::Text, &self.message)
            .flat_map(|line| text::wrap(line, view.width));
        let mut pane = Pane::from(
            message
                .take(usize::from(view.height) - 1)
                .collect::<Vec<_>>(),
        );
        let room = View::new(
            view.width,
            view.height - pane.lines.len() as u16,
            view.theme,
        );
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
        let is_refused = self.kind != Kind::Lines && self.keymap.is(key, Action::NewLine);
        match self.keymap.is(key, Action::Submit) {
            true => Step::Done(self.field.text().into()),
            false if is_refused || self.field.key(key, &self.keymap) => Step::Handled,
            false => Step::Ignored,
        }
    }

    fn paste(&mut self, text: &str) {
        match self.kind {
            Kind::Lines => self.field.insert(text),
            Kind::Line | Kind::Secret => self.field.insert(
                &text
                    .trim_end_matches(['\r', '\n'])
                    .replace(['\r', '\n'], " "),
            ),
        }
    }

    fn cursor(&self) -> Option<Position> {
        self.cursor
    }
}
