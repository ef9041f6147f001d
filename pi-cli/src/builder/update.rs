//! `pi update` and `pi ext optimise`, which build the extensions that a start in this folder would
//! use.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use pi::agent::Options;
use pi::config::set_json;
use serde_json::json;

use super::cache::Cache;
use super::install::{self, Scope};
use super::progress::Progress;
use super::{ProjectFiles, compile, git, load_config, trust};
use crate::discovery::{self, SETTING, Source};

#[derive(clap::Args)]
pub struct Place {
    #[command(flatten)]
    scope: Scope,
    /// Trust this project
    #[arg(short, long)]
    approve: bool,
}

impl Place {
    fn options(&self) -> Result<Options> {
        let agent_dir = self.scope.user_folder()?;
        // A killed agent's command may have changed the project's `.pi`.
        pi::process::recovery::run_all(&agent_dir);
        let mut options = Options::default();
        options.agent_dir = Some(agent_dir);
        if self.approve {
            options.trust = Some(true);
        }
        Ok(options)
    }

    fn is_trusted(&self) -> Result<bool> {
        Ok(self.options()?.known_trust()? == Some(true))
    }

    fn sources(&self, given: &[PathBuf]) -> Result<Vec<Source>> {
        let project = if self.is_trusted()? {
            ProjectFiles::Read
        } else {
            ProjectFiles::Skip
        };
        discovery::find(given, Some(&load_config(&self.options()?, project)?))
    }

    fn warn_if_untrusted(&self, progress: &Progress) -> Result<()> {
        if trust::needs_decision(&self.options()?)? {
            progress.note("this project is not trusted, so its extensions are left out. `--approve` trusts it");
        }
        Ok(())
    }
}

pub async fn optimise(given: &[PathBuf], place: &Place) -> Result<String> {
    let progress = Progress::console();
    place.warn_if_untrusted(&progress)?;
    let sources = place.sources(given)?;
    ensure!(
        !sources.is_empty(),
        "there are no extensions, and `pi` itself is optimised already"
    );
    compile::optimised_binary(&sources, &progress).await?;
    Ok("Built. With these extensions, `pi` runs fully optimised until one of them changes.".into())
}

pub async fn update(wanted: Option<&str>, place: &Place) -> Result<String> {
    let progress = Progress::console();
    place.warn_if_untrusted(&progress)?;
    let mut folders = Vec::new();
    if !place.scope.local {
        folders.push(place.scope.user_folder()?);
    }
    if place.is_trusted()? {
        folders.push(install::project_folder()?);
    }

    let mut report = Vec::new();
    for folder in folders {
        super::packages::update(wanted, &folder, &mut report).await?;
        update_folder(&folder, wanted, &mut report, &progress).await?;
    }
    if let Some(wanted) = wanted {
        ensure!(
            !report.is_empty(),
            "{wanted} is not installed from git or a registry: see `pi list`"
        );
    }
    if report.is_empty() {
        report.push("No extension is installed from git or a registry.".into());
    }
    let sources = place.sources(&[])?;
    if !sources.is_empty() {
        compile::binary(&sources, &progress).await?;
    }
    report.push("To update `pi` itself, install it again.".into());
    Ok(report.join("\n"))
}

/// Updates the entries in the settings of `folder`, and adds a line about each to `report`.
async fn update_folder(
    folder: &Path,
    wanted: Option<&str>,
    report: &mut Vec<String>,
    progress: &Progress,
) -> Result<()> {
    let cache = Cache::open()?;
    let mut entries = install::read_entries(folder)?;
    for index in 0..entries.len() {
        let entry = entries[index].clone();
        if let Some(text) = wanted
            && !install::is_called(
                &entry,
                folder,
                text,
                &Source::parse(text, &std::env::current_dir()?)?,
            )
        {
            continue;
        }
        let failure = || format!("{entry} was not updated");
        let old = Source::parse(&entry, folder)?;
        match &old {
            Source::Path(_) => {}
            Source::Registry { name, .. } => {
                let version = update_registry_crate(&old, name, &cache, progress)
                    .await
                    .with_context(failure)?;
                report.push(format!("{entry} is at {version}."));
            }
            Source::Git { url, revision } => {
                let new = git::pin(old.clone(), &cache).await.with_context(failure)?;
                let is_fixed = revision
                    .as_deref()
                    .is_some_and(|revision| git::split_revision(revision).0.is_none());
                if new == old && is_fixed {
                    report.push(format!("{entry} names a commit, and stays. `pi install {url}` follows the default branch."));
                } else if new == old {
                    report.push(format!("{url} is up to date."));
                } else {
                    // A version that does not build would stop every start.
                    compile::binary(std::slice::from_ref(&new), progress)
                        .await
                        .with_context(failure)?;
                    entries[index] = new.to_string();
                    set_json(
                        &folder.join("settings.json"),
                        &[SETTING],
                        Some(&json!(entries)),
                    )?;
                    report.push(format!("Updated {new}."));
                }
            }
        }
    }
    Ok(())
}

/// Builds the newest version that the entry allows, and returns it. Only if that works do the
/// builds with an older one count as out of date.
async fn update_registry_crate(
    source: &Source,
    name: &str,
    cache: &Cache,
    progress: &Progress,
) -> Result<String> {
    let sources = std::slice::from_ref(source);
    let lock_file = compile::try_newest(sources, progress).await?;
    let lock: toml_edit::DocumentMut = std::fs::read_to_string(lock_file)?.parse()?;
    let packages = lock["package"].as_array_of_tables().into_iter().flatten();
    let mut own = packages.filter(|package| package["name"].as_str() == Some(name));
    let version = own.next().and_then(|package| package["version"].as_str());

    let _lock = cache.lock(progress).await?;
    cache.forget_resolutions();
    Ok(version.unwrap_or_default().into())
}
