//! What single vendors demand, and what only they send.

use std::io::{Read, Write};
use std::net::TcpListener;

use pi::message::Block;
use pi::provider::{ErrorKind, ProviderError};
use pi_tests::replies::{delta, finish};

use super::{CAPTURED, EXTENSIONS, capture, chat_completions, connect, connect_with, replies_of};
use crate::prelude::*;

const COMPLETIONS: &str = "openai-completions";
const ANTHROPIC: &str = "anthropic-messages";

async fn with_compat(api: &str, compat: Value) -> Result<(Test, Server)> {
    connect_with(EXTENSIONS, api, json!({ "compat": compat }), json!({})).await
}

fn anthropic_text() -> Response {
    Response::stream(capture("messages-text.sse"))
}

fn anthropic_call(name: &str, input: Value) -> Response {
    let block = json!({ "type": "tool_use", "id": "toolu_1", "name": name, "input": input });
    Response::events([
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "message_delta", "delta": { "stop_reason": "tool_use" } }),
    ])
}

/// Adds a tool `foreign` that answers with its arguments.
fn add_foreign_tool(test: &Test, schema: Value) -> Result<()> {
    let run = |arguments: Value, _| async move { Ok(ToolOutput::text(arguments.to_string())) };
    let ctx = test.context();
    ctx.add_tool(pi::Tool::with_schema("foreign", "", schema, run))?;
    ctx.set_active_tools(["foreign"])
}

#[pi::test]
async fn anthropic_may_drop_thinking_whose_prefix_has_changed() -> Result<()> {
    let changes = json!({
        "compat": { "supportsMidConvoEffort": true, "anOptionOfTheFuture": [1] },
        "headers": { "anthropic-beta": "own" },
    });
    let (test, server) = connect_with(EXTENSIONS, ANTHROPIC, changes, json!({})).await?;
    server.play([anthropic_text()]);
    test.prompt("go").await?;
    let request = server.last();
    let binding = json!({ "prefix_mismatch_behavior": "drop_block" });
    assert_eq!(request.json()["thinking"]["block_binding"], binding);
    assert_eq!(
        request.headers["anthropic-beta"],
        "own,thinking-binding-controls-2026-08-01"
    );
    Ok(())
}

#[pi::test]
async fn the_image_of_an_error_follows_anthropics_results() -> Result<()> {
    let (test, server) = connect(EXTENSIONS, ANTHROPIC).await?;
    let look = pi::Tool::new("look", "", |(): (), _| async {
        let mut output = ToolOutput::new([Content::image(&pictures::dot()).unwrap()]);
        output.is_error = true;
        Ok(output)
    });
    test.context().add_tool(look)?;
    server.play([anthropic_call("look", json!({})), anthropic_text()]);
    test.prompt("go").await?;
    let content = &server.last().json()["messages"][2]["content"];
    assert_eq!(content[0]["is_error"], true);
    assert_lacks!(content[0].to_string(), "image");
    assert_eq!(content[2]["type"], "image");
    Ok(())
}

#[pi::test]
async fn a_union_at_a_schemas_root_becomes_one_object() -> Result<()> {
    let by = |name: &str| {
        let properties = json!({ "kind": { "const": name }, name: { "type": "string" } });
        json!({ "properties": properties, "required": ["kind", name] })
    };
    for keyword in ["anyOf", "oneOf", "allOf"] {
        let (test, server) = connect(EXTENSIONS, ANTHROPIC).await?;
        let members = json!([by("id"), { "$ref": "#/$defs/url" }]);
        let schema = json!({ "type": "object", keyword: members, "$defs": { "url": by("url") } });
        add_foreign_tool(&test, schema)?;
        server.play([anthropic_text()]);
        test.prompt("go").await?;
        let sent = &server.last().json()["tools"][0]["input_schema"];
        assert_eq!(sent.get(keyword), None);
        assert_eq!(sent["properties"]["url"]["type"], "string");
        if keyword == "allOf" {
            assert_eq!(sent["required"], json!(["kind", "id", "url"]));
        } else {
            assert_eq!(sent["required"], json!(["kind"]));
            assert_eq!(sent["properties"]["kind"]["anyOf"][1]["const"], "url");
        }
    }
    Ok(())
}

#[pi::test]
async fn a_refused_property_name_has_an_alias_on_the_wire_only() -> Result<()> {
    let (test, server) = connect(EXTENSIONS, ANTHROPIC).await?;
    let properties = json!({ "$filter": { "type": "string" } });
    let schema = json!({ "type": "object", "properties": properties, "required": ["$filter"] });
    add_foreign_tool(&test, schema)?;
    server.play([anthropic_text()]);
    test.prompt("look").await?;
    let sent = &server.last().json()["tools"][0]["input_schema"];
    let alias = sent["required"][0].as_str().unwrap();
    assert!(alias.starts_with("filter_"));
    assert_eq!(sent["properties"][alias]["type"], "string");

    server.play([
        anthropic_call("foreign", json!({ alias: "x" })),
        anthropic_text(),
    ]);
    test.prompt("call").await?;
    assert_eq!(test.tool_results(), [r#"{"$filter":"x"}"#]);
    let returned = &server.last().json()["messages"][3]["content"][0];
    assert_eq!(returned["input"], json!({ alias: "x" }));
    Ok(())
}

#[pi::test]
async fn tools_beyond_the_limit_are_left_out_and_named_once() -> Result<()> {
    let (test, server) = with_compat(COMPLETIONS, json!({ "maxTools": 1 })).await?;
    add_foreign_tool(&test, json!({ "type": "object" }))?;
    test.context().set_active_tools(["echo", "foreign"])?;
    server.play([replies::say("1"), replies::say("2")]);
    test.prompt("one").await?;
    test.prompt("two").await?;
    assert_eq!(server.last().json()["tools"].as_array().unwrap().len(), 1);
    assert_eq!(test.notices().len(), 1);
    assert_has!(test.notices()[0], "left out: foreign");
    Ok(())
}

#[pi::test]
async fn a_blank_result_is_not_sent_blank() -> Result<()> {
    let (test, server) = chat_completions().await?;
    server.play([replies::call("echo", text("\r\n")), replies::say("ok")]);
    test.prompt("go").await?;
    let ctx = test.context();
    let mut answers = vec![("google-generative-ai", super::google::answer())];
    for (api, name) in CAPTURED {
        answers.push((api, Response::stream(capture(&format!("{name}-text.sse")))));
    }
    for (api, answer) in answers {
        let provider = Provider::new(api).api(api).base_url(&server.url);
        ctx.add_provider(provider.model(Model::new("m")))?;
        ctx.set_model(ctx.models().find(api, "m").unwrap()).await?;
        server.play([answer]);
        test.prompt("again").await?;
        assert_has!(server.last().text, "[No text.]");
    }
    Ok(())
}

#[pi::test]
async fn leading_think_tags_are_thinking_however_they_are_split() -> Result<()> {
    let (test, server) = chat_completions().await?;
    let ask = async |said: &str, size: usize| {
        let characters: Vec<char> = said.chars().collect();
        let pieces = characters.chunks(size).map(String::from_iter);
        let deltas = pieces.map(|piece| delta(json!({ "content": piece })));
        server.play([Response::events(deltas.chain([finish("stop")]))]);
        test.prompt("go").await
    };
    for size in 1..12 {
        assert_eq!(ask("\n<think>é </b <</think>\n\nfour", size).await?, "four");
        let reply = replies_of(&test).pop().unwrap();
        assert!(
            matches!(&reply.content[0], Block::Thinking { thinking, .. } if thinking == "é </b <")
        );
        for plain in ["<thin", "<thing>", "use <think>a</think>"] {
            assert_eq!(ask(plain, size).await?, plain);
        }
    }
    Ok(())
}

#[pi::test]
async fn reasoning_goes_back_as_the_server_asks() -> Result<()> {
    let parts = json!([{ "type": "thinking", "thinking": [{ "type": "text", "text": "hm" }] }]);
    let deepseek = json!({ "requiresReasoningContentOnAssistantMessages": true });
    let renaming = json!({ "reasoningReplayField": "reasoning_content" });
    for (compat, sent, field, expected) in [
        (
            json!({}),
            json!({ "reasoning_text": "hm" }),
            "reasoning_text",
            json!("hm"),
        ),
        (
            json!({}),
            json!({ "content": parts }),
            "content",
            parts.clone(),
        ),
        (
            json!({}),
            json!({ "content": "<think>hm</think>" }),
            "content",
            json!("<think>hm</think>\n\n"),
        ),
        (
            deepseek.clone(),
            json!({ "reasoning_content": "hm" }),
            "reasoning_content",
            json!("hm"),
        ),
        (deepseek, json!({}), "reasoning_content", json!("")),
        (
            renaming,
            json!({ "reasoning": "hm" }),
            "reasoning_content",
            json!("hm"),
        ),
    ] {
        let (test, server) = with_compat(COMPLETIONS, compat).await?;
        let function = json!({ "name": "echo", "arguments": text("a").to_string() });
        let call = delta(json!({ "tool_calls": [{ "id": "1", "function": function }] }));
        let first = Response::events([delta(sent), call, finish("tool_calls")]);
        server.play([first, replies::say("ok")]);
        test.prompt("go").await?;
        assert_eq!(server.last().json()["messages"][2][field], expected);
    }
    Ok(())
}

#[pi::test]
async fn cached_tokens_and_the_billed_cost_are_read() -> Result<()> {
    let (test, server) = chat_completions().await?;
    let own_key = json!({ "is_byok": true, "cost_details": { "upstream_inference_cost": 2.0 } });
    for (extra, total) in [(json!({ "is_byok": false }), 0.5), (own_key, 2.5)] {
        let mut usage = json!({ "prompt_tokens": 100, "cached_tokens": 80, "cost": 0.5 });
        pi::json::merge(&mut usage, &extra);
        let said = delta(json!({ "content": "ok" }));
        server.play([Response::events([
            said,
            finish("stop"),
            json!({ "usage": usage }),
        ])]);
        test.prompt("go").await?;
        let usage = replies_of(&test).pop().unwrap().usage;
        assert_eq!([usage.input, usage.cache_read], [20, 80]);
        assert_eq!(usage.cost.total, total);
    }
    Ok(())
}

#[pi::test]
async fn the_session_is_named_in_the_key_and_the_headers() -> Result<()> {
    for (api, name) in CAPTURED {
        let compat = json!({
            "sendSessionAffinityHeaders": true,
            "sessionAffinityFormat": "openrouter",
            "sessionHeader": "X-Affinity",
            "promptCacheKeyMode": "enabled",
        });
        let (test, server) = with_compat(api, compat).await?;
        server.play([Response::stream(capture(&format!("{name}-text.sse")))]);
        test.prompt("go").await?;
        let id = test.context().session()?.id();
        let request = server.last();
        assert_eq!(request.headers["x-session-id"], id);
        assert_eq!(request.headers["x-affinity"], id);
        assert_eq!(request.json()["prompt_cache_key"] == id, api != ANTHROPIC);
    }
    Ok(())
}

#[pi::test]
async fn a_routers_real_cause_is_shown() -> Result<()> {
    let (test, server) = chat_completions().await?;
    let raw = json!({ "error": { "message": "invalid api key" } }).to_string();
    let metadata = json!({ "raw": raw, "provider_name": "Acme" });
    let error = json!({ "message": "Provider returned error", "metadata": metadata });
    server.play([Response::json(400, json!({ "error": error }))]);
    assert_has!(
        error_of(test.prompt("go").await),
        "Provider returned error (Acme: invalid api key)"
    );
    Ok(())
}

#[test]
fn a_limit_that_lasts_hours_is_final() {
    for error in [
        json!({ "status": 429, "code": "1308", "message": "已达到使用上限" }),
        json!({ "status": 429, "code": 1308 }),
        json!({ "status": 429, "type": "GoUsageLimitError" }),
        json!({ "code": "subscription_sharing_usage_limit_exceeded" }),
    ] {
        let ProviderError { kind, .. } = pi_extensions::wire::failure::in_stream(&error);
        assert_eq!(kind, ErrorKind::Final, "{error}");
    }
}

#[pi::test]
async fn sampling_and_templates_follow_the_thinking_level() -> Result<()> {
    let model = json!({
        "samplingParams": { "temperature": 1, "max_tokens": 7 },
        "samplingParamsByThinkingLevel": { "off": { "temperature": 0 } },
    });
    let template = json!({ "on": { "$var": "thinking.enabled", "omitWhenOff": true }, "fixed": 1 });
    let changes = json!({
        "compat": { "thinkingFormat": "chat-template", "chatTemplateKwargs": template },
        "modelOverrides": { "m": model },
    });
    let (test, server) = connect_with(EXTENSIONS, COMPLETIONS, changes, json!({})).await?;
    server.play([replies::say("1"), replies::say("2")]);
    test.prompt("one").await?;
    let body = server.last().json();
    assert_eq!([&body["temperature"], &body["max_tokens"]], [1, 7]);
    assert_eq!(server.last().text.matches("max_tokens").count(), 1);
    assert_eq!(
        body["chat_template_kwargs"],
        json!({ "on": true, "fixed": 1 })
    );

    test.context()
        .set_thinking_level(ThinkingLevel::Off)
        .await?;
    test.prompt("two").await?;
    let body = server.last().json();
    assert_eq!(body["temperature"], 0);
    assert_eq!(body["chat_template_kwargs"], json!({ "fixed": 1 }));
    Ok(())
}

#[pi::test]
async fn each_thinking_format_has_its_own_fields() -> Result<()> {
    for (format, field, expected) in [
        ("openrouter", "reasoning", json!({ "effort": "medium" })),
        ("ant-ling", "thinking", json!({ "type": "enabled" })),
        (
            "zai",
            "thinking",
            json!({ "type": "enabled", "clear_thinking": false }),
        ),
        ("together", "reasoning", json!({ "enabled": true })),
        ("string-thinking", "thinking", json!("medium")),
        ("mistral", "prompt_mode", json!("reasoning")),
    ] {
        let compat = json!({ "thinkingFormat": format, "thinkingTokenBudgetField": "thinking_token_budget" });
        let (test, server) = with_compat(COMPLETIONS, compat).await?;
        server.play([replies::say("ok")]);
        test.prompt("go").await?;
        assert_eq!(server.last().json()[field], expected);
        assert_eq!(server.last().json()["thinking_token_budget"], 8192);
    }
    Ok(())
}

#[pi::test]
async fn long_arguments_with_a_new_id_in_each_piece_are_one_call() -> Result<()> {
    let (test, server) = chat_completions().await?;
    let mut pieces = vec![r#"{"text":""#];
    pieces.extend([r#"{\"\\}}"#; 2000]);
    pieces.push(r#""}"#);
    let deltas = pieces.iter().enumerate().map(|(at, piece)| {
        let function = json!({ "name": "echo", "arguments": piece });
        delta(json!({ "tool_calls": [{ "id": at.to_string(), "function": function }] }))
    });
    server.play([
        Response::events(deltas.chain([finish("tool_calls")])),
        replies::say("ok"),
    ]);
    test.prompt("go").await?;
    assert_eq!(test.tool_results(), [r#"{"\}}"#.repeat(2000)]);
    Ok(())
}

#[pi::test]
async fn the_billed_cost_is_read_on_anthropics_api_too() -> Result<()> {
    let (test, server) = connect(EXTENSIONS, ANTHROPIC).await?;
    let usage = json!({ "output_tokens": 1, "cost": 0.5, "is_byok": false });
    server.play([Response::events([
        json!({ "type": "content_block_start", "content_block": { "type": "text", "text": "ok" } }),
        json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" }, "usage": usage }),
    ])]);
    test.prompt("go").await?;
    assert_eq!(replies_of(&test)[0].usage.cost.total, 0.5);
    Ok(())
}

#[pi::test]
async fn encrypted_reasoning_that_comes_only_at_the_end_goes_back() -> Result<()> {
    let (test, server) = connect(EXTENSIONS, "openai-responses").await?;
    let done = |item| json!({ "type": "response.output_item.done", "item": item });
    let output = json!([{ "type": "reasoning", "id": "rs_1", "encrypted_content": "late" }]);
    let first = Response::events([
        done(json!({ "type": "reasoning", "id": "rs_1", "summary": [] })),
        done(json!({ "type": "function_call", "call_id": "c", "name": "echo" })),
        json!({ "type": "response.completed", "response": { "output": output } }),
    ]);
    server.play([first, Response::stream(capture("responses-text.sse"))]);
    test.prompt("go").await?;
    let input = &server.last().json()["input"];
    assert_eq!(input[2]["encrypted_content"], "late");
    assert_eq!(input[3]["status"], "completed");
    Ok(())
}

#[pi::test]
async fn gemini_3_gets_an_image_inside_its_result() -> Result<()> {
    let (test, server) = connect(EXTENSIONS, "google-generative-ai").await?;
    let echo = pi::Tool::new("echo", "", |_: probe::Echo, _| async {
        Ok(ToolOutput::new([Content::image(&pictures::dot()).unwrap()]))
    });
    test.context().add_tool(echo.overrides())?;
    server.play([super::google::signed_call(), super::google::answer()]);
    test.prompt("go").await?;
    let result = &server.last().json()["contents"][2]["parts"][0]["functionResponse"];
    assert_eq!(result["parts"][0]["inlineData"]["mimeType"], "image/png");
    Ok(())
}

#[pi::test]
async fn a_reference_into_a_roots_union_still_leads_somewhere() -> Result<()> {
    let (test, server) = connect(EXTENSIONS, ANTHROPIC).await?;
    let first = json!({ "properties": { "a": { "type": "string" } } });
    let second = json!({ "properties": { "b": { "$ref": "#/anyOf/0/properties/a" } } });
    add_foreign_tool(&test, json!({ "type": "object", "anyOf": [first, second] }))?;
    server.play([anthropic_text()]);
    test.prompt("go").await?;
    let sent = &server.last().json()["tools"][0]["input_schema"];
    let reference = sent["properties"]["b"]["$ref"].as_str().unwrap();
    assert_eq!(sent.pointer(&reference[1..]).unwrap()["type"], "string");
    Ok(())
}

#[pi::test]
async fn an_error_without_a_body_can_mean_an_overflow() -> Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}", listener.local_addr()?);
    std::thread::spawn(move || -> std::io::Result<u64> {
        let (mut connection, _) = listener.accept()?;
        connection.read_exact(&mut [0])?;
        connection.write_all(b"HTTP/1.1 400 Bad Request\r\ncontent-length: 0\r\n\r\n")?;
        std::io::copy(&mut connection, &mut std::io::sink())
    });
    let changes = json!({ "baseUrl": url, "compat": { "emptyErrorMeansOverflow": true } });
    let (test, _server) = connect_with(EXTENSIONS, COMPLETIONS, changes, json!({})).await?;
    let error = test
        .context()
        .ask(pi::Question::from("go"))
        .await
        .err()
        .unwrap();
    assert_eq!(error.downcast::<ProviderError>()?.kind, ErrorKind::Overflow);
    Ok(())
}
