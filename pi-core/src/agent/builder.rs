//! Setting up an agent.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use serde_json::Value;

use super::{Agent, AgentEvent, Handover, Rebuild};
use crate::config::{Config, ToolSelection};
use crate::model::ThinkingLevel;
use crate::provider::Provider;
use crate::registry::Registry;
use crate::resources::ResourceOptions;
use crate::runtime::Shared;
use crate::ui::{Frontend, Mode, NoFrontend};
use crate::{BoxFuture, CancellationToken, Context, FlagValues};

pub(crate) type Listener = Box<dyn Fn(&AgentEvent) + Send + Sync>;

/// How an agent starts. Each field stands for the command-line flag of about the same name.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// The working folder. The default is the process's.
    pub cwd: Option<PathBuf>,
    /// The folder of settings, credentials and sessions. Pi's is
    /// [`crate::config::default_agent_dir`].
    pub agent_dir: Option<PathBuf>,
    /// Settings that hold where the user's and the project's say nothing.
    pub default_settings: Value,
    /// Whether the project is trusted. The default leaves it to extensions, saved decisions and the
    /// user.
    pub trust: Option<bool>,
    /// Whether the user trusts these folders, where the program has asked already.
    pub trust_decisions: HashMap<PathBuf, bool>,
    /// The provider in which to look for the model.
    pub provider: Option<String>,
    /// The model, as `[provider/]model[:thinking]`.
    pub model: Option<String>,
    /// The model to use, if there is one like it, when none is named and no provider has
    /// credentials.
    pub fallback_model: Option<String>,
    /// A key for that model's provider.
    pub api_key: Option<String>,
    /// Providers besides those of the extensions.
    pub providers: Vec<Provider>,
    /// The thinking level.
    pub thinking: Option<ThinkingLevel>,
    /// Patterns for the models to cycle through.
    pub scoped_models: Vec<String>,
    /// Which tools are on.
    pub tools: ToolSelection,
    /// The system prompt, skills and templates.
    pub resources: ResourceOptions,
    /// Which session to start with.
    pub session: SessionChoice,
    /// The id of the session, which is continued if it exists.
    pub session_id: Option<String>,
    /// The folder of session files, in place of the one in the agent folder.
    pub session_dir: Option<PathBuf>,
    /// Saves nothing.
    pub no_session: bool,
    /// A name for the session.
    pub session_name: Option<String>,
    /// The values of extensions' flags.
    pub flags: FlagValues,
    /// The conversation of a process that this one replaces. It decides the session, the model and
    /// the folder.
    pub handover: Option<Handover>,
}

impl Options {
    fn start_folder(&self) -> Result<PathBuf> {
        let given = self
            .handover
            .as_ref()
            .map(|handover| &handover.cwd)
            .or(self.cwd.as_ref());
        given
            .map_or_else(std::env::current_dir, |cwd| cwd.canonicalize())
            .context("cannot find the working folder")
    }

    /// The environment variables with credentials, for a program that runs commands before it has
    /// an agent.
    pub fn withheld_variables(&self, registry: &Registry, config: &Config) -> Result<Vec<String>> {
        let secrets = crate::secrets::Secrets::new(config);
        crate::model::Models::load(registry, &self.providers, config.agent_dir())?
            .add_secrets_to(&secrets);
        if let Some(key) = &self.api_key {
            secrets.add("api-key", key);
        }
        Ok(secrets.withheld_variables())
    }

    /// The folder that the agent will work in: that of the session that is named, if it still
    /// exists.
    pub fn working_folder(&self) -> Result<PathBuf> {
        let start = self.start_folder()?;
        Ok(super::sessions::folder_of_named(self, &start).unwrap_or(start))
    }
}

/// Which session an agent starts with.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SessionChoice {
    /// An empty one.
    #[default]
    New,
    /// The latest of the working folder, or an empty one if it has none.
    Latest,
    /// The one with this path, or whose id starts like this.
    Open(String),
    /// A copy of the one with this path, or whose id starts like this.
    Fork(String),
}

/// Sets up an [`Agent`].
#[must_use]
pub struct Builder {
    registry: Arc<Registry>,
    options: Options,
    frontend: Arc<dyn Frontend>,
    listeners: Vec<Listener>,
    rebuild: Option<Rebuild>,
}

impl Builder {
    /// A builder for a program that has already collected its extensions.
    pub fn new(registry: Arc<Registry>) -> Self {
        Self {
            registry,
            options: Options::default(),
            frontend: Arc::new(NoFrontend),
            listeners: Vec::new(),
            rebuild: None,
        }
    }

    /// Changes any of the options.
    pub fn configure(mut self, change: impl FnOnce(&mut Options)) -> Self {
        change(&mut self.options);
        self
    }

    /// Selects the model, as `[provider/]model[:thinking]`.
    pub fn model(self, pattern: impl Into<String>) -> Self {
        self.configure(|options| options.model = Some(pattern.into()))
    }

    /// Sets what shows dialogs and notices. Without one, dialogs get no answer.
    pub fn frontend(self, frontend: Arc<dyn Frontend>) -> Self {
        Self { frontend, ..self }
    }

    /// Adds a function that is called with each event. The agent waits for it, so one that blocks
    /// holds the agent back.
    pub fn on_event(mut self, listener: impl Fn(&AgentEvent) + Send + Sync + 'static) -> Self {
        self.listeners.push(Box::new(listener));
        self
    }

    /// Sets a function that runs before a reload, and before a change of session that changes the
    /// trusted project. It gets the new configuration, and says whether a rebuilt binary is to
    /// [take over](Agent::hand_over). Its error stops the change.
    pub fn on_rebuild(
        self,
        rebuild: impl for<'a> Fn(&'a Config, Context) -> BoxFuture<'a, Result<bool>>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        Self {
            rebuild: Some(Box::new(rebuild)),
            ..self
        }
    }

    /// Reads the configuration, opens the session and emits `session_start`. It needs a tokio
    /// runtime with its I/O and time drivers, on which the agent's tasks then run.
    pub async fn start(self) -> Result<Agent> {
        let Self {
            registry,
            mut options,
            frontend,
            listeners,
            rebuild,
        } = self;
        let (cwd, handover) = (options.start_folder()?, options.handover.take());
        let trusted = handover
            .as_ref()
            .map_or(&options.trust_decisions, |handover| &handover.trust)
            .clone();

        let agent_dir = options
            .agent_dir
            .as_deref()
            .map(std::path::absolute)
            .transpose()?;
        let shared = Arc::new(Shared {
            registry,
            options: Options {
                agent_dir,
                ..options
            },
            frontend,
            listeners,
            executor: tokio::runtime::Handle::try_current()?,
            host: std::sync::OnceLock::new(),
            rebuild,
            shutdown_requested: CancellationToken::new(),
            restart_requested: CancellationToken::new(),
            commands: Default::default(),
            tuning: handover
                .as_ref()
                .and_then(|handover| handover.tuning)
                .into(),
            runs_finished: Default::default(),
            steps: Default::default(),
            trusted: trusted.into(),
        });
        if matches!(shared.frontend.mode(), Mode::Tui | Mode::Rpc) {
            crate::runtime::steps::watch(&shared)?;
        }
        Agent::start(shared, cwd, handover).await
    }
}
