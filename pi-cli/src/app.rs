//! From the command line to a front end.

use std::fs::File;
use std::io::IsTerminal;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use pi::agent::{Builder, Prompt};
use pi::registry::Registry;
use pi::session::Session;

use crate::args::{Args, Command, ExtCommand, OutputMode, Syntax};
#[cfg(feature = "builder")]
use crate::builder;
use crate::launch::{self, Launch, Successor};
use crate::platform::{self, Signals};
use crate::{
    Discovery, Distribution, auth, console, ext, inputs, list_models, options, print, rpc, tui,
};

pub fn run(distribution: &Distribution) -> Result<ExitCode> {
    let own = [distribution.extensions, pi::extensions![crate::commands]];
    #[cfg(feature = "builder")]
    let own = [&own[..], &Vec::from_iter(builder::extension(distribution))].concat();
    let registry = Arc::new(Registry::of_all(&own)?);
    // Freeing it piece by piece would only delay the exit.
    std::mem::forget(registry.clone());
    let mut syntax = Syntax::new(distribution, &registry);
    #[cfg(feature = "builder")]
    if let Some(status) = builder::run_command(distribution, &registry, &mut syntax.command)? {
        return Ok(status);
    }
    crate::foreign::refuse_upstream_command()?;
    let args = syntax.parse();
    #[cfg(feature = "builder")]
    if let Some(mut built) = builder::at_start(distribution, &registry, args.as_ref().ok())? {
        return platform::replace_process(&mut built)
            .context("cannot run the binary that was built");
    }
    let args = args.unwrap_or_else(|error| error.exit());

    let (stdout, successor) = (platform::take_stdout()?, Arc::<Successor>::default());
    let status = carry_out(
        args,
        distribution,
        registry,
        stdout.try_clone()?,
        &successor,
    )?;
    match successor.command() {
        Some(mut next) => {
            platform::replace_process(next.stdout(stdout)).context("cannot run the rebuilt binary")
        }
        None => Ok(status),
    }
}

fn carry_out(
    args: Args,
    distribution: &Distribution,
    registry: Arc<Registry>,
    mut stdout: File,
    successor: &Arc<Successor>,
) -> Result<ExitCode> {
    let is_sealed = distribution.discovery == Discovery::Sealed;
    if args.version {
        return console::print(&mut stdout, distribution.version).map(|()| ExitCode::SUCCESS);
    }
    if args.dry_start {
        return ext::broken(&registry)
            .pop()
            .map_or(Ok(ExitCode::SUCCESS), |problem| bail!(problem));
    }
    if let Some(session) = &args.export {
        return export(session, args.messages.first(), &mut stdout);
    }
    if let Some(path) = args.extension.first().filter(|_| is_sealed) {
        bail!(
            "cannot add {}: this distribution runs only what was built into it",
            path.display()
        );
    }
    if let Some(Command::Ext(ExtCommand::List { json, check })) = args.command {
        return ext::list(&registry, &args.flag_clashes, json, check, &mut stdout);
    }
    args.flag_clashes
        .iter()
        .for_each(|clash| console::complain("warning", clash));

    let mut options = options::read(&args, distribution)?;
    options::add_system_prompt(&mut options, &args)?;
    let (handover, carried) = args
        .handover
        .as_deref()
        .map(launch::read_handover)
        .transpose()?
        .unzip();
    let (is_first, agent_dir) = (handover.is_none(), options.agent_dir.clone());
    let looks_around = is_first && !args.no_extensions;
    let lacks_project = cfg_select! {
        feature = "builder" => { looks_around && !is_sealed && builder::has_left_out_project(&options)? }
        _ => { false }
    };
    options.handover = handover;
    let builder = Builder::new(registry).configure(|all| *all = options);
    #[cfg(feature = "builder")]
    let builder = if is_sealed {
        builder
    } else {
        builder::attach(builder, &args, successor.clone())
    };
    let carried = carried.unwrap_or_default();
    let launch = Launch {
        builder,
        successor: successor.clone(),
        carried,
        looks_around,
        is_sealed,
        lacks_project,
    };

    if let Some(Command::Ext(ExtCommand::Call { tool, arguments })) = &args.command {
        return block_on(|signals| ext::call(launch, tool, arguments, stdout, signals));
    }
    if let Some(Command::Auth(command)) = &args.command {
        // Without a watch on signals, Ctrl+C ends a wait for input.
        return tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?
            .block_on(auth::run(launch, command, &args, stdout));
    }
    if let Some(search) = &args.list_models {
        return block_on(|_| list_models::run(launch, search, stdout));
    }
    if args.mode == Some(OutputMode::Rpc) {
        ensure!(
            args.messages.is_empty(),
            "in RPC mode, prompts and files come through the `prompt` command"
        );
        return block_on(|signals| rpc::serve(launch, stdout, signals));
    }
    let prompts = if is_first {
        inputs::prompts(&args.messages)?
    } else {
        launch.carried.prompts.iter().map(Prompt::from).collect()
    };
    if !args.print && args.mode.is_none() && std::io::stdin().is_terminal() && stdout.is_terminal()
    {
        let (program, keymap) = (
            (distribution.name, distribution.version),
            tui::Keymap::load(agent_dir.as_deref())?,
        );
        let opening = tui::Opening {
            program,
            prompts,
            resume: args.resume && is_first,
            theme: args.use_theme,
            keymap,
        };
        return block_on(|signals| tui::run(launch, opening, stdout, signals));
    }
    ensure!(
        !args.resume,
        "`--resume` needs a terminal: use `--continue` or `--session`"
    );
    ensure!(
        !(prompts.is_empty() && is_first),
        "there is no prompt: give one as an argument or on standard input"
    );
    block_on(|signals| {
        print::run(
            launch,
            prompts,
            args.mode == Some(OutputMode::Json),
            stdout,
            signals,
        )
    })
}

/// One thread runs the agent: its work is waiting, and what blocks goes to other threads.
fn block_on<F: Future<Output = Result<ExitCode>>>(
    front_end: impl FnOnce(Signals) -> F,
) -> Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let status = runtime.block_on(front_end(Signals::watch()?));
    // Long enough for a file that is being written, and not for a tool that hangs.
    runtime.shutdown_timeout(std::time::Duration::from_secs(1));
    pi::process::clean_up();
    status
}

fn export(file: &Path, to: Option<&String>, stdout: &mut File) -> Result<ExitCode> {
    let session = Session::read(file)?;
    let page = crate::export_html(&session, Path::new(""), to.map(Path::new))?;
    session
        .take_warnings()
        .iter()
        .for_each(|warning| console::complain("warning", warning));
    console::print(stdout, &page.to_string_lossy()).map(|()| ExitCode::SUCCESS)
}
