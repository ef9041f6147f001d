//! One session with its extensions' state. A new session, a switch, a fork or a reload makes a new
//! runtime and retires the old one, which is what makes old contexts stale.

mod activity;
mod compaction;
mod dispatch;
mod exchange;
mod input;
mod navigation;
mod order;
mod refusal;
mod run;
mod sanitize;
mod selection;
mod shrink;
pub mod steps;
mod summarize;
mod tool_calls;
mod turn;
mod user_shell;
pub mod work;

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use anyhow::{Result, ensure};
use parking_lot::{Mutex, RwLock};

pub use self::activity::{Activity, Queues};
pub use self::dispatch::{catch_panic, catch_panic_async};
pub use self::exchange::Exchange;
pub use self::order::{Access, Place};
use self::selection::PromptChange;
pub use self::selection::Selection;
pub use self::tool_calls::Nesting;
use crate::agent::{AgentEvent, Host, Listener, Options, Rebuild, Tuning};
use crate::config::Config;
use crate::context::BusListener;
use crate::model::Models;
use crate::registry::{CommandTable, HandlerTable, InstalledTool, Registry, ToolTable};
use crate::resources::Resources;
use crate::secrets::Secrets;
use crate::session::Session;
use crate::ui::{Frontend, Level, Update};
use crate::{CancellationToken, Context, Extension};

/// Stands in for an extension when the program itself acts.
pub static HOST: Extension = Extension::new(
    "pi",
    crate::registry::Location {
        module: "pi",
        line: line!(),
        column: 1,
        item: "pi",
        file: file!(),
    },
);

/// What lasts from one runtime to the next.
pub struct Shared {
    pub registry: Arc<Registry>,
    pub options: Options,
    pub frontend: Arc<dyn Frontend>,
    pub listeners: Vec<Listener>,
    pub executor: tokio::runtime::Handle,
    pub host: OnceLock<Weak<Host>>,
    pub rebuild: Option<Rebuild>,
    pub shutdown_requested: CancellationToken,
    pub restart_requested: CancellationToken,
    /// Ends the running commands. Only the user's abort cancels it, so a command may abort a run
    /// and carry on.
    pub commands: Mutex<CancellationToken>,
    /// What the front end has set, in place of the settings.
    pub tuning: Mutex<Option<Tuning>>,
    pub runs_finished: AtomicU64,
    pub steps: steps::Steps,
    /// The trust decisions of this process, so that nobody is asked twice.
    pub trusted: Mutex<HashMap<std::path::PathBuf, bool>>,
}

/// The tools, commands and handlers, which extensions may change as the session goes on.
pub struct Tables {
    /// Shared with the registry, until an extension changes it.
    pub tools: Arc<ToolTable>,
    pub commands: CommandTable,
    pub handlers: HandlerTable,
    /// Where an extension has said, by tool name, whether a tool is on.
    pub switched: HashMap<String, bool>,
    /// The tools that are on.
    active: Vec<Arc<InstalledTool>>,
}

type Slots = HashMap<(&'static str, TypeId), Box<dyn Any + Send>>;

pub struct Runtime {
    pub shared: Arc<Shared>,
    pub config: Config,
    pub models: Models,
    pub secrets: Secrets,
    sanitized: Mutex<sanitize::Sanitized>,
    pub session: Session,
    pub resources: RwLock<Arc<Resources>>,
    pub tables: RwLock<Tables>,
    /// One bit for each event that has a handler.
    handled: AtomicU64,
    /// `State`, `Flags` and `Settings`, by extension name and type.
    pub slots: Mutex<Slots>,
    pub bus: Mutex<Vec<BusListener>>,
    pub selection: Mutex<Selection>,
    prompt_change: Mutex<PromptChange>,
    pub activity: Activity,
    pub open_dialogs: AtomicUsize,
    pub files: Arc<tokio::sync::RwLock<()>>,
    /// Cancelled when the runtime is retired.
    pub lifetime: CancellationToken,
}

impl Runtime {
    pub fn new(shared: &Arc<Shared>, config: Config, session: Session) -> Result<Arc<Self>> {
        let registry = &shared.registry;
        let (tools, commands, handlers) = (
            registry.tools.clone(),
            registry.commands.clone(),
            registry.handlers.clone(),
        );
        let lifetime = CancellationToken::new();
        let runtime = Arc::new(Self {
            shared: shared.clone(),
            models: Models::load(registry, &shared.options.providers, config.agent_dir())?,
            resources: RwLock::new(Arc::new(Resources::load(
                &config,
                &shared.options.resources,
            )?)),
            secrets: Secrets::new(&config),
            sanitized: Mutex::default(),
            config,
            session,
            handled: AtomicU64::new(handlers.mask()),
            tables: RwLock::new(Tables {
                tools,
                commands,
                handlers,
                switched: HashMap::new(),
                active: Vec::new(),
            }),
            slots: Mutex::default(),
            bus: Mutex::default(),
            selection: Mutex::default(),
            prompt_change: Mutex::default(),
            activity: Activity::new(&lifetime),
            open_dialogs: AtomicUsize::new(0),
            files: Arc::default(),
            lifetime,
        });
        runtime.change_tools(|_| {});
        runtime
            .active_tools()
            .iter()
            .try_for_each(|tool| tool.tool().check())?;
        Ok(runtime)
    }

    pub fn context(self: &Arc<Self>, extension: &'static Extension) -> Context {
        Context {
            runtime: self.clone(),
            extension,
        }
    }

    pub fn change_handlers<R>(&self, change: impl FnOnce(&mut HandlerTable) -> R) -> R {
        let handlers = &mut self.tables.write().handlers;
        let returned = change(handlers);
        self.handled.store(handlers.mask(), Ordering::Release);
        returned
    }

    pub fn tuning(&self) -> Tuning {
        let core = &self.config.core;
        self.shared.tuning.lock().unwrap_or(Tuning {
            auto_compaction: core.compaction.enabled.unwrap_or(true),
            auto_retry: core.retry.enabled,
            steering_mode: core.steering_mode,
            follow_up_mode: core.follow_up_mode,
        })
    }

    /// Tells the front ends.
    pub fn publish(&self, event: &AgentEvent) {
        self.shared
            .listeners
            .iter()
            .for_each(|listener| listener(event));
    }

    /// Waits while the front end's reader is behind, so that output does not pile up.
    pub async fn wait_for_reader(&self) {
        if let Some(catching_up) = self.shared.frontend.backlog() {
            catching_up.await;
        }
    }

    pub fn work_id(&self) -> work::WorkId {
        work::WorkId::of(self)
    }

    pub fn warn(&self, message: String) {
        self.shared.frontend.show(Update::Notice {
            level: Level::Warning,
            message,
        });
    }

    /// Reports a failure in an extension. `during` names the event or the command.
    pub fn report(&self, extension: &Extension, during: &str, error: &anyhow::Error) {
        let mut error = format!("{error:#}");
        self.secrets.mask_string(&mut error);
        self.publish(&AgentEvent::ExtensionError {
            extension: extension.name(),
            during,
            error: &error,
        });
    }

    pub fn is_retired(&self) -> bool {
        self.lifetime.is_cancelled()
    }

    pub fn ensure_live(&self) -> Result<()> {
        let advice = "use the context that the change returned, or one from a later event";
        ensure!(
            !self.is_retired(),
            "this context is stale, because its session was replaced or reloaded: {advice}"
        );
        Ok(())
    }

    /// Ends the session's tasks and drops extensions' values, which may hold contexts and so the
    /// runtime itself.
    pub fn retire(&self) {
        self.lifetime.cancel();
        self.handled.store(0, Ordering::Release);
        let (tools, commands, handlers) = (
            Arc::default(),
            CommandTable::default(),
            HandlerTable::new(Vec::new()),
        );
        let tables = std::mem::replace(
            &mut *self.tables.write(),
            Tables {
                tools,
                commands,
                handlers,
                switched: HashMap::new(),
                active: Vec::new(),
            },
        );
        let (slots, bus) = (
            std::mem::take(&mut *self.slots.lock()),
            std::mem::take(&mut *self.bus.lock()),
        );
        let providers = self.models.take_added();
        // Their destructors are extensions' code.
        if let Err(error) = catch_panic(|| drop((tables, slots, bus, providers))) {
            self.report(&HOST, "session_shutdown", &error);
        }
    }
}
