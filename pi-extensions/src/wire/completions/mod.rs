//! The wire API `openai-completions`: OpenAI's chat completions, and the many servers that imitate
//! them.

mod calls;
mod request;
mod stream;

use pi::message::StopReason;
use pi::prelude::*;
use pi::provider::{Reply, Request, WireApi};

use super::{http, openai};

pi::extension!("openai-completions");

#[pi::provider]
fn api() -> WireApi {
    WireApi::new("openai-completions", ask)
}

async fn ask(request: &Request, reply: &mut Reply) -> Result<StopReason> {
    let headers = openai::headers(request);
    let body = request::body(request)?;
    let events = http::post(request, "chat/completions", headers, body).await?;
    stream::read(request, events, reply).await
}

/// The fields in which servers send reasoning. A thinking block's signature names the one that it
/// came in.
const REASONING_FIELDS: [&str; 2] = ["reasoning_content", "reasoning"];
