//! Replaces older messages with a summary.

use std::sync::Arc;

use anyhow::{Result, anyhow, bail};

use super::shrink::tokens_of;
use super::{Runtime, catch_panic_async, summarize, work};
use crate::agent::AgentEvent;
use crate::events::{
    CompactionReason, Decision, RunOutcome, SessionBeforeCompact, SessionCompact,
    SessionCompactFailed,
};
use crate::message::Message;
use crate::model::Model;
use crate::session::{Compaction, ContextItem, EntryData};

impl Runtime {
    /// About how many tokens the next request will have.
    pub fn context_tokens(&self) -> u64 {
        self.request_tokens(self.session.context_tokens())
    }

    /// A provider's count covers the system prompt and the tools, and an estimate of the messages
    /// does not.
    fn request_tokens(&self, (tokens, is_counted): (u64, bool)) -> u64 {
        if is_counted {
            return tokens;
        }
        // A schema takes about a hundred tokens, and is not worth serialising to find out.
        let tools: usize = self
            .active_tools()
            .iter()
            .map(|tool| tool.tool().description().len() / 4 + 100)
            .sum();
        tokens + (self.system_prompt().len() / 4 + tools) as u64
    }

    pub(super) fn is_over_threshold(&self) -> bool {
        let Ok(model) = self.model() else {
            return false;
        };
        self.tuning().auto_compaction
            && self.context_tokens() > self.config.core.compaction.threshold(&model)
    }

    /// Brings a context that is over the threshold below it, as far as that can be done.
    pub(super) async fn make_room(self: &Arc<Self>) -> Result<()> {
        let model = self.model()?;
        let threshold = self.config.core.compaction.threshold(&model);
        let items = self.session.context_items();
        // A summary never covers the latest turn, so it cannot help if that alone is too large.
        let turn_start = items
            .iter()
            .rposition(|item| item.message.as_tool_result().is_none())
            .unwrap_or(0);
        let latest_turn = &items[turn_start..];
        if self.request_tokens((tokens_of(latest_turn), false)) > threshold {
            self.shrink(latest_turn, threshold / 2)?;
        }
        if self.is_over_threshold()
            && !self.would_free_nothing(&model)
            && self.plan(CompactionReason::Threshold).is_ok()
        {
            self.compact(CompactionReason::Threshold, None).await?;
        }
        Ok(())
    }

    /// Whether the last compaction left the context over the threshold, and little has been added
    /// since.
    fn would_free_nothing(&self, model: &Model) -> bool {
        let Some(left) = self.session.tokens_after_compaction() else {
            return false;
        };
        let left = self.request_tokens(left);
        left > self.config.core.compaction.threshold(model)
            && self.context_tokens() < left + model.context_window / 8
    }

    /// Compacts once, and after that cuts messages for as long as that frees anything. Says whether
    /// to ask again.
    pub(super) async fn recover_from_overflow(
        self: &Arc<Self>,
        has_compacted: &mut bool,
    ) -> Result<bool> {
        if !*has_compacted && self.plan(CompactionReason::Overflow).is_ok() {
            *has_compacted = true;
            return Ok(self.compact(CompactionReason::Overflow, None).await.is_ok());
        }
        let items = self.session.context_items();
        self.shrink(&items, tokens_of(&items) / 2)
    }

    /// Does `work` once the agent is idle, and keeps runs from starting meanwhile. It is a task of
    /// its own, so that it gives the agent back even if its caller is dropped.
    pub fn maintain<T: Send + 'static, F: Future<Output = Result<T>> + Send>(
        self: &Arc<Self>,
        work: impl FnOnce(Arc<Self>) -> F + Send + 'static,
    ) -> crate::Task<T> {
        let runtime = self.clone();
        let is_aborted = self.shared.steps.ensure_not_aborted();
        if is_aborted.is_ok() {
            self.activity.book_maintenance();
        }
        let maintaining = async move {
            is_aborted?;
            runtime.activity.begin_maintenance().await?;
            let result = catch_panic_async(work(runtime.clone())).await;
            runtime.save_held_and_settle(&RunOutcome::Completed).await;
            runtime.secure_session().await;
            runtime.finish_work();
            result
        };
        let work_id = Some(self.work_id());
        crate::Task {
            handle: self
                .shared
                .executor
                .spawn(work::scope(work_id, maintaining)),
            follows: work_id,
        }
    }

    /// The caller has the agent, in a run or through `maintain`.
    pub async fn compact(
        self: &Arc<Self>,
        reason: CompactionReason,
        instructions: Option<String>,
    ) -> Result<Compaction> {
        self.activity.set_compacting(true);
        self.publish(&AgentEvent::CompactionStart { reason });
        let result = self.write_compaction(reason, instructions).await;
        self.activity.set_compacting(false);

        let aborted = matches!(result, Ok(None)) || (result.is_err() && self.activity.is_aborted());
        let error_message = result
            .as_ref()
            .err()
            .filter(|_| !aborted)
            .map(|error| format!("compaction failed: {error:#}"));
        let compaction = result.ok().flatten();
        match &compaction {
            Some(compaction) => {
                self.emit(|| SessionCompact {
                    reason,
                    compaction: compaction.clone(),
                })
                .await
            }
            None => {
                self.emit(|| SessionCompactFailed {
                    reason,
                    error_message: error_message.clone(),
                })
                .await
            }
        }
        let (result, will_retry) = (
            compaction.as_ref(),
            compaction.is_some() && reason == CompactionReason::Overflow,
        );
        self.publish(&AgentEvent::CompactionEnd {
            reason,
            result,
            aborted,
            will_retry,
            error_message: error_message.as_deref(),
        });
        compaction.ok_or_else(|| {
            anyhow!(error_message.unwrap_or_else(|| "the compaction was cancelled".into()))
        })
    }

    /// `None` if a handler cancels it.
    async fn write_compaction(
        self: &Arc<Self>,
        reason: CompactionReason,
        instructions: Option<String>,
    ) -> Result<Option<Compaction>> {
        let (items, cut) = self.plan(reason)?;
        self.session.check_reads()?;
        let mut event = SessionBeforeCompact {
            reason,
            messages: items[..cut]
                .iter()
                .map(|item| item.message.clone())
                .collect(),
            first_kept_entry_id: items[cut].entry_id.clone(),
            tokens_before: self.context_tokens(),
            instructions,
            summary: None,
        };
        if self.dispatch(&mut event).await? == Decision::Cancel {
            return Ok(None);
        }
        let SessionBeforeCompact {
            messages,
            first_kept_entry_id,
            tokens_before,
            instructions,
            summary,
            ..
        } = event;
        let Some(cut) = items
            .iter()
            .position(|item| item.entry_id == first_kept_entry_id)
        else {
            bail!("the first entry to keep, `{first_kept_entry_id}`, is not in the context");
        };
        let from_hook = summary.is_some();
        let summary = match summary {
            Some(supplied) => supplied,
            None => match self
                .summarize(&messages, &summarize::task(instructions.as_deref()))
                .await
            {
                // With no room left, the session would be stuck for as long as the model cannot
                // write a summary.
                Err(error)
                    if reason == CompactionReason::Overflow
                        && summarize::would_fail_again(&error) =>
                {
                    self.warn(format!(
                        "{error:#}, so excerpts of the conversation stand in for a summary"
                    ));
                    summarize::excerpts(&messages, &*self.model()?).into()
                }
                summary => summary?,
            },
        };
        let kept: u64 = items[cut..]
            .iter()
            .map(|item| item.message.estimate_tokens())
            .sum();
        let compaction = Compaction {
            estimated_tokens_after: Some(kept + summary.text.len() as u64 / 4),
            summary: self.secrets.mask(&summary.text).into(),
            first_kept_entry_id,
            tokens_before,
            usage: summary.usage,
            details: summary.details,
            from_hook,
        };
        self.session
            .append(EntryData::Compaction(compaction.clone()))?;
        Ok(Some(compaction))
    }

    /// The context, and the place in it of the first message to keep.
    fn plan(&self, reason: CompactionReason) -> Result<(Vec<ContextItem>, usize)> {
        let items = self.session.context_items();
        let mut budget = self.config.core.compaction.keep_recent(&*self.model()?);
        if reason != CompactionReason::Manual {
            // The window may be smaller than we were told, and then keeping the usual amount would
            // free nothing.
            budget = budget.min(
                items
                    .iter()
                    .map(|item| item.message.estimate_tokens())
                    .sum::<u64>()
                    / 2,
            );
        }
        let (mut kept, mut cut) = (0, None);
        for (index, item) in items.iter().enumerate().rev() {
            kept += item.message.estimate_tokens();
            if kept > budget && cut.is_some() {
                break;
            }
            // A result stays with its call.
            if item.message.as_tool_result().is_none() {
                cut = Some(index);
            }
        }
        let is_new = |item: &ContextItem| !matches!(*item.message, Message::CompactionSummary(_));
        match cut.filter(|&cut| items[..cut].iter().any(is_new)) {
            Some(cut) => Ok((items, cut)),
            None => {
                bail!(
                    "there is nothing to compact: the conversation is no longer than the part that is always kept"
                )
            }
        }
    }
}
