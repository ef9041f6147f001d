//! `pi install`, `pi remove` and `pi list`.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use pi::config::{PROJECT_DIR, read_json, set_json};
use serde_json::json;

use super::cache::Cache;
use super::progress::Progress;
use super::{compile, git, packages};
use crate::discovery::{self, SETTING, Source};

#[derive(clap::Args)]
pub struct Scope {
    /// Use the project's settings, and not the user's
    #[arg(short, long)]
    pub local: bool,
    /// The folder of the user's settings
    #[arg(long, value_name = "DIR")]
    agent_dir: Option<PathBuf>,
}

impl Scope {
    /// Returns the folder whose `settings.json` is to be changed.
    fn folder(&self) -> Result<PathBuf> {
        if self.local {
            project_folder()
        } else {
            self.user_folder()
        }
    }

    pub fn user_folder(&self) -> Result<PathBuf> {
        let folder = self
            .agent_dir
            .clone()
            .or_else(pi::config::default_agent_dir)
            .context("there is no home folder: pass `--agent-dir`")?;
        Ok(std::path::absolute(folder)?)
    }
}

pub fn project_folder() -> Result<PathBuf> {
    Ok(std::path::absolute(PROJECT_DIR)?)
}

/// Reads the list of installed extensions from the settings in `folder`.
pub fn read_entries(folder: &Path) -> Result<Vec<String>> {
    let file = folder.join("settings.json");
    let settings = read_json(&file)?.unwrap_or_default();
    let Some(list) = settings.get(SETTING) else {
        return Ok(Vec::new());
    };
    serde_json::from_value(list.clone()).with_context(|| format!("{}: `{SETTING}`", file.display()))
}

/// Whether an entry names this source, at whatever revision or version.
fn refers_to(entry: &str, folder: &Path, source: &Source) -> bool {
    let Ok(listed) = Source::parse(entry, folder) else {
        return false;
    };
    match (&listed, source) {
        (Source::Git { url, .. }, Source::Git { url: other, .. }) => url == other,
        (Source::Registry { name, .. }, Source::Registry { name: other, .. }) => name == other,
        _ => listed == *source,
    }
}

/// Whether an entry is what the user means by `text`, which reads as `source`.
pub fn is_called(entry: &str, folder: &Path, text: &str, source: &Source) -> bool {
    entry == text || entry.starts_with(&format!("{text}@")) || refers_to(entry, folder, source)
}

pub async fn install(text: &str, scope: &Scope) -> Result<String> {
    let folder = scope.folder()?;
    let cwd = std::env::current_dir()?;
    if packages::is_package_source(text) {
        return packages::install(text, &folder).await;
    }
    let cache = Cache::open()?;
    let source = git::pin(Source::parse(text, &cwd)?, &cache).await?;
    match &source {
        Source::Path(path) if packages::is_package(path) => {
            return packages::install(text, &folder).await;
        }
        Source::Git { url, revision }
            if packages::is_package(&git::checkout(url, revision.as_deref(), &cache).await?) =>
        {
            let prefix = if url.contains("://") { "" } else { "git:" };
            return packages::install(&format!("{prefix}{}", text.replace('#', "@")), &folder)
                .await;
        }
        _ => {}
    }
    // The extension is built first, because one that does not build would stop every start.
    let extensions = source.clone().expand()?;
    compile::binary(&extensions, &Progress::console()).await?;

    let entry = if scope.local
        && let Source::Path(path) = &source
        && let Ok(relative) = path.strip_prefix(&cwd)
    {
        // The path is relative to `.pi`, so that it still holds in a clone of the project.
        Path::new("..").join(relative).display().to_string()
    } else {
        source.to_string()
    };
    let mut entries = read_entries(&folder)?;
    let installed_at = entries
        .iter()
        .position(|old| refers_to(old, &folder, &source));
    match installed_at {
        Some(index) => entries[index] = entry,
        None => entries.push(entry),
    }
    let file = folder.join("settings.json");
    set_json(&file, &[SETTING], Some(&json!(entries)))?;
    Ok(format!("Installed {source} in {}", file.display()))
}

pub async fn remove(text: &str, scope: &Scope) -> Result<String> {
    let folder = scope.folder()?;
    let file = folder.join("settings.json");
    let removed = packages::remove(text, &folder).await?;
    if !removed.is_empty() {
        return Ok(format!("Removed {}", removed.join(", ")));
    }
    let source = Source::parse(text, &std::env::current_dir()?)?;
    let mut removed = Vec::new();
    let mut kept = Vec::new();
    for entry in read_entries(&folder)? {
        if is_called(&entry, &folder, text, &source) {
            removed.push(entry);
        } else {
            kept.push(entry);
        }
    }
    ensure!(
        !removed.is_empty(),
        "{} does not list {text}: `pi list` shows what is installed",
        file.display()
    );
    set_json(&file, &[SETTING], Some(&json!(kept)))?;
    Ok(format!("Removed {}", removed.join(", ")))
}

pub fn list(scope: &Scope) -> Result<String> {
    let mut text = list_folder(
        "The project's, used once it is trusted:",
        &project_folder()?,
    )?;
    if !scope.local {
        text += &list_folder("The user's:", &scope.user_folder()?)?;
    }
    if text.is_empty() {
        return Ok("No extensions are installed.".into());
    }
    Ok(text)
}

/// Lists the extensions of one folder under a heading. The text is empty if it has none.
fn list_folder(heading: &str, folder: &Path) -> Result<String> {
    let mut lines = String::new();
    for source in discovery::in_folder(&folder.join("extensions"))? {
        lines += &format!("  {source}\n");
    }
    for entry in read_entries(folder)? {
        lines += &format!("  {entry}\n");
    }
    for entry in packages::list(folder)? {
        lines += &format!("  {entry} (package)\n");
    }
    if lines.is_empty() {
        return Ok(lines);
    }
    Ok(format!("{heading}\n{lines}"))
}
