//! Runs an event's handlers one at a time, and contains their errors, panics and hangs.

use std::any::Any;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::Poll;
use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use futures_util::FutureExt;

use super::{HOST, Runtime};
use crate::Handler;
use crate::events::{Event, OnFailure, Outcome};
use crate::handler::Role;
use crate::registry::Registered;
use crate::ui::Update;

/// How long a handler may take before the status line names it.
const SLOW: Duration = Duration::from_secs(1);

/// A panic in an extension, caught.
#[derive(Debug)]
pub struct Panic(String);

impl std::fmt::Display for Panic {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "it panicked: {}", self.0)
    }
}

fn describe_panic(payload: &(dyn Any + Send)) -> Error {
    let text = payload
        .downcast_ref::<&str>()
        .copied()
        .or(payload.downcast_ref::<String>().map(String::as_str));
    Error::msg(Panic(text.unwrap_or("no message").into()))
}

/// Runs an extension's code, and turns a panic in it into an error.
pub fn catch_panic<T>(run: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(run)).map_err(|payload| describe_panic(&*payload))
}

pub async fn catch_panic_async<T>(future: impl Future<Output = Result<T>>) -> Result<T> {
    AssertUnwindSafe(future)
        .catch_unwind()
        .await
        .map_err(|payload| describe_panic(&*payload))?
}

impl Runtime {
    pub fn handles<E: Event>(&self) -> bool {
        self.handled.load(Ordering::Acquire) & (1 << E::INDEX) != 0
    }

    /// For an event that decides nothing. Without handlers, its payload is not built.
    pub async fn emit<E: Event<Outcome = ()>>(self: &Arc<Self>, payload: impl FnOnce() -> E) {
        if self.handles::<E>() {
            // Failures have been reported, and there is nothing here for them to stop.
            let _ = self.dispatch(&mut payload()).await;
        }
    }

    /// Emits an event without waiting for its handlers.
    pub fn emit_detached<E: Event<Outcome = ()>>(self: &Arc<Self>, payload: impl FnOnce() -> E) {
        if self.handles::<E>() {
            let (runtime, event) = (self.clone(), payload());
            self.shared
                .executor
                .spawn(async move { runtime.emit(|| event).await });
        }
    }

    /// Gives the first final outcome, or an error if a failure stops what the event announces.
    pub async fn dispatch<E: Event>(self: &Arc<Self>, event: &mut E) -> Result<E::Outcome> {
        self.dispatch_some(event, |_| true, |_| Ok(())).await
    }

    /// Runs the handlers that `select` picks. After each that may change the event, `check` undoes
    /// what is forbidden.
    pub async fn dispatch_some<E: Event>(
        self: &Arc<Self>,
        event: &mut E,
        select: impl Fn(&Handler) -> bool,
        mut check: impl FnMut(&mut E) -> Result<()>,
    ) -> Result<E::Outcome> {
        if !self.handles::<E>() {
            return Ok(E::Outcome::default());
        }
        let handlers = self.tables.read().handlers.of::<E>();
        let mut context = self.context(&HOST);
        let steps = &self.shared.steps;
        let aborts = steps.aborts();
        for registered in handlers.iter() {
            let handler = &registered.item;
            let Some(callback) = handler.callback::<E>().filter(|_| select(handler)) else {
                continue;
            };
            context.extension = registered.extension;
            let mut result = {
                let mut running =
                    pin!(catch_panic_async(async { callback(event, &context).await }));
                let mut handling = pin!(poll_fn(|task| steps.poll(
                    registered.extension,
                    E::INDEX,
                    running.as_mut(),
                    task
                )));
                // Most handlers never wait, and should not pay for timers.
                match poll_fn(|task| Poll::Ready(handling.as_mut().poll(task))).await {
                    Poll::Ready(result) => result,
                    Poll::Pending => Box::pin(self.supervise(handling, registered)).await,
                }
            };
            if handler.changes() {
                result = check(event).and(result);
            }
            match result {
                Ok(outcome) if outcome.is_final() => return Ok(outcome),
                Ok(_) => {}
                Err(error) => self.fail::<E>(registered, &error)?,
            }
            // A handler that blocks runs to its end in spite of an abort. What the event announces
            // must still not happen.
            if E::ON_FAILURE != OnFailure::Report && steps.aborts() != aborts {
                return Err(anyhow!("it was aborted"));
            }
        }
        Ok(E::Outcome::default())
    }

    /// Waits for a handler, names it if it is slow, and drops it on an abort.
    async fn supervise<T>(
        &self,
        handling: Pin<&mut impl Future<Output = Result<T>>>,
        handler: &Registered<Handler>,
    ) -> Result<T> {
        let name_when_slow = async {
            // While a dialog is open, it is the user who is being waited for.
            while tokio::time::sleep(SLOW)
                .map(|()| self.open_dialogs.load(Ordering::Relaxed) > 0)
                .await
            {}
            let _status = SlowStatus::show(self, handler);
            std::future::pending().await
        };
        tokio::select! {
            biased;
            result = handling => result,
            () = self.activity.interruption() => Err(anyhow!("it had not finished when the agent was stopped")),
            never = name_when_slow => never,
        }
    }

    /// Reports a handler's failure, and returns an error if that stops the event.
    fn fail<E: Event>(&self, handler: &Registered<Handler>, error: &Error) -> Result<()> {
        self.report(handler.extension, E::NAME, error);
        match E::ON_FAILURE {
            OnFailure::Report => Ok(()),
            OnFailure::StopUnlessObserver if handler.item.role == Role::Observer => Ok(()),
            // The cause is left to the report: this text may reach the model, and the cause may
            // quote what it must not see.
            _ => Err(anyhow!(
                "the extension `{}` failed in its `{}` handler",
                handler.extension.name(),
                E::NAME
            )),
        }
    }
}

struct SlowStatus<'a>(&'a Runtime, String);

impl<'a> SlowStatus<'a> {
    fn show(runtime: &'a Runtime, handler: &Registered<Handler>) -> Self {
        let (extension, event) = (handler.extension.name(), handler.item.event());
        let (key, text) = (
            format!("pi:slow:{extension}:{event}"),
            format!("waiting for {extension} ({event})"),
        );
        runtime.shared.frontend.show(Update::Status {
            key: key.clone(),
            text: Some(text),
        });
        Self(runtime, key)
    }
}

impl Drop for SlowStatus<'_> {
    fn drop(&mut self) {
        self.0.shared.frontend.show(Update::Status {
            key: std::mem::take(&mut self.1),
            text: None,
        });
    }
}
