//! Whether a script shows that it changes files.
//!
//! A build or a test may change files unseen. Those count as independent, or no two commands could
//! run side by side.

use std::path::Path;

use super::{Invocation, Script, UNKNOWN, is_descriptor};

/// Programs whose purpose is to change files.
const CHANGERS: &str = "\
    7z black bunzip2 bzip2 chgrp chmod chown cp cpio dd dos2unix ed gunzip gzip install isort ln \
    mkdir mkfifo mv patch rename rm rmdir rsync rustfmt scp shred split sponge tar tee touch \
    truncate unlink unxz unzip unzstd wget xz zip zstd";
/// The subcommands of git that leave the index, the tree and the references as they are.
const GIT_READERS: &str = "\
    blame cat-file check-ignore describe diff diff-tree for-each-ref grep help log ls-files \
    ls-remote ls-tree merge-base rev-list rev-parse shortlog show show-ref status version";
const PROJECT_TOOLS: &str =
    "bun bundle cargo composer gem go npm pip pip3 pnpm poetry ruff uv yarn";
/// The subcommands with which those tools change a project or its dependencies.
const PROJECT_CHANGES: &str =
    "add ci clean fix fmt format get i init install mod new remove sync uninstall update upgrade";

impl Script {
    /// Whether it visibly changes files, or has a part that cannot be read.
    pub fn changes_files(&self) -> bool {
        self.has_errors
            || self.writes.iter().any(|path| is_real_file(path))
            || self.commands.iter().any(changes_files)
    }
}

fn is_real_file(path: &Path) -> bool {
    !is_descriptor(path) && path != "/dev/null" && path != "/dev/tty"
}

fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

fn changes_files(command: &Invocation) -> bool {
    if let Some(git) = command.git_subcommand() {
        return !is_in(GIT_READERS, &git.program) || git.has(&["--output"]);
    }
    let program = command.program.as_str();
    if is_in(CHANGERS, program) || program.contains(UNKNOWN) {
        return true;
    }
    if command.has(&["--in-place", "--write", "--fix"]) {
        return true;
    }
    let operands = command.operands();
    match program {
        "sed" | "yq" | "clang-format" => command.has(&["-i"]),
        "awk" | "gawk" => operands.contains(&"inplace"),
        "gofmt" | "prettier" => command.has(&["-w"]),
        "sort" => command.has(&["-o", "--output"]),
        "curl" => command.has(&["-o", "-O", "--output", "--remote-name"]),
        "find" | "fd" | "parallel" => {
            // The command that they run is among their arguments, perhaps within `sh -c '…'`.
            let mut words = command.arguments.iter().flat_map(|word| word.split(' '));
            words.any(|word| is_in(CHANGERS, word) || is_in("-delete -fprint -i >", word))
        }
        // Code in another language cannot be read here, and is a usual way to edit a file.
        "python" | "python3" | "node" | "perl" | "ruby" => {
            operands.is_empty() || command.has(&["-c", "-e", "-i", "--eval"])
        }
        _ if is_in(PROJECT_TOOLS, program) => {
            let mut subcommands = operands.iter().take(2);
            subcommands.any(|word| is_in(PROJECT_CHANGES, word))
        }
        _ => false,
    }
}
