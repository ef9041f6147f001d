//! Writes a session as one HTML page. The page has no script and loads nothing, and all content in
//! it is escaped.

mod markdown;
mod messages;
mod outline;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use pi::session::Session;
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
        "this writes only HTML: for JSONL, use /export in the session"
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
    let outline::Page { navigation, main } = outline::render(session);
    format!(
        "<!doctype html>\n<html><head><meta charset=\"utf-8\">\
         <meta http-equiv=\"Content-Security-Policy\" \
         content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\
         <meta name=\"viewport\" content=\"width=device-width\">\
         <title>{title}</title><style>{STYLE}</style></head>\n\
         <body><nav>{navigation}</nav>\n\
         <main><h1>{title}</h1><p class=\"meta\">{about}</p>\n{main}</main></body></html>\n"
    )
}

/// Writes the current branch as a session file of its own, and returns its path.
pub fn export_jsonl(session: &Session, path: &Path) -> Result<PathBuf> {
    // It could be the only copy of another session, or of this one's other branches.
    ensure!(
        !path.exists(),
        "{} exists, so it was left alone",
        path.display()
    );
    let mut header = serde_json::json!({ "type": "session" });
    pi::json::merge(&mut header, &serde_json::to_value(session.header())?);
    let branch: HashSet<_> = session
        .branch()
        .iter()
        .map(|entry| entry.id.clone())
        .collect();
    let mut lines = format!("{header}\n");
    for entry in session.stored_entries(None)? {
        if entry["id"].as_str().is_some_and(|id| branch.contains(id)) {
            lines += &format!("{entry}\n");
        }
    }
    pi::fs::write_private(path, lines.as_bytes())
        .with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path.into())
}
