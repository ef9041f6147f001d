//! One server, from its start to its end.

use std::convert::Infallible;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use pi::config::resolve_value;
use pi::fs::expand_home;
use pi::prelude::*;
use pi::process::Group;
use pi::tokio::io::AsyncReadExt;
use pi::tokio::process::{ChildStderr, Command};
use pi::tokio::sync::Notify;
use pi::tokio::time::timeout;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::service::{NotificationContext, RunningService};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransport, StreamableHttpClientTransportConfig,
};
use rmcp::{ClientHandler, RoleClient, ServiceExt};

use super::config::Server;
use super::tools::Installed;
use crate::client;

const MAX_MESSAGE_BYTES: usize = 32 << 20;
/// How much of a failed server's standard error is shown.
const STDERR_TAIL_BYTES: usize = 500;
const STDERR_TIMEOUT: Duration = Duration::from_secs(1);

/// Hears that the server's tools have changed.
#[derive(Clone, Default)]
struct Listener(Arc<Notify>);

impl ClientHandler for Listener {
    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.notify_one();
    }
}

type Service = RunningService<RoleClient, Listener>;

/// Keeps the server's tools installed, until it fails or this future is dropped, which ends its
/// process.
pub async fn serve(
    name: &str,
    server: &Server,
    ctx: &Context,
    on_ready: impl Fn(usize),
) -> Result<Infallible> {
    let Some(program) = &server.command else {
        let connect = |listener| over_http(server, ctx, listener);
        return follow(name, server, ctx, on_ready, connect).await;
    };
    let mut group = Group::spawn(command(program, server, ctx).await?)?;
    let (stdin, stdout, stderr) = group.take_pipes().context("its streams are not piped")?;
    let stderr_tail = pi::tokio::spawn(read_tail(stderr));
    let transport =
        AsyncRwTransport::new_client(stdout, stdin).with_max_line_length(MAX_MESSAGE_BYTES);
    let connect = |listener: Listener| async { Ok(listener.serve(transport).await?) };
    let Err(error) = follow(name, server, ctx, on_ready, connect).await;

    // This ends the process, which closes its standard error.
    drop(group);
    match timeout(STDERR_TIMEOUT, stderr_tail).await {
        Ok(Ok(said)) if !said.is_empty() => bail!("{error:#}. It last said: {said}"),
        _ => Err(error),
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

/// Reads the stream to its end, and returns the last of it.
async fn read_tail(mut stderr: ChildStderr) -> String {
    let mut tail = Vec::new();
    while let Ok(count) = stderr.read_buf(&mut tail).await
        && count > 0
    {
        let excess = tail.len().saturating_sub(STDERR_TAIL_BYTES);
        tail.drain(..excess);
    }
    String::from_utf8_lossy(&tail).trim().to_owned()
}

async fn over_http(server: &Server, ctx: &Context, listener: Listener) -> Result<Service> {
    let url = server
        .url
        .as_deref()
        .and_then(client::parse_url)
        .context("its `url` is no HTTP URL")?;
    let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .max_sse_event_size(MAX_MESSAGE_BYTES);
    for (name, value) in &server.headers {
        let (name, value) = header(name, value, ctx)
            .await
            .with_context(|| format!("`headers.{name}`"))?;
        config.custom_headers.insert(name, value);
    }
    let client = client::for_url(ctx, &url)?;
    let transport = StreamableHttpClientTransport::with_client(client, config);
    Ok(listener.serve(transport).await?)
}

async fn header(name: &str, value: &str, ctx: &Context) -> Result<(HeaderName, HeaderValue)> {
    let value = resolve_value(value).await?;
    ctx.secrets().add_if_secret(name, &value);
    Ok((name.parse()?, value.parse()?))
}

/// Connects, and installs the server's tools again each time that they change.
async fn follow<F: Future<Output = Result<Service>>>(
    name: &str,
    server: &Server,
    ctx: &Context,
    on_ready: impl Fn(usize),
    connect: impl FnOnce(Listener) -> F,
) -> Result<Infallible> {
    let listener = Listener::default();
    let service = timeout(server.timeout(), connect(listener.clone()))
        .await
        .context("it did not answer")??;
    let peer = service.peer().clone();
    let mut ended = std::pin::pin!(service.waiting());
    let mut installed = Installed::new(ctx);
    loop {
        let tools = timeout(server.timeout(), peer.list_all_tools())
            .await
            .context("it did not list its tools")??;
        on_ready(installed.replace(name, server, tools, &peer));
        pi::tokio::select! {
            () = listener.0.notified() => {}
            _ = &mut ended => bail!("it has closed the connection"),
        }
    }
}
