//! The tool `subagent`, which gives a task to a [child conversation](pi::Child).

use std::fmt::Write;

use pi::agent::AgentEvent;
use pi::message::StopReason;
use pi::prelude::*;
use pi::session::Session;
use pi::ui::widgets::Markdown;
use pi::ui::{Component, Line, Role, Stylize, Text, ToolRun, View, layout};
use pi::{Child, ChildOptions};

pi::extension!("subagent");

const MAX_TURNS: usize = 200;

/// How many of its latest calls the report of a failed child lists.
const MAX_LISTED_CALLS: usize = 100;

/// How many of its latest calls are shown while it works.
const SHOWN_CALLS: usize = 4;

const BRIEF: &str = "You are doing one task for another agent, which sees only your last message. \
    End with a full report.";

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
    delegates,
    parent_only,
    guideline = "Give subagent the searches and side tasks whose details you do not need to keep."
)]
async fn subagent(task: Task, config: Settings<Config>, ctx: ToolContext) -> Result<ToolOutput> {
    let child = start(task.tools, &config, &ctx)?;
    let mut output = match child.prompt(task.task).await {
        Ok(answer) => ToolOutput::text(report(answer, child.session())),
        Err(error) => ToolOutput::error(failure_report(&error, child.session())),
    };
    if let Some(file) = child.session().file() {
        output = output.details(json!({ "sessionFile": file.to_string_lossy() }));
    }
    Ok(output)
}

fn start(tools: Option<Vec<String>>, config: &Config, ctx: &ToolContext) -> Result<Child> {
    let parent = ctx.clone();
    let calls = State::<Vec<String>>::default();
    let show_progress = move |event: &AgentEvent| {
        if let AgentEvent::ToolExecutionStart { call, args } = event {
            let mut calls = calls.lock();
            calls.push(describe_call(call.tool_name, args));
            let latest = &calls[calls.len().saturating_sub(SHOWN_CALLS)..];
            parent.update(
                ToolOutput::text(latest.join("\n")).details(json!({ "calls": calls.len() })),
            );
        }
    };
    let mut options = ChildOptions::new()
        .instructions(BRIEF)
        .max_turns(MAX_TURNS)
        .on_event(show_progress);
    if let Some(tools) = tools {
        options = options.tools(tools);
    }
    if let Some(pattern) = &config.model {
        let choice = ctx.models().choose(None, pattern)?;
        options = options.model(choice.model);
    }
    ctx.start_child(options)
}

fn describe_call(name: &str, arguments: &Value) -> String {
    let arguments = arguments.to_string();
    format!("{name} {}", pi::text::excerpt(&arguments, 200))
}

fn report(mut answer: String, session: &Session) -> String {
    let messages = session.messages();
    let last_reply = messages
        .iter()
        .rev()
        .find_map(|message| message.as_assistant());
    if last_reply.is_some_and(|reply| reply.stop_reason == StopReason::Length) {
        answer.push_str("\n\n[The token limit cut the report short.]");
    }
    answer
}

/// Tells the parent what a failed child had done, so that it neither repeats nor overlooks that.
fn failure_report(error: &pi::Error, session: &Session) -> String {
    let mut calls = Vec::new();
    let mut last_words = String::new();
    for entry in session.entries() {
        let message = entry.message();
        let Some(Message::Assistant(reply)) = message.as_deref() else {
            continue;
        };
        for call in reply.tool_uses() {
            calls.push(describe_call(&call.name, &call.arguments));
        }
        let text = reply.text();
        if !text.trim().is_empty() {
            last_words = text;
        }
    }

    let mut report = format!("The child failed: {error:#}");
    if calls.is_empty() {
        report.push_str("\n\nIt had made no calls.");
    } else {
        report.push_str("\n\nIt had made these calls:");
    }
    let left_out = calls.len().saturating_sub(MAX_LISTED_CALLS);
    if left_out > 0 {
        let _ = write!(report, "\n- [{left_out} earlier calls]");
    }
    for call in &calls[left_out..] {
        let _ = write!(report, "\n- {call}");
    }
    if !last_words.is_empty() {
        let _ = write!(
            report,
            "\n\nIts last words:\n{}",
            pi::text::excerpt(&last_words, 4000)
        );
    }
    report
}

#[pi::render(call = "subagent")]
fn show_call(task: Task, view: &View) -> Text<'static> {
    let line = Line::from(vec![
        view.span(Role::ToolTitle, "subagent ").bold(),
        view.span(Role::Accent, task.task),
    ]);
    if view.is_expanded {
        line.into()
    } else {
        layout::clip(line, view.width).into()
    }
}

#[pi::render(result = "subagent")]
fn show_result(run: ToolRun<()>, view: &View) -> Text<'static> {
    if run.is_error {
        return view.lines(Role::Error, &run.text).collect();
    }
    if !run.is_partial {
        return Markdown::new(run.text).render(view);
    }
    let mut text = Text::default();
    let earlier = run.details["calls"]
        .as_u64()
        .unwrap_or_default()
        .saturating_sub(SHOWN_CALLS as u64);
    if earlier > 0 {
        text.push_line(view.span(Role::Dim, format!("… {earlier} earlier calls")));
    }
    text.extend(
        view.lines(Role::Muted, &run.text)
            .map(|line| layout::clip(line, view.width)),
    );
    text
}
