//! The wire API `google-vertex`: Gemini's API on Vertex AI, with an API key or a token from
//! `gcloud`.

use std::time::{Duration, SystemTime};

use pi::BoxFuture;
use pi::prelude::*;
use pi::provider::{Request, WireApi};

use super::cli::Query;
use super::variables;
use crate::wire::google::GenerateContent;
use crate::wire::{Headers, Outgoing, Signer, Url, Wire, join_url, under_base_url};

pi::extension!("vertex");

const GLOBAL_HOST: &str = "aiplatform.googleapis.com";

/// `gcloud` does not say when a token expires, and on Google's machines it may hand out one that
/// has only a few minutes left.
const TOKEN_LIFETIME: Duration = Duration::from_secs(3 * 60);

#[pi::provider]
fn api() -> WireApi {
    wire().into_api("google-vertex")
}

/// Posts to the model's `streamGenerateContent` in the configured project and location.
pub fn wire() -> Wire {
    Wire::new(GenerateContent).signer(KeyOrToken).endpoint(url)
}

/// The key, unless it is one of upstream Pi's placeholders for cloud credentials.
fn api_key(request: &Request) -> Option<&str> {
    let key = request.api_key.as_deref()?.trim();
    let is_bracketed = key.starts_with('<') && key.ends_with('>');
    if key.is_empty() || is_bracketed || key == "gcp-vertex-credentials" {
        return None;
    }
    Some(key)
}

fn url(request: &Request) -> Result<Url> {
    let model = model_path(&request.model.id);
    let method = format!("{model}:streamGenerateContent?alt=sse");
    let base_url = &request.model.base_url;
    if !base_url.is_empty() {
        // The first three pieces of `https://host/…` are the scheme, an empty one and the host.
        let mut path_segments = base_url.split(['/', '?']).skip(3);
        if path_segments.any(is_api_version) {
            return under_base_url(request, &method);
        }
        return under_base_url(request, &format!("v1/{method}"));
    }
    if api_key(request).is_some() {
        let root = Url::parse(&format!("https://{GLOBAL_HOST}/v1"))?;
        return Ok(join_url(root, &method));
    }

    let location = variables::host_label(request, "GOOGLE_CLOUD_LOCATION")?
        .context("Vertex AI needs a location: set GOOGLE_CLOUD_LOCATION")?;
    let mut root = Url::parse(&format!("https://{}/v1", host(&location)))?;
    if !model.starts_with("projects/") {
        let project = request
            .variable("GOOGLE_CLOUD_PROJECT")
            .or_else(|| request.variable("GCLOUD_PROJECT"))
            .context("Vertex AI needs a project: set GOOGLE_CLOUD_PROJECT")?;
        root.path_segments_mut()
            .map_err(|()| anyhow!("the address of Vertex AI has no path"))?
            .extend(["projects", &project, "locations", &location]);
    }
    Ok(join_url(root, &method))
}

fn host(location: &str) -> String {
    match location {
        "global" => GLOBAL_HOST.into(),
        "us" | "eu" => format!("aiplatform.{location}.rep.googleapis.com"),
        _ => format!("{location}-{GLOBAL_HOST}"),
    }
}

fn model_path(id: &str) -> String {
    match id.split_once('/') {
        Some(("publishers" | "projects" | "models", _)) => id.into(),
        Some((publisher, name)) => format!("publishers/{publisher}/models/{name}"),
        None => format!("publishers/google/models/{id}"),
    }
}

/// Whether a segment of a path is like `v1` or `v1beta1`.
fn is_api_version(segment: &str) -> bool {
    let Some(version) = segment.strip_prefix('v') else {
        return false;
    };
    let (major, beta) = version.split_once("beta").unwrap_or((version, ""));
    major.parse::<u32>().is_ok() && beta.bytes().all(|byte| byte.is_ascii_digit())
}

struct KeyOrToken;

impl Signer for KeyOrToken {
    fn key_headers(&self, request: &Request) -> Headers {
        let mut headers = Headers::new();
        if let Some(key) = api_key(request) {
            headers.insert("x-goog-api-key".into(), key.into());
        } else if let Some(project) = request.variable("GOOGLE_CLOUD_QUOTA_PROJECT") {
            headers.insert("x-goog-user-project".into(), project);
        }
        headers
    }

    fn sign<'a>(
        &'a self,
        request: &'a Request,
        outgoing: &'a mut Outgoing,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let headers = &mut outgoing.headers;
            if api_key(request).is_none() && !headers.contains_key("authorization") {
                let token = access_token(request)
                    .await
                    .context("Vertex AI needs GOOGLE_CLOUD_API_KEY, or a token from `gcloud`")?;
                headers.insert("authorization".into(), format!("Bearer {token}"));
            }
            Ok(())
        })
    }
}

async fn access_token(request: &Request) -> Result<String> {
    let arguments = ["auth", "application-default", "print-access-token"];
    let passed_on = ["GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_CONFIG"];
    let expiry_of = |token: &str| {
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            bail!("`gcloud` did not print a token");
        }
        Ok(SystemTime::now() + TOKEN_LIFETIME)
    };
    let query = Query::new(request, "gcloud", &arguments, &passed_on);
    let token = query.output(&request.context, expiry_of).await?;
    request.context.secrets().add("GOOGLE_ACCESS_TOKEN", &token);
    Ok(token)
}
