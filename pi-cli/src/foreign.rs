//! What the user brings that cannot run here. An extension may be their safety gate, so each is
//! named.

use std::path::Path;

use pi::Context;
use pi::config::PROJECT_DIR;

use crate::discovery;

fn is_script(path: &Path) -> bool {
    path.extension().is_some_and(|extension| {
        ["ts", "js", "mts", "mjs", "cts", "cjs"]
            .iter()
            .any(|known| extension == *known)
    })
}

fn is_extension(path: &Path) -> bool {
    is_script(path)
        || ["index.ts", "index.js", "package.json"]
            .iter()
            .any(|entry| path.join(entry).exists())
}

pub fn warn_of_typescript(context: &Context) {
    let config = context.config();
    // Only names are read, so the project need not be trusted.
    let folders = [
        Some(config.cwd().join(PROJECT_DIR)),
        config.agent_dir().map(Into::into),
    ]
    .into_iter()
    .flatten();
    let entries = folders.flat_map(|folder| pi::fs::entries(&folder.join("extensions")));
    let mut found: Vec<_> = entries
        .filter(|path| is_extension(path))
        .map(|path| path.display().to_string())
        .collect();
    let listed = config
        .lists("extensions")
        .into_iter()
        .chain(config.lists("packages"));
    let listed = listed.filter_map(|(_, entry)| entry.as_str().or(entry["source"].as_str()));
    found.extend(
        listed
            .filter(|entry| !entry.starts_with(['-', '!']) && !entry.contains("builtin:"))
            .map(Into::into),
    );
    if !found.is_empty() {
        context.ui().warn(format!(
            "these TypeScript extensions and packages cannot run here, and are not in force: {}",
            found.join(", ")
        ));
    }
}

pub fn warn_of_rust(context: &Context) {
    let found = match discovery::find(&[], Some(context.config())) {
        Ok(none) if none.is_empty() => return,
        Ok(sources) => sources
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join(", "),
        Err(error) => format!("{error:#}"),
    };
    context.ui().warn(format!(
        "this distribution runs only what was built into it, so these are not in force: {found}"
    ));
}

/// Taken for prompts, the words of such a command would each start a run.
pub fn refuse_upstream_command() -> pi::Result<()> {
    let advice = match std::env::args_os()
        .nth(1)
        .as_ref()
        .and_then(|word| word.to_str())
    {
        Some("update") => "install this program again to update it",
        Some("config") => "use /settings, or edit settings.json",
        Some("mcp") => "edit mcp.json, and see the servers with /mcp",
        _ => return Ok(()),
    };
    anyhow::bail!(
        "that command of upstream Pi does not exist here: {advice}. To send it as a prompt, put `--` first"
    )
}
