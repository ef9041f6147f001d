//! The rules of OpenAI's responses.

mod types;

use std::collections::HashSet;

use serde_json::Value;

use super::calls::Calls;
use super::rule::{Report, Rule};
use super::shape::{self, is_name, list, text};
use super::signatures::Signatures;
use super::{Api, content, tools};

pub fn check(body: &Value, signatures: &Signatures, report: &mut Report) {
    shape::check::<types::Body>(body, report);
    tools::check(Api::Responses, list(&body["tools"]), "parameters", report);
    content::check_cache_key(body, report);
    content::check_output_limit(&body["max_output_tokens"], 16, report);
    content::check_not_blank(&body["input"], "`input`", report);
    let items = list(&body["input"]);
    check_items(items, report);
    check_ids(items, report);
    check_reasoning(items, signatures, report);
}

fn check_items(items: &[Value], report: &mut Report) {
    let mut calls = Calls::default();
    for item in items {
        if item.get("type").is_some() {
            shape::check::<types::Item>(item, report);
        } else {
            shape::check::<types::Message>(item, report);
        }
        let id = text(&item["call_id"]);
        if item["type"] == "function_call" {
            calls.call(id, (1..=64).contains(&id.len()), report);
        } else if item["type"] == "function_call_output" {
            calls.result(id, report);
            check_content(&item["output"], "a result", report);
        } else if item["role"].is_string() && item["role"] != "assistant" {
            calls.close(report);
            check_content(&item["content"], "a message", report);
        }
    }
    calls.close(report);
}

fn check_content(parts: &Value, place: &str, report: &mut Report) {
    content::check_not_blank(parts, place, report);
    for part in list(parts) {
        content::check_image_url(Api::Responses, &part["image_url"], report);
    }
}

fn check_ids(items: &[Value], report: &mut Report) {
    let mut seen = HashSet::new();
    for item in items {
        let Some(id) = item["id"].as_str() else {
            continue;
        };
        let prefix = match text(&item["type"]) {
            "reasoning" => "rs",
            "function_call" | "function_call_output" => "fc",
            _ => "msg",
        };
        if !id.starts_with(prefix) || !is_name(id, "_-", 64) || !seen.insert(id) {
            report.refuse(Rule::ItemId, format!("`{id}` is illegal or repeated"));
        }
    }
}

fn check_reasoning(items: &[Value], signatures: &Signatures, report: &mut Report) {
    let is_output = |item: &Value| {
        item["role"] == "assistant" || matches!(text(&item["type"]), "function_call" | "reasoning")
    };
    let mut previous_id = "";
    for (index, item) in items.iter().enumerate() {
        let id = text(&item["id"]);
        if item["type"] == "reasoning" && !items.get(index + 1).is_some_and(is_output) {
            report.refuse(
                Rule::ReasoningItem,
                format!("`{id}` lacks its following item"),
            );
        }
        if !id.is_empty()
            && let Some(reasoning) = signatures.reasoning_of.get(id)
            && reasoning != previous_id
        {
            report.refuse(Rule::ReasoningItem, format!("`{id}` lacks `{reasoning}`"));
        }
        previous_id = id;
    }
}
