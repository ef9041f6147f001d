//! Makes room in the context, by replacing older messages with a summary or by cutting large ones.

mod shrink;
mod summary;

use std::sync::Arc;

use anyhow::{Result, anyhow, bail};

use self::shrink::{shrink, tokens_of};
pub use self::summary::Summarizer;

use super::{AgentError, AgentEvent, Conversation};
use crate::data::message::{BYTES_PER_TOKEN, Message};
use crate::data::model::Model;
use crate::data::session::{Compaction, ContextItem, ContextSize, EntryData};
use crate::engine::events::{
    CompactionReason, Decision, SessionBeforeCompact, SessionCompact, SessionCompactFailed,
    SuppliedSummary,
};

/// About how many tokens a tool's schema takes. It is not worth serialising one to find out.
const SCHEMA_TOKENS: usize = 100;

/// About how many tokens the conversation's next request will have.
pub fn context_size(conversation: &Conversation) -> ContextSize {
    let mut size = conversation.session.context_size();
    if !size.is_counted {
        size.tokens += fixed_tokens(conversation);
    }
    size
}

/// An estimate for the system prompt and the tools. A provider's own count includes them.
fn fixed_tokens(conversation: &Conversation) -> u64 {
    let mut tokens = conversation.system_prompt().len() / BYTES_PER_TOKEN;
    for tool in conversation.active_tools() {
        tokens += tool.tool().description().len() / BYTES_PER_TOKEN + SCHEMA_TOKENS;
    }
    tokens as u64
}

/// Whoever uses this has the conversation to itself, in a run or for maintenance.
pub struct Compactor<'a> {
    conversation: &'a Arc<Conversation>,
    model: Arc<Model>,
}

/// Which part of the context a summary would replace.
struct Plan {
    items: Vec<ContextItem>,
    first_kept: usize,
}

impl<'a> Compactor<'a> {
    pub fn new(conversation: &'a Arc<Conversation>) -> Result<Self> {
        Ok(Self {
            conversation,
            model: conversation.selector().answering_model()?,
        })
    }

    fn threshold(&self) -> u64 {
        self.conversation
            .services
            .config
            .core
            .compaction
            .threshold(&self.model)
    }

    pub fn is_over_threshold(&self) -> bool {
        self.conversation.services.tuning().auto_compaction
            && context_size(self.conversation).tokens > self.threshold()
    }

    /// Brings the context below the threshold, as far as that can be done.
    pub async fn get_under_threshold(&self) -> Result<()> {
        let items = self.conversation.session.context_items();
        // A summary never covers the latest turn, so it cannot help if that alone is too large.
        let turn_start = items
            .iter()
            .rposition(|item| item.message.as_tool_result().is_none())
            .unwrap_or(0);
        let latest_turn = &items[turn_start..];
        if tokens_of(latest_turn) + fixed_tokens(self.conversation) > self.threshold() {
            shrink(self.conversation, latest_turn, self.threshold() / 2)?;
        }
        let reason = CompactionReason::Threshold;
        if self.is_over_threshold() && !self.would_free_nothing() && self.plan(reason).is_ok() {
            self.compact(reason, None).await?;
        }
        Ok(())
    }

    /// Whether the last compaction left the context over the threshold, and little has been added
    /// since.
    fn would_free_nothing(&self) -> bool {
        let Some(mut left) = self.conversation.session.size_after_compaction() else {
            return false;
        };
        if !left.is_counted {
            left.tokens += fixed_tokens(self.conversation);
        }
        let now = context_size(self.conversation);
        let added = now.tokens.saturating_sub(left.tokens);
        let has_grown_little = added < self.model.context_window / 8;
        left.tokens > self.threshold() && has_grown_little
    }

    pub fn can_compact_overflow(&self) -> bool {
        self.plan(CompactionReason::Overflow).is_ok()
    }

    pub async fn compact_overflow(&self) -> Result<Compaction> {
        self.compact(CompactionReason::Overflow, None).await
    }

    /// Cuts the largest messages, and says whether that freed enough to be worth another request.
    pub fn cut_by_half(&self) -> Result<bool> {
        let items = self.conversation.session.context_items();
        shrink(self.conversation, &items, tokens_of(&items) / 2)
    }

    /// Compacts, and tells handlers and front ends how it went.
    pub async fn compact(
        &self,
        reason: CompactionReason,
        instructions: Option<String>,
    ) -> Result<Compaction> {
        let conversation = self.conversation;
        conversation.activity.set_compacting(true);
        conversation.publish(&AgentEvent::CompactionStart { reason });
        let result = self.write_compaction(reason, instructions).await;
        conversation.activity.set_compacting(false);

        let error = match result {
            Ok(Some(compaction)) => {
                tracing::debug!(
                    ?reason,
                    tokens_before = compaction.tokens_before,
                    "compacted"
                );
                conversation
                    .dispatch()
                    .emit(|| SessionCompact {
                        reason,
                        compaction: compaction.clone(),
                    })
                    .await;
                conversation.publish(&AgentEvent::CompactionEnd {
                    reason,
                    result: Some(&compaction),
                    aborted: false,
                    will_retry: reason == CompactionReason::Overflow,
                    error_message: None,
                });
                return Ok(compaction);
            }
            Err(error) if !conversation.activity.is_aborted() => {
                Some(format!("compaction failed: {error:#}"))
            }
            Ok(None) | Err(_) => None,
        };
        conversation
            .dispatch()
            .emit(|| SessionCompactFailed {
                reason,
                error_message: error.clone(),
            })
            .await;
        conversation.publish(&AgentEvent::CompactionEnd {
            reason,
            result: None,
            aborted: error.is_none(),
            will_retry: false,
            error_message: error.as_deref(),
        });
        match error {
            Some(error) => Err(anyhow!(error)),
            None => Err(anyhow!(AgentError::Aborted).context("the compaction was cancelled")),
        }
    }

    /// Gives `None` if a handler cancels it.
    async fn write_compaction(
        &self,
        reason: CompactionReason,
        instructions: Option<String>,
    ) -> Result<Option<Compaction>> {
        let conversation = self.conversation;
        let Plan { items, first_kept } = self.plan(reason)?;
        conversation.session.check_reads()?;
        let mut event = SessionBeforeCompact {
            reason,
            messages: items[..first_kept]
                .iter()
                .map(|item| item.message.clone())
                .collect(),
            first_kept_entry_id: items[first_kept].entry_id.clone(),
            tokens_before: context_size(conversation).tokens,
            instructions,
            summary: None,
        };
        if conversation.dispatch().run(&mut event).await? == Decision::Cancel {
            return Ok(None);
        }

        // A handler may have chosen another entry.
        let first_kept_id = &event.first_kept_entry_id;
        let Some(first_kept) = items
            .iter()
            .position(|item| item.entry_id == *first_kept_id)
        else {
            bail!("the first entry to keep, `{first_kept_id}`, is not in the context");
        };
        let from_hook = event.summary.is_some();
        let mut summary = match event.summary.take() {
            Some(supplied) => supplied.without_counted(),
            None => self.summarize(&event, reason).await?,
        };
        conversation.services.secrets.mask_string(&mut summary.text);
        let summary_tokens = (summary.text.len() / BYTES_PER_TOKEN) as u64;
        let compaction = Compaction {
            estimated_tokens_after: Some(tokens_of(&items[first_kept..]) + summary_tokens),
            summary: summary.text,
            first_kept_entry_id: event.first_kept_entry_id,
            tokens_before: event.tokens_before,
            usage: summary.usage,
            details: summary.details,
            from_hook,
        };
        conversation
            .history()
            .save(EntryData::Compaction(compaction.clone()))?;
        Ok(Some(compaction))
    }

    async fn summarize(
        &self,
        event: &SessionBeforeCompact,
        reason: CompactionReason,
    ) -> Result<SuppliedSummary> {
        let summarizer = Summarizer::new(self.conversation, event.instructions.as_deref())?;
        match summarizer.summarize(&event.messages).await {
            // With no room left, the session would be stuck for as long as the model cannot write a
            // summary.
            Err(error)
                if reason == CompactionReason::Overflow && summary::would_fail_again(&error) =>
            {
                let warning =
                    format!("{error:#}, so excerpts of the conversation stand in for a summary");
                self.conversation.services.warn(warning);
                Ok(summary::excerpts(&event.messages, &self.model).into())
            }
            result => result,
        }
    }

    fn plan(&self, reason: CompactionReason) -> Result<Plan> {
        let items = self.conversation.session.context_items();
        let mut budget = self
            .conversation
            .services
            .config
            .core
            .compaction
            .keep_recent(&self.model);
        if reason != CompactionReason::Manual {
            // The window may be smaller than we were told, and then keeping the usual amount would
            // free nothing.
            budget = budget.min(tokens_of(&items) / 2);
        }

        let mut kept_tokens = 0;
        let mut first_kept = None;
        for (index, item) in items.iter().enumerate().rev() {
            kept_tokens += item.message.estimate_tokens();
            if kept_tokens > budget && first_kept.is_some() {
                break;
            }
            // A result stays with its call.
            if item.message.as_tool_result().is_none() {
                first_kept = Some(index);
            }
        }

        let first_kept = first_kept.unwrap_or(0);
        let is_summary =
            |item: &ContextItem| matches!(*item.message, Message::CompactionSummary(_));
        if items[..first_kept].iter().all(is_summary) {
            bail!(
                "there is nothing to compact: the conversation is no longer than the part that is \
                 always kept"
            );
        }
        Ok(Plan { items, first_kept })
    }
}
