//! The policy as a Landlock ruleset.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, AccessFs, BitFlags, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    Scope, path_beneath_rules,
};
use pi::prelude::*;

use crate::confinement::Access;
use crate::sandbox::git::GitFolders;
use crate::sandbox::policy::{Policy, entries_without_links};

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
pub fn ruleset(policy: &Policy, writable: &[PathBuf], must_hide: bool) -> Result<Option<OwnedFd>> {
    let changes = AccessFs::from_write(ABI::V3);
    let mut handled = changes;
    if must_hide {
        handled |= AccessFs::ReadFile | AccessFs::ResolveUnix;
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
    ruleset = ruleset.add_rules(path_beneath_rules(writable, allowed))?;
    ruleset = ruleset.add_rules(path_beneath_rules(DEVICES, AccessFs::WriteFile))?;
    if must_hide {
        for (paths, access) in read_grants(policy) {
            ruleset = ruleset.add_rules(path_beneath_rules(paths, access))?;
        }
    }
    Ok(ruleset.into())
}

/// The paths where files can be read, and those where sockets can be reached.
fn read_grants(policy: &Policy) -> Vec<(Vec<PathBuf>, BitFlags<AccessFs>)> {
    let mut hidden = Vec::new();
    let mut inner_sockets = Vec::new();
    for path in policy.paths_with(Access::None) {
        // What a command makes in a writable folder has to be readable, so that folder is open as a
        // whole. A socket that it makes needs no rule, so tmux's can be left out of `/tmp`.
        if !policy.is_in_open_folder(path) {
            hidden.push(path);
        } else if policy.layout.daemons.contains(path) {
            inner_sockets.push(path);
        }
    }
    let readable = all_but(&hidden);
    if inner_sockets.is_empty() || !supports(AccessFs::ResolveUnix) {
        return vec![(readable, AccessFs::ReadFile | AccessFs::ResolveUnix)];
    }
    hidden.extend(inner_sockets);
    vec![
        (readable, AccessFs::ReadFile.into()),
        (all_but(&hidden), AccessFs::ResolveUnix.into()),
    ]
}

/// The writable paths, with the entries of each split folder in its place.
///
/// The git folders of a split one are left to the broker. Without it, git would switch to a branch
/// whose files it cannot put there, and report success. This way it stops before it changes anything.
pub fn writable_paths(policy: &Policy) -> Vec<PathBuf> {
    let mut paths: Vec<_> = policy.paths_with(Access::Write).map(Into::into).collect();
    let mut git_folders = Vec::new();
    for folder in &policy.split_folders {
        paths.extend(entries_without_links(folder).unwrap_or_default());
        let git = GitFolders::of(folder);
        git_folders.extend([git.own, git.common].iter().flat_map(std::fs::canonicalize));
    }
    paths.retain(|path| {
        policy.access(path) == Access::Write
            && !policy.split_folders.contains(path)
            && !git_folders.iter().any(|folder| path.starts_with(folder))
    });
    paths
}

fn all_but(hidden: &[&Path]) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    add_all_but(hidden, Path::new("/"), &mut paths);
    paths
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
    let Ok(entries) = entries_without_links(path) else {
        // A folder that cannot be listed, as `/home` may be, can still lead to the user's own.
        let ways = hidden
            .iter()
            .flat_map(|inner| inner.ancestors().find(|way| way.parent() == Some(path)));
        for way in ways.collect::<std::collections::BTreeSet<_>>() {
            add_all_but(&hidden, way, readable);
        }
        return;
    };
    for entry in entries {
        add_all_but(&hidden, &entry, readable);
    }
}
