//! Which binary runs: this one, one from the cache, or one that is built first.

use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::Arc;

use anyhow::{Result, anyhow};
use pi::registry::Registry;

use super::cache::Cache;
use super::progress::Progress;
use super::{ProjectFiles, compile, load_config, trust, waiting, withhold_credentials};
use crate::args::{self, Args, CommandLine};
use crate::discovery::{self, Source};
use crate::executor::block_on;
use crate::launch::{FrontendState, same_command};
use crate::{Discovery, Distribution, console, options};

/// How a start goes on.
pub enum Next {
    ThisBinary,
    Other(Box<Command>),
    /// The user has left while waiting.
    Exit(ExitCode),
}

/// `args` is `None` if the arguments could not be parsed, or ask for help.
pub fn at_start(
    distribution: &Distribution,
    registry: &Arc<Registry>,
    args: Option<&Args>,
) -> Result<Next> {
    if distribution.discovery == Discovery::Sealed {
        return Ok(Next::ThisBinary);
    }
    if let Some(args) = args {
        return Start {
            distribution,
            registry,
            args,
        }
        .next();
    }
    match &CommandLine::new(distribution, registry).parse_leniently() {
        Some(args) => Start {
            distribution,
            registry,
            args,
        }
        .next(),
        None => Ok(Next::ThisBinary),
    }
}

pub struct Start<'a> {
    pub distribution: &'a Distribution,
    pub registry: &'a Arc<Registry>,
    pub args: &'a Args,
}

impl Start<'_> {
    /// Builds in two steps. The first adds the extensions that can be used without asking for
    /// trust. One of those may decide whether to trust the project, so the second step, which asks
    /// and adds the project's extensions, runs in the binary that the first has built.
    fn next(&self) -> Result<Next> {
        let args = self.args;
        if let Some(feature) = crate::frontends::feature_for(args) {
            super::generate::FRONT_END.get_or_init(|| feature);
        }
        if args.version || args.export.is_some() || args.dry_start || args.handover.is_some() {
            return Ok(Next::ThisBinary);
        }
        crate::logging::start(self.distribution, self.registry, Some(args))?;
        let options = options::read(args, self.distribution)?;
        // What a killed agent's command has left in `.pi/extensions` must not be built.
        if let Some(agent_dir) = &options.agent_dir {
            pi::process::recovery::run_all(agent_dir);
        }
        if self.distribution.discovery == Discovery::AtStart {
            let is_trusted = !args.no_extensions && options.known_trust()? == Some(true);
            let next = self.with_extensions(is_trusted, None)?;
            if !matches!(next, Next::ThisBinary) {
                return Ok(next);
            }
        }
        if args.no_extensions || self.only_informs() || !trust::needs_decision(&options)? {
            return Ok(Next::ThisBinary);
        }

        let is_trusted = trust::decide(options, self.registry.clone())?;
        // The answer is passed on, so that the agent does not ask again.
        let answer = format!("--trust-answer={is_trusted}");
        match self.with_extensions(is_trusted, Some(answer.clone()))? {
            Next::ThisBinary => Ok(run(std::env::current_exe()?, Some(answer))),
            next => Ok(next),
        }
    }

    /// Whether the command runs no tool and sends no prompt, and so is not worth a wait.
    fn only_informs(&self) -> bool {
        let is_report = matches!(
            self.args.command,
            Some(args::Command::Auth(_) | args::Command::Doctor | args::Command::Mcp(_))
        );
        is_report || self.args.list_models.is_some() || args::asks_for_help()
    }

    /// Lists the extensions, without those that the user has left out.
    pub fn sources(&self, is_trusted: bool, state: &FrontendState) -> Result<Vec<Source>> {
        let args = self.args;
        let mut config = None;
        if !args.no_extensions {
            let project = if is_trusted {
                ProjectFiles::Read
            } else {
                ProjectFiles::Skip
            };
            config = Some(load_config(
                &options::read(args, self.distribution)?,
                project,
            )?);
        }
        let mut sources = discovery::find(&args.extension, config.as_ref())?;
        discovery::leave_out(&mut sources, &args.without_extension);
        discovery::leave_out(&mut sources, &state.left_out);
        tracing::debug!(count = sources.len(), "looked for extensions to build");
        Ok(sources)
    }

    /// Finds or builds the binary with the extensions, which is to get `flag`.
    fn with_extensions(&self, is_trusted: bool, flag: Option<String>) -> Result<Next> {
        let state = FrontendState::after_wait(self.args)?;
        let sources = match self.sources(is_trusted, &state) {
            Err(error) if self.only_informs() => {
                console::report_warning(&format!("{error:#}"));
                return Ok(Next::ThisBinary);
            }
            found => found?,
        };
        if sources.is_empty() {
            return Ok(Next::ThisBinary);
        }
        if let Some(binary) = Cache::open()?.fresh_binary(&sources) {
            return Ok(run(binary, flag));
        }
        if self.only_informs() {
            console::report_note(
                "your extensions are not built, so their flags and providers are missing here. \
                 `pi ext list` builds them",
            );
            return Ok(Next::ThisBinary);
        }

        withhold_credentials(&options::read(self.args, self.distribution)?, self.registry)?;
        if crate::frontends::will_use_terminal(self.args) {
            return waiting::build_on_screen(self, is_trusted, state, flag);
        }
        match block_on(compile::binary(&sources, &Progress::console())) {
            Ok(binary) => Ok(run(binary, flag)),
            Err(error) => Err(anyhow!("{error:#}\n{}", advice(&error, &sources))),
        }
    }
}

fn run(binary: PathBuf, flag: Option<String>) -> Next {
    Next::Other(Box::new(same_command(&binary, flag)))
}

/// Says how to start although the build has failed.
pub fn advice(error: &anyhow::Error, sources: &[Source]) -> String {
    let mut flags = Vec::new();
    for culprit in compile::culprits(error, sources) {
        let name = culprit.name();
        flags.push(format!(
            "--without-extension {}",
            shlex::try_quote(&name).unwrap_or_default()
        ));
    }
    if flags.is_empty() {
        return "`pi ext doctor` checks the toolchain. To start without extensions, add `--no-extensions`.".into();
    }
    format!("To start without it, add `{}`.", flags.join(" "))
}
