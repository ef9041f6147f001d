//! The way to one server. It connects again when the server has died or a token has run out.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use pi::prelude::*;
use pi::tokio::sync::Mutex;
use pi::tokio::time::{Instant, sleep_until};
use rmcp::model::{
    CancelledNotificationParam, ClientRequest, CustomRequest, ProgressNotificationParam, RequestId,
};
use rmcp::service::PeerRequestOptions;
use rmcp::{Peer, RoleClient, ServiceError};
use serde::de::DeserializeOwned;

use super::config::Server;
use super::connection::Connection;
use super::listener::Listener;
use super::oauth::{self, Login};
use super::{elicitation, failure};

const MAX_PAGES: usize = 1000;
/// How often a server of the stateless revision may answer one request with a need for more input.
const MAX_ROUNDS: usize = 20;

pub struct Link {
    pub server: Server,
    pub listener: Listener,
    connection: State<Option<Arc<Connection>>>,
    /// Calls that find the server dead at the same time start it only once.
    connecting: Mutex<()>,
}

impl Link {
    pub fn new(name: &str, server: Server, ctx: &Context) -> Self {
        Self {
            server,
            listener: Listener::new(name, ctx),
            connection: State::default(),
            connecting: Mutex::default(),
        }
    }

    pub fn name(&self) -> &str {
        &self.listener.name
    }

    pub fn current(&self) -> Option<Arc<Connection>> {
        self.connection
            .lock()
            .clone()
            .filter(|connection| !connection.is_closed())
    }

    pub fn disconnect(&self) {
        *self.connection.lock() = None;
    }

    /// Lists one kind of thing. `key` is the field of a page that holds them.
    pub async fn list<T: DeserializeOwned>(&self, method: &str, key: &str) -> Result<Vec<T>> {
        let mut items = Vec::new();
        let mut cursors = HashSet::from([String::new()]);
        let mut params = json!({});
        for _ in 0..MAX_PAGES {
            let page = self.request(method, params, None).await?;
            items.extend(pi::json::typed::<Option<Vec<T>>>(&page[key], key)?.unwrap_or_default());
            match page["nextCursor"].as_str() {
                Some(cursor) if cursors.insert(cursor.into()) => {
                    params = json!({ "cursor": cursor })
                }
                _ => return Ok(items),
            }
        }
        bail!("its list of {key} has more than {MAX_PAGES} pages")
    }

    /// Sends a request, and returns its result. `call` is told of the server's progress.
    pub async fn request(
        &self,
        method: &str,
        mut params: Value,
        call: Option<&ToolContext>,
    ) -> Result<Value> {
        for _ in 0..MAX_ROUNDS {
            let mut result = self
                .send_logged_in(method, &params, call)
                .await
                .map_err(|error| self.server.hide_url(&failure::plain(error)))?;
            if result["resultType"] != "input_required" {
                return Ok(result);
            }
            if let Value::Object(params) = &mut params {
                params.remove("requestState");
                if result["requestState"].is_string() {
                    params.insert("requestState".into(), result["requestState"].take());
                }
            }
            params["inputResponses"] = self.answer(&result["inputRequests"]).await?;
        }
        bail!("it has asked for input more than {MAX_ROUNDS} times")
    }

    async fn answer(&self, requests: &Value) -> Result<Value> {
        let mut answers = BTreeMap::new();
        for (key, request) in requests.as_object().into_iter().flatten() {
            ensure!(
                request["method"] == "elicitation/create",
                "it needs {}, which we do not offer",
                request["method"]
            );
            answers.insert(
                key,
                elicitation::ask(self.name(), &request["params"], &self.listener.ctx).await,
            );
        }
        Ok(json!(answers))
    }

    /// A request that is refused for its token has not run, so it is safe to send it again.
    async fn send_logged_in(
        &self,
        method: &str,
        params: &Value,
        call: Option<&ToolContext>,
    ) -> Result<Value> {
        let Some(login) = Login::of(self.name(), &self.server, &self.listener.ctx)? else {
            return self.send(None, method, params, call).await;
        };
        let token = login.token().await?;
        let mut result = self.send(token.clone(), method, params, call).await;
        if let (Some(refused), Err(error)) = (&token, &result)
            && oauth::challenge_in(error)
                .is_some_and(|challenge| !challenge.contains("insufficient_scope"))
            && let Some(renewed) = login.renew(refused).await?
        {
            result = self.send(Some(renewed), method, params, call).await;
        }
        if let Some(challenge) = result.as_ref().err().and_then(oauth::challenge_in) {
            login.note_challenge(challenge)?;
            bail!(
                "it needs a login: the user can run `/mcp login {}`",
                self.name()
            );
        }
        result
    }

    async fn connect(&self, token: Option<String>) -> Result<Arc<Connection>> {
        let _turn = self.connecting.lock().await;
        if let Some(connection) = self
            .current()
            .filter(|connection| connection.token == token)
        {
            return Ok(connection);
        }
        self.disconnect();
        // The handshake's future is large, and would be part of every request's.
        let opening = Box::pin(Connection::open(&self.server, token, &self.listener));
        let connection = Arc::new(opening.await?);
        *self.connection.lock() = Some(connection.clone());
        Ok(connection)
    }

    async fn send(
        &self,
        token: Option<String>,
        method: &str,
        params: &Value,
        call: Option<&ToolContext>,
    ) -> Result<Value> {
        let was_connected = self.current().is_some();
        let connection = self.connect(token).await?;
        if !was_connected && call.is_some() {
            // The new process may be another version of the server.
            self.listener.changed.notify_one();
        }
        let error = match self.exchange(connection.peer(), method, params, call).await {
            Ok(result) => return Ok(result),
            Err(error) => error,
        };
        // A server may refuse a list that it lacks in any way.
        let is_closed = matches!(error.downcast_ref(), Some(ServiceError::TransportClosed));
        if is_closed || (failure::needs_new_connection(&error) && !method.ends_with("/list")) {
            self.connection
                .lock()
                .take_if(|current| Arc::ptr_eq(current, &connection));
        }
        if is_closed {
            return Err(connection.closing_error().await);
        }
        Err(error)
    }

    /// The time limit starts anew with each sign of life, and does not run while the user is asked.
    async fn exchange(
        &self,
        peer: &Peer<RoleClient>,
        method: &str,
        params: &Value,
        call: Option<&ToolContext>,
    ) -> Result<Value> {
        let mut progress = self.listener.progress.subscribe();
        let mut questions = self.listener.questions.subscribe();
        let request =
            ClientRequest::CustomRequest(CustomRequest::new(method, Some(params.clone())));
        let request = peer
            .send_cancellable_request(request, PeerRequestOptions::no_options())
            .await?;
        let mut pending = Pending {
            peer: peer.clone(),
            request_id: Some(request.id.clone()),
        };
        let token = request.progress_token.clone();
        let mut response = std::pin::pin!(request.await_response());

        let limit = self.server.timeout();
        let mut deadline = Instant::now() + limit;
        loop {
            let is_asking = *questions.borrow_and_update() > 0;
            pi::tokio::select! {
                response = &mut response => {
                    pending.request_id = None;
                    return Ok(json!(response?));
                }
                heard = progress.recv() => {
                    if let Ok(heard) = heard && heard.progress_token == token {
                        deadline = Instant::now() + limit;
                        show_progress(heard, call);
                    }
                }
                _ = questions.changed() => deadline = Instant::now() + limit,
                () = sleep_until(deadline), if !is_asking => bail!("it did not answer `{method}` within {limit:?}"),
            }
        }
    }
}

fn show_progress(heard: ProgressNotificationParam, call: Option<&ToolContext>) {
    let text = match (heard.message, heard.total) {
        (Some(message), _) => message,
        (None, Some(total)) => format!("{} of {total}", heard.progress),
        (None, None) => heard.progress.to_string(),
    };
    if let Some(call) = call {
        call.update(ToolOutput::text(text));
    }
}

/// Tells the server when a request has been aborted or has timed out.
struct Pending {
    peer: Peer<RoleClient>,
    /// `None` once the call has its answer.
    request_id: Option<RequestId>,
}

impl Drop for Pending {
    fn drop(&mut self) {
        if let Some(id) = self.request_id.take() {
            let peer = self.peer.clone();
            pi::tokio::spawn(async move {
                peer.notify_cancelled(CancelledNotificationParam::new(Some(id), None))
                    .await
            });
        }
    }
}
