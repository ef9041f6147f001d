//! Makes a distribution that is ready for `cargo build`.

use std::path::Path;

use anyhow::{Result, bail};
use toml_edit::DocumentMut;

use super::cache::Cache;
use super::cargo::{self, Progress};
use super::crates::Crates;
use super::framework::{self, write};
use super::layout::{Layout, VENDORED};

/// What a distribution is, besides its extensions.
pub struct Recipe {
    pub name: String,
    pub version: String,
    /// The features of `pi-extensions`.
    pub standard: Vec<String>,
    /// The other keys of `main!`, each with its text.
    pub texts: Vec<(&'static str, String)>,
    pub is_stock: bool,
}

impl Recipe {
    pub fn stock() -> Self {
        let version = env!("CARGO_PKG_VERSION").into();
        Self {
            name: "pi".into(),
            version,
            standard: vec!["standard".into()],
            texts: Vec::new(),
            is_stock: true,
        }
    }
}

/// A distribution that refers to the extensions' files where they are.
pub async fn in_cache(
    recipe: &Recipe,
    crates: &Crates,
    folder: &Path,
    cache: &Cache,
    progress: &Progress,
) -> Result<()> {
    let layout = Layout {
        crates,
        folder,
        framework: Some(cache.source()),
    };
    let manifests = || {
        layout
            .manifests()
            .map(|path| std::fs::read(path).ok())
            .collect::<Vec<_>>()
    };
    let before = manifests();
    layout.write(recipe)?;
    // To cargo, all of these distributions are one package. Only a newer file tells it that this is
    // another.
    [folder, &folder.join("src/main.rs")]
        .into_iter()
        .for_each(super::cache::touch);
    if manifests() != before || !folder.join("Cargo.lock").exists() {
        progress.tell("resolving the extensions' dependencies");
        lock(folder, cache)
            .await
            .inspect_err(|_| drop(std::fs::remove_file(folder.join("Cargo.lock"))))?;
    }
    Ok(())
}

/// A distribution with copies of the extensions and of our crates, which builds anywhere.
pub async fn standalone(
    recipe: &Recipe,
    crates: &Crates,
    folder: &Path,
    cache: &Cache,
) -> Result<()> {
    Layout {
        crates,
        folder,
        framework: None,
    }
    .write(recipe)?;
    framework::write_to(&folder.join(VENDORED))?;
    write(&folder.join(".gitignore"), "/target\n")?;
    lock(folder, cache).await
}

/// Starts from the versions that this binary was built with. A crate from a registry or from git
/// may still bring in one with the name of ours, and that must not be built.
async fn lock(folder: &Path, cache: &Cache) -> Result<()> {
    let file = folder.join("Cargo.lock");
    if !file.exists() {
        write(&file, framework::file("Cargo.lock"))?;
    }
    let resolved = cargo::query(
        cache.neutral_folder(),
        &["update", "--workspace"],
        &folder.join("Cargo.toml"),
    )
    .await;
    let advice = "A crate that the extensions depend on names it. Add that crate by its path or its own git URL instead";
    if let Err(error) = resolved {
        let is_second_copy = format!("{error:#}").contains("pi-core-registry");
        return Err(if is_second_copy {
            error.context(format!("a second copy of pi-core cannot be used. {advice}"))
        } else {
            error
        });
    }
    let lock: DocumentMut = std::fs::read_to_string(file)?.parse()?;
    for package in lock["package"].as_array_of_tables().into_iter().flatten() {
        if let (Some(name), Some(source)) = (
            package["name"]
                .as_str()
                .filter(|name| framework::CRATES.contains(name)),
            package.get("source"),
        ) {
            bail!(
                "the `{name}` from {} is not this program's. {advice}",
                source.as_str().unwrap_or_default()
            );
        }
    }
    Ok(())
}
