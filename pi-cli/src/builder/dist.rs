//! `pi dist new` and `pi dist build`.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};

use super::cache::Cache;
use super::cargo::{self, Progress};
use super::generate::{self, Recipe};
use super::{crates, framework, git, scaffold};
use crate::discovery::Source;

#[derive(clap::Args)]
pub struct Choices {
    /// Extensions to bake in, each a path, `URL[#REVISION]` or `NAME@VERSION`
    #[arg(long, value_name = "SOURCE", num_args = 1..)]
    with: Vec<String>,
    /// Standard extensions to leave out, with their dependencies
    #[arg(long, value_name = "NAME", num_args = 1.., value_delimiter = ',')]
    without: Vec<String>,
    /// The only standard extensions to keep
    #[arg(long, value_name = "NAME", num_args = 1.., value_delimiter = ',', conflicts_with = "without")]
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
        let mut standard = framework::standard_features()?;
        for name in self.without.iter().chain(&self.only) {
            ensure!(
                standard.contains(name),
                "`{name}` is no standard extension: they are {}",
                standard.join(", ")
            );
        }
        standard.retain(|name| {
            !self.without.contains(name) && (self.only.is_empty() || self.only.contains(name))
        });
        let read = |file: &PathBuf| {
            pi::config::read_json(file)?
                .with_context(|| format!("{} is missing or empty", file.display()))
        };
        let texts = [
            ("about", self.about.clone()),
            (
                "settings",
                self.settings
                    .as_ref()
                    .map(read)
                    .transpose()?
                    .map(|settings| settings.to_string()),
            ),
            (
                "system_prompt",
                self.system_prompt
                    .as_deref()
                    .map(crate::inputs::text_or_file)
                    .transpose()?,
            ),
            ("config_dir", self.config_dir.clone()),
        ];
        let texts = texts
            .into_iter()
            .filter_map(|(key, text)| Some((key, text?)))
            .collect();
        Ok(Recipe {
            name: scaffold::name_of(path)?,
            version: self.version.clone(),
            standard,
            texts,
            is_stock: false,
        })
    }

    /// A git source is taken as it is now, and not as the cache last saw it.
    async fn sources(&self, cache: &Cache) -> Result<Vec<Source>> {
        let mut sources = Vec::new();
        for text in &self.with {
            sources.extend(
                git::pinned(Source::parse(text, &std::env::current_dir()?)?, cache)
                    .await?
                    .expand()?,
            );
        }
        Ok(sources)
    }
}

pub async fn new(folder: &Path, choices: Choices) -> Result<String> {
    ensure!(!folder.exists(), "{} exists already", folder.display());
    let (recipe, cache, folder) = (
        choices.recipe(folder)?,
        Cache::open()?,
        std::path::absolute(folder)?,
    );
    let _lock = cache.lock(&Progress::Terminal).await?;
    let crates = crates::resolve(&choices.sources(&cache).await?, &cache).await?;
    generate::standalone(&recipe, &crates, &folder, &cache)
        .await
        .inspect_err(|_| drop(std::fs::remove_dir_all(&folder)))?;
    Ok(format!(
        "Made {}, with copies of its extensions in extensions/ and of the framework in vendor/.\n\
         Commit it, and anyone can `cargo install --locked --git URL {}`.",
        folder.display(),
        recipe.name
    ))
}

pub async fn build(output: &Path, choices: Choices) -> Result<String> {
    let (recipe, cache, progress) = (choices.recipe(output)?, Cache::open()?, Progress::Terminal);
    let place = std::path::absolute(output)?;
    let staged = tempfile::NamedTempFile::new_in(place.parent().unwrap_or(&place))
        .with_context(|| format!("cannot write {}", output.display()))?;
    let _lock = cache.lock(&progress).await?;
    let sources = choices.sources(&cache).await?;
    let folder = cache.build_folder((&recipe.name, &sources));
    generate::in_cache(
        &recipe,
        &crates::resolve(&sources, &cache).await?,
        &folder,
        &cache,
        &progress,
    )
    .await?;
    std::fs::copy(
        cargo::build(&folder, &cache, "release", &progress).await?,
        &staged,
    )?;
    staged.persist(output)?;
    cache.trim();
    Ok(format!("Wrote {}", output.display()))
}
