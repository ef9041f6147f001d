//! The wire API `google-generative-ai`: Gemini's `streamGenerateContent`. The server caches
//! repeated prefixes itself.

mod request;
mod stream;

use std::collections::BTreeMap;

use pi::message::StopReason;
use pi::prelude::*;
use pi::provider::{Reply, Request, WireApi};

use super::http;

pi::extension!("google-generative-ai");

#[pi::provider]
fn api() -> WireApi {
    WireApi::new("google-generative-ai", ask)
}

async fn ask(request: &Request, reply: &mut Reply) -> Result<StopReason> {
    let mut headers = BTreeMap::new();
    if let Some(key) = &request.api_key {
        headers.insert("x-goog-api-key".into(), key.clone());
    }
    let model = request.model.id.trim_start_matches("models/");
    let path = format!("models/{model}:streamGenerateContent?alt=sse");
    let events = http::post(request, &path, headers, request::body(request)?).await?;
    stream::read(request, events, reply).await
}
