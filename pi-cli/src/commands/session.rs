//! Starting, finding, naming and saving sessions.

use std::path::Path;

use pi::prelude::*;
use pi::session::Session;
use pi::session::locate::{self, Saved};

use super::{columns, one_line};
use crate::numbers::{age, tokens};

/// Start a new session
#[pi::command]
pub(crate) async fn new(_: String, ctx: CommandContext) -> Result<()> {
    ctx.new_session(None).await.map(drop)
}

/// Continue another session
#[pi::command]
pub(crate) async fn resume(path: String, ctx: CommandContext) -> Result<()> {
    if !path.is_empty() {
        return ctx.switch_session(Path::new(&path)).await.map(drop);
    }
    let mut saved = ctx
        .session_folder()
        .map(|folder| locate::in_folder(&folder))
        .unwrap_or_default();
    for is_everywhere in [false, true] {
        let listed = saved.clone();
        let rows = pi::tokio::task::spawn_blocking(move || {
            listed
                .iter()
                .map(|one| row(one, is_everywhere))
                .collect::<Vec<_>>()
        });
        let more = (!is_everywhere).then(|| "Sessions of all folders…".to_owned());
        let Some(index) = ctx
            .ui()
            .choose("Resume a session", rows.await?.into_iter().chain(more))
            .await
        else {
            break;
        };
        if let Some(chosen) = saved.get(index) {
            return ctx.switch_session(&chosen.path).await.map(drop);
        }
        saved = ctx
            .config()
            .agent_dir()
            .map(locate::everywhere)
            .unwrap_or_default();
    }
    Ok(())
}

fn row(saved: &Saved, with_folder: bool) -> String {
    let session = Session::read(&saved.path).ok();
    let title = session
        .as_ref()
        .and_then(Session::title)
        .unwrap_or_else(|| saved.path.display().to_string());
    let folder = session
        .filter(|_| with_folder)
        .map(|session| format!(" · {}", session.header().cwd.display()));
    format!(
        "{}\t{}{}",
        one_line(&title),
        age(saved.modified.elapsed().unwrap_or_default()),
        folder.unwrap_or_default()
    )
}

/// Summarise older messages, with optional instructions
#[pi::command]
async fn compact(instructions: String, ctx: CommandContext) -> Result<()> {
    ctx.compact(Some(instructions).filter(|text| !text.is_empty()))
        .await
        .map(drop)
}

/// Name the session, or show its name
#[pi::command]
async fn name(name: String, ctx: CommandContext) -> Result<()> {
    if !name.is_empty() {
        ctx.set_session_name(&name).await?;
    }
    ctx.ui().notify(
        ctx.session()?
            .name()
            .map_or("The session has no name.".into(), |name| {
                format!("The session is called {name}.")
            }),
    );
    Ok(())
}

/// Show the session's file, counts and cost
#[pi::command]
fn session(_: String, ctx: CommandContext) -> Result<()> {
    let session = ctx.session()?;
    let (stats, file) = (
        session.stats(),
        session
            .file()
            .map_or("not saved".into(), |file| file.display().to_string()),
    );
    let usage = stats.usage;
    let [input, output, read, written] = [
        usage.input,
        usage.output,
        usage.cache_read,
        usage.cache_write,
    ]
    .map(tokens);
    let rows = [
        ("Id", session.id()),
        ("File", file),
        ("Prompts", stats.user_messages.to_string()),
        ("Tool calls", stats.tool_calls.to_string()),
        (
            "Tokens",
            format!(
                "{input} in, {output} out, {read} read from the cache, {written} written to it"
            ),
        ),
        ("Cost", format!("${:.4}", usage.cost.total)),
    ];
    ctx.ui()
        .notify(columns(rows.map(|(name, value)| (name.into(), value))));
    Ok(())
}

/// Copy the last answer
#[pi::command]
pub(crate) fn copy(_: String, ctx: CommandContext) -> Result<()> {
    ensure!(
        ctx.mode() == pi::ui::Mode::Tui,
        "there is no clipboard in this mode"
    );
    ctx.ui().copy(
        ctx.session()?
            .last_answer()
            .context("there is no answer yet")?,
    );
    Ok(())
}

/// Write the session as an HTML page
#[pi::command]
fn export(path: String, ctx: CommandContext) -> Result<()> {
    let path = (!path.is_empty()).then(|| Path::new(&path));
    let page = crate::export_html(ctx.session()?, ctx.cwd(), path)?;
    ctx.ui().notify(format!("Wrote {}", page.display()));
    Ok(())
}
