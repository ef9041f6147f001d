//! Finds the Rust extensions that the user has asked for outside the binary. It only lists folders,
//! so it is quick.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use pi::config::Config;
use pi::fs::expand_home;

/// The list in `settings.json` that `pi install` manages.
pub const SETTING: &str = "crates";

/// The first line of the manifest that `pi ext link` writes beside single files. That manifest only
/// serves the user's editor, so its folder does not count as a crate.
pub const LINK_MARKER: &str =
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
    /// Parses a path that is relative to `base`, a git `URL[#REVISION]`, or `NAME@VERSION`.
    pub fn parse(text: &str, base: &Path) -> Result<Self> {
        let text = text.trim();
        ensure!(
            !text.is_empty() && !text.starts_with('-'),
            "`{text}` is no path, git URL or NAME@VERSION"
        );

        let is_git_url = text.contains("://") || (text.starts_with("git@") && text.contains(':'));
        if is_git_url {
            let (url, revision) = match text.split_once('#') {
                Some((url, revision)) => (url, Some(revision.into())),
                None => (text, None),
            };
            let url = url.trim_start_matches("git+").into();
            return Ok(Self::Git { url, revision });
        }

        let path = base.join(expand_home(text));
        if let Some((name, version)) = text.split_once('@')
            && is_package_name(name)
            && !path.exists()
        {
            return Ok(Self::Registry {
                name: name.into(),
                version: version.into(),
            });
        }
        Ok(Self::Path(path.canonicalize().unwrap_or(path)))
    }

    /// What the user would call it: its file, folder, repository or crate, without a suffix.
    #[cfg(feature = "builder")]
    pub fn name(&self) -> String {
        let path = match self {
            Self::Path(path) => path,
            Self::Git { url, .. } => Path::new(url),
            Self::Registry { name, .. } => return name.clone(),
        };
        path.file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into()
    }

    /// Returns the extensions in a plain folder. Any other source stands for itself.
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

/// Whether `name` has only the characters that cargo allows in the name of a package.
pub fn is_package_name(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    !name.is_empty() && name.chars().all(is_allowed)
}

pub fn is_rust_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "rs")
}

fn is_extension(path: &Path) -> bool {
    is_rust_file(path) || (path.join("Cargo.toml").is_file() && !is_linked(path))
}

fn has_rust_code(folder: &Path) -> bool {
    let crate_roots = ["lib.rs", "mod.rs", "src/lib.rs"];
    crate_roots.iter().any(|file| folder.join(file).exists())
}

/// Whether the folder's manifest was written by `pi ext link`.
pub fn is_linked(folder: &Path) -> bool {
    match pi::fs::read_text(&folder.join("Cargo.toml")) {
        Ok(Some(manifest)) => manifest.starts_with(LINK_MARKER),
        _ => false,
    }
}

/// Lists the extensions in `folder`. An extension may be a safety gate, so whatever could be one
/// and cannot be used is an error.
pub fn in_folder(folder: &Path) -> Result<Vec<Source>> {
    // `entries` treats a folder that it cannot read as empty, so that error is looked for here.
    if folder.symlink_metadata().is_ok() {
        folder
            .read_dir()
            .with_context(|| format!("cannot look for extensions in {}", folder.display()))?;
    }
    let mut found = Vec::new();
    for path in pi::fs::entries(folder) {
        let is_broken_link = !path.exists();
        if is_extension(&path) || is_broken_link {
            let real_path = path
                .canonicalize()
                .with_context(|| format!("cannot find {}", path.display()))?;
            found.push(Source::Path(real_path));
        } else if has_rust_code(&path) {
            bail!(
                "{} has Rust code and no Cargo.toml, so it cannot be built",
                path.display()
            );
        }
    }
    Ok(found)
}

/// Lists each extension once, in this order: those of the command line, the project's if it is
/// trusted, the user's, and those in the settings. Without a `config`, only the first are listed.
pub fn find(from_command_line: &[PathBuf], config: Option<&Config>) -> Result<Vec<Source>> {
    let mut found = Vec::new();
    for path in from_command_line {
        let path = expand_home(path).canonicalize().unwrap_or(path.clone());
        found.extend(Source::Path(path).expand()?);
    }
    if let Some(config) = config {
        if let Some(folder) = config.project_dir() {
            found.extend(in_folder(&folder.join("extensions"))?);
        }
        if let Some(folder) = config.agent_dir() {
            found.extend(in_folder(&folder.join("extensions"))?);
        }
        found.extend(in_settings(config)?);
    }
    let mut seen = std::collections::HashSet::new();
    found.retain(|source| seen.insert(source.clone()));
    Ok(found)
}

/// Removes the sources that have one of these names or paths.
#[cfg(feature = "builder")]
pub fn leave_out(sources: &mut Vec<Source>, names: &[String]) {
    for name in names {
        let as_path = Path::new(name).canonicalize().map(Source::Path).ok();
        sources.retain(|source| {
            source.name() != name.trim_end_matches(".rs")
                && source.to_string() != *name
                && Some(source) != as_path.as_ref()
        });
    }
}

fn in_settings(config: &Config) -> Result<Vec<Source>> {
    // This fails if the setting is no list, which `lists` would pass over.
    config.get::<Vec<String>>(SETTING)?;

    let mut found = Vec::new();
    for (folder, entry) in config.lists(SETTING) {
        let sources = expand_entry(entry, folder).with_context(|| {
            let file = folder.join("settings.json");
            format!("{entry} in `{SETTING}` of {}", file.display())
        })?;
        found.extend(sources);
    }
    Ok(found)
}

fn expand_entry(entry: &serde_json::Value, folder: &Path) -> Result<Vec<Source>> {
    let text = entry.as_str().context("it is no string")?;
    Source::parse(text, folder)?.expand()
}
