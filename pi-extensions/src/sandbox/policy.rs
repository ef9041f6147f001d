//! What may be done where. The rule with the longest path decides, and elsewhere all is read-only.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};

use pi::environment::Environment;
use pi::prelude::*;
use serde::{Deserialize, Serialize};
use serde_with::{As, Same};

use super::AnyPath;
use super::git::GitFolders;
use super::places::{Places, without_npm_tokens};
use super::settings::Config;
use crate::confinement::Access;
use crate::shell::{expand, has_wildcard};

const AGENT_CREDENTIALS: [&str; 4] = ["auth.json", "mcp.json", "mcp-auth.json", "models.json"];

/// The parts of the agent folder that decide what runs. The agent itself writes the rest as it goes.
const AGENT_SETTINGS: [&str; 11] = [
    "AGENTS.md",
    "APPEND_SYSTEM.md",
    "SYSTEM.md",
    "extensions",
    "guard.json",
    "mcp.json",
    "models.json",
    "prompts",
    "settings.json",
    "skills",
    "trust.json",
];

/// The rules that hold for a whole session. Their links are resolved once, so that no command can
/// move them.
#[derive(Serialize, Deserialize)]
pub struct Layout {
    #[serde(with = "As::<AnyPath>")]
    pub project: PathBuf,
    pub git: GitFolders,
    /// What is compared after a command, where the kernel does not protect it.
    #[serde(with = "As::<Vec<AnyPath>>")]
    pub audited: Vec<PathBuf>,
    #[serde(with = "As::<Option<AnyPath>>")]
    pub agent_dir: Option<PathBuf>,
    #[serde(with = "As::<BTreeMap<AnyPath, Same>>")]
    rules: BTreeMap<PathBuf, Access>,
    #[serde(with = "As::<Vec<AnyPath>>")]
    daemons: Vec<PathBuf>,
    #[serde(with = "As::<Option<AnyPath>>")]
    npm_settings: Option<PathBuf>,
    #[serde(with = "As::<Option<AnyPath>>")]
    build_cache: Option<PathBuf>,
}

/// The limits of one command.
pub struct Policy {
    /// Each folder comes before what is in it.
    pub rules: BTreeMap<PathBuf, Access>,
    pub has_network: bool,
    pub is_read_only: bool,
    pub variables: Vec<(&'static str, OsString)>,
}

fn resolved(path: &Path) -> PathBuf {
    pi::fs::resolve(path).unwrap_or_else(|_| path.into())
}

fn access_in(rules: &BTreeMap<PathBuf, Access>, path: &Path) -> Access {
    let nearest = path.ancestors().find_map(|folder| rules.get(folder));
    nearest.copied().unwrap_or(Access::Read)
}

impl Layout {
    pub fn new(config: &Config, environment: &Environment, agent_dir: Option<&Path>) -> Self {
        let cwd = resolved(&environment.cwd);
        let project = environment.repository_root(&cwd).unwrap_or(&cwd).to_owned();
        let places = Places(environment);
        let mut layout = Self {
            git: GitFolders::of(&project),
            project,
            audited: Vec::new(),
            agent_dir: agent_dir.map(resolved),
            rules: BTreeMap::new(),
            daemons: Vec::new(),
            npm_settings: None,
            build_cache: pi::config::build_cache_dir(),
        };
        let matching = |patterns: &[PathBuf]| -> Vec<PathBuf> {
            let mut paths = Vec::new();
            for pattern in patterns {
                if has_wildcard(&pattern.to_string_lossy()) && !pattern.exists() {
                    paths.extend(expand(&*environment.files, pattern));
                } else {
                    paths.push(pattern.clone());
                }
            }
            paths.iter().map(|path| resolved(path)).collect()
        };

        for path in places.writable() {
            layout.set(&path, Access::Write);
        }
        layout.open_project();
        layout.protect_defaults(&cwd, agent_dir, &places);
        for path in matching(&config.writable) {
            layout.set(&path, Access::Write);
        }
        for path in matching(&config.unwritable) {
            layout.protect(path);
        }

        let mut exceptions = matching(&config.readable);
        exceptions.extend(places.public_ssh_files().iter().map(|file| resolved(file)));
        layout.hide_defaults(agent_dir, &places, &exceptions);
        for path in matching(&config.unreadable) {
            layout.hide(&path, &[]);
        }
        layout
    }

    fn set(&mut self, path: &Path, access: Access) {
        self.rules.insert(resolved(path), access);
    }

    fn protect(&mut self, path: PathBuf) {
        self.set(&path, Access::Read);
        // Where it is a link, both the link and what it leads to can be replaced.
        if path.is_symlink() {
            self.audited.push(resolved(&path));
        }
        self.audited.push(path);
    }

    fn open_project(&mut self) {
        self.rules.insert(self.project.clone(), Access::Write);
        for folder in [&self.git.own, &self.git.common] {
            // `.git` may be a link, to any folder.
            let folder = resolved(folder);
            if folder.join("HEAD").is_file() {
                self.rules.insert(folder, Access::Write);
            }
        }
    }

    fn protect_defaults(&mut self, cwd: &Path, agent_dir: Option<&Path>, places: &Places) {
        let project = self.project.clone();
        self.protect(project.join(pi::config::PROJECT_DIR));
        self.protect(cwd.join(pi::config::PROJECT_DIR));
        self.set(&self.git.common.join("hooks"), Access::Read);
        // These two files tell git where its settings and hooks are.
        self.protect(self.git.own.join("commondir"));
        if project.join(".git").is_file() {
            self.protect(project.join(".git"));
        }
        if let Some(agent_dir) = agent_dir {
            let agent_dir = resolved(agent_dir);
            self.set(&agent_dir, Access::Read);
            self.audited
                .extend(AGENT_SETTINGS.map(|name| agent_dir.join(name)));
        }
        if let Some(cache) = self.build_cache.clone() {
            self.set(&cache, Access::Read);
        }
        // A virtual environment in the project is the project's. `~/bin` is not, even if the project is `~`.
        let has_home = places
            .0
            .home
            .as_ref()
            .is_some_and(|home| resolved(home).starts_with(&project));
        for folder in places.program_folders() {
            let folder = resolved(&folder);
            if !folder.starts_with(&project) || (has_home && folder != project) {
                self.protect(folder);
            }
        }
        for file in places.run_outside() {
            if self.access(&file) == Access::Write {
                self.protect(file);
            }
        }
    }

    fn hide_defaults(&mut self, agent_dir: Option<&Path>, places: &Places, exceptions: &[PathBuf]) {
        let mut hidden = places.credentials();
        if let Some(agent_dir) = agent_dir {
            hidden.extend(AGENT_CREDENTIALS.map(|name| agent_dir.join(name)));
            // Our journal has copies of files, which may be unreadable themselves.
            hidden.push(agent_dir.join(pi::process::recovery::FOLDER));
        }
        if let Some(file) = places.npm_settings()
            && public_npm_settings(&file).is_some()
        {
            self.npm_settings = Some(file.clone());
            hidden.push(file);
        }
        self.daemons = places
            .daemons()
            .iter()
            .map(|socket| resolved(socket))
            .collect();
        hidden.extend(self.daemons.clone());
        for path in hidden {
            self.hide(&resolved(&path), exceptions);
        }
    }

    /// Nothing can be reached through a hidden folder. So around an exception, and around the
    /// project, its entries are hidden one by one.
    fn hide(&mut self, path: &Path, exceptions: &[PathBuf]) {
        if path == self.project
            || exceptions
                .iter()
                .any(|exception| path.starts_with(exception))
        {
            return;
        }
        let has_exception = exceptions
            .iter()
            .chain([&self.project])
            .any(|inner| inner.starts_with(path));
        if !has_exception {
            self.rules.retain(|inner, _| !inner.starts_with(path));
            self.rules.insert(path.into(), Access::None);
            return;
        }
        self.rules.insert(path.into(), Access::Read);
        for entry in path.read_dir().into_iter().flatten().flatten() {
            let inner = resolved(&entry.path());
            // A link back to a folder on the way here would never end.
            if inner == entry.path() || inner.is_file() {
                self.hide(&inner, exceptions);
            }
        }
    }

    pub fn access(&self, path: &Path) -> Access {
        let access = access_in(&self.rules, path);
        // A `.pi` further down in the project is protected too, unless a rule of its own opens it.
        let is_in_pi_folder = path
            .ancestors()
            .take_while(|folder| !self.has_rule(folder))
            .any(|folder| folder.ends_with(pi::config::PROJECT_DIR));
        if is_in_pi_folder && path.starts_with(&self.project) {
            return access.min(Access::Read);
        }
        access
    }

    /// The settings may have made git's hooks writable on purpose.
    pub fn protects_hooks(&self) -> bool {
        self.access(&self.git.common.join("hooks")) != Access::Write
    }

    /// Whether `path` is in a writable folder, whatever rules lie between the two.
    pub fn is_below_writable(&self, path: &Path) -> bool {
        path.ancestors()
            .any(|folder| self.access(folder) == Access::Write)
    }

    pub fn has_rule(&self, path: &Path) -> bool {
        self.rules.contains_key(path)
    }

    pub fn is_daemon(&self, path: &Path) -> bool {
        self.daemons.iter().any(|socket| socket == path)
    }

    /// The limits of a command that starts now.
    pub fn policy(&self, has_network: bool, is_read_only: bool) -> Result<Policy> {
        let mut policy = Policy {
            rules: BTreeMap::new(),
            has_network: has_network && !is_read_only,
            is_read_only,
            variables: Vec::new(),
        };
        for (path, &access) in &self.rules {
            let changes_nothing =
                access == policy.access(path) || (is_read_only && access == Access::Write);
            if changes_nothing || !path.exists() {
                continue;
            }
            // A command may have put a link there, which must not open what it leads to.
            if access != Access::Write || path.canonicalize().is_ok_and(|real| real == *path) {
                policy.rules.insert(path.clone(), access);
            }
        }

        if is_read_only {
            let folder = pi::process::private_folder("read-only-commands")?;
            policy.rules.insert(folder.clone(), Access::Write);
            policy.variables.push(("TMPDIR", folder.into()));
        }
        if let Some(file) = &self.npm_settings
            && self.access(&resolved(file)) == Access::None
            && let Some(settings) = public_npm_settings(file)
        {
            let folder = pi::process::private_folder("settings")?;
            let copy = folder.join("npmrc");
            // A rename replaces a link that a command has left there, and a write would follow it.
            let file = tempfile::NamedTempFile::new_in(folder)?;
            file.as_file().write_all(settings.as_bytes())?;
            file.persist(&copy)?;
            policy
                .variables
                .push(("NPM_CONFIG_USERCONFIG", copy.into()));
        }
        if self.builds_in_our_cache() {
            policy
                .variables
                .push(("CARGO_BUILD_BUILD_DIR", self.project.join("target").into()));
        }
        Ok(policy)
    }

    /// The scaffold of an extension has cargo use our build cache, which commands cannot write.
    fn builds_in_our_cache(&self) -> bool {
        let Ok(Some(settings)) = pi::fs::read_text(&self.project.join(".cargo/config.toml")) else {
            return false;
        };
        self.build_cache
            .as_ref()
            .is_some_and(|cache| settings.contains(&*resolved(cache).to_string_lossy()))
    }
}

fn public_npm_settings(file: &Path) -> Option<String> {
    without_npm_tokens(&pi::fs::read_text(file).ok()??)
}

impl Policy {
    pub fn access(&self, path: &Path) -> Access {
        access_in(&self.rules, path)
    }

    pub fn paths_with(&self, wanted: Access) -> impl Iterator<Item = &Path> {
        let rules = self
            .rules
            .iter()
            .filter(move |(_, access)| **access == wanted);
        rules.map(|(path, _)| path.as_path())
    }

    /// Whether `path` is in a writable folder, whatever rules lie between the two.
    pub fn is_below_writable(&self, path: &Path) -> bool {
        path.ancestors()
            .any(|folder| self.rules.get(folder) == Some(&Access::Write))
    }
}
