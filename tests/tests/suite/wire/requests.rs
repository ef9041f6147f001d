//! What each wire API sends.

use pi::agent::Prompt;
use pi_tests::server::KEY;

use super::{CAPTURED, EXTENSIONS, capture, chat_completions, connect, connect_with, replies_of};
use crate::prelude::*;

pub fn with_image() -> Prompt {
    let mut prompt = Prompt::from("look");
    prompt
        .images
        .push(Content::image(&pictures::dot()).unwrap());
    prompt
}

/// A reply with signed, empty and redacted thinking, and a call of `echo`.
fn anthropic_call() -> Response {
    let blocks = [
        json!({ "type": "thinking", "thinking": "hmm", "signature": "signed-a" }),
        json!({ "type": "thinking", "thinking": "", "signature": "signed-b" }),
        json!({ "type": "redacted_thinking", "data": "signed-c" }),
        json!({ "type": "tool_use", "id": "toolu_1", "name": "echo", "input": text("anthropic") }),
    ];
    let usage = json!({ "input_tokens": 1, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 300 });
    let starts = blocks
        .into_iter()
        .enumerate()
        .map(|(index, block)| json!({ "type": "content_block_start", "index": index, "content_block": block }));
    let end = json!({ "type": "message_delta", "delta": { "stop_reason": "tool_use" }, "usage": { "output_tokens": 4000 } });
    Response::events(
        [json!({ "type": "message_start", "message": { "usage": usage } })]
            .into_iter()
            .chain(starts)
            .chain([end]),
    )
}

fn responses_call() -> Response {
    let items = [
        json!({ "type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "signed-r" }),
        json!({
            "type": "function_call",
            "id": "fc_1",
            "call_id": "call.1",
            "name": "echo",
            "arguments": text("responses").to_string(),
        }),
    ];
    let done = items.map(|item| json!({ "type": "response.output_item.done", "item": item }));
    Response::events(
        done.into_iter().chain([
            json!({ "type": "response.completed", "response": { "status": "completed" } }),
        ]),
    )
}

fn completions_call() -> Response {
    let detail = json!({ "type": "reasoning.encrypted", "data": "signed-o" });
    let function = json!({ "name": "echo", "arguments": text("completions").to_string() });
    let delta = json!({
        "reasoning": "hmm",
        "reasoning_details": [detail],
        "tool_calls": [{ "id": "toolu_1", "function": function }],
    });
    Response::events([replies::delta(delta), replies::finish("tool_calls")])
}

#[pi::test]
async fn chat_completions_has_images_effort_and_the_key() -> Result<()> {
    let (test, server) = chat_completions().await?;
    server.play([replies::say("A dot.")]);
    test.prompt(with_image()).await?;
    let request = server.last();
    let body = request.json();
    assert_eq!(
        (&*request.path, &request.headers["authorization"]),
        ("/v1/chat/completions", &format!("Bearer {KEY}"))
    );
    assert_eq!(
        body["messages"][1]["content"][1]["image_url"]["url"],
        format!("data:image/png;base64,{}", pictures::dot_base64())
    );
    assert_eq!(
        (
            &body["reasoning_effort"],
            &body["tools"][0]["function"]["name"]
        ),
        (&json!("medium"), &json!("echo"))
    );
    Ok(())
}

#[pi::test]
async fn compat_options_change_the_request() -> Result<()> {
    let compat = json!({
        "compat": {
            "maxTokensField": "max_completion_tokens",
            "thinkingFormat": "qwen",
            "supportsUsageInStreaming": false,
        },
    });
    let (test, server) = connect_with(EXTENSIONS, "openai-completions", compat, json!({})).await?;
    server.play([replies::say("hello")]);
    test.prompt("hi").await?;
    let body = server.last().json();
    assert!(
        body["max_completion_tokens"].is_u64() && body["enable_thinking"] == true,
        "{body}"
    );
    assert!(
        ["max_tokens", "stream_options", "reasoning_effort"]
            .iter()
            .all(|field| body.get(field).is_none())
    );
    Ok(())
}

#[pi::test]
async fn mistral_gets_ids_of_nine_characters() -> Result<()> {
    let (test, server) = connect_with(
        EXTENSIONS,
        "openai-completions",
        json!({ "compat": { "requiresMistralToolIds": true } }),
        json!({}),
    )
    .await?;
    server.play([
        replies::calls([("echo", text("a")), ("echo", text("b"))]),
        replies::say("ok"),
    ]);
    test.prompt("go").await?;
    let messages = server.last().json()["messages"].take();
    let [first, second] = [3, 4].map(|at| messages[at]["tool_call_id"].as_str().unwrap());
    assert!(first.len() == 9 && first != second && messages[2]["tool_calls"][1]["id"] == second);
    Ok(())
}

#[pi::test]
async fn anthropic_has_images_cache_marks_and_thinking_as_it_came() -> Result<()> {
    let (test, server) = connect(EXTENSIONS, "anthropic-messages").await?;
    server.play([
        anthropic_call(),
        Response::stream(capture("messages-text.sse")),
    ]);
    test.prompt(with_image()).await?;
    let request = server.last();
    let body = request.json();
    assert_eq!(
        (&*request.path, &*request.headers["x-api-key"]),
        ("/v1/messages", KEY)
    );
    assert_eq!(
        body["thinking"],
        json!({ "type": "enabled", "budget_tokens": 8192 })
    );
    assert_eq!(
        body["messages"][0]["content"][1]["source"]["media_type"],
        "image/png"
    );
    let returned = &body["messages"][1]["content"];
    assert_eq!(
        returned[1],
        json!({ "type": "thinking", "thinking": "", "signature": "signed-b" })
    );
    assert_eq!(
        returned[2],
        json!({ "type": "redacted_thinking", "data": "signed-c" })
    );
    assert_eq!(request.text.matches("cache_control").count(), 3);
    assert!(body["messages"][2]["content"][0]["cache_control"].is_object());
    assert_eq!(replies_of(&test)[0].usage.total_tokens, 4321);
    Ok(())
}

#[pi::test]
async fn responses_is_not_strict_and_returns_its_reasoning() -> Result<()> {
    let (test, server) = connect(EXTENSIONS, "openai-responses").await?;
    server.play([
        responses_call(),
        Response::stream(capture("responses-text.sse")),
    ]);
    test.prompt(with_image()).await?;
    let body = server.last().json();
    assert_eq!(
        [&body["tools"][0]["strict"], &body["store"]],
        [false, false]
    );
    assert_eq!(
        [
            &body["input"][1]["content"][1]["type"],
            &body["input"][2]["encrypted_content"]
        ],
        ["input_image", "signed-r"]
    );
    assert_eq!(
        [&body["input"][3]["id"], &body["input"][4]["call_id"]],
        ["fc_1", "call.1"]
    );
    Ok(())
}

#[pi::test]
async fn without_tools_the_field_is_left_out() -> Result<()> {
    for (api, name) in CAPTURED {
        let (test, server) = connect(EXTENSIONS, api).await?;
        server.play([Response::stream(capture(&format!("{name}-text.sse")))]);
        test.context().set_active_tools([""; 0])?;
        test.prompt("hi").await?;
        assert_eq!(server.last().json().get("tools"), None, "{api}");
    }
    Ok(())
}

#[pi::test]
async fn a_later_request_starts_with_the_bytes_of_the_earlier_one() -> Result<()> {
    let (test, server) = chat_completions().await?;
    server.play([
        replies::call("echo", text("a")),
        replies::call("echo", text("b")),
        replies::say("1"),
        replies::say("2"),
    ]);
    test.prompt("one").await?;
    test.context().reload().await?;
    test.prompt("two").await?;
    assert!(server.requests().windows(2).all(|pair| {
        pair[1]
            .text
            .starts_with(pair[0].text.trim_end_matches("]}"))
    }));
    Ok(())
}

#[pi::test]
async fn one_conversation_passes_through_every_api() -> Result<()> {
    let (test, server) = chat_completions().await?;
    let ctx = test.context();
    let steps = [
        (
            "openai-responses",
            responses_call(),
            Response::stream(capture("responses-text.sse")),
            vec!["signed-r"],
        ),
        (
            "openai-completions",
            completions_call(),
            replies::say("ok"),
            vec!["signed-o"],
        ),
        (
            "google-generative-ai",
            super::google::signed_call(),
            super::google::answer(),
            vec!["signed-g"],
        ),
        (
            "anthropic-messages",
            anthropic_call(),
            Response::stream(capture("messages-text.sse")),
            vec!["signed-a", "signed-b", "signed-c"],
        ),
    ];
    for (done, (api, call, answer, signatures)) in steps.into_iter().enumerate() {
        ctx.add_provider(
            Provider::new(api)
                .api(api)
                .base_url(&server.url)
                .model(Model::new("m").reasoning()),
        )?;
        ctx.set_model(ctx.models().find(api, "m").unwrap()).await?;
        server.play([call, answer]);
        test.prompt("go").await?;
        let sent = server.last().text;
        let returned: Vec<_> = sent
            .match_indices("signed-")
            .map(|(at, _)| &sent[at..at + 8])
            .collect();
        assert_eq!(
            returned, signatures,
            "reasoning goes back only to the model that made it"
        );
        assert_eq!(test.tool_results().len(), done + 1);
    }

    let messages = server.last().json()["messages"].take();
    let blocks: Vec<_> = messages
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|one| one["content"].as_array().unwrap())
        .collect();
    let ids = |key: &str| {
        blocks
            .iter()
            .filter_map(|block| block[key].as_str())
            .collect::<Vec<_>>()
    };
    assert_eq!(ids("id"), ["call_1_fc_1", "toolu_1", "g1", "call_r3"]);
    assert_eq!(ids("tool_use_id"), ids("id"));
    Ok(())
}

#[pi::test]
async fn only_the_cache_mark_moves_between_requests_on_the_other_apis() -> Result<()> {
    for (api, name) in &CAPTURED[1..] {
        let (test, server) = connect(EXTENSIONS, api).await?;
        server.play(
            ["tool", "text", "text"]
                .map(|kind| Response::stream(capture(&format!("{name}-{kind}.sse")))),
        );
        test.prompt("one").await?;
        test.prompt("two").await?;
        let unmarked = |request: &pi_tests::server::Request| {
            request
                .text
                .replace(r#","cache_control":{"type":"ephemeral"}"#, "")
        };
        let bodies: Vec<_> = server.requests().iter().map(unmarked).collect();
        assert!(
            bodies
                .windows(2)
                .all(|pair| pair[1].starts_with(&pair[0][..pair[0].len() - 2])),
            "{api}"
        );
    }
    Ok(())
}
