//! Says what is enforced on this machine, and what is not.

use std::path::Path;

use pi::prelude::*;

use super::kernel::{self, Kernel};
use super::session::{Level, Sandbox};
use crate::confinement::{Access, Confinement};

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
    let gaps = gaps(sandbox, kernel);
    if gaps.is_empty() {
        return None;
    }
    Some(format!(
        "the sandbox has only {}, so {}. /sandbox says more",
        kernel.name(),
        gaps.join(", and ")
    ))
}

fn gaps(sandbox: &Sandbox, kernel: Kernel) -> Vec<&'static str> {
    let mut gaps = kernel.gaps();
    if kernel.protects_inner_paths() {
        return gaps;
    }
    let layout = sandbox.layout();
    let mut private = layout.agent_dir.iter().chain(&sandbox.inner.home);
    if private.any(|folder| layout.is_below_writable(folder)) {
        gaps.push(
            "commands can read and remove your credentials and sessions, since those are in a writable folder",
        );
    }
    gaps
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
    let layout = sandbox.layout();
    let mut hidden = Vec::new();
    let mut daemons = Vec::new();
    let mut exposed = Vec::new();
    for path in policy.paths_with(Access::None) {
        if !kernel.protects_inner_paths() && policy.is_below_writable(path) {
            exposed.push(path);
        } else if !layout.is_daemon(path) {
            hidden.push(path);
        } else if kernel.hides_sockets() {
            daemons.push(path);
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
    let protection = if kernel.protects_inner_paths() {
        "Read-only within those"
    } else {
        "Compared after each command"
    };
    let lists = [
        ("Writable", policy.paths_with(Access::Write).collect()),
        (protection, policy.paths_with(Access::Read).collect()),
        ("Unreadable", hidden),
        ("Daemons out of reach", daemons),
        ("Cannot be hidden here", exposed),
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
    for gap in gaps(sandbox, kernel) {
        lines.push(format!("Not enforced: {gap}"));
    }
    Ok(lines.join("\n"))
}

fn short_name(path: &Path, sandbox: &Sandbox) -> String {
    if let Some(home) = &sandbox.inner.home
        && let Ok(within) = path.strip_prefix(home)
    {
        return Path::new("~").join(within).display().to_string();
    }
    path.display().to_string()
}
