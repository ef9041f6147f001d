//! Extensions' code that blocks its thread for as long as the file `hold` exists.

use pi::prelude::*;
use pi::ui::{Placement, Text, View};

pi::extension!("sleeper");

fn block(ctx: &Context) {
    let hold = ctx.cwd().join("hold");
    if hold.exists() {
        std::fs::write(ctx.cwd().join("blocked"), "").expect("a file");
    }
    while hold.exists() {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}

#[pi::on("input")]
fn on_input(input: &Input, ctx: Context) {
    if input.text == "block on input" {
        block(&ctx);
    }
}

#[pi::on("before_provider_headers")]
fn on_request(_: &pi::events::BeforeProviderHeaders, ctx: Context) {
    block(&ctx);
}

/// Block, and then have the model answer
#[pi::command]
fn nap(_: String, ctx: CommandContext) -> Result<()> {
    block(&ctx);
    ctx.send_message(CustomMessage::new("sleeper", "awake"), pi::Delivery::Steer)
}

/// Block the screen's thread
#[pi::command]
fn freeze(_: String, ctx: Context) {
    let held = ctx.clone();
    ctx.ui()
        .set_component("frozen", Placement::BelowEditor, move |_: &View| {
            block(&held);
            Text::default()
        });
}
