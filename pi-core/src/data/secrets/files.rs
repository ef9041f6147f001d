//! Which files hold credentials, and the values in them.

use std::path::Path;

use super::{dotenv, pem};
use crate::plain::environment::Files;
use crate::plain::text::matches;

/// The credential files of well-known programs, from the home folder. Their values are masked.
pub const HOME_FILES: [&str; 15] = [
    ".aws/credentials",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".config/gcloud/application_default_credentials.json",
    ".config/gh/hosts.yml",
    ".docker/config.json",
    ".git-credentials",
    ".kube/config",
    ".netrc",
    ".npmrc",
    ".pgpass",
    ".pypirc",
    ".ssh/id_ecdsa",
    ".ssh/id_ed25519",
    ".ssh/id_rsa",
];
const KEY_FILES: [&str; 3] = ["id_ecdsa", "id_ed25519", "id_rsa"];
/// More places with credentials, in forms that are not read for masking.
const OTHER_PLACES: [&str; 6] = [
    "*/.ssh",
    "*/.ssh/*",
    "*/.gnupg/*",
    "*/.config/gcloud/*",
    "*/.cargo/credentials*",
    "/etc/shadow",
];
const PUBLIC_FILES: [&str; 3] = ["*.pub", "*/known_hosts", "*/.ssh/config"];
/// A file whose name has one of these parts is committed, and holds placeholders.
const EXAMPLE_PARTS: [&str; 4] = ["dist", "example", "sample", "template"];

/// Whether this absolute path is that of a credential file, such as `.env`, `prod.env`, `.npmrc` or
/// a file in `.ssh`. Links are not followed. A name such as `prod.env` counts only if `files` has
/// that file.
pub fn is_credential_file(path: &Path, files: &dyn Files) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let text = path.to_string_lossy().replace('\\', "/");
    let matches_any = |patterns: &[&str]| patterns.iter().any(|pattern| matches(pattern, &text));
    // Only the ending counts here, since `.ssh/example.com` is a real key.
    let ending = name.rsplit('.').next().unwrap_or_default();
    if EXAMPLE_PARTS.contains(&ending) || matches_any(&PUBLIC_FILES) {
        return false;
    }
    // This is the name up to its second dot, such as `.env.` for `.env.local`.
    let stem = name.split_inclusive('.').take(2).collect::<String>();
    if [".env", ".env.", ".envrc", ".envrc."].contains(&stem.as_str()) {
        return true;
    }
    // In a command, `process.env` is more often a pattern than a file.
    (name.ends_with(".env") && !is_example(&name) && files.is_file(path))
        || is_programs_file(path, &name)
        || matches_any(&OTHER_PLACES)
}

/// Whether the values in this file are masked. This is asked for each file of a project, so it
/// looks only at the path.
pub fn has_values(path: &Path) -> bool {
    let Some(name) = path.file_name() else {
        return false;
    };
    let name = name.to_string_lossy();
    let is_dotenv = name.starts_with(".env") || name.ends_with(".env");
    (is_dotenv && !is_example(&name)) || is_programs_file(path, &name)
}

fn is_example(name: &str) -> bool {
    name.split(['.', '-', '_'])
        .any(|part| EXAMPLE_PARTS.contains(&part))
}

fn is_programs_file(path: &Path, name: &str) -> bool {
    // Comparing the names first is much faster than comparing paths.
    KEY_FILES.contains(&name)
        || HOME_FILES
            .iter()
            .any(|file| file.ends_with(name) && path.ends_with(file))
}

/// Each name in a credential file, with its value.
pub fn values<'a>(path: &Path, text: &'a str) -> Vec<(&'a str, &'a str)> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut values = Vec::new();
    match name.as_ref() {
        ".git-credentials" => values.extend(text.lines().map(|url| ("GIT_URL", url))),
        ".netrc" => {
            let mut words = text.split_whitespace();
            while let Some(word) = words.next() {
                let name = match word {
                    "login" => "NETRC_USER",
                    "password" => "NETRC_PASSWORD",
                    _ => continue,
                };
                if let Some(value) = words.next() {
                    values.push((name, value));
                }
            }
        }
        ".pgpass" => {
            let names = [
                "PG_HOST",
                "PG_PORT",
                "PG_DATABASE",
                "PG_USER",
                "PG_PASSWORD",
            ];
            for line in text.lines().filter(|line| !line.starts_with('#')) {
                values.extend(names.into_iter().zip(line.splitn(names.len(), ':')));
            }
        }
        ".npmrc" => {
            // A setting may follow its registry, as in `//example.com/:_authToken=…`.
            for line in text.lines() {
                let start = match line.find(":_") {
                    Some(colon) => colon + 1,
                    None => 0,
                };
                values.extend(dotenv::assignments(&line[start..]));
            }
        }
        name if KEY_FILES.contains(&name) => {
            for line in pem::key_lines(text) {
                values.push(("SSH_KEY", &text[line]));
            }
        }
        _ => values = dotenv::assignments(text),
    }
    values
}
