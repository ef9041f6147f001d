//! The logins that borrow nobody's client id: OpenRouter's, and Sign in with ChatGPT.

mod chatgpt;
mod openrouter;

use std::sync::OnceLock;
use std::time::Duration;

use pi::prelude::*;
use reqwest::{RequestBuilder, Url};
use serde::de::DeserializeOwned;

pub use self::chatgpt::ChatGpt;
pub use self::openrouter::OpenRouter;
use crate::client;

pi::extension!("logins");

const REQUEST_TIMEOUT: Duration = Duration::from_secs(25);

/// The setting `httpProxy`. A login is renewed outside any session, and must not go round it.
static PROXY: OnceLock<Option<String>> = OnceLock::new();

#[pi::provider]
fn logins() -> Vec<Provider> {
    vec![
        Provider::new("openai").or_oauth(ChatGpt::default()),
        Provider::new("openrouter").or_oauth(OpenRouter::default()),
    ]
}

#[pi::on("session_start")]
fn remember_proxy(_: &SessionStart, ctx: Context) -> Result<()> {
    let proxy = client::proxy_setting(&ctx)?;
    PROXY.get_or_init(|| proxy);
    Ok(())
}

fn post(url: &str) -> Result<RequestBuilder> {
    let url = Url::parse(url)?;
    let client = client::for_one_request(PROXY.get().cloned().flatten(), &url)?;
    let request = client.post(url).header("accept", "application/json");
    Ok(request.timeout(REQUEST_TIMEOUT))
}

async fn send<T: DeserializeOwned>(request: RequestBuilder) -> Result<T> {
    let response = request.send().await?;
    let status = response.status();
    let body = response.text().await?;
    if !status.is_success() {
        bail!(
            "the server answered {status}: {}",
            pi::text::excerpt(&body, 500)
        );
    }
    // Serde's message could quote a token.
    serde_json::from_str(&body).map_err(|_| anyhow!("the server's answer has no tokens"))
}
