//! A spinner with a text.

use std::time::{Duration, Instant};

use crate::engine::ui::{Component, Line, Role, Text, View};

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
const FRAME_INTERVAL: Duration = Duration::from_millis(100);

/// A spinner with a text, as in the status line. [`Ui::with_loader`](crate::ui::Ui::with_loader)
/// shows one there for as long as some work takes.
#[derive(Debug, Clone)]
pub struct Loader {
    /// What is being waited for.
    pub text: String,
    started: Instant,
}

impl Loader {
    /// A loader that starts now.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            started: Instant::now(),
        }
    }

    /// Has the spinner count from this time.
    #[must_use]
    pub fn since(self, started: Instant) -> Self {
        Self { started, ..self }
    }

    /// Its one line.
    pub fn line(&self, view: &View) -> Line<'static> {
        let frame_count = self.started.elapsed().as_millis() / FRAME_INTERVAL.as_millis();
        let frame = SPINNER[frame_count as usize % SPINNER.len()];
        Line::from(vec![
            view.span(Role::Accent, frame),
            view.span(Role::Muted, format!(" {}", self.text)),
        ])
    }
}

impl Component for Loader {
    fn render(&mut self, view: &View) -> Text<'static> {
        self.line(view).into()
    }

    fn tick_interval(&self) -> Option<Duration> {
        Some(FRAME_INTERVAL)
    }
}
