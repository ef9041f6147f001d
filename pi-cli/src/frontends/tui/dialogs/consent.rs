//! A dialog that asks the user to allow something. So that stray keys grant nothing, it has no
//! filter, starts on the refusal, and does not wrap around from there.

use std::sync::Arc;

use pi::ui::{Answer, Component, Grant, Interactive, Key, Role, Step, Text, View};

use super::List;
use super::message::Message;
use crate::frontends::tui::keymap::{Action, Keymap};

const SECOND_QUESTION: &str = "This is saved, and you will not be asked again.";
const SECOND_CHOICES: [&str; 2] = ["Go back", "Save it"];
/// The index of "Save it" in `SECOND_CHOICES`.
const SAVE_INDEX: usize = 1;

pub struct Consent {
    message: Message,
    /// The refusal is first.
    choices: Vec<(String, Grant)>,
    list: List,
    /// The index of an "always" choice, while the second question about it is shown.
    unconfirmed: Option<usize>,
    /// Turns the index of a choice into the answer that the asker expects.
    to_answer: fn(usize) -> Answer,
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
            to_answer: Answer::Chosen,
            keymap,
        }
    }

    pub fn yes_or_no(message: &str, keymap: Arc<Keymap>) -> Self {
        const YES_INDEX: usize = 1;
        let choices = vec![("No".into(), Grant::Nothing), ("Yes".into(), Grant::Once)];
        Self {
            to_answer: |index| Answer::Confirmed(index == YES_INDEX),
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
        let selected = self.list.selected;
        self.list.selected = 0;
        if let Some(choice) = self.unconfirmed.take() {
            if selected == SAVE_INDEX {
                return Step::Done((self.to_answer)(choice));
            }
            return Step::Handled;
        }
        if let Some((_, Grant::Always)) = self.choices.get(selected) {
            self.unconfirmed = Some(selected);
            return Step::Handled;
        }
        Step::Done((self.to_answer)(selected))
    }
}

impl Component for Consent {
    fn render(&mut self, view: &View) -> Text<'static> {
        let count = self.choice_count();
        let mut height = usize::from(view.height);
        if self.unconfirmed.is_some() {
            // The second question takes a row.
            height -= 1;
        }
        // The choices leave at least one row for the message.
        let rows = count.min(height - 1).max(1);
        let mut pane = self.message.render(height - rows, view, &self.keymap);
        if self.unconfirmed.is_some() {
            let question = view.span(Role::Warning, SECOND_QUESTION);
            pane.lines.push(question.into());
        }
        let label = |index: usize| match self.unconfirmed {
            Some(_) => (SECOND_CHOICES[index], ""),
            None => (self.choices[index].0.as_str(), ""),
        };
        let choices = self.list.render(count, rows, view, label);
        pane.lines.extend(choices);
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
            let last = self.choice_count().saturating_sub(1);
            self.list.selected = last.min(self.list.selected + 1);
        } else if !self.message.key(key, &self.keymap) {
            return Step::Ignored;
        }
        Step::Handled
    }
}
