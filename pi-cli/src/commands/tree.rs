//! Going back to an earlier point of the conversation.

use std::collections::{HashMap, HashSet};

use pi::prelude::*;
use pi::session::{Entry, Session};
use pi::{ForkPosition, Navigation};

use super::one_line;

/// Start a new session from an earlier prompt
#[pi::command]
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
    const GO: &str = "Go there";
    const GO_WITH_SUMMARY: &str = "Go there with a summary of this branch";
    const LABEL: &str = "Label it";

    let rows = rows(ctx.session()?);
    ensure!(!rows.is_empty(), "the session is empty");
    let ui = ctx.ui();
    let current_row = rows.iter().rposition(|row| row.is_on_current_branch);
    let dialog = ui.choose("Session tree", rows.iter().map(|row| &row.text));
    let Some(index) = dialog.starting_at(current_row.unwrap_or_default()).await else {
        return Ok(());
    };

    let row = &rows[index];
    let title = row.text.replace('\t', " ");
    let choices = [GO, GO_WITH_SUMMARY, LABEL];
    let Some(index) = ui.choose(title.trim(), choices).await else {
        return Ok(());
    };
    if choices[index] == LABEL {
        return edit_label(&row.entry_id, &ctx).await;
    }
    let summarize = choices[index] == GO_WITH_SUMMARY;
    navigate(&row.entry_id, summarize, &ctx).await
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

/// One row of the list that `/tree` shows.
struct Row {
    entry_id: String,
    text: String,
    is_on_current_branch: bool,
}

/// Where an entry is drawn in the tree.
#[derive(Clone, Copy, Default)]
struct Placement {
    /// How many times the tree branches above the entry.
    depth: usize,
    /// Whether no row of the entry's branch comes before it.
    starts_branch: bool,
}

impl Placement {
    /// Deeper branches are not indented further, so that their text stays on the screen.
    const MAX_INDENT: usize = 20;

    fn prefix(self) -> String {
        if self.depth == 0 {
            return String::new();
        }
        let indent = "  ".repeat((self.depth - 1).min(Self::MAX_INDENT));
        let line = if self.starts_branch { "├" } else { "│" };
        format!("{indent}{line} ")
    }
}

/// Pushes the children of the entry at `parent`, so that the oldest is popped first.
fn push_children<'a>(
    stack: &mut Vec<(&'a Entry, Placement)>,
    children: Vec<&'a Entry>,
    parent: Placement,
) {
    let mut placement = parent;
    if children.len() > 1 {
        placement.depth += 1;
        placement.starts_branch = true;
    }
    for child in children.into_iter().rev() {
        stack.push((child, placement));
    }
}

/// Lists the session's entries depth first. Rows are indented only where the tree branches.
fn rows(session: &Session) -> Vec<Row> {
    let entries = session.entries();
    let labels = session.labels();
    let branch = session.branch();
    let branch_ids: HashSet<_> = branch.iter().map(|entry| &entry.id).collect();
    let mut children: HashMap<Option<&str>, Vec<&Entry>> = HashMap::new();
    for entry in &entries {
        let parent = entry.parent_id.as_deref();
        children.entry(parent).or_default().push(entry);
    }

    // The tree is as deep as the conversation is long, so it is walked without recursion.
    let mut stack = Vec::new();
    let roots = children.remove(&None).unwrap_or_default();
    push_children(&mut stack, roots, Placement::default());

    let mut rows = Vec::new();
    while let Some((entry, mut placement)) = stack.pop() {
        if let Some(description) = describe(entry) {
            let is_on_current_branch = branch_ids.contains(&entry.id);
            let bullet = if is_on_current_branch { "•" } else { " " };
            let mut text = format!("{bullet} {}", placement.prefix());
            if let Some(label) = labels.get(&entry.id) {
                text += &format!("[{label}] ");
            }
            text += &description;
            rows.push(Row {
                entry_id: entry.id.clone(),
                text,
                is_on_current_branch,
            });
            placement.starts_branch = false;
        }
        let below = children.remove(&Some(&entry.id)).unwrap_or_default();
        push_children(&mut stack, below, placement);
    }
    rows
}

/// Returns `None` for an entry that gets no row. A reply that calls tools is one, because going
/// there would leave its calls without results.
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
