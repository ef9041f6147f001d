//! Holds the file tools to the policy. They run in our own process, which the kernel does not limit.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pi::environment::{DirEntry, Files, Metadata};

use super::git;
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
        let layout = self.0.layout();
        let within = path.strip_prefix(&layout.git.common).ok().or_else(|| {
            let within_project = path.strip_prefix(&layout.project).ok()?;
            let git_folder = within_project
                .ancestors()
                .find(|folder| folder.ends_with(".git"))?;
            within_project.strip_prefix(git_folder).ok()
        });
        let Some(within) = within else {
            return false;
        };
        let is_hook = within.starts_with("hooks")
            || (within.starts_with("modules") && within.iter().any(|part| part == "hooks"));
        // A `.git` that is a file, and `commondir`, tell git where its settings and hooks are.
        let is_pointer = within.as_os_str().is_empty() || within.ends_with("commondir");
        let is_settings = git::SETTINGS_FILES
            .iter()
            .any(|name| within.ends_with(name));
        (is_hook && layout.protects_hooks()) || is_pointer || is_settings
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
            let write = || self.inner().write(path, content);
            return self.0.supervisor.change_with_consent(&[real], write);
        }
        if self.0.access(&real) != Access::Write || self.is_git_setting(&real) {
            return Err(self.denial("change", "sandbox.writable"));
        }
        self.inner().write(path, content)
    }
}
