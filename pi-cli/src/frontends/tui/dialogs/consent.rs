//! A dialog that asks the user to allow something. So that stray keys grant nothing, it has no
//! filter, starts on the refusal, and does not wrap around from there.

use pi::ui::widgets::{List, Pager, Paragraph};
use pi::ui::{Action, Component, Grant, Interactive, Key, Keymap, Role, Step, Text, View};

const SECOND_QUESTION: &str = "This is saved, and you will not be asked again.";
const SECOND_CHOICES: [&str; 2] = ["Go back", "Save it"];
/// The index of "Save it" in `SECOND_CHOICES`.
const SAVE_INDEX: usize = 1;

pub struct Consent {
    message: Pager<Paragraph>,
    /// The refusal is first.
    choices: Vec<(String, Grant)>,
    list: List,
    /// The index of an "always" choice, while the second question about it is shown.
    unconfirmed: Option<usize>,

    keymap: Keymap,
}

impl Consent {
    /// The index of "Yes" in [`yes_or_no`](Self::yes_or_no).
    pub const YES_INDEX: usize = 1;

    pub fn new(message: &str, choices: Vec<(String, Grant)>, keymap: Keymap) -> Self {
        let message = Pager::new(keymap.clone(), Paragraph::new(message));
        Self {
            message,
            choices,
            list: List::default(),
            unconfirmed: None,

            keymap,
        }
    }

    pub fn yes_or_no(message: &str, keymap: Keymap) -> Self {
        let choices = vec![("No".into(), Grant::Nothing), ("Yes".into(), Grant::Once)];
        Self::new(message, choices, keymap)
    }

    fn choice_count(&self) -> usize {
        if self.unconfirmed.is_some() {
            SECOND_CHOICES.len()
        } else {
            self.choices.len()
        }
    }

    fn choose(&mut self) -> Step<usize> {
        let selected = self.list.selected;
        self.list.selected = 0;
        if let Some(choice) = self.unconfirmed.take() {
            if selected == SAVE_INDEX {
                return Step::Done(choice);
            }
            return Step::Handled;
        }
        if let Some((_, Grant::Always)) = self.choices.get(selected) {
            self.unconfirmed = Some(selected);
            return Step::Handled;
        }
        Step::Done(selected)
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
        let mut text = self
            .message
            .render(&view.resized(view.width, (height - rows) as u16));
        if self.unconfirmed.is_some() {
            let question = view.span(Role::Warning, SECOND_QUESTION);
            text.push_line(question);
        }
        let label = |index: usize| match self.unconfirmed {
            Some(_) => (SECOND_CHOICES[index], ""),
            None => (self.choices[index].0.as_str(), ""),
        };
        let choices = self.list.render(count, rows, view, label);
        text.extend(choices);
        text
    }
}

impl Interactive for Consent {
    type Output = usize;

    fn key(&mut self, key: Key) -> Step<usize> {
        if self.keymap.is(key, Action::Confirm) {
            return self.choose();
        }
        if self.keymap.is(key, Action::ListUp) {
            self.list.selected = self.list.selected.saturating_sub(1);
        } else if self.keymap.is(key, Action::ListDown) {
            let last = self.choice_count().saturating_sub(1);
            self.list.selected = last.min(self.list.selected + 1);
        } else if !self.message.turn_page(key) {
            return Step::Ignored;
        }
        Step::Handled
    }
}
