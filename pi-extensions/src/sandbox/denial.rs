//! Tells a denial from a fault. The kernel does not say which it was, so the command's last words
//! have to.

use std::path::Path;

use pi::message::ShellResult;

use super::kernel::Kernel;
use super::policy::Policy;
use super::report::short_name;
use super::session::Sandbox;
use crate::confinement::{Access, REQUEST};

/// What the system says when it refuses, in lower case.
const REFUSALS: &[&str] = &[
    ": permission denied",
    "] permission denied",
    "(permission denied)",
    "read-only file system",
    "operation not permitted",
    "eacces",
    "erofs",
    "eperm",
];

/// What programs say when a protected path, a credential or a daemon is out of their reach.
const CONSEQUENCES: &[&str] = &[
    "permission denied",
    "accessdenied",
    "device or resource busy",
    "new privileges",
    "must be owned by uid 0",
    "docker daemon",
    "docker.sock",
    "failed to connect to bus",
    "could not read username",
    "unable to locate credentials",
    "gh auth login",
    "failed to sign",
    "eneedauth",
    "e401",
];

const NETWORK_FAILURES: &[&str] = &[
    "unreachable",
    "could not resolve",
    "couldn't resolve",
    "name resolution",
    "name or service not known",
    "unknownhost",
    "no such host",
    "enotfound",
    "eai_again",
    "econnrefused",
    "connection refused",
    "failed to connect",
    "couldn't connect",
    "could not connect",
];

/// Git says this of a file that it cannot replace, and then switches the branch all the same.
const GIT_FILE_FAILURES: &[&str] = &["unable to unlink", "unable to create file"];

/// The shell's status for a file that is not executable. That is a denial only in a split folder.
const NOT_EXECUTABLE: i32 = 126;

/// A pipeline has the status of its last command, so after a success the last few lines count too.
const LAST_LINES: usize = 5;

/// The note for the model, if the command seems to have met a denial.
pub fn explain(result: &ShellResult, policy: &Policy, sandbox: &Sandbox) -> Option<String> {
    let output = result.output.to_lowercase();
    let has_stopped_git = output.lines().any(is_refusal_to_git);
    if !has_stopped_git && !seems_denied(result, &output, policy, &sandbox.inner.cwd) {
        return explain_cross_device_error(result, &output);
    }
    if policy.is_read_only {
        return Some("The sandbox may have denied this. In plan mode commands can write only in $TMPDIR, and have no network. Put the step in the plan.".into());
    }
    let mut note = String::from(
        "The sandbox may have denied this. Commands can write only in the project, temporary folders and toolchains' caches, \
         never in .pi or git's hooks, and cannot use credential files or daemons such as Docker.",
    );
    note += &explain_split_folders(policy, sandbox);
    if has_stopped_git {
        note += " Git may have left some files as they were: check `git status` before you commit.";
    }
    if output.contains("unable to index file") || output.contains("unable to process path") {
        note += " Git cannot add a hidden file, and must not: leave it out, or list it in .git/info/exclude.";
    }
    if !policy.has_network {
        note += " The network is closed.";
    }
    if sandbox.can_ask {
        note += &format!(
            " If the task needs it, send the command again below a first line `{REQUEST}`, and the user is asked. Do not work around it."
        );
    } else if sandbox.config.is_locked {
        note += " There are no exceptions.";
    } else {
        note += " The user can change that under `sandbox` in settings.json.";
    }
    Some(note)
}

fn explain_split_folders(policy: &Policy, sandbox: &Sandbox) -> String {
    if policy.split_folders.is_empty() {
        return String::new();
    }
    let names: Vec<_> = policy
        .split_folders
        .iter()
        .map(|folder| short_name(folder, sandbox))
        .collect();
    let names = names.join(", ");
    if Kernel::get().is_some_and(Kernel::allows_changes_around_private_paths) {
        return format!(
            " On this system, a program in a file or folder that has just been made directly in {names} \
             can be started only by a later command. If that is what failed, run that step again by itself. \
             If the step makes the folder anew each time, first make it with a command of its own, such as `mkdir node_modules`. Keep sockets and FIFOs in $TMPDIR."
        );
    }
    format!(
        " On this system they also cannot add, remove or rename entries directly in {names}, nor change a git repository of such a folder. \
         They can work within the entries that exist, and in $TMPDIR. The file tools can make a file there, with its folder."
    )
}

/// `output` is the result's, in lower case.
fn explain_cross_device_error(result: &ShellResult, output: &str) -> Option<String> {
    let is_cross_device = output.contains("cross-device link") || output.contains("exdev");
    (result.exit_code != Some(0) && is_cross_device).then(|| {
        "In the sandbox, the project, each temporary folder and each cache may be separate mounts. A rename or a hard link between them fails, and `mv` or a copy works.".into()
    })
}

fn is_refusal_to_git(line: &str) -> bool {
    has_any(line, GIT_FILE_FAILURES) && (has_any(line, REFUSALS) || has_any(line, CONSEQUENCES))
}

/// `output` is the result's, in lower case.
fn seems_denied(result: &ShellResult, output: &str, policy: &Policy, cwd: &Path) -> bool {
    match result.exit_code {
        Some(NOT_EXECUTABLE) => !policy.split_folders.is_empty() && has_any(output, REFUSALS),
        Some(0) => output
            .lines()
            .rev()
            .take(LAST_LINES)
            .any(|line| has_any(line, REFUSALS)),
        _ => {
            // To root, a hidden folder looks empty.
            let mut hidden = policy
                .paths_with(Access::None)
                .map(|path| path.strip_prefix(cwd).unwrap_or(path));
            has_any(output, REFUSALS)
                || has_any(output, CONSEQUENCES)
                || (!policy.has_network && has_any(output, NETWORK_FAILURES))
                || hidden.any(|path| result.output.contains(&*path.to_string_lossy()))
        }
    }
}

fn has_any(text: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| text.contains(phrase))
}
