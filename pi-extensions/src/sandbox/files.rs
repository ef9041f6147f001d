//! Holds the file tools to the policy. They run in our own process, which the kernel does not limit.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pi::environment::{DirEntry, Files, Metadata};

use super::session::Sandbox;
use crate::confinement::{Access, Confinement};

pub struct ConfinedFiles(pub Arc<Sandbox>);

impl ConfinedFiles {
    fn inner(&self) -> &dyn Files {
        &*self.0.inner.files
    }

    fn denial(&self, action: &str, setting: &str) -> io::Error {
        let mut message = format!("the sandbox does not let tools {action} it");
        if !self.0.is_locked() {
            message += &format!(". The user can list it in `{setting}` in settings.json");
        }
        io::Error::new(io::ErrorKind::PermissionDenied, message)
    }

    /// A command's changes to these are compared afterwards, and a tool's are not.
    fn is_git_setting(&self, path: &Path) -> bool {
        let Ok(within) = path.strip_prefix(&self.0.layout().git.common) else {
            return false;
        };
        let is_hook = within.starts_with("modules") && within.iter().any(|part| part == "hooks");
        is_hook || within.ends_with("config") || within.ends_with("config.worktree")
    }
}

impl Files for ConfinedFiles {
    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        self.inner().metadata(path)
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        self.inner().read_link(path)
    }

    fn read_dir(&self, path: &Path) -> io::Result<Vec<DirEntry>> {
        self.inner().read_dir(path)
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn Read + Send>> {
        let real = self.inner().resolve(path)?;
        if self.0.access(&real) == Access::None && !self.0.has_exception(&real, Access::Read) {
            return Err(self.denial("read", "sandbox.readable"));
        }
        self.inner().open(path)
    }

    fn open_for_masking(&self, path: &Path) -> io::Result<Box<dyn Read + Send>> {
        self.inner().open_for_masking(path)
    }

    fn write(&self, path: &Path, content: &[u8]) -> io::Result<()> {
        let real = self.inner().resolve(path)?;
        if self.0.has_exception(&real, Access::Write) {
            return self
                .0
                .change_with_consent(|| self.inner().write(path, content));
        }
        if self.0.access(&real) != Access::Write || self.is_git_setting(&real) {
            return Err(self.denial("change", "sandbox.writable"));
        }
        self.inner().write(path, content)
    }
}
