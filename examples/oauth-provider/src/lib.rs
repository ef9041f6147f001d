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
use pi::tokio::net::TcpListener;
use pi::tokio::time::timeout;

pi::extension!("oauth-provider");

const CLIENT_ID: &str = "acme-example";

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
            let client = BasicClient::new(ClientId::new(CLIENT_ID.into()))
                .set_auth_uri(AuthUrl::new(format!("{}/authorize", self.url))?)
                .set_token_uri(TokenUrl::new(format!("{}/token", self.url))?)
                .set_redirect_uri(RedirectUrl::new(format!(
                    "http://{}/done",
                    listener.local_addr()?
                ))?);
            let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
            let (page, state) = client
                .authorize_url(CsrfToken::new_random)
                .set_pkce_challenge(challenge)
                .url();
            ctx.ui().notify(format!("Log in at {page}"));

            let code = timeout(Duration::from_secs(600), receive_code(&listener, &state))
                .await
                .context("nobody logged in")??;
            Ok(tokens(
                &client
                    .exchange_code(code)
                    .set_pkce_verifier(verifier)
                    .request_async(&send)
                    .await?,
                "",
            ))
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
        models.extend(
            (tokens.extra.get("pro") == Some(&json!(true))).then(|| Model::new("acme-1-pro")),
        );
    }
}

/// A server that sends no new refresh token means the old one to stay.
fn tokens(response: &BasicTokenResponse, old_refresh: &str) -> Tokens {
    let refresh = response
        .refresh_token()
        .map_or(old_refresh, |token| token.secret());
    let mut tokens = Tokens::new(
        response.access_token().secret(),
        refresh,
        response.expires_in().unwrap_or(Duration::from_secs(3600)),
    );
    tokens.extra.extend(response.scopes().map(|scopes| {
        (
            "pro".into(),
            scopes.iter().any(|scope| **scope == "pro").into(),
        )
    }));
    tokens
}

/// Waits for the browser to come back. A request without our state is not from this login, and is
/// turned away.
async fn receive_code(listener: &TcpListener, state: &CsrfToken) -> Result<AuthorizationCode> {
    loop {
        let (mut connection, mut line) =
            (BufReader::new(listener.accept().await?.0), String::new());
        // Browsers open connections that they never use.
        let _ = timeout(
            Duration::from_secs(2),
            (&mut connection).take(8192).read_line(&mut line),
        )
        .await;
        let url = Url::parse(&format!(
            "http://localhost{}",
            line.split(' ').nth(1).unwrap_or_default()
        ))
        .ok();
        let query = |name| {
            url.as_ref()?
                .query_pairs()
                .find(|(key, _)| key == name)
                .map(|(_, value)| value.into_owned())
        };
        let is_ours = query("state").as_ref() == Some(state.secret());
        let (status, text) = if is_ours {
            ("200 OK", "You can close this page.")
        } else {
            ("400 Bad Request", "")
        };
        let _ = connection
            .write_all(
                format!(
                    "HTTP/1.1 {status}\r\ncontent-length: {}\r\n\r\n{text}",
                    text.len()
                )
                .as_bytes(),
            )
            .await;
        if is_ours {
            return query("code").map(AuthorizationCode::new).with_context(|| {
                format!("the login failed: {}", query("error").unwrap_or_default())
            });
        }
    }
}

async fn send(request: HttpRequest) -> Result<HttpResponse, reqwest::Error> {
    let client = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .build()?;
    let response = client.execute(request.try_into()?).await?;
    let (status, headers) = (response.status(), response.headers().clone());
    let mut converted = HttpResponse::new(response.bytes().await?.into());
    (*converted.status_mut(), *converted.headers_mut()) = (status, headers);
    Ok(converted)
}
