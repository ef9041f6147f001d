//! Watches what background processes do, to tell the user's changes from theirs.

use std::time::SystemTime;

use pi::process::Activity;

use super::audit::Alibi;

/// The activity of each command that can write, from just before a comparison.
pub struct Witness {
    activities: Vec<Activity>,
    silent_since: SystemTime,
}

impl Witness {
    /// `earlier` is the one from before, unless a command has started since.
    pub fn new(activities: Vec<Activity>, earlier: Option<&Self>) -> Self {
        let silent_since = earlier.and_then(|earlier| earlier.alibi(&activities).silent_since);
        Self {
            activities,
            silent_since: silent_since.unwrap_or_else(SystemTime::now),
        }
    }

    /// `now` is the present activity of the same commands.
    pub fn alibi(&self, now: &[Activity]) -> Alibi {
        // One that has ended may have done anything before.
        if now.is_empty() || now.len() != self.activities.len() {
            return Alibi::default();
        }
        let pairs = || now.iter().zip(&self.activities);
        let is_silent = pairs().all(|(now, earlier)| now.has_written_nothing_since(earlier));
        Alibi {
            has_slept: pairs().all(|(now, earlier)| now.has_slept_since(earlier)),
            silent_since: is_silent.then_some(self.silent_since),
            ended_by: None,
        }
    }
}
