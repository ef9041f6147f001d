//! Makes the conversation for a session, with its configuration and services. Nothing is announced
//! yet, so a failure here leaves the old session in force.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result};
use parking_lot::Mutex;

use super::{Options, trust};
use crate::data::config::Config;
use crate::data::session::Session;
use crate::engine::events::EnvironmentSetup;
use crate::engine::{AgentError, Context, Conversation, HOST, Program, Services};
use crate::plain::BoxFuture;
use crate::plain::environment::Environment;

/// See [`Builder::on_rebuild`](super::Builder::on_rebuild).
pub type Rebuild =
    Box<dyn for<'a> Fn(&'a Config, Context) -> BoxFuture<'a, Result<bool>> + Send + Sync>;

pub struct Opener {
    pub program: Arc<Program>,
    pub options: Options,
    pub rebuild: Option<Rebuild>,
    /// The decisions of this process, by folder, so that nobody is asked twice.
    pub trust_decisions: Mutex<HashMap<PathBuf, bool>>,
}

impl Opener {
    /// The configuration for `cwd`, with the project's part if it is trusted.
    pub async fn read_config(&self, cwd: &Path) -> Result<Config> {
        let is_trusted = trust::decide(self, cwd).await?;
        self.options.load_config(cwd, is_trusted)
    }

    /// A session goes on in the folder where it was held, if that still exists. Otherwise it gets
    /// `config`.
    pub async fn open(&self, session: Session, mut config: Config) -> Result<Arc<Conversation>> {
        if let Ok(cwd) = session.header().cwd.canonicalize()
            && cwd != config.cwd()
            && cwd.is_dir()
        {
            config = self.read_config(&cwd).await?;
        }
        let conversation = Conversation::new(Services::new(&self.program, config)?, session)?;
        if let Some(files) = &self.options.local_files {
            let services = &conversation.services;
            services.set_environment(Environment::with_local_files(
                services.config.cwd(),
                files.clone(),
            ));
        }
        if let Err(error) = set_up_environment(&conversation).await {
            conversation.retire();
            return Err(error);
        }
        Ok(conversation)
    }

    /// Builds the extensions that `next` needs, and says whether that takes another binary.
    pub async fn rebuild_for(&self, next: &Config, current: &Arc<Conversation>) -> Result<bool> {
        let Some(rebuild) = &self.rebuild else {
            return Ok(false);
        };
        let building = rebuild(next, current.context(&HOST));
        let finished = self
            .program
            .command_cancellation()
            .run_until_cancelled(building)
            .await;
        finished.ok_or(AgentError::Aborted)?
    }
}

async fn set_up_environment(conversation: &Arc<Conversation>) -> Result<()> {
    if !conversation.dispatch().has_handlers::<EnvironmentSetup>() {
        return Ok(());
    }
    let services = &conversation.services;
    let mut setup = EnvironmentSetup {
        environment: Environment::clone(&services.environment()),
    };
    let dispatched = conversation.dispatch().run(&mut setup).await;
    dispatched.context("the environment could not be set up")?;
    services.set_environment(setup.environment);
    Ok(())
}
