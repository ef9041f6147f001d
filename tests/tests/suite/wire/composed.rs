//! Wire APIs that another crate makes from the public pieces.

use futures_util::{StreamExt, TryStreamExt, stream};
use pi::BoxFuture;
use pi::provider::{ProviderError, Request, WireApi};
use pi_extensions::wire::{self, Chunks, Frame, Frames, Framing, Outgoing, Signer};

use super::connect;
use crate::prelude::*;

struct Stamp;

impl Signer for Stamp {
    fn sign<'a>(&'a self, _: &'a Request, sent: &'a mut Outgoing) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            pi::tokio::task::yield_now().await;
            let hooked = &sent.headers["x-hook"];
            let stamp = format!("{} {hooked} {}", sent.url.path(), sent.body.len());
            sent.headers.insert("x-stamp".into(), stamp);
            Ok(())
        })
    }
}

/// Frames that each start with a byte for their length.
struct LengthPrefixed;

impl Framing for LengthPrefixed {
    fn frames(&self, chunks: Chunks) -> Frames {
        let mut pending = Vec::new();
        let batches = chunks.map_ok(move |chunk| {
            pending.extend_from_slice(&chunk);
            let mut frames = Vec::new();
            while let Some(&length) = pending.first()
                && let Some(data) = pending.get(1..=usize::from(length))
            {
                frames.push(Frame::new("", String::from_utf8_lossy(data)));
                pending.drain(..=usize::from(length));
            }
            stream::iter(frames).map(Ok::<_, ProviderError>)
        });
        Box::pin(batches.try_flatten())
    }
}

mod gateway {
    use super::*;

    pi::extension!("gateway");

    #[pi::provider]
    fn api() -> WireApi {
        wire::completions::wire()
            .endpoint(|request| wire::under_base_url(request, &request.model.id))
            .signer(Stamp)
            .framing(LengthPrefixed)
            .into_api("gateway")
    }

    #[pi::on("before_provider_headers")]
    fn add_header(event: &mut BeforeProviderHeaders) {
        event.headers.insert("x-hook".into(), "hooked".into());
    }

    #[pi::on("before_provider_request")]
    fn add_field(event: &mut BeforeProviderRequest) {
        event.payload["user"] = "someone".into();
    }
}

#[pi::test]
async fn a_gateway_reuses_a_codec_and_signs_what_the_hooks_left() -> Result<()> {
    let (test, server) = connect(pi::extensions![gateway], "gateway").await?;
    let mut body = Vec::new();
    for event in [
        replies::delta(json!({ "content": "hello" })),
        replies::finish("stop"),
    ] {
        let json = event.to_string();
        body.push(u8::try_from(json.len())?);
        body.extend(json.bytes());
    }
    server.play([Response::stream(body).split(|| 7)]);
    assert_eq!(test.prompt("hi").await?, "hello");

    let request = server.last();
    assert_eq!(request.json()["user"], "someone");
    let stamp = format!("{} hooked {}", request.path, request.text.len());
    assert_eq!(request.headers["x-stamp"], stamp);
    assert!(request.path.ends_with("/m"));
    assert!(!request.headers.contains_key("authorization"));
    Ok(())
}
