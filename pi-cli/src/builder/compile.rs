//! From a list of extensions to a binary in the cache.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::SystemTime;

use anyhow::{Context as _, Result};

use super::cache::{self, Cache};
use super::cargo::{self, Goal};
use super::generate::{self, Recipe};
use super::progress::Progress;
use super::{crates, environment, stamps};
use crate::discovery::Source;

/// Returns the stock agent with these extensions, from the cache or newly built.
pub async fn binary(sources: &[Source], progress: &Progress) -> Result<PathBuf> {
    let cache = Cache::open()?;
    if let Some(binary) = cache.fresh_binary(sources) {
        return Ok(binary);
    }
    if !cache.prepared_mark().exists() {
        progress
            .note("The first build takes a few minutes. Later ones take seconds, in any project.");
    }
    let _lock = cache.lock(progress).await?;
    // Another process may have built it while this one waited for the lock.
    match cache.fresh_binary(sources) {
        Some(binary) => Ok(binary),
        None => build(sources, Goal::Quick, &cache, progress).await,
    }
}

/// Builds a fully optimised binary, which is used in place of the quick one until a source changes.
pub async fn optimised_binary(sources: &[Source], progress: &Progress) -> Result<PathBuf> {
    let cache = Cache::open()?;
    let _lock = cache.lock(progress).await?;
    build(sources, Goal::Optimised, &cache, progress).await
}

/// The cache must be locked.
async fn build(
    sources: &[Source],
    goal: Goal,
    cache: &Cache,
    progress: &Progress,
) -> Result<PathBuf> {
    let folder = cache.binary_folder(sources);
    let started = SystemTime::now();
    let crates = crates::resolve(sources, cache).await?;
    generate::in_cache(&Recipe::stock(), &crates, &folder, cache, progress).await?;
    let built = cargo::compile(&folder, cache, goal, progress).await?;
    let built = built.context("cargo has built no binary")?;
    let binary = stamps::keep(&folder, &built, &crates, started, cache)?;
    if goal == Goal::Quick {
        std::fs::write(cache.prepared_mark(), "")?;
    }
    cache.trim();
    Ok(binary)
}

/// Looks for the extensions' errors, and builds no agent.
pub async fn check(sources: &[Source], progress: &Progress) -> Result<()> {
    let cache = Cache::open()?;
    let _lock = cache.lock(progress).await?;
    let folder = cache.build_folder(("check", sources));
    let crates = crates::resolve(sources, &cache).await?;
    generate::in_cache(&Recipe::check(), &crates, &folder, &cache, progress).await?;
    cargo::compile(&folder, &cache, Goal::Check, progress).await?;
    Ok(())
}

/// Builds the extensions with the newest versions of their crates, apart from the builds that are
/// in use. Returns the lock file with those versions.
pub async fn try_newest(sources: &[Source], progress: &Progress) -> Result<PathBuf> {
    let cache = Cache::open()?;
    let _lock = cache.lock(progress).await?;
    let folder = cache.build_folder("newest");
    cache::forget_resolution(&folder);
    let crates = crates::resolve(sources, &cache).await?;
    generate::in_cache(&Recipe::stock(), &crates, &folder, &cache, progress).await?;
    cargo::compile(&folder, &cache, Goal::Quick, progress).await?;
    Ok(folder.join("Cargo.lock"))
}

/// Builds all that does not depend on the extensions.
pub async fn prepare() -> Result<String> {
    let cache = Cache::open()?;
    let progress = Progress::console();
    let _lock = cache.lock(&progress).await?;
    if !cache.prepared_mark().exists() {
        let binary = build(&[], Goal::Quick, &cache, &progress).await?;
        // Nobody runs the agent that has no extensions.
        std::fs::remove_file(binary)?;
    }
    Ok("The part that all extensions share is built. An extension now takes seconds.".into())
}

/// Has a process of its own [`prepare`], unless that has been done. Returns what to tell the user.
pub async fn prepare_in_background() -> Result<String> {
    let cache = Cache::open()?;
    if cache.prepared_mark().exists() {
        return Ok(String::new());
    }
    if let Err(error) = cargo::version(&cache).await {
        return Ok(format!("It cannot be built yet: {error:#}."));
    }

    let mut command = environment::command(std::env::current_exe()?).into_std();
    command
        .args(["ext", "prepare"])
        .current_dir(cache.neutral_folder());
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    // Ctrl+C in the user's shell must not reach it.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let id = command.spawn().context("cannot start the build")?.id();
    Ok(format!(
        "The part that all extensions share is being built in the background (process {id}).\n\
         That takes a few minutes, once. `pi ext prepare` shows how far it is."
    ))
}

/// Returns the extensions that a failed build's `error` names as its cause.
pub fn culprits<'a>(error: &anyhow::Error, sources: &'a [Source]) -> Vec<&'a Source> {
    let text = format!("{error:#}");
    let is_named = |source: &&Source| {
        let package = match source {
            Source::Path(path) if !path.is_dir() => crates::crate_name(path),
            _ => source.name(),
        };
        let signs = [
            format!("could not compile `{package}`"),
            format!("package `{package} v"),
            format!("`{}_ext`", package.replace('-', "_")),
            format!("{source}:"),
            format!("{source}{}", std::path::MAIN_SEPARATOR),
        ];
        // The error for this is in the generated `main.rs`, and names no extension.
        let is_undeclared = text.contains("each item must call") && lacks_declaration(source);
        is_undeclared || signs.iter().any(|sign| text.contains(sign))
    };
    sources.iter().filter(is_named).collect()
}

fn lacks_declaration(source: &Source) -> bool {
    let Source::Path(path) = source else {
        return false;
    };
    let file = if path.is_dir() {
        path.join("src/lib.rs")
    } else {
        path.clone()
    };
    std::fs::read_to_string(file)
        .is_ok_and(|code| !code.contains("extension!") && !code.contains("bundle!"))
}
