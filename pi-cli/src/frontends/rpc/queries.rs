//! The responses to commands that change nothing.

use std::collections::HashMap;
use std::fmt::Write;
use std::path::Path;

use anyhow::Result;
use pi::message::Message;
use pi::model::ThinkingLevel;
use pi::session::Session;
use pi::{Agent, CommandSource, Context};
use serde_json::value::RawValue;
use serde_json::{Value, json};

/// Removes the fields that are null. They are `undefined` in Pi, and so missing from its JSON.
fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

fn file_of(session: &Session) -> Option<String> {
    session.file().map(|path| path.to_string_lossy().into())
}

pub fn state(agent: &Agent, context: &Context, session: &Session) -> Value {
    let tuning = agent.tuning();
    let queued = agent.queued();
    without_nulls(json!({
        "model": context.model(),
        "thinkingLevel": context.thinking_level(),
        "isStreaming": agent.is_running(),
        "isCompacting": agent.is_compacting(),
        "steeringMode": tuning.steering_mode,
        "followUpMode": tuning.follow_up_mode,
        "sessionFile": file_of(session),
        "sessionId": session.id(),
        "sessionName": session.name(),
        "autoCompactionEnabled": tuning.auto_compaction,
        "messageCount": session.messages().len(),
        "pendingMessageCount": queued.steering.len() + queued.follow_up.len(),
    }))
}

pub fn stats(context: &Context, session: &Session) -> Value {
    let stats = session.stats();
    let usage = stats.usage;
    without_nulls(json!({
        "sessionFile": file_of(session),
        "sessionId": session.id(),
        "userMessages": stats.user_messages,
        "assistantMessages": stats.assistant_messages,
        "toolCalls": stats.tool_calls,
        "toolResults": stats.tool_results,
        "totalMessages": stats.total_messages,
        "tokens": {
            "input": usage.input,
            "output": usage.output,
            "cacheRead": usage.cache_read,
            "cacheWrite": usage.cache_write,
            "total": usage.total_tokens,
        },
        "cost": usage.cost.total,
        "contextUsage": context.context_usage(),
    }))
}

pub fn thinking_levels(context: &Context) -> Value {
    let levels = match context.model() {
        Some(model) => model.thinking_levels(),
        None => vec![ThinkingLevel::Off],
    };
    json!({ "levels": levels })
}

pub fn fork_messages(session: &Session) -> Value {
    let mut prompts = Vec::new();
    for entry in session.entries() {
        if let Some(message) = entry.message()
            && let Message::User(_) = *message
        {
            prompts.push(json!({ "entryId": entry.id, "text": message.text() }));
        }
    }
    json!({ "messages": prompts })
}

pub fn commands(context: &Context) -> Value {
    let mut commands = Vec::new();
    for command in context.commands() {
        let is_builtin = command.source == CommandSource::Extension;
        let is_from_project = !is_builtin && is_project_file(&command.path, context);
        commands.push(json!({
            "name": command.name,
            "description": command.description,
            "source": command.source,
            "sourceInfo": {
                "path": command.path.to_string_lossy(),
                "source": if is_builtin { "builtin" } else { "local" },
                "scope": if is_from_project { "project" } else { "user" },
                "origin": "top-level",
            },
        }));
    }
    json!({ "commands": commands })
}

fn is_project_file(path: &Path, context: &Context) -> bool {
    // The agent folder is inside the project when the program runs in the home folder.
    let agent_dir = context.config().agent_dir();
    let is_in_agent_dir = agent_dir.is_some_and(|folder| path.starts_with(folder));
    path.starts_with(context.cwd()) && !is_in_agent_dir
}

/// Returns the session's entries as nested nodes, each with its `entry`, `label` and `children`.
///
/// The tree nests as deep as the conversation is long. A serialiser would recurse and overflow the
/// stack, so the JSON is written by hand.
pub fn tree(session: &Session) -> Result<Box<RawValue>> {
    let entries = session.stored_entries(None)?;
    let labels = session.labels();
    let mut children: HashMap<Option<&str>, Vec<&Value>> = HashMap::new();
    for entry in &entries {
        let parent = entry["parentId"].as_str();
        children.entry(parent).or_default().push(entry);
    }

    let mut text = String::from(r#"{"tree":["#);
    // For each array that is open in `text`, the stack has the entries that are yet to be written.
    let roots = children.remove(&None).unwrap_or_default();
    let mut stack = vec![roots.into_iter()];
    while let Some(siblings) = stack.last_mut() {
        let Some(entry) = siblings.next() else {
            // This closes the array, and the node or the response that it is in.
            stack.pop();
            text.push(']');
            if stack.is_empty() {
                write!(text, r#","leafId":{}"#, json!(session.leaf_id()))?;
            }
            text.push('}');
            continue;
        };
        if !text.ends_with('[') {
            text.push(',');
        }
        let id = entry["id"].as_str().unwrap_or_default();
        write!(text, r#"{{"entry":{entry},"#)?;
        if let Some(label) = labels.get(id) {
            write!(text, r#""label":{},"#, json!(label))?;
        }
        text.push_str(r#""children":["#);
        let below = children.remove(&Some(id)).unwrap_or_default();
        stack.push(below.into_iter());
    }
    Ok(RawValue::from_string(text)?)
}
