//! Going back to an earlier point of the conversation.

mod list;
mod rows;

use pi::prelude::*;
use pi::{ForkPosition, Navigation};
use serde::Deserialize;

use self::list::{Request, TreeList};
use self::rows::{Filter, Row};
use super::one_line;

const TITLE: &str = "Session tree";

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct TreePreferences {
    tree_filter_mode: Filter,
    branch_summary: BranchSummary,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct BranchSummary {
    skip_prompt: bool,
}

/// Start a new session from an earlier prompt
#[pi::command(builtin)]
pub(crate) async fn fork(_: String, ctx: CommandContext) -> Result<()> {
    let mut prompts = Vec::new();
    for entry in ctx.session()?.branch() {
        if let Some(message) = entry.message()
            && let Message::User(_) = *message
        {
            prompts.push((entry.id.clone(), message.text()));
        }
    }
    ensure!(!prompts.is_empty(), "there is no prompt yet");

    let rows = prompts.iter().map(|(_, text)| one_line(text));
    let dialog = ctx.ui().choose("Fork before a prompt", rows);
    let Some(index) = dialog.starting_at(prompts.len() - 1).await else {
        return Ok(());
    };
    let (entry_id, text) = &prompts[index];
    if let Some(forked) = ctx.fork(entry_id, ForkPosition::Before).await? {
        forked.ui().set_editor_text(text);
    }
    Ok(())
}

/// Continue in a copy of this session
#[pi::command(builtin)]
async fn clone(_: String, ctx: CommandContext) -> Result<()> {
    let leaf = ctx.session()?.leaf_id().context("the session is empty")?;
    if let Some(copy) = ctx.fork(&leaf, ForkPosition::At).await? {
        copy.ui().notify("This is now a copy of the session.");
    }
    Ok(())
}

/// Move to another point of the session's tree, or label one
#[pi::command(builtin)]
pub(crate) async fn tree(_: String, ctx: CommandContext) -> Result<()> {
    const GO: &str = "Go there";
    const GO_WITH_SUMMARY: &str = "Go there with a summary of this branch";
    const LABEL: &str = "Label it";

    let preferences: TreePreferences = ctx.config().read()?;
    let Some(row) = pick(preferences.tree_filter_mode, &ctx).await? else {
        return Ok(());
    };
    let mut choice = GO;
    if !preferences.branch_summary.skip_prompt {
        let choices = [GO, GO_WITH_SUMMARY, LABEL];
        let Some(index) = ctx.ui().choose(row.description, choices).await else {
            return Ok(());
        };
        choice = choices[index];
    }
    if choice == LABEL {
        return edit_label(&row.entry.id, &ctx).await;
    }
    navigate(&row.entry.id, choice == GO_WITH_SUMMARY, &ctx).await
}

async fn pick(filter: Filter, ctx: &CommandContext) -> Result<Option<Row>> {
    let mut rows = rows::read(ctx.session()?);
    ensure!(
        rows.iter().any(|row| Filter::Default.shows(row)),
        "the session is empty"
    );
    if !ctx.ui().has_screen() {
        rows.retain(|row| filter.shows(row));
        let index = ctx
            .ui()
            .choose(TITLE, rows.iter().map(|row| &row.description))
            .await;
        return Ok(index.map(|index| rows.swap_remove(index)));
    }
    let mut list = TreeList::new(rows, filter, Context::clone(ctx));
    loop {
        match ctx.ui().custom(TITLE, list).await {
            None => return Ok(None),
            Some(Request::Go(row)) => return Ok(Some(row)),
            Some(Request::Label(entry_id, returned)) => {
                edit_label(&entry_id, ctx).await?;
                list = *returned;
                list.set_rows(rows::read(ctx.session()?));
            }
        }
    }
}

async fn navigate(entry_id: &str, summarize: bool, ctx: &CommandContext) -> Result<()> {
    let navigation = Navigation {
        summarize,
        ..Navigation::default()
    };
    // Going to a prompt puts its text in the editor, unless that would replace a draft.
    if let Some(moved) = ctx.navigate_tree(entry_id, navigation).await?
        && let Some(prompt) = moved.editor_text
        && ctx.ui().editor_text().is_empty()
    {
        ctx.ui().set_editor_text(prompt);
    }
    Ok(())
}

async fn edit_label(entry_id: &str, ctx: &CommandContext) -> Result<()> {
    let Some(label) = ctx.ui().input("Label", "Leave it empty for none").await else {
        return Ok(());
    };
    match label.trim() {
        "" => ctx.set_label(entry_id, None),
        label => ctx.set_label(entry_id, Some(label)),
    }
}
