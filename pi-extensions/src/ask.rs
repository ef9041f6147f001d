//! The tool `ask`, for the model's questions to the user.

use pi::prelude::*;
use pi::ui::{Line, Role, Stylize, Text, ToolRun, View};

pi::extension!("ask");

const DISMISSED: &str = "The user dismissed the question.";

#[pi::params]
struct Question {
    /// One question.
    question: String,
    /// Answers to choose from. The user can always give another.
    #[serde(default)]
    #[param(max_len = 20)]
    options: Vec<String>,
}

/// Ask the user a question, and wait for the answer.
#[pi::tool(
    inactive,
    read_only,
    sequential,
    guideline = "Use ask when only the user can decide, and not for what you can find out."
)]
async fn ask(params: Question, ctx: ToolContext) -> Result<String> {
    ensure!(
        ctx.has_ui(),
        "Nobody is there to answer. Go on with your best guess, and say what you assumed."
    );
    if !params.options.is_empty() {
        let mut choices = params.options.clone();
        choices.push("Something else…".into());
        let chosen = ctx.ui().choose(&params.question, choices).await;
        if let Some(option) = params.options.get(chosen.context(DISMISSED)?) {
            return Ok(option.clone());
        }
    }
    let answer = ctx.ui().input(params.question, "Your answer").await;
    answer.context(DISMISSED)
}

#[pi::render(call = "ask")]
fn show_question(params: Question, view: &View) -> Line<'static> {
    Line::from(vec![
        view.span(Role::ToolTitle, "ask ").bold(),
        view.span(Role::Accent, params.question),
    ])
}

#[pi::render(result = "ask")]
fn show_answer(run: ToolRun<Question>, view: &View) -> Text<'static> {
    view.lines(Role::ToolOutput, &run.text).collect()
}
