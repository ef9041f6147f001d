//! The line above the editor, which says what the agent is doing. It is there even when it is
//! blank, so that the layout does not jump.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use pi::ui::widgets::Loader;
use pi::ui::{Line, Role, View};

use crate::numbers::duration;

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
    /// What extensions say that they are waiting for, and since when. The newest is shown.
    pub loaders: BTreeMap<u64, (String, Instant)>,
    /// A short message, which is shown until the next key.
    pub flash: Option<String>,
    /// What the key that interrupts does, if it does not abort.
    pub interrupt_meaning: Option<&'static str>,
}

impl Status {
    pub fn begin(&mut self, activity: Activity) {
        if activity == Activity::Waiting || !self.is_running(activity) {
            self.running.push((activity, Instant::now()));
        }
    }

    pub fn is_running(&self, activity: Activity) -> bool {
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

    pub fn set_loader(&mut self, id: u64, text: Option<String>) {
        match text {
            Some(text) => self.loaders.insert(id, (text, Instant::now())),
            None => self.loaders.remove(&id),
        };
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
        matches!(self.shown(), Some((Activity::Working, _)))
            && self.retry_countdown().is_none()
            && self.loaders.is_empty()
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

    /// What is being waited for, and since when.
    fn wait(&self) -> Option<(&str, Instant)> {
        if let Some((text, since)) = self.loaders.values().next_back() {
            return Some((text, *since));
        }
        let (activity, since) = self.shown()?;
        let name = match activity {
            Activity::Compacting => "Compacting",
            Activity::Working => "Working",
            Activity::Waiting if since.elapsed() > COMMAND_DELAY => "Running",
            Activity::Waiting => return None,
        };
        Some((name, since))
    }

    pub fn render(&self, view: &View, abort_key: &str) -> Line<'static> {
        let Some((name, since)) = self.wait() else {
            return Line::default();
        };
        let text = self
            .retry_countdown()
            .unwrap_or_else(|| format!("{name} {}", duration(since.elapsed())));
        let mut line = Loader::new(text).since(since).line(view);
        if self.is_busy() {
            let meaning = self.interrupt_meaning.unwrap_or("aborts");
            line.push_span(view.span(Role::Dim, format!(" · {abort_key} {meaning}")));
        }
        line
    }
}
