//! Which calls of one reply may run side by side.
//!
//! A call that reads or writes files sees what the earlier calls did, and does not disturb them.
//! Reads run beside reads, and commands beside commands unless their tool marks them as exclusive.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::engine::tool::effects::{Declaration, Effect};

/// How a call uses files.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Access {
    reads: bool,
    writes: bool,
    runs: bool,
    /// The tool has not said, so it is ordered like a command.
    is_unknown: bool,
}

impl Access {
    pub const READS: Self = Self {
        reads: true,
        writes: false,
        runs: false,
        is_unknown: false,
    };
    pub const WRITES: Self = Self {
        reads: false,
        writes: true,
        runs: false,
        is_unknown: false,
    };

    pub fn of(declaration: Option<&Declaration>) -> Self {
        let Some(declaration) = declaration else {
            return Self {
                is_unknown: true,
                ..Self::default()
            };
        };
        Self {
            reads: declaration.has(Effect::Reads),
            writes: declaration.has(Effect::Writes),
            runs: declaration.has(Effect::Runs),
            is_unknown: declaration.delegates,
        }
    }

    /// The same, for a call that nothing may run beside.
    pub fn exclusive(self) -> Self {
        Self {
            writes: true,
            ..self
        }
    }

    pub fn may_change_files(self) -> bool {
        self.writes || self.may_touch_anything()
    }

    fn may_touch_anything(self) -> bool {
        self.runs || self.is_unknown
    }

    fn conflicts_with(self, other: Self) -> bool {
        self.writes
            || other.writes
            || (self.reads && other.may_touch_anything())
            || (other.reads && self.may_touch_anything())
    }
}

/// How many calls from the start of `calls` may run side by side.
pub fn stage_length(calls: &[Access]) -> usize {
    let mut kinds: Vec<Access> = Vec::new();
    for (index, call) in calls.iter().enumerate() {
        if kinds.iter().any(|earlier| earlier.conflicts_with(*call)) {
            return index;
        }
        if !kinds.contains(call) {
            kinds.push(*call);
        }
    }
    calls.len()
}

struct Slot {
    access: Mutex<Access>,
    has_finished: CancellationToken,
}

/// A call's place among those that run side by side. It orders the tools that declare nothing, and
/// show only as they run that they read or change files.
#[derive(Clone)]
pub struct Place {
    stage: Arc<[Slot]>,
    index: usize,
    /// The place of the call whose tool made this one.
    parent: Option<Arc<Self>>,
}

impl Place {
    /// A place for each call of a stage.
    pub fn for_stage(calls: impl Iterator<Item = Access>, parent: Option<&Self>) -> Vec<Self> {
        let slot = |access| Slot {
            access: Mutex::new(access),
            has_finished: CancellationToken::new(),
        };
        let stage: Arc<[Slot]> = calls.map(slot).collect();
        let parent = parent.cloned().map(Arc::new);
        (0..stage.len())
            .map(|index| Self {
                stage: stage.clone(),
                index,
                parent: parent.clone(),
            })
            .collect()
    }

    /// The call counts as finished when this is dropped.
    pub fn finish_on_drop(&self) -> DropGuard {
        self.stage[self.index].has_finished.clone().drop_guard()
    }

    /// Records that the call also uses files in this way, and waits for its turn.
    pub async fn claim(&self, more: Access) {
        {
            let mut access = self.stage[self.index].access.lock();
            access.reads |= more.reads;
            access.writes |= more.writes;
            access.is_unknown = false;
        }
        self.wait().await;
    }

    /// Waits for the earlier calls that this one must not run beside.
    pub async fn wait(&self) {
        let access = *self.stage[self.index].access.lock();
        self.wait_for(|earlier| earlier.conflicts_with(access))
            .await;
        // A call from a tool also follows the commands before that tool. It does not follow the
        // other tools there, or two sub-agents could not work at once.
        let mut ancestor = self.parent.as_deref();
        while let Some(place) = ancestor {
            place
                .wait_for(|earlier| earlier.runs && earlier.conflicts_with(access))
                .await;
            ancestor = place.parent.as_deref();
        }
    }

    async fn wait_for(&self, must_follow: impl Fn(Access) -> bool) {
        for earlier in &self.stage[..self.index] {
            let access = *earlier.access.lock();
            if must_follow(access) {
                earlier.has_finished.cancelled().await;
            }
        }
    }
}
