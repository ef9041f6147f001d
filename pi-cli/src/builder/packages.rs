//! Installs upstream Pi's packages where upstream does, so that both programs share them. None of
//! their scripts is run.

use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use pi::config::{read_json, set_json};
use pi::resources::PackageSource;
use serde_json::Value;

use super::git::git;

const SETTING: &str = "packages";

/// Whether a folder has a package's parts, and no Rust.
pub fn is_package(folder: &Path) -> bool {
    let has = |name: &&str| folder.join(name).exists();
    let has_rust = has(&"Cargo.toml")
        || pi::fs::entries(folder)
            .iter()
            .any(|path| crate::discovery::is_rust_file(path));
    !has_rust
        && ["package.json", "skills", "prompts", "themes"]
            .iter()
            .any(has)
}

/// Whether only a package is written like this.
pub fn is_package_source(text: &str) -> bool {
    let has_revision = text.contains("://")
        && text
            .rsplit('/')
            .next()
            .is_some_and(|last| last.contains('@'));
    text.starts_with("npm:")
        || (text.starts_with("git:") && !text.starts_with("git://"))
        || has_revision
}

/// The entries of the settings in `folder`.
fn entries(folder: &Path) -> Result<Vec<Value>> {
    let file = folder.join("settings.json");
    let list: Option<_> = pi::json::typed(&read_json(&file)?.unwrap_or_default()[SETTING], SETTING)
        .with_context(|| file.display().to_string())?;
    Ok(list.unwrap_or_default())
}

fn source_of(entry: &Value) -> &str {
    entry
        .as_str()
        .or(entry["source"].as_str())
        .unwrap_or_default()
}

pub fn list(folder: &Path) -> Result<Vec<String>> {
    Ok(entries(folder)?
        .iter()
        .map(|entry| source_of(entry).into())
        .collect())
}

/// Whether an entry is what the user means by `text`, at whatever version.
fn is_called(entry: &Value, text: &str, folder: &Path) -> bool {
    let place = |text, base| {
        PackageSource::parse(text, base)
            .map(|source| source.folder(folder))
            .ok()
    };
    let listed = place(source_of(entry), folder);
    source_of(entry) == text || (listed.is_some() && listed == place(text, Path::new(".")))
}

pub async fn install(text: &str, folder: &Path) -> Result<String> {
    let source = PackageSource::parse(text, &std::env::current_dir()?)?;
    fetch(&source, folder).await?;
    let written = match &source {
        // A project's own package is named from `.pi`, so that it is also found in a clone.
        PackageSource::Local(path) => match path.strip_prefix(folder.with_file_name("")) {
            Ok(within) if folder.ends_with(pi::config::PROJECT_DIR) => {
                Path::new("..").join(within).display().to_string()
            }
            _ => path.display().to_string(),
        },
        _ => text.into(),
    };
    let mut entries = entries(folder)?;
    match entries
        .iter_mut()
        .find(|entry| is_called(entry, text, folder))
    {
        Some(entry) if entry.is_object() => entry["source"] = written.into(),
        Some(entry) => *entry = written.into(),
        None => entries.push(written.into()),
    }
    let file = folder.join("settings.json");
    set_json(&file, &[SETTING], Some(&entries.into()))?;
    Ok(format!(
        "Installed {text} in {}\nIts skills, prompts and themes are used. Its TypeScript, if it has any, is not.",
        file.display()
    ))
}

/// Returns the entries that were removed. What was fetched for them goes too, but never a local folder.
pub async fn remove(text: &str, folder: &Path) -> Result<Vec<String>> {
    let (removed, kept): (Vec<_>, Vec<_>) = entries(folder)?
        .into_iter()
        .partition(|entry| is_called(entry, text, folder));
    if removed.is_empty() {
        return Ok(Vec::new());
    }
    set_json(
        &folder.join("settings.json"),
        &[SETTING],
        Some(&kept.into()),
    )?;
    for entry in &removed {
        let Ok(source) = PackageSource::parse(source_of(entry), folder) else {
            continue;
        };
        let files = source.folder(folder);
        match source {
            PackageSource::Npm { name, .. } if files.exists() => {
                npm("uninstall", &name, folder).await?
            }
            PackageSource::Git { .. } if files.exists() => std::fs::remove_dir_all(files)?,
            _ => {}
        }
    }
    Ok(removed
        .iter()
        .map(|entry| source_of(entry).into())
        .collect())
}

/// Fetches what is missing or has moved on, and adds a line about each to `report`.
pub async fn update(wanted: Option<&str>, folder: &Path, report: &mut Vec<String>) -> Result<()> {
    for entry in entries(folder)? {
        let text = source_of(&entry);
        if wanted.is_none_or(|wanted| is_called(&entry, wanted, folder)) {
            let source = PackageSource::parse(text, folder)?;
            if !matches!(source, PackageSource::Local(_)) {
                fetch(&source, folder)
                    .await
                    .with_context(|| format!("{text} was not updated"))?;
                report.push(format!("{text} is up to date."));
            }
        }
    }
    Ok(())
}

async fn fetch(source: &PackageSource, folder: &Path) -> Result<()> {
    match source {
        PackageSource::Local(path) => ensure!(path.is_dir(), "{} is no folder", path.display()),
        PackageSource::Npm { name, version } => {
            npm(
                "install",
                &format!("{name}@{}", version.as_deref().unwrap_or("latest")),
                folder,
            )
            .await?
        }
        PackageSource::Git { url, revision, .. } => {
            keep_out_of_git(&folder.join("git"))?;
            let checkout = source.folder(folder);
            if checkout.exists() {
                return check_out(url, revision.as_deref(), &checkout).await;
            }
            // A failure must leave no empty folder, which would count as installed.
            let staging = tempfile::tempdir_in(folder.join("git"))?;
            git(staging.path(), &["clone", "--quiet", "--", url, "."])
                .await
                .with_context(|| format!("cannot fetch {url}"))?;
            if revision.is_some() {
                check_out(url, revision.as_deref(), staging.path()).await?;
            }
            std::fs::create_dir_all(checkout.with_file_name(""))?;
            std::fs::rename(staging.path(), checkout)?;
        }
    }
    Ok(())
}

/// Git refuses where this would overwrite the user's own changes.
async fn check_out(url: &str, revision: Option<&str>, checkout: &Path) -> Result<()> {
    // The package may have made its own hooks the repository's, when upstream Pi installed it.
    let run = async |arguments: &[&str]| {
        git(
            checkout,
            &[&["-c", "core.hooksPath=/dev/null"], arguments].concat(),
        )
        .await
    };
    let revision = revision.unwrap_or("HEAD");
    let is_commit = revision.len() >= 7 && revision.bytes().all(|byte| byte.is_ascii_hexdigit());
    run(&[
        "fetch",
        "--quiet",
        "--",
        url,
        if is_commit { "HEAD" } else { revision },
    ])
    .await?;
    run(&[
        "checkout",
        "--quiet",
        "--detach",
        if is_commit { revision } else { "FETCH_HEAD" },
    ])
    .await?;
    Ok(())
}

async fn npm(action: &str, package: &str, folder: &Path) -> Result<()> {
    let root = folder.join("npm");
    keep_out_of_git(&root)?;
    let mut command = super::environment::command(if cfg!(windows) { "npm.cmd" } else { "npm" });
    command.current_dir(&root).args([action, "--prefix", "."]);
    // As a variable, it also holds for the npm that this one starts for a dependency from git.
    command.env("npm_config_ignore_scripts", "true");
    command.args([
        "--ignore-scripts",
        "--legacy-peer-deps",
        "--no-audit",
        "--no-fund",
        "--no-update-notifier",
        "--",
        package,
    ]);
    let output = pi::process::output(command).await?;
    ensure!(
        output.status.success(),
        "npm has failed: {}",
        pi::text::decode(&output.stderr).trim()
    );
    Ok(())
}

fn keep_out_of_git(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    if !folder.join(".gitignore").exists() {
        std::fs::write(folder.join(".gitignore"), "*\n")?;
    }
    Ok(())
}
