//! The wire API `anthropic-messages`.

mod request;
mod stream;

use std::collections::BTreeMap;

use pi::message::StopReason;
use pi::prelude::*;
use pi::provider::{Reply, Request, WireApi};

use super::http;

pi::extension!("anthropic-messages");

#[pi::provider]
fn api() -> WireApi {
    WireApi::new("anthropic-messages", ask)
}

async fn ask(request: &Request, reply: &mut Reply) -> Result<StopReason> {
    let mut headers = BTreeMap::from([("anthropic-version".into(), "2023-06-01".into())]);
    headers.extend(request.api_key.clone().map(|key| ("x-api-key".into(), key)));
    let has_version = request
        .model
        .base_url
        .trim_end_matches('/')
        .ends_with("/v1");
    let path = if has_version {
        "messages"
    } else {
        "v1/messages"
    };
    let events = http::post(request, path, headers, request::body(request)?).await?;
    stream::read(request, events, reply).await
}
