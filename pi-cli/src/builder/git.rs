//! Extensions from git.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};

use super::cache::{Cache, touch};
use crate::discovery::Source;

async fn git(folder: &Path, arguments: &[&str]) -> Result<String> {
    let mut command = super::environment::command("git");
    command
        .current_dir(folder)
        .args(arguments)
        .env_remove("GIT_DIR")
        .env_remove("GIT_WORK_TREE")
        .env_remove("GIT_INDEX_FILE");
    let output = pi::process::output(command).await?;
    ensure!(
        output.status.success(),
        "{}",
        pi::text::decode(&output.stderr).trim()
    );
    Ok(pi::text::decode(&output.stdout).trim().into())
}

/// A clone at this revision, and the revision's commit.
async fn clone(
    url: &str,
    revision: Option<&str>,
    cache: &Cache,
) -> Result<(tempfile::TempDir, String)> {
    let folder = tempfile::tempdir_in(cache.neutral_folder())?;
    let fetch = async {
        ensure!(
            revision.is_none_or(|revision| !revision.starts_with('-')),
            "that is no revision"
        );
        git(folder.path(), &["clone", "--quiet", "--", url, "."]).await?;
        git(
            folder.path(),
            &["checkout", "--quiet", revision.unwrap_or("HEAD"), "--"],
        )
        .await?;
        git(
            folder.path(),
            &["submodule", "--quiet", "update", "--init", "--recursive"],
        )
        .await?;
        git(folder.path(), &["rev-parse", "HEAD"]).await
    };
    let commit = fetch.await.with_context(|| format!("cannot fetch {url}"))?;
    Ok((folder, commit))
}

fn keep(clone: tempfile::TempDir, folder: &Path) -> Result<()> {
    if !folder.exists() {
        std::fs::create_dir_all(folder.parent().unwrap_or(folder))?;
        std::fs::rename(clone.path(), folder)?;
    }
    Ok(())
}

/// A git source at the commit that its revision stands for now. Any other stays as it is.
pub async fn pinned(source: Source, cache: &Cache) -> Result<Source> {
    let Source::Git { url, revision } = source else {
        return Ok(source);
    };
    let (clone, commit) = clone(&url, revision.as_deref(), cache).await?;
    keep(
        clone,
        &cache.checkout_folder((url.as_str(), Some(commit.as_str()))),
    )?;
    Ok(Source::Git {
        url,
        revision: Some(commit),
    })
}

/// The files of a revision. It is fetched only once, even if it is a branch.
pub async fn checkout(url: &str, revision: Option<&str>, cache: &Cache) -> Result<PathBuf> {
    let folder = cache.checkout_folder((url, revision));
    if !folder.exists() {
        keep(clone(url, revision, cache).await?.0, &folder)?;
    }
    touch(&folder);
    Ok(folder)
}
