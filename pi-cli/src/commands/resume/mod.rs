//! `/resume`: finding, renaming and deleting sessions.

mod list;
mod search;

use std::path::PathBuf;

use pi::prelude::*;
use pi::session::{Session, locate};

use self::list::{Listed, Request, SessionList};

const TITLE: &str = "Resume a session";

/// Find another session and continue it
#[pi::command(builtin)]
pub(crate) async fn resume(path: String, ctx: CommandContext) -> Result<()> {
    let chosen = if !path.is_empty() {
        Some(PathBuf::from(path))
    } else if ctx.ui().has_screen() {
        pick(&ctx).await?
    } else {
        let sessions = read(false, &ctx).await?;
        let index = ctx
            .ui()
            .choose(TITLE, sessions.iter().map(|session| &session.title))
            .await;
        index.map(|index| sessions[index].saved.path.clone())
    };
    if let Some(path) = chosen {
        ctx.switch_session(&path).await?;
    }
    Ok(())
}

/// The list ends with a request, and is shown again as it was once that has been carried out.
async fn pick(ctx: &CommandContext) -> Result<Option<PathBuf>> {
    let mut list = SessionList::new(Context::clone(ctx));
    loop {
        list.set_sessions(read(list.has_all_folders, ctx).await?);
        let Some((request, returned)) = ctx.ui().custom(TITLE, list).await else {
            return Ok(None);
        };
        list = returned;
        let result = match request {
            Request::Open(path) => return Ok(Some(path)),
            Request::Reload => Ok(()),
            Request::Rename(session) => rename(&session, ctx).await,
            Request::Delete(session) => delete(&session, ctx).await,
        };
        if let Err(error) = result {
            ctx.ui().error(format!("{error:#}"));
        }
    }
}

/// Each row needs its session's file, so they are read on another thread.
async fn read(has_all_folders: bool, ctx: &Context) -> Result<Vec<Listed>> {
    let found = match (ctx.config().agent_dir(), ctx.session_folder()) {
        (Some(agent_dir), _) if has_all_folders => locate::everywhere(agent_dir),
        (_, Some(folder)) => locate::in_folder(&folder),
        _ => Vec::new(),
    };
    Ok(tokio::task::spawn_blocking(|| found.into_iter().map(Listed::read).collect()).await?)
}

fn is_open(session: &Listed, ctx: &Context) -> Result<bool> {
    Ok(ctx.session()?.file().as_ref() == Some(&session.saved.path))
}

async fn rename(session: &Listed, ctx: &Context) -> Result<()> {
    let Some(name) = ctx.ui().input("Name the session", &session.title).await else {
        return Ok(());
    };
    if is_open(session, ctx)? {
        ctx.set_session_name(&name).await
    } else {
        Session::rename(&session.saved.path, &name)
    }
}

async fn delete(session: &Listed, ctx: &Context) -> Result<()> {
    ensure!(
        !is_open(session, ctx)?,
        "the open session cannot be deleted"
    );
    let path = &session.saved.path;
    if ctx
        .ui()
        .confirm(
            "Delete this session for good?",
            format!("{}\n{}", session.title, path.display()),
        )
        .await
    {
        Session::delete(path).context("it was not deleted")?;
    }
    Ok(())
}
