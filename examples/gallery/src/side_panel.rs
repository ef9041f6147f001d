//! A panel with the latest tool calls, which floats over the conversation and takes no keys.

use pi::prelude::*;
use pi::ui::{Anchor, Overlay, OverlayHandle, Role, Size, Text, View};

pi::extension!("side-panel");

#[derive(Default)]
struct Calls(Vec<String>);

#[pi::on("tool_execution_start")]
fn record(call: &ToolExecutionStart, calls: State<Calls>) {
    calls
        .lock()
        .0
        .push(format!("{} {}", call.tool_name, call.args));
}

#[pi::params]
#[serde(rename_all = "lowercase")]
enum Place {
    Left,
    Right,
    /// Hide the panel.
    Off,
}

#[pi::params]
struct Options {
    #[param(default = Place::Right)]
    place: Place,
    /// Its share of the screen's width.
    #[param(default = 35, min = 10, max = 90)]
    percent: u16,
}

/// Show the latest tool calls in a corner
#[pi::command]
fn panel(
    options: Options,
    calls: State<Calls>,
    handle: State<Option<OverlayHandle>>,
    ctx: Context,
) {
    let draw = move |view: &View| {
        let calls = &calls.lock().0;
        let latest = &calls[calls.len().saturating_sub(view.height.into())..];
        Text::from_iter(
            latest
                .iter()
                .map(|call| view.span(Role::Muted, call.clone())),
        )
    };
    let layout = Overlay::new("Calls")
        .max_height(10)
        .margin(1)
        .min_screen_width(60);
    let mut handle = handle.lock();
    let panel = handle.get_or_insert_with(|| ctx.ui().show_overlay(layout, draw));

    panel.set_hidden(matches!(options.place, Place::Off));
    panel.update(|layout| {
        layout.width = Size::Percent(options.percent);
        layout.anchor = match options.place {
            Place::Left => Anchor::TopLeft,
            Place::Right | Place::Off => Anchor::TopRight,
        };
    });
}

#[cfg(test)]
mod tests {
    use pi::prelude::*;
    use pi::testing::Test;

    #[pi::test]
    async fn it_follows_the_calls_and_leaves_the_keys_alone() -> Result<()> {
        let test = Test::setup(pi::extensions![super])
            .fake_base_tools()
            .start()
            .await?;
        let screen = test.screen();
        screen.write("/panel --percent 25\ntyped").await;
        test.call("bash", json!({ "command": "make" })).await?;
        assert_eq!(screen.overlays(), ["Calls\nbash {\"command\"…"]);
        assert_eq!(screen.draft(), "typed");

        test.prompt("/panel off").await?;
        assert!(screen.overlays().is_empty());
        Ok(())
    }
}
