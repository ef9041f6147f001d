//! `pi ext new` and `pi ext link`.

use std::path::Path;

use anyhow::{Result, ensure};
use toml_edit::Value;

use super::crates::crate_name;
use super::framework::{self, write};
use crate::discovery::{LINK_MARK, is_linked};
use pi::fs::entries;

#[cfg(test)]
#[path = "template.rs"]
mod template;

/// The copy of the framework that cargo and rust-analyzer use. `pi` itself builds against its own.
const COPY: &str = ".pi-framework";
const TEMPLATE: &str = include_str!("template.rs");

/// The last part of a path, if it can name a package.
pub fn name_of(path: &Path) -> Result<String> {
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let is_legal = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    ensure!(
        is_legal && name.len() <= 48,
        "`{name}` cannot be a name: use up to 48 ASCII letters, digits, `-` or `_`, and a letter first"
    );
    ensure!(
        !framework::CRATES.contains(&&*name),
        "`{name}` is the name of one of Pi's own crates"
    );
    Ok(name.into())
}

fn manifest(name: &str) -> String {
    format!(
        "[package]\nname = {name:?}\nversion = \"0.1.0\"\nedition = \"2024\"\npublish = false\n\n\
         # It stands alone, also within a project that is a workspace, and takes in no crate below it.\n\
         [workspace]\nexclude = [\".\"]\n\n\
         [dependencies]\n# `pi ext link` makes this copy again, after a clone or an update.\n\
         pi-core = {{ path = \"{COPY}/pi-core\" }}\n"
    )
}

pub fn new(path: &Path) -> Result<String> {
    let (name, shown) = (name_of(path)?, path.display());
    ensure!(!path.exists(), "{shown} exists already");
    ensure!(name != "pi", "`pi` is the name of the framework's library");
    let code = TEMPLATE
        .split("template_")
        .map(|part| part.replace("template", &name))
        .collect::<Vec<_>>();
    let code = code.join(&format!("{}_", name.replace('-', "_").to_lowercase()));
    if path.extension().is_some_and(|extension| extension == "rs") {
        write(path, &code)?;
        let folder = std::path::absolute(path)?.with_file_name("");
        // Any other folder is not ours to put a manifest in.
        if folder.ends_with("extensions") {
            link(&folder)?;
        }
        return Ok(format!("Made {shown}. Try it with `pi -e {shown}`."));
    }
    write(&path.join("Cargo.toml"), &manifest(&name))?;
    write(&path.join("src/lib.rs"), &code)?;
    write(&path.join(".gitignore"), "/target\n")?;
    write(&path.join("Cargo.lock"), framework::file("Cargo.lock"))?;
    link(path)?;
    Ok(format!(
        "Made {shown}. Test it with `cargo test` there, and try it with `pi -e {shown}`."
    ))
}

pub fn link(folder: &Path) -> Result<String> {
    let (file, mut targets) = (folder.join("Cargo.toml"), String::new());
    if !file.exists() || is_linked(folder) {
        for path in entries(folder)
            .iter()
            .filter(|path| path.extension().is_some_and(|extension| extension == "rs"))
        {
            let (name, path) = (
                crate_name(path),
                Value::from(&*path.file_name().unwrap_or_default().to_string_lossy()),
            );
            targets += &format!(
                "\n[[example]]\nname = {name:?}\npath = {path}\ncrate-type = [\"lib\"]\ntest = true\n"
            );
        }
        ensure!(
            !targets.is_empty(),
            "{} has neither a Cargo.toml nor a `.rs` file",
            folder.display()
        );
        write(
            &file,
            &format!("{LINK_MARK}{}{targets}", manifest("extensions")),
        )?;
        if !folder.join(".gitignore").exists() {
            write(
                &folder.join(".gitignore"),
                "/.gitignore\n/Cargo.lock\n/Cargo.toml\n/target\n",
            )?;
        }
    }
    framework::write_to(&folder.join(COPY))?;
    write(&folder.join(COPY).join(".gitignore"), "*\n")?;
    Ok(format!("Linked {}.", folder.display()))
}
