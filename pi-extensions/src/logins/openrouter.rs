//! OpenRouter's login, which needs no client id and gives a key that does not expire.

use pi::BoxFuture;
use pi::model::{OAuth, Tokens};
use pi::prelude::*;
use reqwest::Url;
use serde::Deserialize;

use crate::browser::{self, Callback};

/// The largest whole number that upstream Pi, which shares `auth.json`, reads exactly.
const NEVER_MS: u64 = (1 << 53) - 1;

/// With this port, the system picks a free one.
const ANY_PORT: u16 = 0;

/// The login to OpenRouter.
pub struct OpenRouter {
    server: String,
}

impl OpenRouter {
    /// The login at another server than OpenRouter's own.
    pub fn at(server: impl Into<String>) -> Self {
        Self {
            server: server.into(),
        }
    }

    async fn log_in(&self, ctx: &Context) -> Result<Tokens> {
        // OpenRouter passes no state back, so it is the path that cannot be guessed.
        let path = format!("/callback/{}", browser::random_text()?);
        let callback = Callback::listen(ANY_PORT, &path).await?;
        let verifier = browser::random_text()?;
        let parameters = [
            ("callback_url", callback.url.as_str()),
            ("code_challenge", &browser::challenge(&verifier)),
            ("code_challenge_method", "S256"),
        ];
        let page = Url::parse_with_params(&format!("{}/auth", self.server), parameters)?;
        let query = callback.wait(&page, ctx).await?;

        let body = json!({
            "code": query.get("code"),
            "code_verifier": verifier,
            "code_challenge_method": "S256",
        });
        let request = super::post(&format!("{}/api/v1/auth/keys", self.server))?
            .header("content-type", "application/json")
            .body(body.to_string());
        let Issued { key } = super::send(request).await?;
        Ok(Tokens {
            access: key,
            expires: NEVER_MS,
            ..Tokens::default()
        })
    }
}

#[derive(Deserialize)]
struct Issued {
    key: String,
}

impl Default for OpenRouter {
    fn default() -> Self {
        Self::at("https://openrouter.ai")
    }
}

impl OAuth for OpenRouter {
    fn login(&self, ctx: Context) -> BoxFuture<'_, Result<Tokens>> {
        Box::pin(async move { self.log_in(&ctx).await })
    }

    fn refresh(&self, old: Tokens) -> BoxFuture<'_, Result<Tokens>> {
        Box::pin(async { Ok(old) })
    }
}
