//! Tells the user about extensions and commands that cannot run in this binary. An extension may be
//! their safety gate, so each one is named.

use std::path::Path;

use anyhow::{Result, bail};
use pi::Context;
use pi::config::PROJECT_DIR;

use crate::discovery;

const SCRIPT_SUFFIXES: [&str; 6] = ["ts", "js", "mts", "mjs", "cts", "cjs"];
/// Upstream Pi takes a folder with one of these files for an extension.
const ENTRY_POINTS: [&str; 3] = ["index.ts", "index.js", "package.json"];

fn is_typescript_extension(path: &Path) -> bool {
    let suffix = path.extension().unwrap_or_default();
    let is_script = SCRIPT_SUFFIXES.iter().any(|known| suffix == *known);
    is_script || ENTRY_POINTS.iter().any(|file| path.join(file).exists())
}

/// Warns of upstream Pi's extensions, also of those in packages.
pub fn warn_of_typescript(context: &Context) {
    let config = context.config();
    // Only names are read, so the project need not be trusted.
    let mut folders = vec![config.cwd().join(PROJECT_DIR)];
    if let Some(agent_dir) = config.agent_dir() {
        folders.push(agent_dir.into());
    }

    let mut found = Vec::new();
    for folder in folders {
        for path in pi::fs::entries(&folder.join("extensions")) {
            if is_typescript_extension(&path) {
                found.push(path.display().to_string());
            }
        }
    }
    for (_, entry) in config.lists("extensions") {
        if let Some(source) = entry.as_str()
            && !source.starts_with(['-', '!'])
            && !source.contains("builtin:")
        {
            found.push(source.into());
        }
    }
    for package in &context.resources().packages {
        if package.has_code() {
            found.push(format!("those of {}", package.name));
        }
    }
    if !found.is_empty() {
        context.ui().warn(format!(
            "these TypeScript extensions cannot run here, and are not in force: {}",
            found.join(", ")
        ));
    }
}

/// Warns of the switches for built-in extensions that do nothing here. `given` are from the command line.
pub fn warn_of_builtins(given: &[String], context: &Context) {
    // Local servers are asked only when the user picks them, so `llama.cpp` is as good as on and as off.
    const SWITCHABLE: [&str; 3] = ["mcp", "tool-search", "llama.cpp"];
    let mut entries: Vec<_> = given.iter().map(|name| format!("builtin:{name}")).collect();
    entries.extend(
        context
            .config()
            .lists("extensions")
            .iter()
            .filter_map(|(_, entry)| entry.as_str().map(String::from)),
    );
    for entry in entries {
        if let Some((_, name)) = entry.split_once("builtin:")
            && !SWITCHABLE.contains(&name)
            && entry != "-builtin:codemode"
        {
            context.ui().warn(format!(
                "`{entry}` has no effect: only {} can be switched that way",
                SWITCHABLE.join(", ")
            ));
        }
    }
}

/// Warns of the Rust extensions that a sealed distribution does not build.
pub fn warn_of_rust(context: &Context) {
    let found = match discovery::find(&[], Some(context.config())) {
        Ok(sources) if sources.is_empty() => return,
        Ok(sources) => {
            let names: Vec<_> = sources.iter().map(ToString::to_string).collect();
            names.join(", ")
        }
        Err(error) => format!("{error:#}"),
    };
    context.ui().warn(format!(
        "this distribution runs only what was built into it, so these are not in force: {found}"
    ));
}

/// Fails for a subcommand that only upstream Pi has. Its words would otherwise be taken for
/// prompts, and each would start a run.
pub fn refuse_upstream_command() -> Result<()> {
    let first_argument = std::env::args_os().nth(1).unwrap_or_default();
    let advice = match first_argument.to_str() {
        // The stock `pi` has this command, and never gets here with it.
        Some("update") => "install this program again to update it",
        Some("config") => "use /settings, or edit settings.json",
        _ => return Ok(()),
    };
    bail!(
        "that command of upstream Pi does not exist here: {advice}. \
         To send it as a prompt, put `--` first"
    )
}
