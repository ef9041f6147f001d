//! The current branch as a model sees it, after compactions and context edits.

use std::collections::HashSet;
use std::sync::Arc;

use super::index::Kind;
use super::tree::Tree;
use super::{Entry, EntryData, Replacement};
use crate::data::message::Message;
use crate::data::model::ThinkingLevel;

#[derive(Clone)]
pub struct ContextItem {
    pub entry_id: String,
    pub message: Arc<Message>,
}

/// The ids by which a model is looked up.
#[derive(Clone, PartialEq, Eq)]
pub struct ModelName {
    pub provider: String,
    pub id: String,
}

impl ModelName {
    pub fn new(provider: &str, id: &str) -> Self {
        Self {
            provider: provider.into(),
            id: id.into(),
        }
    }
}

/// The model and the thinking level that a branch last used.
#[derive(Clone, Default)]
pub struct Recorded {
    pub model: Option<ModelName>,
    pub thinking: Option<ThinkingLevel>,
}

/// How many tokens a context has.
#[derive(Clone, Copy)]
pub struct ContextSize {
    pub tokens: u64,
    /// Whether `tokens` starts from a provider's own count, and is not only an estimate.
    pub is_counted: bool,
}

impl ContextSize {
    fn counted(tokens: u64) -> Self {
        Self {
            tokens,
            is_counted: true,
        }
    }

    pub fn estimated(tokens: u64) -> Self {
        Self {
            tokens,
            is_counted: false,
        }
    }
}

#[derive(Default)]
pub struct Projection {
    items: Vec<ContextItem>,
    /// The entries whose latest context edit leaves them out. A later edit can bring one back.
    omitted: HashSet<String>,
    pub recorded: Recorded,
    /// The replies before this place were counted against a context that has since been cut.
    counted_from: usize,
    /// How many of the items the latest compaction left, its summary included.
    left_by_compaction: Option<usize>,
}

impl Projection {
    /// Reads back from the leaf only as far as the latest compaction keeps.
    pub fn build(tree: &mut Tree) -> Self {
        let branch = tree.branch();
        let mut projection = Self::default();
        // The entries after the latest compaction, the newest first, and the slots before it.
        let mut recent = Vec::new();
        let mut before: &[usize] = &[];
        for (position, &slot) in branch.iter().enumerate().rev() {
            let Some(entry) = tree.load(slot) else {
                continue;
            };
            if let EntryData::Compaction(compaction) = &entry.data {
                before = &branch[..position];
                projection.push(&entry);
                projection.apply_kept(tree, before, &compaction.first_kept_entry_id);
                break;
            }
            recent.push(entry);
        }
        for entry in recent.iter().rev() {
            projection.apply(entry);
        }
        projection.recall_selection(tree, before);
        projection
    }

    /// Applies the entries that a compaction keeps of the slots `before` it.
    fn apply_kept(&mut self, tree: &mut Tree, before: &[usize], first_kept_id: &str) {
        let first_kept = before
            .iter()
            .rposition(|&slot| tree.id(slot) == first_kept_id)
            .unwrap_or(before.len());
        for &slot in &before[first_kept..] {
            if let Some(kept) = tree.load(slot)
                && !matches!(kept.data, EntryData::Compaction(_))
            {
                self.apply(&kept);
            }
        }
        self.counted_from = self.items.len();
        self.left_by_compaction = Some(self.items.len());
    }

    /// Takes the model and the thinking level from the slots `before` the compaction, unless later
    /// entries have set them.
    fn recall_selection(&mut self, tree: &mut Tree, before: &[usize]) {
        let mut earlier = Self::default();
        for kind in [Kind::ModelChange, Kind::ThinkingLevelChange] {
            let latest = before.iter().rfind(|&&slot| tree.kind(slot) == kind);
            if let Some(&slot) = latest
                && let Some(entry) = tree.load(slot)
            {
                earlier.apply(&entry);
            }
        }
        if self.recorded.model.is_none() {
            self.recorded.model = earlier.recorded.model;
        }
        if self.recorded.thinking.is_none() {
            self.recorded.thinking = earlier.recorded.thinking;
        }
    }

    /// The projection after `entry`, or `None` if it has to be built anew.
    pub fn followed_by(mut self, entry: &Entry) -> Option<Self> {
        if matches!(entry.data, EntryData::Compaction(_)) {
            return None;
        }
        self.apply(entry);
        Some(self)
    }

    pub fn visible(&self) -> impl Iterator<Item = &ContextItem> {
        self.items
            .iter()
            .filter(|item| !self.omitted.contains(&item.entry_id))
    }

    fn push(&mut self, entry: &Entry) {
        if let Some(message) = entry.message() {
            self.items.push(ContextItem {
                entry_id: entry.id.clone(),
                message,
            });
        }
    }

    fn apply(&mut self, entry: &Entry) {
        match &entry.data {
            EntryData::ModelChange { provider, model_id } => {
                self.recorded.model = Some(ModelName::new(provider, model_id))
            }
            EntryData::ThinkingLevelChange { thinking_level } => {
                self.recorded.thinking = Some(*thinking_level)
            }
            EntryData::Message { message } => {
                if self.recorded.model.is_none()
                    && let Some(reply) = message.as_assistant()
                    && !reply.model.is_empty()
                {
                    self.recorded.model = Some(ModelName::new(&reply.provider, &reply.model));
                }
                self.push(entry);
            }
            EntryData::ContextEdit {
                target_id,
                replacement,
            } => self.edit(target_id, replacement.as_ref()),
            _ => self.push(entry),
        }
    }

    fn edit(&mut self, target_id: &str, replacement: Option<&Replacement>) {
        let is_target = |item: &ContextItem| item.entry_id == target_id;
        if let Some(replacement) = replacement {
            if let Some(item) = self.items.iter_mut().rfind(|item| is_target(item)) {
                replacement.apply(Arc::make_mut(&mut item.message));
            }
            self.omitted.remove(target_id);
        } else {
            self.omitted.insert(target_id.to_owned());
        }
        // The token counts of later replies include the message as it was before the edit.
        if self.items.last().is_some_and(|last| !is_target(last)) {
            self.counted_from = self.items.len();
        }
    }

    /// Like `size`, for the context just after the latest compaction.
    pub fn size_after_compaction(&self) -> Option<ContextSize> {
        let (left, added) = self.items.split_at(self.left_by_compaction?);
        let first_reply = added
            .iter()
            .filter_map(|item| item.message.as_assistant())
            .find(|reply| !reply.failed());
        if let Some(reply) = first_reply {
            let counted = reply.usage.total_tokens.saturating_sub(reply.usage.output);
            if counted > 0 {
                return Some(ContextSize::counted(counted));
            }
        }
        let estimate = left.iter().map(|item| item.message.estimate_tokens()).sum();
        Some(ContextSize::estimated(estimate))
    }

    /// The provider's count at the latest reply plus an estimate of what followed, or failing that
    /// an estimate of all.
    pub fn size(&self) -> ContextSize {
        let mut estimate = 0_u64;
        for (index, item) in self.items.iter().enumerate().rev() {
            if self.omitted.contains(&item.entry_id) {
                continue;
            }
            if index >= self.counted_from
                && let Some(reply) = item.message.as_assistant()
                && !reply.failed()
                && reply.usage.total_tokens > 0
            {
                return ContextSize::counted(estimate.saturating_add(reply.usage.total_tokens));
            }
            estimate += item.message.estimate_tokens();
        }
        ContextSize::estimated(estimate)
    }
}
