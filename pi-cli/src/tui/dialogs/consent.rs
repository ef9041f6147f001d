//! A question that grants something. It has no filter, starts on its refusal, and does not wrap
//! around from there.

use std::sync::Arc;

use pi::ui::{Answer, Component, Grant, Interactive, Key, Role, Step, Text, View};

use super::List;
use super::message::Message;
use crate::tui::keymap::{Action, Keymap};

const SECOND_QUESTION: &str = "This is saved, and you will not be asked again.";
const SECOND_CHOICES: [&str; 2] = ["Go back", "Save it"];

pub struct Consent {
    message: Message,
    /// The refusal is first.
    choices: Vec<(String, Grant)>,
    list: List,
    /// The lasting choice that waits to be confirmed.
    unconfirmed: Option<usize>,
    answer: fn(usize) -> Answer,
    keymap: Arc<Keymap>,
}

impl Consent {
    pub fn new(message: &str, choices: Vec<(String, Grant)>, keymap: Arc<Keymap>) -> Self {
        let message = Message::new(message);
        Self {
            message,
            choices,
            list: List::default(),
            unconfirmed: None,
            answer: Answer::Chosen,
            keymap,
        }
    }

    pub fn yes_or_no(message: &str, keymap: Arc<Keymap>) -> Self {
        let choices = vec![("No".into(), Grant::Nothing), ("Yes".into(), Grant::Once)];
        Self {
            answer: |index| Answer::Confirmed(index == 1),
            ..Self::new(message, choices, keymap)
        }
    }

    fn choice_count(&self) -> usize {
        if self.unconfirmed.is_some() {
            SECOND_CHOICES.len()
        } else {
            self.choices.len()
        }
    }

    fn choose(&mut self) -> Step<Answer> {
        let selected = std::mem::take(&mut self.list.selected);
        match self.unconfirmed.take() {
            Some(lasting) if selected == 1 => return Step::Done((self.answer)(lasting)),
            Some(_) => {}
            None if matches!(self.choices.get(selected), Some((_, Grant::Always))) => {
                self.unconfirmed = Some(selected)
            }
            None => return Step::Done((self.answer)(selected)),
        }
        Step::Handled
    }
}

impl Component for Consent {
    fn render(&mut self, view: &View) -> Text<'static> {
        let count = self.choice_count();
        let height = usize::from(view.height) - usize::from(self.unconfirmed.is_some());
        let rows = count.min(height - 1).max(1);
        let mut pane = self.message.render(height - rows, view, &self.keymap);
        if self.unconfirmed.is_some() {
            pane.lines
                .push(view.span(Role::Warning, SECOND_QUESTION).into());
        }
        let label = |index: usize| match self.unconfirmed {
            Some(_) => (SECOND_CHOICES[index], ""),
            None => (self.choices[index].0.as_str(), ""),
        };
        pane.lines
            .extend(self.list.render(count, rows, view, label));
        pane.lines.into()
    }
}

impl Interactive for Consent {
    type Output = Answer;

    fn key(&mut self, key: Key) -> Step<Answer> {
        if self.keymap.is(key, Action::Confirm) {
            return self.choose();
        }
        if self.keymap.is(key, Action::ListUp) {
            self.list.selected = self.list.selected.saturating_sub(1);
        } else if self.keymap.is(key, Action::ListDown) {
            self.list.selected =
                (self.list.selected + 1).min(self.choice_count().saturating_sub(1));
        } else if !self.message.key(key, &self.keymap) {
            return Step::Ignored;
        }
        Step::Handled
    }
}
