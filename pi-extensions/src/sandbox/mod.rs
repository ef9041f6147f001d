//! Has the kernel limit what commands can reach, and holds the file tools to the same limits.
//! `docs/sandbox.md` says what is protected from what.

mod audit;
mod denial;
mod events;
mod files;
mod git;
mod journal;
mod kernel;
mod layout;
mod leftovers;
mod places;
mod policy;
mod processes;
mod report;
mod review;
mod session;
mod settings;
mod supervisor;
mod witness;

use std::sync::Arc;

use pi::prelude::*;

use self::files::ConfinedFiles;
use self::kernel::Kernel;
use self::processes::ConfinedProcesses;
use self::session::Sandbox;
use self::settings::Config;
use self::supervisor::Supervisor;
use crate::confinement::Inquiry;

pi::extension!("sandbox");

/// How the journal stores a path. Serde's own form is only for those in UTF-8.
type AnyPath = serde_with::FromInto<std::ffi::OsString>;

#[pi::flags]
struct Options {
    /// Run commands without the sandbox
    no_sandbox: bool,
}

/// The session's sandbox, or the reason why it has none.
#[derive(Clone, Default)]
enum Status {
    #[default]
    Off,
    Elsewhere,
    On(Arc<Sandbox>),
}

fn current(status: &State<Status>) -> Option<Arc<Sandbox>> {
    match &*status.lock() {
        Status::On(sandbox) => Some(sandbox.clone()),
        _ => None,
    }
}

#[pi::on("environment_setup")]
fn confine(
    setup: &mut EnvironmentSetup,
    section: Settings<settings::Section>,
    options: Flags<Options>,
    status: State<Status>,
    supervisor: Shared<Supervisor>,
    ctx: Context,
) -> Result<()> {
    let config = Config::read(&section, options.no_sandbox, &ctx)?;
    if !config.is_enabled {
        return Ok(());
    }
    let environment = &mut setup.environment;
    if !environment.has_local_files() {
        ensure!(
            !config.is_locked,
            "this distribution's sandbox cannot be turned off, and an extension before it has changed where tools work"
        );
        *status.lock() = Status::Elsewhere;
        return Ok(());
    }

    let sandbox = Arc::new(Sandbox::new(config, environment.clone(), supervisor, &ctx));
    environment.files = Arc::new(ConfinedFiles(sandbox.clone()));
    environment.processes = Arc::new(ConfinedProcesses(sandbox.clone()));
    sandbox.note_installed(environment);
    *status.lock() = Status::On(sandbox.clone());
    ctx.subscribe(move |inquiry: &Inquiry, _| {
        inquiry.0.get_or_init(|| sandbox.clone());
        Ok(())
    })?;
    Ok(())
}

/// Trying namespaces takes a process. So a script, which may run no command at all, hears of a gap
/// at its first command, unless there may be no sandbox whatever.
#[pi::on("session_start")]
fn warn_at_start(start: &SessionStart, status: State<Status>, ctx: Context) {
    if start.reason == SessionReason::Startup
        && let Some(sandbox) = current(&status)
        && (ctx.has_ui() || !Kernel::is_likely())
    {
        sandbox.warn_of_gaps_once(&ctx);
    }
}

#[pi::on("tool_execution_end")]
fn end_exceptions(end: &ToolExecutionEnd, status: State<Status>) {
    if let Some(sandbox) = current(&status) {
        sandbox.end_exceptions(&end.tool_call_id);
    }
}

/// Show what the sandbox enforces on this machine
#[pi::command(builtin)]
fn sandbox(_: String, status: State<Status>, ctx: Context) -> Result<()> {
    let status = status.lock().clone();
    let text = match status {
        Status::Off => "The sandbox is off, by `--no-sandbox` or `sandbox.enabled`.".into(),
        Status::Elsewhere => {
            "The sandbox is off, because an extension has changed where tools work.".into()
        }
        Status::On(sandbox) => report::describe(&sandbox)?,
    };
    ctx.ui().notify(text);
    Ok(())
}
