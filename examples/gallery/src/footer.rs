//! `/footer` swaps the footer for one line with the branch, the other extensions' statuses and the
//! cost.

use pi::prelude::*;
use pi::ui::{Line, Placement, Role, Text, View, layout};

pi::extension!("footer");

fn draw(view: &View) -> Text<'static> {
    let data = view.footer;
    let place = data.branch.clone().unwrap_or_else(|| data.folder.clone());
    let mut left = Line::from(view.span(Role::Accent, place));
    for status in data.statuses() {
        left.push_span(view.span(Role::Dim, " | "));
        left.extend(status.spans.clone());
    }
    let spent = format!(
        "{} tokens, ${:.2}",
        data.usage.total_tokens, data.usage.cost.total
    );
    layout::spread(left, view.span(Role::Muted, spent).into(), view.width).into()
}

/// Turn the one-line footer on or off
#[pi::command]
fn footer(_: (), is_on: State<bool>, ctx: Context) {
    let mut is_on = is_on.lock();
    *is_on = !*is_on;
    if *is_on {
        ctx.ui().set_component("footer", Placement::Footer, draw);
    } else {
        ctx.ui().clear_widget("footer");
    }
}

#[cfg(test)]
mod tests {
    use pi::prelude::*;
    use pi::testing::{Test, say};
    use pi::ui::Placement;

    #[pi::test]
    async fn it_has_the_branch_the_statuses_and_the_cost() -> Result<()> {
        let test = Test::setup(pi::extensions![super])
            .file(".git/HEAD", "ref: refs/heads/fix\n")
            .start()
            .await?;
        test.context().ui().set_status("other", "3 open");
        test.replies([say("Hi.").tokens(500_000, 0)])
            .prompt("Hello")
            .await?;
        test.prompt("/footer").await?;

        let footer = test.screen().widgets(Placement::Footer);
        assert!(footer.starts_with("fix | 3 open  "), "{footer}");
        assert!(footer.ends_with("  500000 tokens, $0.50"), "{footer}");
        Ok(())
    }
}
