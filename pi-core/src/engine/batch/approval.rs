//! Whether a call may run: its tool exists, its arguments fit, and every gate allows it.

use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::NOT_STARTED;
use super::call::Call;
use crate::data::message::ToolOutput;
use crate::engine::events::{ToolCall, Verdict};
use crate::engine::registry::InstalledTool;
use crate::engine::{Handler, Tool};
use crate::plain::{catch_panic, schema, text};

/// The result that a call gets in place of running.
type Refusal = Box<ToolOutput>;

fn refuse(reason: impl Into<String>) -> Refusal {
    Box::new(ToolOutput::error(reason))
}

/// The tool and the arguments to run it with.
pub async fn approve(
    call: &Call<'_>,
    tool: Option<&Arc<InstalledTool>>,
    active: &[Arc<InstalledTool>],
    cancel: &CancellationToken,
) -> Result<(Arc<InstalledTool>, Value), Refusal> {
    if cancel.is_cancelled() {
        return Err(refuse(NOT_STARTED));
    }
    let Some(tool) = tool else {
        return Err(refuse_missing(call, active));
    };
    if let Some(defect) = &call.tool_use.defect {
        return Err(refuse(defect));
    }
    let mut input = prepare(call, tool)?;
    check(tool.tool(), &mut input, "The arguments do not fit the tool")?;
    if call.conversation.dispatch().has_handlers::<ToolCall>() {
        input = pass_handlers(call, tool.tool(), input, cancel).await?;
    }
    Ok((tool.clone(), input))
}

fn refuse_missing(call: &Call<'_>, active: &[Arc<InstalledTool>]) -> Refusal {
    let name = text::excerpt(&call.tool_use.name, 80);
    let deferred = call.conversation.tools.lock().deferred(call.conversation);
    if deferred.iter().any(|tool| tool.name() == name)
        && let Some(loader) = active.iter().find(|tool| tool.tool().loads_deferred)
    {
        return refuse(format!(
            "The tool `{name}` is not loaded. Load it with `{}` first.",
            loader.name()
        ));
    }
    let names: Vec<_> = active.iter().map(|tool| tool.name()).collect();
    refuse(format!(
        "There is no tool `{name}`. The tools are: {}.",
        names.join(", ")
    ))
}

/// Runs the tool's `prepare` function. An override without one uses that of the tool below it,
/// because it takes the calls that were meant for that tool, with the same slips.
fn prepare(call: &Call<'_>, tool: &InstalledTool) -> Result<Value, Refusal> {
    let arguments = call.tool_use.arguments.clone();
    for layer in tool.layers() {
        let Some(prepare) = &layer.registered.item.prepare else {
            continue;
        };
        let extension = layer.registered.extension;
        let context = call.conversation.context(extension);
        return catch_panic(|| prepare(arguments, &context)).map_err(|error| {
            call.conversation.report(extension, tool.name(), &error);
            refuse("The call did not run: its arguments could not be prepared.")
        });
    }
    Ok(arguments)
}

fn check(tool: &Tool, input: &mut Value, heading: &str) -> Result<(), Refusal> {
    let violations = if tool.is_typed {
        schema::repair_for_type(tool.schema(), input)
    } else {
        schema::repair(tool.schema(), input)
    };
    if violations.is_empty() {
        return Ok(());
    }
    let mut reason = format!("{heading}:");
    for violation in violations {
        reason += &format!("\n- {violation}");
    }
    Err(refuse(reason))
}

/// The handlers that may change the call run first, so that the gates judge what will really run.
async fn pass_handlers(
    call: &Call<'_>,
    tool: &Tool,
    input: Value,
    cancel: &CancellationToken,
) -> Result<Value, Refusal> {
    let mut event = ToolCall {
        tool_call_id: call.id.clone(),
        tool_name: call.tool_use.name.clone(),
        input,
        parent_tool_call_id: call.parent_id.clone(),
    };
    run_handlers(call, &mut event, Handler::changes, cancel).await?;
    check(
        tool,
        &mut event.input,
        "An extension made the arguments invalid",
    )?;
    run_handlers(call, &mut event, |handler| !handler.changes(), cancel).await?;
    Ok(event.input)
}

async fn run_handlers(
    call: &Call<'_>,
    event: &mut ToolCall,
    is_wanted: fn(&Handler) -> bool,
    cancel: &CancellationToken,
) -> Result<(), Refusal> {
    let is_selected = |handler: &Handler| {
        is_wanted(handler) && handler.tool().is_none_or(|name| name == call.tool_use.name)
    };
    let keeps_identity = |event: &mut ToolCall| {
        let is_same_call = event.tool_call_id == call.id
            && event.tool_name == call.tool_use.name
            && event.parent_tool_call_id == call.parent_id;
        ensure!(is_same_call, "a handler may change only the input");
        Ok(())
    };
    match call
        .conversation
        .dispatch()
        .run_selected(event, is_selected, keeps_identity)
        .await
    {
        Ok(Verdict::Allow) => Ok(()),
        Ok(Verdict::Block { reason, terminate }) => {
            let mut refusal = refuse(reason);
            refusal.terminate = terminate;
            Err(refusal)
        }
        Err(_) if cancel.is_cancelled() => Err(refuse(NOT_STARTED)),
        Err(error) => Err(refuse(format!("The call was blocked, because {error}."))),
    }
}
