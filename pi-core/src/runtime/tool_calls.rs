//! Tool calls: checking, gating, running side by side, and finishing.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use futures_util::FutureExt;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::order::{Access, Place, stage_length};
use super::turn::Saved;
use super::work::{self, WorkId};
use super::{Runtime, catch_panic, catch_panic_async};
use crate::agent::{AgentEvent, CallRef};
use crate::events::{
    ToolCall, ToolExecutionEnd, ToolExecutionStart, ToolExecutionUpdate, ToolResult, Verdict,
};
use crate::message::{Message, ToolResultMessage, ToolUse};
use crate::registry::InstalledTool;
use crate::{CancellationToken, Handler, Tool, ToolContext, ToolOutput, schema, text};

/// How many tools may stand between the model's call and the innermost one.
const MAX_DEPTH: usize = 16;

/// Where a call that the model did not make comes from.
#[derive(Clone)]
pub struct Nesting {
    pub parent_id: Option<String>,
    pub parent_place: Option<Place>,
    pub depth: usize,
    pub cancel: CancellationToken,
    /// The tool to run in place of the active one of that name.
    pub target: Option<Arc<InstalledTool>>,
}

enum Signal {
    Progress(usize),
    Done(usize, Box<ToolOutput>, Duration),
}

struct Call {
    sent: ToolUse,
    /// The arguments that the gates approved.
    input: Option<Value>,
    /// The latest progress that has not been announced. Newer progress replaces it.
    progress: Arc<Mutex<Option<ToolOutput>>>,
    output: Option<ToolOutput>,
    saved: Option<Saved>,
}

/// The calls of one reply. All of their events come from the one task that drives it, so handlers
/// never overlap.
struct Batch<'a> {
    runtime: &'a Arc<Runtime>,
    nesting: Nesting,
    /// Whether results go to the session.
    is_models: bool,
    calls: Vec<Call>,
}

impl Runtime {
    /// Runs the model's calls and saves each result as soon as it is there. Returns the results in
    /// the order of the calls, and whether all of them ask to end the run.
    pub(super) async fn answer_calls(
        self: &Arc<Self>,
        calls: Vec<ToolUse>,
    ) -> Result<(Vec<Saved>, bool)> {
        if calls.is_empty() {
            return Ok((Vec::new(), false));
        }
        let nesting = Nesting {
            parent_id: None,
            parent_place: None,
            depth: 0,
            cancel: self.activity.token(),
            target: None,
        };
        let calls = Batch::run(self, calls, nesting, true).await?;
        let terminates = calls
            .iter()
            .all(|call| call.output.as_ref().is_some_and(|output| output.terminate));
        Ok((
            calls.into_iter().filter_map(|call| call.saved).collect(),
            terminates,
        ))
    }

    /// Runs a call from a tool or an extension through the same checks and gates.
    pub async fn call_tool(
        self: &Arc<Self>,
        call: ToolUse,
        nesting: Nesting,
    ) -> Result<ToolOutput> {
        self.ensure_live()?;
        self.shared.steps.ensure_not_aborted()?;
        ensure!(
            nesting.depth <= MAX_DEPTH,
            "tools are calling each other more than {MAX_DEPTH} levels deep"
        );
        let output = Batch::run(self, vec![call], nesting, false)
            .await?
            .pop()
            .and_then(|call| call.output);
        output.ok_or_else(|| anyhow!("the call has no result"))
    }

    /// Runs a tool whose arguments have been approved.
    pub async fn execute(tool: &InstalledTool, input: &Value, context: ToolContext) -> ToolOutput {
        let (runtime, extension) = (context.runtime.clone(), tool.registered.extension);
        let result = catch_panic_async(async { (tool.tool().run)(input, context)?.await }).await;
        result.unwrap_or_else(|error| {
            if error.is::<super::dispatch::Panic>() {
                runtime.report(extension, tool.name(), &error);
            }
            ToolOutput::error(format!("{error:#}"))
        })
    }
}

impl<'a> Batch<'a> {
    async fn run(
        runtime: &'a Arc<Runtime>,
        calls: Vec<ToolUse>,
        nesting: Nesting,
        is_models: bool,
    ) -> Result<Vec<Call>> {
        let active = runtime.active_tools();
        let find = |call: &ToolUse| {
            nesting
                .target
                .as_ref()
                .or(active.iter().find(|tool| tool.name() == call.name))
                .cloned()
        };
        let tools: Vec<_> = calls.iter().map(find).collect();
        let is_sequential = tools.iter().flatten().any(|tool| tool.tool().sequential);
        let access_of = |tool: &Option<Arc<InstalledTool>>| match tool {
            Some(tool) => Access::of(tool.declaration()),
            None => Access::default(),
        };
        let accesses: Vec<_> = tools.iter().map(access_of).collect();
        let calls = calls.into_iter().map(|sent| Call {
            sent,
            input: None,
            progress: Arc::default(),
            output: None,
            saved: None,
        });
        let mut batch = Self {
            runtime,
            nesting,
            is_models,
            calls: calls.collect(),
        };

        // The gates judge a call when the earlier stages are over, so that they see the files that
        // it will meet.
        let mut start = 0;
        while start < tools.len() {
            let end = start
                + if is_sequential {
                    1
                } else {
                    stage_length(&accesses[start..])
                };
            let mut approved = Vec::new();
            for (index, tool) in tools.iter().enumerate().take(end).skip(start) {
                batch.announce_start(index).await;
                match batch
                    .approve(&batch.calls[index].sent, tool.as_ref(), &active)
                    .await
                {
                    Ok((tool, input)) => approved.push((index, tool, input)),
                    Err(refusal) => batch.finish(index, *refusal, None).await?,
                }
            }
            batch.run_stage(approved).await?;
            start = end;
        }
        Ok(batch.calls)
    }

    fn call_ref(&self, index: usize) -> CallRef<'_> {
        let sent = &self.calls[index].sent;
        CallRef {
            tool_call_id: &sent.id,
            tool_name: &sent.name,
            parent_tool_call_id: self.nesting.parent_id.as_deref(),
        }
    }

    fn names(&self, sent: &ToolUse) -> (String, String, Option<String>) {
        (
            sent.id.clone(),
            sent.name.clone(),
            self.nesting.parent_id.clone(),
        )
    }

    async fn announce_start(&self, index: usize) {
        let sent = &self.calls[index].sent;
        let payload = || {
            let (tool_call_id, tool_name, parent_tool_call_id) = self.names(sent);
            ToolExecutionStart {
                tool_call_id,
                tool_name,
                args: sent.arguments.clone(),
                parent_tool_call_id,
            }
        };
        self.runtime.emit(payload).await;
        self.runtime.publish(&AgentEvent::ToolExecutionStart {
            call: self.call_ref(index),
            args: &sent.arguments,
        });
    }

    /// The tool and the arguments to run it with, or the result that says why not.
    async fn approve(
        &self,
        sent: &ToolUse,
        tool: Option<&Arc<InstalledTool>>,
        active: &[Arc<InstalledTool>],
    ) -> Result<(Arc<InstalledTool>, Value), Box<ToolOutput>> {
        if self.nesting.cancel.is_cancelled() {
            return Err(refuse(NOT_STARTED));
        }
        let Some(installed) = tool else {
            let names = active
                .iter()
                .map(|tool| tool.name())
                .collect::<Vec<_>>()
                .join(", ");
            return Err(refuse(format!(
                "There is no tool `{}`. The tools are: {names}.",
                text::excerpt(&sent.name, 80)
            )));
        };
        sent.defect
            .as_ref()
            .map_or(Ok(()), |defect| Err(refuse(defect)))?;
        let (tool, mut input) = (installed.tool(), sent.arguments.clone());
        let mut layer = Some(installed);
        // An override takes the calls that were meant for the tool below it, slips and all.
        while let Some(InstalledTool {
            registered,
            overridden,
        }) = layer.map(|layer| &**layer)
        {
            if let Some(prepare) = &registered.item.prepare {
                let context = self.runtime.context(registered.extension);
                input = catch_panic(|| prepare(input, &context)).map_err(|error| {
                    self.runtime
                        .report(registered.extension, tool.name(), &error);
                    refuse("The call did not run: its arguments could not be prepared.")
                })?;
                break;
            }
            layer = overridden.as_ref();
        }
        check(tool, &mut input, "The arguments do not fit the tool")?;
        if self.runtime.handles::<ToolCall>() {
            input = self.pass_gates(sent, tool, input).await?;
        }
        Ok((installed.clone(), input))
    }

    async fn pass_gates(
        &self,
        sent: &ToolUse,
        tool: &Tool,
        input: Value,
    ) -> Result<Value, Box<ToolOutput>> {
        let (tool_call_id, tool_name, parent_tool_call_id) = self.names(sent);
        let mut event = ToolCall {
            tool_call_id,
            tool_name,
            input,
            parent_tool_call_id,
        };
        let keeps_identity = |event: &mut ToolCall| {
            let identity = (
                &event.tool_call_id,
                &event.tool_name,
                &event.parent_tool_call_id,
            );
            ensure!(
                identity == (&sent.id, &sent.name, &self.nesting.parent_id),
                "a handler may change only the input"
            );
            Ok(())
        };
        for changes in [true, false] {
            let select = |handler: &Handler| {
                handler.changes() == changes && handler.tool.is_none_or(|name| name == sent.name)
            };
            match self
                .runtime
                .dispatch_some(&mut event, select, keeps_identity)
                .await
            {
                Ok(Verdict::Allow) if changes => check(
                    tool,
                    &mut event.input,
                    "An extension made the arguments invalid",
                )?,
                Ok(Verdict::Allow) => {}
                Ok(Verdict::Block { reason, terminate }) => {
                    return Err(ToolOutput {
                        terminate,
                        ..ToolOutput::error(reason)
                    }
                    .into());
                }
                Err(_) if self.nesting.cancel.is_cancelled() => return Err(refuse(NOT_STARTED)),
                Err(error) => {
                    return Err(refuse(format!("The call was blocked, because {error}.")));
                }
            }
        }
        Ok(event.input)
    }

    async fn run_stage(&mut self, approved: Vec<(usize, Arc<InstalledTool>, Value)>) -> Result<()> {
        let (sender, mut signals) = mpsc::unbounded_channel();
        let (mut tasks, mut running, cancel) =
            (JoinSet::new(), Vec::new(), self.nesting.cancel.clone());
        let accesses = approved
            .iter()
            .map(|(_, tool, _)| Access::of(tool.declaration()));
        let places = Place::for_stage(accesses, self.nesting.parent_place.as_ref());
        for ((index, tool, input), place) in approved.into_iter().zip(places) {
            let unfinished = place.finish_on_drop();
            if cancel.is_cancelled() {
                self.finish(index, ToolOutput::error(NOT_STARTED), None)
                    .await?;
                continue;
            }
            let (slot, progress) = (self.calls[index].progress.clone(), sender.clone());
            let on_update = move |output| {
                if slot.lock().replace(output).is_none() {
                    let _ = progress.send(Signal::Progress(index));
                }
            };
            self.calls[index].input = Some(input.clone());
            // The call may move or remove a credential file, and then show what it held.
            if Access::of(tool.declaration()).may_change_files() {
                self.runtime.refresh_secrets(&input.to_string());
            }
            let input = match self.runtime.unmask(&tool, input) {
                Ok(input) => input,
                Err(error) => {
                    self.finish(index, ToolOutput::error(format!("{error:#}")), None)
                        .await?;
                    continue;
                }
            };
            let call = ToolUse {
                arguments: input,
                ..self.calls[index].sent.clone()
            };
            let context = ToolContext::new(
                self.runtime,
                tool.clone(),
                call,
                place.clone(),
                &self.nesting,
                Arc::new(on_update),
            );
            let (done, cancel) = (sender.clone(), cancel.clone());
            let mut task = Box::pin(async move {
                let _unfinished = unfinished;
                let running = async {
                    place.wait().await;
                    let started = Instant::now();
                    let output = Runtime::execute(&tool, &context.input(), context).await;
                    Signal::Done(index, output.into(), started.elapsed())
                };
                if let Some(signal) = cancel.run_until_cancelled(running).await {
                    let _ = done.send(signal);
                }
            });
            // Tools take their first step in the order of the calls, which is what keeps changes to
            // a file in order.
            if (&mut task).now_or_never().is_none() {
                tasks.spawn(work::scope(WorkId::current(), task));
            }
            running.push(index);
        }

        while !running.is_empty() {
            let signal = tokio::select! {
                biased;
                Some(signal) = signals.recv() => signal,
                () = cancel.cancelled() => break,
            };
            match signal {
                Signal::Progress(index) if running.contains(&index) && !cancel.is_cancelled() => {
                    self.announce_progress(index).await
                }
                Signal::Progress(_) => {}
                Signal::Done(index, output, duration) => {
                    running.retain(|other| *other != index);
                    let output = self.filter_result(index, *output).await;
                    self.finish(index, output, Some(duration)).await?;
                }
            }
        }
        tasks.shutdown().await;
        for index in running {
            self.finish(
                index,
                ToolOutput::error("The call was aborted while it ran."),
                None,
            )
            .await?;
        }
        Ok(())
    }

    async fn announce_progress(&self, index: usize) {
        let Call { sent, progress, .. } = &self.calls[index];
        let Some(mut partial) = ({ progress.lock().take() }) else {
            return;
        };
        // A reader that is behind has no use for progress, and the result must not wait for it.
        if self.runtime.shared.frontend.backlog().is_some() {
            return;
        }
        self.runtime
            .secrets
            .note_mentioned_files(&partial.to_text());
        self.runtime.secrets.read_project_files();
        self.runtime.mask_output(&mut partial);
        partial.cap();
        let payload = || {
            let (tool_call_id, tool_name, parent_tool_call_id) = self.names(sent);
            ToolExecutionUpdate {
                tool_call_id,
                tool_name,
                partial_result: partial.clone(),
                parent_tool_call_id,
            }
        };
        self.runtime.emit(payload).await;
        let (call, args) = (self.call_ref(index), &sent.arguments);
        self.runtime.publish(&AgentEvent::ToolExecutionUpdate {
            call,
            args,
            partial_result: &partial,
        });
    }

    async fn filter_result(&self, index: usize, output: ToolOutput) -> ToolOutput {
        if !self.runtime.handles::<ToolResult>() {
            return output;
        }
        let Call { sent, input, .. } = &self.calls[index];
        let (tool_call_id, tool_name, parent_tool_call_id) = self.names(sent);
        let ToolOutput {
            content,
            details,
            is_error,
            terminate,
            usage,
        } = output;
        let input = input.clone().unwrap_or_default();
        let mut event = ToolResult {
            tool_call_id,
            tool_name,
            input,
            content,
            details,
            is_error,
            usage,
            parent_tool_call_id,
        };
        let handled = self.runtime.dispatch(&mut event).await;
        let ToolResult {
            content,
            details,
            is_error,
            usage,
            ..
        } = event;
        match handled {
            Ok(()) => ToolOutput {
                content,
                details,
                is_error,
                terminate,
                usage,
            },
            Err(error) => ToolOutput {
                usage,
                ..ToolOutput::error(format!(
                    "The tool ran, but its result is withheld, because {error}."
                ))
            },
        }
    }

    async fn finish(
        &mut self,
        index: usize,
        mut output: ToolOutput,
        duration: Option<Duration>,
    ) -> Result<()> {
        self.runtime.refresh_secrets(&output.to_text());
        // An extension that calls a tool gets the true result, which it may go on to write
        // somewhere.
        let unmasked = if self.is_models {
            None
        } else {
            Some(output.clone())
        };
        self.runtime.mask_output(&mut output);
        output.cap();
        if self.is_models {
            self.runtime.fit_images(&mut output.content).await;
        }
        let (call, duration_ms) = (
            &self.calls[index],
            duration.map(|duration| duration.as_millis() as u64),
        );
        let payload = || {
            let (tool_call_id, tool_name, parent_tool_call_id) = self.names(&call.sent);
            ToolExecutionEnd {
                tool_call_id,
                tool_name,
                result: output.clone(),
                duration,
                parent_tool_call_id,
            }
        };
        self.runtime.emit(payload).await;
        let (is_error, result) = (output.is_error, &output);
        self.runtime.publish(&AgentEvent::ToolExecutionEnd {
            call: self.call_ref(index),
            result,
            is_error,
            duration_ms,
        });
        if self.is_models {
            let mut arguments = call
                .input
                .clone()
                .filter(|input| *input != call.sent.arguments);
            if let Some(arguments) = &mut arguments {
                self.runtime.secrets.mask_json(arguments);
            }
            let kept = ToolOutput {
                terminate: output.terminate,
                ..ToolOutput::default()
            };
            let result = ToolResultMessage::new(&call.sent, std::mem::replace(&mut output, kept));
            let message = Message::ToolResult(ToolResultMessage {
                arguments,
                duration_ms,
                ..result
            });
            self.calls[index].saved = Some(self.runtime.commit(Arc::new(message)).await?);
        }
        if let Some(unmasked) = unmasked {
            output = unmasked;
            output.cap();
        }
        self.calls[index].output = Some(output);
        Ok(())
    }
}

const NOT_STARTED: &str = "The call was aborted before it ran.";

fn refuse(reason: impl Into<String>) -> Box<ToolOutput> {
    Box::new(ToolOutput::error(reason))
}

fn check(tool: &Tool, input: &mut Value, heading: &str) -> Result<(), Box<ToolOutput>> {
    let violations = if tool.is_typed {
        schema::repair_for_type(tool.schema(), input)
    } else {
        schema::repair(tool.schema(), input)
    };
    if violations.is_empty() {
        return Ok(());
    }
    let lines: String = violations
        .iter()
        .map(|violation| format!("\n- {violation}"))
        .collect();
    Err(refuse(format!("{heading}:{lines}")))
}
