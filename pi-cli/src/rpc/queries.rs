//! The answers to commands that only look.

use std::collections::HashMap;
use std::fmt::Write;

use anyhow::Result;
use pi::message::Message;
use pi::session::Session;
use pi::{Agent, CommandSource, Context};
use serde_json::value::RawValue;
use serde_json::{Value, json};

/// JavaScript leaves out what is undefined.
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
    let (tuning, queued) = (agent.tuning(), agent.queued());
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
            "input": usage.input, "output": usage.output,
            "cacheRead": usage.cache_read, "cacheWrite": usage.cache_write, "total": usage.total_tokens,
        },
        "cost": usage.cost.total,
        "contextUsage": context.context_usage(),
    }))
}

pub fn fork_messages(session: &Session) -> Value {
    let prompts = session.entries().into_iter().filter_map(|entry| {
        let message = entry
            .message()
            .filter(|message| matches!(**message, Message::User(_)))?;
        Some(json!({ "entryId": entry.id, "text": message.text() }))
    });
    json!({ "messages": Value::from_iter(prompts) })
}

pub fn commands(context: &Context) -> Value {
    let commands = context.commands().into_iter().map(|command| {
        let is_builtin = command.source == CommandSource::Extension;
        let is_users = is_builtin
            || !command.path.starts_with(context.cwd())
            || context
                .config()
                .agent_dir()
                .is_some_and(|dir| command.path.starts_with(dir));
        let source_info = json!({
            "path": command.path.to_string_lossy(),
            "source": if is_builtin { "builtin" } else { "local" },
            "scope": if is_users { "user" } else { "project" },
            "origin": "top-level",
        });
        json!({
            "name": command.name,
            "description": command.description,
            "source": command.source,
            "sourceInfo": source_info,
        })
    });
    json!({ "commands": Value::from_iter(commands) })
}

/// The tree nests as deep as the conversation is long, so it is written without recursion.
pub fn tree(session: &Session) -> Result<Box<RawValue>> {
    let (entries, labels) = (session.stored_entries(None)?, session.labels());
    let mut children: HashMap<Option<&str>, Vec<&Value>> = HashMap::new();
    for entry in &entries {
        children
            .entry(entry["parentId"].as_str())
            .or_default()
            .push(entry);
    }
    let mut text = String::from(r#"{"tree":["#);
    let mut open = vec![children.remove(&None).unwrap_or_default().into_iter()];
    while let Some(siblings) = open.last_mut() {
        let Some(entry) = siblings.next() else {
            open.pop();
            text.push_str(if open.is_empty() { "]" } else { "]}" });
            continue;
        };
        let (id, comma) = (
            entry["id"].as_str().unwrap_or_default(),
            if text.ends_with('[') { "" } else { "," },
        );
        let label = labels
            .get(id)
            .map(|label| format!(r#""label":{},"#, json!(label)))
            .unwrap_or_default();
        write!(text, r#"{comma}{{"entry":{entry},{label}"children":["#)?;
        open.push(children.remove(&Some(id)).unwrap_or_default().into_iter());
    }
    write!(text, r#","leafId":{}}}"#, json!(session.leaf_id()))?;
    Ok(RawValue::from_string(text)?)
}
