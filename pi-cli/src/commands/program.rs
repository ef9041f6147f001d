//! Commands about the program itself.

use pi::prelude::*;

use super::columns;
use crate::tui::Keymap;

/// Read settings, resources and extensions again
#[pi::command]
async fn reload(_: String, ctx: CommandContext) -> Result<()> {
    ctx.reload().await?.ui().notify("Reloaded.");
    Ok(())
}

/// Show the keys
#[pi::command]
fn hotkeys(_: String, ctx: CommandContext) -> Result<()> {
    let keymap = Keymap::load(ctx.config().agent_dir())?;
    let shortcuts = ctx
        .registry()
        .shortcuts()
        .iter()
        .map(|bound| &bound.item)
        .filter(|bound| !keymap.is_reserved(bound.key));
    let shortcuts =
        shortcuts.map(|bound| (bound.key.to_string(), bound.command.description().into()));
    ctx.ui().notify(columns(keymap.describe().chain(shortcuts)));
    Ok(())
}

/// Show the extensions, with their tools and commands
#[pi::command]
fn extensions(_: String, ctx: CommandContext) {
    let (registry, tools, active) = (ctx.registry(), ctx.tools(), ctx.active_tools());
    let rows = registry.extensions().iter().map(|&extension| {
        let tools = tools
            .iter()
            .filter(|tool| tool.extension == extension)
            .map(|tool| tool.item.name());
        let tools = tools.map(|name| {
            if active.iter().any(|on| on == name) {
                name.into()
            } else {
                format!("{name} (off)")
            }
        });
        let commands = registry
            .commands()
            .filter(|(_, command)| command.extension == extension)
            .map(|(name, _)| format!("/{name}"));
        let events = registry
            .handlers()
            .filter(|handler| handler.extension == extension)
            .map(|handler| format!("on {}", handler.item.event()));
        let providers = registry
            .providers()
            .filter(|provider| provider.extension == extension)
            .flat_map(|provider| provider.item)
            .flatten();
        (
            extension.name().into(),
            tools
                .chain(commands)
                .chain(events)
                .chain(providers)
                .collect::<Vec<_>>()
                .join(", "),
        )
    });
    ctx.ui().notify(columns(rows));
}

/// Turn tools on or off for this session
#[pi::command]
async fn tools(_: String, ctx: CommandContext) -> Result<()> {
    let mut place = 0;
    loop {
        let (tools, mut active) = (ctx.tools(), ctx.active_tools());
        let rows = tools.iter().map(|tool| {
            let mark = if active.iter().any(|name| name == tool.item.name()) {
                "[x]"
            } else {
                "[ ]"
            };
            format!(
                "{mark} {}\t{}",
                tool.item.name(),
                super::one_line(tool.item.description())
            )
        });
        let Some(index) = ctx
            .ui()
            .choose(
                "Tools\nEnter turns one on or off. Esc closes the list.",
                rows,
            )
            .starting_at(place)
            .await
        else {
            return Ok(());
        };
        let name = tools[index].item.name();
        if active.extract_if(.., |on| on == name).count() == 0 {
            active.push(name.into());
        }
        ctx.set_active_tools(active)?;
        place = index;
    }
}

/// Leave
#[pi::command]
fn quit(_: String, ctx: CommandContext) -> Result<()> {
    ctx.abort().and(ctx.shutdown())
}
