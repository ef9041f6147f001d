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
    if let Some(key) = &request.api_key {
        headers.insert("x-api-key".into(), key.clone());
    }
    let base_url = request.model.base_url.trim_end_matches('/');
    let path = if base_url.ends_with("/v1") {
        "messages"
    } else {
        "v1/messages"
    };
    let events = http::post(request, path, headers, request::body(request)?).await?;
    stream::read(request, events, reply).await
}
