//! Has another model write the summaries: `{ "own-summary": { "model": "haiku" } }`.

use pi::Question;
use pi::prelude::*;

pi::extension!("own-summary");

#[pi::data]
struct Config {
    model: Option<String>,
}

#[pi::on("session_before_compact")]
async fn summarise(
    compaction: &mut SessionBeforeCompact,
    config: Settings<Config>,
    ctx: Context,
) -> Result<()> {
    let Some(pattern) = &config.model else {
        return Ok(());
    };
    let model = ctx.models().choose(None, pattern)?.model;
    let conversation = pi::message::transcript(&compaction.messages);
    let question = Question::new(conversation)
        .system_prompt("Summarise this session under the headings Goal, Done and Next.")
        .model(model);

    let reply = ctx.ask(question).await?;
    // Without a whole summary of its own, it leaves the work to the usual summariser.
    if reply.stop_reason == pi::message::StopReason::Stop {
        compaction.summary = Some(SuppliedSummary::new(reply.text()).usage(reply.usage));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use pi::prelude::*;
    use pi::testing::{Test, say};

    #[pi::test]
    async fn the_other_model_writes_it_and_is_paid_once() -> Result<()> {
        let settings = json!({
            "own-summary": { "model": "scripted/small" },
            "compaction": { "keepRecentTokens": 1 },
        });
        let test = Test::setup(pi::extensions![super])
            .settings(settings)
            .start()
            .await?;
        test.replies([say("Hi."), say("Goal: greet.").tokens(70, 30)])
            .prompt("Hello")
            .await?;

        let ctx = test.context();
        assert_eq!(ctx.compact(None).await?.summary, "Goal: greet.");
        assert_eq!(test.requests()[1].model, "small");
        assert_eq!(ctx.session()?.stats().usage.total_tokens, 100);
        Ok(())
    }
}
