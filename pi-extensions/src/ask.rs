//! The tool `ask`, for the model's questions to the user.

use pi::prelude::*;
use pi::ui::{Line, Role, Stylize, Text, ToolRun, View};

pi::extension!("ask");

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
async fn ask(
    Question {
        question,
        mut options,
    }: Question,
    ctx: ToolContext,
) -> Result<String> {
    ensure!(
        ctx.has_ui(),
        "Nobody is there to answer. Go on with your best guess, and say what you assumed."
    );
    let choices = [options.clone(), vec!["Something else…".into()]].concat();
    let chosen = if options.is_empty() {
        Some(0)
    } else {
        ctx.ui().choose(&question, choices).await
    };
    let answer = match chosen {
        Some(index) if index < options.len() => Some(options.swap_remove(index)),
        Some(_) => ctx.ui().input(question, "Your answer").await,
        None => None,
    };
    answer.context("The user dismissed the question.")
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
