//! Requests to the addresses that a server names for its login.

use std::time::Duration;

use pi::prelude::*;
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use serde::de::DeserializeOwned;

use crate::client;

const TIMEOUT: Duration = Duration::from_secs(25);
const MAX_BODY_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub struct Http {
    pub ctx: Context,
    /// Whether the MCP server is on this machine.
    pub is_local: bool,
}

/// The authorisation server has understood the request, and said no.
#[derive(Debug)]
pub struct Refused;

impl std::fmt::Display for Refused {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("the authorisation server has refused")
    }
}

impl Http {
    /// A remote server must not send us, or the browser, to a service on this machine.
    pub fn check(&self, address: &str) -> Result<Url> {
        let url = client::parse_url(address).context("it names an address that is no HTTP URL")?;
        let is_allowed = if client::is_local(&url) {
            self.is_local
        } else {
            url.scheme() == "https"
        };
        ensure!(
            is_allowed,
            "a login cannot use {}: it needs HTTPS, unless the server is on this machine too",
            client::origin(&url)
        );
        Ok(url)
    }

    pub fn request(&self, method: Method, address: &str) -> Result<RequestBuilder> {
        let url = self.check(address)?;
        let request = client::following_redirects(&self.ctx, &url)?.request(method, url);
        Ok(request
            .header("accept", "application/json")
            .timeout(TIMEOUT))
    }

    /// `None` if there is no such document.
    pub async fn get<T: DeserializeOwned>(&self, address: &str) -> Result<Option<T>> {
        let response = self.request(Method::GET, address)?.send().await?;
        ensure!(
            !response.status().is_server_error(),
            "{address} answered {}",
            response.status()
        );
        if !response.status().is_success() {
            return Ok(None);
        }
        // A site may answer any address with a page of its own.
        let Ok(Value::Object(mut fields)) = serde_json::from_slice(&body(response).await?) else {
            return Ok(None);
        };
        fields.retain(|_, value| !value.is_null());
        Ok(serde_json::from_value(fields.into()).ok())
    }
}

pub async fn send<T: DeserializeOwned>(request: RequestBuilder) -> Result<T> {
    let response = request.send().await?;
    let status = response.status();
    let body = body(response).await?;
    if !status.is_success() {
        let error = anyhow!(
            "{status}: {}",
            pi::text::excerpt(&pi::text::decode(&body), 300)
        );
        let is_refusal = matches!(status, StatusCode::BAD_REQUEST | StatusCode::UNAUTHORIZED);
        return Err(if is_refusal {
            error.context(Refused)
        } else {
            error
        });
    }
    // Serde's message could quote a token.
    serde_json::from_slice(&body)
        .map_err(|_| anyhow!("the authorisation server's answer cannot be read"))
}

async fn body(mut response: Response) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend(chunk);
        ensure!(
            body.len() <= MAX_BODY_BYTES,
            "an answer of the login is longer than 1 MiB"
        );
    }
    Ok(body)
}
