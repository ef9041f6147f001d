//! Building for an agent that is running.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anyhow::{Context as _, Result, ensure};
use pi::Context;
use pi::agent::{Builder, Options};
use pi::config::Config;

use super::cache::Cache;
use super::progress::Progress;
use super::{compile, environment, watch};
use crate::args::Args;
use crate::discovery::{self, Source};
use crate::launch::{Successor, same_command};

/// What the command line says about extensions, which holds for every reload.
struct ExtensionArgs {
    paths: Vec<PathBuf>,
    left_out: Vec<String>,
    discovers_extensions: bool,
}

/// This is global because the `extend` tool needs it, and gets nothing but its context.
static EXTENSION_ARGS: OnceLock<ExtensionArgs> = OnceLock::new();

/// Has reloads rebuild what has changed. The hook returns whether a new binary is to take over.
pub fn attach(mut builder: Builder, args: &Args, successor: Arc<Successor>) -> Builder {
    EXTENSION_ARGS.get_or_init(|| ExtensionArgs {
        paths: args.extension.clone(),
        left_out: args.without_extension.clone(),
        discovers_extensions: !args.no_extensions,
    });
    if args.watch {
        builder = watch::attach(builder, args.handover.is_some());
    }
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

/// Lists the extensions as they are now.
pub fn sources(config: &Config) -> Result<Vec<Source>> {
    let args = EXTENSION_ARGS
        .get()
        .context("this binary builds no extensions")?;
    let searched = if args.discovers_extensions {
        Some(config)
    } else {
        None
    };
    let mut sources = discovery::find(&args.paths, searched)?;
    discovery::leave_out(&mut sources, &args.left_out);
    Ok(sources)
}

/// Whether the running binary has these extensions as they are now, and no others.
pub fn is_in_force(sources: &[Source]) -> Result<bool> {
    let running = std::env::current_exe()?;
    if sources.is_empty() && !Cache::open().is_ok_and(|cache| cache.contains(&running)) {
        return Ok(true);
    }
    Ok(Cache::open()?.fresh_binary(sources) == Some(running))
}

/// Whether this binary has the extensions that `config` leads to, or builds none.
#[cfg(feature = "acp")]
pub fn has_all_extensions(config: &Config) -> Result<bool> {
    Ok(EXTENSION_ARGS.get().is_none() || is_in_force(&sources(config)?)?)
}

fn withhold_credentials(config: &Config, context: &Context) -> Result<()> {
    environment::withhold(context.secrets().withheld_variables());
    environment::withhold(Options::default().withheld_variables(context.registry(), config)?);
    Ok(())
}

/// Looks for errors in the extensions as they are now.
pub async fn check(config: &Config, context: &Context) -> Result<()> {
    let sources = sources(config)?;
    ensure!(
        !sources.is_empty(),
        "there is no extension: put a `.rs` file in .pi/extensions/"
    );
    withhold_credentials(config, context)?;
    compile::check(&sources, &Progress::Status(context.clone())).await
}

/// Builds a binary that has the extensions as they are now, and checks that it starts. Returns
/// `None` if the running binary is up to date.
pub async fn rebuild(config: &Config, context: &Context) -> Result<Option<PathBuf>> {
    let sources = sources(config)?;
    if is_in_force(&sources)? {
        return Ok(None);
    }
    withhold_credentials(config, context)?;
    let binary = compile::binary(&sources, &Progress::Status(context.clone())).await?;

    let dry_start = same_command(&binary, Some("--dry-start".into()));
    let output = pi::process::output(dry_start.into()).await?;
    ensure!(
        output.status.success(),
        "the rebuilt binary does not start: {}",
        pi::text::decode(&output.stderr).trim()
    );
    Ok(Some(binary))
}
