//! Event handlers.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;

use crate::engine::Context;
use crate::engine::events::{Changeable, Event};
use crate::plain::BoxFuture;

pub(crate) type Handling<'a, E> = BoxFuture<'a, Result<<E as Event>::Outcome>>;
pub(crate) type Callback<E> =
    Box<dyn for<'a> Fn(&'a mut E, &'a Context) -> Handling<'a, E> + Send + Sync>;

/// Names a handler that was added at run time, for [`Context::remove_handler`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct HandlerId(u64);

/// A handler of one event. [`on`](crate::on) builds one from a function; build one by hand for
/// [`Context::add_handler`].
#[derive(Clone)]
pub struct Handler {
    pub(crate) id: HandlerId,
    pub(crate) event_index: usize,
    pub(crate) role: Role,
    pub(crate) tool: Option<&'static str>,
    /// A `Callback<E>` for the event at `event_index`.
    callback: Arc<dyn Any + Send + Sync>,
}

/// What a handler can do to an event, which decides when it runs and what its failure means.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Observer,
    Gate,
    Changer,
}

impl Handler {
    /// A handler that reads the event and may decide its outcome.
    ///
    /// ```
    /// # use pi::prelude::*;
    /// pi::Handler::observe(|call: &ToolCall, _ctx| {
    ///     let verdict = match call.tool_name.as_str() {
    ///         "bash" => Verdict::block("not now"),
    ///         _ => Verdict::Allow,
    ///     };
    ///     Box::pin(async { Ok(verdict) })
    /// });
    /// ```
    pub fn observe<E: Event>(
        handle: impl for<'a> Fn(&'a E, &'a Context) -> BoxFuture<'a, Result<E::Outcome>>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        let role = if is_unit::<E::Outcome>() {
            Role::Observer
        } else {
            Role::Gate
        };
        Self::new::<E>(role, Box::new(move |event, context| handle(event, context)))
    }

    /// A handler that changes the event for those that follow.
    pub fn change<E: Changeable>(
        handle: impl for<'a> Fn(&'a mut E, &'a Context) -> BoxFuture<'a, Result<E::Outcome>>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        Self::new::<E>(Role::Changer, Box::new(handle))
    }

    pub(crate) fn new<E: Event>(role: Role, callback: Callback<E>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = HandlerId(NEXT_ID.fetch_add(1, Ordering::Relaxed));
        Self {
            id,
            event_index: E::INDEX,
            role,
            tool: None,
            callback: Arc::new(callback),
        }
    }

    #[doc(hidden)]
    #[must_use]
    pub fn only_tool(mut self, name: &'static str) -> Self {
        self.tool = Some(name);
        self
    }

    /// The name of the event that it handles.
    pub fn event(&self) -> &'static str {
        crate::engine::events::NAMES[self.event_index]
    }

    /// Whether it takes the event by `&mut`.
    pub fn changes(&self) -> bool {
        self.role == Role::Changer
    }

    /// The one tool whose calls or results it handles, if it names one.
    pub fn tool(&self) -> Option<&'static str> {
        self.tool
    }

    pub(crate) fn callback<E: Event>(&self) -> Option<&Callback<E>> {
        self.callback.downcast_ref()
    }
}

pub(crate) fn is_unit<T: 'static>() -> bool {
    std::any::TypeId::of::<T>() == std::any::TypeId::of::<()>()
}
