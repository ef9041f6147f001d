//! Tells a user who is looking elsewhere how things stand: in the window's title, and by a notification
//! when a question waits or a long run has ended.

use std::time::{Duration, Instant};

use super::app::{App, Effect};

/// The user has probably waited for a shorter run.
const LONG_RUN: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct Attention {
    /// What an extension has set, in place of ours.
    pub custom_title: Option<String>,
    /// The title that the terminal has. It is empty once the terminal has been given back.
    pub shown_title: String,
    /// Only terminals that report their focus ever set this.
    pub has_focus: bool,
    question: Option<String>,
    working_since: Option<Instant>,
}

impl App {
    pub fn update_attention(&mut self) {
        let question = self.dialogs.waiting_question();
        if let Some(question) = &question
            && self.attention.question.is_none()
        {
            self.notify(question);
        }
        self.attention.question = question;

        if self.status.is_running(super::status::Activity::Working) {
            self.attention
                .working_since
                .get_or_insert_with(Instant::now);
        } else if let Some(since) = self.attention.working_since.take()
            && since.elapsed() >= LONG_RUN
        {
            self.notify(&format!(
                "Done after {}",
                crate::numbers::duration(since.elapsed())
            ));
        }

        let title = self
            .attention
            .custom_title
            .clone()
            .unwrap_or_else(|| self.title());
        if title != self.attention.shown_title {
            self.attention.shown_title.clone_from(&title);
            self.effects.push(Effect::Title(title));
        }
    }

    fn title(&self) -> String {
        let state = if self.attention.question.is_some() {
            "Waiting · "
        } else if self.attention.working_since.is_some() {
            "Working · "
        } else {
            ""
        };
        match self.footer.subject() {
            "" => format!("{state}{}", self.options.program_name),
            subject => format!("{state}{} · {subject}", self.options.program_name),
        }
    }

    fn notify(&mut self, body: &str) {
        if !self.attention.has_focus && self.preferences.notifications != Some(false) {
            let title = format!("{} · {}", self.options.program_name, self.footer.subject());
            self.effects.push(Effect::Notification {
                title,
                body: body.into(),
            });
        }
    }
}
