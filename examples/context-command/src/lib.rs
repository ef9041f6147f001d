//! A slash command with argument completion.

#![forbid(unsafe_code)]

use pi::prelude::*;

pi::extension!("context-command");

/// Show how full the context is, or with --compact make room in it.
#[pi::command(complete = options)]
async fn context(args: String, ctx: CommandContext) -> Result<()> {
    match args.as_str() {
        "" => {}
        "--compact" => {
            ctx.compact(None).await?;
        }
        other => bail!("`{other}` is no option: the only one is `--compact`"),
    }
    let model = ctx.model().context("no model is selected")?;
    let usage = ctx.context_usage().context("no model is selected")?;
    ctx.ui().notify(format!(
        "{}: {} of {} tokens ({:.1}%)",
        model.full_id(),
        usage.tokens,
        usage.context_window,
        usage.percent
    ));
    Ok(())
}

fn options(typed: &str, _: &Context) -> Vec<Completion> {
    if "--compact".starts_with(typed) {
        vec![Completion::new("--compact", "Summarise older messages")]
    } else {
        Vec::new()
    }
}

#[cfg(test)]
mod tests {
    use pi::prelude::*;
    use pi::testing::{Test, say};

    #[pi::test]
    async fn shows_the_usage_and_compacts() -> Result<()> {
        let settings = json!({ "compaction": { "keepRecentTokens": 1 } });
        let test = Test::setup(pi::extensions![crate])
            .settings(settings)
            .start()
            .await?;
        test.replies([say("Hello.").tokens(12_000, 800), say("A greeting.")]);
        test.prompt("Hi").await?;
        test.prompt("/context").await?;
        assert_eq!(
            test.notices(),
            ["scripted/scripted: 12800 of 128000 tokens (10.0%)"]
        );

        test.prompt("/context --compact").await?;
        assert_eq!(
            test.context().session()?.messages()[0].text(),
            "A greeting."
        );
        Ok(())
    }
}
