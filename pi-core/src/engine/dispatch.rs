//! Runs an event's handlers one at a time, and contains their errors, panics and hangs.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::Poll;
use std::time::{Duration, Instant};

use anyhow::{Error, Result, anyhow, bail};

use super::{AgentError, Context, Conversation, HOST, Handler};
use crate::engine::events::{Event, OnFailure, Outcome};
use crate::engine::handler::Role;
use crate::engine::registry::Registered;
use crate::engine::ui::{Frontend, Update};
use crate::plain::catch_panic_async;

/// How long a handler may take before the status line names it.
const SLOW: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub struct Dispatch<'a> {
    conversation: &'a Arc<Conversation>,
}

impl<'a> Dispatch<'a> {
    pub fn new(conversation: &'a Arc<Conversation>) -> Self {
        Self { conversation }
    }

    pub fn has_handlers<E: Event>(self) -> bool {
        self.conversation.services.has_handlers(E::INDEX)
    }

    /// For an event that decides nothing. Without handlers, its payload is not built.
    pub async fn emit<E: Event<Outcome = ()>>(self, payload: impl FnOnce() -> E) {
        if self.has_handlers::<E>() {
            // Failures have been reported, and there is nothing here for them to stop.
            let _ = self.run(&mut payload()).await;
        }
    }

    /// Emits an event without waiting for its handlers.
    pub fn emit_detached<E: Event<Outcome = ()>>(self, payload: impl FnOnce() -> E) {
        if self.has_handlers::<E>() {
            let conversation = self.conversation.clone();
            let event = payload();
            let executor = &self.conversation.services.program.executor;
            executor.spawn(async move { conversation.dispatch().emit(|| event).await });
        }
    }

    /// Gives the first final outcome, or an error if a failure stops what the event announces.
    pub fn run<E: Event>(self, event: &mut E) -> impl Future<Output = Result<E::Outcome>> {
        self.run_checked(event, |_| Ok(()))
    }

    /// Like `run`. After each handler that may change the event, `check` undoes what is forbidden.
    pub fn run_checked<E: Event>(
        self,
        event: &mut E,
        check: impl FnMut(&mut E) -> Result<()>,
    ) -> impl Future<Output = Result<E::Outcome>> {
        self.run_selected(event, |_| true, check)
    }

    /// Like `run_checked`, with only the handlers that `is_selected` picks.
    pub async fn run_selected<E: Event>(
        self,
        event: &mut E,
        is_selected: impl Fn(&Handler) -> bool,
        mut check: impl FnMut(&mut E) -> Result<()>,
    ) -> Result<E::Outcome> {
        if !self.has_handlers::<E>() {
            return Ok(E::Outcome::default());
        }
        let services = &self.conversation.services;
        // This is a snapshot, so a handler may add and remove others.
        let handlers = services.tables.read().handlers.of::<E>();
        let mut context = self.conversation.context(&HOST);
        let aborts_before = services.program.steps.aborts();
        let is_logged = tracing::enabled!(tracing::Level::DEBUG);

        for handler in handlers.iter().filter(|handler| is_selected(&handler.item)) {
            context.extension = handler.extension;
            let started = if is_logged {
                Some(Instant::now())
            } else {
                None
            };
            let mut result = self.call(handler, event, &context).await;
            if let Some(started) = started {
                let extension = handler.extension.name();
                tracing::debug!(extension, event = E::NAME, time = ?started.elapsed(), "handler");
            }
            if handler.item.changes()
                && let Err(error) = check(event)
            {
                result = Err(error);
            }
            match result {
                Ok(outcome) if outcome.is_final() => return Ok(outcome),
                Ok(_) => {}
                Err(error) => self.report_failure::<E>(handler, error)?,
            }
            // A handler that blocks runs to its end in spite of an abort. What the event announces
            // must still not happen.
            if E::ON_FAILURE != OnFailure::Report
                && services.program.steps.aborts() != aborts_before
            {
                bail!(AgentError::Aborted);
            }
        }
        Ok(E::Outcome::default())
    }

    async fn call<E: Event>(
        self,
        handler: &Registered<Handler>,
        event: &mut E,
        context: &Context,
    ) -> Result<E::Outcome> {
        let Some(callback) = handler.item.callback::<E>() else {
            return Ok(E::Outcome::default());
        };
        let steps = &self.conversation.services.program.steps;
        let mut running = pin!(catch_panic_async(async { callback(event, context).await }));
        let mut watched = pin!(poll_fn(|task| steps.poll(
            handler.extension,
            E::INDEX,
            running.as_mut(),
            task
        )));
        // Most handlers finish in their first step, and should not pay for timers.
        let first_step = poll_fn(|task| Poll::Ready(watched.as_mut().poll(task))).await;
        match first_step {
            Poll::Ready(result) => result,
            Poll::Pending => Box::pin(self.supervise(watched, handler)).await,
        }
    }

    /// Waits for a handler, names it if it is slow, and drops it on an abort.
    async fn supervise<T>(
        self,
        handling: Pin<&mut impl Future<Output = Result<T>>>,
        handler: &Registered<Handler>,
    ) -> Result<T> {
        let services = &self.conversation.services;
        let name_when_slow = async {
            tokio::time::sleep(SLOW).await;
            // While a dialog is open, it is the user who is being waited for.
            while services.open_dialogs.load(Ordering::Relaxed) > 0 {
                tokio::time::sleep(SLOW).await;
            }
            let _status = SlowStatus::show(&*services.program.frontend, handler);
            std::future::pending().await
        };
        tokio::select! {
            biased;
            result = handling => result,
            () = self.conversation.activity.interruption() => {
                let error = anyhow!("it had not finished when the agent was stopped");
                let was_asking = services.open_dialogs.load(Ordering::Relaxed) > 0;
                Err(if was_asking { error.context(Unanswered) } else { error })
            }
            never = name_when_slow => never,
        }
    }

    /// Reports a handler's failure, and returns an error if that stops the event.
    fn report_failure<E: Event>(self, handler: &Registered<Handler>, error: Error) -> Result<()> {
        if E::ON_FAILURE == OnFailure::StopWithCause {
            let extension = handler.extension.name();
            return Err(error.context(format!("the extension `{extension}` failed")));
        }
        if !error.is::<Unanswered>() {
            self.conversation.report(handler.extension, E::NAME, &error);
        }
        match E::ON_FAILURE {
            OnFailure::Report => Ok(()),
            OnFailure::StopUnlessObserver if handler.item.role == Role::Observer => Ok(()),
            // The cause is left to the report: this text may reach the model, and the cause may
            // quote what the model must not see.
            _ => bail!(
                "the extension `{}` failed in its `{}` handler",
                handler.extension.name(),
                E::NAME
            ),
        }
    }
}

/// A handler was stopped while it waited for the user, which is no fault of its own.
#[derive(Debug)]
struct Unanswered;

impl std::fmt::Display for Unanswered {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("its question was not answered")
    }
}

/// Names a handler in the status line for as long as it lives.
struct SlowStatus<'a> {
    frontend: &'a dyn Frontend,
    key: String,
}

impl<'a> SlowStatus<'a> {
    fn show(frontend: &'a dyn Frontend, handler: &Registered<Handler>) -> Self {
        let extension = handler.extension.name();
        let event = handler.item.event();
        let key = format!("pi:slow:{extension}:{event}");
        let text = Some(format!("waiting for {extension} ({event})"));
        frontend.show(Update::Status {
            key: key.clone(),
            text,
        });
        Self { frontend, key }
    }
}

impl Drop for SlowStatus<'_> {
    fn drop(&mut self) {
        let key = std::mem::take(&mut self.key);
        self.frontend.show(Update::Status { key, text: None });
    }
}
