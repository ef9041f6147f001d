//! Writes a session as one HTML page. The page has no script and loads nothing, and all content in
//! it is escaped.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use pi::message::{AssistantMessage, Block, Content, Message};
use pi::session::{Entry, Session};
use pi::text::escape_markup as escape;

const STYLE: &str = include_str!("style.css");

/// Writes `session` as one self-contained page that only its owner can read, and returns the page's
/// path.
///
/// A relative `path` starts at `folder`. Without a `path`, the page is named after the session and
/// put in `folder`.
pub fn export_html(session: &Session, folder: &Path, path: Option<&Path>) -> Result<PathBuf> {
    let path = match path {
        Some(path) => folder.join(pi::fs::expand_home(path)),
        None => folder.join(default_file_name(session)),
    };
    ensure!(
        !has_extension(&path, "jsonl"),
        "a session is exported only as HTML: for JSONL, copy its file"
    );
    ensure!(
        has_extension(&path, "html") || !path.exists(),
        "{} exists and is no HTML page, so it was left alone",
        path.display()
    );

    let page = render_page(session);
    // Entries that could not be read are missing from the page, which must then not be written.
    session.check_reads()?;
    pi::fs::write_private(&path, page.as_bytes())
        .with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path)
}

fn default_file_name(session: &Session) -> String {
    // The id comes from the session's file, and must not lead out of the folder.
    let id = session.id().replace(['/', '\\'], "-");
    format!("pi-session-{id}.html")
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

fn render_page(session: &Session) -> String {
    let header = session.header();
    let title = match session.name() {
        Some(name) => escape(&name),
        None => escape(&format!("Session {}", header.id)),
    };
    let about = escape(&format!("{} · {}", header.cwd.display(), header.timestamp));
    let entries = render_entries(session);
    format!(
        "<!doctype html>\n<html><head><meta charset=\"utf-8\">\
         <meta http-equiv=\"Content-Security-Policy\" \
         content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\
         <meta name=\"viewport\" content=\"width=device-width\">\
         <title>{title}</title><style>{STYLE}</style></head>\n\
         <body><h1>{title}</h1><p class=\"meta\">{about}</p>\n{entries}</body></html>\n"
    )
}

/// Renders the current branch, and then all other entries in one folded section.
fn render_entries(session: &Session) -> String {
    let branch = session.branch();
    let mut html = String::new();
    for entry in &branch {
        html.extend(render_entry(entry));
    }

    let branch_ids: HashSet<_> = branch.iter().map(|entry| &entry.id).collect();
    let mut other_branches = String::new();
    for entry in session.entries() {
        if !branch_ids.contains(&entry.id) {
            other_branches.extend(render_entry(&entry));
        }
    }
    if !other_branches.is_empty() {
        html += &folded("Other branches", &other_branches);
    }
    html
}

/// Returns `None` for an entry that has nothing to show.
fn render_entry(entry: &Entry) -> Option<String> {
    let message = entry.message()?;
    let class = match &*message {
        Message::User(_) | Message::BashExecution(_) => "user",
        Message::Assistant(reply) if reply.failed() => "error",
        Message::ToolResult(result) if result.is_error => "error",
        _ => "",
    };
    let body = match &*message {
        Message::User(user) => titled("User", &render_content("p", &user.content)),
        Message::Assistant(reply) => titled(&reply.model, &render_reply(reply)),
        Message::ToolResult(result) => {
            let title = format!("Result of {}", result.tool_name);
            folded(&title, &render_content("pre", &result.content))
        }
        Message::BashExecution(run) => {
            let title = format!("$ {}", run.command);
            titled(&title, &element("pre", &run.result.output))
        }
        Message::Custom(custom) if custom.display => {
            titled(&custom.custom_type, &render_content("p", &custom.content))
        }
        Message::CompactionSummary(summary) => {
            folded("Compaction", &element("p", &summary.summary))
        }
        Message::BranchSummary(summary) => {
            folded("Summary of another branch", &element("p", &summary.summary))
        }
        _ => return None,
    };
    Some(format!("<section class=\"{class}\">{body}</section>\n"))
}

fn render_reply(reply: &AssistantMessage) -> String {
    let mut html: String = reply.content.iter().map(render_block).collect();
    if let Some(error) = &reply.error_message {
        html += &element("p", error);
    }
    html
}

fn render_block(block: &Block) -> String {
    match block {
        Block::Text { text, .. } => element("p", text),
        Block::Thinking { thinking, .. } => folded("Thinking", &element("p", thinking)),
        Block::ToolCall(call) => element("pre", &format!("{} {:#}", call.name, call.arguments)),
    }
}

/// Renders images as they are, and each text in an element with this `tag`.
fn render_content(tag: &str, parts: &[Content]) -> String {
    let mut html = String::new();
    for part in parts {
        match part {
            Content::Text { text } => html += &element(tag, text),
            Content::Image { data, mime_type } => {
                let source = format!("data:{};base64,{}", escape(mime_type), escape(data));
                html += &format!("<img alt=\"An image\" src=\"{source}\">");
            }
        }
    }
    html
}

fn element(tag: &str, text: &str) -> String {
    format!("<{tag}>{}</{tag}>", escape(text))
}

fn titled(title: &str, html: &str) -> String {
    format!("<h2>{}</h2>{html}", escape(title))
}

fn folded(title: &str, html: &str) -> String {
    format!(
        "<details><summary>{}</summary>{html}</details>",
        escape(title)
    )
}
