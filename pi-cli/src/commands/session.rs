//! Starting, naming, exporting and importing sessions.

use std::path::Path;

use pi::prelude::*;
use pi::session::Session;

use super::columns;
use crate::numbers::tokens;

/// Start a new session
#[pi::command(builtin)]
pub(crate) async fn new(_: String, ctx: CommandContext) -> Result<()> {
    ctx.new_session(None).await?;
    Ok(())
}

/// Start a new session, as /new does
#[pi::command(builtin)]
async fn clear(text: String, ctx: CommandContext) -> Result<()> {
    new(text, ctx).await
}

/// Summarise older messages, with optional instructions
#[pi::command(builtin)]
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
#[pi::command(builtin)]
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
#[pi::command(builtin)]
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
#[pi::command(builtin)]
pub(crate) fn copy(_: String, ctx: CommandContext) -> Result<()> {
    ensure!(
        ctx.mode() == pi::ui::Mode::Tui,
        "there is no clipboard in this mode"
    );
    let answer = ctx.session()?.last_answer();
    ctx.ui().copy(answer.context("there is no answer yet")?);
    Ok(())
}

/// Write the session as an HTML page, or to a path that ends in .jsonl as a session file
#[pi::command(builtin)]
fn export(path: String, ctx: CommandContext) -> Result<()> {
    let path = unquoted(&path);
    let written = if path
        .extension()
        .is_some_and(|extension| extension == "jsonl")
    {
        crate::export::export_jsonl(ctx.session()?, &ctx.cwd().join(pi::fs::expand_home(path)))?
    } else {
        crate::export_html(
            ctx.session()?,
            ctx.cwd(),
            Some(path).filter(|path| !path.as_os_str().is_empty()),
        )?
    };
    ctx.ui().notify(format!("Wrote {}", written.display()));
    Ok(())
}

/// Copy a session file to this folder's sessions, and continue it
#[pi::command(builtin)]
async fn import(path: String, ctx: CommandContext) -> Result<()> {
    ensure!(!path.is_empty(), "name the file: /import PATH");
    let source = ctx.cwd().join(pi::fs::expand_home(unquoted(&path)));
    let header = Session::read(&source)?.header();
    let folder = ctx
        .session_folder()
        .context("sessions are not saved in this run: use /resume PATH")?;
    // Both parts come from the file, and must not lead out of the folder.
    let plain = |text: &str| {
        pi::text::head(text, 100).replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "-")
    };
    let copy = folder.join(format!(
        "{}_{}.jsonl",
        plain(&header.timestamp),
        plain(&header.id)
    ));
    ensure!(
        !copy.exists(),
        "this session is here already, as {}: /resume opens either file",
        copy.display()
    );
    pi::fs::create_private_dir(&folder)?;
    pi::fs::write_private(&copy, &with_folder(&std::fs::read(source)?, ctx.cwd())?)?;
    ctx.switch_session(&copy).await?;
    Ok(())
}

/// The session with `cwd` in its header. It may come from another project, where the agent must not work.
fn with_folder(file: &[u8], cwd: &Path) -> Result<Vec<u8>> {
    let mut parts = file.trim_ascii_start().splitn(2, |byte| *byte == b'\n');
    let first_line = pi::text::decode(parts.next().unwrap_or_default());
    let mut header: serde_json::Map<String, Value> =
        pi::json::parse(&first_line).context("its first line is damaged")?;
    header.insert("cwd".into(), cwd.to_string_lossy().into());
    Ok([
        format!("{}\n", json!(header)).as_bytes(),
        parts.next().unwrap_or_default(),
    ]
    .concat())
}

fn unquoted(path: &str) -> &Path {
    Path::new(path.trim_matches(['"', '\'']))
}
