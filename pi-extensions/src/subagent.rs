//! The tool `subagent`: a child agent with a context of its own. Several calls in one reply run
//! side by side.
//!
//! A child's calls run in the parent's session, as calls of this tool. So they pass the same gates
//! with the same state, their dialogs reach the same user, and an abort stops them. Its requests
//! are side questions, which count toward the session's cost.

use std::sync::Arc;

use pi::Question;
use pi::message::{AssistantMessage, StopReason};
use pi::prelude::*;

pi::extension!("subagent");

const MAX_TURNS: usize = 200;
const BRIEF: &str = "You are doing one task for another agent, which sees only your last message. End with a full report.";

#[pi::params]
struct Task {
    /// All that the child needs to know: it sees nothing of this conversation.
    task: String,
    /// Which of your tools it may use. The default is all.
    tools: Option<Vec<String>>,
}

#[pi::data]
struct Config {
    /// The children's model, in place of the parent's.
    model: Option<String>,
}

/// Give a task to a child agent that has a fresh context, and get its report. Several calls in one
/// reply run in parallel.
#[pi::tool(
    inactive,
    guideline = "Give subagent the searches and side tasks whose details you do not need to keep."
)]
async fn subagent(task: Task, config: Settings<Config>, ctx: ToolContext) -> Result<String> {
    let mut question = first_question(task, &config, &ctx)?;
    for _ in 0..MAX_TURNS {
        ensure!(!ctx.cancellation().is_cancelled(), "The child was aborted.");
        let reply = ctx.ask(question.clone()).await?;
        if reply.tool_uses().next().is_none() {
            return Ok(report(&reply));
        }
        question
            .messages
            .push(Arc::new(Message::Assistant(reply.clone())));
        for call in reply.tool_uses() {
            ctx.update(ToolOutput::text(format!(
                "{} {}",
                call.name,
                pi::text::excerpt(&call.arguments.to_string(), 200)
            )));
            question
                .messages
                .push(Arc::new(ctx.answer(call, &question.tools).await?));
        }
    }
    bail!("the child had not finished after {MAX_TURNS} turns")
}

fn first_question(
    Task {
        task,
        tools: wanted,
    }: Task,
    config: &Config,
    ctx: &ToolContext,
) -> Result<Question> {
    // A child starts no children, and leaves the parent's to-do list alone.
    let mut allowed = ctx.active_tools();
    allowed.retain(|name| name != "subagent" && name != "todo");
    if let Some(unknown) = wanted.iter().flatten().find(|name| !allowed.contains(name)) {
        bail!(
            "a child cannot have `{unknown}`: it can have {}",
            allowed.join(", ")
        );
    }
    let (all, wanted) = (ctx.tools(), wanted.unwrap_or(allowed));
    let tools: Vec<_> = all
        .iter()
        .map(|tool| &*tool.item)
        .filter(|tool| wanted.iter().any(|name| name == tool.name()))
        .collect();

    let mut question = Question::from(task);
    question.system_prompt = format!("{}\n\n{BRIEF}", ctx.system_prompt_for(&tools));
    question.tools = tools.into_iter().map(Into::into).collect();
    question.model = config
        .model
        .as_ref()
        .map(|pattern| ctx.models().choose(None, pattern))
        .transpose()?
        .map(|choice| choice.model);
    (question.thinking, question.cache_key) = (ctx.thinking_level(), Some(ctx.call_id().into()));
    Ok(question)
}

fn report(reply: &AssistantMessage) -> String {
    let cut = if reply.stop_reason == StopReason::Length {
        "\n\n[The token limit cut the report short.]"
    } else {
        ""
    };
    reply.text() + cut
}
