//! The editor's requests.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::*;
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{Client, Error, ErrorCode};
use anyhow::{Context as _, Result, bail};
use pi::CancellationToken;
use pi::agent::SessionChoice;
use pi::session::locate::{self, Saved};
use serde_json::{Value, json};

use super::editor::{Cancelled, Editor};
use super::session::Session;
use super::{controls, prompt, updates};
use crate::frontends::Invocation;
use crate::output::Output;

const SESSIONS_PER_PAGE: usize = 100;

pub struct Server {
    invocation: Invocation,
    output: Arc<Output>,
    cancelled: Cancelled,
    capabilities: RefCell<ClientCapabilities>,
    sessions: RefCell<HashMap<SessionId, Rc<Session>>>,
}

/// A response, and the session that it has opened, if any.
type Handled = (Value, Option<Rc<Session>>);

impl Server {
    pub fn new(invocation: Invocation, output: Arc<Output>, cancelled: Cancelled) -> Self {
        Self {
            invocation,
            output,
            cancelled,
            capabilities: RefCell::default(),
            sessions: RefCell::default(),
        }
    }

    /// Handles a request in a task of its own.
    pub fn start(
        self: &Rc<Self>,
        request: ClientRequest,
        responder: Responder,
        connection: ConnectionTo<Client>,
    ) {
        // This is taken now, so that a cancellation counts although it comes before the task runs.
        let cancel = match &request {
            ClientRequest::PromptRequest(prompt) => self
                .session(&prompt.session_id)
                .map(|session| session.cancellation())
                .unwrap_or_default(),
            _ => CancellationToken::new(),
        };
        let server = self.clone();
        tokio::task::spawn_local(async move {
            // Responding fails only if the editor has gone.
            match server.handle(request, connection, cancel).await {
                Ok((response, opened)) => {
                    let _ = responder.respond(response);
                    if let Some(session) = opened {
                        session.begin();
                    }
                }
                Err(error) => {
                    let error = error.downcast().unwrap_or_else(|error| {
                        Error::new(ErrorCode::INTERNAL_ERROR, format!("{error:#}"))
                    });
                    let _ = responder.respond_with_error(error);
                }
            }
        });
    }

    pub fn cancel(&self, id: &SessionId) {
        if let Ok(session) = self.session(id) {
            session.cancel();
        }
    }

    pub async fn close_all(&self) {
        for session in self.sessions.take().into_values() {
            session.close().await;
        }
    }

    fn session(&self, id: &SessionId) -> Result<Rc<Session>> {
        let found = self.sessions.borrow().get(id).cloned();
        found.ok_or_else(|| {
            Error::new(
                ErrorCode::INVALID_PARAMS,
                format!("the session `{id}` is not open"),
            )
            .into()
        })
    }

    async fn handle(
        &self,
        request: ClientRequest,
        connection: ConnectionTo<Client>,
        cancel: CancellationToken,
    ) -> Result<Handled> {
        let response = match request {
            ClientRequest::InitializeRequest(request) => json!(self.initialize(request)),
            ClientRequest::NewSessionRequest(request) => {
                let session = self
                    .open(
                        connection,
                        &request.cwd,
                        SessionChoice::New,
                        &request.mcp_servers,
                    )
                    .await?;
                let response = NewSessionResponse::new(session.id.clone())
                    .modes(session.modes())
                    .config_options(session.options());
                return Ok((json!(response), Some(session)));
            }
            ClientRequest::LoadSessionRequest(request) => {
                let session = self
                    .reopen(
                        connection,
                        &request.cwd,
                        &request.session_id,
                        &request.mcp_servers,
                    )
                    .await?;
                updates::replay(&session.id, &session.editor, &session.agent.context()).await?;
                let response = LoadSessionResponse::new()
                    .modes(session.modes())
                    .config_options(session.options());
                return Ok((json!(response), Some(session)));
            }
            ClientRequest::ResumeSessionRequest(request) => {
                let session = self
                    .reopen(
                        connection,
                        &request.cwd,
                        &request.session_id,
                        &request.mcp_servers,
                    )
                    .await?;
                let response = ResumeSessionResponse::new()
                    .modes(session.modes())
                    .config_options(session.options());
                return Ok((json!(response), Some(session)));
            }
            ClientRequest::ListSessionsRequest(request) => json!(self.list(request).await?),
            ClientRequest::CloseSessionRequest(request) => {
                let session = self.session(&request.session_id)?;
                self.sessions.borrow_mut().remove(&session.id);
                session.close().await;
                json!(CloseSessionResponse::new())
            }
            ClientRequest::PromptRequest(request) => {
                let session = self.session(&request.session_id)?;
                json!(PromptResponse::new(
                    session
                        .prompt(prompt::read(request.prompt)?, cancel)
                        .await?
                ))
            }
            ClientRequest::SetSessionModeRequest(request) => {
                controls::set_mode(
                    &request.mode_id.0,
                    &self.session(&request.session_id)?.agent.context(),
                )?;
                json!(SetSessionModeResponse::new())
            }
            ClientRequest::SetSessionConfigOptionRequest(request) => {
                let session = self.session(&request.session_id)?;
                let SessionConfigOptionValue::ValueId { value } = request.value else {
                    bail!("each option takes one of its listed values");
                };
                controls::set_option(&request.config_id.0, &value.0, &session.agent.context())
                    .await?;
                json!(SetSessionConfigOptionResponse::new(session.options()))
            }
            _ => bail!(Error::method_not_found()),
        };
        Ok((response, None))
    }

    fn initialize(&self, request: InitializeRequest) -> InitializeResponse {
        *self.capabilities.borrow_mut() = request.client_capabilities;
        let sessions = SessionCapabilities::new()
            .list(SessionListCapabilities::new())
            .resume(SessionResumeCapabilities::new())
            .close(SessionCloseCapabilities::new());
        let capabilities = AgentCapabilities::new()
            .load_session(true)
            .session_capabilities(sessions)
            .prompt_capabilities(PromptCapabilities::new().image(true).embedded_context(true))
            .mcp_capabilities(McpCapabilities::new().http(true));
        let distribution = &self.invocation.distribution;
        InitializeResponse::new(ProtocolVersion::V1)
            .agent_capabilities(capabilities)
            .agent_info(Implementation::new(distribution.name, distribution.version))
    }

    async fn reopen(
        &self,
        connection: ConnectionTo<Client>,
        cwd: &Path,
        id: &SessionId,
        servers: &[McpServer],
    ) -> Result<Rc<Session>> {
        match self.session(id) {
            Ok(session) => Ok(session),
            Err(_) => {
                self.open(
                    connection,
                    cwd,
                    SessionChoice::Open(id.to_string()),
                    servers,
                )
                .await
            }
        }
    }

    async fn open(
        &self,
        connection: ConnectionTo<Client>,
        cwd: &Path,
        choice: SessionChoice,
        servers: &[McpServer],
    ) -> Result<Rc<Session>> {
        let Invocation {
            distribution,
            args,
            launch,
            ..
        } = &self.invocation;
        let editor = Editor::new(
            connection,
            self.capabilities.borrow().clone(),
            self.output.clone(),
            self.cancelled.clone(),
        );
        let session = Rc::new(
            Session::open(
                launch.another(args, distribution)?,
                editor,
                cwd,
                choice,
                servers,
            )
            .await?,
        );
        self.sessions
            .borrow_mut()
            .insert(session.id.clone(), session.clone());
        Ok(session)
    }

    async fn list(&self, request: ListSessionsRequest) -> Result<ListSessionsResponse> {
        let Invocation {
            distribution, args, ..
        } = &self.invocation;
        let mut options = crate::options::read(args, distribution)?;
        let start: usize = request
            .cursor
            .as_deref()
            .unwrap_or("0")
            .parse()
            .context("that is no cursor of ours")?;
        let read = move || {
            let found = match (request.cwd, &options.agent_dir) {
                (None, Some(agent_dir)) => locate::everywhere(agent_dir),
                (cwd, _) => {
                    options.cwd = cwd;
                    options.saved_sessions()?
                }
            };
            let page = found.iter().skip(start).take(SESSIONS_PER_PAGE);
            let end = start.saturating_add(SESSIONS_PER_PAGE);
            let next = (end < found.len()).then(|| end.to_string());
            Ok(ListSessionsResponse::new(page.filter_map(describe).collect()).next_cursor(next))
        };
        tokio::task::spawn_blocking(read).await?
    }
}

/// `None` for a file that is no session.
fn describe(saved: &Saved) -> Option<SessionInfo> {
    let session = pi::session::Session::read(&saved.path).ok()?;
    let title = session
        .title()
        .map(|title| pi::text::excerpt(&title, 200).into_owned());
    let modified = jiff::Timestamp::try_from(saved.modified)
        .ok()
        .map(|time| format!("{time:.0}"));
    Some(
        SessionInfo::new(session.id(), session.header().cwd)
            .title(title)
            .updated_at(modified),
    )
}
