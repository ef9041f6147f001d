//! The tool `bash`.

use std::ffi::OsString;
use std::time::Duration;

use pi::message::ShellResult;
use pi::prelude::*;

use pi::tokio::time::{MissedTickBehavior, interval, sleep};
use pi::ui::{Line, Role, Stylize, Text, ToolRun, View};

use crate::shell::Script;

pi::extension!("bash");

const UPDATE_INTERVAL: Duration = Duration::from_millis(100);
/// How many lines of a result are shown until the user expands it.
const FOLDED_LINES: usize = 5;

/// The params of `bash`.
#[pi::params]
pub struct BashParams {
    /// The command.
    pub command: String,
    /// Seconds after which to end it. Without this it may run for ever.
    #[param(min = 0)]
    pub timeout: Option<f64>,
}

/// Run a shell command in the working folder, with empty input. Returns the last 2000 lines or 50
/// KB of its output and errors, and its exit status if that is not 0.
#[pi::tool(builtin, runs = command, in_environment, exclusive_if = may_change_files, snippet = "Run a shell command")]
async fn bash(params: BashParams, ctx: ToolContext) -> Result<ToolOutput> {
    let mut command = ctx.environment_shell(&params.command)?;
    for (name, value) in session_variables(&ctx)? {
        command.variables.insert(name.into(), value);
    }
    let mut running = ctx.environment().processes.spawn(command)?;
    let context = Context::clone(&ctx);
    running.cut_with(move |text, cut| context.secrets().span_at(text, cut).end);

    let limit = match params.timeout {
        Some(seconds) if seconds > 0.0 => Duration::try_from_secs_f64(seconds).ok(),
        _ => None,
    };
    let mut deadline = std::pin::pin!(sleep(limit.unwrap_or(Duration::MAX)));
    let mut has_new_output = false;
    let mut ticks = interval(UPDATE_INTERVAL);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        pi::tokio::select! {
            piece = running.next() => match piece? {
                Some(_) => has_new_output = true,
                None => break,
            },
            _ = ticks.tick(), if has_new_output => {
                has_new_output = false;
                ctx.update(ToolOutput::text(running.tail()));
            }
            () = &mut deadline => {
                running.stop().await;
                break;
            }
        }
    }
    Ok(describe(running.finish(), limit.unwrap_or_default()))
}

/// A script that cannot be read may do anything.
fn may_change_files(arguments: &Value, ctx: &Context) -> bool {
    let Some(command) = arguments["command"].as_str() else {
        return true;
    };
    match Script::parse(command, ctx.environment()) {
        Ok(script) => script.may_change_files(),
        Err(_) => true,
    }
}

/// What Pi tells a command about the session. A variable without a value is removed, so that a
/// parent agent's does not show.
fn session_variables(ctx: &Context) -> Result<[(&'static str, Option<OsString>); 5]> {
    let session = ctx.session()?;
    let model = ctx.model();
    let provider = model.as_ref().map(|model| OsString::from(&model.provider));
    let model_id = model.as_ref().map(|model| OsString::from(&model.id));
    let thinking_level = ctx.thinking_level().name();
    Ok([
        ("PI_SESSION_ID", Some(session.id().into())),
        ("PI_SESSION_FILE", session.file().map(Into::into)),
        ("PI_PROVIDER", provider),
        ("PI_MODEL", model_id),
        ("PI_REASONING_LEVEL", Some(thinking_level.into())),
    ])
}

fn describe(result: ShellResult, limit: Duration) -> ToolOutput {
    let mut text = result.output.trim_end_matches('\n').to_owned();
    if text.is_empty() {
        text.push_str("[No output.]");
    }
    if result.truncated {
        let start = match &result.full_output_path {
            Some(path) => format!("Up to 64 MiB from its start are in {}", path.display()),
            None => "Its start could not be saved".into(),
        };
        text += &format!("\n\n[This is the end of the output. {start}.]");
    }
    let failure = match result.exit_code {
        Some(0) => None,
        Some(code) => Some(format!("[Exit status {code}.]")),
        None if result.cancelled => Some(format!(
            "[The command was ended after its time-out of {limit:?}.]"
        )),
        None => Some("[A signal ended the command.]".into()),
    };
    let mut output = match failure {
        Some(failure) => ToolOutput::error(format!("{text}\n\n{failure}")),
        None => ToolOutput::text(text),
    };
    if let Some(path) = result.full_output_path {
        output.details = json!({ "fullOutputPath": path.to_string_lossy() });
    }
    output
}

#[pi::render(call = "bash")]
fn show_call(params: BashParams, view: &View) -> Line<'static> {
    Line::from(vec![
        view.span(Role::ToolTitle, "$ ").bold(),
        view.span(Role::Accent, params.command),
    ])
}

/// The end of the output is where a command says how it went.
#[pi::render(result = "bash")]
fn show_result(run: ToolRun<BashParams>, view: &View) -> Text<'static> {
    let mut lines = view.output(Role::ToolOutput, &run.text);
    if view.is_expanded {
        return lines.into();
    }
    lines.retain(|line| line.width() > 0);
    let hidden = lines.len().saturating_sub(FOLDED_LINES);
    // The note takes a line itself, so hiding only one would save nothing.
    if hidden > 1 {
        let note = view.span(Role::Dim, format!("… {hidden} earlier lines"));
        lines.splice(..hidden, [note.into()]);
    }
    lines.into()
}
