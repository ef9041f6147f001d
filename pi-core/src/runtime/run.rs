//! A run: from a prompt, through retries and queued messages, until the agent has settled.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Result, bail};

use super::refusal::RefusalRecovery;
use super::selection::PromptChange;
use super::{Runtime, catch_panic_async, work};
use crate::agent::AgentEvent;
use crate::events::{
    AgentBeforeSettle, AgentEnd, AgentSettled, AgentStart, BeforeAgentStart, RunOutcome,
};
use crate::message::{Message, ToolResultMessage};
use crate::provider::ErrorKind;
use crate::session::EntryData;
use crate::ui::Mode;

/// What a run keeps from turn to turn.
#[derive(Default)]
pub struct Run {
    /// The messages that the next turn starts with.
    pub pending: Vec<Arc<Message>>,
    /// The messages added since `agent_start`.
    pub added: Vec<Arc<Message>>,
    /// Retries since the last reply that came through.
    pub attempt: u32,
    /// Whether an overflow has been compacted for since then.
    pub has_compacted: bool,
    /// What has been tried since then against a refusal.
    pub refusal: RefusalRecovery,
    pub has_searched_for_secrets: bool,
    /// A compaction by threshold that failed is not tried again in this run.
    pub skips_threshold: bool,
}

/// How a series of turns ended.
pub struct Ending {
    pub outcome: RunOutcome,
    /// The kind of failure, and the entry of the reply that had it.
    pub failure: Option<(ErrorKind, String)>,
}

impl From<RunOutcome> for Ending {
    fn from(outcome: RunOutcome) -> Self {
        Self {
            outcome,
            failure: None,
        }
    }
}

impl Runtime {
    /// The caller has set the phase to running.
    pub fn start_run(self: &Arc<Self>, prompt: Arc<Message>) {
        let runtime = self.clone();
        self.shared
            .executor
            .spawn(work::scope(Some(self.work_id()), async move {
                // A panic in a listener must not leave the agent busy for ever.
                let outcome = runtime.outcome_of(catch_panic_async(runtime.run(prompt)).await);
                *runtime.prompt_change.lock() = PromptChange::None;
                runtime.shared.runs_finished.fetch_add(1, Ordering::Relaxed);
                let _ = catch_panic_async(runtime.settle(&outcome)).await;
                runtime.finish_work();
            }));
    }

    fn outcome_of(&self, result: Result<RunOutcome>) -> RunOutcome {
        match result {
            _ if self.activity.is_aborted() => RunOutcome::Aborted,
            Ok(outcome) => outcome,
            Err(error) => RunOutcome::Failed(format!("{error:#}")),
        }
    }

    async fn settle(self: &Arc<Self>, outcome: &RunOutcome) -> Result<()> {
        self.save_held_and_settle(outcome).await;
        let aborted = *outcome == RunOutcome::Aborted;
        self.emit(|| AgentSettled { aborted }).await;
        self.secure_session().await;
        let error_message = if let RunOutcome::Failed(cause) = outcome {
            Some(cause.as_str())
        } else {
            None
        };
        self.publish(&AgentEvent::AgentSettled {
            aborted,
            error_message,
        });
        Ok(())
    }

    /// Tells the user of trouble with the session's file. Where the agent may now wait for hours,
    /// it also syncs the file.
    pub(super) async fn secure_session(&self) {
        if matches!(self.shared.frontend.mode(), Mode::Tui | Mode::Rpc)
            && let Err(error) = self.session.sync().await
        {
            self.warn(format!("{error:#}"));
        }
        for warning in self.session.take_warnings() {
            self.warn(warning);
        }
    }

    pub(super) async fn save_held_and_settle(self: &Arc<Self>, outcome: &RunOutcome) {
        while !self.activity.try_settle(outcome) {
            for message in self.activity.take_held() {
                if let Err(error) = self.commit(message).await {
                    self.warn(format!("{error:#}"));
                }
            }
        }
    }

    /// Gives the agent back, or starts the run that a late message is waiting for.
    pub(super) fn finish_work(self: &Arc<Self>) {
        if let Some(prompt) = self.activity.finish() {
            self.start_run(prompt);
            self.publish_queue();
        }
    }

    async fn run(self: &Arc<Self>, prompt: Arc<Message>) -> Result<RunOutcome> {
        let mut run = Run {
            pending: self.prepare(prompt).await?,
            ..Run::default()
        };
        loop {
            self.emit(|| AgentStart {}).await;
            self.publish(&AgentEvent::AgentStart);
            let Ending { outcome, failure } = self
                .turns(&mut run)
                .await
                .unwrap_or_else(|e| self.outcome_of(Err(e)).into());
            let delay = failure
                .as_ref()
                .and_then(|(kind, _)| self.retry_delay(*kind, run.attempt + 1));
            let messages = std::mem::take(&mut run.added);
            self.emit(|| AgentEnd {
                messages: messages.clone(),
            })
            .await;
            self.publish(&AgentEvent::AgentEnd {
                messages: &messages,
                will_retry: delay.is_some(),
            });

            if let (RunOutcome::Failed(cause), Some((kind, entry_id))) = (&outcome, failure)
                && self.recover(&mut run, kind, delay, cause, entry_id).await?
            {
                continue;
            }
            if run.attempt > 0 {
                let final_error = Some(if let RunOutcome::Failed(cause) = &outcome {
                    cause
                } else {
                    "aborted"
                });
                self.publish(&AgentEvent::AutoRetryEnd {
                    success: false,
                    attempt: run.attempt,
                    final_error,
                });
            }
            if self.activity.is_aborted() || !self.goes_on(&mut run, &outcome).await? {
                return Ok(outcome);
            }
        }
    }

    /// The messages that the first turn starts with.
    async fn prepare(self: &Arc<Self>, prompt: Arc<Message>) -> Result<Vec<Arc<Message>>> {
        self.answer_lost_calls()?;
        let mut pending = vec![prompt.clone()];
        if self.handles::<BeforeAgentStart>() {
            let base = self.system_prompt();
            let mut event = BeforeAgentStart {
                prompt,
                system_prompt: base.clone(),
                messages: Vec::new(),
            };
            self.dispatch(&mut event).await?;
            *self.prompt_change.lock() = match event.system_prompt.strip_prefix(&base) {
                Some(addition) => PromptChange::Append(addition.into()),
                None => PromptChange::Replace(event.system_prompt),
            };
            pending.extend(
                event
                    .messages
                    .into_iter()
                    .map(|message| Arc::new(Message::Custom(message))),
            );
        }
        pending.splice(1..1, self.activity.take_for_next_prompt());
        self.record_selection()?;
        pending.extend(self.take_due(false));
        Ok(pending)
    }

    /// Gives a result to each call that was running when the process last died.
    fn answer_lost_calls(&self) -> Result<()> {
        let messages = self.session.messages();
        let results: Vec<_> = messages
            .iter()
            .rev()
            .map_while(|message| message.as_tool_result())
            .collect();
        let reply = messages
            .iter()
            .rev()
            .nth(results.len())
            .and_then(|message| message.as_assistant());
        for call in reply
            .filter(|reply| !reply.failed())
            .iter()
            .flat_map(|reply| reply.tool_uses())
        {
            if !results.iter().any(|result| result.tool_call_id == call.id) {
                self.session
                    .append(Arc::new(Message::ToolResult(ToolResultMessage::lost(call))).into())?;
            }
        }
        Ok(())
    }

    pub(super) fn take_due(&self, has_finished: bool) -> Vec<Arc<Message>> {
        let due = self.activity.take_due(self.tuning(), has_finished);
        if !due.is_empty() {
            self.publish_queue();
        }
        due
    }

    /// How long to wait before retry number `attempt`, if there is to be one.
    pub(super) fn retry_delay(&self, kind: ErrorKind, attempt: u32) -> Option<Duration> {
        let ErrorKind::Transient { retry_after } = kind else {
            return None;
        };
        self.config
            .core
            .retry
            .delay(attempt, retry_after)
            .filter(|_| self.tuning().auto_retry)
    }

    /// Waits, compacts or leaves something out, and says whether to send the failed request again.
    async fn recover(
        self: &Arc<Self>,
        run: &mut Run,
        kind: ErrorKind,
        delay: Option<Duration>,
        cause: &str,
        entry_id: String,
    ) -> Result<bool> {
        let omit_failed_reply = || {
            self.append_entry(EntryData::ContextEdit {
                target_id: entry_id,
                replacement: None,
            })
        };
        if kind == ErrorKind::Overflow && self.tuning().auto_compaction {
            omit_failed_reply()?;
            return self.recover_from_overflow(&mut run.has_compacted).await;
        }
        if kind == ErrorKind::Refused && run.refusal.try_next(self, cause) {
            omit_failed_reply()?;
            return Ok(true);
        }
        let Some(delay) = delay else { return Ok(false) };
        omit_failed_reply()?;
        run.attempt += 1;
        let (attempt, max_attempts) = (run.attempt, self.config.core.retry.max_retries);
        self.publish(&AgentEvent::AutoRetryStart {
            attempt,
            max_attempts,
            delay_ms: delay.as_millis() as u64,
            error_message: cause,
        });
        Ok(self.activity.wait_to_retry(delay).await)
    }

    /// Runs `agent_before_settle` unless messages are queued, and says whether more turns follow.
    async fn goes_on(self: &Arc<Self>, run: &mut Run, outcome: &RunOutcome) -> Result<bool> {
        let (is_completed, mut resume) = (*outcome == RunOutcome::Completed, false);
        if !(is_completed && self.activity.has_queued()) && self.handles::<AgentBeforeSettle>() {
            let mut event = AgentBeforeSettle {
                outcome: outcome.clone(),
                entries: Vec::new(),
                resume: false,
            };
            self.dispatch_some(
                &mut event,
                |_| true,
                |event| self.check_drafts(&mut event.entries),
            )
            .await?;
            event
                .entries
                .into_iter()
                .try_for_each(|draft| self.append_entry(draft).map(drop))?;
            resume = event.resume && self.awaits_reply();
        }
        if !is_completed || self.activity.is_aborted() {
            return Ok(false);
        }
        run.pending = self.take_due(true);
        Ok(resume || !run.pending.is_empty())
    }

    /// Providers refuse a conversation that ends with the model's own words.
    pub(super) fn awaits_reply(&self) -> bool {
        self.session
            .messages()
            .last()
            .is_some_and(|last| last.as_assistant().is_none())
    }

    /// Takes out the entries that a handler may not add, and says so.
    pub(super) fn check_drafts(&self, drafts: &mut Vec<EntryData>) -> Result<()> {
        let is_allowed = |draft: &EntryData| match draft {
            EntryData::ContextEdit { target_id, .. } => self.session.entry(target_id).is_some(),
            EntryData::Compaction(c) => {
                c.first_kept_entry_id.is_empty()
                    || self.session.entry(&c.first_kept_entry_id).is_some()
            }
            other => matches!(
                other,
                EntryData::Custom { .. } | EntryData::CustomMessage(_)
            ),
        };
        if drafts.extract_if(.., |draft| !is_allowed(draft)).count() > 0 {
            bail!(
                "only custom entries and messages, and edits and compactions that name an existing entry, may be added"
            );
        }
        Ok(())
    }

    /// Appends an entry that is not part of a turn, tells the front ends, and returns its id.
    pub fn append_entry(&self, mut data: EntryData) -> Result<String> {
        // An extension's own data is not masked: no model sees it, and the extension has to get it
        // back as it was.
        match &mut data {
            EntryData::CustomMessage(custom) => {
                self.mask_content(&mut custom.content);
            }
            EntryData::Compaction(compaction) => {
                self.secrets.mask_string(&mut compaction.summary);
            }
            _ => {}
        }
        let entry = self.session.append(data)?;
        self.publish(&AgentEvent::EntryAppended { entry: &entry });
        Ok(entry.id.clone())
    }
}
