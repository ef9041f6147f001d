//! The current branch as a model sees it, after compactions and context edits.

use std::collections::HashSet;
use std::sync::Arc;

use super::index::Kind;
use super::tree::Tree;
use super::{Entry, EntryData};
use crate::data::message::Message;
use crate::data::model::ThinkingLevel;

#[derive(Clone)]
pub struct ContextItem {
    pub entry_id: String,
    pub message: Arc<Message>,
}

#[derive(Clone, Default)]
pub struct Recorded {
    /// The provider's id and the model's.
    pub model: Option<(String, String)>,
    pub thinking: Option<ThinkingLevel>,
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
        let (mut recent, mut before, mut projection) = (Vec::new(), &branch[..], Self::default());
        while let [earlier @ .., last] = before {
            before = earlier;
            let Some(entry) = tree.load(*last) else {
                continue;
            };
            let EntryData::Compaction(compaction) = &entry.data else {
                recent.push(entry);
                continue;
            };
            projection.push(&entry);
            let first_kept = before
                .iter()
                .rposition(|&slot| tree.id(slot) == compaction.first_kept_entry_id);
            for kept in before[first_kept.unwrap_or(before.len())..]
                .iter()
                .filter_map(|&slot| tree.load(slot))
            {
                if !matches!(kept.data, EntryData::Compaction(_)) {
                    projection.apply(&kept);
                }
            }
            projection.counted_from = projection.items.len();
            projection.left_by_compaction = Some(projection.items.len());
            break;
        }
        recent
            .iter()
            .rev()
            .for_each(|entry| projection.apply(entry));

        for kind in [Kind::ModelChange, Kind::ThinkingLevelChange] {
            let latest = before
                .iter()
                .rfind(|&&slot| tree.kind(slot) == kind)
                .copied();
            let mut earlier = Self::default();
            latest
                .and_then(|slot| tree.load(slot))
                .inspect(|entry| earlier.apply(entry));
            projection.recorded.model = projection.recorded.model.or(earlier.recorded.model);
            projection.recorded.thinking =
                projection.recorded.thinking.or(earlier.recorded.thinking);
        }
        projection
    }

    /// The projection after `entry`, or `None` if it has to be built anew.
    pub fn followed_by(mut self, entry: &Entry) -> Option<Self> {
        (!matches!(entry.data, EntryData::Compaction(_))).then(|| {
            self.apply(entry);
            self
        })
    }

    pub fn visible(&self) -> impl Iterator<Item = &ContextItem> {
        self.items
            .iter()
            .filter(|item| !self.omitted.contains(&item.entry_id))
    }

    fn push(&mut self, entry: &Entry) {
        self.items
            .extend(entry.message().map(|message| ContextItem {
                entry_id: entry.id.clone(),
                message,
            }));
    }

    fn apply(&mut self, entry: &Entry) {
        match &entry.data {
            EntryData::ModelChange { provider, model_id } => {
                self.recorded.model = Some((provider.clone(), model_id.clone()))
            }
            EntryData::ThinkingLevelChange { thinking_level } => {
                self.recorded.thinking = Some(*thinking_level)
            }
            EntryData::Message { message } => {
                if let Some(reply) = message
                    .as_assistant()
                    .filter(|reply| self.recorded.model.is_none() && !reply.model.is_empty())
                {
                    self.recorded.model = Some((reply.provider.clone(), reply.model.clone()));
                }
                self.push(entry);
            }
            EntryData::ContextEdit {
                target_id,
                replacement,
            } => {
                if let Some(replacement) = replacement
                    && let Some(item) = self
                        .items
                        .iter_mut()
                        .rfind(|item| item.entry_id == *target_id)
                {
                    replacement.apply(Arc::make_mut(&mut item.message));
                }
                if replacement.is_some() {
                    self.omitted.remove(target_id);
                } else {
                    self.omitted.insert(target_id.clone());
                }
                if self
                    .items
                    .last()
                    .is_some_and(|last| last.entry_id != *target_id)
                {
                    self.counted_from = self.items.len();
                }
            }
            _ => self.push(entry),
        }
    }

    /// Like `tokens`, for the context just after the latest compaction.
    pub fn tokens_after_compaction(&self) -> Option<(u64, bool)> {
        let (left, added) = self.items.split_at(self.left_by_compaction?);
        let first_reply = added
            .iter()
            .filter_map(|item| item.message.as_assistant())
            .find(|reply| !reply.failed());
        let counted = first_reply.map_or(0, |reply| {
            reply.usage.total_tokens.saturating_sub(reply.usage.output)
        });
        if counted > 0 {
            return Some((counted, true));
        }
        Some((
            left.iter().map(|item| item.message.estimate_tokens()).sum(),
            false,
        ))
    }

    /// The provider's count at the latest reply plus an estimate of what followed, or failing that
    /// an estimate of all.
    pub fn tokens(&self) -> (u64, bool) {
        let mut estimate = 0_u64;
        for (index, item) in self
            .items
            .iter()
            .enumerate()
            .rev()
            .filter(|(_, item)| !self.omitted.contains(&item.entry_id))
        {
            let counted = item
                .message
                .as_assistant()
                .filter(|reply| index >= self.counted_from && !reply.failed());
            match counted.map(|reply| reply.usage.total_tokens) {
                Some(total) if total > 0 => return (estimate.saturating_add(total), true),
                _ => estimate += item.message.estimate_tokens(),
            }
        }
        (estimate, false)
    }
}
