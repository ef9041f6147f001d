//! `/undo`, `/redo` and `/diff`.

use pi::prelude::*;
use pi::ui::widgets::Pager;
use pi::ui::{Line, Role, Stylize, Text, View};

use super::history::{Event, History, Step};
use super::project::{NOT_RECORDED, Project, Restored};
use super::store::{Scope, Store};

/// A diff is cut after this many lines.
const MAX_DIFF_LINES: usize = 10_000;

fn ensure_ready(project: &Project) -> Result<()> {
    ensure!(project.is_recorded(), NOT_RECORDED);
    ensure!(
        project.ctx.is_idle(),
        "the agent is still working: wait for it, or stop it first"
    );
    ensure!(
        project.ctx.has_ui(),
        "it asks before it changes files, and nobody is there to answer"
    );
    Ok(())
}

/// What the user has changed in other files since the prompt stays.
fn scope_of(step: &Step) -> Scope {
    match &step.after {
        Some(after) => Scope::Between(step.before.clone(), after.clone()),
        None => Scope::All,
    }
}

/// Bring back the files from before the last prompt that changed any
#[pi::command(builtin)]
async fn undo(_: (), project: Project, history: History, ctx: Context) -> Result<()> {
    ensure_ready(&project)?;
    let Some(step) = history.steps()?.done.pop() else {
        ctx.ui().notify("There is nothing to undo.");
        return Ok(());
    };
    let question = format!("Undo the changes of {}?", step.prompt);
    let note_saved = |saved| history.add(&Event::Undone { saved });
    match project
        .offer(&question, step.undo_to.clone(), scope_of(&step), note_saved)
        .await?
    {
        Restored::Declined => {}
        Restored::NothingDiffers => {
            history.add(&Event::Undone { saved: step.before })?;
            ctx.ui().notify(format!(
                "There is nothing left to undo of {}. Another /undo goes further back.",
                step.prompt
            ));
        }
        Restored::Files(changes) => {
            tell_model(
                &format!("The user has undone the changes of {}", step.prompt),
                &changes,
                &ctx,
            )
            .await?
        }
    }
    Ok(())
}

/// Reverse the last /undo
#[pi::command(builtin)]
async fn redo(_: (), project: Project, history: History, ctx: Context) -> Result<()> {
    ensure_ready(&project)?;
    let Some((step, saved)) = history.steps()?.undone.pop() else {
        ctx.ui().notify("There is nothing to redo.");
        return Ok(());
    };
    let question = format!("Redo the changes of {}?", step.prompt);
    let note_saved = |saved| history.add(&Event::Redone { saved });
    match project
        .offer(&question, saved.clone(), scope_of(&step), note_saved)
        .await?
    {
        Restored::Declined => {}
        Restored::NothingDiffers => {
            history.add(&Event::Redone { saved: step.before })?;
            ctx.ui()
                .notify(format!("The changes of {} are there already.", step.prompt));
        }
        Restored::Files(changes) => {
            tell_model(
                &format!("The user has brought back the changes of {}", step.prompt),
                &changes,
                &ctx,
            )
            .await?
        }
    }
    Ok(())
}

async fn tell_model(deed: &str, changes: &str, ctx: &Context) -> Result<()> {
    let text = format!("{deed}. This was done to the files:\n{changes}");
    ctx.add_message(CustomMessage::new("checkpoint", text).hidden())
        .await
}

/// Show what this session has changed in the project's files
#[pi::command(builtin)]
async fn diff(_: (), project: Project, history: History, ctx: Context) -> Result<()> {
    ensure!(project.is_recorded(), NOT_RECORDED);
    let steps = history.steps()?.done;
    let patch = project
        .with_store(move |store| patch_of(&steps, store))
        .await?;
    let mut lines: Vec<_> = patch
        .lines()
        .take(MAX_DIFF_LINES + 1)
        .map(String::from)
        .collect();
    if lines.len() > MAX_DIFF_LINES {
        lines[MAX_DIFF_LINES] = format!("The diff is cut after {MAX_DIFF_LINES} lines.");
    }

    let ui = ctx.ui();
    if lines.is_empty() {
        ui.notify("This session has changed no files.");
    } else if ui.has_screen() {
        let draw =
            move |view: &View| Text::from_iter(lines.iter().map(|line| diff_line(line, view)));
        ui.custom("Changes of this session", Pager::new(ui.keymap(), draw))
            .await;
    } else {
        ui.notify(lines.join("\n"));
    }
    Ok(())
}

fn patch_of(steps: &[Step], store: &Store) -> Result<String> {
    let Some(first) = steps.first() else {
        return Ok(String::new());
    };
    let now = store.snapshot()?.id;
    let mut paths = std::collections::BTreeSet::new();
    for step in steps {
        paths.extend(store.changed_paths(&step.before, step.after.as_ref().unwrap_or(&now))?);
    }
    store.patch(&first.before, &now, &Vec::from_iter(paths))
}

fn diff_line(line: &str, view: &View) -> Line<'static> {
    if line.starts_with("diff ") {
        return view.span(Role::ToolTitle, line.to_owned()).bold().into();
    }
    let role = match line.chars().next() {
        Some('+') if !line.starts_with("+++ ") => Role::DiffAdded,
        Some('-') if !line.starts_with("--- ") => Role::DiffRemoved,
        Some(' ') => Role::DiffContext,
        _ => Role::Dim,
    };
    view.span(role, line.to_owned()).into()
}
