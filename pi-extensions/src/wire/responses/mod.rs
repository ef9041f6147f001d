//! The wire API `openai-responses`.
//!
//! Nothing is stored on the server, so each item goes back whole. As in upstream Pi's sessions, a
//! reasoning item's JSON is its block's signature, a message's id and phase are its block's
//! signature, and a call's id is `CALL_ID|ITEM_ID`.

mod request;
mod stream;

use pi::message::StopReason;
use pi::prelude::*;
use pi::provider::{Reply, Request, WireApi};

use super::{http, openai};

pi::extension!("openai-responses");

#[pi::provider]
fn api() -> WireApi {
    WireApi::new("openai-responses", ask)
}

async fn ask(request: &Request, reply: &mut Reply) -> Result<StopReason> {
    let headers = openai::headers(request);
    let body = request::body(request)?;
    let events = http::post(request, "responses", headers, body).await?;
    stream::read(request, events, reply).await
}
