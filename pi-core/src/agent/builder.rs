//! Setting up an agent.

use std::sync::Arc;

use anyhow::Result;

use super::opener::{Opener, Rebuild};
use super::{Agent, AgentEvent, Options, trust};
use crate::data::config::Config;
use crate::engine::registry::Registry;
use crate::engine::ui::{Frontend, Mode, NoFrontend};
use crate::engine::{Context, Listener, Program, StartOptions, steps};
use crate::plain::BoxFuture;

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
    pub async fn start(mut self) -> Result<Agent> {
        let cwd = self.options.start_folder()?;
        let mut handover = self.options.handover.take();
        if let Some(handover) = &mut handover {
            self.options.trust_decisions = std::mem::take(&mut handover.trust);
        }
        let opener = self.into_opener()?;
        if let Some(handover) = &handover {
            *opener.program.tuning.lock() = handover.tuning;
        }
        if matches!(opener.program.frontend.mode(), Mode::Tui | Mode::Rpc) {
            steps::watch(&opener.program)?;
        }
        Agent::start(opener, &cwd, handover).await
    }

    /// Decides, as [`start`](Self::start) would, whether the working folder is trusted, and starts
    /// nothing. It is for a program that has to know before it can choose the extensions. Put the
    /// answer in [`Options::trust_decisions`], so that nobody is asked twice.
    pub async fn decide_trust(self) -> Result<bool> {
        let cwd = self.options.working_folder()?;
        trust::decide(&self.into_opener()?, &cwd).await
    }

    fn into_opener(self) -> Result<Opener> {
        let mut options = self.options;
        if let Some(folder) = &mut options.agent_dir {
            *folder = std::path::absolute(&folder)?;
            crate::plain::process::recovery::run_all(folder);
        }
        let for_sessions = StartOptions {
            providers: options.providers.clone(),
            scoped_models: options.scoped_models.clone(),
            tools: options.tools.clone(),
            resources: options.resources.clone(),
            flags: options.flags.clone(),
            command_variables: options.command_variables.clone(),
            no_home_credentials: options.no_home_credentials,
            repeats_warnings: options.repeats_warnings,
        };
        Ok(Opener {
            program: Arc::new(Program::new(
                self.registry,
                for_sessions,
                self.frontend,
                self.listeners,
            )?),
            trust_decisions: options.trust_decisions.clone().into(),
            options,
            rebuild: self.rebuild,
        })
    }
}
