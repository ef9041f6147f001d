//! Moves the conversation to another entry of the session's tree.

use std::sync::Arc;

use anyhow::{Result, anyhow};

use super::{Runtime, summarize};
use crate::agent::AgentEvent;
use crate::events::{Decision, SessionBeforeTree, SessionTree};
use crate::message::Message;
use crate::session::{BranchSummary, EntryData};
use crate::{Navigated, Navigation};

impl Runtime {
    /// The caller has the agent through `maintain`. `None` if a handler cancels the move.
    pub async fn navigate(
        self: &Arc<Self>,
        target_id: String,
        navigation: Navigation,
    ) -> Result<Option<Navigated>> {
        let session = &self.session;
        let target = session
            .entry(&target_id)
            .ok_or_else(|| anyhow!("the session has no entry `{target_id}`"))?;
        let (old_leaf_id, mut left, new_branch) = (
            session.leaf_id(),
            session.branch(),
            session.branch_to(&target_id),
        );
        let shared = left
            .iter()
            .zip(&new_branch)
            .take_while(|(old, new)| old.id == new.id)
            .count();
        let entries_to_summarize = left.split_off(shared);
        let common_ancestor_id = left.last().map(|entry| entry.id.clone());
        let mut event = SessionBeforeTree {
            target_id,
            old_leaf_id: old_leaf_id.clone(),
            common_ancestor_id,
            entries_to_summarize,
            navigation,
            summary: None,
        };
        if self.dispatch(&mut event).await? == Decision::Cancel {
            return Ok(None);
        }

        let Navigation {
            summarize,
            instructions,
            label,
        } = event.navigation;
        let messages: Vec<_> = event
            .entries_to_summarize
            .iter()
            .filter_map(|entry| entry.message())
            .collect();
        let from_hook = event.summary.is_some();
        let summary = match event.summary {
            None if summarize && !messages.is_empty() => Some(
                self.summarize(&messages, &summarize::task(instructions.as_deref()))
                    .await?,
            ),
            supplied => supplied.filter(|_| summarize),
        };

        // Choosing a prompt means asking it again, perhaps in other words.
        let prompt = target
            .message()
            .filter(|message| matches!(**message, Message::User(_) | Message::Custom(_)));
        session.move_to(if prompt.is_some() {
            target.parent_id.as_deref()
        } else {
            Some(&target.id)
        })?;
        let mut labelled = target.id.clone();
        if let Some(summary) = summary.clone() {
            let (from_id, usage, details) = (old_leaf_id.clone(), summary.usage, summary.details);
            let entry = BranchSummary {
                from_id,
                summary: summary.text,
                usage,
                details,
                from_hook,
            };
            labelled.clone_from(&session.append(EntryData::BranchSummary(entry))?.id);
        }
        if label.is_some() {
            session.append(EntryData::Label {
                target_id: labelled,
                label,
            })?;
        }
        self.publish(&AgentEvent::BranchChanged {
            context: &self.context(&super::HOST),
        });
        let summary = summary.map(|summary| summary.text);
        self.emit(|| SessionTree {
            new_leaf_id: session.leaf_id(),
            old_leaf_id,
            summary,
        })
        .await;
        Ok(Some(Navigated {
            editor_text: prompt.map(|message| message.text()),
        }))
    }
}
