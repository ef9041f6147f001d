//! Logging in to a server with OAuth, and keeping its token fresh. The tokens are in `mcp-auth.json`, in
//! upstream Pi's form, so a login in either program serves both.

mod authorize;
mod discovery;
mod http;

use std::fs::File;
use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use pi::config::{read_json, set_json};
use pi::prelude::*;
use reqwest::{Method, Url};
use rmcp::transport::streamable_http_client::{AuthRequiredError, InsufficientScopeError};
use serde::{Deserialize, Serialize};

use self::discovery::Discovery;
use self::http::{Http, Refused};
use super::config::{OAuth, Server};
use crate::client;

/// A token is renewed this long before it expires.
const MARGIN_MS: u64 = 30_000;

#[derive(Clone)]
pub struct Login {
    name: String,
    url: Url,
    options: OAuth,
    file: PathBuf,
    http: Http,
}

/// A server's entry in the file, after a login.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Saved {
    server_url: String,
    /// `None` for a client that `mcp.json` names.
    #[serde(skip_serializing_if = "Option::is_none")]
    client_information: Option<Client>,
    tokens: Tokens,
    #[serde(skip_serializing_if = "Option::is_none")]
    tokens_expire_at: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    discovery: Option<Discovery>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Client {
    client_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    client_secret: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    token_endpoint_auth_method: Option<String>,
    /// What else the registration has said.
    #[serde(flatten)]
    rest: serde_json::Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
struct Tokens {
    access_token: String,
    #[serde(default)]
    token_type: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    refresh_token: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    scope: Option<String>,
    /// In seconds. Some servers send it in quotes.
    #[serde(default, skip_serializing)]
    expires_in: Value,
}

impl Tokens {
    fn expiry(&self) -> Option<u64> {
        let seconds: u64 = self.expires_in.to_string().trim_matches('"').parse().ok()?;
        Some(now_ms().saturating_add(seconds.saturating_mul(1000)))
    }
}

fn now_ms() -> u64 {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_millis() as u64
}

/// The `WWW-Authenticate` header, if `error` is a server's demand for a token.
pub fn challenge_in(error: &pi::Error) -> Option<&str> {
    let mut cause = super::failure::transport_cause(error);
    while let Some(current) = cause {
        if let Some(missing) = current.downcast_ref::<AuthRequiredError>() {
            return Some(&missing.www_authenticate_header);
        }
        if let Some(too_narrow) = current.downcast_ref::<InsufficientScopeError>() {
            return Some(&too_narrow.www_authenticate_header);
        }
        cause = current.source();
    }
    super::failure::has_status(error, 401).then_some("")
}

impl Login {
    /// `None` if the server takes none, or there is nowhere to keep one.
    pub fn of(name: &str, server: &Server, ctx: &Context) -> Result<Option<Self>> {
        let (true, Some(agent_dir)) = (server.can_log_in(), ctx.config().agent_dir()) else {
            return Ok(None);
        };
        let url = server.http_url()?;
        Ok(Some(Self {
            name: name.into(),
            http: Http {
                ctx: ctx.clone(),
                is_local: client::is_local(&url),
            },
            url,
            options: server.oauth.clone(),
            file: agent_dir.join("mcp-auth.json"),
        }))
    }

    /// The address is part of it, so that a token never goes to another server of the same name.
    fn key(&self) -> String {
        format!("mcp__{}|{}", self.name.replace('-', "_"), self.url)
    }

    fn entry(&self) -> Result<Value> {
        Ok(read_json(&self.file)?.unwrap_or_default()[self.key()].clone())
    }

    fn saved(&self) -> Result<Option<Saved>> {
        let saved = Saved::deserialize(self.entry()?).ok();
        if let Some(saved) = &saved {
            self.add_secrets(saved);
        }
        Ok(saved)
    }

    fn add_secrets(&self, saved: &Saved) {
        let tokens = &saved.tokens;
        let client_secret = saved
            .client_information
            .as_ref()
            .and_then(|client| client.client_secret.as_ref());
        for token in [
            Some(&tokens.access_token),
            tokens.refresh_token.as_ref(),
            client_secret,
        ]
        .into_iter()
        .flatten()
        {
            self.http.ctx.secrets().add("MCP_TOKEN", token);
        }
    }

    fn save(&self, saved: &Saved) -> Result<()> {
        self.add_secrets(saved);
        set_json(&self.file, &[&self.key()], Some(&json!(saved)))
    }

    pub fn log_out(&self) -> Result<()> {
        set_json(&self.file, &[&self.key()], None)
    }

    /// Keeps the server's demand for the next login, which may happen in another process.
    pub fn note_challenge(&self, challenge: &str) -> Result<()> {
        if self.entry()?["challenge"] != challenge {
            set_json(
                &self.file,
                &[&self.key(), "challenge"],
                Some(&challenge.into()),
            )?;
        }
        Ok(())
    }

    /// The token to send now, if the user has logged in.
    pub async fn token(&self) -> Result<Option<String>> {
        let Some(saved) = self.saved()? else {
            return Ok(None);
        };
        let token = saved.tokens.access_token;
        if saved
            .tokens_expire_at
            .is_none_or(|expiry| expiry > now_ms() + MARGIN_MS)
        {
            return Ok(Some(token));
        }
        Ok(self.renew(&token).await?.or(Some(token)))
    }

    /// Gets a token in place of `old`. `None` means that only a new login can.
    pub async fn renew(&self, old: &str) -> Result<Option<String>> {
        // A refresh token works once, so an abort must not keep the new one from being saved.
        let renewing = pi::tokio::spawn(self.clone().renew_in_turn(old.into()));
        renewing.await?.context("its login could not be renewed")
    }

    async fn renew_in_turn(self, old: String) -> Result<Option<String>> {
        let lock = File::create(self.file.with_extension("renewal"))?;
        let _lock = pi::tokio::task::spawn_blocking(move || lock.lock().map(|()| lock)).await??;
        let Some(mut saved) = self.saved()? else {
            return Ok(None);
        };
        if saved.tokens.access_token != old {
            return Ok(Some(saved.tokens.access_token));
        }
        let client = self
            .configured_client()
            .await?
            .or(saved.client_information.clone());
        let (Some(client), Some(discovery), Some(refresh_token)) =
            (client, &saved.discovery, &saved.tokens.refresh_token)
        else {
            return Ok(None);
        };
        let grant = vec![
            ("grant_type", "refresh_token"),
            ("refresh_token", refresh_token),
        ];
        let mut tokens = match self.request_tokens(grant, &client, discovery).await {
            Err(error) if error.is::<Refused>() => return Ok(None),
            tokens => tokens?,
        };
        tokens.refresh_token = tokens.refresh_token.or(saved.tokens.refresh_token);
        tokens.scope = tokens.scope.or(saved.tokens.scope);
        saved.tokens_expire_at = tokens.expiry();
        saved.tokens = tokens;
        // The user may have logged out, or in again, in the meantime.
        if self.entry()?["tokens"]["access_token"] == old {
            self.save(&saved)?;
        }
        Ok(Some(saved.tokens.access_token))
    }

    async fn configured_client(&self) -> Result<Option<Client>> {
        let Some(client_id) = self.options.client_id.clone() else {
            return Ok(None);
        };
        let mut client_secret = None;
        if let Some(written) = &self.options.client_secret {
            client_secret = Some(
                pi::config::resolve_value(written)
                    .await
                    .context("`oauth.clientSecret`")?,
            );
        }
        Ok(Some(Client {
            client_id,
            client_secret,
            token_endpoint_auth_method: None,
            rest: serde_json::Map::new(),
        }))
    }

    /// What the token is for (RFC 8707).
    fn resource(&self, discovery: &Discovery) -> String {
        match &discovery.resource_metadata {
            Some(named) => named.resource.clone(),
            // The query may hold a key.
            None => format!("{}{}", client::origin(&self.url), self.url.path()),
        }
    }

    async fn request_tokens(
        &self,
        grant: Vec<(&str, &str)>,
        client: &Client,
        discovery: &Discovery,
    ) -> Result<Tokens> {
        let metadata = &discovery.authorization_server_metadata;
        let resource = self.resource(discovery);
        let mut form = grant.clone();
        form.push(("resource", &resource));
        let mut request = self.http.request(Method::POST, &metadata.token_endpoint)?;

        let supported = &metadata.token_endpoint_auth_methods_supported;
        let usual = if supported.is_empty()
            || supported
                .iter()
                .any(|method| method == "client_secret_basic")
        {
            "client_secret_basic"
        } else if supported
            .iter()
            .any(|method| method == "client_secret_post")
        {
            "client_secret_post"
        } else {
            "none"
        };
        match (
            client
                .token_endpoint_auth_method
                .as_deref()
                .unwrap_or(usual),
            &client.client_secret,
        ) {
            ("client_secret_basic", Some(secret)) => {
                request = request.basic_auth(&client.client_id, Some(secret))
            }
            ("client_secret_post", Some(secret)) => form.extend([
                ("client_id", client.client_id.as_str()),
                ("client_secret", secret),
            ]),
            _ => form.push(("client_id", &client.client_id)),
        }
        http::send(request.form(&form)).await
    }
}
