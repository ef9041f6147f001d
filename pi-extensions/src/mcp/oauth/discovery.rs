//! Finding a server's authorisation server: RFC 9728 for the resource, then RFC 8414 or OpenID.

use pi::prelude::*;
use reqwest::Url;
use serde::{Deserialize, Serialize};

use super::http::Http;

/// What is needed to get tokens. Its JSON is that of upstream Pi's `mcp-auth.json`.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Discovery {
    pub authorization_server_url: String,
    pub authorization_server_metadata: Metadata,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource_metadata: Option<Resource>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Resource {
    pub resource: String,
    #[serde(default)]
    authorization_servers: Vec<String>,
    #[serde(default)]
    pub scopes_supported: Vec<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Metadata {
    pub issuer: String,
    pub authorization_endpoint: String,
    pub token_endpoint: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub registration_endpoint: Option<String>,
    #[serde(default)]
    response_types_supported: Vec<String>,
    #[serde(default)]
    pub scopes_supported: Vec<String>,
    #[serde(default)]
    pub token_endpoint_auth_methods_supported: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    code_challenge_methods_supported: Option<Vec<String>>,
}

/// The value of one parameter of a `WWW-Authenticate` header.
pub fn parameter<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    let starts = challenge.match_indices(name).map(|(start, _)| start);
    let mut whole_words = starts.filter(|&start| challenge[..start].ends_with([' ', ',']));
    let value = whole_words.find_map(|start| challenge[start + name.len()..].strip_prefix('='))?;
    match value.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => value.split([' ', ',']).next(),
    }
}

/// `configured` is the address of the authorisation server's metadata, if the user has given it.
pub async fn discover(
    server: &Url,
    challenge: &str,
    configured: Option<&str>,
    http: &Http,
) -> Result<Discovery> {
    let resource = find_resource(server, challenge, http).await?;
    let listed = resource
        .as_ref()
        .and_then(|resource| resource.authorization_servers.first());
    let issuer = match listed {
        Some(listed) => Url::parse(listed).context("it names no valid authorisation server")?,
        None => server.join("/")?,
    };
    let metadata = match configured {
        Some(address) => http
            .get(address)
            .await?
            .context("there is nothing at `authServerMetadataUrl`")?,
        None => match find_metadata(&issuer, http).await? {
            Some(metadata) => metadata,
            None if listed.is_some() => {
                bail!("its authorisation server, {issuer}, has no metadata")
            }
            None => usual_endpoints(&issuer),
        },
    };
    let methods = metadata.code_challenge_methods_supported.as_ref();
    ensure!(
        methods.is_none_or(|methods| methods.iter().any(|method| method == "S256")),
        "its authorisation server does not support PKCE"
    );
    Ok(Discovery {
        authorization_server_url: issuer.into(),
        authorization_server_metadata: metadata,
        resource_metadata: resource,
    })
}

async fn find_resource(server: &Url, challenge: &str, http: &Http) -> Result<Option<Resource>> {
    let root = format!(
        "{}/.well-known/oauth-protected-resource",
        crate::client::origin(server)
    );
    let mut addresses = Vec::from_iter(parameter(challenge, "resource_metadata").map(String::from));
    addresses.push(format!("{root}{}", server.path().trim_end_matches('/')));
    addresses.push(root);
    for address in addresses {
        if let Some(resource) = http.get::<Resource>(&address).await? {
            // A server could otherwise have us fetch, and send to it, a token for another.
            let named = Url::parse(&resource.resource).context("it names no valid resource")?;
            let own_path = format!("{}/", server.path());
            let is_own = named.origin() == server.origin()
                && own_path.starts_with(&format!("{}/", named.path().trim_end_matches('/')));
            ensure!(is_own, "it asks for a token for another server, {named}");
            return Ok(Some(resource));
        }
    }
    Ok(None)
}

async fn find_metadata(issuer: &Url, http: &Http) -> Result<Option<Metadata>> {
    let origin = crate::client::origin(issuer);
    let path = issuer.path().trim_end_matches('/');
    for address in [
        format!("{origin}/.well-known/oauth-authorization-server{path}"),
        format!("{origin}/.well-known/openid-configuration{path}"),
        format!("{origin}{path}/.well-known/openid-configuration"),
    ] {
        if let Some(metadata) = http.get::<Metadata>(&address).await? {
            // Servers with several tenants often give another path, so only the origin is compared.
            let is_own =
                Url::parse(&metadata.issuer).is_ok_and(|named| named.origin() == issuer.origin());
            ensure!(is_own, "{origin} claims to be another authorisation server");
            return Ok(Some(metadata));
        }
    }
    Ok(None)
}

/// The revision 2025-03-26 lets a server without metadata have these.
fn usual_endpoints(root: &Url) -> Metadata {
    Metadata {
        issuer: crate::client::origin(root),
        authorization_endpoint: format!("{root}authorize"),
        token_endpoint: format!("{root}token"),
        registration_endpoint: Some(format!("{root}register")),
        ..Metadata::default()
    }
}
