//! Paths as a command sees them.
//!
//! `/proc/self`, and so `/dev/fd` and `/dev/stdout`, lead to whichever process opens them. Resolved
//! here they would be the agent's, so they are rewritten first. `/proc/…` stands for the process of
//! the command.

use std::path::{Component, Path, PathBuf};

use pi::environment::{Environment, Files};

use super::UNKNOWN;

/// The kernel gives up on a path after this many links too.
const MAX_LINKS: usize = 40;

/// The path that `word` names for a command that runs in `cwd`. Links are left in it unless it
/// passes `/proc/self`.
pub fn locate(files: &dyn Files, cwd: &Path, word: &str) -> PathBuf {
    let named = cwd.join(word);
    let process = own_process();
    let mut resolved = PathBuf::new();
    let mut rest = named.clone();
    let mut passes_process = false;
    let mut links = 0;
    loop {
        let mut parts = rest.components();
        let Some(part) = parts.next() else { break };
        if is_descriptor(&resolved) {
            // The descriptor is an open folder, and nothing says which.
            return resolved.join(UNKNOWN.to_string());
        }
        if part == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(part);
        }
        if resolved == Path::new("/proc/self") || resolved == Path::new("/proc/thread-self") {
            resolved = process.clone();
        } else if resolved == Path::new("/dev/fd") {
            resolved = process.join("fd");
        }
        passes_process |= resolved.starts_with(&process);

        let target = match resolved.strip_prefix(&process).ok().and_then(Path::to_str) {
            Some("cwd") => Some(cwd.to_owned()),
            Some("root") => Some(PathBuf::from("/")),
            _ => files.read_link(&resolved).ok(),
        };
        rest = match target {
            Some(_) if links == MAX_LINKS => return named,
            Some(target) => {
                links += 1;
                resolved.pop();
                target.join(parts)
            }
            None => parts.as_path().to_owned(),
        };
    }
    if passes_process { resolved } else { named }
}

/// Whether a path from [`locate`] is one of the command's own descriptors, such as its standard
/// output.
pub fn is_descriptor(path: &Path) -> bool {
    path.parent() == Some(&own_process().join("fd"))
}

/// The folder in which commands make their temporary files.
pub fn temp_dir(environment: &Environment) -> PathBuf {
    let variable = if cfg!(windows) { "TEMP" } else { "TMPDIR" };
    match environment.processes.variable(variable) {
        Some(folder) => folder.into(),
        None => "/tmp".into(),
    }
}

fn own_process() -> PathBuf {
    format!("/proc/{UNKNOWN}").into()
}
