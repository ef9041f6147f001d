//! The rules of chat completions.

mod types;

use serde_json::Value;

use super::calls::Calls;
use super::rule::{Report, Rule};
use super::shape::{self, is_name, list, text};
use super::{Api, content, tools};

pub fn check(body: &Value, report: &mut Report) {
    shape::check::<types::Body>(body, report);
    content::check_cache_key(body, report);
    content::check_output_limit(&body["max_tokens"], 1, report);
    content::check_output_limit(&body["max_completion_tokens"], 1, report);
    content::check_not_blank(&body["messages"], "`messages`", report);
    check_tools(body, report);

    let mut calls = Calls::default();
    for message in list(&body["messages"]) {
        let role = text(&message["role"]);
        if role == "tool" {
            calls.result(text(&message["tool_call_id"]), report);
        } else {
            calls.close(report);
        }
        let made = list(&message["tool_calls"]);
        for call in made {
            let id = text(&call["id"]);
            calls.call(id, is_legal_id(text(&body["model"]), id), report);
        }
        if made.is_empty() {
            content::check_not_blank(&message["content"], &format!("a {role} message"), report);
        }
        for part in list(&message["content"]) {
            content::check_image_url(Api::Completions, &part["image_url"]["url"], report);
        }
    }
    calls.close(report);
}

fn check_tools(body: &Value, report: &mut Report) {
    let Some(declared) = body["tools"].as_array() else {
        return;
    };
    let has_results = list(&body["messages"])
        .iter()
        .any(|message| message["role"] == "tool");
    if declared.len() > 128 || (declared.is_empty() && !has_results) {
        report.refuse(
            Rule::ToolCount,
            format!("there are {} tools", declared.len()),
        );
    }
    let functions = declared.iter().map(|tool| &tool["function"]);
    tools::check(Api::Completions, functions, "parameters", report);
}

fn is_legal_id(model: &str, id: &str) -> bool {
    if model.starts_with("mistral-") {
        return id.len() == 9 && is_name(id, "", 9);
    }
    (1..=40).contains(&id.len())
}
