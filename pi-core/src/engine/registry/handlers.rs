//! The handlers of each event, in running order.

use std::sync::Arc;

use super::{Extension, Registered};
use crate::engine::events::{Event, NAMES, ToolCall};
use crate::engine::{Handler, HandlerId};

/// Each list is shared, so that a dispatch that is under way is not disturbed by a change.
#[derive(Clone)]
pub struct HandlerTable(Vec<Arc<Vec<Registered<Handler>>>>);

impl Default for HandlerTable {
    fn default() -> Self {
        Self::new(Vec::new())
    }
}

impl HandlerTable {
    pub fn new(in_order: Vec<Registered<Handler>>) -> Self {
        let mut table = Self(vec![Arc::default(); NAMES.len()]);
        for handler in in_order {
            table.list_mut(handler.item.event_index).push(handler);
        }
        let tool_call_handlers = table.list_mut(ToolCall::INDEX);
        tool_call_handlers.sort_by_key(|handler| runs_late(&handler.item));
        table
    }

    fn list_mut(&mut self, event_index: usize) -> &mut Vec<Registered<Handler>> {
        Arc::make_mut(&mut self.0[event_index])
    }

    /// Adds a handler after the others of its extension.
    pub fn add(&mut self, handler: Registered<Handler>, rank: impl Fn(&Extension) -> usize) {
        let list = self.list_mut(handler.item.event_index);
        list.push(handler);
        list.sort_by_key(|handler| (runs_late(&handler.item), rank(handler.extension)));
    }

    pub fn remove(&mut self, id: HandlerId) -> bool {
        for list in &mut self.0 {
            if list.iter().any(|handler| handler.item.id == id) {
                Arc::make_mut(list).retain(|handler| handler.item.id != id);
                return true;
            }
        }
        false
    }

    pub fn of<E: Event>(&self) -> Arc<Vec<Registered<Handler>>> {
        self.0[E::INDEX].clone()
    }

    pub fn all(&self) -> impl Iterator<Item = &Registered<Handler>> {
        self.0.iter().flat_map(|list| list.iter())
    }

    /// One bit for each event that has a handler.
    pub fn mask(&self) -> u64 {
        const { assert!(NAMES.len() <= 64) };
        let mut mask = 0;
        for (index, list) in self.0.iter().enumerate() {
            if !list.is_empty() {
                mask |= 1 << index;
            }
        }
        mask
    }
}

/// Gates judge a call only after every handler that may change it.
fn runs_late(handler: &Handler) -> bool {
    handler.event_index == ToolCall::INDEX && !handler.changes()
}
