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

/// Warns of upstream Pi's extensions and packages.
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
    for setting in ["extensions", "packages"] {
        for (_, entry) in config.lists(setting) {
            let Some(source) = entry.as_str().or(entry["source"].as_str()) else {
                continue;
            };
            let is_exclusion = source.starts_with(['-', '!']);
            if !is_exclusion && !source.contains("builtin:") {
                found.push(source.into());
            }
        }
    }

    if !found.is_empty() {
        context.ui().warn(format!(
            "these TypeScript extensions and packages cannot run here, and are not in force: {}",
            found.join(", ")
        ));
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
        Some("mcp") => "edit mcp.json, and see the servers with /mcp",
        _ => return Ok(()),
    };
    bail!(
        "that command of upstream Pi does not exist here: {advice}. \
         To send it as a prompt, put `--` first"
    )
}
