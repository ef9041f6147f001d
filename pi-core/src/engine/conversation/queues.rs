//! The messages that wait for the agent.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::data::config::QueueMode;
use crate::data::message::Message;
use crate::engine::{Queued, Tuning};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Queues {
    pub(super) steering: VecDeque<Arc<Message>>,
    pub(super) follow_up: VecDeque<Arc<Message>>,
    pub(super) next_prompt: Vec<Arc<Message>>,
    /// Messages that ask for no reply, and must not come between a call and its result.
    pub(super) after_turn: Vec<Arc<Message>>,
}

fn is_from_user(message: &Message) -> bool {
    matches!(message, Message::User(_))
}

fn take_from(queue: &mut VecDeque<Arc<Message>>, mode: QueueMode) -> Vec<Arc<Message>> {
    match mode {
        QueueMode::All => queue.drain(..).collect(),
        QueueMode::OneAtATime => queue.pop_front().into_iter().collect(),
    }
}

impl Queues {
    /// Whether steering or follow-up messages are waiting.
    pub fn has_pending(&self) -> bool {
        !self.steering.is_empty() || !self.follow_up.is_empty()
    }

    /// The steering messages that are due.
    pub fn take_steering(&mut self, tuning: Tuning) -> Vec<Arc<Message>> {
        take_from(&mut self.steering, tuning.steering_mode)
    }

    /// For when the model has finished. Follow-ups are due only if no steering message waits.
    pub fn take_steering_or_follow_ups(&mut self, tuning: Tuning) -> Vec<Arc<Message>> {
        if self.steering.is_empty() {
            take_from(&mut self.follow_up, tuning.follow_up_mode)
        } else {
            self.take_steering(tuning)
        }
    }

    pub fn take_after_turn(&mut self) -> Vec<Arc<Message>> {
        std::mem::take(&mut self.after_turn)
    }

    pub fn take_for_next_prompt(&mut self) -> Vec<Arc<Message>> {
        std::mem::take(&mut self.next_prompt)
    }

    /// The user's own messages. Front ends show these, and not those of extensions.
    pub fn users_messages(&self) -> Queued {
        let from_user = |queue: &VecDeque<Arc<Message>>| {
            queue
                .iter()
                .filter(|message| is_from_user(message))
                .cloned()
                .collect()
        };
        Queued {
            steering: from_user(&self.steering),
            follow_up: from_user(&self.follow_up),
        }
    }

    pub fn take_users_messages(&mut self) -> Queued {
        let taken = self.users_messages();
        self.steering.retain(|message| !is_from_user(message));
        self.follow_up.retain(|message| !is_from_user(message));
        taken
    }
}
