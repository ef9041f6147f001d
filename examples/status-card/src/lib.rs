//! A message renderer: `/status` tells the model how the build stands, and the user sees a card.

#![forbid(unsafe_code)]

use pi::prelude::*;
use pi::ui::{Line, Note, Role, Stylize, View};

pi::extension!("status-card");

#[pi::data]
struct Build {
    passed: bool,
}

/// Tell the model whether the build passes: /status pass|fail [remark]
#[pi::command]
async fn status(args: String, ctx: CommandContext) -> Result<()> {
    let (verdict, remark) = args.split_once(' ').unwrap_or((&args, ""));
    ensure!(
        ["pass", "fail"].contains(&verdict),
        "begin with `pass` or `fail`"
    );
    let build = Build {
        passed: verdict == "pass",
    };
    let outcome = if build.passed { "passes" } else { "fails" };
    let text = format!("The build {outcome}. {remark}");
    ctx.add_message(CustomMessage::new("build-status", text).details(json!(build)))
        .await
}

#[pi::render(message = "build-status")]
fn card(note: Note<Build>, view: &View) -> Line<'static> {
    let (role, badge) = if note.details.passed {
        (Role::Success, " PASS ")
    } else {
        (Role::Error, " FAIL ")
    };
    Line::from(vec![
        view.span(role, badge).reversed().bold(),
        view.span(Role::Text, format!(" {}", note.text)),
    ])
}
