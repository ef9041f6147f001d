//! The sandbox of one session.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once, OnceLock, Weak};

use parking_lot::Mutex;
use pi::environment::{Command, Environment, Files, Processes};
use pi::prelude::*;

use super::audit::{Audit, SetAside};
use super::kernel::Kernel;
use super::places::Places;
use super::policy::{Layout, Policy};
use super::settings::Config;
use crate::confinement::{Access, Confinement, Exception};

/// How a command is to run.
#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    ReadOnly,
    Writing,
    Outside,
}

enum Allowed {
    Path(PathBuf, Access),
    /// The script is as the shell gets it, with any prefix from the settings.
    Script(OsString, Level),
}

/// What the sandbox put in the environment. The pointers are weak, because both hold the sandbox.
struct Installed {
    files: Weak<dyn Files>,
    processes: Weak<dyn Processes>,
}

pub struct Sandbox {
    pub config: Config,
    /// The environment that it wraps.
    pub inner: Environment,
    /// Whether the guard is there to ask the user for an exception.
    pub can_ask: bool,
    /// The changes that were taken out of force, and that the user has not heard of.
    pub set_aside: Arc<Mutex<Vec<SetAside>>>,
    agent_dir: Option<PathBuf>,
    layout: OnceLock<Arc<Layout>>,
    installed: OnceLock<Installed>,
    first_command: Once,
    is_read_only: AtomicBool,
    /// Each with the id of its call.
    exceptions: Mutex<Vec<(String, Allowed)>>,
    /// Commands that overlap share one audit, or one's change would be the other's starting point.
    audit: Mutex<Weak<Audit>>,
}

impl Sandbox {
    pub fn new(config: Config, inner: Environment, ctx: &Context) -> Self {
        let has_guard = ctx
            .registry()
            .extensions()
            .iter()
            .any(|extension| extension.name() == "guard");
        Self {
            can_ask: has_guard && !config.is_locked,
            config,
            inner,
            set_aside: Arc::default(),
            agent_dir: ctx.config().agent_dir().map(Into::into),
            layout: OnceLock::new(),
            installed: OnceLock::new(),
            first_command: Once::new(),
            is_read_only: AtomicBool::new(false),
            exceptions: Mutex::default(),
            audit: Mutex::default(),
        }
    }

    pub fn note_installed(&self, environment: &Environment) {
        self.installed.get_or_init(|| Installed {
            files: Arc::downgrade(&environment.files),
            processes: Arc::downgrade(&environment.processes),
        });
    }

    /// It is worked out on first use, so that a run without calls pays nothing.
    pub fn layout(&self) -> &Arc<Layout> {
        self.layout.get_or_init(|| {
            Arc::new(Layout::new(
                &self.config,
                &self.inner,
                self.agent_dir.as_deref(),
            ))
        })
    }

    pub fn policy(&self, level: Level) -> Result<Policy> {
        let layout = self.layout();
        self.first_command
            .call_once(|| Places(&self.inner).make_missing_caches(&layout.project));
        layout.policy(self.config.has_network, level == Level::ReadOnly)
    }

    pub fn has_run_commands(&self) -> bool {
        self.first_command.is_completed()
    }

    pub fn warn_of_gaps_once(&self, ctx: &Context) {
        static WARNING: Once = Once::new();
        WARNING.call_once(|| {
            if let Some(warning) = super::report::warning(self) {
                ctx.ui().warn(warning);
            }
        });
    }

    /// The level for `command`. An exception is for one start only.
    pub fn take_level(&self, command: &Command) -> Level {
        if command.is_outside_sandbox {
            return Level::Outside;
        }
        let mut exceptions = self.exceptions.lock();
        for (index, (_, allowed)) in exceptions.iter().enumerate() {
            if let Allowed::Script(script, level) = allowed
                && command.arguments.last() == Some(script)
            {
                let level = *level;
                exceptions.remove(index);
                return level;
            }
        }
        if self.is_read_only() {
            Level::ReadOnly
        } else {
            Level::Writing
        }
    }

    pub fn has_exception(&self, path: &Path, wanted: Access) -> bool {
        self.exceptions.lock().iter().any(|(_, allowed)| {
            matches!(allowed, Allowed::Path(root, access) if path.starts_with(root) && *access >= wanted)
        })
    }

    pub fn end_exceptions(&self, call_id: &str) {
        self.exceptions.lock().retain(|(id, _)| id != call_id);
    }

    pub fn start_audit(&self, policy: &Policy, kernel: Kernel) -> Arc<Audit> {
        let mut shared = self.audit.lock();
        if let Some(audit) = shared.upgrade() {
            return audit;
        }
        let audit = Arc::new(Audit::start(
            self.layout().clone(),
            policy,
            kernel,
            self.agent_dir.clone(),
            self.set_aside.clone(),
        ));
        *shared = Arc::downgrade(&audit);
        audit
    }

    /// Makes a change that the user has allowed, so that no running command is blamed for it.
    pub fn change_with_consent<T>(&self, change: impl FnOnce() -> T) -> T {
        let audit = self.audit.lock().upgrade();
        match audit {
            Some(audit) => audit.accept(change),
            None => change(),
        }
    }
}

impl Confinement for Sandbox {
    fn access(&self, path: &Path) -> Access {
        self.layout().access(path)
    }

    fn is_enforced(&self) -> bool {
        Kernel::get().is_some()
    }

    fn confines_commands(&self, ctx: &Context) -> bool {
        let environment = ctx.environment();
        let is_outermost = self.installed.get().is_some_and(|installed| {
            installed.files.ptr_eq(&Arc::downgrade(&environment.files))
                && installed
                    .processes
                    .ptr_eq(&Arc::downgrade(&environment.processes))
        });
        is_outermost && Kernel::get().is_some()
    }

    fn can_be_read_only(&self, ctx: &Context) -> bool {
        self.confines_commands(ctx) && Kernel::get().is_some_and(Kernel::stops_every_write)
    }

    fn hides(&self, path: &Path) -> bool {
        if self.access(path) != Access::None {
            return false;
        }
        let is_below_writable = path
            .ancestors()
            .any(|folder| self.access(folder) == Access::Write);
        Kernel::get().is_some_and(|kernel| kernel.protects_inner_paths() || !is_below_writable)
    }

    fn is_locked(&self) -> bool {
        self.config.is_locked
    }

    fn allow(&self, call_id: &str, exception: Exception, ctx: &Context) -> Result<()> {
        let as_started = |script: &str| -> Result<OsString> {
            Ok(ctx
                .environment_shell(script)?
                .arguments
                .pop()
                .unwrap_or_default())
        };
        let allowed = match exception {
            Exception::Writing(script) => Allowed::Script(as_started(&script)?, Level::Writing),
            _ if self.config.is_locked => return Ok(()),
            Exception::Outside(script) => Allowed::Script(as_started(&script)?, Level::Outside),
            Exception::Path(path, access) => Allowed::Path(path, access),
        };
        // The latest comes first, because the guard has the last word on a call.
        self.exceptions.lock().insert(0, (call_id.into(), allowed));
        Ok(())
    }

    fn set_read_only(&self, is_read_only: bool) {
        self.is_read_only.store(is_read_only, Ordering::SeqCst);
    }

    fn is_read_only(&self) -> bool {
        self.is_read_only.load(Ordering::SeqCst)
    }
}
