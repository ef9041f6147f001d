//! `pi dist new` and `pi dist build`.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};

use super::cache::Cache;
use super::cargo::{self, Goal};
use super::generate::{self, Kind, Recipe};
use super::progress::Progress;
use super::{crates, framework, git, scaffold};
use crate::discovery::Source;

/// The features of `pi-cli` that add a front end.
const FRONT_ENDS: [&str; 2] = ["acp", "mcp-server"];

#[derive(clap::Args)]
pub struct Choices {
    /// Extensions to bake in, each a path, `URL[#REVISION]` or `NAME@VERSION`
    #[arg(long, value_name = "SOURCE", num_args = 1..)]
    with: Vec<String>,
    /// Standard extensions to leave out, with their dependencies; also `acp` and `mcp-server`
    #[arg(long, value_name = "NAME", num_args = 1.., value_delimiter = ',')]
    without: Vec<String>,
    /// The only standard extensions to keep
    #[arg(
        long,
        value_name = "NAME",
        num_args = 1..,
        value_delimiter = ',',
        conflicts_with = "without"
    )]
    only: Vec<String>,
    /// Its version
    #[arg(long, default_value = "0.1.0")]
    version: String,
    /// The first line of its help
    #[arg(long, value_name = "TEXT")]
    about: Option<String>,
    /// Settings that hold where the user's say nothing
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// Its system prompt
    #[arg(long, value_name = "TEXT|PATH")]
    system_prompt: Option<String>,
    /// A folder of its own for settings and sessions, such as '~/.acme'
    #[arg(long, value_name = "DIR")]
    config_dir: Option<String>,
}

impl Choices {
    fn recipe(&self, path: &Path) -> Result<Recipe> {
        let (cli_features, standard) = self
            .kept_parts()?
            .into_iter()
            .partition(|name| FRONT_ENDS.contains(&name.as_str()));
        Ok(Recipe {
            standard,
            cli_features,
            main_keys: self.main_keys()?,
            name: scaffold::name_of(path)?,
            version: self.version.clone(),
            kind: Kind::Sealed,
        })
    }

    /// Returns the standard extensions and the front ends that `--without` and `--only` leave in.
    fn kept_parts(&self) -> Result<Vec<String>> {
        let mut standard = framework::standard_features()?;
        standard.extend(FRONT_ENDS.map(String::from));
        for name in self.without.iter().chain(&self.only) {
            ensure!(
                standard.contains(name),
                "`{name}` is no standard extension: they are {}",
                standard.join(", ")
            );
        }
        standard.retain(|name| !self.without.contains(name));
        if !self.only.is_empty() {
            standard.retain(|name| self.only.contains(name));
        }
        Ok(standard)
    }

    fn main_keys(&self) -> Result<Vec<(&'static str, String)>> {
        let mut keys = Vec::new();
        if let Some(about) = &self.about {
            keys.push(("about", about.clone()));
        }
        if let Some(file) = &self.settings {
            let settings = pi::config::read_json(file)?
                .with_context(|| format!("{} is missing or empty", file.display()))?;
            keys.push(("settings", settings.to_string()));
        }
        if let Some(argument) = &self.system_prompt {
            keys.push(("system_prompt", crate::inputs::text_or_file(argument)?));
        }
        if let Some(folder) = &self.config_dir {
            keys.push(("config_dir", folder.clone()));
        }
        Ok(keys)
    }

    /// Returns the sources of `--with`. A git source is fetched anew, so that the distribution does
    /// not get an older commit from the cache.
    async fn sources(&self, cache: &Cache) -> Result<Vec<Source>> {
        let mut sources = Vec::new();
        for text in &self.with {
            let source = Source::parse(text, &std::env::current_dir()?)?;
            let source = git::pin(source, cache).await?;
            sources.extend(source.expand()?);
        }
        Ok(sources)
    }
}

pub async fn new(folder: &Path, choices: Choices) -> Result<String> {
    ensure!(!folder.exists(), "{} exists already", folder.display());
    let recipe = choices.recipe(folder)?;
    let cache = Cache::open()?;
    let folder = std::path::absolute(folder)?;

    let sources = choices.sources(&cache).await?;
    let crates = crates::resolve(&sources, &cache).await?;
    if let Err(error) = generate::standalone(&recipe, &crates, &folder, &cache).await {
        let _ = std::fs::remove_dir_all(&folder);
        return Err(error);
    }
    Ok(format!(
        "Made {}, with copies of its extensions in extensions/ and of the framework in vendor/.\n\
         Commit it, and anyone can `cargo install --locked --git URL {}`.",
        folder.display(),
        recipe.name
    ))
}

pub async fn build(output: &Path, choices: Choices) -> Result<String> {
    let recipe = choices.recipe(output)?;
    let cache = Cache::open()?;
    let progress = Progress::console();
    // The file is made first, so that a folder that cannot be written fails before the long build.
    let absolute = std::path::absolute(output)?;
    let staged = tempfile::NamedTempFile::new_in(absolute.parent().unwrap_or(&absolute))
        .with_context(|| format!("cannot write {}", output.display()))?;

    let _lock = cache.lock(&progress).await?;
    let sources = choices.sources(&cache).await?;
    let crates = crates::resolve(&sources, &cache).await?;
    let folder = cache.build_folder((&recipe.name, &sources));
    generate::in_cache(&recipe, &crates, &folder, &cache, &progress).await?;
    let built = cargo::compile(&folder, &cache, Goal::Optimised, &progress).await?;
    std::fs::copy(built.context("cargo has built no binary")?, &staged)?;
    staged.persist(output)?;
    cache.trim();
    Ok(format!("Wrote {}", output.display()))
}
