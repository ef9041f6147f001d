//! The wire API `openai-responses`.
//!
//! Nothing is stored on the server, so each request resends all earlier items. What that takes is
//! kept as in upstream Pi's sessions:
//!
//! - A thinking block's signature is the JSON of its reasoning item.
//! - A text block's signature holds its message's id and phase.
//! - A call's id is `CALL_ID|ITEM_ID`.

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
