//! One of the editor's sessions.

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;

use agent_client_protocol::v1::schema::{
    McpServer, SessionConfigOption, SessionId, SessionModeState, StopReason,
};
use anyhow::{Result, ensure};
use parking_lot::Mutex;
use pi::agent::{Options, Prompt, SessionChoice};
use pi::config::escape_value;
use pi::{Agent, AgentError, CancellationToken};
use serde_json::{Value, json};

use super::calls::Calls;
use super::controls;
use super::editor::Editor;
use super::files::EditorFiles;
use super::frontend::EditorUi;
use super::updates::Updates;
use crate::launch::Launch;

pub struct Session {
    pub id: SessionId,
    pub agent: Agent,
    pub editor: Arc<Editor>,
    updates: Arc<Updates>,
    servers: Vec<McpServer>,
    /// Cancels the prompts that have come since the last cancellation.
    cancel: RefCell<CancellationToken>,
}

impl Session {
    pub async fn open(
        launch: Launch,
        editor: Editor,
        cwd: &Path,
        choice: SessionChoice,
        servers: &[McpServer],
    ) -> Result<Self> {
        ensure!(cwd.is_absolute(), "`cwd` must be an absolute path");
        let editor = Arc::new(editor);
        let files = Arc::new(EditorFiles::new(editor.clone(), cwd));
        let calls = Arc::new(Calls::new(files.clone()));
        let ui = Arc::new(EditorUi {
            editor: editor.clone(),
            calls: calls.clone(),
        });
        let updates = Arc::new(Updates {
            editor: editor.clone(),
            calls,
            context: Mutex::default(),
            is_planning: Mutex::default(),
            commands: Mutex::default(),
        });

        let configure = |options: &mut Options| {
            options.cwd = Some(cwd.into());
            options.session = choice;
            options.local_files = Some(files);
        };
        let followed = updates.clone();
        let agent = launch
            .start(|builder| {
                let builder = builder
                    .configure(configure)
                    .frontend(ui)
                    .on_event(move |event| followed.follow(event));
                // Other sessions live in this process, so no rebuilt binary can take its place.
                builder.on_rebuild(|config, _| {
                    Box::pin(async { ensure_extensions_in_force(config).map(|()| false) })
                })
            })
            .await?;
        let session = Self {
            id: agent.context().session()?.id().into(),
            agent,
            editor,
            updates,
            servers: servers.into(),
            cancel: RefCell::default(),
        };
        if let Err(error) = ensure_extensions_in_force(session.agent.context().config()) {
            session.close().await;
            return Err(error);
        }
        session.connect_all().await;
        Ok(session)
    }

    async fn connect_all(&self) {
        for server in &self.servers {
            if let Err(error) = self.connect(server).await {
                self.editor.say(&format!(
                    "Warning: one of the editor's MCP servers is not connected: {error:#}"
                ));
            }
        }
    }

    async fn connect(&self, server: &McpServer) -> Result<()> {
        let (name, entry) = match server {
            McpServer::Stdio(server) => {
                let env = server
                    .env
                    .iter()
                    .map(|variable| (&variable.name, escape_value(&variable.value)));
                (
                    &server.name,
                    json!({ "command": server.command, "args": server.args, "env": Value::from_iter(env) }),
                )
            }
            McpServer::Http(server) => {
                let headers = server
                    .headers
                    .iter()
                    .map(|header| (&header.name, escape_value(&header.value)));
                (
                    &server.name,
                    json!({ "url": server.url, "headers": Value::from_iter(headers) }),
                )
            }
            _ => anyhow::bail!("only stdio and streamable HTTP are supported"),
        };
        self.agent.context().add_mcp_server(name, entry).await
    }

    /// Call this once the editor has the response that names the session.
    pub fn begin(&self) {
        self.editor.begin(&self.id);
        // An editor that loads an open session again has forgotten them.
        *self.updates.commands.lock() = None;
        self.updates.offer_commands(&self.agent.context());
    }

    pub fn modes(&self) -> Option<SessionModeState> {
        controls::modes(*self.updates.is_planning.lock())
    }

    pub fn options(&self) -> Vec<SessionConfigOption> {
        controls::options(*self.updates.is_planning.lock(), &self.agent.context())
    }

    pub fn cancellation(&self) -> CancellationToken {
        self.cancel.borrow().clone()
    }

    pub fn cancel(&self) {
        self.cancel.take().cancel();
        self.agent.abort();
    }

    pub async fn prompt(&self, prompt: Prompt, cancel: CancellationToken) -> Result<StopReason> {
        if cancel.is_cancelled() {
            return Ok(StopReason::Cancelled);
        }
        let before = self.agent.context();
        let leaf = before.session()?.leaf_id();
        let result = self.agent.prompt(prompt).await;
        let ctx = self.agent.context();
        // A reload forgets all that was added.
        if before.is_stale() {
            self.connect_all().await;
        }
        self.updates.offer_commands(&ctx);
        match result {
            _ if cancel.is_cancelled() => return Ok(StopReason::Cancelled),
            Err(error) if AgentError::of(&error) == Some(AgentError::Aborted) => {
                return Ok(StopReason::Cancelled);
            }
            result => result?,
        };
        let session = ctx.session()?;
        let last_reason =
            session.find_in_branch(|entry| Some(entry.message()?.as_assistant()?.stop_reason))?;
        if session.leaf_id() != leaf && last_reason == Some(pi::message::StopReason::Length) {
            return Ok(StopReason::MaxTokens);
        }
        Ok(StopReason::EndTurn)
    }

    pub async fn close(&self) {
        self.cancel();
        self.agent.shutdown().await;
        *self.updates.context.lock() = None;
    }
}

/// One of them may be a gate, so a session must not run without them.
#[cfg(feature = "builder")]
fn ensure_extensions_in_force(config: &pi::config::Config) -> Result<()> {
    ensure!(
        crate::builder::has_all_extensions(config)?,
        "the extensions of {} are not those that this process has built: start the agent again, in that folder",
        config.cwd().display()
    );
    Ok(())
}

#[cfg(not(feature = "builder"))]
fn ensure_extensions_in_force(_: &pi::config::Config) -> Result<()> {
    Ok(())
}
