//! Static linking that feels like dropping in a file: `pi` generates a small distribution with the
//! extensions that it finds, has cargo build it, and runs the result in its own place.

mod cache;
mod cargo;
mod cli;
mod crates;
mod dist;
mod environment;
mod framework;
mod generate;
mod git;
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
use pi::config::{Config, PROJECT_DIR};
use pi::registry::Registry;

use self::cache::Cache;
use self::cargo::Progress;
pub use self::cli::run_command;
use self::generate::Recipe;
use crate::args::{Args, Syntax};
use crate::discovery::{self, Source};
use crate::launch::{Successor, same_command};
use crate::{Discovery, Distribution, options};

/// The tool with which the agent extends itself.
pub fn extension(distribution: &Distribution) -> Option<pi::Bundle> {
    (distribution.discovery != Discovery::Sealed).then_some(pi::extensions![tool])
}

/// If there are extensions to add, the command that runs a binary with them.
pub fn at_start(
    distribution: &Distribution,
    registry: &Registry,
    args: Option<&Args>,
) -> Result<Option<Command>> {
    if distribution.discovery != Discovery::AtStart {
        return Ok(None);
    }
    let lenient = args
        .is_none()
        .then(|| Syntax::new(distribution, registry).parse_leniently())
        .flatten();
    let Some(args) = args
        .or(lenient.as_ref())
        .filter(|args| !args.version && args.export.is_none())
    else {
        return Ok(None);
    };
    let (config, answer) = (!args.no_extensions)
        .then(|| trust::config(&options::read(args, distribution)?))
        .transpose()?
        .unzip();
    let (sources, answer) = (
        discovery::find(&args.extension, config.as_ref())?,
        answer.flatten(),
    );
    let binary = match (sources.is_empty(), answer) {
        (true, None) => return Ok(None),
        // This binary again, which then does not ask twice.
        (true, Some(_)) => std::env::current_exe()?,
        (false, _) => match Cache::open()?.built(&sources) {
            Some(binary) => binary,
            None => {
                withhold_credentials(&options::read(args, distribution)?, registry)?;
                block_on(binary(&sources, &Progress::Terminal))?
            }
        },
    };
    Ok(Some(same_command(
        &binary,
        answer.map(|answer| format!("--trust-answer={answer}")),
    )))
}

/// Whether the project has extensions that were not built, because it was not trusted when this
/// process started.
pub fn has_left_out_project(options: &Options) -> Result<bool> {
    Ok(
        trust::has_extensions(&options.working_folder()?.join(PROJECT_DIR))
            && trust::decision(options)? != Some(true),
    )
}

/// For a build that comes before there is an agent. An untrusted project's files only ever add to
/// what is withheld.
fn withhold_credentials(options: &Options, registry: &Registry) -> Result<()> {
    let cwd = options.working_folder()?;
    let load = |with_project| {
        Config::load(
            &cwd,
            options.agent_dir.as_deref(),
            with_project,
            &options.default_settings,
        )
    };
    environment::withhold(options.withheld_variables(registry, &load(false)?)?);
    if let Ok(with_project) = load(true) {
        environment::withhold(options.withheld_variables(registry, &with_project)?);
    }
    Ok(())
}

fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(work)
}

/// The stock agent with these extensions, from the cache or newly built.
async fn binary(sources: &[Source], progress: &Progress) -> Result<PathBuf> {
    let cache = Cache::open()?;
    let _lock = cache.lock(progress).await?;
    if let Some(binary) = cache.built(sources) {
        return Ok(binary);
    }
    let (folder, began) = (cache.build_folder(sources), std::time::SystemTime::now());
    let crates = crates::resolve(sources, &cache).await?;
    generate::in_cache(&Recipe::stock(), &crates, &folder, &cache, progress).await?;
    let built = cargo::build(&folder, &cache, "dev", progress).await?;
    let binary = stamps::keep(&folder, &built, &crates, began, &cache)?;
    cache.trim();
    Ok(binary)
}

/// What the command line says about extensions, which holds for every reload.
struct Wanted {
    given: Vec<PathBuf>,
    discovers: bool,
}

/// The tool has no other way to it, and a process has one command line.
static WANTED: std::sync::OnceLock<Wanted> = std::sync::OnceLock::new();

/// Has reloads rebuild what has changed.
pub fn attach(builder: Builder, args: &Args, successor: Arc<Successor>) -> Builder {
    WANTED.get_or_init(|| Wanted {
        given: args.extension.clone(),
        discovers: !args.no_extensions,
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

/// A binary that has the extensions as they are now, and starts. `None` if this one is that binary.
async fn rebuild(config: &Config, context: &Context) -> Result<Option<PathBuf>> {
    let wanted = WANTED.get().context("this binary builds no extensions")?;
    let (sources, running) = (
        discovery::find(&wanted.given, wanted.discovers.then_some(config))?,
        std::env::current_exe()?,
    );
    if sources.is_empty() && !Cache::open().is_ok_and(|cache| cache.holds(&running)) {
        return Ok(None);
    }
    environment::withhold(context.secrets().withheld_variables());
    environment::withhold(Options::default().withheld_variables(context.registry(), config)?);
    let binary = binary(&sources, &Progress::Status(context.clone())).await?;
    if binary == running {
        return Ok(None);
    }
    let trial =
        pi::process::output(same_command(&binary, Some("--dry-start".into())).into()).await?;
    ensure!(
        trial.status.success(),
        "the rebuilt binary does not start: {}",
        pi::text::decode(&trial.stderr).trim()
    );
    Ok(Some(binary))
}
