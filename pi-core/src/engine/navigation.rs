//! Moves the conversation to another entry of the session's tree.

use std::sync::Arc;

use anyhow::{Result, anyhow};

use super::compaction::Summarizer;

use super::{AgentEvent, Conversation, HOST, Navigated, Navigation};
use crate::data::message::Message;
use crate::data::session::{BranchSummary, EntryData, Session};
use crate::engine::events::{Decision, SessionBeforeTree, SessionTree, SuppliedSummary};

/// The caller has taken the agent for maintenance. Gives `None` if a handler cancels the move.
pub async fn navigate(
    conversation: &Arc<Conversation>,
    target_id: String,
    navigation: Navigation,
) -> Result<Option<Navigated>> {
    let session = &conversation.session;
    let target = session
        .entry(&target_id)
        .ok_or_else(|| anyhow!("the session has no entry `{target_id}`"))?;
    let old_leaf_id = session.leaf_id();
    let mut event = describe_move(session, target_id, navigation);
    if conversation.dispatch().run(&mut event).await? == Decision::Cancel {
        return Ok(None);
    }
    event.summary = event.summary.map(|summary| summary.without_counted());
    let from_hook = event.summary.is_some();
    let summary = summary_of_left_branch(conversation, &mut event).await?;

    // Choosing a prompt means asking it again, perhaps in other words, so the move ends before it.
    let mut editor_text = None;
    match target.message().as_deref() {
        Some(prompt @ (Message::User(_) | Message::Custom(_))) => {
            editor_text = Some(prompt.text());
            session.move_to(target.parent_id.as_deref())?;
        }
        _ => session.move_to(Some(&target.id))?,
    }

    conversation.tools.lock().invalidate();

    let mut id_to_label = target.id.clone();
    if let Some(summary) = summary.clone() {
        let entry = BranchSummary {
            from_id: old_leaf_id.clone(),
            summary: summary.text,
            usage: summary.usage,
            details: summary.details,
            from_hook,
        };
        let saved = conversation
            .history()
            .save(EntryData::BranchSummary(entry))?;
        id_to_label = saved.id.clone();
    }
    if let Some(label) = event.navigation.label {
        session.append(EntryData::Label {
            target_id: id_to_label,
            label: Some(label),
        })?;
    }

    conversation.publish(&AgentEvent::BranchChanged {
        context: &conversation.context(&HOST),
    });
    let moved = || SessionTree {
        new_leaf_id: session.leaf_id(),
        old_leaf_id,
        summary: summary.map(|summary| summary.text),
    };
    conversation.dispatch().emit(moved).await;
    Ok(Some(Navigated { editor_text }))
}

fn describe_move(
    session: &Session,
    target_id: String,
    navigation: Navigation,
) -> SessionBeforeTree {
    let mut shared = session.branch();
    let new_branch = session.branch_to(&target_id);
    let shared_count = shared
        .iter()
        .zip(&new_branch)
        .take_while(|(old, new)| old.id == new.id)
        .count();
    let entries_to_summarize = shared.split_off(shared_count);
    SessionBeforeTree {
        target_id,
        old_leaf_id: session.leaf_id(),
        common_ancestor_id: shared.last().map(|entry| entry.id.clone()),
        entries_to_summarize,
        navigation,
        summary: None,
    }
}

async fn summary_of_left_branch(
    conversation: &Arc<Conversation>,
    event: &mut SessionBeforeTree,
) -> Result<Option<SuppliedSummary>> {
    if !event.navigation.summarize {
        return Ok(None);
    }
    let messages: Vec<_> = event
        .entries_to_summarize
        .iter()
        .filter_map(|entry| entry.message())
        .collect();
    if event.summary.is_some() || messages.is_empty() {
        return Ok(event.summary.take());
    }
    let summarizer = Summarizer::new(conversation, event.navigation.instructions.as_deref())?;
    Ok(Some(summarizer.summarize(&messages).await?))
}
