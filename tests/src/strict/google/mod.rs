//! The rules of Gemini's API.

mod types;

use serde_json::Value;

use super::calls::Calls;
use super::rule::{Report, Rule};
use super::shape::{self, is_name, list, text};
use super::signatures::Signatures;
use super::{Api, content, tools};
use crate::server::Request;

/// Stands for the signature of a call that another model made.
const STAND_IN: &str = "skip_thought_signature_validator";

pub fn check(request: &Request, body: &Value, signatures: &Signatures, report: &mut Report) {
    shape::check::<types::Body>(body, report);
    let declared = list(&body["tools"])
        .iter()
        .flat_map(|tool| list(&tool["functionDeclarations"]));
    tools::check(Api::Google, declared, "parametersJsonSchema", report);
    let config = &body["generationConfig"];
    content::check_output_limit(&config["maxOutputTokens"], 1, report);
    let thinking = &config["thinkingConfig"];
    if thinking.get("thinkingBudget").is_some() && thinking.get("thinkingLevel").is_some() {
        report.refuse(Rule::ThinkingBudget, "there is both a budget and a level");
    }

    content::check_not_blank(&body["contents"], "`contents`", report);
    let turns = list(&body["contents"]);
    check_calls(turns, report);
    for turn in turns {
        if list(&turn["parts"]).is_empty() {
            report.refuse(Rule::Blank, "a turn has no parts");
        }
        for part in list(&turn["parts"]) {
            check_part(part, signatures, report);
        }
    }
    if !request.path.contains("gemini-1") && !request.path.contains("gemini-2") {
        check_current_turn(turns, report);
    }
}

fn check_part(part: &Value, signatures: &Signatures, report: &mut Report) {
    if let Some(signature) = part["thoughtSignature"].as_str() {
        if signature != STAND_IN && !signatures.thoughts.contains(signature) {
            report.refuse(Rule::Signature, format!("`{signature}` is unknown"));
        }
    } else if part["text"] == "" {
        report.refuse(Rule::Blank, "a text part is empty");
    }
    if let Some(blob) = part.get("inlineData") {
        content::check_image(
            Api::Google,
            text(&blob["mimeType"]),
            text(&blob["data"]),
            report,
        );
    }
    let result = &part["functionResponse"];
    for field in ["output", "error"] {
        if let Some(value) = result["response"].get(field) {
            content::check_not_blank(value, "a result", report);
        }
    }
    for inner in list(&result["parts"]) {
        check_part(inner, signatures, report);
    }
}

/// All the results of a step are in the one turn that follows it.
fn check_calls(turns: &[Value], report: &mut Report) {
    let mut calls = Calls::default();
    for turn in turns {
        let parts = list(&turn["parts"]);
        for result in parts.iter().filter_map(|part| part.get("functionResponse")) {
            calls.result(text(result.get("id").unwrap_or(&result["name"])), report);
        }
        calls.close(report);
        for call in parts.iter().filter_map(|part| part.get("functionCall")) {
            match call["id"].as_str() {
                Some(id) => calls.call(id, is_name(id, "_-", 64), report),
                None => calls.call_without_id(text(&call["name"])),
            }
        }
    }
    calls.close(report);
}

/// The current turn begins at the user's last text.
fn check_current_turn(turns: &[Value], report: &mut Report) {
    for turn in turns.iter().rev() {
        let parts = list(&turn["parts"]);
        if turn["role"] == "user" && parts.iter().any(|part| part["text"].is_string()) {
            return;
        }
        if let Some(first) = parts.iter().find(|part| part["functionCall"].is_object())
            && first.get("thoughtSignature").is_none()
        {
            report.refuse(
                Rule::ThoughtSignature,
                "a step's first call has no signature",
            );
        }
    }
}
