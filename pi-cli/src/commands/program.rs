//! Commands about the program itself.

use pi::prelude::*;

use super::columns;
use crate::frontends::tui::Keymap;

/// Read settings, resources and extensions again
#[pi::command]
async fn reload(_: String, ctx: CommandContext) -> Result<()> {
    let reloaded = ctx.reload().await?;
    reloaded.ui().notify("Reloaded.");
    Ok(())
}

/// Show the keys
#[pi::command]
fn hotkeys(_: String, ctx: CommandContext) -> Result<()> {
    let keymap = Keymap::load(ctx.config().agent_dir())?;
    let mut rows = keymap.describe();
    for registered in ctx.registry().shortcuts() {
        let shortcut = &registered.item;
        if !keymap.is_reserved(shortcut.key) {
            let description = shortcut.command.description().into();
            rows.push((shortcut.key.to_string(), description));
        }
    }
    ctx.ui().notify(columns(&rows));
    Ok(())
}

/// Show the extensions, with their tools and commands
#[pi::command]
fn extensions(_: String, ctx: CommandContext) {
    let mut rows = Vec::new();
    for extension in ctx.registry().extensions() {
        rows.push((extension.name(), contributions(extension, &ctx).join(", ")));
    }
    ctx.ui().notify(columns(&rows));
}

/// Names the tools, commands, handlers and providers of one extension.
fn contributions(extension: &pi::Extension, ctx: &Context) -> Vec<String> {
    let registry = ctx.registry();
    let active_tools = ctx.active_tools();
    let mut names = Vec::new();
    for tool in ctx.tools().iter() {
        if tool.extension == extension {
            let mut name = tool.item.name().to_owned();
            if !active_tools.contains(&name) {
                name += " (off)";
            }
            names.push(name);
        }
    }
    for (name, command) in registry.commands() {
        if command.extension == extension {
            names.push(format!("/{name}"));
        }
    }
    for handler in registry.handlers() {
        if handler.extension == extension {
            names.push(format!("on {}", handler.item.event()));
        }
    }
    for provider in registry.providers() {
        if provider.extension == extension {
            // A definition that has failed has no ids.
            let ids = provider.item.unwrap_or_default();
            names.extend(ids);
        }
    }
    names
}

/// Turn tools on or off for this session
#[pi::command]
async fn tools(_: String, ctx: CommandContext) -> Result<()> {
    const TITLE: &str = "Tools\nEnter turns one on or off. Esc closes the list.";
    let mut selected = 0;
    loop {
        let tools = ctx.tools();
        let mut active = ctx.active_tools();
        let mut rows = Vec::new();
        for tool in tools.iter() {
            let name = tool.item.name().to_owned();
            let checkbox = if active.contains(&name) { "[x]" } else { "[ ]" };
            let description = super::one_line(tool.item.description());
            rows.push(format!("{checkbox} {name}\t{description}"));
        }
        let Some(index) = ctx.ui().choose(TITLE, rows).starting_at(selected).await else {
            return Ok(());
        };
        selected = index;

        let name = tools[index].item.name().to_owned();
        if active.contains(&name) {
            active.retain(|other| *other != name);
        } else {
            active.push(name);
        }
        ctx.set_active_tools(active)?;
    }
}

/// Leave
#[pi::command]
fn quit(_: String, ctx: CommandContext) -> Result<()> {
    ctx.abort()?;
    ctx.shutdown()
}
