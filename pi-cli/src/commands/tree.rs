//! Going back to an earlier point of the conversation.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use pi::prelude::*;
use pi::session::{Entry, Session};
use pi::{ForkPosition, Navigation};

use super::one_line;

/// Start a new session from an earlier prompt
#[pi::command]
pub(crate) async fn fork(_: String, ctx: CommandContext) -> Result<()> {
    let prompts = ctx.session()?.branch().into_iter().filter_map(|entry| {
        Some((
            entry
                .message()
                .filter(|message| matches!(**message, Message::User(_)))?
                .text(),
            entry,
        ))
    });
    let prompts: Vec<_> = prompts.collect();
    let last = prompts
        .len()
        .checked_sub(1)
        .context("there is no prompt yet")?;
    let rows = prompts.iter().map(|(text, _)| one_line(text));
    let Some(index) = ctx
        .ui()
        .choose("Fork before a prompt", rows)
        .starting_at(last)
        .await
    else {
        return Ok(());
    };
    let (text, entry) = &prompts[index];
    if let Some(forked) = ctx.fork(&entry.id, ForkPosition::Before).await? {
        forked.ui().set_editor_text(text);
    }
    Ok(())
}

/// Continue in a copy of this session
#[pi::command]
async fn clone(_: String, ctx: CommandContext) -> Result<()> {
    let leaf = ctx.session()?.leaf_id().context("the session is empty")?;
    if let Some(copy) = ctx.fork(&leaf, ForkPosition::At).await? {
        copy.ui().notify("This is now a copy of the session.");
    }
    Ok(())
}

/// Move to another point of the session's tree, or label one
#[pi::command]
pub(crate) async fn tree(_: String, ctx: CommandContext) -> Result<()> {
    let (rows, current) = rows(ctx.session()?);
    ensure!(!rows.is_empty(), "the session is empty");
    let ui = ctx.ui();
    let Some(index) = ui
        .choose("Session tree", rows.iter().map(|(_, row)| row))
        .starting_at(current)
        .await
    else {
        return Ok(());
    };
    let (target, row) = &rows[index];

    let choices = [
        "Go there",
        "Go there with a summary of this branch",
        "Label it",
    ];
    let summarize = match ui.choose(row.replace('\t', " ").trim(), choices).await {
        Some(choice @ (0 | 1)) => choice == 1,
        Some(_) => {
            let Some(label) = ui.input("Label", "Leave it empty for none").await else {
                return Ok(());
            };
            return ctx.set_label(target, Some(label.trim()).filter(|label| !label.is_empty()));
        }
        None => return Ok(()),
    };
    let moved = ctx
        .navigate_tree(
            target,
            Navigation {
                summarize,
                ..Navigation::default()
            },
        )
        .await?;
    if let Some(prompt) = moved
        .and_then(|moved| moved.editor_text)
        .filter(|_| ui.editor_text().is_empty())
    {
        ui.set_editor_text(prompt);
    }
    Ok(())
}

/// The id and the text of each row, and the place of the current one. Rows are indented where the
/// tree branches.
fn rows(session: &Session) -> (Vec<(String, String)>, usize) {
    let (entries, labels) = (session.entries(), session.labels());
    let on_branch: HashSet<_> = session
        .branch()
        .iter()
        .map(|entry| entry.id.clone())
        .collect();
    let mut children: HashMap<Option<&str>, Vec<&Arc<Entry>>> = HashMap::new();
    entries.iter().for_each(|entry| {
        children
            .entry(entry.parent_id.as_deref())
            .or_default()
            .push(entry)
    });

    let (mut rows, mut current, mut waiting) = (Vec::new(), 0, Vec::new());
    let (mut parent, mut depth, mut opens_branch) = (None, 0, false);
    loop {
        let below = children.remove(&parent).unwrap_or_default();
        let branches = below.len() > 1;
        waiting.extend(below.into_iter().rev().map(|child| {
            (
                child,
                depth + usize::from(branches),
                branches || opens_branch,
            )
        }));
        let Some((entry, its_depth, its_mark)) = waiting.pop() else {
            return (rows, current);
        };
        (parent, depth, opens_branch) = (Some(&*entry.id), its_depth, its_mark);
        let Some(text) = describe(entry) else {
            continue;
        };
        let mark = if std::mem::take(&mut opens_branch) {
            "├ "
        } else if depth > 0 {
            "│ "
        } else {
            ""
        };
        let label = labels
            .get(&entry.id)
            .map(|label| format!("[{label}] "))
            .unwrap_or_default();
        let is_current = on_branch.contains(&entry.id);
        current = if is_current { rows.len() } else { current };
        let (indent, dot) = (
            "  ".repeat(depth.saturating_sub(1).min(20)),
            if is_current { "• " } else { "  " },
        );
        rows.push((
            entry.id.clone(),
            format!("{dot}{indent}{mark}{label}{text}"),
        ));
    }
}

/// A reply that calls tools has no row: going there would leave its calls without results.
fn describe(entry: &Entry) -> Option<String> {
    let message = entry.message()?;
    let speaker = match &*message {
        Message::User(_) | Message::BashExecution(_) => "you",
        Message::Assistant(reply) if reply.tool_uses().next().is_none() => "agent",
        Message::ToolResult(result) => &result.tool_name,
        Message::Custom(custom) if custom.display => &custom.custom_type,
        Message::BranchSummary(_) | Message::CompactionSummary(_) => "summary",
        _ => return None,
    };
    Some(format!("{speaker}: {}", one_line(&message.text())))
}
