//! The commands that are known to only read.

use super::{Invocation, Script, UNKNOWN, has_wildcard};

/// `[` is another name of `test`.
const READ_ONLY_PROGRAMS: &str = "\
    [ basename cat cmp column comm cut df diff dirname du echo false grep head id jq ls nl \
    printf ps pwd readlink realpath rev stat tac tail test tr true type uname wc which whoami";
const READ_ONLY_GIT_SUBCOMMANDS: &str = "\
    blame cat-file describe diff grep log ls-files ls-tree merge-base rev-list rev-parse \
    shortlog show status";

impl Script {
    /// Describes the first part of it that is not known to only read.
    pub fn first_change(&self) -> Option<String> {
        for file in &self.writes {
            if file != "/dev/null" {
                return Some(format!("writing to {}", file.display()));
            }
        }
        for command in &self.commands {
            if !command.only_reads() {
                return Some(format!("`{command}`"));
            }
        }
        if self.sets_variables {
            return Some("setting a program's variables".into());
        }
        if self.has_errors {
            return Some("a command that cannot be parsed".into());
        }
        None
    }
}

impl Invocation {
    /// Whether it is known to change nothing.
    pub fn only_reads(&self) -> bool {
        if self.is_by_path() {
            return false;
        }
        if is_in(READ_ONLY_PROGRAMS, &self.program) {
            return true;
        }
        // An argument that is not known yet could be any option.
        if self.arguments.iter().any(|word| word.starts_with(UNKNOWN)) {
            return false;
        }
        match self.program.as_str() {
            "git" => git_only_reads(self),
            "find" => !self.arguments.iter().any(|word| is_find_action(word)),
            "rg" => !self.has(&["--pre", "--hostname-bin"]),
            "sort" | "tree" => !self.has(&["-o", "--output", "--compress-program"]),
            // A second operand is the file to write.
            "uniq" => has_one_file_at_most(self),
            "sed" => sed_only_prints(self),
            _ => false,
        }
    }
}

/// Whether `word` is one of the words of `list`.
pub(super) fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

fn has_one_file_at_most(command: &Invocation) -> bool {
    let files: Vec<_> = command
        .arguments
        .iter()
        .filter(|word| *word == "-" || !word.starts_with('-'))
        .collect();
    let may_be_several = files
        .iter()
        .any(|word| has_wildcard(word) || word.contains('{'));
    files.len() <= 1 && !may_be_several && !command.is_run_by_xargs()
}

fn git_only_reads(command: &Invocation) -> bool {
    let Some(subcommand) = command.git_subcommand() else {
        return false;
    };
    // A setting given with `-c` can name a program for git to run.
    let mut global_options = command
        .arguments
        .iter()
        .take_while(|word| **word != subcommand.program);
    if global_options.any(|word| word == "-c") {
        return false;
    }
    if subcommand.is_any(&["branch", "tag", "remote"]) {
        let listing_options = ["-a", "-r", "-v", "-vv", "--list", "--show-current"];
        let mut words = subcommand.arguments.iter();
        return words.all(|word| listing_options.contains(&word.as_str()));
    }
    is_in(READ_ONLY_GIT_SUBCOMMANDS, &subcommand.program)
        && !subcommand.has(&["--output", "-O", "--open-files-in-pager"])
}

/// Whether this argument makes `find` write a file or run a program.
fn is_find_action(word: &str) -> bool {
    let actions = ["-delete", "-exec", "-ok", "-fprint", "-fls"];
    actions.iter().any(|action| word.starts_with(action))
}

/// Only `sed -n` with ranges of lines passes, since sed's language can also write files and run
/// programs.
fn sed_only_prints(sed: &Invocation) -> bool {
    let [option, script, files @ ..] = &sed.arguments[..] else {
        return false;
    };
    let prints_ranges = script
        .chars()
        .all(|c| c.is_ascii_digit() || ",;$p".contains(c));
    let has_more_options = files.iter().any(|file| file.starts_with('-'));
    option == "-n" && prints_ranges && !has_more_options
}
