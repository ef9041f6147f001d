//! Makes a distribution that is ready for `cargo build`.

use std::path::Path;

use anyhow::{Result, bail};
use toml_edit::DocumentMut;

use super::cache::{Cache, touch};
use super::cargo;
use super::crates::Crates;
use super::framework::{self, write};
use super::layout::{Layout, Linkage, VENDORED};
use super::progress::Progress;

/// The feature of `pi-cli` that this process's front end needs. Only those who use one pay for its build.
pub static FRONT_END: std::sync::OnceLock<&str> = std::sync::OnceLock::new();

/// What a distribution is, besides its extensions.
pub struct Recipe {
    pub name: String,
    pub version: String,
    /// The features of `pi-extensions`.
    pub standard: Vec<String>,
    /// The features of `pi-cli`.
    pub cli_features: Vec<String>,
    /// The other keys of `main!`, each with its text.
    pub main_keys: Vec<(&'static str, String)>,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The stock `pi` with more extensions, which can rebuild itself.
    Stock,
    /// A custom distribution.
    Sealed,
    /// The extensions with `pi-core` alone, which is enough to find their errors.
    Check,
}

impl Recipe {
    pub fn stock() -> Self {
        Self {
            name: "pi".into(),
            version: framework::version().into(),
            // A scaffold's tests ask for the same features, and so find the crate compiled.
            standard: vec!["standard".into(), "base-tools".into()],
            cli_features: ["drop-in"]
                .into_iter()
                .chain(FRONT_END.get().copied())
                .map(String::from)
                .collect(),
            main_keys: Vec::new(),
            kind: Kind::Stock,
        }
    }

    pub fn check() -> Self {
        Self {
            kind: Kind::Check,
            ..Self::stock()
        }
    }
}

/// Writes a distribution that refers to the extensions' files where they are.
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
        linkage: Linkage::InPlace {
            framework: cache.source(),
        },
    };
    let old_manifests = layout.read_manifests();
    layout.write(recipe)?;
    touch(folder);
    // All of these distributions share a target folder and a package name, so cargo takes them for
    // one package. Only a newer file makes it build this one.
    touch(&folder.join("src/main.rs"));

    let lock_file = folder.join("Cargo.lock");
    if layout.read_manifests() != old_manifests || !lock_file.exists() {
        progress.show("Resolving the extensions' dependencies");
        if !lock_file.exists() {
            write(&lock_file, &framework::shared_lock_file())?;
        }
        if let Err(error) = resolve(folder, cache).await {
            // Without a lock file, the next build resolves and checks the dependencies again.
            let _ = std::fs::remove_file(lock_file);
            return Err(error);
        }
    }
    Ok(())
}

/// Writes a distribution with copies of the extensions and of the framework, which builds anywhere.
pub async fn standalone(
    recipe: &Recipe,
    crates: &Crates,
    folder: &Path,
    cache: &Cache,
) -> Result<()> {
    let layout = Layout {
        crates,
        folder,
        linkage: Linkage::Copied,
    };
    layout.write(recipe)?;
    framework::write_plain(&folder.join(VENDORED))?;
    write(&folder.join("Cargo.lock"), framework::file("Cargo.lock"))?;
    write(&folder.join(".gitignore"), "/target\n")?;
    resolve(folder, cache).await
}

/// What to do when a dependency brings in another copy of one of the framework's crates.
const SECOND_COPY_ADVICE: &str = "A crate that the extensions depend on names it. \
    Add that crate by its path or its own git URL instead";

/// Resolves the dependencies, starting from the versions in the lock file.
pub async fn resolve(folder: &Path, cache: &Cache) -> Result<()> {
    let lock_file = folder.join("Cargo.lock");
    let arguments = ["update", "--workspace"];
    let manifest = folder.join("Cargo.toml");
    if let Err(error) = cargo::query(cache.neutral_folder(), &arguments, &manifest).await {
        // This is the `links` key of pi-core, which makes cargo refuse a second copy.
        if format!("{error:#}").contains("pi-core-registry") {
            let summary = format!("a second copy of pi-core cannot be used. {SECOND_COPY_ADVICE}");
            return Err(error.context(summary));
        }
        return Err(error);
    }
    refuse_namesakes(&lock_file)
}

/// Fails if a dependency brings in a crate from a registry or from git that has the name of one of
/// the framework's. That would be somebody else's code, and must not be built.
fn refuse_namesakes(lock_file: &Path) -> Result<()> {
    let lock: DocumentMut = std::fs::read_to_string(lock_file)?.parse()?;
    let Some(packages) = lock["package"].as_array_of_tables() else {
        return Ok(());
    };
    for package in packages {
        let name = package["name"].as_str().unwrap_or_default();
        // Only a crate that is named by path has no source.
        if framework::has_crate(name)
            && let Some(source) = package.get("source")
        {
            let source = source.as_str().unwrap_or_default();
            bail!("the `{name}` from {source} is not this program's. {SECOND_COPY_ADVICE}");
        }
    }
    Ok(())
}
