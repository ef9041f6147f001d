//! Finds the crates that sources stand for, and what their manifests say.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::cache::Cache;
use super::{cargo, framework, git};
use crate::discovery::Source;

/// A package, as `cargo metadata` describes it: with all that it inherits from its workspace filled
/// in.
#[derive(Clone, Deserialize)]
pub struct Package {
    pub name: String,
    pub version: String,
    pub edition: String,
    /// For a single file, that file.
    pub manifest_path: PathBuf,
    pub targets: Vec<Target>,
    pub dependencies: Vec<Dependency>,
    pub features: BTreeMap<String, Vec<String>>,
    pub links: Option<String>,
}

#[derive(Clone, Deserialize)]
pub struct Target {
    pub name: String,
    pub kind: Vec<String>,
    pub src_path: PathBuf,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Dependency {
    pub name: String,
    pub rename: Option<String>,
    pub req: String,
    pub source: Option<String>,
    pub registry: Option<String>,
    pub path: Option<PathBuf>,
    /// `dev` or `build`.
    pub kind: Option<String>,
    pub target: Option<String>,
    pub optional: bool,
    pub uses_default_features: bool,
    pub features: Vec<String>,
}

#[derive(Deserialize)]
struct Workspace {
    packages: Vec<Package>,
    workspace_root: PathBuf,
    metadata: Value,
}

impl Package {
    pub fn target(&self, kinds: &[&str]) -> Option<&Target> {
        self.targets.iter().find(|target| {
            target
                .kind
                .iter()
                .any(|kind| kinds.contains(&kind.as_str()))
        })
    }

    pub fn library(&self) -> Result<&Target> {
        self.target(&["lib", "rlib", "proc-macro"])
            .with_context(|| format!("{} has no library", self.manifest_path.display()))
    }

    /// `None` for a single file.
    pub fn folder(&self) -> Option<&Path> {
        self.manifest_path
            .parent()
            .filter(|_| self.manifest_path.ends_with("Cargo.toml"))
    }
}

/// One item of a distribution's list.
pub enum Listed {
    /// The place in `Crates::local`.
    Local(usize),
    Registry {
        name: String,
        version: String,
    },
}

#[derive(Default)]
pub struct Crates {
    pub listed: Vec<Listed>,
    /// The extensions that are on this machine, and the crates that they name by path.
    pub local: Vec<Package>,
    /// The files that all this was read from.
    pub manifests: Vec<PathBuf>,
}

pub async fn resolve(sources: &[Source], cache: &Cache) -> Result<Crates> {
    let mut crates = Crates::default();
    for source in sources {
        let path = match source {
            Source::Path(path) => path.clone(),
            Source::Git { url, revision } => git::checkout(url, revision.as_deref(), cache).await?,
            Source::Registry { name, version } => {
                crates.listed.push(Listed::Registry {
                    name: name.clone(),
                    version: version.clone(),
                });
                continue;
            }
        };
        let packages = if path.is_dir() {
            crates.extensions_in(&path, cache).await?
        } else {
            vec![single_file(&path)?]
        };
        for package in packages {
            if crates.find(&package.manifest_path).is_none() {
                crates.listed.push(Listed::Local(crates.local.len()));
                crates.local.push(package);
            }
        }
    }
    crates.add_helpers(cache).await?;
    Ok(crates)
}

/// A name that cargo and rustc take.
pub fn crate_name(file: &Path) -> String {
    let name = file
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) && name != "pi" {
        name
    } else {
        format!("ext_{name}")
    }
}

fn single_file(path: &Path) -> Result<Package> {
    let (name, core) = (
        crate_name(path),
        json!({ "name": "pi-core", "uses_default_features": true }),
    );
    let path = path
        .to_str()
        .context("an extension's path must be Unicode")?;
    let target = json!({ "name": name, "kind": ["lib"], "src_path": path });
    Ok(serde_json::from_value(json!({
        "name": name, "version": "0.0.0", "edition": "2024", "manifest_path": path,
        "targets": [target], "dependencies": [core], "features": {},
    }))?)
}

impl Crates {
    pub fn find(&self, manifest: &Path) -> Option<usize> {
        self.local
            .iter()
            .position(|package| package.manifest_path == manifest)
    }

    async fn read(&mut self, folder: &Path, cache: &Cache) -> Result<Workspace> {
        let (arguments, manifest) = (
            ["metadata", "--no-deps", "--format-version=1"],
            folder.join("Cargo.toml"),
        );
        let workspace: Workspace = serde_json::from_slice(
            &cargo::query(cache.neutral_folder(), &arguments, &manifest).await?,
        )?;
        self.manifests
            .extend([manifest, workspace.workspace_root.join("Cargo.toml")]);
        Ok(workspace)
    }

    /// The crates that the folder's workspace lists, or the folder's own.
    async fn extensions_in(&mut self, folder: &Path, cache: &Cache) -> Result<Vec<Package>> {
        let workspace = self.read(folder, cache).await?;
        let listed = workspace.metadata["pi"]["extensions"]
            .as_array()
            .filter(|_| workspace.workspace_root == folder);
        let advice =
            "list the folders of its extensions as `extensions` under `[workspace.metadata.pi]`";
        let member = |name: &Value| {
            let manifest = folder
                .join(name.as_str().unwrap_or_default())
                .join("Cargo.toml");
            let found = workspace
                .packages
                .iter()
                .find(|package| package.manifest_path == manifest);
            found.cloned().with_context(|| {
                format!(
                    "{} is no crate of the workspace: {advice}",
                    manifest.display()
                )
            })
        };
        let packages = listed
            .map_or(&[json!("")][..], Vec::as_slice)
            .iter()
            .map(member)
            .collect::<Result<Vec<_>>>()?;
        ensure!(
            !packages.is_empty(),
            "{} has no extensions: {advice}",
            folder.display()
        );
        self.manifests
            .extend(packages.iter().map(|package| package.manifest_path.clone()));
        Ok(packages)
    }

    /// Adds what the crates name by path, because that may name our crates too.
    async fn add_helpers(&mut self, cache: &Cache) -> Result<()> {
        let mut done = 0;
        while let Some(dependencies) = self
            .local
            .get(done)
            .map(|package| package.dependencies.clone())
        {
            let needed = dependencies.into_iter().filter(|one| {
                !framework::CRATES.contains(&&*one.name) && one.kind.as_deref() != Some("dev")
            });
            for folder in needed.filter_map(|dependency| dependency.path) {
                let manifest = folder.join("Cargo.toml");
                if self.find(&manifest).is_none() {
                    let packages = self.read(&folder, cache).await?.packages;
                    self.local.extend(
                        packages
                            .into_iter()
                            .filter(|package| package.manifest_path == manifest),
                    );
                }
            }
            done += 1;
        }
        Ok(())
    }
}
