//! The part of a login that happens in the browser: PKCE (RFC 7636), and the redirect to loopback
//! (RFC 8252).

mod launch;

use std::collections::HashMap;
use std::time::Duration;

use aws_lc_rs::{digest, rand};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use pi::prelude::*;
use pi::tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use pi::tokio::net::{TcpListener, TcpStream};
use pi::tokio::time::timeout;
use pi::ui::Mode;
use reqwest::Url;

const LOGIN_TIMEOUT: Duration = Duration::from_secs(600);
/// Browsers open connections that they never use.
const READ_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_REQUEST_BYTES: u64 = 64 << 10;

/// The parameters that the browser comes back with.
pub type Query = HashMap<String, String>;

/// 256 random bits, as text that fits in a URL.
pub fn random_text() -> Result<String> {
    let mut random = [0; 32];
    rand::fill(&mut random).context("the system gives no random numbers")?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(random))
}

/// The `S256` challenge for a PKCE verifier.
pub fn challenge(verifier: &str) -> String {
    let digest = digest::digest(&digest::SHA256, verifier.as_bytes());
    BASE64_URL_SAFE_NO_PAD.encode(digest)
}

/// Gives the user the address of the login, and opens it.
fn show(page: &Url, ctx: &Context) {
    ctx.ui().notify(format!("Log in at {page}"));
    if ctx.mode() == Mode::Tui {
        // The screen wraps the address, so it is hard to select or click.
        ctx.ui().copy(page.as_str());
        ctx.ui().notify("The address is on the clipboard.");
    }
    // The user of an RPC client may be at another machine, so the browser is left to the client.
    if ctx.has_ui() && ctx.mode() != Mode::Rpc {
        launch::open(page);
    }
}

/// Where the browser is sent back to.
pub struct Callback {
    listener: TcpListener,
    pub url: Url,
    /// A request without it is not from this login.
    pub state: Option<String>,
}

impl Callback {
    /// With the port 0, the system picks one.
    pub async fn listen(port: u16, path: &str) -> Result<Self> {
        let listener = TcpListener::bind(("127.0.0.1", port)).await;
        let listener = listener.with_context(|| {
            format!("cannot listen on port {port}: is another login still open?")
        })?;
        let url = Url::parse(&format!("http://{}{path}", listener.local_addr()?))?;
        Ok(Self {
            listener,
            url,
            state: None,
        })
    }

    /// Sends the user to `page`, and waits until they are back.
    pub async fn wait(&self, page: &Url, ctx: &Context) -> Result<Query> {
        show(page, ctx);
        let waiting = async {
            pi::tokio::select! {
                query = self.receive() => query,
                query = self.ask(ctx), if ctx.mode() == Mode::Tui => query,
            }
        };
        let query = timeout(LOGIN_TIMEOUT, waiting)
            .await
            .context("nobody logged in")??;
        if let Some(error) = query.get("error") {
            bail!("the login was refused: {}", pi::text::excerpt(error, 200));
        }
        Ok(query)
    }

    /// A browser on another machine cannot reach us, but shows the address that it tried.
    async fn ask(&self, ctx: &Context) -> Result<Query> {
        let title = "Waiting for the browser. If it is on another machine, paste its last address";
        let pasted = ctx
            .ui()
            .secret(title)
            .await
            .context("the login was cancelled")?;
        self.query_of(pasted.trim())
            .context("that address is not from this login")
    }

    async fn receive(&self) -> Result<Query> {
        loop {
            let (connection, _) = self.listener.accept().await?;
            if let Ok(Ok(Some(query))) = timeout(READ_TIMEOUT, self.answer(connection)).await {
                return Ok(query);
            }
        }
    }

    async fn answer(&self, mut connection: TcpStream) -> Result<Option<Query>> {
        let mut lines = BufReader::new((&mut connection).take(MAX_REQUEST_BYTES)).lines();
        let request_line = lines.next_line().await?.unwrap_or_default();
        // Closing with headers unread would reset the connection before the page is shown.
        while let Some(header) = lines.next_line().await? {
            if header.is_empty() {
                break;
            }
        }

        // The line is `GET TARGET HTTP/1.1`.
        let target = request_line.split(' ').nth(1).unwrap_or_default();
        let query = self.query_of(target);
        let response = match query {
            Some(_) => {
                "HTTP/1.0 200 OK\r\n\r\nYou can close this page, and go back to the terminal."
            }
            None => "HTTP/1.0 404 Not Found\r\n\r\nThis is not the login that is under way.",
        };
        // The login has succeeded also if the browser has gone.
        let _ = connection.write_all(response.as_bytes()).await;
        Ok(query)
    }

    fn query_of(&self, address: &str) -> Option<Query> {
        let url = self.url.join(address).ok()?;
        let query: Query = url.query_pairs().into_owned().collect();
        let has_state = self.state.is_none() || query.get("state") == self.state.as_ref();
        let has_outcome = query.contains_key("code") || query.contains_key("error");
        if url.path() == self.url.path() && has_state && has_outcome {
            return Some(query);
        }
        None
    }
}
