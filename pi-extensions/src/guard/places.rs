//! Which files are the project's, and which hold credentials. Paths are judged with their links resolved.

use std::path::{Path, PathBuf};

use pi::fs::resolve;
use pi::prelude::*;
use pi::text::matches;

use super::Act;

const CREDENTIALS: [&str; 19] = [
    "*/.env",
    "*/.env.*",
    "*/.ssh/*",
    "*/.ssh",
    "*/id_rsa",
    "*/id_ed25519",
    "*/id_ecdsa",
    "*/.aws/credentials",
    "*/.netrc",
    "*/.git-credentials",
    "*/.pypirc",
    "*/.pgpass",
    "*/.kube/config",
    "*/.docker/config.json",
    "*/.gnupg/*",
    "*/.config/gh/hosts.yml",
    "*/.config/gcloud/*",
    "*/.cargo/credentials*",
    "/etc/shadow",
];
const NO_CREDENTIALS: [&str; 7] =
    ["*.example", "*.sample", "*.template", "*.dist", "*.pub", "*/known_hosts", "*/.ssh/config"];
const AGENT_FILES: [&str; 3] = ["auth.json", "models.json", "mcp.json"];
const DEVICES: [&str; 5] = ["/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/fd"];

pub struct Places<'a> {
    cwd: &'a Path,
    agent_dir: Option<&'a Path>,
}

impl<'a> Places<'a> {
    pub fn of(ctx: &'a Context) -> Self {
        Self { cwd: ctx.cwd(), agent_dir: ctx.config().agent_dir() }
    }

    /// The working folder's repository, unless that is the whole home folder.
    fn project(&self) -> &Path {
        let home = std::env::home_dir();
        self.cwd
            .ancestors()
            .find(|folder| Some(*folder) != home.as_deref() && folder.join(".git").exists())
            .unwrap_or(self.cwd)
    }

    fn temporary_folders() -> impl Iterator<Item = PathBuf> {
        [std::env::temp_dir(), "/tmp".into(), "/var/tmp".into()]
            .into_iter()
            .filter_map(|folder| folder.canonicalize().ok())
    }

    /// Whether removing this removes the project, the working folder or a folder that others share.
    pub fn is_too_wide(&self, path: &Path) -> bool {
        let mut wide = [self.cwd.to_owned()].into_iter().chain(std::env::home_dir()).chain(Self::temporary_folders());
        resolve(path).is_ok_and(|path| wide.any(|folder| folder.starts_with(&path)))
    }

    /// The subject for the user's rules, and why to ask about it if there is a reason.
    pub fn judge(&self, act: Act) -> Result<(String, Option<String>)> {
        Ok(match act {
            Act::Run(command, harm) => (command.clone(), harm.map(|harm| format!("`{command}` {harm}."))),
            Act::Write(device) if DEVICES.iter().any(|known| device.starts_with(known)) => (String::new(), None),
            Act::Write(path) => {
                let path = resolve(&path)?;
                (
                    format!("write:{}", path.display()),
                    self.protection(&path).map(|place| format!("It changes {}, {place}.", path.display())),
                )
            }
            Act::Read(named) => {
                let path = resolve(&named)?;
                let is_secret = self.holds_credentials(&path) || self.holds_credentials(&named);
                (
                    format!("read:{}", path.display()),
                    is_secret.then(|| format!("It reads {}, which may hold credentials.", path.display())),
                )
            }
        })
    }

    fn protection(&self, path: &Path) -> Option<&'static str> {
        let has = |within: &Path, name: &str| within.iter().any(|part| part.eq_ignore_ascii_case(name));
        match path.strip_prefix(self.project()) {
            _ if self
                .agent_dir
                .and_then(|folder| resolve(folder).ok())
                .is_some_and(|folder| path.starts_with(folder)) =>
            {
                Some("in the agent's own folder")
            }
            Ok(within) if has(within, ".git") => Some("among git's own files"),
            Ok(within) if has(within, ".pi") => Some("among the agent's settings and extensions"),
            Ok(_) => None,
            Err(_) if Self::temporary_folders().any(|folder| path.starts_with(folder)) => None,
            Err(_) => Some("outside the project"),
        }
    }

    pub fn holds_credentials(&self, path: &Path) -> bool {
        let text = path.to_string_lossy().replace('\\', "/");
        let is_any = |patterns: &[&str]| patterns.iter().any(|pattern| matches(pattern, &text));
        let in_agent_dir = self.agent_dir.into_iter().flat_map(|folder| AGENT_FILES.map(|name| folder.join(name)));
        let mut own = in_agent_dir.chain(std::env::home_dir().map(|home| home.join(".npmrc")));
        (is_any(&CREDENTIALS) && !is_any(&NO_CREDENTIALS)) || own.any(|file| file == path)
    }
}
