//! `pi install`, `pi remove` and `pi list`.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use pi::config::{PROJECT_DIR, read_json, set_json};
use serde_json::json;

use super::cache::Cache;
use super::cargo::Progress;
use super::git;
use crate::discovery::{self, SETTING, Source};

#[derive(clap::Args)]
pub struct Scope {
    /// Use the project's settings, and not the user's
    #[arg(short, long)]
    local: bool,
    /// The folder of the user's settings
    #[arg(long, value_name = "DIR")]
    agent_dir: Option<PathBuf>,
}

impl Scope {
    fn folder(&self, is_local: bool) -> Result<PathBuf> {
        let users = || {
            self.agent_dir
                .clone()
                .or_else(pi::config::default_agent_dir)
                .context("there is no home folder: pass `--agent-dir`")
        };
        Ok(std::path::absolute(if is_local {
            PROJECT_DIR.into()
        } else {
            users()?
        })?)
    }
}

fn listed(folder: &Path) -> Result<Vec<String>> {
    let file = folder.join("settings.json");
    let list = read_json(&file)?
        .unwrap_or_default()
        .get(SETTING)
        .cloned()
        .unwrap_or(json!([]));
    serde_json::from_value(list).with_context(|| format!("{}: `{SETTING}`", file.display()))
}

/// Whether an entry names this source, at whatever revision or version.
fn names(entry: &str, folder: &Path, source: &Source) -> bool {
    match (Source::parse(entry, folder), source) {
        (Ok(Source::Git { url, .. }), Source::Git { url: other, .. }) => url == *other,
        (Ok(Source::Registry { name, .. }), Source::Registry { name: other, .. }) => name == *other,
        (entry, _) => entry.is_ok_and(|entry| entry == *source),
    }
}

pub async fn install(text: &str, scope: &Scope) -> Result<String> {
    let (folder, cwd) = (scope.folder(scope.local)?, std::env::current_dir()?);
    let source = git::pinned(Source::parse(text, &cwd)?, &Cache::open()?).await?;
    // One that does not build would stop every start.
    super::binary(&source.clone().expand()?, &Progress::Terminal).await?;
    let entry = match &source {
        // The project may be cloned to another place.
        Source::Path(path) if scope.local && path.starts_with(&cwd) => Path::new("..")
            .join(path.strip_prefix(&cwd)?)
            .display()
            .to_string(),
        other => other.to_string(),
    };
    let mut list = listed(&folder)?;
    match list.iter_mut().find(|old| names(old, &folder, &source)) {
        Some(old) => *old = entry,
        None => list.push(entry),
    }
    set_json(
        &folder.join("settings.json"),
        &[SETTING],
        Some(&json!(list)),
    )?;
    Ok(format!(
        "Installed {source} in {}",
        folder.join("settings.json").display()
    ))
}

pub fn remove(text: &str, scope: &Scope) -> Result<String> {
    let (folder, source) = (
        scope.folder(scope.local)?,
        Source::parse(text, &std::env::current_dir()?)?,
    );
    let (mut list, file) = (listed(&folder)?, folder.join("settings.json"));
    let is_meant = |entry: &mut String| {
        entry == text || entry.starts_with(&format!("{text}@")) || names(entry, &folder, &source)
    };
    let removed: Vec<_> = list.extract_if(.., is_meant).collect();
    ensure!(
        !removed.is_empty(),
        "{} does not list {text}: `pi list` shows what is installed",
        file.display()
    );
    set_json(&file, &[SETTING], Some(&json!(list)))?;
    Ok(format!("Removed {}", removed.join(", ")))
}

pub fn list(scope: &Scope) -> Result<String> {
    let mut text = String::new();
    for (is_local, heading) in [
        (true, "The project's, used once it is trusted:"),
        (false, "The user's:"),
    ] {
        let folder = scope.folder(is_local)?;
        let found = discovery::in_folder(&folder.join("extensions"))?;
        let lines: String = found
            .iter()
            .map(Source::to_string)
            .chain(listed(&folder)?)
            .map(|line| format!("  {line}\n"))
            .collect();
        if !lines.is_empty() && (is_local || !scope.local) {
            text += &format!("{heading}\n{lines}");
        }
    }
    Ok(if text.is_empty() {
        "No extensions are installed.".into()
    } else {
        text
    })
}
