//! The component for each of the standard dialogs.

use std::time::{Duration, Instant};

use pi::BoxFuture;
use pi::ui::widgets::{SelectList, TextField};
use pi::ui::{Answer, Dialog, Interactive, Keymap, Modal, Permission};

use super::consent::Consent;
use super::focus::TextUse;
use super::question::Question;
use super::{Dialogs, Open};
use crate::frontends::tui::hosted::Hosted;

pub type PendingAnswer = BoxFuture<'static, Option<Answer>>;

/// Splits a title into its first line, which is the heading, and the rest.
fn split_title(title: &str) -> (&str, &str) {
    title.split_once('\n').unwrap_or((title, ""))
}

impl Dialogs {
    /// Opens one of the standard dialogs, and gives the future of its answer.
    pub fn ask(
        &mut self,
        dialog: Dialog,
        timeout: Option<Duration>,
        keymap: Keymap,
    ) -> PendingAnswer {
        let whole_title = dialog.title().to_owned();
        let (title, details) = split_title(&whole_title);
        match dialog {
            Dialog::Select {
                options, selected, ..
            } => {
                let list = SelectList::new(keymap, options)
                    .message(details)
                    .starting_at(selected);
                self.enqueue(title, list, Answer::Chosen, TextUse::Filter, timeout)
            }
            Dialog::Confirm { message, .. } => {
                let consent = Consent::yes_or_no(&format!("{details}\n{message}"), keymap);
                let to_answer = |index| Answer::Confirmed(index == Consent::YES_INDEX);
                self.enqueue(title, consent, to_answer, TextUse::Never, timeout)
            }
            Dialog::Input {
                placeholder,
                is_secret,
                ..
            } => {
                let mut field = TextField::new(keymap).placeholder(placeholder);
                if is_secret {
                    field = field.secret();
                }
                self.enqueue(
                    title,
                    Question::new(details, field),
                    Answer::Text,
                    TextUse::Always,
                    timeout,
                )
            }
            Dialog::Editor { prefill, .. } => {
                let mut field = TextField::new(keymap).multiline();
                field.set_text(&prefill);
                self.enqueue(
                    title,
                    Question::new(details, field),
                    Answer::Text,
                    TextUse::Always,
                    timeout,
                )
            }
            // A custom component comes through `Frontend::change`.
            _ => Box::pin(async { None }),
        }
    }

    pub fn ask_permission(
        &mut self,
        permission: Permission,
        timeout: Option<Duration>,
        keymap: Keymap,
    ) -> PendingAnswer {
        let (title, reason) = split_title(&permission.question);
        let consent = Consent::new(reason, permission.choices, keymap);
        self.enqueue(title, consent, Answer::Chosen, TextUse::Never, timeout)
    }

    fn enqueue<C: Interactive>(
        &mut self,
        title: &str,
        component: C,
        to_answer: fn(C::Output) -> Answer,
        text_use: TextUse,
        timeout: Option<Duration>,
    ) -> PendingAnswer {
        let (modal, value) = Modal::new(title, component, None);
        self.queue.push_back(Open {
            modal: Hosted::new("pi", modal),
            deadline: timeout.and_then(|timeout| Instant::now().checked_add(timeout)),
            text_use,
            focus: None,
        });
        Box::pin(async move { value.await.map(to_answer) })
    }
}
