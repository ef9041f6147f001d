//! Azure, Vertex AI and Bedrock, through the binary.

mod addresses;
pub mod aws;

use std::os::unix::fs::PermissionsExt;

use pi_tests::world::{Finished, finish};

use self::aws::{delta, stop};
use crate::prelude::*;

const CLAUDE: &str = "amazon-bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0";
const GEMINI: &str = "google-vertex/gemini-4-argon";
const BEARER: (&str, &str) = ("AWS_BEARER_TOKEN_BEDROCK", "bedrock-key-81c2d7");
const PROJECT: [(&str, &str); 2] = [
    ("GOOGLE_CLOUD_PROJECT", "work"),
    ("GOOGLE_CLOUD_LOCATION", "global"),
];

/// A world in which `provider` is on the test server.
fn world_with(provider: &str) -> World {
    let world = world();
    let models = json!({ "providers": { provider: { "baseUrl": world.server.url } } });
    world.file("../agent/models.json", models.to_string());
    world.file("note.txt", "a note");
    world
}

/// Sends one prompt. Only stand-ins are on the PATH, and the test server is the proxy for HTTPS, so
/// no request can leave the machine.
fn ask(world: &World, model: &str, variables: &[(&str, &str)]) -> Finished {
    let mut command = world.command(&["--model", model, "-p", "hi"]);
    command.env("PATH", world.cwd.join("../bin"));
    command.env("HTTPS_PROXY", &world.server.url);
    finish(command.envs(variables.iter().copied()))
}

/// Installs a program that logs its arguments in `runs`, and then runs `script`.
fn stand_in(world: &World, name: &str, script: &str) {
    let text = format!("#!/bin/sh\necho \"$@\" >> runs\n{script}\n");
    let path = world.file(format!("../bin/{name}"), text);
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
}

fn gemini(part: Value) -> Response {
    let content = json!({ "role": "model", "parts": [part] });
    Response::events([json!({ "candidates": [{ "content": content, "finishReason": "STOP" }] })])
}

fn bedrock_answer() -> Vec<u8> {
    aws::encode(&[delta(0, json!({ "text": "Done." })), stop("end_turn")])
}

fn bedrock_call() -> Response {
    let bytes = aws::encode(&[
        delta(0, json!({ "reasoningContent": { "text": "Hm." } })),
        delta(0, json!({ "reasoningContent": { "signature": "sig" } })),
        delta(
            1,
            json!({ "reasoningContent": { "redactedContent": "YQ==" } }),
        ),
        delta(
            1,
            json!({ "reasoningContent": { "redactedContent": "Yg==" } }),
        ),
        aws::start_call(2, "t1", "read"),
        delta(2, json!({ "toolUse": { "input": "{\"path\":" } })),
        delta(2, json!({ "toolUse": { "input": "\"note.txt\"}" } })),
        stop("tool_use"),
        (
            "metadata",
            json!({ "usage": { "inputTokens": 7, "cacheReadInputTokens": 900 } }),
        ),
    ]);
    Response::stream(bytes).split(|| 7)
}

#[test]
fn azure_takes_its_address_version_and_deployments_from_variables() {
    let world = world();
    let variables = [
        ("AZURE_OPENAI_API_KEY", "azure-key-77"),
        ("AZURE_OPENAI_BASE_URL", &world.server.url),
        ("AZURE_OPENAI_API_VERSION", "preview"),
        (
            "AZURE_OPENAI_DEPLOYMENT_NAME_MAP",
            "gpt-6.2-sol=work, deepseek-v4-pro = deep",
        ),
    ];
    let completed = json!({ "type": "response.completed", "response": { "status": "completed" } });
    let text = json!({ "type": "response.output_text.delta", "delta": "Done." });
    world
        .server
        .play([Response::events([text, completed]), replies::say("Done.")]);

    ask(&world, "azure/gpt-6.2-sol", &variables).ok();
    let request = world.server.last();
    assert_eq!(request.path, "/responses?api-version=preview");
    assert_eq!(request.headers["api-key"], "azure-key-77");
    assert_eq!(request.json()["model"], "work");

    ask(&world, "azure/deepseek-v4-pro", &variables).ok();
    let request = world.server.last();
    assert_eq!(request.path, "/chat/completions");
    assert_eq!(request.json()["model"], "deep");
}

#[test]
fn a_variable_cannot_change_the_domain() {
    let world = world();
    let azure = ("AZURE_OPENAI_API_KEY", "azure-key-77");
    for (model, credential, name) in [
        ("azure/gpt-6.2-sol", azure, "AZURE_OPENAI_RESOURCE_NAME"),
        (GEMINI, PROJECT[0], "GOOGLE_CLOUD_LOCATION"),
        (CLAUDE, BEARER, "AWS_REGION"),
    ] {
        let error = ask(&world, model, &[credential, (name, "other.invalid/")]).failed();
        assert!(error.contains(&format!("{name} may have only")), "{error}");
    }
    assert_eq!(world.server.connection_count(), 0);
}

#[test]
fn vertex_sends_a_key() {
    let world = world_with("google-vertex");
    world.server.play([gemini(json!({ "text": "Done." }))]);
    ask(&world, GEMINI, &[("GOOGLE_CLOUD_API_KEY", "vertex-key-3")]).ok();
    let request = world.server.last();
    let path = "/v1/publishers/google/models/gemini-4-argon:streamGenerateContent?alt=sse";
    assert_eq!(request.path, path);
    assert_eq!(request.headers["x-goog-api-key"], "vertex-key-3");
}

#[test]
fn vertex_asks_gcloud_once_and_keeps_its_token_from_the_model() {
    let world = world_with("google-vertex");
    let error = ask(&world, GEMINI, &PROJECT).failed();
    assert!(error.contains("`gcloud` is not installed"), "{error}");

    let token = "made-up-5d1e90c7ab44f0";
    stand_in(&world, "gcloud", &format!("echo {token}"));
    world.file("note.txt", token);
    let call = json!({ "name": "read", "args": { "path": "note.txt" } });
    world.server.play([
        gemini(json!({ "functionCall": call, "thoughtSignature": "c2ln" })),
        gemini(json!({ "text": "Done." })),
    ]);
    ask(&world, GEMINI, &PROJECT).ok();
    let request = world.server.last();
    assert_eq!(request.headers["authorization"], format!("Bearer {token}"));
    assert!(!request.text.contains(token));
    assert_eq!(
        world.read("runs"),
        "auth application-default print-access-token\n"
    );
}

#[test]
fn bedrock_gets_back_its_thinking_and_calls() {
    let world = world_with("amazon-bedrock");
    world
        .server
        .play([bedrock_call(), Response::stream(bedrock_answer())]);
    assert_eq!(ask(&world, CLAUDE, &[BEARER]).ok().trim(), "Done.");
    let request = world.server.last();
    let path = "/model/us.anthropic.claude-sonnet-4-5-20250929-v1%3A0/converse-stream";
    assert_eq!(request.path, path);
    assert_eq!(
        request.headers["authorization"],
        format!("Bearer {}", BEARER.1)
    );
    let messages = &request.json()["messages"];
    let expected = json!([
        { "reasoningContent": { "reasoningText": { "text": "Hm.", "signature": "sig" } } },
        { "reasoningContent": { "redactedContent": "YWI=" } },
        { "toolUse": { "toolUseId": "t1", "name": "read", "input": { "path": "note.txt" } } },
    ]);
    assert_eq!(messages[1]["content"], expected);
    assert_eq!(messages[2]["content"][0]["toolResult"]["status"], "success");
    assert_eq!(
        messages[2]["content"][1],
        json!({ "cachePoint": { "type": "default" } })
    );
    assert!(
        world
            .read(&world.sessions()[0])
            .contains("\"cacheRead\":900")
    );
}

#[test]
fn bedrock_keeps_exported_keys_until_they_expire() {
    for (expiration, runs) in [
        ("2999-01-01T00:00:00+00:00", 1),
        ("2001-01-01T00:00:00Z", 2),
    ] {
        let world = world_with("amazon-bedrock");
        let secret = "made-up-9f31c07be2d8";
        let keys = json!({
            "AccessKeyId": "ASIAMADEUP",
            "SecretAccessKey": secret,
            "SessionToken": "session-4be1a9c3",
            "Expiration": expiration,
        });
        stand_in(&world, "aws", &format!("echo '{keys}'"));
        world.file("note.txt", secret);
        world
            .server
            .play([bedrock_call(), Response::stream(bedrock_answer())]);
        ask(
            &world,
            CLAUDE,
            &[("AWS_PROFILE", "work"), ("AWS_REGION", "eu-west-1")],
        )
        .ok();
        let request = world.server.last();
        let signature = &request.headers["authorization"];
        assert!(signature.starts_with("AWS4-HMAC-SHA256 Credential=ASIAMADEUP/"));
        assert!(signature.contains("/eu-west-1/bedrock/aws4_request"));
        assert_eq!(request.headers["x-amz-security-token"], "session-4be1a9c3");
        assert!(!request.text.contains(secret));
        let line = "configure export-credentials --format process --profile=work\n";
        assert_eq!(world.read("runs"), line.repeat(runs));
    }
}

#[test]
fn bedrock_retries_only_what_may_pass() {
    let throttled = (
        "throttlingException",
        json!({ "message": "Too many tokens." }),
    );
    let mut flipped = bedrock_answer();
    flipped[40] ^= 1;
    let world = world_with("amazon-bedrock");
    for bytes in [
        aws::encode(&[throttled]),
        flipped,
        bedrock_answer()[..50].to_vec(),
        b"<html>This is not an event stream.</html>".to_vec(),
    ] {
        world
            .server
            .play([Response::stream(bytes), Response::stream(bedrock_answer())]);
        assert_eq!(ask(&world, CLAUDE, &[BEARER]).ok().trim(), "Done.");
    }

    let unknown = json!({ "message": "The provided model identifier is invalid." });
    let blocked = [
        delta(0, json!({ "text": "No." })),
        stop("guardrail_intervened"),
    ];
    for (response, expected) in [
        (Response::json(400, unknown), "model identifier"),
        (Response::stream(aws::encode(&blocked)), "guardrail"),
    ] {
        world.server.forget();
        world.server.play([response]);
        let error = ask(&world, CLAUDE, &[BEARER]).failed();
        assert!(error.contains(expected), "{error}");
        assert_eq!(world.server.requests().len(), 1);
    }
}

#[test]
fn bedrock_compacts_after_an_overflow() {
    let own = json!({ "message": "Input is too long for requested model." });
    let relayed = "The model returned the following errors: prompt is too long: 200049 tokens";
    let in_stream = aws::encode(&[("validationException", own.clone())]);
    for overflow in [
        Response::json(400, own),
        Response::json(400, json!({ "message": relayed })),
        Response::stream(in_stream),
    ] {
        let world = world_with("amazon-bedrock");
        world.settings(json!({ "compaction": { "keepRecentTokens": 1 } }));
        world.server.handle(|_| Response::stream(bedrock_answer()));
        ask(&world, CLAUDE, &[BEARER]).ok();

        world.server.play([overflow]);
        let mut command = world.command(&["--continue", "-p", "again"]);
        assert_eq!(finish(command.envs([BEARER])).ok().trim(), "Done.");
        assert_has!(world.server.last().text, "<summary>");
    }
}

#[test]
fn bedrock_gets_a_tool_with_earlier_calls_even_if_none_is_active() {
    let world = world_with("amazon-bedrock");
    world.server.play([bedrock_call()]);
    world.server.handle(|_| Response::stream(bedrock_answer()));
    ask(&world, CLAUDE, &[BEARER]).ok();
    let mut command = world.command(&["--continue", "--no-tools", "-p", "again"]);
    finish(command.envs([BEARER])).ok();
    let tools = &world.server.last().json()["toolConfig"]["tools"];
    assert_eq!(tools[0]["toolSpec"]["name"], "no_tools");
}

#[test]
fn bad_aws_credentials_are_explained() {
    let world = world_with("amazon-bedrock");
    let profile = [("AWS_PROFILE", "work"), ("AWS_REGION", "eu-west-1")];
    for (script, expected) in [
        (
            "echo The SSO session has expired. >&2; exit 1",
            "SSO session has expired",
        ),
        ("echo '[]'", "did not print credentials"),
    ] {
        stand_in(&world, "aws", script);
        let error = ask(&world, CLAUDE, &profile).failed();
        assert!(error.contains(expected), "{error}");
    }
    let keys = [
        ("AWS_ACCESS_KEY_ID", "AKIAMADEUP"),
        ("AWS_SECRET_ACCESS_KEY", "made-up-9f31c07be2d8"),
        ("AWS_SESSION_TOKEN", "two\nlines"),
    ];
    let error = ask(&world, CLAUDE, &keys).failed();
    assert!(error.contains("cannot sign"), "{error}");
    assert!(world.server.requests().is_empty());
}
