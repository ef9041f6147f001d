//! One message as HTML. A call's result stands with the call.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use pi::message::{Block, Content, Message, ToolResultMessage, ToolUse};
use pi::session::Entry;
use pi::text::escape_markup as escape;
use pi::ui::{Role, Theme, View};

use super::markdown;

/// Longer output is folded.
const MAX_OPEN_LINES: usize = 8;

/// Which result belongs to which call. Servers reuse the ids of calls, so the reply's entry counts too.
pub struct Results {
    by_call: HashMap<(String, String), Arc<Message>>,
    /// The entries of those results.
    placed: HashSet<String>,
}

impl Results {
    /// Each entry must come after its parent.
    pub fn of(entries: &[&Entry]) -> Self {
        let mut results = Self {
            by_call: HashMap::new(),
            placed: HashSet::new(),
        };
        // The last reply at or above each entry.
        let mut replies: HashMap<&str, &Entry> = HashMap::new();
        for &entry in entries {
            let message = entry.message();
            if message
                .as_ref()
                .is_some_and(|message| message.as_assistant().is_some())
            {
                replies.insert(&entry.id, entry);
            } else if let Some(&reply) = entry
                .parent_id
                .as_deref()
                .and_then(|parent| replies.get(parent))
            {
                replies.insert(&entry.id, reply);
                if let Some(message) = message {
                    results.place(entry, &message, reply);
                }
            }
        }
        results
    }

    fn place(&mut self, entry: &Entry, message: &Arc<Message>, reply: &Entry) {
        let (Some(result), Some(reply_message)) = (message.as_tool_result(), reply.message())
        else {
            return;
        };
        let mut calls = reply_message
            .as_assistant()
            .into_iter()
            .flat_map(|reply| reply.tool_uses());
        let key = (reply.id.clone(), result.tool_call_id.clone());
        if calls.any(|call| call.id == result.tool_call_id) && !self.by_call.contains_key(&key) {
            self.by_call.insert(key, message.clone());
            self.placed.insert(entry.id.clone());
        }
    }
}

/// It is empty for a message that has nothing to show.
pub fn render(entry: &Entry, message: &Message, results: &Results) -> String {
    let (class, body) = match message {
        Message::User(user) => ("user", content("p", &user.content)),
        Message::Assistant(reply) => {
            let mut html = String::new();
            for block in &reply.content {
                html += &match block {
                    Block::Text { text, .. } => markdown::render(text),
                    Block::Thinking { thinking, .. } => {
                        folded("Thinking", &markdown::render(thinking))
                    }
                    Block::ToolCall(used) => {
                        let result = results.by_call.get(&(entry.id.clone(), used.id.clone()));
                        call(used, result.and_then(|result| result.as_tool_result()))
                    }
                };
            }
            if let Some(error) = &reply.error_message {
                html += &format!("<p class=\"error\">{}</p>", escape(error));
            }
            ("reply", html)
        }
        Message::ToolResult(result) if !results.placed.contains(&entry.id) => {
            ("call", element("h2", &result.tool_name) + &outcome(result))
        }
        Message::BashExecution(run) => (
            "call",
            element("h2", &format!("! {}", run.command)) + &output(&run.result.output),
        ),
        Message::Custom(custom) if custom.display => (
            "call",
            element("h2", &custom.custom_type) + &content("p", &custom.content),
        ),
        Message::CompactionSummary(summary) => (
            "",
            folded(
                "Older messages were summarised",
                &markdown::render(&summary.summary),
            ),
        ),
        Message::BranchSummary(summary) => (
            "",
            folded(
                "Another branch was summarised",
                &markdown::render(&summary.summary),
            ),
        ),
        _ => return String::new(),
    };
    format!("<section class=\"{class}\">{body}</section>\n")
}

/// The heading has the tool and its first argument. The others are folded.
fn call(call: &ToolUse, result: Option<&ToolResultMessage>) -> String {
    let mut heading = format!("<b>{}</b>", escape(&call.name));
    let mut others = String::new();
    for (index, (name, value)) in call.arguments.as_object().into_iter().flatten().enumerate() {
        match value.as_str() {
            Some(text) if index == 0 => heading += &format!(" {}", escape(text)),
            Some(text) => others += &element("pre", &format!("{name}: {text}")),
            None => others += &element("pre", &format!("{name}: {value:#}")),
        }
    }
    if !others.is_empty() {
        others = folded("Arguments", &others);
    }
    let class = if result.is_some_and(|result| result.is_error) {
        "call failed"
    } else {
        "call"
    };
    format!(
        "<div class=\"{class}\"><h2>{heading}</h2>{others}{}</div>",
        result.map(outcome).unwrap_or_default()
    )
}

fn outcome(result: &ToolResultMessage) -> String {
    if let Some(diff) = result.details["diff"].as_str() {
        let mut html = String::from("<pre class=\"diff\">");
        for line in diff.lines() {
            let tag = match line.chars().next() {
                Some('+') => "ins",
                Some('-') => "del",
                _ => "span",
            };
            html += &element(tag, line);
        }
        return html + "</pre>";
    }
    let mut html = output(&Content::join_text(&result.content));
    for image in result
        .content
        .iter()
        .filter(|part| part.as_text().is_none())
    {
        html += &content("p", std::slice::from_ref(image));
    }
    html
}

/// Without escape sequences, and with each progress bar in its last state.
fn output(text: &str) -> String {
    let lines: Vec<_> = View::new(0, 0, &Theme::default())
        .output(Role::Text, text)
        .iter()
        .map(ToString::to_string)
        .collect();
    let html = element("pre", &lines.join("\n"));
    if lines.len() > MAX_OPEN_LINES {
        folded(&format!("{} lines", lines.len()), &html)
    } else {
        html
    }
}

/// Renders images as they are, and each text in an element with this `tag`.
fn content(tag: &str, parts: &[Content]) -> String {
    let mut html = String::new();
    for part in parts {
        match part {
            Content::Text { text } => html += &element(tag, text),
            Content::Image { data, mime_type } => {
                html += &format!(
                    "<img alt=\"An image\" src=\"data:{};base64,{}\">",
                    escape(mime_type),
                    escape(data)
                );
            }
        }
    }
    html
}

fn element(tag: &str, text: &str) -> String {
    format!("<{tag}>{}</{tag}>", escape(text))
}

fn folded(title: &str, html: &str) -> String {
    format!("<details>{}{html}</details>", element("summary", title))
}
