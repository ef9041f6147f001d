//! Each rule of the test server refuses a request that breaks it.

use pi_tests::server::Request;
use pi_tests::strict::Api::{self, Anthropic, Completions, Google, Responses};
use pi_tests::strict::{Rule, Vendor};

use crate::prelude::*;

fn request(body: &Value) -> Request {
    Request {
        path: "/m".into(),
        headers: Default::default(),
        text: body.to_string(),
    }
}

/// A good request with a prompt, a call and its result.
fn good(api: Api) -> Value {
    let schema = json!({ "type": "object", "properties": {} });
    let prompt = json!({ "role": "user", "content": "Go." });
    match api {
        Anthropic => {
            let thinking = json!({ "type": "thinking", "thinking": "Hmm.", "signature": "s" });
            let call = json!({ "type": "tool_use", "id": "a", "name": "t", "input": {} });
            let result = json!({ "type": "tool_result", "tool_use_id": "a", "content": "Ok." });
            json!({
                "model": "m",
                "max_tokens": 2000,
                "tools": [{ "name": "t", "input_schema": schema }],
                "messages": [
                    prompt,
                    { "role": "assistant", "content": [thinking, call] },
                    { "role": "user", "content": [result] },
                ],
            })
        }
        Completions => {
            let function = json!({ "name": "t", "arguments": "{}" });
            let call = json!({ "type": "function", "id": "a", "function": function });
            let declared = json!({ "name": "t", "parameters": schema });
            json!({
                "model": "m",
                "tools": [{ "type": "function", "function": declared }],
                "messages": [
                    prompt,
                    { "role": "assistant", "tool_calls": [call] },
                    { "role": "tool", "tool_call_id": "a", "content": "Ok." },
                ],
            })
        }
        Responses => {
            let mut call = json!({ "type": "function_call", "id": "fc_1", "call_id": "a" });
            call["name"] = "t".into();
            call["arguments"] = "{}".into();
            json!({
                "model": "m",
                "tools": [{ "type": "function", "name": "t", "parameters": schema }],
                "input": [
                    prompt,
                    { "type": "reasoning", "id": "rs_1", "summary": [] },
                    call,
                    { "type": "function_call_output", "call_id": "a", "output": "Ok." },
                ],
            })
        }
        Google => {
            let call = json!({ "functionCall": { "name": "t" }, "thoughtSignature": "s" });
            let result = json!({ "name": "t", "response": { "output": "Ok." } });
            json!({
                "tools": [{ "functionDeclarations": [{ "name": "t" }] }],
                "contents": [
                    { "role": "user", "parts": [{ "text": "Go." }] },
                    { "role": "model", "parts": [call] },
                    { "role": "user", "parts": [{ "functionResponse": result }] },
                ],
            })
        }
        Api::Bedrock => unreachable!("Bedrock has its own tests"),
    }
}

/// A vendor that has sent the reply in the good request.
fn vendor(api: Api) -> Vendor {
    let mut body = good(api);
    let done = |item: &Value| json!({ "type": "response.output_item.done", "item": item });
    let events = match api {
        Anthropic => vec![json!({ "index": 0, "delta": { "signature": "s" } })],
        Completions => vec![],
        Responses => vec![done(&body["input"][1]), done(&body["input"][2])],
        Google => vec![json!({ "candidates": [{ "content": body["contents"][1] }] })],
        Api::Bedrock => unreachable!("Bedrock has its own tests"),
    };
    body["messages"] = json!([body["messages"][0]]);
    let mut vendor = Vendor::default();
    let stream: String = events
        .iter()
        .map(|event| format!("data: {event}\n\n"))
        .collect();
    vendor.sign(api, &request(&body), stream.as_bytes());
    vendor
}

/// The rules that the good request breaks with `value` at `path`, whose steps have dots between.
fn broken(api: Api, path: &str, value: Value) -> Vec<Rule> {
    let mut body = good(api);
    let mut place = &mut body;
    for step in path.split('.') {
        place = match step.parse::<usize>() {
            Ok(index) => &mut place[index],
            Err(_) => &mut place[step],
        };
    }
    *place = value;
    let refusals = vendor(api).check(api, &request(&body));
    refusals.iter().map(|refusal| refusal.rule).collect()
}

#[track_caller]
fn refuses(api: Api, rule: Rule, path: &str, value: Value) {
    let rules = broken(api, path, value);
    assert!(rules.contains(&rule), "{rule:?} is not in {rules:?}");
}

fn image(mime_type: &str, data: &str) -> Value {
    let source = json!({ "type": "base64", "media_type": mime_type, "data": data });
    json!([{ "type": "image", "source": source }])
}

#[test]
fn a_good_request_passes_and_an_unknown_field_does_not() {
    for api in [Anthropic, Completions, Responses, Google] {
        let refusals = vendor(api).check(api, &request(&good(api)));
        assert!(refusals.is_empty(), "{api:?}: {refusals:?}");
        refuses(api, Rule::Types, "unknown", json!(1));
    }
}

#[test]
fn anthropic_refuses_bad_messages() {
    let check = |rule, path: &str, value| refuses(Anthropic, rule, path, value);
    check(Rule::CallResult, "messages.2.content", json!("Hello."));
    check(Rule::CallId, "messages.1.content.1.id", json!("a|b"));
    check(
        Rule::Signature,
        "messages.1.content.0.signature",
        json!("x"),
    );
    check(Rule::Blank, "messages.2.content.0.content", json!("\r\n"));
    let dot = pictures::dot_base64();
    check(Rule::Image, "messages.0.content", image("image/jpeg", &dot));
    check(Rule::Image, "messages.0.content", image("image/bmp", &dot));
    check(
        Rule::Image,
        "messages.0.content",
        image("image/png", &"A".repeat(6 << 20)),
    );
    let mut result = json!({ "type": "tool_result", "tool_use_id": "a", "is_error": true });
    result["content"] = image("image/png", &dot);
    check(Rule::ErrorImage, "messages.2.content.0", result);
    let marked = json!({ "type": "text", "text": "a", "cache_control": { "type": "ephemeral" } });
    check(Rule::CacheMarks, "system", json!(vec![marked; 5]));
    check(
        Rule::ThinkingBudget,
        "thinking",
        json!({ "type": "enabled", "budget_tokens": 2000 }),
    );
}

#[test]
fn anthropic_refuses_bad_tools() {
    let check = |rule, path: &str, value| {
        refuses(Anthropic, rule, &format!("tools.0.{path}"), value);
    };
    check(Rule::ToolName, "name", json!("a b"));
    check(Rule::SchemaRoot, "input_schema.anyOf", json!([]));
    check(
        Rule::PropertyName,
        "input_schema.properties.$filter",
        json!({}),
    );
    check(
        Rule::SchemaArray,
        "input_schema.properties.a.items",
        json!([{}]),
    );
    check(
        Rule::SchemaReference,
        "input_schema.properties.a.$ref",
        json!("#/$defs/a"),
    );
}

#[test]
fn anthropic_binds_thinking_to_all_but_cache_marks() {
    refuses(Anthropic, Rule::ThinkingBinding, "system", json!("Other."));
    refuses(Anthropic, Rule::ThinkingBinding, "tools", json!([]));
    refuses(
        Anthropic,
        Rule::ThinkingBinding,
        "messages.0.content",
        json!("Other."),
    );
    assert_eq!(
        broken(Anthropic, "tools.0.cache_control.type", json!("ephemeral")),
        []
    );

    let mut body = good(Anthropic);
    body["system"] = "Other.".into();
    let binding = json!({ "prefix_mismatch_behavior": "drop_block" });
    body["thinking"] = json!({ "type": "adaptive", "block_binding": binding });
    let mut request = request(&body);
    let vendor = vendor(Anthropic);
    assert_eq!(vendor.check(Anthropic, &request)[0].rule, Rule::BetaHeader);
    let beta = "thinking-binding-controls-2026-08-01";
    request.headers.insert("anthropic-beta".into(), beta.into());
    assert!(vendor.check(Anthropic, &request).is_empty());
}

#[test]
fn chat_completions_refuse() {
    let check = |rule, path: &str, value| refuses(Completions, rule, path, value);
    check(Rule::CallResult, "messages.2.tool_call_id", json!("b"));
    check(
        Rule::CallId,
        "messages.1.tool_calls.0.id",
        json!("a".repeat(41)),
    );
    check(Rule::CallId, "model", json!("mistral-medium"));
    check(Rule::Blank, "messages.2.content", json!(" "));
    check(Rule::ToolCount, "tools", json!(vec![json!({}); 129]));
    check(
        Rule::SchemaArray,
        "tools.0.function.parameters.properties.a.type",
        json!("array"),
    );
    check(Rule::CacheKey, "prompt_cache_key", json!("k".repeat(65)));
}

#[test]
fn responses_refuse() {
    let check = |rule, path: &str, value| refuses(Responses, rule, path, value);
    let prompt = json!({ "role": "user", "content": "Go." });
    check(Rule::Types, "input.2.unknown", json!(1));
    check(Rule::CallResult, "input.3", prompt.clone());
    check(Rule::ReasoningItem, "input.1", prompt.clone());
    check(Rule::ReasoningItem, "input.2", prompt);
    check(Rule::ItemId, "input.2.id", json!("toolu_1"));
    check(Rule::Blank, "input.3.output", json!(""));
    check(Rule::OutputLimit, "max_output_tokens", json!(15));
}

#[test]
fn gemini_refuses() {
    let check = |rule, path: &str, value| refuses(Google, rule, path, value);
    check(
        Rule::CallResult,
        "contents.2.parts.0",
        json!({ "text": "Go." }),
    );
    check(
        Rule::Signature,
        "contents.1.parts.0.thoughtSignature",
        json!("x"),
    );
    let unsigned = json!({ "functionCall": { "name": "t" } });
    check(Rule::ThoughtSignature, "contents.1.parts.0", unsigned);
    check(Rule::Blank, "contents.0.parts.0.text", json!(""));
    check(
        Rule::ToolName,
        "tools.0.functionDeclarations.0.name",
        json!("1st"),
    );
    check(
        Rule::Types,
        "tools.0.functionDeclarations.0.parameters.$ref",
        json!("#"),
    );
    let both = json!({ "thinkingBudget": 1, "thinkingLevel": "LOW" });
    check(
        Rule::ThinkingBudget,
        "generationConfig.thinkingConfig",
        both,
    );
}

#[test]
#[should_panic(expected = "the server refused a request by rule Types")]
fn a_refusal_fails_the_test_that_caused_it() {
    use std::io::{Read, Write};

    let server = Server::start();
    let address = server.url.trim_start_matches("http://");
    let mut connection = std::net::TcpStream::connect(address).unwrap();
    connection
        .write_all(b"POST /v1/messages HTTP/1.1\r\ncontent-length: 2\r\n\r\n{}")
        .unwrap();
    let mut status = [0; 12];
    connection.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 400");
}
