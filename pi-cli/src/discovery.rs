//! Finds the Rust extensions that the user has asked for outside the binary. It only lists folders,
//! so it is quick.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use pi::config::Config;
use pi::fs::expand_home;

/// The list in `settings.json` that `pi install` manages.
pub const SETTING: &str = "crates";

/// The first line of a manifest that only serves the editor, beside single files. Its folder is no
/// crate.
pub const LINK_MARK: &str =
    "# Written by `pi ext link` for rust-analyzer. `pi` does not read it.\n";

/// Where an extension, or a workspace of them, comes from.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Source {
    /// A `.rs` file, or a folder with a `Cargo.toml`.
    Path(PathBuf),
    Git {
        url: String,
        revision: Option<String>,
    },
    Registry {
        name: String,
        version: String,
    },
}

impl Source {
    /// Reads a path from `base`, `URL[#REVISION]` or `NAME@VERSION`.
    pub fn parse(text: &str, base: &Path) -> Result<Self> {
        let (text, path) = (text.trim(), base.join(expand_home(text.trim())));
        let is_name = |name: &str| {
            !name.is_empty()
                && name
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        };
        ensure!(
            !text.is_empty() && !text.starts_with('-'),
            "`{text}` is no path, git URL or NAME@VERSION"
        );
        if text.contains("://") || (text.starts_with("git@") && text.contains(':')) {
            let (url, revision) = text
                .split_once('#')
                .map_or((text, None), |(url, revision)| (url, Some(revision.into())));
            return Ok(Self::Git {
                url: url.trim_start_matches("git+").into(),
                revision,
            });
        }
        match text.split_once('@') {
            Some((name, version)) if is_name(name) && !path.exists() => Ok(Self::Registry {
                name: name.into(),
                version: version.into(),
            }),
            _ => Ok(Self::Path(path.canonicalize().unwrap_or(path))),
        }
    }

    /// Itself, or if it is a plain folder, the extensions in that.
    pub fn expand(self) -> Result<Vec<Self>> {
        let Self::Path(path) = &self else {
            return Ok(vec![self]);
        };
        ensure!(path.exists(), "the extension {self} does not exist");
        let found = if is_extension(path) {
            vec![self.clone()]
        } else {
            in_folder(path)?
        };
        ensure!(
            !found.is_empty(),
            "{self} is no extension: that is a `.rs` file or a folder with a Cargo.toml"
        );
        Ok(found)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => path.display().fmt(f),
            Self::Git {
                url,
                revision: Some(revision),
            } => write!(f, "{url}#{revision}"),
            Self::Git {
                url,
                revision: None,
            } => f.write_str(url),
            Self::Registry { name, version } => write!(f, "{name}@{version}"),
        }
    }
}

fn is_extension(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "rs")
        || (path.join("Cargo.toml").is_file() && !is_linked(path))
}

pub fn is_linked(folder: &Path) -> bool {
    pi::fs::read_text(&folder.join("Cargo.toml"))
        .is_ok_and(|text| text.is_some_and(|text| text.starts_with(LINK_MARK)))
}

pub fn in_folder(folder: &Path) -> Result<Vec<Source>> {
    if folder.symlink_metadata().is_ok() {
        folder
            .read_dir()
            .with_context(|| format!("cannot look for extensions in {}", folder.display()))?;
    }
    let mut found = Vec::new();
    for path in pi::fs::entries(folder) {
        // A link that leads nowhere may have been one.
        if is_extension(&path) || !path.exists() {
            found.push(Source::Path(
                path.canonicalize()
                    .with_context(|| format!("cannot find {}", path.display()))?,
            ));
        } else if ["lib.rs", "mod.rs", "src/lib.rs"]
            .iter()
            .any(|file| path.join(file).exists())
        {
            bail!(
                "{} has Rust code and no Cargo.toml, so it cannot be built",
                path.display()
            );
        }
    }
    Ok(found)
}

/// The command line's, the project's if it is trusted, the user's, and those in the settings. Each
/// comes once.
pub fn find(given: &[PathBuf], config: Option<&Config>) -> Result<Vec<Source>> {
    let mut found = Vec::new();
    for path in given {
        found.extend(
            Source::Path(
                expand_home(path)
                    .canonicalize()
                    .unwrap_or_else(|_| path.clone()),
            )
            .expand()?,
        );
    }
    if let Some(config) = config {
        for folder in config
            .project_dir()
            .into_iter()
            .chain(config.agent_dir().map(Into::into))
        {
            found.extend(in_folder(&folder.join("extensions"))?);
        }
        config.get::<Vec<String>>(SETTING)?;
        for (folder, entry) in config.lists(SETTING) {
            let sources = entry
                .as_str()
                .context("it is no string")
                .and_then(|text| Source::parse(text, folder)?.expand());
            found.extend(sources.with_context(|| {
                format!(
                    "{entry} in `{SETTING}` of {}",
                    folder.join("settings.json").display()
                )
            })?);
        }
    }
    let mut seen = std::collections::HashSet::new();
    found.retain(|source| seen.insert(source.clone()));
    Ok(found)
}
