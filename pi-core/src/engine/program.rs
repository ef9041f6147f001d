//! What lasts from one session to the next.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, Weak};

use anyhow::{Context as _, Result};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::extract::Slots;
use super::steps::Steps;
use super::{AgentEvent, Conversation, Extension, FlagValues, ForkPosition};
use crate::data::config::{Config, QueueMode, ToolSelection};
use crate::data::resources::ResourceOptions;
use crate::engine::provider::Provider;
use crate::engine::registry::{Location, Registry};
use crate::engine::ui::Frontend;
use crate::plain::{BoxFuture, catch_panic};

/// Stands in for an extension when the program itself acts.
pub static HOST: Extension = Extension::new(
    "pi",
    Location {
        module: "pi",
        line: line!(),
        column: 1,
        item: "pi",
        file: file!(),
    },
);

/// Hears each event of a conversation.
pub type Listener = Box<dyn Fn(&AgentEvent) + Send + Sync>;

/// The part of the agent's options that sessions read. The fields are those of `Options`.
pub struct StartOptions {
    pub providers: Vec<Provider>,
    pub scoped_models: Vec<String>,
    pub tools: ToolSelection,
    pub no_home_credentials: bool,
    pub repeats_warnings: bool,
    pub resources: ResourceOptions,
    pub flags: FlagValues,
    pub command_variables: std::collections::HashMap<String, std::ffi::OsString>,
}

/// The settings that a front end may change while the agent runs. A change lasts until the program
/// ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Tuning {
    /// Whether to compact by threshold and on overflow.
    pub auto_compaction: bool,
    /// Whether to retry failures that may pass.
    pub auto_retry: bool,
    /// How many steering messages each turn takes.
    pub steering_mode: QueueMode,
    /// How many follow-up messages are taken each time the model finishes.
    pub follow_up_mode: QueueMode,
}

/// What is to take the current session's place.
pub enum Change {
    New {
        parent: Option<PathBuf>,
    },
    Switch(PathBuf),
    Fork {
        entry_id: String,
        position: ForkPosition,
    },
    Reload,
}

/// What extensions ask of the floor above, which opens and replaces sessions.
pub trait Host: Send + Sync {
    /// Replaces `old`. Gives the new conversation, or `None` if a handler cancels the change.
    fn change(
        &self,
        old: Arc<Conversation>,
        change: Change,
    ) -> BoxFuture<'_, Result<Option<Arc<Conversation>>>>;

    /// Builds the extensions that a reload would need, and says whether another binary takes over.
    fn rebuild<'a>(&'a self, current: &'a Arc<Conversation>) -> BoxFuture<'a, Result<bool>>;

    /// The configuration for `cwd`, which may take a decision on trust.
    fn read_config<'a>(&'a self, cwd: &'a Path) -> BoxFuture<'a, Result<Config>>;

    fn session_folder(&self, config: &Config) -> Option<PathBuf>;
}

pub struct Program {
    pub registry: Arc<Registry>,
    pub options: StartOptions,
    pub frontend: Arc<dyn Frontend>,
    /// They hear the events of the user's conversation.
    pub listeners: Vec<Listener>,
    pub executor: tokio::runtime::Handle,
    /// Weak, because the host owns the current conversation, which owns this.
    pub host: OnceLock<Weak<dyn Host>>,
    pub shutdown_requested: CancellationToken,
    pub restart_requested: CancellationToken,
    /// What the front end has set, in place of the settings.
    pub tuning: Mutex<Option<Tuning>>,
    /// The patterns of the models to cycle through, if they were chosen while running.
    pub scoped_models: Mutex<Option<Vec<String>>>,
    pub steps: Steps,
    /// The extensions' values that outlive a session.
    pub slots: Slots,
    /// Ends the running commands. Only the user's abort cancels it, so a command may abort a run
    /// and carry on.
    commands: Mutex<CancellationToken>,
}

impl Program {
    pub fn new(
        registry: Arc<Registry>,
        options: StartOptions,
        frontend: Arc<dyn Frontend>,
        listeners: Vec<Listener>,
    ) -> Result<Self> {
        Ok(Self {
            registry,
            options,
            frontend,
            listeners,
            executor: tokio::runtime::Handle::try_current()?,
            host: OnceLock::new(),
            shutdown_requested: CancellationToken::new(),
            restart_requested: CancellationToken::new(),
            tuning: Mutex::default(),
            scoped_models: Mutex::default(),
            steps: Steps::default(),
            slots: Slots::default(),
            commands: Mutex::default(),
        })
    }

    pub fn host(&self) -> Result<Arc<dyn Host>> {
        self.host
            .get()
            .and_then(Weak::upgrade)
            .context("the agent is gone")
    }

    /// A token that the user's next abort cancels.
    pub fn command_cancellation(&self) -> CancellationToken {
        self.commands.lock().clone()
    }

    /// The user has aborted: commands are dropped, and code that is blocking may start nothing
    /// more.
    pub fn abort_commands(&self) {
        self.steps.count_abort();
        std::mem::take(&mut *self.commands.lock()).cancel();
    }

    /// Drops the values that outlive sessions. They may hold contexts, and so this program itself.
    pub fn drop_values(&self) {
        let values = self.slots.take();
        if let Err(error) = catch_panic(|| drop(values)) {
            tracing::warn!("{error:#}");
        }
    }

    /// Asks the front end to hand over to a rebuilt binary once the agent is idle.
    pub fn request_restart(&self) {
        self.restart_requested.cancel();
        self.shutdown_requested.cancel();
    }
}
