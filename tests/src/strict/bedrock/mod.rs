//! The rules of Bedrock's `ConverseStream`.

mod types;

use serde_json::Value;

use super::calls::Calls;
use super::rule::{Report, Rule};
use super::shape::{self, is_name, list, text};

pub fn check(body: &Value, report: &mut Report) {
    shape::check::<types::Body>(body, report);
    let has_tools = !list(&body["toolConfig"]["tools"]).is_empty();
    let mut calls = Calls::default();
    for message in list(&body["messages"]) {
        check_not_blank(&message["content"], report);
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
                check_not_blank(&result["content"], report);
            } else if message["role"] == "user" {
                calls.close(report);
            }
        }
    }
    calls.close(report);
}

fn check_not_blank(content: &Value, report: &mut Report) {
    let is_blank = |block: &Value| {
        block["text"]
            .as_str()
            .is_some_and(|text| text.trim().is_empty())
    };
    let blocks = list(content);
    if blocks.is_empty() || blocks.iter().any(is_blank) {
        report.refuse(Rule::Blank, "a message or a result has blank content");
    }
}
