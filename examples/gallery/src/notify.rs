//! Notifies the desktop when the agent has finished. Any extension can ask for a notification too,
//! without depending on this one: `ctx.publish_to("notify", json!({ "text": "Built." }))`.

use pi::prelude::*;

pi::extension!("notify");

#[pi::data]
struct Wish {
    text: String,
}

#[pi::on("session_start")]
fn listen(_: &SessionStart, ctx: Context) -> Result<()> {
    ctx.subscribe_to("notify", |wish: Wish, ctx| {
        ctx.ui().notify_desktop("Pi", wish.text);
        Ok(())
    })?;
    Ok(())
}

#[pi::on("agent_settled")]
fn announce(run: &AgentSettled, ctx: Context) -> Result<()> {
    if !run.aborted && ctx.parent().is_none() {
        let answer = ctx.session()?.last_answer().unwrap_or_default();
        ctx.ui().notify_desktop("Pi has finished", answer);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use pi::prelude::*;
    use pi::testing::{Test, say};

    #[pi::test]
    async fn the_end_of_a_run_and_a_message_notify() -> Result<()> {
        let test = Test::start(pi::extensions![super]).await?;
        test.replies([say("Fixed.")]).prompt("Fix it").await?;
        test.context()
            .publish_to("notify", json!({ "text": "Built." }))?;
        assert_eq!(
            test.screen().notifications(),
            ["Pi has finished: Fixed.", "Pi: Built."]
        );
        Ok(())
    }
}
