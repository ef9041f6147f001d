//! `/quiet` reduces every tool's result to a count of its lines, also those of MCP servers.

use pi::prelude::*;
use pi::ui::{Renderer, Role, Text, ToolRun, View};

pi::extension!("quiet-tools");

fn count_lines(run: ToolRun<Value>, view: &View, _: &Context) -> Result<Text<'static>> {
    if view.is_expanded || run.is_error {
        return Ok(view.lines(Role::ToolOutput, &run.text).collect());
    }
    Ok(view
        .span(Role::Dim, format!("{} lines", run.text.lines().count()))
        .into())
}

/// Show less of the tools' results, or as much as before
#[pi::command]
fn quiet(_: (), quieted: State<Vec<String>>, ctx: Context) -> Result<()> {
    let mut quieted = quieted.lock();
    if quieted.is_empty() {
        *quieted = ctx.active_tools();
        for tool in quieted.iter() {
            ctx.add_renderer(Renderer::result(tool.clone(), count_lines))?;
        }
    } else {
        for tool in quieted.drain(..) {
            ctx.remove_renderers(&tool)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use pi::prelude::*;
    use pi::testing::Test;

    #[pi::test]
    async fn earlier_results_are_drawn_anew() -> Result<()> {
        let test = Test::setup(pi::extensions![super])
            .fake("ls", |_| ToolOutput::text("a\nb"))
            .start()
            .await?;
        test.call("ls", json!({})).await?;
        let screen = test.screen();
        screen
            .write("/quiet\n")
            .await
            .expect("ls {}\n2 lines\n")
            .await;
        screen.write("/quiet\n").await.expect("ls {}\na\nb\n").await;
        Ok(())
    }
}
