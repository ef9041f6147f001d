//! Whether a script may change what the other commands of its reply see.
//!
//! A build or a script file does not show what it changes, so only the commands that are known to
//! look, wait or check count as independent.

use std::path::Path;

use super::readers::is_in;
use super::{Invocation, Script, is_descriptor};

/// Besides those that only read: the shell's own commands, and programs that wait or print.
const HARMLESS_PROGRAMS: &str = "\
    : break command continue date exit file free hostname lsof md5sum nproc pgrep printenv read \
    return seq set sha256sum shift sleep uptime wait yes";
/// Test runners, linters and type checkers. They write only their own caches.
const CHECKERS: &str = "eslint flake8 jest mypy pylint pyright pytest rspec shellcheck vitest";
const PROJECT_TOOLS: &str = "bun cargo go npm pnpm ruff yarn";
/// The subcommands with which those tools do the same.
const CHECKING_SUBCOMMANDS: &str = "check clippy test vet";
/// The options with which a checker rewrites what it checks.
const FIXING_OPTIONS: [&str; 5] = ["--fix", "--write", "-u", "--update", "--snapshot-update"];

impl Script {
    /// Whether it has a part that may change files, or one that cannot be read.
    pub fn may_change_files(&self) -> bool {
        self.has_errors
            || self.writes.iter().any(|path| is_real_file(path))
            || !self.commands.iter().all(is_independent)
    }
}

fn is_real_file(path: &Path) -> bool {
    !is_descriptor(path) && path != "/dev/null" && path != "/dev/tty"
}

fn is_independent(command: &Invocation) -> bool {
    if command.is_by_path() {
        return false;
    }
    command.only_reads() || is_in(HARMLESS_PROGRAMS, &command.program) || only_checks(command)
}

fn only_checks(command: &Invocation) -> bool {
    if command.has(&FIXING_OPTIONS) {
        return false;
    }
    if is_in(PROJECT_TOOLS, &command.program) {
        let subcommand = command.arguments.first();
        return subcommand.is_some_and(|word| is_in(CHECKING_SUBCOMMANDS, word));
    }
    is_in(CHECKERS, &command.program)
}
