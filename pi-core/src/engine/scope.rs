//! What the calling code is part of. It is carried by the task, so that any context can find it.
//!
//! It turns two waits that could never end into an error or into no wait at all: a tool's wait for
//! the end of its own run, and a `sequential` tool's wait for the lock that it holds itself.

use std::sync::Arc;

use anyhow::{Result, ensure};
use tokio::sync::Mutex;

use super::ui::Frontend;
use super::{AgentError, Conversation};

tokio::task_local! {
    static CURRENT: Scope;
}

/// Stands for the runs and compactions of one conversation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct WorkId(usize);

impl WorkId {
    pub fn of(conversation: &Conversation) -> Self {
        Self(std::ptr::from_ref(conversation).addr())
    }

    /// Fails if the calling code is part of this work, and so could wait for its end for ever.
    pub fn ensure_outside(self) -> Result<()> {
        ensure!(
            !Scope::current().works.contains(&self),
            AgentError::WouldDeadlock
        );
        Ok(())
    }
}

#[derive(Clone, Default)]
pub struct Scope {
    /// The work of a conversation and of its ancestors.
    works: Vec<WorkId>,
    /// Within a `sequential` tool, the lock for the `sequential` tools that it calls or starts.
    sequential_lock: Option<Arc<Mutex<()>>>,
    /// How many routers of virtual models are waiting for this.
    pub routers: u8,
    /// Within a call from outside the agent, who answers its dialogs.
    pub caller: Option<Arc<dyn Frontend>>,
}

impl Scope {
    pub fn current() -> Self {
        CURRENT.try_with(Self::clone).unwrap_or_default()
    }

    pub fn within(&self, work: WorkId) -> Self {
        let mut inner = self.clone();
        inner.works.push(work);
        inner
    }

    pub fn run<F: Future>(self, future: F) -> impl Future<Output = F::Output> {
        CURRENT.scope(self, future)
    }

    /// Like `run`, for a function on a thread of its own.
    pub fn run_blocking<T>(self, function: impl FnOnce() -> T) -> T {
        CURRENT.sync_scope(self, function)
    }

    /// Runs a `sequential` tool when no other is running, except those that it is part of.
    pub async fn run_sequential<F: Future>(
        mut self,
        outermost_lock: &Arc<Mutex<()>>,
        tool: F,
    ) -> F::Output {
        let lock = self
            .sequential_lock
            .replace(Arc::default())
            .unwrap_or_else(|| outermost_lock.clone());
        let _turn = lock.lock().await;
        self.run(tool).await
    }
}
