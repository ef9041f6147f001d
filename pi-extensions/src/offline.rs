//! The model `offline`, which lets the product run with no key and no network. It is not a language
//! model.

use std::fmt::Write;

use pi::message::StopReason;
use pi::prelude::*;
use pi::provider::{Reply, Request};

pi::extension!("offline");

#[pi::provider]
fn offline() -> Provider {
    let model = Model::new("offline")
        .name("Offline (not a language model)")
        .context_window(100_000_000);
    Provider::new("offline")
        .model(model)
        .stream(answer)
        .by_name_only()
}

async fn answer(request: &Request, reply: &mut Reply) -> Result<StopReason> {
    let last = request
        .messages
        .last()
        .context("there is nothing to answer")?;
    let text = last.text();
    let prompt = text.trim();
    let name_end = prompt.find([' ', '\n', '{']).unwrap_or(prompt.len());
    let (name, arguments) = prompt.split_at(name_end);
    let looks_like_call = arguments.is_empty() || arguments.trim_start().starts_with('{');
    if last.as_tool_result().is_some() {
        reply.text(&text).await;
    } else if looks_like_call && request.tools.iter().any(|tool| tool.name == name) {
        reply.tool_call("", name, arguments).await;
    } else {
        reply.text(&help(request)).await;
    }
    Ok(StopReason::Stop)
}

fn help(request: &Request) -> String {
    let mut text = String::from(
        "I am `offline`, a stand-in and not a language model. \
         Send a tool's name and its arguments, as in `read {\"path\": \"README.md\"}`, \
         and I call it and repeat the result.\n\n",
    );
    for tool in &request.tools {
        let mut fields = Vec::new();
        if let Some(properties) = tool.parameters["properties"].as_object() {
            fields.extend(properties.keys().map(String::as_str));
        }
        let fields = fields.join(", ");
        let purpose = first_sentence(&tool.description);
        let _ = writeln!(text, "- `{}` ({fields}): {purpose}", tool.name);
    }
    text + "\nFor a real model, use `/login`, set a key such as `ANTHROPIC_API_KEY`, \
            or add a provider to `models.json` in the agent folder (`~/.pi/agent`). \
            Then choose one with `--model`."
}

fn first_sentence(text: &str) -> &str {
    let line = text.lines().next().unwrap_or_default();
    let sentence = line.split_inclusive(". ").next().unwrap_or_default();
    sentence.trim_end()
}
