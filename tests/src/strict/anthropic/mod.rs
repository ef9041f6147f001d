//! The rules of Anthropic's messages.

mod types;

use serde_json::Value;

use super::calls::Calls;
use super::rule::{Report, Rule};
use super::shape::{self, is_name, list, text};
use super::signatures::{Prefix, Signatures};
use super::{Api, content, tools};
use crate::server::Request;

pub fn check(request: &Request, body: &Value, signatures: &Signatures, report: &mut Report) {
    shape::check::<types::Body>(body, report);
    tools::check(Api::Anthropic, list(&body["tools"]), "input_schema", report);
    content::check_output_limit(&body["max_tokens"], 1, report);
    if body["system"].is_array() {
        content::check_not_blank(&body["system"], "`system`", report);
    }
    check_messages(&body["messages"], report);
    check_thinking_options(request, body, report);
    check_signatures(body, signatures, report);
    let marks = cache_marks(body);
    if marks > 4 {
        report.refuse(Rule::CacheMarks, format!("there are {marks} marks"));
    }
}

fn check_messages(messages: &Value, report: &mut Report) {
    content::check_not_blank(messages, "`messages`", report);
    let mut calls = Calls::default();
    for message in list(messages) {
        if message["role"] != "system" {
            content::check_not_blank(&message["content"], "a message", report);
        }
        if message["role"] != "user" || message["content"].is_string() {
            calls.close(report);
        }
        for block in list(&message["content"]) {
            check_image(block, report);
            if block["type"] == "tool_use" {
                let id = text(&block["id"]);
                calls.call(id, is_name(id, "_-", 64), report);
            } else if block["type"] == "tool_result" {
                calls.result(text(&block["tool_use_id"]), report);
                check_result(block, report);
            } else if message["role"] == "user" {
                calls.close(report);
            }
        }
    }
    calls.close(report);
}

fn check_result(result: &Value, report: &mut Report) {
    content::check_not_blank(&result["content"], "a result", report);
    for block in list(&result["content"]) {
        check_image(block, report);
        if result["is_error"] == true && block["type"] != "text" {
            report.refuse(Rule::ErrorImage, "an error result has more than text");
        }
    }
}

fn check_image(block: &Value, report: &mut Report) {
    let source = &block["source"];
    if block["type"] == "image" && source["type"] == "base64" {
        let mime_type = text(&source["media_type"]);
        content::check_image(Api::Anthropic, mime_type, text(&source["data"]), report);
    }
}

fn check_thinking_options(request: &Request, body: &Value, report: &mut Report) {
    let limit = body["max_tokens"].as_u64().unwrap_or_default();
    if let Some(budget) = body["thinking"]["budget_tokens"].as_u64()
        && !(1024..limit).contains(&budget)
    {
        report.refuse(
            Rule::ThinkingBudget,
            format!("{budget} is not in 1024..{limit}"),
        );
    }
    let betas = request.headers.get("anthropic-beta");
    let has_beta = betas.is_some_and(|betas| betas.contains("thinking-binding-controls"));
    if body["thinking"]["block_binding"].is_object() && !has_beta {
        report.refuse(Rule::BetaHeader, "`block_binding` lacks its beta");
    }
}

fn check_signatures(body: &Value, signatures: &Signatures, report: &mut Report) {
    let may_drop = body["thinking"]["block_binding"]["prefix_mismatch_behavior"] == "drop_block";
    let mut prefix = Prefix::new(body);
    for (index, message) in list(&body["messages"]).iter().enumerate() {
        for block in list(&message["content"]) {
            let signature = match text(&block["type"]) {
                "thinking" => text(&block["signature"]),
                "redacted_thinking" => text(&block["data"]),
                _ => continue,
            };
            let Some(prefixes) = signatures.thinking.get(signature) else {
                report.refuse(Rule::Signature, format!("`{signature}` is unknown"));
                continue;
            };
            if !may_drop && !prefixes.contains(&prefix.digest()) {
                let detail = format!("messages.{index} is bound to a different conversation");
                report.refuse(Rule::ThinkingBinding, detail);
            }
        }
        prefix.add(message);
    }
}

fn cache_marks(value: &Value) -> usize {
    let mut count = usize::from(value["cache_control"].is_object());
    for field in ["system", "tools", "messages", "content"] {
        for child in list(&value[field]) {
            count += cache_marks(child);
        }
    }
    count
}
