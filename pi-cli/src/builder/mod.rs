//! Builds the extensions that the user has dropped into a folder. They are linked statically: `pi`
//! generates a small distribution with them, has cargo build it, and runs the result in its own
//! place.

mod cache;
mod cargo;
mod cli;
mod crates;
mod dist;
mod doc;
mod environment;
mod framework;
mod generate;
mod git;
mod guide;
mod install;
mod layout;
mod scaffold;
mod stamps;
mod tool;
mod trust;

use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use pi::Context;
use pi::agent::{Builder, Options};
use pi::config::Config;
use pi::registry::Registry;

use self::cache::Cache;
use self::cargo::Progress;
pub use self::cli::run_command;
use self::generate::Recipe;
use crate::args::{Args, CommandLine};
use crate::discovery::{self, Source};
use crate::executor::block_on;
use crate::launch::{Successor, same_command};
use crate::{Discovery, Distribution, options};

/// Returns the builder's own extensions: the tool with which the agent extends itself.
pub fn extensions(distribution: &Distribution) -> pi::Bundle {
    if distribution.discovery == Discovery::Sealed {
        pi::extensions![]
    } else {
        pi::extensions![tool]
    }
}

/// If there are extensions to add, returns the command that runs a binary with them. `args` is
/// `None` if the arguments could not be parsed.
pub fn at_start(
    distribution: &Distribution,
    registry: &Arc<Registry>,
    args: Option<&Args>,
) -> Result<Option<Command>> {
    if distribution.discovery == Discovery::Sealed {
        return Ok(None);
    }
    if let Some(args) = args {
        return command_with_extensions(distribution, registry, args);
    }
    match CommandLine::new(distribution, registry).parse_leniently() {
        Some(args) => command_with_extensions(distribution, registry, &args),
        None => Ok(None),
    }
}

/// Builds in two steps. The first adds the extensions that can be used without asking for trust.
/// One of those may decide whether to trust the project, so the second step, which asks and adds
/// the project's extensions, runs in the binary that the first has built.
fn command_with_extensions(
    distribution: &Distribution,
    registry: &Arc<Registry>,
    args: &Args,
) -> Result<Option<Command>> {
    if args.version || args.export.is_some() || args.dry_start || args.handover.is_some() {
        return Ok(None);
    }
    crate::logging::start(distribution, registry, Some(args))?;
    let options = options::read(args, distribution)?;

    if distribution.discovery == Discovery::AtStart {
        let is_trusted = !args.no_extensions && options.known_trust()? == Some(true);
        if let Some(binary) = binary_for(args, &options, registry, is_trusted)? {
            return Ok(Some(same_command(&binary, None)));
        }
    }
    if args.no_extensions || !trust::needs_decision(&options)? {
        return Ok(None);
    }

    let is_trusted = trust::decide(options::read(args, distribution)?, registry.clone())?;
    let binary = match binary_for(args, &options, registry, is_trusted)? {
        Some(binary) => binary,
        None => std::env::current_exe()?,
    };
    // The answer is passed on, so that the agent does not ask again.
    let answer = format!("--trust-answer={is_trusted}");
    Ok(Some(same_command(&binary, Some(answer))))
}

/// Returns a binary with the extensions that are found, or `None` if there are none.
fn binary_for(
    args: &Args,
    options: &Options,
    registry: &Registry,
    is_trusted: bool,
) -> Result<Option<PathBuf>> {
    let mut config = None;
    if !args.no_extensions {
        let project = if is_trusted {
            ProjectFiles::Read
        } else {
            ProjectFiles::Skip
        };
        config = Some(load_config(options, project)?);
    }
    let sources = discovery::find(&args.extension, config.as_ref())?;
    tracing::debug!(count = sources.len(), "looked for extensions to build");
    if sources.is_empty() {
        return Ok(None);
    }
    if let Some(binary) = Cache::open()?.fresh_binary(&sources) {
        return Ok(Some(binary));
    }
    withhold_credentials(options, registry)?;
    let binary = block_on(build_binary(&sources, &Progress::Terminal))?;
    Ok(Some(binary))
}

/// Whether a configuration includes the project's own files.
#[derive(PartialEq, Eq)]
enum ProjectFiles {
    Read,
    Skip,
}

fn load_config(options: &Options, project: ProjectFiles) -> Result<Config> {
    let with_project = project == ProjectFiles::Read;
    Config::load(
        &options.working_folder()?,
        options.agent_dir.as_deref(),
        with_project,
        &options.default_settings,
    )
}

/// Keeps the credentials that the configuration names from cargo and git, for a build that comes
/// before there is an agent. The project's files are read even if it is not trusted, because they
/// can only add to what is withheld.
fn withhold_credentials(options: &Options, registry: &Registry) -> Result<()> {
    let without_project = load_config(options, ProjectFiles::Skip)?;
    environment::withhold(options.withheld_variables(registry, &without_project)?);
    if let Ok(with_project) = load_config(options, ProjectFiles::Read) {
        environment::withhold(options.withheld_variables(registry, &with_project)?);
    }
    Ok(())
}

/// Returns the stock agent with these extensions, from the cache or newly built.
async fn build_binary(sources: &[Source], progress: &Progress) -> Result<PathBuf> {
    let cache = Cache::open()?;
    let _lock = cache.lock(progress).await?;
    // Another process may have built it while this one waited for the lock.
    if let Some(binary) = cache.fresh_binary(sources) {
        return Ok(binary);
    }
    let folder = cache.build_folder(sources);
    let started = std::time::SystemTime::now();
    let crates = crates::resolve(sources, &cache).await?;
    generate::in_cache(&Recipe::stock(), &crates, &folder, &cache, progress).await?;
    let built = cargo::build(&folder, &cache, "dev", progress).await?;
    let binary = stamps::keep(&folder, &built, &crates, started, &cache)?;
    cache.trim();
    Ok(binary)
}

/// What the command line says about extensions, which holds for every reload.
struct ExtensionArgs {
    paths: Vec<PathBuf>,
    discovers_extensions: bool,
}

/// This is global because the `extend` tool needs it, and gets nothing but its context.
static EXTENSION_ARGS: std::sync::OnceLock<ExtensionArgs> = std::sync::OnceLock::new();

/// Has reloads rebuild what has changed. The hook returns whether a new binary is to take over.
pub fn attach(builder: Builder, args: &Args, successor: Arc<Successor>) -> Builder {
    EXTENSION_ARGS.get_or_init(|| ExtensionArgs {
        paths: args.extension.clone(),
        discovers_extensions: !args.no_extensions,
    });
    builder.on_rebuild(move |config, context| {
        let successor = successor.clone();
        Box::pin(async move {
            let Some(binary) = rebuild(config, &context).await? else {
                return Ok(false);
            };
            *successor.binary.lock() = Some(binary);
            Ok(true)
        })
    })
}

/// Builds a binary that has the extensions as they are now, and checks that it starts. Returns
/// `None` if the running binary is up to date.
async fn rebuild(config: &Config, context: &Context) -> Result<Option<PathBuf>> {
    let args = EXTENSION_ARGS
        .get()
        .context("this binary builds no extensions")?;
    let searched = if args.discovers_extensions {
        Some(config)
    } else {
        None
    };
    let sources = discovery::find(&args.paths, searched)?;
    let running = std::env::current_exe()?;
    // A binary from the cache has extensions, so it is rebuilt also when the last one is removed.
    let runs_from_cache = || Cache::open().is_ok_and(|cache| cache.contains(&running));
    if sources.is_empty() && !runs_from_cache() {
        return Ok(None);
    }

    environment::withhold(context.secrets().withheld_variables());
    environment::withhold(Options::default().withheld_variables(context.registry(), config)?);
    let binary = build_binary(&sources, &Progress::Status(context.clone())).await?;
    if binary == running {
        return Ok(None);
    }

    let dry_start = same_command(&binary, Some("--dry-start".into()));
    let output = pi::process::output(dry_start.into()).await?;
    ensure!(
        output.status.success(),
        "the rebuilt binary does not start: {}",
        pi::text::decode(&output.stderr).trim()
    );
    Ok(Some(binary))
}
