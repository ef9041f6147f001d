//! A to-do list that the model keeps and the user sees. It is stored in the session, so it follows
//! branches.

use pi::prelude::*;
use pi::ui::{Line, Placement, Role, Stylize, View};

pi::extension!("todo-list");

#[pi::params]
#[derive(Clone, Copy, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Status {
    Open,
    Doing,
    Done,
}

#[pi::params]
#[derive(serde::Serialize)]
struct Item {
    text: String,
    #[param(default = Status::Open)]
    status: Status,
}

impl Item {
    fn line(&self) -> String {
        let mark = match self.status {
            Status::Open => "[ ]",
            Status::Doing => "[>]",
            Status::Done => "[x]",
        };
        format!("{mark} {}", self.text)
    }
}

#[pi::params]
#[derive(Default, serde::Serialize)]
struct List {
    /// The whole list. It replaces the last one.
    #[param(max_len = 100)]
    items: Vec<Item>,
}

impl List {
    fn progress(&self) -> String {
        let done = self.items.iter().filter(|item| item.status == Status::Done);
        format!("{} of {} done", done.count(), self.items.len())
    }

    fn show(&self, ctx: &Context) -> Result<()> {
        ctx.publish_to("todo-list", &self.items)?;
        let unfinished = self.items.iter().filter(|item| item.status != Status::Done);
        let mut lines: Vec<_> = unfinished.map(Item::line).collect();
        if lines.is_empty() {
            ctx.ui().clear_widget("todo-list");
            return Ok(());
        }
        lines.insert(0, format!("To do: {}", self.progress()));
        ctx.ui()
            .set_widget("todo-list", Placement::AboveEditor, lines);
        Ok(())
    }
}

/// Write the to-do list that the user sees.
#[pi::tool(
    inactive,
    read_only,
    parent_only,
    guideline = "For work of several steps, keep the todo list up to date as you go."
)]
async fn todo(list: List, stored: Stored<List>, ctx: ToolContext) -> Result<String> {
    stored.set(&list)?;
    list.show(&ctx)?;
    Ok(format!("{}.", list.progress()))
}

#[pi::render(call = "todo")]
fn show_call(list: List, view: &View) -> Line<'static> {
    Line::from(vec![
        view.span(Role::ToolTitle, "todo ").bold(),
        view.span(Role::Muted, list.progress()),
    ])
}

/// Show the to-do list
#[pi::command(builtin, name = "todo")]
fn show_all(_: String, stored: Stored<List>, ctx: CommandContext) -> Result<()> {
    let lines: Vec<_> = stored.get()?.items.iter().map(Item::line).collect();
    let mut text = lines.join("\n");
    if text.is_empty() {
        text.push_str("The list is empty. /tools gives the model the tool `todo`.");
    }
    ctx.ui().notify(text);
    Ok(())
}

#[pi::on("session_start")]
fn restore(_: &SessionStart, stored: Stored<List>, ctx: Context) -> Result<()> {
    let list = stored.get()?;
    if !list.items.is_empty() {
        list.show(&ctx)?;
    }
    Ok(())
}

#[pi::on("session_tree")]
fn follow(_: &SessionTree, stored: Stored<List>, ctx: Context) -> Result<()> {
    stored.get()?.show(&ctx)
}
