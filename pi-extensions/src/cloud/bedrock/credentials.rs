//! Finds AWS keys: in the variables, or else through the `aws` tool.

use std::time::{Duration, SystemTime};

use aws_smithy_types::date_time::{DateTime, Format};
use pi::prelude::*;
use pi::provider::Request;
use serde::Deserialize;

use crate::cloud::cli::Query;

/// The variables from which `aws` finds credentials, apart from plain keys.
const PASSED_ON: &[&str] = &[
    "AWS_CONFIG_FILE",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_DEFAULT_REGION",
    "AWS_EC2_METADATA_DISABLED",
    "AWS_PROFILE",
    "AWS_REGION",
    "AWS_ROLE_ARN",
    "AWS_ROLE_SESSION_NAME",
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
];

/// Keys are renewed this long before they expire.
const EXPIRY_MARGIN: Duration = Duration::from_secs(60);

/// How long to keep keys that name no expiry, since other tools may replace them in the profile.
const DEFAULT_LIFETIME: Duration = Duration::from_secs(15 * 60);

/// The output of `aws configure export-credentials`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Keys {
    pub access_key_id: String,
    pub secret_access_key: String,
    pub session_token: Option<String>,
    expiration: Option<String>,
}

impl Keys {
    pub async fn of(request: &Request) -> Result<Self> {
        let keys = match Self::from_variables(request) {
            Some(keys) => keys,
            None => Self::exported(request).await.context(
                "Bedrock needs AWS_BEARER_TOKEN_BEDROCK, AWS keys, or credentials from `aws`",
            )?,
        };
        let secrets = request.context.secrets();
        secrets.add("AWS_SECRET_ACCESS_KEY", &keys.secret_access_key);
        if let Some(token) = &keys.session_token {
            secrets.add("AWS_SESSION_TOKEN", token);
        }
        Ok(keys)
    }

    fn from_variables(request: &Request) -> Option<Self> {
        // A profile that was chosen in `auth.json` outranks keys that the shell happens to have.
        let profile = request.variable("AWS_PROFILE");
        if profile.is_some() && profile != std::env::var("AWS_PROFILE").ok() {
            return None;
        }
        Some(Self {
            access_key_id: request.variable("AWS_ACCESS_KEY_ID")?,
            secret_access_key: request.variable("AWS_SECRET_ACCESS_KEY")?,
            session_token: request.variable("AWS_SESSION_TOKEN"),
            expiration: None,
        })
    }

    async fn exported(request: &Request) -> Result<Self> {
        let arguments = ["configure", "export-credentials", "--format", "process"];
        let json = aws(request, &arguments)
            .output(&request.context, |json| Self::parse(json)?.expiry())
            .await?;
        Self::parse(&json)
    }

    /// The parser's error is dropped, because it may quote a secret.
    fn parse(json: &str) -> Result<Self> {
        serde_json::from_str(json).map_err(|_| anyhow!("`aws` did not print credentials"))
    }

    fn expiry(&self) -> Result<SystemTime> {
        let Some(expiration) = &self.expiration else {
            return Ok(SystemTime::now() + DEFAULT_LIFETIME);
        };
        let time = DateTime::from_str(expiration, Format::DateTimeWithOffset)
            .context("`aws` printed an expiry that is not a time")?;
        let time = SystemTime::try_from(time)?;
        Ok(time.checked_sub(EXPIRY_MARGIN).unwrap_or(time))
    }
}

/// A run of `aws` for the configured profile.
pub fn aws(request: &Request, arguments: &[&str]) -> Query {
    let profile = request
        .variable("AWS_PROFILE")
        .map(|name| format!("--profile={name}"));
    let mut arguments = arguments.to_vec();
    if let Some(option) = &profile {
        arguments.push(option);
    }
    Query::new(request, "aws", &arguments, PASSED_ON)
}
