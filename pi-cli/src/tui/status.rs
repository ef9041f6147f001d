//! The line above the editor, which says what the agent is doing. It is always there, so that
//! nothing moves.

use std::time::{Duration, Instant};

use pi::ui::{Line, Role, View};

use crate::numbers::duration;

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];

/// Of several at once, the last in this order is shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Activity {
    /// A command or a handler has not finished. There may be several.
    Waiting,
    Working,
    Compacting,
}

#[derive(Default)]
pub struct Status {
    under_way: Vec<(Activity, Instant)>,
    /// Which retry comes, and when.
    retry: Option<(String, Instant)>,
    /// Shown until the next key.
    pub flash: Option<String>,
}

impl Status {
    pub fn begin(&mut self, activity: Activity) {
        if activity == Activity::Waiting
            || !self.under_way.iter().any(|(known, _)| *known == activity)
        {
            self.under_way.push((activity, Instant::now()));
        }
    }

    pub fn end(&mut self, activity: Activity) {
        self.under_way
            .iter()
            .position(|(known, _)| *known == activity)
            .map(|at| self.under_way.remove(at));
        self.retry.take_if(|_| activity != Activity::Waiting);
    }

    pub fn retry(&mut self, attempt: u32, attempts: u32, delay: Duration) {
        self.retry = Instant::now()
            .checked_add(delay)
            .map(|due| (format!("Retry {attempt} of {attempts}"), due));
    }

    pub fn is_busy(&self) -> bool {
        !self.under_way.is_empty()
    }

    pub fn is_command_running(&self) -> bool {
        self.under_way
            .iter()
            .any(|(activity, _)| *activity == Activity::Waiting)
    }

    pub fn is_working(&self) -> bool {
        self.under_way.iter().map(|(activity, _)| *activity).max() == Some(Activity::Working)
            && self.wait().is_none()
    }

    pub fn elapsed(&self) -> Duration {
        self.under_way
            .iter()
            .max()
            .map(|(_, since)| since.elapsed())
            .unwrap_or_default()
    }

    fn wait(&self) -> Option<String> {
        let (retry, due) = self.retry.as_ref()?;
        Some(format!(
            "{retry} in {}",
            duration(due.checked_duration_since(Instant::now())? + Duration::from_millis(999))
        ))
    }

    pub fn render(&self, view: &View, abort_key: &str) -> Line<'static> {
        let name = match self.under_way.iter().max() {
            Some((Activity::Compacting, _)) => "Compacting",
            Some((Activity::Working, _)) => "Working",
            // Most commands are over before this could be read.
            Some((Activity::Waiting, _)) if view.elapsed > Duration::from_millis(200) => "Running",
            _ => return Line::default(),
        };
        let frame = SPINNER[(view.elapsed.as_millis() / 100) as usize % SPINNER.len()];
        let text = self
            .wait()
            .unwrap_or_else(|| format!("{name} {}", duration(view.elapsed)));
        let hint = view.span(Role::Dim, format!(" · {abort_key} aborts"));
        Line::from(vec![
            view.span(Role::Accent, frame),
            view.span(Role::Muted, format!(" {text}")),
            hint,
        ])
    }
}
