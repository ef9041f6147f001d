//! One server, from its start to its end.

use std::convert::Infallible;
use std::process::Stdio;
use std::sync::Arc;

use pi::config::resolve_value;
use pi::fs::expand_home;
use pi::prelude::*;
use pi::process::Group;
use pi::tokio::io::AsyncReadExt;
use pi::tokio::sync::Notify;
use pi::tokio::time::timeout;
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
        return follow(name, server, ctx, on_ready, |listener| {
            over_http(server, ctx, listener)
        })
        .await;
    };
    let mut command = ctx.command(expand_home(program))?;
    command.args(server.args.iter().map(|argument| {
        if argument.starts_with("~/") {
            expand_home(argument)
        } else {
            argument.into()
        }
    }));
    command.current_dir(
        ctx.cwd()
            .join(server.cwd.as_ref().map(expand_home).unwrap_or_default()),
    );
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
    let mut group = Group::spawn(command)?;
    let (stdin, stdout, mut stderr) = group.take_pipes().context("its streams are not piped")?;

    let last_words = pi::tokio::spawn(async move {
        let mut tail = Vec::new();
        while stderr
            .read_buf(&mut tail)
            .await
            .is_ok_and(|count| count > 0)
        {
            tail.drain(..tail.len().saturating_sub(500));
        }
        String::from_utf8_lossy(&tail).trim().to_owned()
    });
    let transport =
        AsyncRwTransport::new_client(stdout, stdin).with_max_line_length(MAX_MESSAGE_BYTES);
    let Err(error) = follow(name, server, ctx, on_ready, |listener: Listener| async {
        Ok(listener.serve(transport).await?)
    })
    .await;
    drop(group);
    match timeout(std::time::Duration::from_secs(1), last_words).await {
        Ok(Ok(said)) if !said.is_empty() => bail!("{error:#}. It last said: {said}"),
        _ => Err(error),
    }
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
        let header = async {
            let value = resolve_value(value).await?;
            ctx.secrets().add_if_secret(name, &value);
            Ok::<_, pi::Error>((name.parse()?, value.parse()?))
        };
        config
            .custom_headers
            .extend([header.await.with_context(|| format!("`headers.{name}`"))?]);
    }
    Ok(listener
        .serve(StreamableHttpClientTransport::with_client(
            client::for_url(ctx, &url)?,
            config,
        ))
        .await?)
}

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
    let (mut ended, mut installed) = (std::pin::pin!(service.waiting()), Installed::new(ctx));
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
