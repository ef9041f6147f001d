//! A batch of tool calls: those of one reply, or one that a tool or an extension makes.
//!
//! The calls are split into stages that may each run side by side. In each stage they are approved
//! one after another, then run, and finished as they end. All events of a batch come from the one
//! task that drives it.

mod approval;
mod call;
mod order;
pub mod outside;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use futures_util::FutureExt;
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use self::call::Call;
pub use self::order::{Access, Place};
use super::conversation::{Saved, undeclared_tool};
use super::sanitize::Sanitizer;
use super::scope::Scope;
use super::{Conversation, ToolContext};
use crate::data::message::{ToolOutput, ToolUse};
use crate::engine::registry::InstalledTool;
use crate::plain::{Panic, catch_panic, catch_panic_async};

/// How many tools and children may stand between the user's conversation and the innermost call.
pub const MAX_DEPTH: usize = 16;
/// A deeper call takes its first step in its own task, because each level takes much of the stack.
const MAX_INLINE_DEPTH: usize = 4;

const NOT_STARTED: &str = "The call was aborted before it ran.";
const ABORTED: &str = "The call was aborted while it ran.";

/// Where the calls of a batch come from.
#[derive(Clone)]
pub struct Origin {
    /// The call whose tool has made them, or has started the child that did.
    pub parent_id: Option<String>,
    pub parent_place: Option<Place>,
    pub depth: usize,
    pub cancel: CancellationToken,
    /// The tool to run in place of the active one of that name.
    pub target: Option<Arc<InstalledTool>>,
}

impl Origin {
    /// The origin of the calls that a conversation's model makes.
    pub fn of(conversation: &Conversation) -> Self {
        let cancel = conversation.activity.cancellation();
        match &conversation.parent {
            Some(parent) => Self {
                cancel,
                ..parent.origin.clone()
            },
            None => Self {
                parent_id: None,
                parent_place: None,
                depth: 0,
                cancel,
                target: None,
            },
        }
    }
}

/// What came of a reply's calls.
#[derive(Default)]
pub struct Answers {
    /// In the order of the calls.
    pub results: Vec<Saved>,
    /// Whether all of them ask to end the run.
    pub end_run: bool,
}

/// What the running call at `index` tells the batch.
enum Signal {
    Progress {
        index: usize,
    },
    Done {
        index: usize,
        output: Box<ToolOutput>,
        duration: Duration,
    },
}

/// A call that has passed its checks and gates.
struct Approved {
    index: usize,
    tool: Arc<InstalledTool>,
    input: Value,
}

pub struct Batch<'a> {
    conversation: &'a Arc<Conversation>,
    origin: Origin,
    calls: Vec<Call<'a>>,
}

impl<'a> Batch<'a> {
    /// Runs the model's calls, and saves each result as soon as it is there.
    pub async fn answer_model(
        conversation: &'a Arc<Conversation>,
        calls: Vec<ToolUse>,
    ) -> Result<Answers> {
        let origin = Origin::of(conversation);
        let calls = calls
            .into_iter()
            .map(|tool_use| Call::from_model(conversation, tool_use, &origin))
            .collect();
        let batch = Self {
            conversation,
            origin,
            calls,
        };
        let calls = batch.run().await?;
        let end_run = calls.iter().all(|call| call.ends_run);
        let results = calls.into_iter().filter_map(|call| call.saved).collect();
        Ok(Answers { results, end_run })
    }

    /// Runs a call from a tool or an extension through the same checks and gates. It is not saved.
    pub async fn answer_extension(
        conversation: &'a Arc<Conversation>,
        tool_use: ToolUse,
        origin: Origin,
    ) -> Result<ToolOutput> {
        conversation.services.ensure_live()?;
        conversation.services.program.steps.ensure_not_aborted()?;
        ensure!(
            origin.depth <= MAX_DEPTH,
            "tools are calling each other more than {MAX_DEPTH} levels deep"
        );
        let calls = vec![Call::from_extension(conversation, tool_use, &origin)];
        let batch = Self {
            conversation,
            origin,
            calls,
        };
        let mut calls = batch.run().await?;
        calls
            .pop()
            .and_then(|call| call.output)
            .context("the call has no result")
    }

    async fn run(mut self) -> Result<Vec<Call<'a>>> {
        let active = self.conversation.active_tools();
        let mut tools = Vec::new();
        let mut accesses = Vec::new();
        for call in &self.calls {
            let tool = self.find_tool(call, &active);
            accesses.push(match &tool {
                Some(tool) => self.access(tool, &call.tool_use.arguments),
                None => Access::default(),
            });
            tools.push(tool);
        }
        let is_sequential = tools.iter().flatten().any(|tool| tool.tool().sequential);

        // The gates judge a call when the earlier stages are over, so that they see the files that
        // it will meet.
        let mut start = 0;
        while start < tools.len() {
            let length = if is_sequential {
                1
            } else {
                order::stage_length(&accesses[start..])
            };
            let mut approved = Vec::new();
            for (index, tool) in tools.iter().enumerate().skip(start).take(length) {
                let call = &mut self.calls[index];
                call.announce_start().await;
                match approval::approve(call, tool.as_ref(), &active, &self.origin.cancel).await {
                    Ok((tool, input)) => approved.push(Approved { index, tool, input }),
                    Err(refusal) => call.finish(*refusal, None).await?,
                }
            }
            self.run_stage(approved).await?;
            start += length;
        }
        Ok(self.calls)
    }

    /// The tool that `call` names, if its caller may reach it.
    fn find_tool(
        &self,
        call: &Call<'_>,
        active: &[Arc<InstalledTool>],
    ) -> Option<Arc<InstalledTool>> {
        if self.origin.target.is_some() {
            return self.origin.target.clone();
        }
        let name = &call.tool_use.name;
        let declared = active.iter().find(|tool| tool.name() == name).cloned();
        if call.is_from_model {
            return declared;
        }
        declared.or_else(|| undeclared_tool(name, self.conversation))
    }

    /// How a call with these arguments uses files. An override without an `exclusive_if` has that
    /// of the tool below it.
    fn access(&self, tool: &InstalledTool, arguments: &Value) -> Access {
        let access = Access::of(tool.declaration());
        for layer in tool.layers() {
            let Some(test) = &layer.registered.item.exclusive_if else {
                continue;
            };
            let extension = layer.registered.extension;
            let context = self.conversation.context(extension);
            match catch_panic(|| test(arguments, &context)) {
                Ok(false) => return access,
                Ok(true) => {}
                Err(error) => self.conversation.report(extension, tool.name(), &error),
            }
            return access.exclusive();
        }
        access
    }

    async fn run_stage(&mut self, approved: Vec<Approved>) -> Result<()> {
        let cancel = self.origin.cancel.clone();
        // A handler may have changed the arguments since the stage was formed.
        let accesses = approved
            .iter()
            .map(|call| self.access(&call.tool, &call.input));
        let places = Place::for_stage(accesses, self.origin.parent_place.as_ref());
        let (sender, mut signals) = mpsc::unbounded_channel();
        let mut tasks = JoinSet::new();
        let mut running = Vec::new();

        for (call, place) in approved.into_iter().zip(places) {
            let index = call.index;
            match self.prepare_task(call, place, sender.clone()) {
                Ok(task) => {
                    // Tools take their first step in the order of the calls. That is when one that
                    // declares nothing claims its place in the order.
                    let mut task = Box::pin(task);
                    let has_finished = self.origin.depth <= MAX_INLINE_DEPTH
                        && (&mut task).now_or_never().is_some();
                    if !has_finished {
                        tasks.spawn(Scope::current().run(task));
                    }
                    running.push(index);
                }
                Err(error) => {
                    self.calls[index]
                        .finish(ToolOutput::error(format!("{error:#}")), None)
                        .await?
                }
            }
        }

        while !running.is_empty() {
            let signal = tokio::select! {
                biased;
                Some(signal) = signals.recv() => signal,
                () = cancel.cancelled() => break,
            };
            match signal {
                Signal::Progress { index }
                    if running.contains(&index) && !cancel.is_cancelled() =>
                {
                    self.calls[index].announce_progress().await;
                }
                Signal::Progress { .. } => {}
                Signal::Done {
                    index,
                    output,
                    duration,
                } => {
                    running.retain(|other| *other != index);
                    let call = &mut self.calls[index];
                    let output = call.run_result_handlers(*output).await;
                    call.finish(output, Some(duration)).await?;
                }
            }
        }

        tasks.shutdown().await;
        for index in running {
            self.calls[index]
                .finish(ToolOutput::error(ABORTED), None)
                .await?;
        }
        Ok(())
    }

    /// The future that runs one call and signals its end, or why the call must not run after all.
    fn prepare_task(
        &mut self,
        approved: Approved,
        place: Place,
        signals: mpsc::UnboundedSender<Signal>,
    ) -> Result<impl Future<Output = ()> + use<>> {
        let Approved { index, tool, input } = approved;
        let unfinished = place.finish_on_drop();
        let cancel = self.origin.cancel.clone();
        ensure!(!cancel.is_cancelled(), NOT_STARTED);

        let call = &mut self.calls[index];
        call.input = Some(input.clone());
        let sanitizer = Sanitizer::new(&self.conversation.services);
        if Access::of(tool.declaration()).may_change_files() {
            // The call may move or remove a credential file, and then show what it held.
            sanitizer.refresh_secrets(&input.to_string());
        }
        let input = sanitizer.unmask(&tool, input)?;

        let latest_progress = call.progress.clone();
        let progress_signals = signals.clone();
        let on_update = Arc::new(move |output| {
            // One signal is enough for any number of updates that have not been announced yet.
            if latest_progress.lock().replace(output).is_none() {
                let _ = progress_signals.send(Signal::Progress { index });
            }
        });
        let context = ToolContext::new(
            self.conversation,
            tool.clone(),
            call.id.clone(),
            input,
            place.clone(),
            &self.origin,
            on_update,
        );

        Ok(async move {
            // The future owns the guard, so later calls get their turn when it ends or is dropped.
            let _unfinished = unfinished;
            let running = async {
                place.wait().await;
                let started = Instant::now();
                let output = execute_in_turn(&tool, context).await;
                Signal::Done {
                    index,
                    output: Box::new(output),
                    duration: started.elapsed(),
                }
            };
            if let Some(done) = cancel.run_until_cancelled(running).await {
                // The batch stops listening when it is aborted.
                let _ = signals.send(done);
            }
        })
    }
}

async fn execute_in_turn(tool: &InstalledTool, context: ToolContext) -> ToolOutput {
    if !tool.tool().sequential {
        return execute(tool, context).await;
    }
    let lock = context.conversation.services.sequential_lock.clone();
    Scope::current()
        .run_sequential(&lock, execute(tool, context))
        .await
}

/// Runs a tool on the approved arguments in `context`.
pub async fn execute(tool: &InstalledTool, context: ToolContext) -> ToolOutput {
    let conversation = context.conversation.clone();
    let input = context.input();
    let running = catch_panic_async(async { (tool.registered.item.run)(&input, context)?.await });
    match running.await {
        Ok(mut output) => {
            output.usage = output.usage.and_then(|usage| usage.uncounted());
            output
        }
        Err(error) => {
            // An error is the tool's answer to the model. A panic is also a fault in the extension.
            if error.is::<Panic>() {
                conversation.report(tool.registered.extension, tool.name(), &error);
            }
            ToolOutput::error(format!("{error:#}"))
        }
    }
}
