//! Questions to a local server.

use std::time::Duration;

use pi::prelude::*;
use reqwest::{Client, RequestBuilder};

use crate::client;

const TIMEOUT: Duration = Duration::from_secs(10);

pub struct Server {
    client: Client,
    base_url: String,
    origin: String,
    key: Option<String>,
}

impl Server {
    pub fn new(base_url: &str, key: Option<String>, ctx: &Context) -> Result<Self> {
        let url = client::parse_url(base_url).context("its `baseUrl` is no HTTP URL")?;
        Ok(Self {
            client: client::for_url(ctx, &url)?,
            base_url: base_url.trim_end_matches('/').into(),
            origin: client::origin(&url),
            key,
        })
    }

    /// Gets a path of OpenAI's API.
    pub async fn get_compatible(&self, path: &str) -> Result<Value> {
        self.send(self.client.get(format!("{}/{path}", self.base_url)))
            .await
    }

    /// Gets a path of the server's own API.
    pub async fn get(&self, path: &str) -> Result<Value> {
        self.send(self.client.get(self.own_url(path))).await
    }

    pub async fn post(&self, path: &str, body: &Value) -> Result<Value> {
        let request = self
            .client
            .post(self.own_url(path))
            .header("content-type", "application/json");
        self.send(request.body(body.to_string())).await
    }

    fn own_url(&self, path: &str) -> String {
        format!("{}/{path}", self.base_url.trim_end_matches("/v1"))
    }

    async fn send(&self, mut request: RequestBuilder) -> Result<Value> {
        if let Some(key) = &self.key {
            request = request.bearer_auth(key);
        }
        let origin = &self.origin;
        let body = match fetch(request).await {
            Ok(body) => body,
            Err(error) => {
                // The URL may hold credentials.
                let error = pi::Error::new(error.without_url());
                bail!("{origin}: {}", error.root_cause());
            }
        };
        pi::json::parse(&pi::text::decode(&body)).with_context(|| format!("{origin} sent no JSON"))
    }
}

async fn fetch(request: RequestBuilder) -> reqwest::Result<Vec<u8>> {
    let response = request.timeout(TIMEOUT).send().await?;
    let body = response.error_for_status()?.bytes().await?;
    Ok(body.into())
}
