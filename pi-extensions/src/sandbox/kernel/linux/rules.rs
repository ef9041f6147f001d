//! The policy as a Landlock ruleset.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, AccessFs, BitFlags, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    Scope, path_beneath_rules,
};
use pi::prelude::*;

use crate::confinement::Access;
use crate::sandbox::policy::Policy;

/// The devices that programs open for writing, and that hold no data: sinks, terminals, GPUs and
/// virtual machines.
const DEVICES: [&str; 16] = [
    "/dev/dri",
    "/dev/dxg",
    "/dev/full",
    "/dev/kfd",
    "/dev/kvm",
    "/dev/null",
    "/dev/nvidia-uvm",
    "/dev/nvidia0",
    "/dev/nvidia1",
    "/dev/nvidiactl",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/random",
    "/dev/tty",
    "/dev/urandom",
    "/dev/zero",
];

pub fn supports(access: AccessFs) -> bool {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(access)
        .is_ok()
}

/// With `must_hide`, no mount covers the unreadable paths, so all else is allowed one by one.
pub fn ruleset(policy: &Policy, must_hide: bool) -> Result<Option<OwnedFd>> {
    let changes = AccessFs::from_write(ABI::V3);
    let reads = AccessFs::ReadFile | AccessFs::ResolveUnix;
    let mut handled = changes;
    if must_hide {
        handled |= reads;
    }
    // An abstract socket has no path that could be hidden. One that the command makes still works.
    let mut scopes = BitFlags::from(Scope::AbstractUnixSocket);
    if policy.is_read_only {
        scopes |= Scope::Signal;
    }

    let mut ruleset = Ruleset::default()
        .handle_access(handled)?
        .scope(scopes)?
        .create()?;
    // A device file in a writable folder would open a whole disk to root.
    let allowed = changes & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    ruleset = ruleset.add_rules(path_beneath_rules(
        policy.paths_with(Access::Write),
        allowed,
    ))?;
    ruleset = ruleset.add_rules(path_beneath_rules(DEVICES, AccessFs::WriteFile))?;
    if must_hide {
        // What a command makes in a writable folder has to be readable, so that folder is open as a whole.
        let mut hidden: Vec<_> = policy.paths_with(Access::None).collect();
        hidden.retain(|path| !policy.is_below_writable(path));
        let mut readable = Vec::new();
        add_all_but(&hidden, Path::new("/"), &mut readable);
        ruleset = ruleset.add_rules(path_beneath_rules(readable, reads))?;
    }
    Ok(ruleset.into())
}

/// Adds the fewest paths that cover all of `path` and nothing that is `hidden`.
fn add_all_but(hidden: &[&Path], path: &Path, readable: &mut Vec<PathBuf>) {
    if hidden.contains(&path) {
        return;
    }
    let hidden: Vec<_> = hidden
        .iter()
        .copied()
        .filter(|inner| inner.starts_with(path))
        .collect();
    if hidden.is_empty() {
        readable.push(path.into());
        return;
    }
    let Ok(entries) = path.read_dir() else {
        // A folder that cannot be listed, as `/home` may be, can still lead to the user's own.
        let ways = hidden
            .iter()
            .flat_map(|inner| inner.ancestors().find(|way| way.parent() == Some(path)));
        for way in ways.collect::<std::collections::BTreeSet<_>>() {
            add_all_but(&hidden, way, readable);
        }
        return;
    };
    for entry in entries.flatten() {
        // A link is judged by where it leads.
        if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
            add_all_but(&hidden, &entry.path(), readable);
        }
    }
}
