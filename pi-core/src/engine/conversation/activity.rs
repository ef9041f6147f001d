//! Whether a conversation is busy, and how its work is aborted.
//!
//! The phase and the queues are under one lock, so that a message is either taken by the work that
//! is under way or starts a run of its own, and is never left waiting in between.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::Queues;
use crate::data::message::Message;
use crate::engine::events::RunOutcome;
use crate::engine::{AgentError, Delivery};

/// How long the handlers of the events that close an aborted run have, together.
const ABORT_GRACE: Duration = Duration::from_millis(500);
/// How long the handlers of `session_shutdown` have, together.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Phase {
    Idle,
    Running,
    /// The work is over, and `agent_settled` is being handled.
    Settling,
    /// A manual compaction or a move in the tree is under way.
    Maintaining,
    /// The session is ending, and takes no more work.
    Closing,
}

impl Phase {
    fn is_busy(self) -> bool {
        matches!(self, Self::Running | Self::Maintaining)
    }
}

struct State {
    phase: Phase,
    queues: Queues,
    /// Cancelled by the next abort.
    cancel: CancellationToken,
    /// Once the work is being stopped, the time at which its remaining handlers are dropped.
    deadline: Option<Instant>,
    /// A message came when the work under way could no longer take it.
    wants_run: bool,
    retry_wait: Option<CancellationToken>,
    user_shell: CancellationToken,
    is_compacting: bool,
    last_outcome: RunOutcome,
    runs_finished: u64,
}

/// The part of the state that tasks wait on.
#[derive(Default)]
struct Work {
    is_under_way: bool,
    /// How many compactions and moves have been asked for and wait for their turn.
    booked: usize,
}

pub struct Activity {
    state: Mutex<State>,
    work: watch::Sender<Work>,
    lifetime: CancellationToken,
}

impl Activity {
    pub fn new(lifetime: &CancellationToken) -> Self {
        let state = State {
            phase: Phase::Idle,
            queues: Queues::default(),
            cancel: lifetime.child_token(),
            deadline: None,
            wants_run: false,
            retry_wait: None,
            user_shell: lifetime.child_token(),
            is_compacting: false,
            last_outcome: RunOutcome::Completed,
            runs_finished: 0,
        };
        Self {
            state: Mutex::new(state),
            work: watch::Sender::default(),
            lifetime: lifetime.clone(),
        }
    }

    fn enter(&self, state: &mut State, phase: Phase) {
        state.phase = phase;
        let is_under_way = !matches!(phase, Phase::Idle | Phase::Closing);
        self.work
            .send_modify(|work| work.is_under_way = is_under_way);
    }

    async fn wait_until(&self, condition: fn(&Work) -> bool) {
        // The sender is a field of `self`, so the channel cannot close.
        let _ = self.work.subscribe().wait_for(condition).await;
    }

    pub fn is_idle(&self) -> bool {
        !self.state.lock().phase.is_busy()
    }

    pub fn is_running(&self) -> bool {
        self.state.lock().phase == Phase::Running
    }

    pub fn is_compacting(&self) -> bool {
        self.state.lock().is_compacting
    }

    pub fn set_compacting(&self, is_compacting: bool) {
        self.state.lock().is_compacting = is_compacting;
    }

    pub fn runs_finished(&self) -> u64 {
        self.state.lock().runs_finished
    }

    /// Waits until nothing is under way or booked, and says how the last run went.
    pub async fn idle(&self) -> RunOutcome {
        self.wait_until(|work| !work.is_under_way && work.booked == 0)
            .await;
        self.state.lock().last_outcome.clone()
    }

    /// A token that is cancelled when the work under way, or if there is none the next, is aborted.
    pub fn cancellation(&self) -> CancellationToken {
        self.state.lock().cancel.clone()
    }

    pub fn is_aborted(&self) -> bool {
        self.state.lock().cancel.is_cancelled()
    }

    /// Completes when a handler that begins to wait now has to be dropped.
    pub async fn interruption(&self) {
        let deadline = self.state.lock().deadline;
        match deadline {
            Some(deadline) => tokio::time::sleep_until(deadline).await,
            None => self.cancellation().cancelled().await,
        }
    }

    pub fn abort(&self) {
        let mut state = self.state.lock();
        state.cancel.cancel();
        state.wants_run = false;
        if state.phase == Phase::Idle {
            // No work is under way that would renew the token when it finishes.
            state.cancel = self.lifetime.child_token();
        } else if state.deadline.is_none() {
            state.deadline = Some(Instant::now() + ABORT_GRACE);
        }
    }

    /// Aborts what is under way, and then refuses all further work. Says whether this call was the
    /// one to do so.
    pub async fn close(&self) -> bool {
        loop {
            self.abort();
            self.wait_until(|work| !work.is_under_way).await;
            let mut state = self.state.lock();
            match state.phase {
                Phase::Idle => {
                    state.deadline = Some(Instant::now() + SHUTDOWN_GRACE);
                    self.enter(&mut state, Phase::Closing);
                    return true;
                }
                Phase::Closing => return false,
                // Other work has begun in the meantime.
                _ => {}
            }
        }
    }

    /// Says that `begin_maintenance` is about to be called, so that nobody takes the agent for idle
    /// meanwhile.
    pub fn book_maintenance(&self) {
        self.work.send_modify(|work| work.booked += 1);
    }

    /// Waits for its turn and takes the agent for a compaction or a move. `finish` gives it back.
    pub async fn begin_maintenance(&self) -> Result<()> {
        loop {
            self.wait_until(|work| !work.is_under_way).await;
            let mut state = self.state.lock();
            let is_ending = state.phase == Phase::Closing || self.lifetime.is_cancelled();
            if !is_ending {
                if state.phase != Phase::Idle {
                    continue;
                }
                self.enter(&mut state, Phase::Maintaining);
            }
            self.work.send_modify(|work| work.booked -= 1);
            ensure!(!is_ending, AgentError::Stale);
            return Ok(());
        }
    }

    pub fn with_queues<R>(&self, use_queues: impl FnOnce(&mut Queues) -> R) -> R {
        use_queues(&mut self.state.lock().queues)
    }

    /// Queues a message, or hands it back if the caller is to start a run with it.
    pub fn offer(
        &self,
        message: Arc<Message>,
        delivery: Option<Delivery>,
        may_start: bool,
    ) -> Result<Option<Arc<Message>>> {
        let mut state = self.state.lock();
        if state.phase == Phase::Closing {
            bail!(AgentError::Stale);
        }
        if delivery == Some(Delivery::NextTurn) {
            state.queues.next_prompt.push(message);
            return Ok(None);
        }
        if state.phase == Phase::Idle && may_start {
            self.enter(&mut state, Phase::Running);
            return Ok(Some(message));
        }
        match delivery {
            None if state.phase.is_busy() => bail!(AgentError::Busy),
            Some(Delivery::Steer) => state.queues.steering.push_back(message),
            _ => state.queues.follow_up.push_back(message),
        }
        let run_will_take_it = state.phase == Phase::Running && !state.cancel.is_cancelled();
        if may_start && !run_will_take_it {
            state.wants_run = true;
        }
        Ok(None)
    }

    /// Holds a message until the turn is over, or hands it back if it can be saved now.
    pub fn hold_if_busy(&self, message: Arc<Message>) -> Option<Arc<Message>> {
        let mut state = self.state.lock();
        if !state.phase.is_busy() {
            return Some(message);
        }
        state.queues.after_turn.push(message);
        None
    }

    /// Marks the work as over, unless messages are being held, which the caller has to save first.
    pub fn try_settle(&self, outcome: &RunOutcome) -> bool {
        let mut state = self.state.lock();
        if !state.queues.after_turn.is_empty() {
            return false;
        }
        if state.phase == Phase::Running {
            // A message may have been queued after the run last looked.
            if *outcome == RunOutcome::Completed && !state.cancel.is_cancelled() {
                state.wants_run = true;
            }
            state.last_outcome = outcome.clone();
            state.runs_finished += 1;
        }
        state.phase = Phase::Settling;
        true
    }

    /// Ends the work under way. If a message came too late for it, the caller has to start a run
    /// with that.
    pub fn finish(&self) -> Option<Arc<Message>> {
        let mut state = self.state.lock();
        let was_aborted = state.deadline.take().is_some();
        if was_aborted {
            state.cancel = self.lifetime.child_token();
        }
        let mut next = None;
        if std::mem::take(&mut state.wants_run) && !self.lifetime.is_cancelled() {
            let queues = &mut state.queues;
            next = queues
                .steering
                .pop_front()
                .or_else(|| queues.follow_up.pop_front());
        }
        let phase = if next.is_some() {
            Phase::Running
        } else {
            Phase::Idle
        };
        self.enter(&mut state, phase);
        next
    }

    /// Waits before a retry. Gives `false` if the wait was cut short, and there is to be no retry.
    pub async fn wait_to_retry(&self, delay: Duration) -> bool {
        let wait = self.cancellation().child_token();
        self.state.lock().retry_wait = Some(wait.clone());
        wait.run_until_cancelled(tokio::time::sleep(delay))
            .await
            .is_some()
    }

    pub fn abort_retry(&self) {
        if let Some(wait) = self.state.lock().retry_wait.take() {
            wait.cancel();
        }
    }

    /// The user's `!` commands run beside the agent's work, and are aborted apart from it.
    pub fn user_shell_cancellation(&self) -> CancellationToken {
        self.state.lock().user_shell.clone()
    }

    pub fn abort_user_shell(&self) {
        let mut state = self.state.lock();
        state.user_shell.cancel();
        state.user_shell = self.lifetime.child_token();
    }
}
