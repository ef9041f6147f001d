//! What well-known programs do with their arguments.

use std::path::PathBuf;

use super::Act;
use super::patterns::expand;
use super::places::Places;
use crate::shell::{Invocation, UNKNOWN};

/// Programs that show or send on the content of their operands.
const READERS: &str = "base64 bat cat cut diff head hexdump less more nl od sort strings tac tail tar xxd zip";
/// The same, after a first operand that is a pattern or a program.
const FILTERS: &str = "awk grep jq rg sed";
/// Their options whose value is neither that nor a file to read.
const VALUE_OPTIONS: &str = "-A -B -C -m -g -t --glob --iglob --include --exclude --exclude-dir";
const DISK_TOOLS: &str = "blkdiscard mkswap sgdisk wipefs";

/// Programs and the subcommands with which they destroy data that is not on this machine's disk or not in files.
const SUBCOMMANDS: [(&str, &str); 13] = [
    ("docker", "system prune"),
    ("docker", "volume prune"),
    ("docker", "volume rm"),
    ("kubectl", "delete"),
    ("helm", "uninstall"),
    ("terraform", "destroy"),
    ("tofu", "destroy"),
    ("aws", "s3 rb"),
    ("aws", "s3 rm"),
    ("gh", "repo delete"),
    ("npm", "unpublish"),
    ("redis-cli", "flushall"),
    ("redis-cli", "flushdb"),
];

fn is_in(list: &str, command: &Invocation) -> bool {
    list.split(' ').any(|name| name == command.program)
}

pub fn acts(commands: &[Invocation], places: &Places) -> Vec<Act> {
    let mut acts = Vec::new();
    for (index, command) in commands.iter().enumerate() {
        let download = commands[..index].last().filter(|before| is_in("curl wget", before) && runs_its_input(command));
        acts.push(match download {
            Some(download) => {
                Act::Run(format!("{download} | {command}"), Some("runs a script from the network unseen"))
            }
            None => Act::Run(command.to_string(), harm(command, places)),
        });
        // So that a rule for `sudo *` or `git push*` holds however the command is put.
        let wrapped = command.starters.iter().rev().skip(1).map(|wrapper| format!("{wrapper} {command}"));
        acts.extend(
            wrapped.chain(command.git_subcommand().map(|git| format!("git {git}"))).map(|line| Act::Run(line, None)),
        );
        acts.extend(written(command).into_iter().map(Act::Write));
        acts.extend(read(command).into_iter().flat_map(|word| expand(&command.path(word))).map(Act::Read));
    }
    acts
}

/// As in `… | sh`, `bash <(…)` and `sh -c "$(…)"`.
fn runs_its_input(command: &Invocation) -> bool {
    let script = command.operands().next();
    let is_piped_in = command.is_piped && (command.has("-s") || script.is_none());
    command.program.starts_with(UNKNOWN)
        || (command.is_shell() && (is_piped_in || script.is_some_and(|word| word.starts_with(UNKNOWN))))
}

fn harm(command: &Invocation, places: &Places) -> Option<&'static str> {
    let words = format!(" {} ", command.operands().collect::<Vec<_>>().join(" ").to_lowercase());
    let is_too_wide = |word: &str| {
        // `rm -r $DIR/` with nothing in the variable is the classic accident.
        let folder = ["*", ".*"]
            .iter()
            .find_map(|all| word.strip_suffix(all).filter(|rest| rest.is_empty() || rest.ends_with('/')));
        word.starts_with(UNKNOWN)
            || command.cwd.ends_with(UNKNOWN.to_string())
            || places.is_too_wide(&command.path(folder.unwrap_or(word)))
    };
    let (is_harmful, harm) = match &*command.program {
        "git" => return git_harm(&command.git_subcommand()?),
        "rm" => {
            (command.has("-r -R --recursive") && command.operands().any(is_too_wide), "may remove the project, or more")
        }
        "find" => {
            let has_filter = command.arguments.iter().any(|word| {
                ["name", "path", "regex", "-empty", "time", "min"]
                    .iter()
                    .any(|test| word.starts_with('-') && word.ends_with(test))
            });
            (deletes(command) && !has_filter && starting_points(command).any(is_too_wide), "removes all that it finds")
        }
        "shred" => (true, "destroys files for good"),
        "fdisk" | "parted" => (!command.has("-l --list"), "changes a disk"),
        program if program.starts_with("mkfs") || is_in(DISK_TOOLS, command) => (true, "erases a disk"),
        "halt" | "poweroff" | "reboot" | "shutdown" => (true, "stops the machine"),
        "kill" => (
            command.arguments.len() > 1 && command.arguments.last().is_some_and(|target| target == "-1"),
            "ends all of your processes",
        ),
        "crontab" => (command.has("-r"), "removes your scheduled jobs"),
        "dropdb" => (true, "deletes a database"),
        "psql" | "mysql" | "sqlite3" => (
            ["drop database", "drop schema", "drop table", "truncate "].iter().any(|sql| words.contains(sql)),
            "deletes data",
        ),
        program => (
            SUBCOMMANDS.iter().any(|(name, sub)| *name == program && words.contains(&format!(" {sub} "))),
            "deletes what cannot be brought back",
        ),
    };
    (is_harmful && !command.has("--help --dry-run --dryrun")).then_some(harm)
}

fn git_harm(git: &Invocation) -> Option<&'static str> {
    const UNSAVED: &str = "throws away work that is not committed";
    let (first, is_whole_tree) =
        (git.operands().next(), git.operands().any(|path| [".", "./", ":/", "*"].contains(&path)));
    let (is_harmful, harm) = match &*git.program {
        "reset" => (git.has("--hard"), UNSAVED),
        "clean" => (git.has("-f --force") && !git.has("-n --dry-run"), UNSAVED),
        // In `-bfix`, the `f` begins a branch's name.
        "checkout" | "switch" if git.arguments.first().is_some_and(|word| word.starts_with("-b") && word.len() > 2) => {
            return None;
        }
        "checkout" | "switch" => (is_whole_tree || git.has("-f --force --discard-changes"), UNSAVED),
        "restore" => (is_whole_tree && (git.has("-W --worktree") || !git.has("-S --staged")), UNSAVED),
        "stash" => (matches!(first, Some("drop" | "clear")), UNSAVED),
        "push" => {
            let overwrites =
                git.has("-f --force -d --delete --mirror") || git.operands().any(|name| name.starts_with(['+', ':']));
            (overwrites && !git.has("-n --dry-run"), "overwrites or deletes history on the remote")
        }
        "branch" => (
            git.has("-D") || (git.has("-d --delete") && git.has("-f --force")),
            "deletes a branch that may not be merged",
        ),
        "filter-branch" | "filter-repo" => (true, "rewrites all history"),
        "reflog" => (first == Some("expire"), "removes the way back to lost commits"),
        _ => return None,
    };
    is_harmful.then_some(harm)
}

fn deletes(find: &Invocation) -> bool {
    find.has("-delete") || find.arguments.windows(2).any(|pair| pair[0].starts_with("-exec") && pair[1] == "rm")
}

fn starting_points(find: &Invocation) -> impl Iterator<Item = &str> {
    let named = find.arguments.iter().map(String::as_str).take_while(|word| !word.starts_with(['-', '(', '!']));
    named.clone().chain(named.clone().next().is_none().then_some("."))
}

fn written(command: &Invocation) -> Vec<PathBuf> {
    let words: Vec<_> = match &*command.program {
        "rm" | "rmdir" | "unlink" | "mv" | "ln" => {
            // These work on a link itself, and not on what it points at.
            let own_places = |word: &str| {
                let is_followed = word.ends_with('/');
                expand(&command.path(word)).into_iter().map(move |path| match path.parent() {
                    Some(folder) if path.is_symlink() && !is_followed => folder.into(),
                    _ => path,
                })
            };
            let skipped = if command.program == "ln" { command.operands().count().max(2) - 1 } else { 0 };
            return command.operands().skip(skipped).flat_map(own_places).collect();
        }
        "mkdir" | "tee" | "touch" | "truncate" => command.operands().collect(),
        "chgrp" | "chmod" | "chown" => command.operands().skip(usize::from(command.operands().count() > 1)).collect(),
        "cp" | "install" | "rsync" => command.operands().next_back().into_iter().collect(),
        "sed" | "perl" if command.has("-i --in-place") => {
            command.operands().filter(|word| command.path(word).is_file()).collect()
        }
        "dd" => command.operands().filter_map(|word| word.strip_prefix("of=")).collect(),
        "find" if deletes(command) => starting_points(command).collect(),
        _ => Vec::new(),
    };
    words.into_iter().flat_map(|word| expand(&command.path(word))).collect()
}

fn read(command: &Invocation) -> Vec<&str> {
    match &*command.program {
        _ if is_in(READERS, command) => command.operands().collect(),
        _ if is_in(FILTERS, command) => {
            let is_value = |word: &str| {
                let mut before = command.arguments.windows(2).filter(|pair| pair[1] == word).map(|pair| &pair[0]);
                before.any(|option| VALUE_OPTIONS.split(' ').any(|known| known == option))
            };
            command.operands().filter(|word| !is_value(word)).skip(1).collect()
        }
        "cp" | "rsync" | "scp" if !command.has("-i") => command.operands().rev().skip(1).collect(),
        "curl" => command.operands().filter_map(|word| Some(word.split_once('@')?.1)).collect(),
        _ => Vec::new(),
    }
}
