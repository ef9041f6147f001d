//! Leads from the command line to a subcommand or a front end.

use std::fs::File;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use pi::registry::Registry;
use pi::session::Session;

use crate::args::{Args, Command, CommandLine, ExtCommand};
#[cfg(feature = "builder")]
use crate::builder;
use crate::executor::{block_on, block_on_with_signals};
use crate::frontends::{self, Invocation};
use crate::launch::{Launch, Successor};
use crate::{Discovery, Distribution, auth, console, ext, foreign, list_models, logging, platform};

pub fn run(distribution: &Distribution) -> Result<ExitCode> {
    if let Some(warnings) = pi::process::recovery::run_if_requested() {
        for warning in warnings {
            console::report_warning(&warning);
        }
        return Ok(ExitCode::SUCCESS);
    }
    let registry = load_registry(distribution)?;
    let mut command_line = CommandLine::new(distribution, &registry);
    #[cfg(feature = "builder")]
    if let Some(status) = builder::run_command(distribution, &registry, &mut command_line.command)?
    {
        return Ok(status);
    }
    foreign::refuse_upstream_command()?;

    // An error waits until after the build, because an unknown flag may belong to an extension that
    // this binary lacks.
    let parsed = command_line.parse();
    #[cfg(feature = "builder")]
    match builder::at_start(distribution, &registry, parsed.as_ref().ok())? {
        builder::Next::ThisBinary => {}
        builder::Next::Exit(status) => return Ok(status),
        builder::Next::Other(mut built) => {
            return platform::replace_process(&mut built)
                .context("cannot run the binary that was built");
        }
    }
    let args = parsed.unwrap_or_else(|error| {
        crate::launch::print_unsent_text();
        error.exit()
    });

    let stdout = platform::take_stdout()?;
    let successor = Arc::new(Successor::default());
    let status = dispatch(
        args,
        distribution,
        registry,
        stdout.try_clone()?,
        &successor,
    )?;
    if let Some(mut rebuilt) = successor.command() {
        rebuilt.stdout(stdout);
        return platform::replace_process(&mut rebuilt).context("cannot run the rebuilt binary");
    }
    Ok(status)
}

/// Registers the distribution's extensions, and after them this crate's own.
fn load_registry(distribution: &Distribution) -> Result<Arc<Registry>> {
    let bundles = [
        distribution.extensions,
        pi::extensions![crate::commands],
        #[cfg(feature = "builder")]
        builder::extensions(distribution),
    ];
    let registry = Arc::new(Registry::of_all(&bundles)?);
    // The registry is leaked, because freeing it piece by piece would only delay the exit.
    std::mem::forget(registry.clone());
    Ok(registry)
}

/// Does what the arguments ask for. The cases that need no agent come first.
fn dispatch(
    args: Args,
    distribution: &Distribution,
    registry: Arc<Registry>,
    mut stdout: File,
    successor: &Arc<Successor>,
) -> Result<ExitCode> {
    if args.version {
        console::print(&mut stdout, distribution.version)?;
        return Ok(ExitCode::SUCCESS);
    }
    if args.dry_start {
        if let Some(error) = ext::startup_errors(&registry).pop() {
            bail!(error);
        }
        return Ok(ExitCode::SUCCESS);
    }
    logging::start(distribution, &registry, Some(&args))?;
    if let Some(session_file) = &args.export {
        let page_path = args.messages.first().map(Path::new);
        return export(session_file, page_path, &mut stdout);
    }
    if distribution.discovery == Discovery::Sealed
        && let Some(path) = args.extension.first()
    {
        bail!(
            "cannot add {}: this distribution runs only what was built into it",
            path.display()
        );
    }
    ensure!(
        !args.watch || distribution.discovery != Discovery::Sealed,
        "`--watch` has nothing to do: this distribution runs only what was built into it"
    );
    let launch = Launch::new(&args, distribution, registry.clone(), successor.clone())?;
    if let Some(Command::Ext(ExtCommand::List { json, check })) = args.command {
        let clashes = &args.flag_clashes;
        return block_on(ext::list(
            launch,
            &registry,
            clashes,
            json,
            check,
            &mut stdout,
        ));
    }
    for clash in &args.flag_clashes {
        console::report_warning(clash);
    }

    if let Some(Command::Ext(ExtCommand::Call { tool, arguments })) = &args.command {
        return block_on_with_signals(|signals| {
            ext::call(launch, tool, arguments, stdout, signals)
        });
    }
    if let Some(Command::Doctor) = args.command {
        return block_on(crate::setup::doctor(launch, stdout));
    }
    if let Some(Command::Auth(command)) = &args.command {
        // Signals are not watched here, so that Ctrl+C ends a wait for input.
        return block_on(auth::run(launch, command, &args, stdout));
    }
    if let Some(Command::Mcp(command)) = &args.command {
        return block_on_with_signals(|signals| {
            crate::mcp_servers::run(command, launch, stdout, signals)
        });
    }
    if let Some(search) = &args.list_models {
        return block_on_with_signals(|_| list_models::run(launch, search, stdout));
    }
    frontends::run(Invocation {
        distribution: *distribution,
        args,
        launch,
        stdout,
    })
}

/// Runs `--export`.
fn export(session_file: &Path, page_path: Option<&Path>, stdout: &mut File) -> Result<ExitCode> {
    let session = Session::read(session_file)?;
    let page = crate::export_html(&session, Path::new(""), page_path)?;
    for warning in session.take_warnings() {
        console::report_warning(&warning);
    }
    console::print(stdout, &page.to_string_lossy())?;
    Ok(ExitCode::SUCCESS)
}
