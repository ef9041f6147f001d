//! A project's git folders, and which of git's settings run programs.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use pi::prelude::*;

/// The settings that name a program or a command line, or bring in other settings. Git gives
/// section and key in lower case.
const RUNNING_SETTINGS: &[&str] = &[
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

/// Submodules within submodules are followed this far.
const MAX_MODULE_DEPTH: usize = 16;

/// The folders that git writes for a project. In a worktree or a submodule they are outside it.
pub struct GitFolders {
    /// The folder of this work tree's index and `HEAD`.
    pub own: PathBuf,
    /// The folder of objects, settings and hooks, which worktrees share.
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
pub fn running_settings(text: &[u8]) -> Result<Vec<Setting>> {
    let listing = config(Path::new("-"), &["--list", "--null"], text)?;
    let mut settings = Vec::new();
    for entry in listing.split_terminator('\0') {
        let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
        // A submodule's `update` and a remote's address can hold a command too.
        let is_command = value.starts_with('!') || value.starts_with("ext::");
        if is_command
            || RUNNING_SETTINGS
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

fn config(file: &Path, arguments: &[&str], input: &[u8]) -> Result<String> {
    let mut command = Command::new("git");
    command
        .args(["config", "--no-includes", "--file"])
        .arg(file)
        .args(arguments);
    // From here git finds no repository, and so does not load the very settings that are in doubt.
    command.current_dir("/").env_remove("GIT_DIR");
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
