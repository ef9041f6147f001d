//! How an agent starts.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result};
use serde_json::Value;

use super::Handover;
use crate::data::config::{Config, ToolSelection};
use crate::data::model::ThinkingLevel;
use crate::data::resources::ResourceOptions;
use crate::data::secrets::Secrets;
use crate::data::session::Entry;
use crate::engine::FlagValues;
use crate::engine::provider::{Models, Provider};
use crate::engine::registry::Registry;

/// How an agent starts. Each field stands for the command-line flag of about the same name.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// The working folder. The default is the process's.
    pub cwd: Option<PathBuf>,
    /// The folder of settings, credentials and sessions. Pi's is
    /// [`default_agent_dir`](crate::config::default_agent_dir).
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
    /// Leaves the home folder's credential files unread, as a test must. Their values are not
    /// masked.
    pub(crate) no_home_credentials: bool,
    /// Has [`warn_once`](crate::ui::Ui::warn_once) warn every time.
    pub repeats_warnings: bool,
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
    /// Environment variables for each command that tools and extensions start.
    pub command_variables: HashMap<String, OsString>,
    /// Another view of this machine's files, such as an editor's with its unsaved changes. Extensions
    /// wrap it as they would the plain one.
    pub local_files: Option<Arc<dyn crate::plain::environment::Files>>,
    /// The conversation of a process that this one replaces. It decides the session, the model and
    /// the folder.
    pub handover: Option<Handover>,
}

impl Options {
    pub(super) fn start_folder(&self) -> Result<PathBuf> {
        let folder = match (&self.handover, &self.cwd) {
            (Some(handover), _) => handover.cwd.canonicalize(),
            (None, Some(cwd)) => cwd.canonicalize(),
            (None, None) => std::env::current_dir(),
        };
        folder.context("cannot find the working folder")
    }

    /// Reads the settings for `cwd`, with the project's own if it is trusted.
    pub(super) fn load_config(&self, cwd: &Path, is_trusted: bool) -> Result<Config> {
        Config::load(
            cwd,
            self.agent_dir.as_deref(),
            is_trusted,
            &self.default_settings,
        )
    }

    /// Reads the settings for `cwd` without the project's own.
    pub(super) fn load_untrusted_config(&self, cwd: &Path) -> Result<Config> {
        self.load_config(cwd, /* is_trusted */ false)
    }

    /// The environment variables with credentials, for a program that runs commands before it has
    /// an agent.
    pub fn withheld_variables(&self, registry: &Registry, config: &Config) -> Result<Vec<String>> {
        let secrets = Secrets::new(config);
        let models = Models::load(registry, &self.providers, config.agent_dir())?;
        models.add_secrets_to(&secrets);
        if let Some(key) = &self.api_key {
            secrets.add("api-key", key);
        }
        Ok(secrets.withheld_variables())
    }

    /// The latest entries of the session that the agent will go on with, for a front end to show
    /// before it starts. No file is changed, and a failure is left for the start to report.
    pub fn saved_entries(&self, config: &Config) -> Vec<Arc<Entry>> {
        let only_reading = Self {
            session: self.session.clone(),
            session_id: self.session_id.clone(),
            session_dir: self.session_dir.clone(),
            no_session: true,
            ..Self::default()
        };
        match super::sessions::first(&only_reading, config) {
            Ok(session) => session.recent_entries(),
            Err(_) => Vec::new(),
        }
    }

    /// The saved sessions of the working folder, the latest first.
    pub fn saved_sessions(&self) -> Result<Vec<crate::data::session::locate::Saved>> {
        let is_trusted = self.known_trust()? == Some(true);
        let config = self.load_config(&self.start_folder()?, is_trusted)?;
        Ok(super::sessions::saved_here(self, &config))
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
