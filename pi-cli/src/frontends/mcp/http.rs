//! Streamable HTTP, for any number of clients that have the token.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use hyper::server::conn::http1;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;

use super::server::Server;
use crate::console;
use crate::frontends::lines::MAX_LINE_BYTES;

const TOKEN_VARIABLE: &str = "PI_MCP_TOKEN";
const MIN_TOKEN_BYTES: usize = 16;
/// Accepting fails while the process is out of file descriptors.
const ACCEPT_RETRY_INTERVAL: Duration = Duration::from_millis(100);

pub async fn serve(server: Server, address: &str) -> Result<()> {
    let given = std::env::var(TOKEN_VARIABLE).ok();
    let token: Arc<str> = given.clone().unwrap_or_else(super::calls::random_id).into();
    ensure!(
        token.len() >= MIN_TOKEN_BYTES,
        "{TOKEN_VARIABLE} must have at least {MIN_TOKEN_BYTES} characters"
    );
    server.agent.context().secrets().add(TOKEN_VARIABLE, &token);

    let address = match address.trim_start_matches(':').parse::<u16>() {
        Ok(port) => format!("127.0.0.1:{port}"),
        Err(_) => address.into(),
    };
    let listener = TcpListener::bind(&address)
        .await
        .with_context(|| format!("cannot listen on {address}"))?;
    let bound = listener.local_addr()?;
    let local_origins = ["localhost", "127.0.0.1", "[::1]"]
        .into_iter()
        .flat_map(|host| [format!("http://{host}:*"), format!("https://{host}:*")]);
    let mut config = StreamableHttpServerConfig::default()
        .with_allowed_origins(local_origins)
        .with_max_request_body_bytes(MAX_LINE_BYTES as usize);
    config.allowed_hosts.push(bound.ip().to_string());
    if !bound.ip().is_loopback() {
        // Clients may know this machine by any name.
        config = config.disable_allowed_hosts();
        console::report_warning(
            "other machines can connect, and the token travels in plain text: put a proxy with TLS in front",
        );
    }
    let mut notice = format!("Listening at http://{bound}/mcp");
    if given.is_none() {
        notice += &format!(" for `Authorization: Bearer {token}`");
    }
    console::print_stderr(&notice);

    let sessions = Arc::new(LocalSessionManager::default());
    let service = StreamableHttpService::new(move || Ok(server.clone()), sessions, config);
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_RETRY_INTERVAL).await;
            continue;
        };
        let service = service.clone();
        let token = token.clone();
        let respond = hyper::service::service_fn(move |request: Request<Incoming>| {
            let service = service.clone();
            let is_allowed = has_token(&request, &token);
            async move {
                if is_allowed {
                    return Ok(service.handle(request).await);
                }
                let body = Full::<Bytes>::from(
                    "Send the server's token as `Authorization: Bearer TOKEN`.\n",
                );
                Response::builder()
                    .status(StatusCode::UNAUTHORIZED)
                    .header(WWW_AUTHENTICATE, "Bearer")
                    .body(body.boxed())
            }
        });
        // With a timer, a client that never finishes its headers is dropped.
        tokio::spawn(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .serve_connection(TokioIo::new(stream), respond),
        );
    }
}

fn has_token(request: &Request<Incoming>, token: &str) -> bool {
    let header = request
        .headers()
        .get(AUTHORIZATION)
        .and_then(|value| value.to_str().ok());
    let (scheme, sent) = header
        .and_then(|header| header.split_once(' '))
        .unwrap_or_default();
    scheme.eq_ignore_ascii_case("bearer")
        && bool::from(sent.trim().as_bytes().ct_eq(token.as_bytes()))
}
