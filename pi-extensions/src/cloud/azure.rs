//! The wire APIs `azure-openai-responses` and `azure-openai-completions`: OpenAI's two APIs, at the
//! address of an Azure resource and under the names of its deployments.

use std::collections::BTreeMap;

use pi::BoxFuture;
use pi::message::StopReason;
use pi::prelude::*;
use pi::provider::{Reply, Request, WireApi};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::variables;
use crate::client;
use crate::wire::completions::ChatCompletions;
use crate::wire::responses::Responses;
use crate::wire::{Codec, Events, KeyHeader, Payload, Prepared, Url, Wire, join_url};

pi::extension!("azure");

const AZURE_DOMAINS: [&str; 3] = [
    ".openai.azure.com",
    ".cognitiveservices.azure.com",
    ".ai.azure.com",
];

#[pi::provider]
fn responses_api() -> WireApi {
    responses().into_api("azure-openai-responses")
}

#[pi::provider]
fn completions_api() -> WireApi {
    completions().into_api("azure-openai-completions")
}

/// Posts to the resource's `responses`, with the key in `api-key`.
pub fn responses() -> Wire {
    Wire::new(Deployed(Responses))
        .signer(KeyHeader::named("api-key"))
        .endpoint(responses_url)
}

/// Posts to the resource's `chat/completions`, with the key as a bearer token.
pub fn completions() -> Wire {
    Wire::new(Deployed(ChatCompletions))
        .endpoint(|request| Ok(join_url(base_url(request)?, "chat/completions")))
}

fn responses_url(request: &Request) -> Result<Url> {
    let mut url = join_url(base_url(request)?, "responses");
    if !url.query_pairs().any(|(name, _)| name == "api-version") {
        let version = request.variable("AZURE_OPENAI_API_VERSION");
        let version = version.as_deref().unwrap_or("v1");
        url.query_pairs_mut().append_pair("api-version", version);
    }
    Ok(url)
}

fn base_url(request: &Request) -> Result<Url> {
    let address = if !request.model.base_url.is_empty() {
        request.model.base_url.clone()
    } else if let Some(address) = request.variable("AZURE_OPENAI_BASE_URL") {
        address
    } else if let Some(name) = variables::host_label(request, "AZURE_OPENAI_RESOURCE_NAME")? {
        format!("https://{name}.openai.azure.com")
    } else {
        bail!("Azure needs an address: set AZURE_OPENAI_BASE_URL or AZURE_OPENAI_RESOURCE_NAME");
    };
    let url = client::parse_url(&address)
        .context("Azure's base URL must start with http:// or https://")?;
    Ok(normalize(url))
}

/// Azure's portal shows a resource's address in several forms, and only one is the API's root.
fn normalize(mut url: Url) -> Url {
    let host = url.host_str().unwrap_or_default();
    let is_azure = AZURE_DOMAINS.iter().any(|domain| host.ends_with(domain));
    let path = url.path().trim_end_matches('/');
    if is_azure && matches!(path, "" | "/openai" | "/openai/v1/responses") {
        url.set_path("/openai/v1");
        url.set_query(None);
    }
    url
}

/// The model's entry in a list such as `gpt-5=work,gpt-5-mini=cheap`. The last one holds.
fn deployment(request: &Request) -> Option<String> {
    let map = request.variable("AZURE_OPENAI_DEPLOYMENT_NAME_MAP")?;
    for entry in map.rsplit(',') {
        if let Some((model, name)) = entry.split_once('=')
            && model.trim() == request.model.id
            && !name.trim().is_empty()
        {
            return Some(name.trim().into());
        }
    }
    None
}

/// A codec whose body names the model's deployment in place of its id.
struct Deployed<C>(C);

/// The fields of a body, whose values are not parsed.
#[derive(Serialize, Deserialize)]
struct Fields<'a>(#[serde(borrow)] BTreeMap<String, &'a RawValue>);

impl<C: Codec> Codec for Deployed<C> {
    fn encode(&self, prepared: &Prepared) -> Result<Payload> {
        let mut payload = self.0.encode(prepared)?;
        if let Some(name) = deployment(prepared.request) {
            let name = to_raw_value(&name)?;
            let mut fields: Fields = serde_json::from_slice(&payload.body)?;
            fields.0.insert("model".into(), &name);
            payload.body = serde_json::to_vec(&fields)?;
        }
        Ok(payload)
    }

    fn decode<'a>(
        &'a self,
        prepared: &'a Prepared<'a>,
        events: Events<'a>,
        reply: &'a mut Reply,
    ) -> BoxFuture<'a, Result<StopReason>> {
        self.0.decode(prepared, events, reply)
    }
}
