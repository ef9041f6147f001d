//! Upstream Pi's packages, of which we use all but the code. They are where upstream installs them.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use serde_json::Value;

use super::search::Search;
use crate::data::config::{Config, read_json};
use crate::plain::fs::expand_home;

/// Where a package comes from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PackageSource {
    /// `npm:NAME` or `npm:NAME@VERSION`.
    Npm {
        /// The name, with any scope.
        name: String,
        /// A version, a range or a tag.
        version: Option<String>,
    },
    /// `git:HOST/PATH` or a URL, either with an optional `@REVISION`.
    Git {
        /// What git clones.
        url: String,
        /// The host and the path, which are the same however the repository is reached.
        place: PathBuf,
        /// A branch, a tag or a commit.
        revision: Option<String>,
    },
    /// A folder, which is used where it is.
    Local(PathBuf),
}

impl PackageSource {
    /// Reads an entry of `packages`. A relative path starts from `base`.
    pub fn parse(text: &str, base: &Path) -> Result<Self> {
        let text = text.trim();
        if let Some(rest) = text.strip_prefix("npm:") {
            let (name, version) = split_at_sign(rest, 1);
            let is_scoped = name.starts_with('@');
            let parts: Vec<_> = name.trim_start_matches('@').split('/').collect();
            ensure!(
                parts.len() == 1 + usize::from(is_scoped) && parts.into_iter().all(is_plain_name),
                "`{name}` is no name of an npm package"
            );
            return Ok(Self::Npm {
                name: name.into(),
                version,
            });
        }
        if text.starts_with("git:") || text.contains("://") {
            return Self::parse_git(text)
                .with_context(|| format!("`{text}` names no git repository"));
        }
        let path = base.join(expand_home(text));
        Ok(Self::Local(path.canonicalize().unwrap_or(path)))
    }

    fn parse_git(text: &str) -> Option<Self> {
        let address = if text.starts_with("git://") {
            text
        } else {
            text.strip_prefix("git:").unwrap_or(text)
        };
        let (scheme, rest) = address.split_once("://").unwrap_or(("", address));
        // Without a scheme, a colon ends the host, as in `git@example.com:path`.
        let host_end = rest.find(|c| c == '/' || (c == ':' && scheme.is_empty()))?;
        let (location, revision) = split_at_sign(rest, host_end);
        let host = rest[..host_end].rsplit('@').next()?.split(':').next()?;
        let path = location[host_end + 1..]
            .trim_end_matches('/')
            .trim_end_matches(".git");

        let mut place = PathBuf::new();
        for part in [if scheme == "file" { scheme } else { host }]
            .into_iter()
            .chain(path.split('/'))
        {
            place.push(is_plain_name(part).then_some(part)?);
        }
        let url = match scheme {
            "" if rest[host_end..].starts_with(':') => location.into(),
            "" => format!("https://{location}"),
            _ => format!("{scheme}://{location}"),
        };
        let is_option = revision
            .as_ref()
            .is_some_and(|revision| revision.starts_with('-'));
        (!is_option).then_some(Self::Git {
            url,
            place,
            revision,
        })
    }

    /// Its folder, if it is listed in the `settings.json` in `settings_folder`. Two sources with one
    /// folder are the same package.
    pub fn folder(&self, settings_folder: &Path) -> PathBuf {
        match self {
            Self::Npm { name, .. } => settings_folder.join("npm/node_modules").join(name),
            Self::Git { place, .. } => settings_folder.join("git").join(place),
            Self::Local(path) => path.clone(),
        }
    }
}

/// Splits at the first `@` from the byte `start` on.
fn split_at_sign(text: &str, start: usize) -> (&str, Option<String>) {
    match text.match_indices('@').find(|(index, _)| *index >= start) {
        Some((index, _)) => (&text[..index], Some(text[index + 1..].into())),
        None => (text, None),
    }
}

/// Whether it can be neither an option nor a way out of a folder.
fn is_plain_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.starts_with('-') && !name.contains(['\\', ':'])
}

/// An entry of the setting `packages`.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Package {
    /// Its source, as it is written.
    pub name: String,
    /// Where its files are, once it is installed.
    pub folder: PathBuf,
    /// The `pi` of its `package.json`, or null.
    manifest: Value,
    /// The entry, whose lists narrow what is loaded.
    entry: Value,
}

impl Package {
    /// Each package once, with the project's entry before the user's.
    pub(super) fn all(config: &Config, warnings: &mut Vec<String>) -> Vec<Self> {
        let mut packages = Vec::new();
        let mut identities = Vec::new();
        for (folder, entry) in config.lists("packages").into_iter().rev() {
            match Self::read(entry, folder) {
                Ok((identity, package)) if !identities.contains(&identity) => {
                    if !package.folder.exists() {
                        warnings.push(format!("the package {} is not installed: `pi update` installs those from npm and git", package.name));
                    }
                    identities.push(identity);
                    packages.push(package);
                }
                Ok(_) => {}
                Err(error) => {
                    warnings.push(format!("the package {entry} was not loaded: {error:#}"))
                }
            }
        }
        packages
    }

    fn read(entry: &Value, settings_folder: &Path) -> Result<(PathBuf, Self)> {
        let name = entry
            .as_str()
            .or(entry["source"].as_str())
            .context("it has no `source`")?;
        let source = PackageSource::parse(name, settings_folder)?;
        let folder = source.folder(settings_folder);
        let folder = folder.canonicalize().unwrap_or(folder);
        let manifest = read_json(&folder.join("package.json"))?.unwrap_or_default()["pi"].clone();
        Ok((
            source.folder(Path::new("")),
            Self {
                name: name.into(),
                folder,
                manifest,
                entry: entry.clone(),
            },
        ))
    }

    /// Whether it has extensions for upstream Pi that the entry leaves on.
    pub fn has_code(&self) -> bool {
        if self.entry["extensions"]
            .as_array()
            .is_some_and(Vec::is_empty)
        {
            return false;
        }
        if self.manifest.is_object() {
            return !strings(&self.manifest["extensions"]).is_empty();
        }
        self.folder.is_file()
            || ["extensions", "index.ts", "index.js"]
                .iter()
                .any(|name| self.folder.join(name).exists())
    }

    /// `kind` is the usual folder's name, and the key in the manifest and in the entry.
    pub(super) fn search(&self, kind: &str) -> Search {
        let mut search = Search::default();
        search.boundary = Some(self.folder.clone());
        if !self.manifest.is_object() {
            search.add_entry(kind, &self.folder);
        }
        for entry in strings(&self.manifest[kind]) {
            search.add_entry(entry, &self.folder);
        }
        if self.entry[kind].is_array() {
            let entries = strings(&self.entry[kind]);
            let mut filter = Search::default();
            // Without a plain path, the list only changes what the package loads by itself.
            if !entries.is_empty()
                && entries
                    .iter()
                    .all(|entry| entry.starts_with(['!', '+', '-']))
            {
                filter.add_entry(".", &self.folder);
            }
            for entry in entries {
                filter.add_entry(entry, &self.folder);
            }
            search.filter = Some(Box::new(filter));
        }
        search
    }
}

fn strings(list: &Value) -> Vec<&str> {
    list.as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .collect()
}
