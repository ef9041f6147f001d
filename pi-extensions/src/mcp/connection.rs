//! One connection to a server: its transport, and the handshake of whichever revision it speaks.

use std::process::Stdio;
use std::time::Duration;

use pi::config::resolve_value;
use pi::fs::expand_home;
use pi::prelude::*;
use pi::process::Group;
use pi::tokio::io::AsyncReadExt;
use pi::tokio::process::{ChildStderr, Command};
use pi::tokio::sync::watch;
use pi::tokio::time::timeout;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{ProtocolVersion, ServerCapabilities, SubscriptionFilter};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransport, StreamableHttpClientTransportConfig,
};
use rmcp::{Peer, RoleClient};

use super::config::{Protocol, Server};
use super::listener::Listener;
use crate::client;

const MAX_MESSAGE_BYTES: usize = 32 << 20;
/// How much of a failed server's standard error is shown.
const STDERR_TAIL_BYTES: usize = 500;
const STDERR_TIMEOUT: Duration = Duration::from_secs(1);

/// Dropping it ends the server's process.
pub struct Connection {
    service: RunningService<RoleClient, Listener>,
    /// The access token that it sends.
    pub token: Option<String>,
    process: Option<Process>,
}

struct Process {
    _group: Group,
    /// The end of its standard error. The channel closes when that stream does.
    stderr: watch::Receiver<Vec<u8>>,
}

impl Connection {
    /// `initialize` is tried first, because some older servers stop answering after a request that
    /// they do not know.
    pub async fn open(server: &Server, token: Option<String>, listener: &Listener) -> Result<Self> {
        let attempt = async |lifecycle| {
            let opening = Box::pin(Self::open_with(
                lifecycle,
                server,
                token.clone(),
                listener.clone(),
            ));
            timeout(server.timeout(), opening)
                .await
                .context("it did not answer")?
        };
        let stateless = ClientLifecycleMode::Discover {
            preferred_versions: vec![ProtocolVersion::V_2026_07_28],
        };
        if server.protocol == Protocol::Stateless {
            return attempt(stateless).await;
        }
        match attempt(ClientLifecycleMode::Initialize).await {
            Err(error) if is_refusal(&error) => attempt(stateless).await.map_err(|_| error),
            result => result,
        }
    }

    async fn open_with(
        lifecycle: ClientLifecycleMode,
        server: &Server,
        token: Option<String>,
        listener: Listener,
    ) -> Result<Self> {
        let ctx = listener.ctx.clone();
        let mut process = None;
        let started = match &server.command {
            Some(program) => {
                let mut group = Group::spawn(command(program, server, &ctx).await?)?;
                let (stdin, stdout, stderr) =
                    group.take_pipes().context("its streams are not piped")?;
                process = Some(Process {
                    _group: group,
                    stderr: read_tail(stderr),
                });
                let transport = AsyncRwTransport::new_client(stdout, stdin)
                    .with_max_line_length(MAX_MESSAGE_BYTES);
                listener
                    .clone()
                    .serve_with_lifecycle(transport, lifecycle)
                    .await
            }
            None => {
                let transport = http_transport(server, token.clone(), &ctx).await?;
                listener
                    .clone()
                    .serve_with_lifecycle(transport, lifecycle)
                    .await
            }
        };
        match started {
            Ok(service) => {
                pi::tokio::spawn(subscribe(service.peer().clone(), listener));
                Ok(Self {
                    service,
                    token,
                    process,
                })
            }
            Err(error @ ClientInitializeError::JsonRpcError(_)) => Err(error.into()),
            Err(error) => Err(with_last_words(error.into(), process.as_ref()).await),
        }
    }

    pub fn peer(&self) -> &Peer<RoleClient> {
        self.service.peer()
    }

    pub fn is_closed(&self) -> bool {
        self.peer().is_transport_closed()
    }

    pub fn capabilities(&self) -> ServerCapabilities {
        self.peer()
            .peer_info()
            .map(|info| info.capabilities.clone())
            .unwrap_or_default()
    }

    pub fn instructions(&self) -> Option<String> {
        self.peer().peer_info()?.instructions.clone()
    }

    /// The error for a request that the server has left unanswered.
    pub async fn closing_error(&self) -> pi::Error {
        with_last_words(
            anyhow!("it has closed the connection"),
            self.process.as_ref(),
        )
        .await
    }
}

/// Whether the server may have refused `initialize` because it speaks only the stateless revision.
fn is_refusal(error: &pi::Error) -> bool {
    matches!(
        error.downcast_ref(),
        Some(ClientInitializeError::JsonRpcError(_))
    ) || super::failure::has_status(error, 400)
}

/// In the stateless revision, a server tells of changes only to those who ask.
async fn subscribe(peer: Peer<RoleClient>, listener: Listener) {
    if peer
        .peer_info()
        .is_none_or(|info| info.protocol_version.has_initialize())
    {
        return;
    }
    let mut filter = SubscriptionFilter::new();
    filter.tools_list_changed = Some(true);
    filter.prompts_list_changed = Some(true);
    if let Ok(mut subscription) = peer.listen(filter).await {
        while let Ok(Some(_)) = subscription.next().await {
            listener.changed.notify_one();
        }
    }
}

async fn with_last_words(error: pi::Error, process: Option<&Process>) -> pi::Error {
    let Some(mut stderr) = process.map(|process| process.stderr.clone()) else {
        return error;
    };
    let until_closed = async { while stderr.changed().await.is_ok() {} };
    let _ = timeout(STDERR_TIMEOUT, until_closed).await;
    match String::from_utf8_lossy(&stderr.borrow()).trim() {
        "" => error,
        said => anyhow!("{error:#}. It last said: {said}"),
    }
}

async fn command(program: &str, server: &Server, ctx: &Context) -> Result<Command> {
    let mut command = ctx.command(expand_home(program))?;
    for argument in &server.args {
        if argument.starts_with("~/") {
            command.arg(expand_home(argument));
        } else {
            command.arg(argument);
        }
    }
    let folder = server.cwd.as_ref().map(expand_home).unwrap_or_default();
    command.current_dir(ctx.cwd().join(folder));
    for (variable, value) in &server.env {
        let value = resolve_value(value)
            .await
            .with_context(|| format!("`env.{variable}`"))?;
        ctx.secrets().add_if_secret(variable, &value);
        command.env(variable, value);
    }
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    Ok(command)
}

fn read_tail(mut stderr: ChildStderr) -> watch::Receiver<Vec<u8>> {
    let (sender, receiver) = watch::channel(Vec::new());
    pi::tokio::spawn(async move {
        let mut piece = [0; 4096];
        while let Ok(count) = stderr.read(&mut piece).await
            && count > 0
        {
            sender.send_modify(|tail| {
                tail.extend(&piece[..count]);
                tail.drain(..tail.len().saturating_sub(STDERR_TAIL_BYTES));
            });
        }
    });
    receiver
}

async fn http_transport(
    server: &Server,
    token: Option<String>,
    ctx: &Context,
) -> Result<StreamableHttpClientTransport<reqwest::Client>> {
    let url = server.http_url()?;
    let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .max_sse_event_size(MAX_MESSAGE_BYTES);
    config.auth_header = token;
    for (name, value) in &server.headers {
        let (name, value) = header(name, value, ctx)
            .await
            .with_context(|| format!("`headers.{name}`"))?;
        config.custom_headers.insert(name, value);
    }
    let client = client::following_redirects(ctx, &url)?;
    Ok(StreamableHttpClientTransport::with_client(client, config))
}

async fn header(name: &str, value: &str, ctx: &Context) -> Result<(HeaderName, HeaderValue)> {
    let value = resolve_value(value).await?;
    ctx.secrets().add_if_secret(name, &value);
    Ok((name.parse()?, value.parse()?))
}
