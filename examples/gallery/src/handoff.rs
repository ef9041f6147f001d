//! `/handoff GOAL` has the model write the first prompt of a new session, which you can edit.

use pi::Question;
use pi::prelude::*;

pi::extension!("handoff");

const INSTRUCTIONS: &str = "Write a prompt with which another agent can work on the goal without \
    the conversation. Keep the decisions and the paths that matter. Answer with the prompt alone.";

#[pi::params]
struct Handoff {
    /// What the new session is for.
    goal: String,
}

/// Go on in a new session, with only what matters
#[pi::command]
async fn handoff(params: Handoff, ctx: CommandContext) -> Result<()> {
    let session = ctx.session()?;
    let conversation = pi::message::transcript(&session.messages());
    ensure!(!conversation.is_empty(), "there is nothing to hand off yet");

    let question =
        Question::new(format!("{conversation}[Goal]\n{}", params.goal)).system_prompt(INSTRUCTIONS);
    let reply = ctx
        .ui()
        .with_loader("Writing the hand-off", ctx.ask(question))
        .await?;
    if let Some(next) = ctx.new_session(session.file()).await? {
        next.ui().set_editor_text(reply.text());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use pi::prelude::*;
    use pi::testing::{Test, say};

    #[pi::test]
    async fn the_new_session_has_the_prompt_as_its_draft() -> Result<()> {
        let test = Test::start(pi::extensions![super]).await?;
        test.replies([say("Planned."), say("").stall(), say("Do step two.")]);
        let screen = test.screen();
        screen
            .write("Plan it\n/handoff don't stop\n")
            .await
            .expect("Writing the hand-off")
            .await;

        screen
            .press("esc")
            .await
            .write("/handoff don't stop\n")
            .await;
        assert_eq!(screen.draft(), "Do step two.");
        assert_eq!(screen.conversation(), "");
        assert_eq!(
            test.requests()[2].texts(),
            ["[User]\nPlan it\n\n[Agent]\nPlanned.\n\n[Goal]\ndon't stop"]
        );
        Ok(())
    }
}
