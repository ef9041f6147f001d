//! Extensions from git.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use tempfile::TempDir;

use super::cache::{Cache, touch};
use crate::discovery::Source;

pub async fn git(folder: &Path, arguments: &[&str]) -> Result<String> {
    let mut command = super::environment::command("git");
    command.current_dir(folder).args(arguments);
    // Inside a git hook these are set, and would point git at the user's own repository.
    for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
        command.env_remove(variable);
    }
    let output = pi::process::output(command).await?;
    ensure!(
        output.status.success(),
        "{}",
        pi::text::decode(&output.stderr).trim()
    );
    Ok(pi::text::decode(&output.stdout).trim().into())
}

/// A clone in a temporary folder.
struct Fetched {
    folder: TempDir,
    commit: String,
}

impl Fetched {
    /// Moves the clone to `destination`, unless there is one already.
    fn keep(self, destination: &Path) -> Result<()> {
        if !destination.exists() {
            std::fs::create_dir_all(destination.parent().unwrap_or(destination))?;
            std::fs::rename(self.folder.path(), destination)?;
        }
        Ok(())
    }
}

async fn fetch(url: &str, revision: Option<&str>, cache: &Cache) -> Result<Fetched> {
    let folder = tempfile::tempdir_in(cache.neutral_folder())?;
    let commit = clone_into(folder.path(), url, revision.unwrap_or("HEAD"))
        .await
        .with_context(|| format!("cannot fetch {url}"))?;
    // The URL is not logged, because it may contain a token.
    tracing::debug!(commit, "fetched an extension from git");
    Ok(Fetched { folder, commit })
}

/// Clones a revision with its submodules, and returns its commit.
async fn clone_into(folder: &Path, url: &str, revision: &str) -> Result<String> {
    ensure!(!revision.starts_with('-'), "that is no revision");
    git(folder, &["clone", "--quiet", "--", url, "."]).await?;
    git(folder, &["checkout", "--quiet", revision, "--"]).await?;
    let update_submodules = ["submodule", "--quiet", "update", "--init", "--recursive"];
    git(folder, &update_submodules).await?;
    git(folder, &["rev-parse", "HEAD"]).await
}

/// Splits a pinned revision, `NAME:COMMIT`, into the branch or tag that it follows and the commit
/// that it stays at until an update. No name in git has a colon.
pub fn split_revision(revision: &str) -> (Option<&str>, &str) {
    match revision.split_once(':') {
        Some((name, commit)) => (Some(name), commit),
        None => (None, revision),
    }
}

/// Pins a git source to the commit that its revision stands for now. Any other source stays as it
/// is.
pub async fn pin(source: Source, cache: &Cache) -> Result<Source> {
    let Source::Git { url, revision } = source else {
        return Ok(source);
    };
    let (followed, given) = split_revision(revision.as_deref().unwrap_or("HEAD"));
    let name = followed.unwrap_or(given);
    let fetched = fetch(&url, Some(name), cache).await?;
    let commit = fetched.commit.clone();
    fetched.keep(&cache.checkout_folder((url.as_str(), Some(commit.as_str()))))?;
    let revision = if commit.starts_with(name) {
        commit
    } else {
        format!("{name}:{commit}")
    };
    Ok(Source::Git {
        url,
        revision: Some(revision),
    })
}

/// Returns the folder with the files of a revision. It is fetched only once, even if it is a
/// branch.
pub async fn checkout(url: &str, revision: Option<&str>, cache: &Cache) -> Result<PathBuf> {
    let revision = revision.map(|revision| split_revision(revision).1);
    let folder = cache.checkout_folder((url, revision));
    if !folder.exists() {
        let fetched = fetch(url, revision, cache).await?;
        fetched.keep(&folder)?;
    }
    touch(&folder);
    Ok(folder)
}
