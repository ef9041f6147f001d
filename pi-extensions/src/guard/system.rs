//! Commands that destroy something other than files: disks, processes, databases and remote
//! resources.

use super::Harm;
use crate::shell::Invocation;

/// Programs, and the subcommands with which they delete data for good.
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
const DESTRUCTIVE_SQL: [&str; 4] = ["drop database", "drop schema", "drop table", "truncate "];

pub fn harm(command: &Invocation) -> Option<Harm> {
    // The spaces at the ends let a subcommand be matched as whole words.
    let operands = format!(" {} ", command.operands().join(" ").to_lowercase());
    for (program, subcommand) in SUBCOMMANDS {
        if command.program == program && operands.contains(&format!(" {subcommand} ")) {
            return Some("deletes what cannot be brought back");
        }
    }
    match command.program.as_str() {
        "fdisk" | "parted" if !command.has(&["-l", "--list"]) => Some("changes a disk"),
        "blkdiscard" | "mkswap" | "sgdisk" | "wipefs" => Some("erases a disk"),
        program if program.starts_with("mkfs") => Some("erases a disk"),
        "halt" | "poweroff" | "reboot" | "shutdown" => Some("stops the machine"),
        // As the last of several arguments, `-1` means every process. As the first it is a signal.
        "kill" if matches!(&command.arguments[..], [_, .., target] if target == "-1") => {
            Some("ends all of your processes")
        }
        "crontab" if command.has(&["-r"]) => Some("removes your scheduled jobs"),
        "dropdb" => Some("deletes a database"),
        "psql" | "mysql" | "sqlite3"
            if DESTRUCTIVE_SQL.iter().any(|sql| operands.contains(sql)) =>
        {
            Some("deletes data")
        }
        _ => None,
    }
}
