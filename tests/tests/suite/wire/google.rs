//! Gemini's API. The shapes follow the types of the npm package `@google/genai`.

use pi::message::StopReason;

use super::requests::with_image;
use super::{EXTENSIONS, connect, replies_of};
use crate::prelude::*;

const API: &str = "google-generative-ai";

fn chunk(parts: Value, reason: Option<&str>) -> Value {
    let usage = json!({
        "promptTokenCount": 100,
        "cachedContentTokenCount": 60,
        "candidatesTokenCount": 5,
        "thoughtsTokenCount": 7,
    });
    json!({
        "candidates": [{ "content": { "role": "model", "parts": parts }, "finishReason": reason }],
        "usageMetadata": usage,
    })
}

pub fn signed_call() -> Response {
    let call = json!({
        "functionCall": { "id": "g1", "name": "echo", "args": text("google") },
        "thoughtSignature": "signed-g",
    });
    let thought = |text| chunk(json!([{ "text": text, "thought": true }]), None);
    Response::events([
        thought("hm"),
        thought("m"),
        chunk(json!([call]), Some("STOP")),
    ])
}

pub fn answer() -> Response {
    let pieces =
        [json!([{ "text": "Hel" }]), json!([{ "text": "lo" }])].map(|parts| chunk(parts, None));
    Response::events(pieces.into_iter().chain([chunk(
        json!([{ "text": "", "thoughtSignature": "final" }]),
        Some("STOP"),
    )]))
}

#[pi::test]
async fn a_turn_has_tools_images_thinking_and_its_signatures() -> Result<()> {
    let (test, server) = connect(EXTENSIONS, API).await?;
    server.play([signed_call().split(|| 7), answer(), answer()]);
    assert_eq!(test.prompt(with_image()).await?, "Hello");
    test.prompt("more").await?;

    let request = server.last();
    let body = request.json();
    assert_eq!(
        (&*request.path, &*request.headers["x-goog-api-key"]),
        (
            "/v1/models/m:streamGenerateContent?alt=sse",
            pi_tests::server::KEY
        )
    );
    assert_eq!(
        body["generationConfig"]["thinkingConfig"],
        json!({ "includeThoughts": true, "thinkingLevel": "MEDIUM" })
    );
    assert_eq!(
        body["tools"][0]["functionDeclarations"][0]["parametersJsonSchema"]["required"],
        json!(["text"])
    );
    let call = json!({
        "functionCall": { "name": "echo", "args": text("google"), "id": "g1" },
        "thoughtSignature": "signed-g",
    });
    let expected = json!([
        {
            "role": "user",
            "parts": [{ "text": "look" }, { "inlineData": { "mimeType": "image/png", "data": pictures::dot_base64() } }],
        },
        { "role": "model", "parts": [{ "thought": true, "text": "hmm" }, call] },
        {
            "role": "user",
            "parts": [{ "functionResponse": { "name": "echo", "response": { "output": "google" }, "id": "g1" } }],
        },
        { "role": "model", "parts": [{ "text": "Hello", "thoughtSignature": "final" }] },
        { "role": "user", "parts": [{ "text": "more" }] },
    ]);
    assert_eq!(body["contents"], expected);
    let usage = replies_of(&test)[0].usage;
    assert_eq!([usage.input, usage.cache_read, usage.output], [40, 60, 12]);
    Ok(())
}

#[pi::test]
async fn only_the_first_call_of_a_step_gets_a_stand_in_signature() -> Result<()> {
    let (test, server) = connect(EXTENSIONS, API).await?;
    let call = json!({ "functionCall": { "name": "echo", "args": text("a") } });
    server.play([
        Response::events([chunk(json!([call, call]), Some("STOP"))]),
        signed_call(),
        answer(),
    ]);
    test.prompt("go").await?;
    assert_eq!(
        server
            .last()
            .text
            .matches("skip_thought_signature_validator")
            .count(),
        1
    );
    Ok(())
}

#[pi::test]
async fn endings_are_told_apart() -> Result<()> {
    let (test, server) = connect(EXTENSIONS, API).await?;
    let ending = |reason| Response::events([chunk(json!([{ "text": "Half" }]), reason)]);
    let limited = Response::json(
        429,
        json!({ "error": { "message": "quota", "details": [{ "retryDelay": "0.02s" }] } }),
    );
    server.play([
        limited,
        ending(None),
        ending(Some("MALFORMED_FUNCTION_CALL")),
        ending(Some("MAX_TOKENS")),
    ]);
    test.prompt("go").await?;
    assert_eq!(replies_of(&test)[0].stop_reason, StopReason::Length);
    assert_eq!(
        test.events()
            .iter()
            .find_map(|event| event["delayMs"].as_u64()),
        Some(20)
    );

    server.play([ending(Some("SAFETY"))]);
    assert_has!(error_of(test.prompt("go").await), "SAFETY");
    Ok(())
}
