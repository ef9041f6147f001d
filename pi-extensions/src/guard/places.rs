//! Which files are the project's, and which hold credentials. Paths are judged with their links
//! resolved.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use pi::environment::{Environment, Files};
use pi::prelude::*;
use pi::secrets::is_credential_file;
use pi::text::matches;

use super::Act;
use crate::shell::{is_descriptor, temp_dir};

/// What shows a process's credentials.
const PROCESS_FILES: [&str; 2] = [
    "/proc/*/environ",
    // This is a file in a folder that a command has open, which could be any.
    "/proc/*/fd/*/*",
];
const AGENT_FILES: [&str; 4] = ["auth.json", "models.json", "mcp.json", "mcp-auth.json"];
const HARMLESS_DEVICES: [&str; 2] = ["/dev/null", "/dev/tty"];

pub struct Judgement {
    /// What the user's rules are matched against.
    pub subject: String,
    /// Why to ask, if there is a reason.
    pub concern: Option<String>,
    pub target: Target,
}

/// The resolved path of an act that a sandbox has a say in.
pub enum Target {
    Read(PathBuf),
    Written(PathBuf),
    Other,
}

/// Each look at a file may be a round trip to another host, so the folders that few calls need are
/// found on first use.
pub struct Places {
    environment: Arc<Environment>,
    agent_dir: Option<PathBuf>,
    project: OnceLock<PathBuf>,
    temporary_folders: OnceLock<Vec<PathBuf>>,
    home: OnceLock<Option<PathBuf>>,
}

impl Places {
    pub fn of(ctx: &Context) -> Self {
        // The agent's folder is on this machine, wherever the tools work.
        let agent_dir = ctx.config().agent_dir();
        Self {
            environment: ctx.environment(),
            agent_dir: agent_dir.and_then(|folder| pi::fs::resolve(folder).ok()),
            project: OnceLock::new(),
            temporary_folders: OnceLock::new(),
            home: OnceLock::new(),
        }
    }

    pub fn files(&self) -> &dyn Files {
        &*self.environment.files
    }

    /// The working folder's repository, unless that is the whole home folder.
    pub fn project(&self) -> &Path {
        self.project.get_or_init(|| {
            let cwd = &self.environment.cwd;
            self.environment.repository_root(cwd).unwrap_or(cwd).into()
        })
    }

    fn temporary_folders(&self) -> &[PathBuf] {
        self.temporary_folders.get_or_init(|| {
            let mut folders = Vec::new();
            for folder in [
                temp_dir(&self.environment),
                "/tmp".into(),
                "/var/tmp".into(),
            ] {
                if self.files().exists(&folder)
                    && let Ok(resolved) = self.files().resolve(&folder)
                {
                    folders.push(resolved);
                }
            }
            folders
        })
    }

    fn home(&self) -> &Option<PathBuf> {
        self.home.get_or_init(|| {
            let home = self.environment.home.as_ref()?;
            self.files().resolve(home).ok()
        })
    }

    /// Whether removing this removes the project, the working folder or a folder that others share.
    pub fn is_too_wide(&self, path: &Path) -> bool {
        let Ok(path) = self.files().resolve(path) else {
            return false;
        };
        let mut shared = self.home().iter().chain(self.temporary_folders());
        self.environment.cwd.starts_with(&path) || shared.any(|folder| folder.starts_with(&path))
    }

    /// Whether the project is the home folder, or a folder around it.
    pub fn includes_home(&self) -> bool {
        let home = self.home().as_ref();
        home.is_some_and(|home| home.starts_with(self.project()))
    }

    /// Whether a resolved path is in a temporary folder. One that the project is below does not count.
    pub fn is_temporary(&self, path: &Path) -> bool {
        self.temporary_folders()
            .iter()
            .any(|folder| path.starts_with(folder) && folder.starts_with(self.project()))
    }

    pub fn is_in_project(&self, path: &Path) -> bool {
        self.files()
            .resolve(path)
            .is_ok_and(|path| path.starts_with(self.project()))
    }

    /// There is no judgement on an act that changes nothing, such as a write to `/dev/null`.
    pub fn judge(&self, act: Act) -> Result<Option<Judgement>> {
        let mut concern = None;
        let mut target = Target::Other;
        let changes_content = matches!(act, Act::Write(_));
        let subject = match act {
            Act::Run(command, harm) => {
                if let Some(harm) = harm {
                    concern = Some(format!("`{command}` {harm}."));
                }
                command
            }
            Act::Write(named) | Act::ChangeMode(named) => {
                let path = self.files().resolve(&named)?;
                let is_harmless = HARMLESS_DEVICES
                    .iter()
                    .any(|device| path == Path::new(device));
                if is_harmless || is_descriptor(&path) {
                    return Ok(None);
                }
                if let Some(place) = self.protection(&path) {
                    concern = Some(format!("It changes {}, {place}.", path.display()));
                }
                if changes_content {
                    target = Target::Written(path.clone());
                }
                format!("write:{}", path.display())
            }
            Act::Discard(named) => {
                let path = self.files().resolve(&named)?;
                if !self.files().is_file(&path) {
                    return Ok(None);
                }
                if self.is_credential_name(&named) || self.is_credential_name(&path) {
                    concern = Some(format!(
                        "It replaces or removes {}, which may hold credentials.",
                        path.display()
                    ));
                }
                format!("write:{}", path.display())
            }
            Act::Read(named) => {
                let path = self.files().resolve(&named)?;
                if self.is_credential_name(&named) || self.is_credential_name(&path) {
                    concern = Some(format!(
                        "It reads {}, which may hold credentials.",
                        path.display()
                    ));
                }
                target = Target::Read(path.clone());
                format!("read:{}", path.display())
            }
        };
        Ok(Some(Judgement {
            subject,
            concern,
            target,
        }))
    }

    /// Says where a resolved path lies, if that is a reason to ask before it is changed.
    fn protection(&self, path: &Path) -> Option<&'static str> {
        if let Some(agent_dir) = &self.agent_dir
            && path.starts_with(agent_dir)
        {
            return Some("in the agent's own folder");
        }
        let Ok(within) = path.strip_prefix(self.project()) else {
            let mut temporary_folders = self.temporary_folders().iter();
            if temporary_folders.any(|folder| path.starts_with(folder)) {
                return None;
            }
            return Some("outside the project");
        };
        let has_part = |name: &str| within.iter().any(|part| part.eq_ignore_ascii_case(name));
        if has_part(".git") {
            Some("among git's own files")
        } else if has_part(".pi") {
            Some("among the agent's settings and extensions")
        } else {
            None
        }
    }

    /// Both the name of a link and that of its target count.
    pub fn holds_credentials(&self, path: &Path) -> bool {
        if self.is_credential_name(path) {
            return true;
        }
        let target = self.files().resolve(path);
        target.is_ok_and(|target| self.is_credential_name(&target))
    }

    fn is_credential_name(&self, path: &Path) -> bool {
        if let Some(folder) = &self.agent_dir
            && AGENT_FILES.iter().any(|name| path == folder.join(name))
        {
            return true;
        }
        let text = path.to_string_lossy();
        is_credential_file(path, self.files())
            || PROCESS_FILES.iter().any(|pattern| matches(pattern, &text))
    }
}
