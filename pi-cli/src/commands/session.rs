//! Starting, finding, naming and saving sessions.

use std::path::{Path, PathBuf};

use pi::prelude::*;
use pi::session::Session;
use pi::session::locate::{self, Saved};

use super::{columns, one_line};
use crate::numbers::{age, tokens};

/// Start a new session
#[pi::command]
pub(crate) async fn new(_: String, ctx: CommandContext) -> Result<()> {
    ctx.new_session(None).await?;
    Ok(())
}

/// Continue another session
#[pi::command]
pub(crate) async fn resume(path: String, ctx: CommandContext) -> Result<()> {
    let chosen = if path.is_empty() {
        pick_session(&ctx).await?
    } else {
        Some(PathBuf::from(path))
    };
    if let Some(path) = chosen {
        ctx.switch_session(&path).await?;
    }
    Ok(())
}

/// Lets the user pick one of this folder's sessions, or through the last row, one of any folder's.
async fn pick_session(ctx: &CommandContext) -> Result<Option<PathBuf>> {
    const TITLE: &str = "Resume a session";
    let local = match ctx.session_folder() {
        Some(folder) => locate::in_folder(&folder),
        None => Vec::new(),
    };
    let mut rows = read_rows(local.clone(), Origin::ThisFolder).await?;
    rows.push("Sessions of all folders…".into());
    let Some(index) = ctx.ui().choose(TITLE, rows).await else {
        return Ok(None);
    };
    if let Some(saved) = local.get(index) {
        return Ok(Some(saved.path.clone()));
    }

    let all = match ctx.config().agent_dir() {
        Some(agent_dir) => locate::everywhere(agent_dir),
        None => Vec::new(),
    };
    let rows = read_rows(all.clone(), Origin::AllFolders).await?;
    let index = ctx.ui().choose(TITLE, rows).await;
    Ok(index.map(|index| all[index].path.clone()))
}

/// Where the sessions of a list come from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    ThisFolder,
    /// Each row then names its session's folder.
    AllFolders,
}

/// Each row needs its session's file, so they are read on another thread.
async fn read_rows(sessions: Vec<Saved>, origin: Origin) -> Result<Vec<String>> {
    let read = move || sessions.iter().map(|saved| row(saved, origin)).collect();
    Ok(tokio::task::spawn_blocking(read).await?)
}

fn row(saved: &Saved, origin: Origin) -> String {
    let session = Session::read(&saved.path).ok();
    let title = session
        .as_ref()
        .and_then(Session::title)
        .unwrap_or_else(|| saved.path.display().to_string());
    let age = age(saved.modified.elapsed().unwrap_or_default());
    let mut row = format!("{}\t{age}", one_line(&title));
    if origin == Origin::AllFolders
        && let Some(session) = session
    {
        row += &format!(" · {}", session.header().cwd.display());
    }
    row
}

/// Summarise older messages, with optional instructions
#[pi::command]
async fn compact(instructions: String, ctx: CommandContext) -> Result<()> {
    let instructions = if instructions.is_empty() {
        None
    } else {
        Some(instructions)
    };
    ctx.compact(instructions).await?;
    Ok(())
}

/// Name the session, or show its name
#[pi::command]
async fn name(name: String, ctx: CommandContext) -> Result<()> {
    if !name.is_empty() {
        ctx.set_session_name(&name).await?;
    }
    match ctx.session()?.name() {
        Some(name) => ctx.ui().notify(format!("The session is called {name}.")),
        None => ctx.ui().notify("The session has no name."),
    }
    Ok(())
}

/// Show the session's file, counts and cost
#[pi::command]
fn session(_: String, ctx: CommandContext) -> Result<()> {
    let session = ctx.session()?;
    let file = match session.file() {
        Some(file) => file.display().to_string(),
        None => "not saved".into(),
    };
    let stats = session.stats();
    let usage = stats.usage;
    let token_counts = format!(
        "{} in, {} out, {} read from the cache, {} written to it",
        tokens(usage.input),
        tokens(usage.output),
        tokens(usage.cache_read),
        tokens(usage.cache_write)
    );
    let rows = [
        ("Id", session.id()),
        ("File", file),
        ("Prompts", stats.user_messages.to_string()),
        ("Tool calls", stats.tool_calls.to_string()),
        ("Tokens", token_counts),
        ("Cost", format!("${:.4}", usage.cost.total)),
    ];
    ctx.ui().notify(columns(&rows));
    Ok(())
}

/// Copy the last answer
#[pi::command]
pub(crate) fn copy(_: String, ctx: CommandContext) -> Result<()> {
    ensure!(
        ctx.mode() == pi::ui::Mode::Tui,
        "there is no clipboard in this mode"
    );
    let answer = ctx.session()?.last_answer();
    ctx.ui().copy(answer.context("there is no answer yet")?);
    Ok(())
}

/// Write the session as an HTML page
#[pi::command]
fn export(path: String, ctx: CommandContext) -> Result<()> {
    let path = if path.is_empty() {
        None
    } else {
        Some(Path::new(&path))
    };
    let page = crate::export_html(ctx.session()?, ctx.cwd(), path)?;
    ctx.ui().notify(format!("Wrote {}", page.display()));
    Ok(())
}
