//! The crates that a single-file extension can use: those that it gets for nothing, and those that
//! a manifest comment at its top names.

use std::path::Path;

use anyhow::{Context as _, Result, bail, ensure};
use toml_edit::{DocumentMut, InlineTable, Table, Value};

use super::framework;

/// The drop-in binary links these in any case.
const LINKED: [&str; 8] = [
    "anyhow",
    "futures-util",
    "ratatui-widgets",
    "regex",
    "reqwest",
    "serde",
    "serde_json",
    "tokio",
];

/// Returns the entries for `[dependencies]`, without `pi-core`.
pub fn dependencies(file: &Path) -> Result<Table> {
    let read = || {
        let code = pi::fs::read_text(file)?.unwrap_or_default();
        let mut dependencies = linked(|name| code.contains(&name.replace('-', "_")))?;
        dependencies.extend(named_in_comment(&code)?);
        anyhow::Ok(dependencies)
    };
    read().with_context(|| format!("the manifest comment of {}", file.display()))
}

/// Returns the entries that the framework itself has for the linked crates that are `wanted`. A
/// file that mentions none of them can so be checked against `pi-core` alone.
pub fn linked(wanted: impl Fn(&str) -> bool) -> Result<Table> {
    let own: DocumentMut = framework::file("pi-cli/Cargo.toml").parse()?;
    let workspace: DocumentMut = framework::file("Cargo.toml").parse()?;
    let mut dependencies = Table::new();
    for name in LINKED.into_iter().filter(|name| wanted(name)) {
        let mut entry = own["dependencies"][name].clone();
        if entry.get("workspace").is_some() {
            entry = workspace["workspace"]["dependencies"][name].clone();
        }
        if let Some(keys) = entry.as_inline_table_mut() {
            keys.remove("optional");
        }
        dependencies.insert(name, entry);
    }
    Ok(dependencies)
}

/// Returns the lines of the `cargo` code block in the comments that the file begins with. Each
/// other line is left blank, so that an error has the line's number in the file.
fn manifest_comment(code: &str) -> Result<String> {
    let mut manifest = String::new();
    let mut is_inside = false;
    for line in code.lines().map(str::trim) {
        let is_comment = line.starts_with("//");
        let text = line.trim_start_matches('/').trim_start_matches('!').trim();
        if !is_comment && !line.is_empty() && !line.starts_with("#!") {
            break;
        }
        match text.strip_prefix("```").map(str::trim) {
            Some(language) if language.eq_ignore_ascii_case("cargo") => is_inside = true,
            Some(_) => is_inside = false,
            None if is_inside => manifest += text,
            None => {}
        }
        manifest.push('\n');
    }
    ensure!(!is_inside, "its block has no closing ```");
    Ok(manifest)
}

fn named_in_comment(code: &str) -> Result<Table> {
    let manifest: DocumentMut = manifest_comment(code)?.parse()?;
    let mut dependencies = Table::new();
    for (heading, entries) in manifest.iter() {
        let ("dependencies", Some(entries)) = (heading, entries.as_table_like()) else {
            bail!("it can only have `[dependencies]`, and has `{heading}`");
        };
        for (name, entry) in entries.iter() {
            let mut entry = entry
                .clone()
                .into_value()
                .ok()
                .context("a crate has no version")?;
            if let Some(version) = entry.as_str() {
                entry = Value::from(InlineTable::from_iter([("version", version)]));
            }
            let keys = entry
                .as_inline_table()
                .with_context(|| format!("the version of `{name}` must be in quotes"))?;
            ensure!(
                !keys.contains_key("path"),
                "`{name}` has a path, which takes a crate with a Cargo.toml"
            );
            let package = keys.get("package").and_then(Value::as_str).unwrap_or(name);
            // The file has `pi-core` already, and the registry's crates of these names are not
            // ours.
            ensure!(
                package == "pi-core" || !framework::has_crate(package),
                "`{package}` takes a crate with a Cargo.toml"
            );
            if package != "pi-core" {
                dependencies.insert(name, entry.into());
            }
        }
    }
    Ok(dependencies)
}
