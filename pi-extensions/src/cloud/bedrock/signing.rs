//! AWS Signature Version 4.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{self, PayloadChecksumKind, SignableBody, SignableRequest};
use aws_sigv4::sign::v4::SigningParams;
use pi::BoxFuture;
use pi::prelude::*;
use pi::provider::Request;

use super::credentials::Keys;
use crate::wire::{Outgoing, Signer};

/// The headers that a signature brings. Configured ones of these names would spoil it.
const OWN_HEADERS: [&str; 4] = [
    "authorization",
    "x-amz-content-sha256",
    "x-amz-date",
    "x-amz-security-token",
];

/// Signs with the AWS keys in the variables, or else with those that the `aws` tool exports.
pub struct SigV4 {
    service: String,
    region: String,
}

impl SigV4 {
    /// A signer for a service, such as `bedrock`, in a region.
    pub fn new(service: impl Into<String>, region: impl Into<String>) -> Self {
        Self {
            service: service.into(),
            region: region.into(),
        }
    }

    fn add_signature(&self, keys: Keys, outgoing: &mut Outgoing) -> Result<()> {
        for name in OWN_HEADERS {
            outgoing.headers.remove(name);
        }
        let credentials = Credentials::new(
            keys.access_key_id,
            keys.secret_access_key,
            keys.session_token,
            None,
            "pi",
        );
        let identity = credentials.into();
        let mut settings = http_request::SigningSettings::default();
        settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
        let parameters = SigningParams::builder()
            .identity(&identity)
            .name(&self.service)
            .region(&self.region)
            .time(SystemTime::now())
            .settings(settings)
            .build()?;
        let headers = outgoing.headers.iter();
        let signable = SignableRequest::new(
            "POST",
            outgoing.url.as_str(),
            headers.map(|(name, value)| (name.as_str(), value.as_str())),
            SignableBody::Bytes(&outgoing.body),
        )?;
        let (signed, _) = http_request::sign(signable, &parameters.into())?.into_parts();
        for (name, value) in signed.headers() {
            outgoing.headers.insert(name.into(), value.into());
        }
        Ok(())
    }
}

impl Signer for SigV4 {
    fn sign<'a>(
        &'a self,
        request: &'a Request,
        outgoing: &'a mut Outgoing,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let keys = Keys::of(request).await?;
            self.add_signature(keys, outgoing)
                .context("cannot sign the request with the AWS keys")
        })
    }
}

/// Sends no credentials, for a gateway that adds its own.
pub struct Unsigned;

impl Signer for Unsigned {}
