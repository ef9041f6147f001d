//! A question whose answer grants something.

use super::Dialog;

/// A request for the user's permission, for [`Ui::permission`](super::Ui::permission).
///
/// ```
/// use pi::ui::{Grant, Permission};
///
/// Permission::new("Push to main?", "No")
///     .choice("Yes", Grant::Once)
///     .choice("Yes, and do not ask again", Grant::Always);
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Permission {
    /// The question, and on further lines the reason for it.
    pub question: String,
    /// The tool call that it is about, if any.
    pub call_id: Option<String>,
    /// The answers, each with what it grants. The first is the refusal.
    pub choices: Vec<(String, Grant)>,
}

/// What an answer grants.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Grant {
    /// It is a refusal.
    Nothing,
    /// This one time.
    Once,
    /// From now on. The terminal UI asks a second time.
    Always,
}

impl Permission {
    /// A question whose only answer so far is its refusal.
    pub fn new(question: impl Into<String>, refusal: impl Into<String>) -> Self {
        Self {
            question: question.into(),
            call_id: None,
            choices: vec![(refusal.into(), Grant::Nothing)],
        }
    }

    /// Adds an answer.
    #[must_use]
    pub fn choice(mut self, label: impl Into<String>, grant: Grant) -> Self {
        self.choices.push((label.into(), grant));
        self
    }

    /// Names the tool call that the question is about.
    #[must_use]
    pub fn for_call(mut self, call_id: impl Into<String>) -> Self {
        self.call_id = Some(call_id.into());
        self
    }

    pub(super) fn as_list(&self) -> Dialog {
        let options = self
            .choices
            .iter()
            .map(|(label, _)| label.clone())
            .collect();
        Dialog::Select {
            title: self.question.clone(),
            options,
            selected: 0,
        }
    }
}
