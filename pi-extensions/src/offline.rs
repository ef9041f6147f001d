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
    let (name, arguments) = text.trim().split_at(
        text.trim()
            .find([' ', '\n', '{'])
            .unwrap_or(text.trim().len()),
    );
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
        let fields = tool.parameters["properties"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, _)| name.as_str());
        let purpose = tool
            .description
            .split_inclusive(". ")
            .next()
            .and_then(|first| first.lines().next())
            .unwrap_or_default();
        let _ = writeln!(
            text,
            "- `{}` ({}): {}",
            tool.name,
            fields.collect::<Vec<_>>().join(", "),
            purpose.trim_end()
        );
    }
    text + "\nFor a real model, use `/login`, set a key such as `ANTHROPIC_API_KEY`, \
            or add a provider to `models.json` in the agent folder (`~/.pi/agent`). \
            Then choose one with `--model`."
}
