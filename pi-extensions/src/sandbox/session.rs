//! The sandbox of one session.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once, OnceLock, Weak};

use parking_lot::Mutex;
use pi::environment::{Command, Environment, Files, Processes};
use pi::prelude::*;

use super::kernel::Kernel;
use super::layout::{FOLDERS_WITH_COPIES, Layout};
use super::places::{PNPM_STORE_VARIABLES, Places};
use super::policy::Policy;
use super::report;
use super::settings::Config;
use super::supervisor::Supervisor;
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
    pub supervisor: Shared<Supervisor>,
    agent_dir: Option<PathBuf>,
    layout: OnceLock<Arc<Layout>>,
    installed: OnceLock<Installed>,
    first_command: Once,
    is_read_only: AtomicBool,
    /// Each with the id of its call.
    exceptions: Mutex<Vec<(String, Allowed)>>,
}

impl Sandbox {
    pub fn new(
        config: Config,
        inner: Environment,
        supervisor: Shared<Supervisor>,
        ctx: &Context,
    ) -> Self {
        let has_guard = ctx
            .registry()
            .extensions()
            .iter()
            .any(|extension| extension.name() == "guard");
        Self {
            can_ask: has_guard && !config.is_locked,
            config,
            inner,
            supervisor,
            agent_dir: ctx.config().agent_dir().map(Into::into),
            layout: OnceLock::new(),
            installed: OnceLock::new(),
            first_command: Once::new(),
            is_read_only: AtomicBool::new(false),
            exceptions: Mutex::default(),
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
        self.first_command.call_once(|| {
            Places(&self.inner).make_missing_caches(&layout.project);
            // Only what exists can be hidden. What cannot be made is reported when it is needed.
            if let Some(agent_dir) = &self.agent_dir {
                for name in FOLDERS_WITH_COPIES {
                    let _ = pi::fs::create_private_dir(&agent_dir.join(name));
                }
            }
        });
        let mut policy = Policy::new(layout, self.config.has_network, level == Level::ReadOnly)?;
        // Where pnpm cannot link a file into its home folder, it starts a second store in the
        // project, and then refuses the `node_modules` that the user has installed.
        if let Some(store) = Places(&self.inner).pnpm_store(&layout.project) {
            let [variable, older_variable] = PNPM_STORE_VARIABLES;
            policy.variables.push((variable, store.clone().into()));
            // npm warns of this one, so it is set only where it is needed.
            if layout.project.join("pnpm-lock.yaml").exists() {
                policy.variables.push((older_variable, store.into()));
            }
        }
        Ok(policy)
    }

    pub fn has_run_commands(&self) -> bool {
        self.first_command.is_completed()
    }

    pub fn warn_of_gaps_once(&self, ctx: &Context) {
        static WARNING: Once = Once::new();
        WARNING.call_once(|| {
            let warnings = [
                report::warning(self),
                report::warning_of_split_folders(self),
            ];
            for warning in warnings.into_iter().flatten() {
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
        Kernel::get().is_some_and(|kernel| {
            kernel.protects_inner_paths() || self.layout().is_protected_by_landlock(path)
        })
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
