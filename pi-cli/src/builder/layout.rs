//! The files of a distribution: a workspace with a `main.rs`, and a manifest for each extension.
//!
//! An extension's own manifest may name the framework's crates by any path, URL or version. So it
//! gets a generated one, which says the same except that those crates are this binary's. Cargo's
//! `[patch]` cannot do that, because it replaces no path.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use cargo_metadata::{Dependency, DependencyKind, Package};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, value};

use super::crates::{self, Crates, Listed, LocalCrate};
use super::framework::{self, SHARED_FOLDER, write};
use super::generate::{Kind, Recipe};
use super::{profile, single_file};

/// Where a standalone distribution has its copy of the framework.
pub const VENDORED: &str = "vendor/pi";
/// The way from an extension's folder to the distribution's.
const EXTENSION_TO_ROOT: &str = "../../";
/// The way from the distribution's own manifest to its folder.
const AT_ROOT: &str = "";

pub struct Layout<'a> {
    pub crates: &'a Crates,
    pub folder: &'a Path,
    pub linkage: Linkage,
}

/// How a distribution gets at the source of the extensions and the framework.
pub enum Linkage {
    /// It names the files where they are, so the compiler's messages name the files that the user
    /// edits.
    InPlace { framework: PathBuf },
    /// It has copies of them, so it builds anywhere.
    Copied,
}

impl Layout<'_> {
    pub fn write(&self, recipe: &Recipe) -> Result<()> {
        for (index, local) in self.crates.local.iter().enumerate() {
            let folder = self.crate_folder(index);
            self.place_files(local, &folder)?;
            let name = self.package_name(index);
            let manifest = match local {
                LocalCrate::File(path) => self.file_manifest(&name, path)?,
                LocalCrate::Package(package) => self.package_manifest(&name, package)?,
            };
            write(&folder.join("Cargo.toml"), &manifest.to_string())?;
        }

        let mut manifest = self.root_manifest(recipe)?;
        let mut extensions = Vec::new();
        for listed in &self.crates.listed {
            extensions.push(self.add_extension(&mut manifest, listed)?);
        }
        let quick_profile = profile::for_distribution(recipe.kind == Kind::Stock);
        let manifest = format!(
            "{manifest}{quick_profile}\n{}",
            framework::release_profile()
        );
        write(&self.folder.join("Cargo.toml"), &manifest)?;
        if let Linkage::InPlace { framework } = &self.linkage {
            link_framework(framework, &self.folder.join(SHARED_FOLDER))?;
        }
        write(
            &self.folder.join("src/main.rs"),
            &main_source(recipe, &extensions),
        )
    }

    /// Returns the content of each generated manifest, or `None` for one that is missing.
    pub fn read_manifests(&self) -> Vec<Option<Vec<u8>>> {
        let read = |folder: &Path| std::fs::read(folder.join("Cargo.toml")).ok();
        let mut manifests = vec![read(self.folder)];
        for index in 0..self.crates.local.len() {
            manifests.push(read(&self.crate_folder(index)));
        }
        manifests
    }

    fn is_in_place(&self) -> bool {
        matches!(self.linkage, Linkage::InPlace { .. })
    }

    /// Returns a local crate's name, with a number added if an earlier one has the same.
    fn package_name(&self, index: usize) -> String {
        let name = self.crates.local[index].name();
        let earlier = &self.crates.local[..index];
        let namesakes = earlier
            .iter()
            .filter(|other| identifier(&other.name()) == identifier(&name))
            .count();
        if namesakes == 0 {
            name
        } else {
            format!("{name}-{}", namesakes + 1)
        }
    }

    fn crate_folder(&self, index: usize) -> PathBuf {
        self.folder
            .join("extensions")
            .join(self.package_name(index))
    }

    /// Returns the dependency on one of the framework's crates. `to_root` leads from the manifest
    /// that gets it to the distribution's folder.
    fn framework_dependency(&self, name: &str, to_root: &str) -> InlineTable {
        let folder = if self.is_in_place() {
            SHARED_FOLDER
        } else {
            VENDORED
        };
        InlineTable::from_iter([("path", format!("{to_root}{folder}/{name}"))])
    }

    /// Returns the distribution's own manifest, without its extensions.
    fn root_manifest(&self, recipe: &Recipe) -> Result<DocumentMut> {
        let name = if self.is_in_place() {
            "pi-built"
        } else {
            &recipe.name
        };
        let mut manifest = new_manifest(name, &recipe.version, "2024");
        manifest["package"]["publish"] = value(false);
        let excluded = if self.is_in_place() {
            SHARED_FOLDER
        } else {
            "vendor"
        };
        table(&mut manifest, &["workspace"])["exclude"] = value(Array::from_iter([excluded]));

        let standard = || ("pi-extensions", recipe.standard.clone());
        let framework_crates = match recipe.kind {
            Kind::Stock | Kind::Sealed => vec![("pi-cli", recipe.cli_features.clone()), standard()],
            Kind::Check => vec![("pi-core", Vec::new())],
        };
        for (name, features) in framework_crates {
            let mut dependency = self.framework_dependency(name, AT_ROOT);
            dependency.insert("default-features", false.into());
            dependency.insert("features", Array::from_iter(features).into());
            table(&mut manifest, &["dependencies"])[name] = value(dependency);
        }
        Ok(manifest)
    }

    /// Adds an extension to the root manifest, and returns the name under which `main.rs` sees it.
    fn add_extension(&self, manifest: &mut DocumentMut, listed: &Listed) -> Result<String> {
        let name = match listed {
            Listed::Local(index) => self.package_name(*index),
            Listed::Registry { name, .. } => name.clone(),
        };
        let mut dependency = InlineTable::from_iter([("package", &name)]);
        match listed {
            Listed::Local(_) => {
                dependency.insert("path", format!("extensions/{name}").into());
            }
            Listed::Registry { version, .. } => {
                dependency.insert("version", version.into());
                // A published crate names the framework by version, which a patch can replace.
                for patched in ["pi-core", "pi-extensions"] {
                    let replacement = self.framework_dependency(patched, AT_ROOT);
                    table(manifest, &["patch", "crates-io"])[patched] = value(replacement);
                }
            }
        }
        // The suffix keeps a name such as `loop` or `std` from meaning anything else.
        let alias = format!("{}_ext", identifier(&name));
        table(manifest, &["dependencies"])[&alias] = value(dependency);
        Ok(alias)
    }

    fn place_files(&self, local: &LocalCrate, destination: &Path) -> Result<()> {
        std::fs::create_dir_all(destination)?;
        match local {
            LocalCrate::File(_) if self.is_in_place() => Ok(()),
            LocalCrate::File(path) => copy_file(path, &destination.join("src/lib.rs")),
            LocalCrate::Package(package) if self.is_in_place() => {
                link_files(crates::package_folder(package), destination)
            }
            LocalCrate::Package(package) => {
                copy_files(crates::package_folder(package), destination)
            }
        }
    }

    fn file_manifest(&self, name: &str, file: &Path) -> Result<DocumentMut> {
        let mut manifest = new_manifest(name, "0.0.0", "2024");
        manifest["package"]["build"] = value(false);
        manifest["package"]["autobins"] = value(false);

        let path = if self.is_in_place() {
            path_text(file)?
        } else {
            "src/lib.rs"
        };
        let lib = table(&mut manifest, &["lib"]);
        lib["name"] = value(crates::crate_name(file));
        lib["path"] = value(path);

        let core = self.framework_dependency("pi-core", EXTENSION_TO_ROOT);
        manifest["dependencies"] = single_file::dependencies(file)?.into();
        table(&mut manifest, &["dependencies"])["pi-core"] = value(core);
        Ok(manifest)
    }

    fn package_manifest(&self, name: &str, package: &Package) -> Result<DocumentMut> {
        let version = package.version.to_string();
        let mut manifest = new_manifest(name, &version, package.edition.as_str());
        manifest["package"]["build"] = match crates::build_script(package) {
            Some(script) => self.source_path(package, script.src_path.as_ref())?,
            None => value(false),
        };
        if let Some(links) = &package.links {
            manifest["package"]["links"] = value(links);
        }
        manifest["package"]["autobins"] = value(false);

        let library = crates::library(package)?;
        let lib = table(&mut manifest, &["lib"]);
        lib["name"] = value(&library.name);
        lib["path"] = self.source_path(package, library.src_path.as_ref())?;
        if library.is_proc_macro() {
            lib["proc-macro"] = value(true);
        }

        for (name, members) in &package.features {
            table(&mut manifest, &["features"])[name] = value(Array::from_iter(members));
        }
        for dependency in &package.dependencies {
            self.add_dependency(&mut manifest, dependency)?;
        }
        Ok(manifest)
    }

    /// Returns how the generated manifest names one of the package's source files.
    fn source_path(&self, package: &Package, file: &Path) -> Result<Item> {
        let path = if self.is_in_place() {
            file
        } else {
            file.strip_prefix(crates::package_folder(package))?
        };
        Ok(value(path_text(path)?))
    }

    fn add_dependency(&self, manifest: &mut DocumentMut, dependency: &Dependency) -> Result<()> {
        let section = match dependency.kind {
            // Nobody runs the tests of a distribution in the cache.
            DependencyKind::Development if self.is_in_place() => return Ok(()),
            // That feature serves to share the cache, and only a shared copy of the framework has
            // its files.
            DependencyKind::Development
                if dependency.features.iter().any(|name| name == "drop-in") =>
            {
                return Ok(());
            }
            DependencyKind::Development => "dev-dependencies",
            DependencyKind::Build => "build-dependencies",
            _ => "dependencies",
        };
        let Some(mut entry) = self.dependency_source(dependency)? else {
            return Ok(());
        };
        if dependency.rename.is_some() {
            entry.get_or_insert("package", &dependency.name);
        }
        if !dependency.uses_default_features {
            entry.insert("default-features", false.into());
        }
        if dependency.optional {
            entry.insert("optional", true.into());
        }
        if !dependency.features.is_empty() {
            entry.insert("features", Array::from_iter(&dependency.features).into());
        }

        let dependencies = match &dependency.target {
            Some(platform) => table(manifest, &["target", &platform.to_string(), section]),
            None => table(manifest, &[section]),
        };
        let key = dependency.rename.as_ref().unwrap_or(&dependency.name);
        dependencies[key] = value(entry);
        Ok(())
    }

    /// Returns the keys that say where a dependency comes from, or `None` for a local crate that
    /// only tests need.
    fn dependency_source(&self, dependency: &Dependency) -> Result<Option<InlineTable>> {
        if framework::has_crate(&dependency.name) {
            let entry = self.framework_dependency(&dependency.name, EXTENSION_TO_ROOT);
            return Ok(Some(entry));
        }

        let mut entry = InlineTable::new();
        if let Some(folder) = &dependency.path {
            let Some(index) = self.crates.find(folder.join("Cargo.toml").as_ref()) else {
                return Ok(None);
            };
            let name = self.package_name(index);
            entry.insert("path", format!("../{name}").into());
            if name != dependency.name {
                entry.insert("package", name.into());
            }
        } else if let Some(source) = &dependency.source
            && let Some(git) = source.repr.strip_prefix("git+")
        {
            // Cargo writes `URL`, or `URL?KIND=NAME` where the kind is `branch`, `tag` or `rev`.
            let (url, query) = git.split_once('?').unwrap_or((git, ""));
            entry.insert("git", url.into());
            if let Some((kind, name)) = query.split_once('=') {
                // The name is URL-encoded, and that of a branch may have slashes.
                entry.insert(kind, name.replace("%2F", "/").into());
            }
        } else {
            entry.insert("version", dependency.req.to_string().into());
            if let Some(index) = &dependency.registry {
                entry.insert("registry-index", index.into());
            }
        }
        Ok(Some(entry))
    }
}

/// Returns a package's name as Rust code spells it.
fn identifier(name: &str) -> String {
    name.replace('-', "_")
}

fn path_text(path: &Path) -> Result<&str> {
    path.to_str().with_context(|| {
        format!(
            "cargo takes only Unicode paths, and {} is none",
            path.display()
        )
    })
}

fn new_manifest(name: &str, version: &str, edition: &str) -> DocumentMut {
    let mut manifest = DocumentMut::new();
    let package = table(&mut manifest, &["package"]);
    package["name"] = value(name);
    package["version"] = value(version);
    package["edition"] = value(edition);
    manifest
}

/// Returns the table under these keys, which is made if it is missing.
fn table<'a>(document: &'a mut DocumentMut, keys: &[&str]) -> &'a mut Item {
    let mut item = document.as_item_mut();
    for key in keys {
        // An implicit table gets no heading while it holds only other tables.
        let mut empty = Table::new();
        empty.set_implicit(true);
        item = item[key].or_insert(Item::Table(empty));
    }
    item
}

/// Whether a path within a package is one that the distribution has its own version of.
fn is_replaced(relative: &Path) -> bool {
    let replaced = ["Cargo.toml", "Cargo.lock", "target"];
    replaced.iter().any(|name| relative.starts_with(name))
}

fn copy_file(from: &Path, to: &Path) -> Result<()> {
    if let Some(folder) = to.parent() {
        std::fs::create_dir_all(folder)?;
    }
    std::fs::copy(from, to)?;
    Ok(())
}

/// Copies a package's files, except those that it has git ignore.
fn copy_files(folder: &Path, destination: &Path) -> Result<()> {
    let walk = ignore::WalkBuilder::new(folder)
        .parents(false)
        .require_git(false)
        .follow_links(true)
        .build();
    for entry in walk {
        let path = entry?.into_path();
        let relative = path.strip_prefix(folder)?;
        if path.is_file() && !is_replaced(relative) {
            copy_file(&path, &destination.join(relative))?;
        }
    }
    Ok(())
}

/// Links a package's files beside the generated manifest, so that code that reads them through
/// `CARGO_MANIFEST_DIR` finds them.
fn link_files(folder: &Path, destination: &Path) -> Result<()> {
    for path in pi::fs::entries(folder) {
        let name = path.strip_prefix(folder)?;
        let link = destination.join(name);
        if !is_replaced(name) && !link.is_symlink() {
            crate::platform::link(&path, &link)?;
        }
    }
    Ok(())
}

/// Makes `place` lead to the framework's `source`. Where there are no links, it gets a copy.
fn link_framework(source: &Path, place: &Path) -> Result<()> {
    if place.read_link().is_ok_and(|target| target != source) {
        std::fs::remove_file(place)?;
    }
    if !place.exists() {
        crate::platform::link(source, place)?;
    }
    framework::write_shared(place)
}

/// Returns the text of `main.rs`. `{:?}` writes any text as a Rust literal.
fn main_source(recipe: &Recipe, extensions: &[String]) -> String {
    if recipe.kind == Kind::Check {
        return format!(
            "fn main() {{\n    let _ = pi::extensions![{}];\n}}\n",
            extensions.join(", ")
        );
    }
    let extensions = [&["pi_extensions::standard".into()], extensions].concat();
    let mut keys = format!("    name: {:?},\n", recipe.name);
    keys += &format!("    extensions: [{}],\n", extensions.join(", "));
    for (key, text) in &recipe.main_keys {
        keys += &format!("    {key}: {text:?},\n");
    }
    if recipe.kind == Kind::Stock {
        keys += "    discovery: pi_cli::Discovery::OnReload,\n";
    }
    format!(
        "// A dependency that the list below does not name would be left out without a word.\n\
         #![deny(unused_crate_dependencies)]\n\n\
         // After the list can come `about`, `settings` (as JSON), `system_prompt` and\n\
         // `config_dir`.\n\
         pi_cli::main! {{\n{keys}}}\n"
    )
}
