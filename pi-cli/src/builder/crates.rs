//! Finds the crates that sources stand for, and what their manifests say.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use cargo_metadata::{DependencyKind, Metadata, Package, Target};

use super::cache::Cache;
use super::{cargo, framework, git};
use crate::discovery::Source;

/// A crate whose source is on this machine.
pub enum LocalCrate {
    /// A single `.rs` file, which has no manifest and depends only on `pi-core`.
    File(PathBuf),
    /// A package as `cargo metadata` describes it, with all that it inherits from its workspace
    /// filled in.
    Package(Box<Package>),
}

impl LocalCrate {
    pub fn name(&self) -> String {
        match self {
            Self::File(path) => crate_name(path),
            Self::Package(package) => package.name.to_string(),
        }
    }

    /// Returns the file that identifies the crate: the single file, or the package's manifest.
    fn path(&self) -> &Path {
        match self {
            Self::File(path) => path,
            Self::Package(package) => package.manifest_path.as_std_path(),
        }
    }
}

pub fn package_folder(package: &Package) -> &Path {
    let manifest = package.manifest_path.as_std_path();
    manifest.parent().unwrap_or(manifest)
}

pub fn build_script(package: &Package) -> Option<&Target> {
    package
        .targets
        .iter()
        .find(|target| target.is_custom_build())
}

pub fn library(package: &Package) -> Result<&Target> {
    let is_library =
        |target: &&Target| target.is_lib() || target.is_rlib() || target.is_proc_macro();
    let library = package.targets.iter().find(is_library);
    library.with_context(|| format!("{} has no library", package.manifest_path))
}

/// One extension in a distribution's list.
pub enum Listed {
    /// The index in [`Crates::local`].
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
    pub local: Vec<LocalCrate>,
    /// The files that all this was read from.
    pub manifests: Vec<PathBuf>,
}

pub async fn resolve(sources: &[Source], cache: &Cache) -> Result<Crates> {
    let mut crates = Crates::default();
    for source in sources {
        match source {
            Source::Path(path) => crates.add_path(path, cache).await?,
            Source::Git { url, revision } => {
                let checkout = git::checkout(url, revision.as_deref(), cache).await?;
                crates.add_path(&checkout, cache).await?;
            }
            Source::Registry { name, version } => crates.listed.push(Listed::Registry {
                name: name.clone(),
                version: version.clone(),
            }),
        }
    }
    crates.add_path_dependencies(cache).await?;
    Ok(crates)
}

/// Derives a name that cargo and rustc accept from the name of a single file.
pub fn crate_name(file: &Path) -> String {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let name = stem.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) && name != "pi" {
        name
    } else {
        format!("ext_{name}")
    }
}

impl Crates {
    /// Returns the index of the local crate with this manifest, or of this single file.
    pub fn find(&self, path: &Path) -> Option<usize> {
        self.local.iter().position(|local| local.path() == path)
    }

    /// Lists the extensions at `path`, which is a single file, a package or a workspace.
    async fn add_path(&mut self, path: &Path, cache: &Cache) -> Result<()> {
        if !path.is_dir() {
            ensure!(
                path.to_str().is_some(),
                "an extension's path must be Unicode"
            );
            self.add_extension(LocalCrate::File(path.into()));
            return Ok(());
        }
        let workspace = self.read_workspace(path, cache).await?;
        for package in extension_packages(&workspace, path)? {
            self.manifests.push(package.manifest_path.clone().into());
            self.add_extension(LocalCrate::Package(Box::new(package)));
        }
        Ok(())
    }

    fn add_extension(&mut self, extension: LocalCrate) {
        if self.find(extension.path()).is_none() {
            self.listed.push(Listed::Local(self.local.len()));
            self.local.push(extension);
        }
    }

    async fn read_workspace(&mut self, folder: &Path, cache: &Cache) -> Result<Metadata> {
        let manifest = folder.join("Cargo.toml");
        let workspace = cargo::metadata(&manifest, cache).await?;
        let root_manifest = workspace.workspace_root.join("Cargo.toml");
        self.manifests.push(manifest);
        self.manifests.push(root_manifest.into());
        Ok(workspace)
    }

    /// Adds the crates that the extensions depend on by path. Those may depend on the framework
    /// too, so their manifests must be rewritten like the extensions' own.
    async fn add_path_dependencies(&mut self, cache: &Cache) -> Result<()> {
        // The list grows meanwhile, so that dependencies of dependencies are visited too.
        let mut index = 0;
        while index < self.local.len() {
            for folder in path_dependencies(&self.local[index]) {
                let manifest = folder.join("Cargo.toml");
                if self.find(&manifest).is_some() {
                    continue;
                }
                let workspace = self.read_workspace(&folder, cache).await?;
                if let Some(package) = find_package(&workspace, &manifest) {
                    self.local.push(LocalCrate::Package(Box::new(package)));
                }
            }
            index += 1;
        }
        Ok(())
    }
}

/// Returns the folders of the crates that a build of `local` needs by path, apart from the
/// framework's.
fn path_dependencies(local: &LocalCrate) -> Vec<PathBuf> {
    let LocalCrate::Package(package) = local else {
        return Vec::new();
    };
    let mut folders = Vec::new();
    for dependency in &package.dependencies {
        if let Some(folder) = &dependency.path
            && dependency.kind != DependencyKind::Development
            && !framework::has_crate(&dependency.name)
        {
            folders.push(folder.into());
        }
    }
    folders
}

fn find_package(workspace: &Metadata, manifest: &Path) -> Option<Package> {
    workspace
        .packages
        .iter()
        .find(|package| package.manifest_path == manifest)
        .cloned()
}

/// Returns the packages that the workspace in `folder` lists as extensions, or else the package in
/// `folder` itself.
fn extension_packages(workspace: &Metadata, folder: &Path) -> Result<Vec<Package>> {
    const ADVICE: &str =
        "list the folders of its extensions as `extensions` under `[workspace.metadata.pi]`";
    let mut members = Vec::new();
    if workspace.workspace_root == folder
        && let Some(listed) = workspace.workspace_metadata["pi"]["extensions"].as_array()
    {
        for name in listed {
            members.push(folder.join(name.as_str().unwrap_or_default()));
        }
    } else {
        members.push(folder.into());
    }
    ensure!(
        !members.is_empty(),
        "{} has no extensions: {ADVICE}",
        folder.display()
    );

    let mut packages = Vec::new();
    for member in members {
        let manifest = member.join("Cargo.toml");
        let package = find_package(workspace, &manifest).with_context(|| {
            format!(
                "{} is no crate of the workspace: {ADVICE}",
                manifest.display()
            )
        })?;
        packages.push(package);
    }
    Ok(packages)
}
