//! `/label TEXT` sets what stands in for folded thinking. Without a text, the usual label is back.

use pi::prelude::*;

pi::extension!("thinking-label");

#[pi::params]
struct Label {
    text: Option<String>,
}

/// Set the label of folded thinking
#[pi::command]
fn label(label: Label, ctx: Context) {
    ctx.ui().set_thinking_label(label.text.as_deref());
}

#[cfg(test)]
mod tests {
    use pi::prelude::*;
    use pi::testing::{Test, say};

    #[pi::test]
    async fn the_label_changes_and_comes_back() -> Result<()> {
        let test = Test::start(pi::extensions![super]).await?;
        test.replies([say("Four.").thinking("Two and two.")])
            .prompt("2+2?")
            .await?;
        let screen = test.screen();
        screen
            .write("/label Deep in thought\n")
            .await
            .expect("Deep in thought\nFour.")
            .await;
        screen
            .write("/label\n")
            .await
            .expect("Thinking…\nFour.")
            .await;
        Ok(())
    }
}
