//! Picks the region and the URL of a request.

use std::time::{Duration, SystemTime};

use pi::prelude::*;
use pi::provider::Request;

use super::credentials;
use crate::cloud::variables;
use crate::wire::{Url, join_url, under_base_url};

const DEFAULT_REGION: &str = "us-east-1";

/// The base URLs of the built-in models. They give way to a configured region, and no others do.
const BUILT_IN_URLS: [&str; 3] = [
    "",
    "https://bedrock-runtime.us-east-1.amazonaws.com",
    "https://bedrock-runtime.eu-central-1.amazonaws.com",
];

const PROFILE_REGION_LIFETIME: Duration = Duration::from_secs(60 * 60);

pub struct Endpoint {
    pub url: Url,
    pub region: String,
}

impl Endpoint {
    pub async fn of(request: &Request) -> Result<Self> {
        let path = format!("model/{}/converse-stream", escape(&request.model.id));
        let base_url = request.model.base_url.as_str();
        if !BUILT_IN_URLS.contains(&base_url) {
            let url = under_base_url(request, &path)?;
            // AWS takes only a signature for the region of the host.
            let region = match region_of_url(base_url) {
                Some(region) => region,
                None => region(request).await?,
            };
            return Ok(Self { url, region });
        }
        let region = region(request).await?;
        let domain = if region.starts_with("cn-") {
            "amazonaws.com.cn"
        } else {
            "amazonaws.com"
        };
        let root = Url::parse(&format!("https://bedrock-runtime.{region}.{domain}"))?;
        let url = join_url(root, &path);
        Ok(Self { url, region })
    }
}

/// The region that the model's ARN or a variable names.
pub fn configured_region(request: &Request) -> Result<Option<String>> {
    let parts: Vec<_> = request.model.id.split(':').collect();
    if let ["arn", _partition, "bedrock", region, ..] = parts[..]
        && !region.is_empty()
    {
        variables::check_host_label(region, "the region in the model's ARN")?;
        return Ok(Some(region.into()));
    }
    match variables::host_label(request, "AWS_REGION")? {
        Some(region) => Ok(Some(region)),
        None => variables::host_label(request, "AWS_DEFAULT_REGION"),
    }
}

async fn region(request: &Request) -> Result<String> {
    if let Some(region) = configured_region(request)? {
        return Ok(region);
    }
    if request.variable("AWS_PROFILE").is_some() {
        let expiry_of = |region: &str| {
            variables::check_host_label(region, "the profile's region")?;
            Ok(SystemTime::now() + PROFILE_REGION_LIFETIME)
        };
        return credentials::aws(request, &["configure", "get", "region"])
            .output(&request.context, expiry_of)
            .await
            .context("cannot get the region of the AWS profile, so set AWS_REGION");
    }
    Ok(region_of_url(&request.model.base_url).unwrap_or(DEFAULT_REGION.into()))
}

fn region_of_url(url: &str) -> Option<String> {
    let url = Url::parse(url).ok()?;
    let labels: Vec<_> = url.host_str()?.split('.').collect();
    match labels[..] {
        [
            "bedrock-runtime" | "bedrock-runtime-fips",
            region,
            "amazonaws",
            "com",
            ..,
        ] => Some(region.into()),
        _ => None,
    }
}

/// Makes one segment of a path from a model's id, which may be an ARN with `:` and `/`.
fn escape(id: &str) -> String {
    let mut escaped = String::new();
    for byte in id.bytes() {
        if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
            escaped.push(byte.into());
        } else {
            escaped += &format!("%{byte:02X}");
        }
    }
    escaped
}
