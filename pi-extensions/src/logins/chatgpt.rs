//! Sign in with ChatGPT. Each login registers a client of its own, whose id is saved with the
//! tokens.

use std::time::Duration;

use pi::BoxFuture;
use pi::config::{read_json, set_json};
use pi::model::{OAuth, Tokens};
use pi::prelude::*;
use reqwest::Url;
use serde::Deserialize;
use uuid::Uuid;

use crate::browser::{self, Callback};

/// In place of a client's id, this asks for a new client.
const NEW_CLIENT: &str = "dynamic_agent_client";
const CALLBACK_PORT: u16 = 1455;
const RESOURCE: &str = "https://api.openai.com/v1";
/// Without this scope, the tokens cannot ask a model.
const MODEL_SCOPE: &str = "chatgpt.tokens.use.direct";
const OTHER_SCOPES: &str = "openid profile email offline_access resource.invoke";

/// The login with a ChatGPT subscription.
pub struct ChatGpt {
    server: String,
    callback_port: u16,
}

#[derive(Deserialize)]
struct Issued {
    access_token: String,
    refresh_token: String,
    expires_in: u64,
    scope: String,
}

impl ChatGpt {
    /// The login at another server than OpenAI's own, which redirects to this port.
    pub fn at(server: impl Into<String>, callback_port: u16) -> Self {
        Self {
            server: server.into(),
            callback_port,
        }
    }

    async fn log_in(&self, ctx: &Context) -> Result<Tokens> {
        let mut callback = Callback::listen(self.callback_port, "/auth/callback").await?;
        let state = browser::random_text()?;
        callback.state = Some(state.clone());
        let verifier = browser::random_text()?;
        let parameters = [
            ("client_id", NEW_CLIENT),
            ("agent_name_hint", "Pi in Rust"),
            ("ext_agent_host_id", &device_id(ctx)?.urn().to_string()),
            ("response_type", "code"),
            ("redirect_uri", callback.url.as_str()),
            ("resource", RESOURCE),
            ("scope", &format!("{OTHER_SCOPES} {MODEL_SCOPE}")),
            ("state", &state),
            ("code_challenge", &browser::challenge(&verifier)),
            ("code_challenge_method", "S256"),
            ("nonce", &browser::random_text()?),
        ];
        let page = format!("{}/api/accounts/authorize", self.server);
        let page = Url::parse_with_params(&page, parameters)?;
        let query = callback.wait(&page, ctx).await?;

        let client_id = query
            .get("client_id")
            .context("the server registered no client")?;
        let grant = [
            ("grant_type", "authorization_code"),
            (
                "code",
                query.get("code").context("the server sent no code")?,
            ),
            ("code_verifier", &verifier),
            ("redirect_uri", callback.url.as_str()),
        ];
        self.request_tokens(client_id, &grant).await
    }

    async fn request_tokens(&self, client_id: &str, grant: &[(&str, &str)]) -> Result<Tokens> {
        let mut form = vec![("client_id", client_id), ("resource", RESOURCE)];
        form.extend(grant);
        let request = super::post(&format!("{}/api/accounts/oauth/token", self.server))?;
        let issued: Issued = super::send(request.form(&form)).await?;

        let scopes: Vec<&str> = issued.scope.split_whitespace().collect();
        ensure!(
            scopes.contains(&MODEL_SCOPE),
            "this account may not use models from other programs"
        );
        let lifetime = Duration::from_secs(issued.expires_in);
        let mut tokens = Tokens::new(&issued.access_token, &issued.refresh_token, lifetime);
        tokens.extra.insert("clientId".into(), json!(client_id));
        tokens.extra.insert("scopes".into(), json!(scopes));
        Ok(tokens)
    }
}

/// The id by which the user's account tells this installation from others. It is the setting
/// `deviceId`, as in upstream Pi.
fn device_id(ctx: &Context) -> Result<Uuid> {
    let agent_dir = ctx
        .config()
        .agent_dir()
        .context("this agent has no folder for credentials")?;
    let file = agent_dir.join("settings.json");
    let settings = read_json(&file)?.unwrap_or_default();
    if let Some(saved) = settings["deviceId"].as_str() {
        return saved
            .parse()
            .context("`deviceId` in settings.json is no UUID");
    }
    let id = Uuid::new_v4();
    set_json(&file, &["deviceId"], Some(&json!(id.to_string())))?;
    Ok(id)
}

impl Default for ChatGpt {
    fn default() -> Self {
        Self::at("https://auth.openai.com", CALLBACK_PORT)
    }
}

impl OAuth for ChatGpt {
    fn login(&self, ctx: Context) -> BoxFuture<'_, Result<Tokens>> {
        Box::pin(async move { self.log_in(&ctx).await })
    }

    fn refresh(&self, old: Tokens) -> BoxFuture<'_, Result<Tokens>> {
        Box::pin(async move {
            let client_id = old.extra.get("clientId").and_then(Value::as_str);
            let client_id = client_id.context("the saved login has no client id: log in again")?;
            let grant = [
                ("grant_type", "refresh_token"),
                ("refresh_token", &old.refresh),
            ];
            self.request_tokens(client_id, &grant).await
        })
    }

    /// With these tokens, the server refuses a limit on the reply and the options for its cache.
    fn adjust_models(&self, models: &mut Vec<Model>, _: &Tokens) {
        let refused = [
            "supportsMaxOutputTokens",
            "supportsLongCacheRetention",
            "supportsExplicitPromptCacheMode",
        ];
        for model in models {
            for option in refused {
                model.compat.insert(option.into(), false.into());
            }
        }
    }
}
