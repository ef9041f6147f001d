//! What may be done where. The rule with the longest path decides, and elsewhere all is read-only.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use pi::environment::Environment;
use serde::{Deserialize, Serialize};
use serde_with::{As, Same};

use super::AnyPath;
use super::git::GitFolders;
use super::places::{Places, is_public_ssh_file, public_npm_settings};
use super::settings::Config;
use crate::confinement::{Access, CHECKPOINTS, SET_ASIDE};
use crate::shell::{expand, has_wildcard};

const AGENT_CREDENTIALS: [&str; 4] = ["auth.json", "mcp.json", "mcp-auth.json", "models.json"];

/// The parts of the agent folder with copies of files, which may be unreadable themselves.
pub const FOLDERS_WITH_COPIES: [&str; 3] = [CHECKPOINTS, SET_ASIDE, pi::process::recovery::FOLDER];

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

/// Each folder comes before what is in it.
pub type Rules = BTreeMap<PathBuf, Access>;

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
    rules: Rules,
    /// What the kernel has to protect, whatever that costs the folders around it. No comparison can
    /// take back a read, or bring back sessions and builds, which change all the time.
    #[serde(with = "As::<Vec<AnyPath>>")]
    private_paths: Vec<PathBuf>,
    /// The hidden paths that are sockets, or folders of sockets.
    #[serde(with = "As::<BTreeSet<AnyPath>>")]
    pub daemons: BTreeSet<PathBuf>,
    /// `~/.ssh`, while its public files are readable. More of them may come during a session.
    #[serde(with = "As::<Option<AnyPath>>")]
    ssh_folder: Option<PathBuf>,
    #[serde(with = "As::<Option<AnyPath>>")]
    npm_settings: Option<PathBuf>,
    #[serde(with = "As::<Option<AnyPath>>")]
    build_cache: Option<PathBuf>,
}

fn resolved(path: &Path) -> PathBuf {
    pi::fs::resolve(path).unwrap_or_else(|_| path.into())
}

pub fn access_in(rules: &Rules, path: &Path) -> Access {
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
            private_paths: Vec::new(),
            daemons: BTreeSet::new(),
            ssh_folder: None,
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

        layout.hide_defaults(agent_dir, &places, matching(&config.readable));
        for path in matching(&config.unreadable) {
            layout.hide(&path, &[]);
        }
        layout.private_paths = layout.find_private_paths();
        layout
    }

    /// Sockets are left out, because Landlock has a separate right for them.
    fn find_private_paths(&self) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for folder in self.agent_dir.iter().chain(&self.build_cache) {
            let folder = resolved(folder);
            if self.access(&folder) != Access::Write {
                paths.push(folder);
            }
        }
        for (path, &access) in &self.rules {
            if access == Access::None && !self.daemons.contains(path) {
                paths.push(path.clone());
            }
        }
        paths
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
            // A manager of dotfiles links these into a repository, which may be the project.
            for path in AGENT_SETTINGS.map(|name| agent_dir.join(name)) {
                if path.is_symlink() && !project.starts_with(resolved(&path)) {
                    self.protect(resolved(&path));
                }
            }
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
            // It may be a link into the project, as in a repository of dotfiles.
            if self.access(&file) == Access::Write || self.access(&resolved(&file)) == Access::Write
            {
                self.protect(file);
            }
        }
    }

    fn hide_defaults(
        &mut self,
        agent_dir: Option<&Path>,
        places: &Places,
        mut exceptions: Vec<PathBuf>,
    ) {
        let mut hidden = places.credentials();
        let ssh_folder = places.ssh_folder().map(|folder| resolved(&folder));
        for file in ssh_folder.iter().flat_map(|folder| pi::fs::entries(folder)) {
            if is_public_ssh_file(&file) {
                exceptions.extend([resolved(&file), file]);
            } else if file.is_symlink() && file.is_file() {
                // A key may be kept elsewhere, as in a repository of dotfiles.
                hidden.push(file);
            }
        }
        if let Some(agent_dir) = agent_dir {
            hidden.extend(AGENT_CREDENTIALS.map(|name| agent_dir.join(name)));
            hidden.extend(FOLDERS_WITH_COPIES.map(|name| agent_dir.join(name)));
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
            // An exception for a folder also covers what its links lead to.
            let folder = resolved(&path.with_file_name(""));
            if !exceptions.iter().any(|opened| folder.starts_with(opened)) {
                self.hide(&resolved(&path), &exceptions);
            }
        }
        self.ssh_folder = ssh_folder;
    }

    /// Hides all of `path` but the exceptions and the project.
    fn hide(&mut self, path: &Path, exceptions: &[PathBuf]) {
        let is_exception = exceptions.iter().any(|folder| path.starts_with(folder));
        if is_exception || path == self.project {
            return;
        }
        self.ssh_folder.take_if(|folder| folder.starts_with(path));
        let mut kept: Vec<_> = exceptions.iter().chain([&self.project]).cloned().collect();
        kept.retain(|inner| inner.starts_with(path));
        self.rules.retain(|inner, _| {
            !inner.starts_with(path) || kept.iter().any(|kept| inner.starts_with(kept))
        });
        self.rules.insert(path.into(), Access::None);
        for inner in kept {
            self.rules.entry(inner).or_insert(Access::Read);
        }
    }

    pub fn access(&self, path: &Path) -> Access {
        let access = access_in(&self.rules, path);
        if self.is_public_ssh_path(path) {
            return access.max(Access::Read);
        }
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

    fn is_public_ssh_path(&self, path: &Path) -> bool {
        let Some(folder) = &self.ssh_folder else {
            return false;
        };
        let mut without_rules = path.ancestors().take_while(|path| !self.has_rule(path));
        without_rules.any(|path| path.parent() == Some(folder) && is_public_ssh_file(path))
    }

    /// Whether the rules let a command write `path`. What is only compared later counts as writable.
    #[cfg(target_os = "linux")]
    pub fn is_unprotected(&self, path: &Path) -> bool {
        access_in(&self.rules, path) == Access::Write
    }

    /// Whether replacing `path` would replace a protected path, or one that does not exist yet.
    #[cfg(target_os = "linux")]
    pub fn has_protected_path_below(&self, path: &Path) -> bool {
        let rules = self.rules.range(path.to_owned()..);
        let mut below = rules.take_while(|(inner, _)| inner.starts_with(path));
        if below.any(|(_, access)| *access != Access::Write) {
            return true;
        }
        // The rules are for where links lead, and these also have the links themselves.
        let mut audited = self.audited.iter().filter(|inner| inner.starts_with(path));
        audited.any(|inner| !self.is_unprotected(&resolved(inner)))
    }

    /// The settings may have made git's hooks writable on purpose.
    pub fn protects_hooks(&self) -> bool {
        self.access(&self.git.common.join("hooks")) != Access::Write
    }

    /// Whether Landlock alone keeps commands from a protected path.
    pub fn is_protected_by_landlock(&self, path: &Path) -> bool {
        let split_folders = self.folders_with_private_paths();
        path.ancestors().all(|folder| {
            access_in(&self.rules, folder) != Access::Write || split_folders.contains_key(folder)
        })
    }

    /// The writable folders that hold a private path at any depth, each with one such path.
    pub fn folders_with_private_paths(&self) -> BTreeMap<&Path, &Path> {
        let mut folders = BTreeMap::new();
        for path in &self.private_paths {
            for folder in path.ancestors().skip(1) {
                if access_in(&self.rules, folder) == Access::Write && path.exists() {
                    folders.entry(folder).or_insert(path.as_path());
                }
            }
        }
        folders
    }

    pub fn has_rule(&self, path: &Path) -> bool {
        self.rules.contains_key(path)
    }

    /// The rules for the paths that exist now.
    pub fn current_rules(&self) -> Rules {
        let mut rules = self.rules.clone();
        if let Some(folder) = &self.ssh_folder
            && self.access(folder) == Access::None
        {
            for file in pi::fs::entries(folder) {
                if is_public_ssh_file(&file) {
                    rules.entry(file).or_insert(Access::Read);
                }
            }
        }
        rules.retain(|path, _| path.exists());
        rules
    }

    /// npm's settings without its tokens, if the file itself is hidden.
    pub fn public_npm_settings(&self) -> Option<String> {
        let file = self.npm_settings.as_ref()?;
        if self.access(&resolved(file)) != Access::None {
            return None;
        }
        public_npm_settings(file)
    }

    /// The scaffold of an extension has cargo use our build cache, which commands cannot write.
    pub fn builds_in_our_cache(&self) -> bool {
        let Ok(Some(settings)) = pi::fs::read_text(&self.project.join(".cargo/config.toml")) else {
            return false;
        };
        self.build_cache
            .as_ref()
            .is_some_and(|cache| settings.contains(&*resolved(cache).to_string_lossy()))
    }
}
