//! The tool `bash`.

use std::ffi::OsString;
use std::time::Duration;

use pi::message::ShellResult;
use pi::prelude::*;

use pi::tokio::time::{MissedTickBehavior, interval, sleep};
use pi::ui::{Line, Role, Stylize, Text, ToolRun, View};

use crate::shell::Script;

pi::extension!("bash");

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
#[pi::tool(builtin, runs = command, exclusive_if = changes_files, snippet = "Run a shell command")]
async fn bash(params: BashParams, ctx: ToolContext) -> Result<ToolOutput> {
    let mut command = ctx.environment_shell(&params.command)?;
    for (name, value) in session_variables(&ctx)? {
        command.variables.insert(name.into(), value);
    }
    let mut running = ctx.environment().processes.spawn(command)?;
    let context = Context::clone(&ctx);
    running.cut_with(move |text, cut| context.secrets().span_at(text, cut).end);

    let limit = params
        .timeout
        .filter(|seconds| *seconds > 0.0)
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let mut deadline = std::pin::pin!(sleep(limit.unwrap_or(Duration::MAX)));
    let (mut ticks, mut has_news) = (interval(Duration::from_millis(100)), false);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        pi::tokio::select! {
            piece = running.next() => match piece? {
                Some(_) => has_news = true,
                None => break,
            },
            _ = ticks.tick(), if has_news => {
                has_news = false;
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
fn changes_files(arguments: &Value, ctx: &Context) -> bool {
    let Some(command) = arguments["command"].as_str() else {
        return true;
    };
    match Script::parse(command, ctx.cwd()) {
        Ok(script) => script.changes_files(),
        Err(_) => true,
    }
}

/// What Pi tells a command about the session. A variable without a value is removed, so that a
/// parent agent's does not show.
fn session_variables(ctx: &Context) -> Result<[(&'static str, Option<OsString>); 5]> {
    let (session, model) = (ctx.session()?, ctx.model());
    Ok([
        ("PI_SESSION_ID", Some(session.id().into())),
        ("PI_SESSION_FILE", session.file().map(Into::into)),
        (
            "PI_PROVIDER",
            model.as_ref().map(|model| (&model.provider).into()),
        ),
        ("PI_MODEL", model.as_ref().map(|model| (&model.id).into())),
        (
            "PI_REASONING_LEVEL",
            Some(ctx.thinking_level().name().into()),
        ),
    ])
}

fn describe(result: ShellResult, limit: Duration) -> ToolOutput {
    let cut = result.truncated.then(|| match &result.full_output_path {
        Some(path) => {
            format!(
                "[This is the end of the output. Up to 64 MiB from its start are in {}.]",
                path.display()
            )
        }
        None => "[This is the end of the output. Its start could not be saved.]".into(),
    });
    let failure = match result.exit_code {
        Some(0) => None,
        Some(code) => Some(format!("[Exit status {code}.]")),
        None if result.cancelled => Some(format!(
            "[The command was ended after its time-out of {limit:?}.]"
        )),
        None => Some("[A signal ended the command.]".into()),
    };
    let is_error = failure.is_some();
    let printed = Some(result.output.trim_end_matches('\n'))
        .filter(|text| !text.is_empty())
        .unwrap_or("[No output.]");
    let text = [printed.to_owned()]
        .into_iter()
        .chain(cut)
        .chain(failure)
        .collect::<Vec<_>>()
        .join("\n\n");
    let details = result.full_output_path.map_or(
        Value::Null,
        |path| json!({ "fullOutputPath": path.to_string_lossy() }),
    );
    if is_error {
        ToolOutput::error(text)
    } else {
        ToolOutput::text(text)
    }
    .details(details)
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
    let lines = view
        .lines(Role::ToolOutput, &run.text)
        .filter(|line| view.is_expanded || line.width() > 0);
    let mut lines: Vec<_> = lines.collect();
    let hidden = if view.is_expanded {
        0
    } else {
        lines.len().saturating_sub(5)
    };
    if hidden > 1 {
        lines.splice(
            ..hidden,
            [view
                .span(Role::Dim, format!("… {hidden} earlier lines"))
                .into()],
        );
    }
    lines.into()
}
