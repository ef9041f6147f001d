//! When commands were running. For what is found only later, the time of a change is all that tells
//! whether a command may have made it.

use std::ops::Range;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::alibi::Alibi;
use super::{stat, tree};

/// The times of files come from a coarser clock than ours, which lags by up to one of the kernel's
/// ticks.
const CLOCK_LAG: Duration = Duration::from_millis(10);

/// When a search is made.
#[derive(Clone, Copy, PartialEq)]
pub enum Moment {
    /// It finds what the user has done.
    BeforeCommands,
    /// It finds what commands have done.
    AfterCommands,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Periods {
    closed: Vec<Range<SystemTime>>,
    open_since: Option<SystemTime>,
    /// When a search last covered the whole project before commands ran.
    searched_at: Option<SystemTime>,
}

impl Periods {
    pub fn open(&mut self) {
        self.open_since.get_or_insert(SystemTime::now() - CLOCK_LAG);
    }

    pub fn close(&mut self) {
        if let Some(start) = self.open_since.take() {
            self.closed.push(start..SystemTime::now());
        }
    }

    pub fn is_open(&self) -> bool {
        self.open_since.is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.closed.is_empty() && !self.is_open()
    }

    pub fn set_searched_at(&mut self, time: Option<SystemTime>) {
        self.searched_at = time;
    }

    pub fn forget_before(&mut self, time: SystemTime) {
        self.closed.retain(|period| period.end > time);
        if let Some(start) = &mut self.open_since {
            *start = (*start).max(time - CLOCK_LAG);
        }
    }

    /// Whether a command may have put `path` there, which a search has found for the first time.
    pub fn may_explain(&self, path: &Path, moment: Moment, alibi: Alibi) -> bool {
        // What is older than a search that missed it has been moved in since.
        let moved_in_before = match moment {
            Moment::BeforeCommands => None,
            Moment::AfterCommands => self.searched_at,
        };
        let is_in_doubt = |time: SystemTime| {
            self.open_since.is_some_and(|start| time >= start)
                || self.closed.iter().any(|period| period.contains(&time))
                || moved_in_before.is_some_and(|searched_at| time < searched_at - CLOCK_LAG)
        };
        tree::has_entry(path, &|entry| {
            stat::change_time(entry).is_some_and(is_in_doubt) && !alibi.covers_entry(entry)
        })
    }
}
