//! A project's git folders, and which of git's settings run programs.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use pi::prelude::*;
use serde::{Deserialize, Serialize};
use serde_with::As;

use super::AnyPath;

/// The settings that name a program or a command line, or bring in other settings. Git gives
/// section and key in lower case.
const PROGRAM_SETTINGS: &[&str] = &[
    "alias.*",
    "hook.*",
    "include.*",
    "includeif.*",
    "pager.*",
    "protocol.*allow",
    "lfs.customtransfer.*",
    "*cmd",
    "*command",
    "*hook",
    "*tool",
    "*.askpass",
    "*.browser",
    "*.clean",
    "*.difffilter",
    "*.driver",
    "*.editor",
    "*.external",
    "*.fsmonitor",
    "*.gitproxy",
    "*.helper",
    "*.hookspath",
    "*.httpd",
    "*.pager",
    "*.process",
    "*.program",
    "*.receivepack",
    "*.smtpserver",
    "*.smudge",
    "*.templatedir",
    "*.textconv",
    "*.tunnel",
    "*.uploadpack",
    "*.vcs",
    "*.viewer",
    "*tool.*.path",
    "browser.*.path",
    "man.*.path",
];

/// The files of a git folder that hold settings.
pub const SETTINGS_FILES: [&str; 2] = ["config", "config.worktree"];

/// Submodules within submodules are followed this far.
const MAX_MODULE_DEPTH: usize = 16;

/// The folders that git writes for a project. In a worktree or a submodule they are outside it.
#[derive(Serialize, Deserialize)]
pub struct GitFolders {
    /// The folder of this work tree's index and `HEAD`.
    #[serde(with = "As::<AnyPath>")]
    pub own: PathBuf,
    /// The folder of objects, settings and hooks, which worktrees share.
    #[serde(with = "As::<AnyPath>")]
    pub common: PathBuf,
}

impl GitFolders {
    pub fn of(project: &Path) -> Self {
        let usual = project.join(".git");
        let own = pointed_at(&usual, "gitdir:").unwrap_or(usual);
        let common = pointed_at(&own.join("commondir"), "").unwrap_or_else(|| own.clone());
        Self { own, common }
    }

    /// These two, and those of the submodules and the other worktrees.
    pub fn with_related(&self) -> Vec<PathBuf> {
        let mut folders = vec![self.own.clone(), self.common.clone()];
        folders.extend(pi::fs::entries(&self.common.join("worktrees")));
        for folder in folders.clone() {
            add_modules(&folder.join("modules"), 0, &mut folders);
        }
        folders.sort();
        folders.dedup();
        folders
    }
}

/// The git folder that `file` names. A downloaded project could name any folder there, to have it
/// made writable.
fn pointed_at(file: &Path, prefix: &str) -> Option<PathBuf> {
    let text = pi::fs::read_text(file).ok()??;
    let folder = file
        .with_file_name("")
        .join(text.strip_prefix(prefix)?.trim())
        .canonicalize()
        .ok()?;
    let has_objects = folder.join("objects").is_dir() || folder.join("commondir").is_file();
    (has_objects && folder.join("HEAD").is_file()).then_some(folder)
}

/// A submodule's name may have slashes, so not every folder on the way is git's.
fn add_modules(parent: &Path, depth: usize, folders: &mut Vec<PathBuf>) {
    if depth == MAX_MODULE_DEPTH {
        return;
    }
    for folder in pi::fs::entries(parent) {
        if folder.is_symlink() {
            continue;
        }
        if folder.join("HEAD").is_file() {
            add_modules(&folder.join("modules"), depth + 1, folders);
            folders.push(folder);
        } else {
            add_modules(&folder, depth + 1, folders);
        }
    }
}

/// A key with one of its values.
pub type Setting = (String, String);

/// Those settings in the text of a configuration file that run programs.
pub fn program_settings(text: &[u8]) -> Result<Vec<Setting>> {
    if text.is_empty() {
        return Ok(Vec::new());
    }
    let listing = config(Path::new("-"), &["--list", "--null"], text)?;
    let mut settings = Vec::new();
    for entry in listing.split_terminator('\0') {
        let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
        // A submodule's `update` and a remote's address can hold a command too.
        let is_command = value.starts_with('!') || value.starts_with("ext::");
        if is_command
            || PROGRAM_SETTINGS
                .iter()
                .any(|pattern| pi::text::matches(pattern, key))
        {
            settings.push((key.into(), value.into()));
        }
    }
    Ok(settings)
}

/// Gives `key` the values that it has in `settings`, which may be none.
pub fn reset(file: &Path, key: &str, settings: &[Setting]) -> Result<()> {
    config(file, &["--unset-all", "--", key], b"")?;
    for (_, value) in settings.iter().filter(|(name, _)| name == key) {
        config(file, &["--add", "--", key, value], b"")?;
    }
    Ok(())
}

/// The folder from which the user has git fill new repositories, if they have one.
pub fn template_folder() -> Option<PathBuf> {
    if let Some(folder) = std::env::var_os("GIT_TEMPLATE_DIR") {
        return Some(folder.into());
    }
    let output = git()
        .args(["config", "--type=path", "init.templateDir"])
        .output()
        .ok()?;
    let folder = pi::text::decode(&output.stdout).trim_end().to_owned();
    (!folder.is_empty()).then(|| folder.into())
}

/// The variables that have git do its maintenance before it returns. In the background that would
/// be ended with the program, and never finish. `count` is the inherited `GIT_CONFIG_COUNT`.
pub fn foreground_maintenance(count: Option<OsString>) -> Vec<(String, OsString)> {
    let inherited = count.and_then(|count| count.to_str()?.parse::<u16>().ok());
    let mut count = usize::from(inherited.unwrap_or(0));
    let mut variables = Vec::new();
    for key in ["gc.autoDetach", "maintenance.autoDetach"] {
        variables.push((format!("GIT_CONFIG_KEY_{count}"), key.into()));
        variables.push((format!("GIT_CONFIG_VALUE_{count}"), "false".into()));
        count += 1;
    }
    variables.push(("GIT_CONFIG_COUNT".into(), count.to_string().into()));
    variables
}

fn git() -> Command {
    let mut command = Command::new("git");
    // From here git finds no repository, and so does not load the very settings that are in doubt.
    command.current_dir("/").env_remove("GIT_DIR");
    command
}

fn config(file: &Path, arguments: &[&str], input: &[u8]) -> Result<String> {
    let mut command = git();
    command
        .args(["config", "--no-includes", "--file"])
        .arg(file)
        .args(arguments);
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut git = command.spawn().context("cannot run git")?;
    let mut stdin = git.stdin.take().context("git has no input")?;
    let output = std::thread::scope(|scope| {
        // If git stops reading, its status says why.
        scope.spawn(move || stdin.write_all(input));
        git.wait_with_output()
    })?;
    // With this status git says that there was no such key to unset.
    const NO_SUCH_KEY: i32 = 5;
    let is_fine = matches!(output.status.code(), Some(0 | NO_SUCH_KEY));
    ensure!(
        is_fine,
        "git config failed: {}",
        pi::text::decode(&output.stderr).trim()
    );
    Ok(pi::text::decode(&output.stdout).into_owned())
}
