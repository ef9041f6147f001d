//! `/summary` shows a summary as Markdown, and leaves no trace in the conversation.

use pi::prelude::*;
use pi::ui::widgets::{Markdown, Pager};

pi::extension!("summary");

/// Show a summary of this session
#[pi::command]
async fn summary(_: (), ctx: Context) -> Result<()> {
    let conversation = pi::message::transcript(&ctx.session()?.messages());
    let question = format!("{conversation}Summarise this session in Markdown.");
    let ui = ctx.ui();
    let reply = ui.with_loader("Summarising", ctx.ask(question)).await?;
    ui.custom(
        "Summary",
        Pager::new(ui.keymap(), Markdown::new(reply.text())),
    )
    .await;
    Ok(())
}

#[cfg(test)]
mod tests {
    use pi::prelude::*;
    use pi::testing::{Test, say};

    #[pi::test]
    async fn a_long_summary_has_pages() -> Result<()> {
        let test = Test::start(pi::extensions![super]).await?;
        test.replies([say(format!("# Done\n{}- **last**", "- step\n".repeat(30)))]);
        let screen = test.screen();
        screen
            .write("/summary\n")
            .await
            .expect("Summary\nDone\n\n• step")
            .await;
        screen
            .press("pageDown")
            .await
            .expect("• last\n12–33 of 33 lines")
            .await;

        screen.press("enter").await;
        assert_eq!(screen.dialog(), None);
        Ok(())
    }
}
