//! Where the base tools, `!` and the guard find files and run commands.
//!
//! By default that is this machine. A handler of
//! [`environment_setup`](crate::events::EnvironmentSetup) can wrap or replace either half, and
//! those tools then work in a sandbox, in a container or on another host.

mod files;
mod local;
mod processes;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use self::files::{DirEntry, FileKind, Files, Metadata};
use self::local::Local;
pub use self::processes::{Command, Processes};

/// The files and processes that tools work with, from
/// [`Context::environment`](crate::Context::environment).
#[derive(Clone)]
#[non_exhaustive]
pub struct Environment {
    /// Its files.
    pub files: Arc<dyn Files>,
    /// Starts its commands.
    pub processes: Arc<dyn Processes>,
    /// The working folder. A call's relative paths start here, and the model is told of it.
    pub cwd: PathBuf,
    /// The folder that `~` stands for.
    pub home: Option<PathBuf>,
    local_files: Arc<dyn Files>,
}

impl Environment {
    /// This machine, with `cwd` as the working folder.
    pub fn local(cwd: &Path) -> Self {
        Self::with_local_files(cwd, Arc::new(Local))
    }

    pub(crate) fn with_local_files(cwd: &Path, local_files: Arc<dyn Files>) -> Self {
        Self {
            files: local_files.clone(),
            local_files,
            processes: Arc::new(Local),
            cwd: cwd.into(),
            home: std::env::home_dir(),
        }
    }

    /// Whether [`files`](Self::files) is still this machine's, neither wrapped nor replaced.
    pub fn has_local_files(&self) -> bool {
        Arc::ptr_eq(&self.files, &self.local_files)
    }

    /// Replaces a leading `~` with the home folder.
    pub fn expand_home(&self, path: impl AsRef<Path>) -> PathBuf {
        crate::plain::fs::expand_home_to(path.as_ref(), self.home.as_deref())
    }

    /// The root of the git repository that `folder` is in. A repository of the whole home folder
    /// does not count.
    pub fn repository_root<'a>(&self, folder: &'a Path) -> Option<&'a Path> {
        folder.ancestors().find(|ancestor| {
            let is_home = self.home.as_deref() == Some(ancestor);
            !is_home && self.files.exists(&ancestor.join(".git"))
        })
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Environment")
            .field("cwd", &self.cwd)
            .field("home", &self.home)
            .finish_non_exhaustive()
    }
}
