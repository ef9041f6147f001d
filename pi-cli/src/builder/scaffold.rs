//! `pi ext new` and `pi ext link`.

use std::path::Path;

use anyhow::{Result, ensure};
use toml_edit::Value;

use super::cache::Cache;
use super::crates::crate_name;
use super::framework::{self, SHARED_FOLDER, write};
use super::{profile, single_file};
use crate::discovery::{LINK_MARKER, is_linked, is_package_name, is_rust_file};

// The template is compiled and tested with this crate, so that it cannot go out of date.
#[cfg(test)]
#[path = "template.rs"]
mod template;

/// The first line of the configuration that `link` writes. Any other is the user's own.
const CONFIG_MARKER: &str =
    "# Written by `pi ext link`, so that cargo and rust-analyzer share what `pi` has compiled.\n";
const TEMPLATE: &str = include_str!("template.rs");
/// The template puts the name in front of a tool's, and providers limit the length of that.
const MAX_NAME_LENGTH: usize = 48;

/// Returns the last part of a path, if it can name a package.
pub fn name_of(path: &Path) -> Result<String> {
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let starts_with_letter = name.starts_with(|c: char| c.is_ascii_alphabetic());
    ensure!(
        starts_with_letter && is_package_name(&name) && name.len() <= MAX_NAME_LENGTH,
        "`{name}` cannot be a name: \
         use up to {MAX_NAME_LENGTH} ASCII letters, digits, `-` or `_`, and a letter first"
    );
    ensure!(
        !framework::has_crate(&name),
        "`{name}` is the name of one of Pi's own crates"
    );
    Ok(name.into())
}

fn manifest(name: &str, more_dependencies: &str) -> String {
    format!(
        r#"[package]
name = "{name}"
version = "0.1.0"
edition = "2024"
publish = false

# It stands alone, also within a project that is a workspace, and takes in no crate below it.
[workspace]
exclude = ["."]

[dependencies]
# `pi ext link` makes this copy again, after a clone or an update.
pi-core = {{ path = "{SHARED_FOLDER}/pi-core" }}
{more_dependencies}
[dev-dependencies]
# With `pi_extensions::base_tools` in its list, a test has the real `bash`, `read` and the rest.
# For deferred tools there is `pi_extensions::tool_search`.
pi-extensions = {{ path = "{SHARED_FOLDER}/pi-extensions", default-features = false, features = [
    "base-tools",
    "standard",
] }}
# With this, the tests need the very crates that `pi` has compiled, and none is compiled again.
pi-cli = {{ path = "{SHARED_FOLDER}/pi-cli", default-features = false, features = ["drop-in"] }}
"#
    )
}

/// Returns the template with `name` in its strings, and `name` in snake case in its identifiers.
fn fill_template(name: &str) -> String {
    let identifier_prefix = format!("{}_", name.replace('-', "_").to_lowercase());
    // Splitting first keeps a name that contains "template" from being replaced twice.
    let parts: Vec<_> = TEMPLATE
        .split("template_")
        .map(|part| part.replace("template", name))
        .collect();
    parts.join(&identifier_prefix)
}

pub fn new(path: &Path) -> Result<String> {
    let name = name_of(path)?;
    let shown = path.display();
    ensure!(!path.exists(), "{shown} exists already");
    ensure!(name != "pi", "`pi` is the name of the framework's library");
    let code = fill_template(&name);
    if is_rust_file(path) {
        write(path, &code)?;
        let folder = std::path::absolute(path)?.with_file_name("");
        // Only a folder of extensions gets a manifest. In any other, it could get in the user's
        // way.
        if folder.ends_with("extensions") {
            link(&folder)?;
        }
        return Ok(format!("Made {shown}. Try it with `pi -e {shown}`."));
    }
    write(&path.join("Cargo.toml"), &manifest(&name, ""))?;
    write(&path.join("src/lib.rs"), &code)?;
    write(&path.join(".gitignore"), "/target\n")?;

    link(path)?;
    Ok(format!(
        "Made {shown}. Test it with `cargo test` there, and try it with `pi -e {shown}`."
    ))
}

pub fn link(folder: &Path) -> Result<String> {
    if !folder.join("Cargo.toml").exists() || is_linked(folder) {
        write_editor_manifest(folder)?;
    }
    framework::write_shared(&folder.join(SHARED_FOLDER))?;
    if !folder.join("Cargo.lock").exists() || is_linked(folder) {
        write(&folder.join("Cargo.lock"), &framework::shared_lock_file())?;
    }
    if !share_cache(folder)? {
        return Ok(format!(
            "Linked {}. It has a cargo configuration of its own, so it does not share the cache.",
            folder.display()
        ));
    }
    Ok(format!("Linked {}.", folder.display()))
}

/// Has cargo in `folder` use the cache. Returns `false` if the user's own configuration is in the
/// way.
fn share_cache(folder: &Path) -> Result<bool> {
    let config = folder.join(".cargo/config.toml");
    if pi::fs::read_text(&config)?.is_some_and(|text| !text.starts_with(CONFIG_MARKER)) {
        return Ok(false);
    }
    let target = Value::from(&*Cache::open()?.target().to_string_lossy());
    let profile = profile::for_scaffold(&folder.canonicalize()?);
    write(
        &config,
        &format!("{CONFIG_MARKER}[build]\nbuild-dir = {target}\n{profile}"),
    )?;
    // It has a path of this machine.
    write(
        &config.with_file_name(".gitignore"),
        "/.gitignore\n/config.toml\n",
    )?;
    Ok(true)
}

/// Writes a manifest in which each single file is a target, so that cargo and rust-analyzer see it.
fn write_editor_manifest(folder: &Path) -> Result<()> {
    let mut targets = String::new();
    let mut dependencies = single_file::linked(|_| true)?;
    for path in pi::fs::entries(folder) {
        if !is_rust_file(&path) {
            continue;
        }
        dependencies.extend(single_file::dependencies(&path)?);
        let name = crate_name(&path);
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        let quoted_path = Value::from(&*file_name);
        targets += &format!(
            "\n[[example]]\nname = {name:?}\npath = {quoted_path}\n\
             crate-type = [\"lib\"]\ntest = true\n"
        );
    }
    ensure!(
        !targets.is_empty(),
        "{} has neither a Cargo.toml nor a `.rs` file",
        folder.display()
    );
    let text = format!(
        "{LINK_MARKER}{}{targets}",
        manifest("extensions", &dependencies.to_string())
    );
    write(&folder.join("Cargo.toml"), &text)?;

    let gitignore = folder.join(".gitignore");
    if !gitignore.exists() {
        write(
            &gitignore,
            "/.gitignore\n/Cargo.lock\n/Cargo.toml\n/target\n",
        )?;
    }
    Ok(())
}
