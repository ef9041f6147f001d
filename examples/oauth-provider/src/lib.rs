//! A provider that the user logs in to: the authorisation code flow with PKCE and a redirect to
//! loopback.
//!
//! `ACME_URL` names the server, which has `/authorize`, `/token` and `/v1`. Register a client id of
//! your own with it.

#![forbid(unsafe_code)]

use std::time::Duration;

use oauth2::basic::{BasicClient, BasicTokenResponse};
use oauth2::url::Url;
use oauth2::{
    AuthUrl, AuthorizationCode, ClientId, CsrfToken, HttpRequest, HttpResponse, PkceCodeChallenge,
    RedirectUrl, RefreshToken, TokenResponse, TokenUrl,
};
use pi::BoxFuture;
use pi::model::{OAuth, Tokens};
use pi::prelude::*;
use pi::tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use pi::tokio::net::{TcpListener, TcpStream};
use pi::tokio::time::timeout;

pi::extension!("oauth-provider");

const CLIENT_ID: &str = "acme-example";
/// How long the user has to log in.
const LOGIN_TIMEOUT: Duration = Duration::from_secs(600);
/// How long a token is taken to last if the server does not say.
const DEFAULT_LIFETIME: Duration = Duration::from_secs(3600);
/// Browsers open connections that they never use, so the wait for a request has a limit.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_REQUEST_LINE_BYTES: u64 = 8192;

#[pi::provider]
fn acme() -> Provider {
    let url = std::env::var("ACME_URL").unwrap_or_else(|_| "https://acme.example".into());
    Provider::new("acme")
        .name("Acme")
        .base_url(format!("{url}/v1"))
        .api("openai-completions")
        .model(Model::new("acme-1"))
        .oauth(Acme { url })
}

struct Acme {
    url: String,
}

impl OAuth for Acme {
    fn login(&self, ctx: Context) -> BoxFuture<'_, Result<Tokens>> {
        Box::pin(async move {
            let listener = TcpListener::bind("127.0.0.1:0").await?;
            let redirect = format!("http://{}/done", listener.local_addr()?);
            let client = BasicClient::new(ClientId::new(CLIENT_ID.into()))
                .set_auth_uri(AuthUrl::new(format!("{}/authorize", self.url))?)
                .set_token_uri(TokenUrl::new(format!("{}/token", self.url))?)
                .set_redirect_uri(RedirectUrl::new(redirect)?);
            let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
            let (page, state) = client
                .authorize_url(CsrfToken::new_random)
                .set_pkce_challenge(challenge)
                .url();
            ctx.ui().notify(format!("Log in at {page}"));

            let code = timeout(LOGIN_TIMEOUT, receive_code(&listener, &state))
                .await
                .context("nobody logged in")??;
            let response = client
                .exchange_code(code)
                .set_pkce_verifier(verifier)
                .request_async(&send)
                .await?;
            Ok(tokens(&response, ""))
        })
    }

    fn refresh(&self, old: Tokens) -> BoxFuture<'_, Result<Tokens>> {
        Box::pin(async move {
            let client = BasicClient::new(ClientId::new(CLIENT_ID.into()))
                .set_token_uri(TokenUrl::new(format!("{}/token", self.url))?);
            let response = client
                .exchange_refresh_token(&RefreshToken::new(old.refresh.clone()))
                .request_async(&send)
                .await?;
            Ok(tokens(&response, &old.refresh))
        })
    }

    fn adjust_models(&self, models: &mut Vec<Model>, tokens: &Tokens) {
        if tokens.extra.get("pro") == Some(&Value::Bool(true)) {
            models.push(Model::new("acme-1-pro"));
        }
    }
}

/// A server that sends no new refresh token means the old one to stay.
fn tokens(response: &BasicTokenResponse, old_refresh: &str) -> Tokens {
    let access = response.access_token().secret();
    let refresh = match response.refresh_token() {
        Some(token) => token.secret(),
        None => old_refresh,
    };
    let lifetime = response.expires_in().unwrap_or(DEFAULT_LIFETIME);
    let mut tokens = Tokens::new(access, refresh, lifetime);
    if let Some(scopes) = response.scopes() {
        let is_pro = scopes.iter().any(|scope| scope.as_str() == "pro");
        tokens.extra.insert("pro".into(), is_pro.into());
    }
    tokens
}

/// Waits for the browser to come back. A request without our state is not from this login, and is
/// turned away.
async fn receive_code(listener: &TcpListener, state: &CsrfToken) -> Result<AuthorizationCode> {
    loop {
        let (mut connection, _) = listener.accept().await?;
        let url = read_url(&mut connection).await;
        let parameter = |name| query_parameter(url.as_ref()?, name);
        if parameter("state").as_ref() != Some(state.secret()) {
            respond(&mut connection, "400 Bad Request", "").await;
            continue;
        }
        respond(&mut connection, "200 OK", "You can close this page.").await;
        let Some(code) = parameter("code") else {
            bail!(
                "the login failed: {}",
                parameter("error").unwrap_or_default()
            );
        };
        return Ok(AuthorizationCode::new(code));
    }
}

/// Reads the first line of a request, `GET PATH HTTP/1.1`, and returns the URL that it asks for.
async fn read_url(connection: &mut TcpStream) -> Option<Url> {
    let mut reader = BufReader::new(connection).take(MAX_REQUEST_LINE_BYTES);
    let mut line = String::new();
    // After a failure or a time-out the line has no state in it, so the request is turned away.
    let _ = timeout(REQUEST_TIMEOUT, reader.read_line(&mut line)).await;
    let path = line.split(' ').nth(1)?;
    Url::parse(&format!("http://localhost{path}")).ok()
}

fn query_parameter(url: &Url, name: &str) -> Option<String> {
    let (_, value) = url.query_pairs().find(|(key, _)| key == name)?;
    Some(value.into_owned())
}

async fn respond(connection: &mut TcpStream, status: &str, text: &str) {
    let length = text.len();
    let response = format!("HTTP/1.1 {status}\r\ncontent-length: {length}\r\n\r\n{text}");
    // The login does not depend on whether the browser gets the page.
    let _ = connection.write_all(response.as_bytes()).await;
}

/// The HTTP client for `oauth2`. It follows no redirect, which could carry a token elsewhere.
async fn send(request: HttpRequest) -> Result<HttpResponse, reqwest::Error> {
    let client = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .build()?;
    let response = client.execute(request.try_into()?).await?;
    let status = response.status();
    let headers = response.headers().clone();
    let body = response.bytes().await?;
    let mut converted = HttpResponse::new(body.into());
    *converted.status_mut() = status;
    *converted.headers_mut() = headers;
    Ok(converted)
}
