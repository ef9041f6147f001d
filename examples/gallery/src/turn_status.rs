//! A coloured status that counts turns, and a line in the conversation that knows how many there
//! have been.

use pi::prelude::*;
use pi::ui::{Line, Role, View};

pi::extension!("turn-status");

#[derive(Default)]
struct Turns(usize);

fn show(ctx: &Context, role: Role, mark: &'static str, count: usize) {
    ctx.ui().set_styled_status("turns", move |view| {
        Line::from(vec![
            view.span(role, mark),
            view.span(Role::Muted, format!(" turn {count}")),
        ])
    });
}

#[pi::on("turn_start")]
fn begin(_: &TurnStart, turns: State<Turns>, ctx: Context) {
    let mut turns = turns.lock();
    turns.0 += 1;
    show(&ctx, Role::Accent, "●", turns.0);
}

#[pi::on("agent_settled")]
fn end(_: &AgentSettled, turns: State<Turns>, ctx: Context) {
    show(&ctx, Role::Success, "✓", turns.lock().0);
    ctx.ui().redraw_conversation();
}

/// Put a mark in the conversation
#[pi::command]
fn mark(_: (), turns: State<Turns>, ctx: Context) -> Result<()> {
    let count = turns.lock().0;
    ctx.append_entry("turn-mark", count)?;
    Ok(())
}

#[pi::render(entry = "turn-mark")]
fn draw_mark(marked: usize, view: &View, turns: State<Turns>) -> Line<'static> {
    let since = turns.lock().0.saturating_sub(marked);
    view.span(Role::Dim, format!("— marked {since} turns ago —"))
        .into()
}

#[cfg(test)]
mod tests {
    use pi::prelude::*;
    use pi::testing::{Test, say};

    #[pi::test]
    async fn the_status_and_the_mark_count_turns() -> Result<()> {
        let test = Test::start(pi::extensions![super]).await?;
        test.replies([say("One."), say("Two.")]);
        let screen = test.screen();
        screen
            .write("/mark\nGo\nAgain\n")
            .await
            .expect("✓ turn 2")
            .await;
        assert!(screen.conversation().starts_with("— marked 2 turns ago —"));
        Ok(())
    }
}
