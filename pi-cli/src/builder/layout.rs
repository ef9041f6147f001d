//! The files of a distribution: a workspace with a `main.rs`, and a manifest for each extension.
//!
//! An extension's own manifest may name our crates by any path, URL or version. So it gets one of
//! ours, which says the same except that those crates are this binary's. Cargo's `[patch]` cannot
//! do that, because it replaces no path.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, value};

use super::crates::{Crates, Dependency, Listed, Package};
use super::framework::{self, write};
use super::generate::Recipe;

/// The extensions are built quickly, and what they depend on, which is built once, runs quickly.
const DEV_PROFILE: &str = r#"
[profile.dev]
debug = false

[profile.dev.package."*"]
opt-level = 1
debug-assertions = false

[profile.dev.build-override]
opt-level = 0
"#;
/// These take long to optimise, and the agent spends little time in them. The ciphers of TLS are
/// assembly in any case.
const RARELY_RUN: [&str; 5] = ["aws-lc-sys", "palette", "rmcp", "rustls", "toml_edit"];
pub const VENDORED: &str = "vendor/pi";

pub struct Layout<'a> {
    pub crates: &'a Crates,
    pub folder: &'a Path,
    /// Where our crates are, or `None` if they and the extensions are copied in.
    pub framework: Option<PathBuf>,
}

fn text(path: &Path) -> Result<&str> {
    path.to_str().with_context(|| {
        format!(
            "cargo takes only Unicode paths, and {} is none",
            path.display()
        )
    })
}

/// The table under these keys, which is made if it is missing.
fn table<'a>(document: &'a mut DocumentMut, keys: &[&str]) -> &'a mut Item {
    let implicit = || {
        let mut table = Table::new();
        table.set_implicit(true);
        Item::Table(table)
    };
    keys.iter().fold(document.as_item_mut(), |item, key| {
        item[key].or_insert(implicit())
    })
}

impl Layout<'_> {
    /// A local crate's name, with a number if an earlier one has it.
    fn name(&self, index: usize) -> String {
        let name = &self.crates.local[index].name;
        let earlier = self.crates.local[..index]
            .iter()
            .filter(|other| other.name.replace('-', "_") == name.replace('-', "_"))
            .count();
        if earlier == 0 {
            name.clone()
        } else {
            format!("{name}-{}", earlier + 1)
        }
    }

    fn crate_folder(&self, index: usize) -> PathBuf {
        self.folder.join("extensions").join(self.name(index))
    }

    pub fn manifests(&self) -> impl Iterator<Item = PathBuf> {
        let folders = (0..self.crates.local.len()).map(|index| self.crate_folder(index));
        folders
            .chain([self.folder.into()])
            .map(|folder| folder.join("Cargo.toml"))
    }

    /// One of our crates, as a manifest names it that is `up` below the distribution's folder.
    fn ours(&self, name: &str, up: &str) -> Result<InlineTable> {
        let path = self.framework.as_ref().map_or_else(
            || format!("{up}{VENDORED}/{name}").into(),
            |folder| folder.join(name),
        );
        Ok(InlineTable::from_iter([("path", text(&path)?)]))
    }

    pub fn write(&self, recipe: &Recipe) -> Result<()> {
        for (index, package) in self.crates.local.iter().enumerate() {
            self.place_files(package, &self.crate_folder(index))?;
            write(
                &self.crate_folder(index).join("Cargo.toml"),
                &self.manifest(index)?.to_string(),
            )?;
        }
        let mut manifest = DocumentMut::new();
        let package = table(&mut manifest, &["package"]);
        package["name"] = value(if self.framework.is_some() {
            "pi-built"
        } else {
            &recipe.name
        });
        (package["version"], package["edition"], package["publish"]) =
            (value(&recipe.version), value("2024"), value(false));
        table(&mut manifest, &["workspace"])["exclude"] = value(Array::from_iter(["vendor"]));

        let cli_features = if recipe.is_stock {
            vec!["builder".into()]
        } else {
            Vec::new()
        };
        for (name, features) in [
            ("pi-cli", &cli_features),
            ("pi-extensions", &recipe.standard),
        ] {
            let mut ours = self.ours(name, "")?;
            ours.extend([
                ("default-features", false.into()),
                ("features", toml_edit::Value::from_iter(features)),
            ]);
            table(&mut manifest, &["dependencies"])[name] = value(ours);
        }
        let mut list = vec!["pi_extensions::standard".to_owned()];
        for listed in &self.crates.listed {
            let (name, (key, place)) = match listed {
                Listed::Local(index) => (
                    self.name(*index),
                    ("path", format!("extensions/{}", self.name(*index))),
                ),
                Listed::Registry { name, version } => {
                    for ours in ["pi-core", "pi-extensions"] {
                        table(&mut manifest, &["patch", "crates-io"])[ours] =
                            value(self.ours(ours, "")?);
                    }
                    (name.clone(), ("version", version.clone()))
                }
            };
            // The suffix keeps a name such as `loop` or `std` from meaning anything else.
            let alias = format!("{}_ext", name.replace('-', "_"));
            table(&mut manifest, &["dependencies"])[&alias] =
                value(InlineTable::from_iter([("package", name), (key, place)]));
            list.push(alias);
        }
        for name in RARELY_RUN.into_iter().filter(|_| recipe.is_stock) {
            table(&mut manifest, &["profile", "dev", "package", name])["opt-level"] = value(0);
        }
        let release = framework::release_profile();
        write(
            &self.folder.join("Cargo.toml"),
            &format!("{manifest}{DEV_PROFILE}\n{release}"),
        )?;
        write(&self.folder.join("src/main.rs"), &main(recipe, &list))
    }

    /// Copies a crate's files, or links them so that `CARGO_MANIFEST_DIR` finds them.
    fn place_files(&self, package: &Package, place: &Path) -> Result<()> {
        let copy = |from: &Path, to: PathBuf| {
            std::fs::create_dir_all(to.parent().unwrap_or(place))
                .and_then(|()| std::fs::copy(from, to))
        };
        let is_wanted = |path: &Path| {
            !["Cargo.toml", "Cargo.lock", "target"]
                .iter()
                .any(|name| path == Path::new(name))
        };
        std::fs::create_dir_all(place)?;
        match (package.folder(), &self.framework) {
            (None, None) => drop(copy(&package.manifest_path, place.join("src/lib.rs"))?),
            (None, Some(_)) => {}
            (Some(folder), None) => {
                for entry in ignore::WalkBuilder::new(folder)
                    .parents(false)
                    .require_git(false)
                    .follow_links(true)
                    .build()
                {
                    let path = entry?.into_path();
                    let relative = path.strip_prefix(folder)?;
                    if path.is_file() && relative.ancestors().all(is_wanted) {
                        copy(&path, place.join(relative))?;
                    }
                }
            }
            (Some(folder), Some(_)) => {
                for path in pi::fs::entries(folder) {
                    let name = path.strip_prefix(folder)?;
                    if is_wanted(name) && !place.join(name).is_symlink() {
                        crate::platform::link(&path, &place.join(name))?;
                    }
                }
            }
        }
        Ok(())
    }

    fn manifest(&self, index: usize) -> Result<DocumentMut> {
        let (package, mut manifest) = (&self.crates.local[index], DocumentMut::new());
        // In the cache the paths stay the user's, so that the compiler's messages name the files
        // that they edit.
        let source = |path: &Path| match (package.folder(), &self.framework) {
            (_, Some(_)) => text(path).map(value),
            (Some(folder), None) => text(path.strip_prefix(folder)?).map(value),
            (None, None) => Ok(value("src/lib.rs")),
        };
        let head = table(&mut manifest, &["package"]);
        (head["name"], head["version"], head["edition"]) = (
            value(self.name(index)),
            value(&package.version),
            value(&package.edition),
        );
        head["build"] = package
            .target(&["custom-build"])
            .map_or(Ok(value(false)), |script| source(&script.src_path))?;
        head["links"] = package.links.as_ref().map(value).unwrap_or_default();
        head["autobins"] = value(false);
        let (library, head) = (package.library()?, table(&mut manifest, &["lib"]));
        (head["name"], head["path"]) = (value(&library.name), source(&library.src_path)?);
        head["proc-macro"] = package
            .target(&["proc-macro"])
            .map(|_| value(true))
            .unwrap_or_default();
        for (name, members) in &package.features {
            table(&mut manifest, &["features"])[name] = value(Array::from_iter(members));
        }
        for dependency in package
            .dependencies
            .iter()
            .filter(|one| self.framework.is_none() || one.kind.as_deref() != Some("dev"))
        {
            let section = dependency
                .kind
                .as_ref()
                .map_or("dependencies".into(), |kind| format!("{kind}-dependencies"));
            let keys: Vec<_> = dependency
                .target
                .iter()
                .flat_map(|target| ["target", target])
                .chain([&*section])
                .collect();
            if let Some(entry) = self.dependency(dependency)? {
                table(&mut manifest, &keys)
                    [dependency.rename.as_ref().unwrap_or(&dependency.name)] = value(entry);
            }
        }
        Ok(manifest)
    }

    /// `None` for a crate on this machine that only tests need.
    fn dependency(&self, dependency: &Dependency) -> Result<Option<InlineTable>> {
        let git = dependency
            .source
            .as_ref()
            .and_then(|source| source.strip_prefix("git+"));
        let mut entry = match (&dependency.path, git) {
            _ if framework::CRATES.contains(&&*dependency.name) => {
                self.ours(&dependency.name, "../../")?
            }
            (Some(folder), _) => {
                let Some(index) = self.crates.find(&folder.join("Cargo.toml")) else {
                    return Ok(None);
                };
                let renamed = Some(("package", self.name(index)))
                    .filter(|(_, name)| *name != dependency.name);
                [("path", format!("../{}", self.name(index)))]
                    .into_iter()
                    .chain(renamed)
                    .collect()
            }
            (None, Some(git)) => {
                let (url, reference) = git.split_once('?').unwrap_or((git, ""));
                [("git", url.to_owned())]
                    .into_iter()
                    .chain(
                        reference
                            .split_once('=')
                            .map(|(kind, name)| (kind, name.replace("%2F", "/"))),
                    )
                    .collect()
            }
            (None, None) => [("version", &dependency.req)]
                .into_iter()
                .chain(
                    dependency
                        .registry
                        .iter()
                        .map(|index| ("registry-index", index)),
                )
                .collect(),
        };
        if dependency.rename.is_some() {
            entry.get_or_insert("package", &dependency.name);
        }
        entry.extend((!dependency.uses_default_features).then_some(("default-features", false)));
        entry.extend(dependency.optional.then_some(("optional", true)));
        entry.extend(
            (!dependency.features.is_empty())
                .then(|| ("features", Array::from_iter(&dependency.features))),
        );
        Ok(Some(entry))
    }
}

/// `{:?}` writes any text as a Rust literal.
fn main(recipe: &Recipe, list: &[String]) -> String {
    let texts = recipe
        .texts
        .iter()
        .map(|(key, text)| format!("    {key}: {text:?},\n"));
    let more: String = texts
        .chain(
            recipe
                .is_stock
                .then(|| "    discovery: pi_cli::Discovery::OnReload,\n".into()),
        )
        .collect();
    format!(
        "// A dependency that the list below does not name would be left out without a word.\n\
         #![deny(unused_crate_dependencies)]\n\n\
         // After the list can come `about`, `settings` (as JSON), `system_prompt` and
         // `config_dir`.\n\
         pi_cli::main! {{\n    name: {:?},\n    extensions: [{}],\n{more}}}\n",
        recipe.name,
        list.join(", ")
    )
}
