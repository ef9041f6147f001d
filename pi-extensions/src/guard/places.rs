//! Which files are the project's, and which hold credentials. Paths are judged with their links
//! resolved.

use std::path::{Path, PathBuf};

use pi::fs::resolve;
use pi::prelude::*;
use pi::secrets::is_credential_file;
use pi::text::matches;

use super::Act;
use crate::shell::is_descriptor;

/// What shows a process's credentials.
const PROCESS_FILES: [&str; 2] = [
    "/proc/*/environ",
    // This is a file in a folder that a command has open, which could be any.
    "/proc/*/fd/*/*",
];
const AGENT_FILES: [&str; 3] = ["auth.json", "models.json", "mcp.json"];
const HARMLESS_DEVICES: [&str; 2] = ["/dev/null", "/dev/tty"];

pub struct Judgement {
    /// What the user's rules are matched against.
    pub subject: String,
    /// Why to ask, if there is a reason.
    pub concern: Option<String>,
}

pub struct Places<'a> {
    cwd: &'a Path,
    /// The working folder's repository, unless that is the whole home folder.
    project: &'a Path,
    home: Option<PathBuf>,
    agent_dir: Option<PathBuf>,
    temporary_folders: Vec<PathBuf>,
}

impl<'a> Places<'a> {
    pub fn of(ctx: &'a Context) -> Self {
        let cwd = ctx.cwd();
        let home = std::env::home_dir().and_then(|home| resolve(&home).ok());
        let project = pi::fs::repository_root(cwd).unwrap_or(cwd);
        let agent_dir = ctx
            .config()
            .agent_dir()
            .and_then(|folder| resolve(folder).ok());
        let temporary_folders = [std::env::temp_dir(), "/tmp".into(), "/var/tmp".into()];
        let temporary_folders = temporary_folders
            .iter()
            .filter_map(|folder| folder.canonicalize().ok())
            .collect();
        Self {
            cwd,
            project,
            home,
            agent_dir,
            temporary_folders,
        }
    }

    /// Whether removing this removes the project, the working folder or a folder that others share.
    pub fn is_too_wide(&self, path: &Path) -> bool {
        let Ok(path) = resolve(path) else {
            return false;
        };
        let mut shared = self.home.iter().chain(&self.temporary_folders);
        self.cwd.starts_with(&path) || shared.any(|folder| folder.starts_with(&path))
    }

    pub fn is_in_project(&self, path: &Path) -> bool {
        resolve(path).is_ok_and(|path| path.starts_with(self.project))
    }

    /// There is no judgement on an act that changes nothing, such as a write to `/dev/null`.
    pub fn judge(&self, act: Act) -> Result<Option<Judgement>> {
        let mut concern = None;
        let subject = match act {
            Act::Run(command, harm) => {
                if let Some(harm) = harm {
                    concern = Some(format!("`{command}` {harm}."));
                }
                command
            }
            Act::Write(named) => {
                let path = resolve(&named)?;
                if is_descriptor(&path)
                    || HARMLESS_DEVICES
                        .iter()
                        .any(|device| path == Path::new(device))
                {
                    return Ok(None);
                }
                if let Some(place) = self.protection(&path) {
                    concern = Some(format!("It changes {}, {place}.", path.display()));
                }
                format!("write:{}", path.display())
            }
            Act::Discard(named) => {
                let path = resolve(&named)?;
                if !path.is_file() {
                    return Ok(None);
                }
                if self.holds_credentials(&named) {
                    concern = Some(format!(
                        "It replaces or removes {}, which may hold credentials.",
                        path.display()
                    ));
                }
                format!("write:{}", path.display())
            }
            Act::Read(named) => {
                let path = resolve(&named)?;
                if self.holds_credentials(&named) {
                    concern = Some(format!(
                        "It reads {}, which may hold credentials.",
                        path.display()
                    ));
                }
                format!("read:{}", path.display())
            }
        };
        Ok(Some(Judgement { subject, concern }))
    }

    /// Says where a resolved path lies, if that is a reason to ask before it is changed.
    fn protection(&self, path: &Path) -> Option<&'static str> {
        if self
            .agent_dir
            .as_ref()
            .is_some_and(|folder| path.starts_with(folder))
        {
            return Some("in the agent's own folder");
        }
        let has =
            |within: &Path, name: &str| within.iter().any(|part| part.eq_ignore_ascii_case(name));
        match path.strip_prefix(self.project) {
            Ok(within) if has(within, ".git") => Some("among git's own files"),
            Ok(within) if has(within, ".pi") => Some("among the agent's settings and extensions"),
            Ok(_) => None,
            Err(_)
                if self
                    .temporary_folders
                    .iter()
                    .any(|folder| path.starts_with(folder)) =>
            {
                None
            }
            Err(_) => Some("outside the project"),
        }
    }

    /// Both the name of a link and that of its target count.
    pub fn holds_credentials(&self, path: &Path) -> bool {
        self.is_credential_name(path)
            || resolve(path).is_ok_and(|target| self.is_credential_name(&target))
    }

    fn is_credential_name(&self, path: &Path) -> bool {
        if let Some(folder) = &self.agent_dir
            && AGENT_FILES.iter().any(|name| path == folder.join(name))
        {
            return true;
        }
        let text = path.to_string_lossy();
        is_credential_file(path) || PROCESS_FILES.iter().any(|pattern| matches(pattern, &text))
    }
}
