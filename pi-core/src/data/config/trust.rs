//! Whether a project's own settings and resources may be used.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

use super::{PROJECT_DIR, read_json, set_json};
use crate::data::secrets::is_credential_file;
use crate::plain::environment::Environment;

/// In each folder, the first of these that exists holds its instructions.
const INSTRUCTION_FILES: [&str; 5] = [
    "AGENTS.override.md",
    "AGENTS.md",
    "AGENTS.MD",
    "CLAUDE.md",
    "CLAUDE.MD",
];
/// What a project's `.pi` folder may hold that is used only if the project is trusted.
const PROTECTED: [&str; 8] = [
    "settings.json",
    "mcp.json",
    "extensions",
    "skills",
    "prompts",
    "themes",
    "SYSTEM.md",
    "APPEND_SYSTEM.md",
];

/// Whether the project has anything that trust would switch on.
pub(crate) fn is_needed(cwd: &Path) -> bool {
    let folder = cwd.join(PROJECT_DIR);
    let has_own_files = folder.exists() && PROTECTED.iter().any(|name| folder.join(name).exists());
    has_own_files
        || !shared_skill_dirs(cwd).is_empty()
        || cwd
            .ancestors()
            .filter_map(instruction_file)
            .any(|file| private_target(&file).is_some())
}

/// The file with the instructions for `folder`.
pub(crate) fn instruction_file(folder: &Path) -> Option<PathBuf> {
    INSTRUCTION_FILES
        .iter()
        .map(|name| folder.join(name))
        .find(|path| path.is_file())
}

/// Where `file` leads, if it is a link to something that its project did not bring. A cloned
/// project could otherwise have any of the user's files sent to the provider.
pub(crate) fn private_target(file: &Path) -> Option<PathBuf> {
    let folder = file.parent()?;
    let is_users_own = std::env::home_dir().is_some_and(|home| home.starts_with(folder));
    if is_users_own || !file.is_symlink() {
        return None;
    }
    let target = file.canonicalize().ok()?;
    let local = Environment::local(folder);
    let project = local.repository_root(folder).unwrap_or(folder);
    let is_local_file =
        |part: &std::ffi::OsStr| part == ".git" || part.to_string_lossy().starts_with(".env");
    let holds_credentials = is_credential_file(&target, &*local.files);
    match target.strip_prefix(project) {
        Ok(within) if !within.iter().any(is_local_file) && !holds_credentials => None,
        _ => Some(target),
    }
}

/// The `.agents/skills` folders from `cwd` up to the root of its repository. The one in the home
/// folder is the user's.
pub(crate) fn shared_skill_dirs(cwd: &Path) -> Vec<PathBuf> {
    let home = std::env::home_dir();
    let mut folders = Vec::new();
    for folder in cwd.ancestors() {
        let skills = folder.join(".agents/skills");
        if Some(folder) != home.as_deref() && skills.is_dir() {
            folders.push(skills);
        }
        if folder.join(".git").exists() {
            break;
        }
    }
    folders
}

/// The decision saved for `cwd` or for the nearest folder above it.
pub fn saved(agent_dir: &Path, cwd: &Path) -> Result<Option<bool>> {
    let path = agent_dir.join("trust.json");
    let Some(file) = read_json(&path)? else {
        return Ok(None);
    };
    let decisions: BTreeMap<PathBuf, Option<bool>> =
        crate::plain::json::typed(&file, "").with_context(|| path.display().to_string())?;
    for folder in cwd.canonicalize()?.ancestors() {
        if let Some(&Some(is_trusted)) = decisions.get(folder) {
            return Ok(Some(is_trusted));
        }
    }
    Ok(None)
}

/// Saves a decision for `folder` and everything below it.
pub fn save(agent_dir: &Path, folder: &Path, is_trusted: bool) -> Result<()> {
    set_json(
        &agent_dir.join("trust.json"),
        &[&folder.canonicalize()?.to_string_lossy()],
        Some(&is_trusted.into()),
    )
}
