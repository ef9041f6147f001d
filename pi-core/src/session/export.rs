//! A session as one HTML page. The page has no script and loads nothing, and all content in it is
//! escaped.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};

use super::{Entry, Session};
use crate::message::{Block, Content, Message};
use crate::text::escape_markup as escape;

impl Session {
    /// Writes the session as one self-contained page that only its owner can read, and returns
    /// where. Without a `path`, the page is named after the session and put in `folder`.
    pub fn export_html(&self, folder: &Path, path: Option<&Path>) -> Result<PathBuf> {
        let own_name = format!("pi-session-{}.html", self.id().replace(['/', '\\'], "-"));
        let path = folder.join(path.map_or(own_name.into(), crate::fs::expand_home));
        let has = |wanted: &str| {
            path.extension()
                .is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
        };
        ensure!(
            !has("jsonl"),
            "a session is exported only as HTML: for JSONL, copy its file"
        );
        ensure!(
            has("html") || !path.exists(),
            "{} exists and is no HTML page, so it was left alone",
            path.display()
        );
        let page = self.to_html();
        self.check_reads()?;
        crate::fs::write_private(&path, page.as_bytes())
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }

    fn to_html(&self) -> String {
        let (header, branch) = (self.header(), self.branch());
        let on_branch: HashSet<_> = branch.iter().map(|entry| &entry.id).collect();
        let main: String = branch.iter().map(|entry| section(entry)).collect();
        let others: String = self
            .entries()
            .iter()
            .filter(|e| !on_branch.contains(&e.id))
            .map(|e| section(e))
            .collect();
        let others = if others.is_empty() {
            others
        } else {
            folded("Other branches", &others)
        };
        let title = escape(
            &self
                .name()
                .unwrap_or_else(|| format!("Session {}", header.id)),
        );
        let about = escape(&format!("{} · {}", header.cwd.display(), header.timestamp));
        format!(
            "<!doctype html>\n<html><head><meta charset=\"utf-8\">\
             <meta http-equiv=\"Content-Security-Policy\" \
             content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\
             <meta name=\"viewport\" content=\"width=device-width\"><title>{title}</title><style>{}</style></head>\n\
             <body><h1>{title}</h1><p class=\"meta\">{about}</p>\n{main}{others}</body></html>\n",
            include_str!("export.css")
        )
    }
}

fn section(entry: &Entry) -> String {
    let Some(message) = entry.message() else {
        return String::new();
    };
    let titled = |title: &str, body: String| format!("<h2>{}</h2>{body}", escape(title));
    let (class, body) = match &*message {
        Message::User(user) => ("user", titled("User", content("p", &user.content))),
        Message::Assistant(reply) => {
            let error = reply.error_message.iter().map(|error| element("p", error));
            let body = titled(
                &reply.model,
                reply.content.iter().map(block).chain(error).collect(),
            );
            (if reply.failed() { "error" } else { "" }, body)
        }
        Message::ToolResult(result) => {
            let body = folded(
                &format!("Result of {}", result.tool_name),
                &content("pre", &result.content),
            );
            (if result.is_error { "error" } else { "" }, body)
        }
        Message::BashExecution(run) => (
            "user",
            titled(
                &format!("$ {}", run.command),
                element("pre", &run.result.output),
            ),
        ),
        Message::Custom(custom) if custom.display => (
            "",
            titled(&custom.custom_type, content("p", &custom.content)),
        ),
        Message::CompactionSummary(summary) => {
            ("", folded("Compaction", &element("p", &summary.summary)))
        }
        Message::BranchSummary(summary) => (
            "",
            folded("Summary of another branch", &element("p", &summary.summary)),
        ),
        _ => return String::new(),
    };
    format!("<section class=\"{class}\">{body}</section>\n")
}

fn block(block: &Block) -> String {
    match block {
        Block::Text { text, .. } => element("p", text),
        Block::Thinking { thinking, .. } => folded("Thinking", &element("p", thinking)),
        Block::ToolCall(call) => element("pre", &format!("{} {:#}", call.name, call.arguments)),
    }
}

fn content(tag: &str, parts: &[Content]) -> String {
    let part = |part: &Content| match part {
        Content::Text { text } => element(tag, text),
        Content::Image { data, mime_type } => {
            format!(
                "<img alt=\"An image\" src=\"data:{};base64,{}\">",
                escape(mime_type),
                escape(data)
            )
        }
    };
    parts.iter().map(part).collect()
}

fn element(tag: &str, text: &str) -> String {
    format!("<{tag}>{}</{tag}>", escape(text))
}

fn folded(title: &str, html: &str) -> String {
    format!(
        "<details><summary>{}</summary>{html}</details>",
        escape(title)
    )
}
