//! The login itself: registering as a client (RFC 7591), and the user's consent in the browser.

use std::collections::BTreeSet;

use pi::prelude::*;
use reqwest::{Method, Url};

use super::discovery::{self, Discovery};
use super::{Client, Login, Saved, http};
use crate::browser::{self, Callback};
use crate::client;

impl Login {
    pub async fn log_in(&self) -> Result<()> {
        let entry = self.entry()?;
        let challenge = entry["challenge"].as_str().unwrap_or_default();
        let configured = self.options.auth_server_metadata_url.as_deref();
        let discovery = discovery::discover(&self.url, challenge, configured, &self.http).await?;
        let metadata = &discovery.authorization_server_metadata;
        let scope = self.scope(challenge, &entry, &discovery);

        let callback = self.listen().await?;
        let client = match self.configured_client().await? {
            Some(client) => client,
            None => self.register(&discovery, &callback.url, &scope).await?,
        };
        let verifier = browser::random_text()?;
        let mut page = self.http.check(&metadata.authorization_endpoint)?;
        page.query_pairs_mut()
            .append_pair("response_type", "code")
            .append_pair("client_id", &client.client_id)
            .append_pair("redirect_uri", callback.url.as_str())
            .append_pair("state", callback.state.as_deref().unwrap_or_default())
            .append_pair("code_challenge", &browser::challenge(&verifier))
            .append_pair("code_challenge_method", "S256")
            .append_pair("resource", &self.resource(&discovery));
        if !scope.is_empty() {
            page.query_pairs_mut().append_pair("scope", &scope);
        }

        let query = callback.wait(&page, &self.http.ctx).await?;
        ensure!(
            query
                .get("iss")
                .is_none_or(|issuer| *issuer == metadata.issuer),
            "the browser has come back from another authorisation server"
        );
        let grant = vec![
            ("grant_type", "authorization_code"),
            (
                "code",
                query
                    .get("code")
                    .context("the browser has brought no code")?,
            ),
            ("redirect_uri", callback.url.as_str()),
            ("code_verifier", &verifier),
        ];
        let mut tokens = self.request_tokens(grant, &client, &discovery).await?;
        tokens.scope.get_or_insert(scope);
        self.save(&Saved {
            server_url: self.url.to_string(),
            client_information: self.options.client_id.is_none().then_some(client),
            tokens_expire_at: tokens.expiry(),
            tokens,
            discovery: Some(discovery),
        })
    }

    /// What the server asks for now, with what was granted before, so that a login loses nothing.
    fn scope(&self, challenge: &str, entry: &Value, discovery: &Discovery) -> String {
        let mut scopes: BTreeSet<_> = self.options.scope.split_whitespace().collect();
        scopes.extend(
            discovery::parameter(challenge, "scope")
                .unwrap_or_default()
                .split_whitespace(),
        );
        if scopes.is_empty()
            && let Some(resource) = &discovery.resource_metadata
        {
            scopes.extend(resource.scopes_supported.iter().map(String::as_str));
        }
        scopes.extend(
            entry["tokens"]["scope"]
                .as_str()
                .unwrap_or_default()
                .split_whitespace(),
        );
        // Some servers give a refresh token only to those who ask for this.
        let offered = &discovery.authorization_server_metadata.scopes_supported;
        if !scopes.is_empty() && offered.iter().any(|scope| scope == "offline_access") {
            scopes.insert("offline_access");
        }
        Vec::from_iter(scopes).join(" ")
    }

    async fn listen(&self) -> Result<Callback> {
        let written = self
            .options
            .callback_url
            .as_deref()
            .unwrap_or("http://127.0.0.1/callback");
        let wanted = client::parse_url(written).filter(|url| {
            url.scheme() == "http" && matches!(url.host_str(), Some("localhost" | "127.0.0.1"))
        });
        let wanted = wanted
            .context("`oauth.callbackUrl` must begin with http://127.0.0.1 or http://localhost")?;
        let port = wanted.port().or(self.options.callback_port).unwrap_or(0);
        let mut callback = Callback::listen(port, wanted.path()).await?;
        callback.url.set_host(wanted.host_str())?;
        callback.state = Some(browser::random_text()?);
        Ok(callback)
    }

    async fn register(&self, discovery: &Discovery, callback: &Url, scope: &str) -> Result<Client> {
        let metadata = &discovery.authorization_server_metadata;
        let endpoint = metadata.registration_endpoint.as_ref();
        let endpoint =
            endpoint.context("it registers no clients: give its entry an `oauth.clientId`")?;
        let mut description = json!({
            "client_name": self.options.client_name.as_deref().unwrap_or(crate::mcp::CLIENT_NAME),
            "application_type": "native",
            "redirect_uris": [callback.as_str()],
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
        });
        let supported = &metadata.token_endpoint_auth_methods_supported;
        let usable = ["none", "client_secret_basic", "client_secret_post"];
        let method = usable
            .into_iter()
            .find(|method| supported.iter().any(|name| name == method));
        description["token_endpoint_auth_method"] = method.unwrap_or("none").into();
        if !scope.is_empty() {
            description["scope"] = scope.into();
        }
        let request = self.http.request(Method::POST, endpoint)?;
        let request = request
            .header("content-type", "application/json")
            .body(description.to_string());
        http::send(request).await.context("it did not register us")
    }
}
