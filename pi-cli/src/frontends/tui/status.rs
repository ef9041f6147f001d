//! The line above the editor, which says what the agent is doing. It is there even when it is
//! blank, so that the layout does not jump.

use std::time::{Duration, Instant};

use pi::ui::{Line, Role, View};

use crate::numbers::duration;

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
const SPINNER_FRAME_MS: u128 = 100;
/// Most commands end within this time, and the line would only flicker if it showed them.
const COMMAND_DELAY: Duration = Duration::from_millis(200);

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
    running: Vec<(Activity, Instant)>,
    /// The label of the retry that comes next, and when it is due.
    retry: Option<(String, Instant)>,
    /// A short message, which is shown until the next key.
    pub flash: Option<String>,
}

impl Status {
    pub fn begin(&mut self, activity: Activity) {
        if activity == Activity::Waiting || !self.is_running(activity) {
            self.running.push((activity, Instant::now()));
        }
    }

    fn is_running(&self, activity: Activity) -> bool {
        self.running.iter().any(|(known, _)| *known == activity)
    }

    /// Returns the activity that is shown, and when it began.
    fn shown(&self) -> Option<(Activity, Instant)> {
        self.running.iter().copied().max()
    }

    pub fn end(&mut self, activity: Activity) {
        let index = self
            .running
            .iter()
            .position(|(known, _)| *known == activity);
        if let Some(index) = index {
            self.running.remove(index);
        }
        if activity != Activity::Waiting {
            self.retry = None;
        }
    }

    pub fn retry(&mut self, attempt: u32, attempts: u32, delay: Duration) {
        let label = format!("Retry {attempt} of {attempts}");
        let due = Instant::now().checked_add(delay);
        self.retry = due.map(|due| (label, due));
    }

    pub fn is_busy(&self) -> bool {
        !self.running.is_empty()
    }

    pub fn is_command_running(&self) -> bool {
        self.is_running(Activity::Waiting)
    }

    /// Whether a run is what the line shows, and it is not waiting for a retry.
    pub fn is_working(&self) -> bool {
        matches!(self.shown(), Some((Activity::Working, _))) && self.retry_countdown().is_none()
    }

    pub fn elapsed(&self) -> Duration {
        match self.shown() {
            Some((_, since)) => since.elapsed(),
            None => Duration::ZERO,
        }
    }

    fn retry_countdown(&self) -> Option<String> {
        let (label, due) = self.retry.as_ref()?;
        let time_left = due.checked_duration_since(Instant::now())?;
        // `duration` drops fractions of a second, and a countdown should round up.
        let rounded_up = time_left + Duration::from_millis(999);
        Some(format!("{label} in {}", duration(rounded_up)))
    }

    pub fn render(&self, view: &View, abort_key: &str) -> Line<'static> {
        let name = match self.shown() {
            Some((Activity::Compacting, _)) => "Compacting",
            Some((Activity::Working, _)) => "Working",
            Some((Activity::Waiting, _)) if view.elapsed > COMMAND_DELAY => "Running",
            _ => return Line::default(),
        };
        let frame_count = (view.elapsed.as_millis() / SPINNER_FRAME_MS) as usize;
        let frame = SPINNER[frame_count % SPINNER.len()];
        let text = self
            .retry_countdown()
            .unwrap_or_else(|| format!("{name} {}", duration(view.elapsed)));
        let hint = view.span(Role::Dim, format!(" · {abort_key} aborts"));
        Line::from(vec![
            view.span(Role::Accent, frame),
            view.span(Role::Muted, format!(" {text}")),
            hint,
        ])
    }
}
