//! Replaces older messages with a summary.

use std::sync::Arc;

use anyhow::{Result, anyhow, bail};

use super::{Runtime, catch_panic_async, summarize};
use crate::agent::AgentEvent;
use crate::events::{
    CompactionReason, Decision, RunOutcome, SessionBeforeCompact, SessionCompact, SessionCompactFailed,
};
use crate::message::Message;
use crate::session::{Compaction, ContextItem, EntryData};

impl Runtime {
    /// About how many tokens the next request will have.
    pub fn context_tokens(&self) -> u64 {
        match self.session.context_tokens() {
            (counted, true) => counted,
            (estimate, false) => {
                // A schema takes about a hundred tokens, and is not worth serialising to find out.
                let tools: usize =
                    self.active_tools().iter().map(|tool| tool.tool().description().len() / 4 + 100).sum();
                estimate + (self.system_prompt().len() / 4 + tools) as u64
            }
        }
    }

    pub(super) fn is_over_threshold(&self) -> bool {
        let is_over = |model: Arc<_>| self.context_tokens() > self.config.core.compaction.threshold(&model);
        self.tuning().auto_compaction
            && self.model().is_ok_and(is_over)
            && self.plan(CompactionReason::Threshold).is_ok()
    }

    /// Does `work` once the agent is idle, and keeps runs from starting meanwhile. It is a task of its own, so that it
    /// gives the agent back even if its caller is dropped.
    pub fn maintain<T: Send + 'static, F: Future<Output = Result<T>> + Send>(
        self: &Arc<Self>,
        work: impl FnOnce(Arc<Self>) -> F + Send + 'static,
    ) -> crate::Task<T> {
        let runtime = self.clone();
        self.activity.book_maintenance();
        crate::Task(self.shared.executor.spawn(async move {
            runtime.activity.begin_maintenance().await?;
            let result = catch_panic_async(work(runtime.clone())).await;
            runtime.save_held_and_settle(&RunOutcome::Completed).await;
            runtime.finish_work();
            result
        }))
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
        let error_message =
            result.as_ref().err().filter(|_| !aborted).map(|error| format!("compaction failed: {error:#}"));
        let compaction = result.ok().flatten();
        match &compaction {
            Some(compaction) => self.emit(|| SessionCompact { reason, compaction: compaction.clone() }).await,
            None => self.emit(|| SessionCompactFailed { reason, error_message: error_message.clone() }).await,
        }
        let (result, will_retry) = (compaction.as_ref(), compaction.is_some() && reason == CompactionReason::Overflow);
        self.publish(&AgentEvent::CompactionEnd {
            reason,
            result,
            aborted,
            will_retry,
            error_message: error_message.as_deref(),
        });
        compaction.ok_or_else(|| anyhow!(error_message.unwrap_or_else(|| "the compaction was cancelled".into())))
    }

    /// `None` if a handler cancels it.
    async fn write_compaction(
        self: &Arc<Self>,
        reason: CompactionReason,
        instructions: Option<String>,
    ) -> Result<Option<Compaction>> {
        let (items, cut) = self.plan(reason)?;
        let mut event = SessionBeforeCompact {
            reason,
            messages: items[..cut].iter().map(|item| item.message.clone()).collect(),
            first_kept_entry_id: items[cut].entry_id.clone(),
            tokens_before: self.context_tokens(),
            instructions,
            summary: None,
        };
        if self.dispatch(&mut event).await? == Decision::Cancel {
            return Ok(None);
        }
        let SessionBeforeCompact { messages, first_kept_entry_id, tokens_before, instructions, summary, .. } = event;
        let Some(cut) = items.iter().position(|item| item.entry_id == first_kept_entry_id) else {
            bail!("the first entry to keep, `{first_kept_entry_id}`, is not in the context");
        };
        let from_hook = summary.is_some();
        let summary = match summary {
            Some(supplied) => supplied,
            None => self.summarize(&messages, &summarize::task(instructions.as_deref())).await?,
        };
        let kept: u64 = items[cut..].iter().map(|item| item.message.estimate_tokens()).sum();
        let compaction = Compaction {
            estimated_tokens_after: Some(kept + summary.text.len() as u64 / 4),
            summary: summary.text,
            first_kept_entry_id,
            tokens_before,
            usage: summary.usage,
            details: summary.details,
            from_hook,
        };
        self.session.append(EntryData::Compaction(compaction.clone()))?;
        Ok(Some(compaction))
    }

    /// The context, and the place in it of the first message to keep.
    fn plan(&self, reason: CompactionReason) -> Result<(Vec<ContextItem>, usize)> {
        let items = self.session.context_items();
        let mut budget = self.config.core.compaction.keep_recent(&*self.model()?);
        if reason != CompactionReason::Manual {
            // The window may be smaller than we were told, and then keeping the usual amount would free nothing.
            budget = budget.min(items.iter().map(|item| item.message.estimate_tokens()).sum::<u64>() / 2);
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
                bail!("there is nothing to compact: the conversation is no longer than the part that is always kept")
            }
        }
    }
}
