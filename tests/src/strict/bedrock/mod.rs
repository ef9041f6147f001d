//! The rules of Bedrock's `ConverseStream`.

mod types;

use serde_json::{Value, json};

use super::calls::Calls;
use super::rule::{Report, Rule};
use super::shape::{self, is_name, list, text};
use super::{Api, content, tools};

pub fn check(body: &Value, report: &mut Report) {
    shape::check::<types::Body>(body, report);
    check_limits(body, report);
    check_tools(body, report);
    let has_tools = !list(&body["toolConfig"]["tools"]).is_empty();
    let mut calls = Calls::default();
    for message in list(&body["messages"]) {
        check_content(&message["content"], "a message", report);
        if message["role"] != "user" {
            calls.close(report);
        }
        for block in list(&message["content"]) {
            if let Some(call) = block.get("toolUse") {
                let id = text(&call["toolUseId"]);
                calls.call(id, is_name(id, "_-", 64), report);
                if !has_tools {
                    report.refuse(Rule::ToolCount, "a history with calls has no `toolConfig`");
                }
            } else if let Some(result) = block.get("toolResult") {
                calls.result(text(&result["toolUseId"]), report);
                check_content(&result["content"], "a result", report);
            } else if message["role"] == "user" {
                calls.close(report);
            }
        }
    }
    calls.close(report);
}

fn check_limits(body: &Value, report: &mut Report) {
    let limit = &body["inferenceConfig"]["maxTokens"];
    content::check_output_limit(limit, 1, report);
    let thinking = &body["additionalModelRequestFields"]["thinking"];
    if let Some(budget) = thinking["budget_tokens"].as_u64()
        && let Some(limit) = limit.as_u64()
        && !(1024..limit).contains(&budget)
    {
        let detail = format!("{budget} is not in 1024..{limit}");
        report.refuse(Rule::ThinkingBudget, detail);
    }
}

fn check_tools(body: &Value, report: &mut Report) {
    let mut declarations = Vec::new();
    for tool in list(&body["toolConfig"]["tools"]) {
        let spec = &tool["toolSpec"];
        declarations.push(json!({ "name": spec["name"], "schema": spec["inputSchema"]["json"] }));
    }
    tools::check(Api::Bedrock, &declarations, "schema", report);
}

fn check_content(blocks: &Value, place: &str, report: &mut Report) {
    content::check_not_blank(blocks, place, report);
    for block in list(blocks) {
        if let Some(image) = block.get("image") {
            let mime_type = format!("image/{}", text(&image["format"]));
            let data = text(&image["source"]["bytes"]);
            content::check_image(Api::Bedrock, &mime_type, data, report);
        }
    }
}
