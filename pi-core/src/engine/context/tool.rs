//! What a running tool can do besides.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, anyhow};
use serde_json::Value;
use tokio::task::unconstrained;
use tokio_util::sync::CancellationToken;

use super::Context;
use crate::data::message::{Message, ToolDeclaration, ToolOutput, ToolResultMessage, ToolUse};
use crate::engine::batch::{self, Access, Batch, Origin, Place};
use crate::engine::registry::InstalledTool;
use crate::engine::{Child, ChildOptions, Conversation};
use crate::plain::{catch_panic, schema, text};

type OnUpdate = Arc<dyn Fn(ToolOutput) + Send + Sync>;

/// A [`Context`] with the running call: its id, cancellation, progress, and other tools.
#[derive(Clone)]
pub struct ToolContext {
    context: Context,
    tool: Arc<InstalledTool>,
    call: Arc<Call>,
}

struct Call {
    id: String,
    input: Arc<Value>,
    place: Place,
    depth: usize,
    cancel: CancellationToken,
    on_update: OnUpdate,
    inner_calls: AtomicUsize,
}

impl Deref for ToolContext {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}

impl ToolContext {
    pub(crate) fn new(
        conversation: &Arc<Conversation>,
        tool: Arc<InstalledTool>,
        id: String,
        input: Value,
        place: Place,
        origin: &Origin,
        on_update: OnUpdate,
    ) -> Self {
        let call = Call {
            id,
            input: Arc::new(input),
            place,
            depth: origin.depth,
            cancel: origin.cancel.child_token(),
            on_update,
            inner_calls: AtomicUsize::new(0),
        };
        Self {
            context: conversation.context(tool.registered.extension),
            tool,
            call: Arc::new(call),
        }
    }

    /// The id of the call.
    pub fn call_id(&self) -> &str {
        &self.call.id
    }

    /// The arguments, as the gates approved them.
    pub fn input(&self) -> Arc<Value> {
        self.call.input.clone()
    }

    /// A token that is cancelled when this call is aborted. An `async` tool is dropped then in any
    /// case, but a tool that blocks has to look.
    pub fn cancellation(&self) -> CancellationToken {
        self.call.cancel.clone()
    }

    /// Shows the result so far. Each update replaces the one before, and the model sees none of
    /// them.
    pub fn update(&self, partial: ToolOutput) {
        (self.call.on_update)(partial);
    }

    /// Like [`Context::call_tool`], with this call as the parent: the new call's id is this one's,
    /// a slash and a number.
    pub async fn call_tool(&self, name: &str, arguments: Value) -> Result<ToolOutput> {
        self.ensure_callable(name)?;
        self.call_inner(name, arguments, None).await
    }

    /// Runs a call from the reply to a [question](Context::ask) as [`call_tool`](Self::call_tool)
    /// does, and gives the message that answers it. A call that is broken, or names none of the
    /// `offered` tools, is refused.
    pub async fn answer(&self, call: &ToolUse, offered: &[ToolDeclaration]) -> Result<Message> {
        let output = match &call.defect {
            Some(defect) => ToolOutput::error(defect),
            None if offered.iter().any(|tool| tool.name == call.name) => {
                self.call_inner(&call.name, call.arguments.clone(), None)
                    .await?
            }
            None => ToolOutput::error(format!(
                "There is no tool `{}`.",
                text::excerpt(&call.name, 80)
            )),
        };
        Ok(Message::ToolResult(ToolResultMessage::new(call, output)))
    }

    /// Calls the tool that this one wraps or overrides, with the [approved arguments](Self::input).
    ///
    /// ```standalone_crate
    /// # use pi::prelude::*;
    /// # pi::extension!("timer");
    /// #[pi::tool(wraps = "bash")]
    /// async fn timed(_: (), ctx: ToolContext) -> Result<ToolOutput> {
    ///     let started = std::time::Instant::now();
    ///     let output = ctx.call_wrapped().await?;
    ///     ctx.ui().set_status("time", format!("{:.1?}", started.elapsed()));
    ///     Ok(output)
    /// }
    /// # fn main() {}
    /// ```
    pub async fn call_wrapped(&self) -> Result<ToolOutput> {
        self.call_overridden(Value::clone(&self.call.input)).await
    }

    /// Like [`call_wrapped`](Self::call_wrapped), with arguments of its own. Arguments other than
    /// the [approved ones](Self::input) pass the gates again.
    pub async fn call_overridden(&self, arguments: Value) -> Result<ToolOutput> {
        let name = self.tool.name();
        let under = self
            .tool
            .overridden
            .clone()
            .ok_or_else(|| anyhow!("no other extension has a tool `{name}`"))?;
        if arguments != *self.call.input
            || !schema::validate(under.tool().schema(), &arguments).is_empty()
        {
            return self.call_inner(name, arguments, Some(under)).await;
        }
        let context = Self {
            context: self.live()?.context(under.registered.extension),
            tool: under.clone(),
            call: self.call.clone(),
        };
        Ok(batch::execute(&under, context).await)
    }

    async fn call_inner(
        &self,
        name: &str,
        arguments: Value,
        target: Option<Arc<InstalledTool>>,
    ) -> Result<ToolOutput> {
        let number = self.call.inner_calls.fetch_add(1, Ordering::Relaxed) + 1;
        let call = ToolUse::new(format!("{}/{number}", self.call.id), name, arguments);
        let origin = Origin {
            target,
            ..self.inner_origin()
        };
        Box::pin(Batch::answer_extension(&self.conversation, call, origin)).await
    }

    /// Like [`Context::start_child`], with this call as the parent of the child's calls. The child
    /// ends if this call is aborted.
    pub fn start_child(&self, options: ChildOptions) -> Result<Child> {
        Child::start(self, self.inner_origin(), options)
    }

    /// The origin of the calls and the children that this call starts.
    fn inner_origin(&self) -> Origin {
        Origin {
            parent_id: Some(self.call.id.clone()),
            parent_place: Some(self.call.place.clone()),
            depth: self.call.depth + 1,
            cancel: self.call.cancel.clone(),
            target: None,
        }
    }

    /// Runs `change` on a thread where it may block, after the reply's earlier calls and before its
    /// later ones. If the tool does not declare what it `writes`, this must be the first thing that
    /// it awaits.
    pub async fn change_files<T: Send + 'static>(
        &self,
        change: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.call.place.claim(Access::WRITES).await;
        let lock = self.services().file_lock.clone();
        // Without `unconstrained`, tokio may make the task yield before it has joined the lock's
        // queue, and a later call could then overtake it.
        let guard = unconstrained(lock.write_owned()).await;
        run_holding(guard, change).await
    }

    /// Like [`change_files`](Self::change_files), but side by side with other calls that only read.
    pub async fn read_files<T: Send + 'static>(
        &self,
        read: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.call.place.claim(Access::READS).await;
        let lock = self.services().file_lock.clone();
        let guard = unconstrained(lock.read_owned()).await;
        run_holding(guard, read).await
    }
}

/// Runs `work` on a thread that owns the lock's `guard`, because the thread goes on to its end even
/// if the call is aborted.
async fn run_holding<T: Send + 'static>(
    guard: impl Send + 'static,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let working = tokio::task::spawn_blocking(move || {
        let _guard = guard;
        catch_panic(work)
    });
    working.await??
}
