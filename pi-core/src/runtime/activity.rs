//! Whether the agent is busy, how it is aborted, and the messages that wait for it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio::time::Instant;

use crate::agent::{Queued, Tuning};
use crate::config::QueueMode;
use crate::events::RunOutcome;
use crate::message::Message;
use crate::{CancellationToken, Delivery};

/// How long the handlers of the events that close an aborted run have, together.
const ABORT_GRACE: Duration = Duration::from_millis(500);

/// How long the handlers of `session_shutdown` have, together.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Idle,
    Running,
    /// `agent_settled` is being handled.
    Settling,
    /// A manual compaction or a move in the tree.
    Maintaining,
    Closing,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Queues {
    steering: VecDeque<Arc<Message>>,
    follow_up: VecDeque<Arc<Message>>,
    next_prompt: Vec<Arc<Message>>,
    /// Messages that ask for no reply, and must not come between a call and its result.
    after_turn: Vec<Arc<Message>>,
}

struct State {
    phase: Phase,
    queues: Queues,
    cancel: CancellationToken,
    /// Once the work is being stopped, when its remaining handlers are dropped.
    deadline: Option<Instant>,
    /// A message came when the work under way could no longer take it.
    wants_run: bool,
    retry_wait: Option<CancellationToken>,
    user_shell: CancellationToken,
    is_compacting: bool,
    last_outcome: RunOutcome,
}

#[derive(Default)]
struct Work {
    is_under_way: bool,
    /// Compactions and moves that have been asked for and wait for their turn.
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
        };
        Self {
            state: Mutex::new(state),
            work: watch::Sender::default(),
            lifetime: lifetime.clone(),
        }
    }

    fn enter(&self, state: &mut State, phase: Phase) {
        state.phase = phase;
        self.work
            .send_modify(|work| work.is_under_way = !matches!(phase, Phase::Idle | Phase::Closing));
    }

    pub fn is_idle(&self) -> bool {
        !matches!(self.state.lock().phase, Phase::Running | Phase::Maintaining)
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

    /// Waits until nothing is under way or booked, and says how the last run went.
    pub async fn idle(&self) -> RunOutcome {
        self.until(|work| !work.is_under_way && work.booked == 0)
            .await;
        self.state.lock().last_outcome.clone()
    }

    async fn until(&self, holds: fn(&Work) -> bool) {
        // The sender is a field of `self`, so the channel cannot close.
        let _ = self.work.subscribe().wait_for(holds).await;
    }

    /// Cancelled when the work under way, or if there is none the next, is aborted.
    pub fn token(&self) -> CancellationToken {
        self.state.lock().cancel.clone()
    }

    pub fn is_aborted(&self) -> bool {
        self.state.lock().cancel.is_cancelled()
    }

    /// Completes when a handler that begins to wait now has to be dropped.
    pub async fn interruption(&self) {
        let (deadline, cancel) = {
            let state = self.state.lock();
            (state.deadline, state.cancel.clone())
        };
        match deadline {
            Some(deadline) => tokio::time::sleep_until(deadline).await,
            None => cancel.cancelled().await,
        }
    }

    pub fn abort(&self) {
        let mut state = self.state.lock();
        state.cancel.cancel();
        state.wants_run = false;
        match state.phase {
            Phase::Idle => state.cancel = self.lifetime.child_token(),
            _ => drop(
                state
                    .deadline
                    .get_or_insert_with(|| Instant::now() + ABORT_GRACE),
            ),
        }
    }

    /// Aborts what is under way, and then refuses all further work. Says whether this call was the
    /// one to do so.
    pub async fn close(&self) -> bool {
        loop {
            self.abort();
            self.until(|work| !work.is_under_way).await;
            let mut state = self.state.lock();
            match state.phase {
                Phase::Idle => state.deadline = Some(Instant::now() + SHUTDOWN_GRACE),
                Phase::Closing => return false,
                _ => continue,
            }
            self.enter(&mut state, Phase::Closing);
            return true;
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
            self.until(|work| !work.is_under_way).await;
            let mut state = self.state.lock();
            let is_ending = state.phase == Phase::Closing || self.lifetime.is_cancelled();
            if is_ending || state.phase == Phase::Idle {
                if !is_ending {
                    self.enter(&mut state, Phase::Maintaining);
                }
                self.work.send_modify(|work| work.booked -= 1);
                ensure!(!is_ending, "the session has ended");
                return Ok(());
            }
        }
    }

    /// Queues a message, or hands it back if the caller is to start a run with it.
    pub fn offer(
        &self,
        message: Arc<Message>,
        delivery: Option<Delivery>,
        may_start: bool,
    ) -> Result<Option<Arc<Message>>> {
        let mut state = self.state.lock();
        let queue = match (state.phase, delivery) {
            (Phase::Closing, _) => bail!("the session is ending"),
            (_, Some(Delivery::NextTurn)) => {
                state.queues.next_prompt.push(message);
                return Ok(None);
            }
            (Phase::Idle, _) if may_start => {
                self.enter(&mut state, Phase::Running);
                return Ok(Some(message));
            }
            (Phase::Running | Phase::Maintaining, None) => {
                bail!("the agent is busy: send the message as steering or as a follow-up")
            }
            (_, Some(Delivery::Steer)) => &mut state.queues.steering,
            _ => &mut state.queues.follow_up,
        };
        queue.push_back(message);
        state.wants_run |=
            may_start && (state.phase != Phase::Running || state.cancel.is_cancelled());
        Ok(None)
    }

    /// Holds a message until the turn is over, or hands it back if it can be saved now.
    pub fn hold_if_busy(&self, message: Arc<Message>) -> Option<Arc<Message>> {
        let mut state = self.state.lock();
        if !matches!(state.phase, Phase::Running | Phase::Maintaining) {
            return Some(message);
        }
        state.queues.after_turn.push(message);
        None
    }

    pub fn take_held(&self) -> Vec<Arc<Message>> {
        std::mem::take(&mut self.state.lock().queues.after_turn)
    }

    pub fn take_for_next_prompt(&self) -> Vec<Arc<Message>> {
        std::mem::take(&mut self.state.lock().queues.next_prompt)
    }

    /// The steering messages that are due, or if there are none and the model `has_finished`, the
    /// follow-ups.
    pub fn take_due(&self, tuning: Tuning, has_finished: bool) -> Vec<Arc<Message>> {
        let queues = &mut self.state.lock().queues;
        let (queue, mode) = match queues.steering.is_empty() && has_finished {
            true => (&mut queues.follow_up, tuning.follow_up_mode),
            false => (&mut queues.steering, tuning.steering_mode),
        };
        queue
            .drain(
                ..if mode == QueueMode::All {
                    queue.len()
                } else {
                    queue.len().min(1)
                },
            )
            .collect()
    }

    pub fn has_queued(&self) -> bool {
        let queues = &self.state.lock().queues;
        !(queues.steering.is_empty() && queues.follow_up.is_empty())
    }

    /// The user's own queued messages. With `take`, they leave the queues.
    pub fn queued(&self, take: bool) -> Queued {
        let queues = &mut self.state.lock().queues;
        let is_users = |message: &Arc<Message>| matches!(**message, Message::User(_));
        let [steering, follow_up] = [&mut queues.steering, &mut queues.follow_up].map(|queue| {
            let users = queue
                .iter()
                .filter(|message| is_users(message))
                .cloned()
                .collect();
            queue.retain(|message| !(take && is_users(message)));
            users
        });
        Queued {
            steering,
            follow_up,
        }
    }

    /// Takes out every waiting message, for the runtime or the binary that a reload has made.
    pub fn take_queues(&self) -> Queues {
        std::mem::take(&mut self.state.lock().queues)
    }

    /// Puts back what `take_queues` gave, in a runtime that has not begun yet.
    pub fn restore_queues(&self, queues: Queues) {
        self.state.lock().queues = queues;
    }

    /// Marks the run as over, unless messages are being held, which the caller has to save first.
    pub fn try_settle(&self, outcome: &RunOutcome) -> bool {
        let mut state = self.state.lock();
        let can_settle = state.queues.after_turn.is_empty();
        if can_settle {
            if state.phase == Phase::Running {
                state.wants_run |=
                    *outcome == RunOutcome::Completed && !state.cancel.is_cancelled();
                state.last_outcome = outcome.clone();
            }
            state.phase = Phase::Settling;
        }
        can_settle
    }

    /// Ends the work under way. If a message came too late for it, the caller has to start a run
    /// with that.
    pub fn finish(&self) -> Option<Arc<Message>> {
        let mut state = self.state.lock();
        if state.deadline.take().is_some() {
            state.cancel = self.lifetime.child_token();
        }
        let wants_run = std::mem::take(&mut state.wants_run) && !self.lifetime.is_cancelled();
        let queues = &mut state.queues;
        let next = wants_run
            .then(|| {
                queues
                    .steering
                    .pop_front()
                    .or_else(|| queues.follow_up.pop_front())
            })
            .flatten();
        self.enter(
            &mut state,
            if next.is_some() {
                Phase::Running
            } else {
                Phase::Idle
            },
        );
        next
    }

    /// Waits before a retry. `false` if the wait was cut short, and there is to be none.
    pub async fn wait_to_retry(&self, delay: Duration) -> bool {
        let wait = self.token().child_token();
        self.state.lock().retry_wait = Some(wait.clone());
        wait.run_until_cancelled(tokio::time::sleep(delay))
            .await
            .is_some()
    }

    pub fn abort_retry(&self) {
        self.state
            .lock()
            .retry_wait
            .take()
            .inspect(CancellationToken::cancel);
    }

    pub fn user_shell_token(&self) -> CancellationToken {
        self.state.lock().user_shell.clone()
    }

    pub fn abort_user_shell(&self) {
        std::mem::replace(
            &mut self.state.lock().user_shell,
            self.lifetime.child_token(),
        )
        .cancel();
    }
}
