//! What a run does about a failed request: it waits, makes room, or leaves something out.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::Failure;
use super::refusal::{RefusalRecovery, Trial};
use crate::data::session::EntryData;
use crate::engine::compaction::Compactor;
use crate::engine::events::RunOutcome;
use crate::engine::exchange::retry_delay;
use crate::engine::{AgentEvent, Conversation};
use crate::models::ErrorKind;

/// What has been tried since the last reply that came through.
pub struct Recovery<'a> {
    conversation: &'a Arc<Conversation>,
    retries: u32,
    has_compacted: bool,
    refusal: RefusalRecovery,
}

impl<'a> Recovery<'a> {
    pub fn new(conversation: &'a Arc<Conversation>) -> Self {
        Self {
            conversation,
            retries: 0,
            has_compacted: false,
            refusal: RefusalRecovery::default(),
        }
    }

    fn next_delay(&self, failure: &Failure) -> Option<Duration> {
        retry_delay(&self.conversation.services, failure.kind, self.retries + 1)
    }

    pub fn will_retry(&self, failure: &Failure) -> bool {
        self.next_delay(failure).is_some()
    }

    /// What to send in place of the context, if a remedy for a refusal is on trial.
    pub fn trial(&self) -> Option<Trial> {
        self.refusal.trial(self.conversation)
    }

    /// Does what can be done about `failure`, and says whether to send the request again.
    pub async fn recover(&mut self, failure: &Failure) -> Result<bool> {
        let conversation = self.conversation;
        if failure.kind == ErrorKind::Overflow && conversation.services.tuning().auto_compaction {
            self.omit_reply(failure)?;
            return self.make_room().await;
        }
        if failure.kind == ErrorKind::Refused && self.refusal.try_next(conversation, &failure.cause)
        {
            self.omit_reply(failure)?;
            return Ok(true);
        }
        let Some(delay) = self.next_delay(failure) else {
            return Ok(false);
        };
        self.omit_reply(failure)?;
        self.retries += 1;
        tracing::debug!(attempt = self.retries, ?delay, "retrying");
        conversation.publish(&AgentEvent::AutoRetryStart {
            attempt: self.retries,
            max_attempts: conversation.services.config.core.retry.max_retries(),
            delay_ms: delay.as_millis() as u64,
            error_message: &failure.cause,
        });
        Ok(conversation.activity.wait_to_retry(delay).await)
    }

    /// Keeps the failed reply in the session, and out of the context.
    fn omit_reply(&self, failure: &Failure) -> Result<()> {
        let edit = EntryData::ContextEdit {
            target_id: failure.entry_id.clone(),
            replacement: None,
        };
        self.conversation.history().append(edit)?;
        Ok(())
    }

    /// Compacts once, and after that cuts messages for as long as that frees anything.
    async fn make_room(&mut self) -> Result<bool> {
        let compactor = Compactor::new(self.conversation)?;
        if !self.has_compacted && compactor.can_compact_overflow() {
            self.has_compacted = true;
            // A failure has been reported, and the run then ends with the overflow.
            return Ok(compactor.compact_overflow().await.is_ok());
        }
        compactor.cut_by_half()
    }

    /// A reply has come through, with `trial` if one was sent.
    pub fn succeed(&mut self, trial: Option<Trial>) -> Result<()> {
        let attempt = self.retries;
        *self = Self::new(self.conversation);
        if let Some(trial) = trial {
            trial.adopt(self.conversation)?;
        }
        if attempt > 0 {
            self.conversation.publish(&AgentEvent::AutoRetryEnd {
                success: true,
                attempt,
                final_error: None,
            });
        }
        Ok(())
    }

    /// The turns are over. If retries were still under way, the front end hears that they failed.
    pub fn give_up(&self, outcome: &RunOutcome) {
        if self.retries > 0 {
            self.conversation.publish(&AgentEvent::AutoRetryEnd {
                success: false,
                attempt: self.retries,
                final_error: Some(outcome.failure().unwrap_or("aborted")),
            });
        }
    }
}
