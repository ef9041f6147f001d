//! Offers to restore the files when the user forks or moves in the tree.

use std::sync::Mutex;

use pi::prelude::*;

use super::history::{Event, History};
use super::project::Project;
use super::store::{Id, Scope, Store};

/// The files of the point that the conversation is going to. Only the old session can tell, since a
/// fork lacks the entries after that point.
struct Destination(Mutex<Option<Id>>);

impl pi::Init for Destination {
    const OUTLIVES_SESSION: bool = true;

    async fn init(_: Context) -> Result<Self> {
        Ok(Self(Mutex::default()))
    }
}

impl Destination {
    fn replace(&self, files: Option<Id>) -> Option<Id> {
        let mut held = self.0.lock().ok()?;
        std::mem::replace(&mut held, files)
    }
}

#[pi::on("session_before_tree")]
async fn before_move(event: &SessionBeforeTree, ctx: Context) -> Result<()> {
    leave_for(&event.target_id, &ctx).await
}

#[pi::on("session_before_fork")]
async fn before_fork(event: &SessionBeforeFork, ctx: Context) -> Result<()> {
    leave_for(&event.entry_id, &ctx).await
}

/// The branch that is left gets the files as they are now, so going back there undoes a restore.
async fn leave_for(entry_id: &str, ctx: &Context) -> Result<()> {
    let project: Project = ctx.extract().await?;
    let history: History = ctx.extract().await?;
    let destination: Shared<Destination> = ctx.extract().await?;
    destination.replace(None);
    if !project.is_recorded() || history.files_at(entry_id)?.is_none() {
        return Ok(());
    }
    let files = project.with_store(Store::snapshot).await?.id;
    history.add(&Event::Left { files })?;
    destination.replace(history.files_at(entry_id)?);
    Ok(())
}

#[pi::on("session_tree")]
async fn after_move(_: &SessionTree, ctx: Context) -> Result<()> {
    offer_restore(&ctx).await
}

#[pi::on("session_start")]
async fn after_fork(start: &SessionStart, ctx: Context) -> Result<()> {
    if start.reason == SessionReason::Fork {
        offer_restore(&ctx).await?;
    }
    Ok(())
}

async fn offer_restore(ctx: &Context) -> Result<()> {
    let destination: Shared<Destination> = ctx.extract().await?;
    let Some(files) = destination.replace(None) else {
        return Ok(());
    };
    let project: Project = ctx.extract().await?;
    let history: History = ctx.extract().await?;
    let question = "Restore the files to this point of the conversation?";
    // The restore is a step like a prompt's, so `/undo` brings back even an ignored file that it replaces.
    let note_saved = |saved| {
        history.add(&Event::Restored {
            saved,
            to: files.clone(),
        })
    };
    project
        .offer(question, files.clone(), Scope::All, note_saved)
        .await?;
    Ok(())
}
