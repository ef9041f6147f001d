//! Says what is enforced on this machine, and what is not.

use std::path::{Path, PathBuf};

use pi::prelude::*;

use super::kernel::{self, Kernel};
use super::session::{Level, Sandbox};
use crate::confinement::{Access, Confinement};
use crate::shell::has_wildcard;

/// The line for start-up, if something is not enforced.
pub fn warning(sandbox: &Sandbox) -> Option<String> {
    let Some(kernel) = Kernel::get() else {
        let consequence = if sandbox.is_locked() {
            "this distribution runs no commands"
        } else {
            "only the guard checks commands"
        };
        return Some(format!(
            "there is no sandbox, because {}. So {consequence}",
            kernel::WHY_NONE
        ));
    };
    let gaps = kernel.gaps();
    if gaps.is_empty() {
        return None;
    }
    Some(format!(
        "the sandbox has only {}, so {}. /sandbox says more",
        kernel.name(),
        gaps.join(", and ")
    ))
}

/// The line for start-up, if a private path keeps commands from ordinary work around it.
pub fn warning_of_split_folders(sandbox: &Sandbox) -> Option<String> {
    if Kernel::get()?.allows_changes_around_private_paths() {
        return None;
    }
    let folders = sandbox.layout().folders_with_private_paths();
    let mut reasons = Vec::new();
    for (folder, private_path) in &folders {
        let is_outermost = folder
            .parent()
            .is_none_or(|parent| !folders.contains_key(parent));
        if is_outermost {
            reasons.push(format!(
                "{}, which holds {}",
                short_name(folder, sandbox),
                short_name(private_path, sandbox)
            ));
        }
    }
    if reasons.is_empty() {
        return None;
    }
    Some(format!(
        "commands cannot add or remove entries directly in {}, or change a git repository of that folder. Landlock has no other way to protect that. To avoid this, keep it outside the project and temporary folders",
        reasons.join(", nor in ")
    ))
}

/// The text of `/sandbox`.
pub fn describe(sandbox: &Sandbox) -> Result<String> {
    let Some(kernel) = Kernel::get() else {
        return Ok(format!(
            "Commands have no sandbox, because {}. The file tools keep to its limits.",
            kernel::WHY_NONE
        ));
    };
    let level = if sandbox.is_read_only() {
        Level::ReadOnly
    } else {
        Level::Writing
    };
    let policy = sandbox.policy(level)?;
    let mut hidden = Vec::new();
    let mut daemons = Vec::new();
    let mut exposed = Vec::new();
    for path in policy.paths_with(Access::None) {
        let is_daemon = policy.layout.daemons.contains(path);
        if is_daemon && kernel.hides_sockets() {
            daemons.push(path);
        } else if !is_daemon && sandbox.hides(path) {
            hidden.push(path);
        } else {
            exposed.push(path);
        }
    }

    let mut lines = vec![format!("The sandbox is on, with {}.", kernel.name())];
    if sandbox.is_locked() {
        lines.push("This distribution's policy cannot be loosened.".into());
    }
    if policy.is_read_only {
        lines.push("Plan mode is on.".into());
    }
    lines.push(format!(
        "Network: {}",
        if policy.has_network { "open" } else { "closed" }
    ));
    let (compared, read_only) = policy
        .paths_with(Access::Read)
        .partition(|path| !kernel.protects_inner_paths() && policy.is_in_open_folder(path));
    let config = &sandbox.config;
    let listed = config
        .writable
        .iter()
        .chain(&config.readable)
        .chain(&config.unreadable);
    let missing = listed
        .filter(|path| !path.exists() && !has_wildcard(&path.to_string_lossy()))
        .map(PathBuf::as_path);
    let split_title = if kernel.allows_changes_around_private_paths() {
        "Split, so a command cannot start a program that it has itself put in a new entry of"
    } else {
        "Split, so no entry can be added or removed, and git can change nothing, directly in"
    };
    let lists = [
        ("Writable", policy.paths_with(Access::Write).collect()),
        (
            split_title,
            policy.split_folders.iter().map(PathBuf::as_path).collect(),
        ),
        ("Read-only within those", read_only),
        ("Compared after each command", compared),
        ("Unreadable", hidden),
        ("Daemons out of reach", daemons),
        ("Cannot be hidden here", exposed),
        ("In the settings, but missing", missing.collect()),
    ];
    for (title, paths) in lists {
        if !paths.is_empty() {
            let names: Vec<_> = paths.iter().map(|path| short_name(path, sandbox)).collect();
            lines.push(format!("{title}: {}", names.join(", ")));
        }
    }
    if let Some(programs) = sandbox.supervisor.leftovers() {
        lines.push(format!("Left running, until the agent exits: {programs}"));
    }
    for gap in kernel.gaps() {
        lines.push(format!("Not enforced: {gap}"));
    }
    Ok(lines.join("\n"))
}

/// The path with `~` for the home folder.
pub fn short_name(path: &Path, sandbox: &Sandbox) -> String {
    if let Some(home) = &sandbox.inner.home
        && let Ok(within) = path.strip_prefix(home)
    {
        let name: PathBuf = Path::new("~").iter().chain(within).collect();
        return name.display().to_string();
    }
    path.display().to_string()
}
