//! How errors, finish reasons and damaged frames are classified.

use pi::message::StopReason;
use pi::provider::{ErrorKind, ProviderError};
use pi_tests::replies::{delta, finish};

use super::{EXTENSIONS, connect_with};
use crate::prelude::*;

const COMPLETIONS: &str = "openai-completions";
const ANTHROPIC: &str = "anthropic-messages";
const RESPONSES: &str = "openai-responses";
const GOOGLE: &str = "google-generative-ai";
const APIS: [&str; 4] = [COMPLETIONS, ANTHROPIC, RESPONSES, GOOGLE];

type Outcome = std::result::Result<StopReason, ErrorKind>;

/// Asks single questions, so that what the agent does about a failure plays no part.
struct Asker {
    test: Test,
    server: Server,
}

impl Asker {
    async fn start(api: &str) -> Result<Self> {
        let changes = json!({ "modelOverrides": { "m": { "contextWindow": 100_000 } } });
        let (test, server) = connect_with(
            EXTENSIONS,
            api,
            changes,
            json!({ "retry": { "enabled": false } }),
        )
        .await?;
        Ok(Self { test, server })
    }

    async fn outcome(&self, response: Response) -> Outcome {
        self.server.handle(move |_| response.clone());
        match self.test.context().ask(pi::Question::from("go")).await {
            Ok(reply) => Ok(reply.stop_reason),
            Err(error) => Err(error
                .downcast_ref::<ProviderError>()
                .expect("a provider's error")
                .kind),
        }
    }
}

fn text_event(api: &str, text: Value) -> Value {
    match api {
        COMPLETIONS => delta(json!({ "content": text })),
        ANTHROPIC => {
            json!({ "type": "content_block_delta", "delta": { "type": "text_delta", "text": text } })
        }
        RESPONSES => json!({ "type": "response.output_text.delta", "delta": text }),
        _ => json!({ "candidates": [{ "content": { "parts": [{ "text": text }] } }] }),
    }
}

fn last_event(api: &str, reason: &str) -> Value {
    match api {
        COMPLETIONS => finish(reason),
        ANTHROPIC => json!({ "type": "message_delta", "delta": { "stop_reason": reason } }),
        RESPONSES if reason == "stop" => {
            json!({ "type": "response.completed", "response": { "status": "completed" } })
        }
        RESPONSES => {
            let response =
                json!({ "status": "incomplete", "incomplete_details": { "reason": reason } });
            json!({ "type": "response.incomplete", "response": response })
        }
        _ => json!({ "candidates": [{ "finishReason": reason }] }),
    }
}

fn reply(api: &str, text: &str, reason: &str) -> Response {
    Response::events([text_event(api, text.into()), last_event(api, reason)])
}

/// A good reply with one more frame in its middle.
fn reply_around(api: &str, frame: &str) -> Response {
    let first = text_event(api, "Half".into());
    let last = last_event(api, "stop");
    Response::stream(format!("data: {first}\n\n{frame}\n\ndata: {last}\n\n"))
}

#[pi::test]
async fn an_overflow_is_recognised_in_each_vendors_words() -> Result<()> {
    let asker = Asker::start(COMPLETIONS).await?;
    for (vendor, message) in [
        (
            "Anthropic",
            "prompt is too long: 201000 tokens > 200000 maximum",
        ),
        (
            "Anthropic",
            "input length and `max_tokens` exceed context limit: 199000 + 8192 > 200000",
        ),
        ("Amazon Bedrock", "Input is too long for requested model."),
        ("DashScope", "Range of input length should be [1, 4096]"),
        (
            "DS4",
            "Prompt has 9000 tokens, but the configured context size is 8192 tokens",
        ),
        (
            "GitHub Copilot",
            "prompt token count of 130000 exceeds the limit of 128000",
        ),
        (
            "Google",
            "The input token count (1100000) exceeds the maximum number of tokens allowed (1048575)",
        ),
        (
            "Groq",
            "Please reduce the length of the messages or completion.",
        ),
        (
            "LiteLLM",
            "litellm.ContextWindowExceededError: Context Window exceeded for given call.",
        ),
        (
            "llama.cpp",
            "the request exceeds the available context size, try increasing it",
        ),
        (
            "LM Studio",
            "tokens to keep from the initial prompt is greater than the context length",
        ),
        ("MiniMax", "invalid params, context window exceeds limit"),
        (
            "Mistral",
            "Prompt contains 40000 tokens, too large for model with 32768 maximum context length",
        ),
        (
            "Moonshot",
            "Your request exceeded model token limit: 262144 (requested: 270000)",
        ),
        (
            "Ollama",
            "prompt too long; exceeded max context length by 12 tokens",
        ),
        (
            "OpenAI",
            "Your input exceeds the context window of this model.",
        ),
        (
            "OpenCode Go",
            "[invalid_request_error] decoded body exceeds 50331648 bytes",
        ),
        (
            "OpenRouter",
            "This endpoint's maximum context length is 8192 tokens.",
        ),
        (
            "Poolside",
            "Input length 9000 exceeds the maximum allowed input length of 8192 tokens.",
        ),
        (
            "Together",
            "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
        ),
        (
            "xAI",
            "This model's maximum prompt length is 131072 but the request contains 140000 tokens.",
        ),
        ("Z.ai", "Prompt exceeds max length"),
        ("Z.ai", "model_context_window_exceeded"),
    ] {
        assert_eq!(
            asker.outcome(Response::failure(400, message)).await,
            Err(ErrorKind::Overflow),
            "{vendor}"
        );
        let in_stream = Response::events([json!({ "error": { "message": message } })]);
        assert_eq!(
            asker.outcome(in_stream).await,
            Err(ErrorKind::Overflow),
            "{vendor}"
        );
    }
    Ok(())
}

#[pi::test]
async fn a_status_means_the_same_in_a_response_and_in_a_stream() -> Result<()> {
    for api in APIS {
        let asker = Asker::start(api).await?;
        for (status, message, kind) in [
            (413, "", ErrorKind::Overflow),
            (
                413,
                "<html>413 Request Entity Too Large</html>",
                ErrorKind::Overflow,
            ),
            (
                413,
                "Request too large for model `m` on tokens per minute (TPM). See /settings/billing",
                TRANSIENT,
            ),
            (
                400,
                "ThrottlingException: Too many tokens, please wait before trying again.",
                TRANSIENT,
            ),
            (429, "token limit exceeded", TRANSIENT),
            (400, "Could not process image", ErrorKind::Refused),
            (
                400,
                "Invalid `signature` in `thinking` block",
                ErrorKind::Refused,
            ),
            (
                400,
                "This model does not support images",
                ErrorKind::Refused,
            ),
            (
                400,
                "The number of images exceeds the limit of 20",
                ErrorKind::Refused,
            ),
            (
                422,
                "Unexpected role 'user' after role 'tool'",
                ErrorKind::Refused,
            ),
            (
                403,
                "m requires moderation. Your input was flagged",
                ErrorKind::Refused,
            ),
            (
                400,
                "API key not valid. Please pass a valid API key.",
                ErrorKind::Final,
            ),
            (400, "Your credit balance is too low", ErrorKind::Final),
            (400, "m is not a valid model ID", ErrorKind::Final),
            (400, "The model `m` does not exist", ErrorKind::Final),
            (402, "Pay first", ErrorKind::Final),
            (404, "No such page", ErrorKind::Final),
            (503, "Overloaded", TRANSIENT),
        ] {
            assert_eq!(
                asker.outcome(Response::failure(status, message)).await,
                Err(kind),
                "{api}: {message}"
            );
            let error = json!({ "error": { "code": status, "message": message } });
            for frame in [
                format!("data: {error}"),
                format!("event: error\ndata: {error}"),
            ] {
                assert_eq!(
                    asker.outcome(reply_around(api, &frame)).await,
                    Err(kind),
                    "{api}: {frame}"
                );
            }
        }
    }
    Ok(())
}

#[pi::test]
async fn an_error_in_a_stream_is_classified_by_its_code() -> Result<()> {
    let asker = Asker::start(RESPONSES).await?;
    for (code, kind) in [
        ("invalid_request_error", ErrorKind::Refused),
        ("invalid_base64_image", ErrorKind::Refused),
        ("image_too_large", ErrorKind::Refused),
        ("content_filter", ErrorKind::Refused),
        ("bio_policy", ErrorKind::Refused),
        ("invalid_api_key", ErrorKind::Final),
        ("insufficient_quota", ErrorKind::Final),
        ("model_not_found", ErrorKind::Final),
        ("rate_limit_exceeded", TRANSIENT),
        ("server_error", TRANSIENT),
    ] {
        let response = json!({ "status": "failed", "error": { "code": code, "message": "No." } });
        let failed = Response::events([json!({ "type": "response.failed", "response": response })]);
        assert_eq!(asker.outcome(failed).await, Err(kind), "{code}");
    }
    Ok(())
}

#[pi::test]
async fn the_conversation_that_an_error_quotes_does_not_classify_it() -> Result<()> {
    let asker = Asker::start(COMPLETIONS).await?;
    let body = json!({ "detail": [{ "msg": "Extra inputs are not permitted", "input": "fix the rate limit" }] });
    assert_eq!(
        asker.outcome(Response::json(422, body)).await,
        Err(ErrorKind::Refused)
    );
    Ok(())
}

#[pi::test]
async fn only_a_known_finish_reason_is_a_success() -> Result<()> {
    for api in APIS {
        let asker = Asker::start(api).await?;
        for (text, reason, expected) in [
            ("Whole", "stop", Ok(StopReason::Stop)),
            ("Half", "MAX_TOKENS", Ok(StopReason::Length)),
            ("Half", "max_output_tokens", Ok(StopReason::Length)),
            (
                "Half",
                "model_context_window_exceeded",
                Ok(StopReason::Length),
            ),
            (
                "",
                "model_context_window_exceeded",
                Err(ErrorKind::Overflow),
            ),
            ("Half", "content_filter", Err(ErrorKind::Final)),
            ("", "content_filter", Err(ErrorKind::Refused)),
            ("", "refusal", Err(ErrorKind::Refused)),
            ("Half", "insufficient_system_resource", Err(TRANSIENT)),
            ("Half", "pause_turn", Err(TRANSIENT)),
            ("Half", "steered", Err(TRANSIENT)),
        ] {
            assert_eq!(
                asker.outcome(reply(api, text, reason)).await,
                expected,
                "{api}: {reason}"
            );
        }
    }
    let asker = Asker::start(COMPLETIONS).await?;
    for reason in [
        "STOP",
        "eos",
        "eos_token",
        "end",
        "end_turn",
        "stop_sequence",
        "COMPLETE",
    ] {
        assert_eq!(
            asker.outcome(reply(COMPLETIONS, "Whole", reason)).await,
            Ok(StopReason::Stop),
            "{reason}"
        );
    }
    Ok(())
}

#[pi::test]
async fn a_response_that_is_not_completed_is_no_success() -> Result<()> {
    let asker = Asker::start(RESPONSES).await?;
    for (event, status, expected) in [
        ("response.completed", "in_progress", Err(TRANSIENT)),
        ("response.completed", "cancelled", Err(TRANSIENT)),
        ("response.failed", "", Err(TRANSIENT)),
        ("response.incomplete", "", Ok(StopReason::Length)),
    ] {
        let last = json!({ "type": event, "response": { "status": status } });
        let response = Response::events([text_event(RESPONSES, "Half".into()), last]);
        assert_eq!(asker.outcome(response).await, expected, "{event}: {status}");
    }
    Ok(())
}

#[pi::test]
async fn an_empty_cut_reply_to_a_prompt_that_fills_the_window_is_an_overflow() -> Result<()> {
    let asker = Asker::start(COMPLETIONS).await?;
    let mut last = finish("length");
    last["usage"] = json!({ "prompt_tokens": 100_000, "completion_tokens": 0 });
    assert_eq!(
        asker.outcome(Response::events([last])).await,
        Err(ErrorKind::Overflow)
    );
    Ok(())
}

#[pi::test]
async fn a_prompt_that_gemini_blocks_is_refused() -> Result<()> {
    let asker = Asker::start(GOOGLE).await?;
    let blocked = Response::events([json!({ "promptFeedback": { "blockReason": "OTHER" } })]);
    assert_eq!(asker.outcome(blocked).await, Err(ErrorKind::Refused));
    Ok(())
}

#[pi::test]
async fn a_frame_that_cannot_be_read_fails_and_one_without_content_does_not() -> Result<()> {
    for api in APIS {
        let asker = Asker::start(api).await?;
        let with_text = |text| format!("data: {}", text_event(api, text));
        for frame in [
            "data: upstream connect error",
            "data: ontent\":\"lost\"}}]}",
            "data: [{\"text\":\"lost\"}]",
            "data: \"lost\"",
            "event: content_block_delta\ndata: lost",
            &with_text(json!({ "value": "lost" })),
            &with_text(json!(["lost"])),
            &with_text(json!(42)),
        ] {
            assert_eq!(
                asker.outcome(reply_around(api, frame)).await,
                Err(TRANSIENT),
                "{api}: {frame}"
            );
        }
        for frame in [
            ": comment",
            "data:",
            "data: null",
            "data: {}",
            "data: ping",
            "data: [KEEP-ALIVE]",
            "data: : PROCESSING",
            "event: ping\ndata: 12:00:00",
            "event: new\ndata: {\"type\":\"new\",\"delta\":[1]}",
            &with_text(Value::Null),
            &with_text(json!([])),
        ] {
            assert_eq!(
                asker.outcome(reply_around(api, frame)).await,
                Ok(StopReason::Stop),
                "{api}: {frame}"
            );
        }
        assert_eq!(
            asker.outcome(Response::stream("data: [DONE]\n\n")).await,
            Err(TRANSIENT),
            "{api}"
        );
    }
    Ok(())
}

#[pi::test]
async fn a_call_that_cannot_be_read_fails() -> Result<()> {
    let item = json!({ "type": "function_call", "name": "echo", "arguments": ["lost"] });
    for (api, event) in [
        (COMPLETIONS, delta(json!({ "tool_calls": ["echo"] }))),
        (
            COMPLETIONS,
            delta(
                json!({ "tool_calls": [{ "function": { "name": "echo", "arguments": ["lost"] } }] }),
            ),
        ),
        (
            ANTHROPIC,
            json!({ "type": "content_block_delta", "delta": { "partial_json": "{}" } }),
        ),
        (
            ANTHROPIC,
            json!({ "type": "content_block_start", "content_block": "echo" }),
        ),
        (
            RESPONSES,
            json!({ "type": "response.output_item.done", "item": item }),
        ),
        (
            GOOGLE,
            json!({ "candidates": [{ "content": { "parts": { "functionCall": { "name": "echo" } } } }] }),
        ),
    ] {
        let asker = Asker::start(api).await?;
        assert_eq!(
            asker
                .outcome(reply_around(api, &format!("data: {event}")))
                .await,
            Err(TRANSIENT),
            "{event}"
        );
    }
    Ok(())
}

#[pi::test]
async fn a_reply_that_announces_calls_and_has_none_is_retried() -> Result<()> {
    for api in [COMPLETIONS, ANTHROPIC, GOOGLE] {
        let asker = Asker::start(api).await?;
        for reason in ["tool_calls", "tool_call", "function_call", "tool_use"] {
            let outcome = asker.outcome(reply(api, "I will look.", reason)).await;
            assert_eq!(outcome, Err(TRANSIENT), "{api} {reason}");
        }
    }
    Ok(())
}
