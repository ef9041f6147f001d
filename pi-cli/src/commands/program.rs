//! Commands about the program itself.

use pi::Exposure;
use pi::prelude::*;
use pi::ui::widgets::Setting;

use super::columns;

/// Read settings, resources and extensions again
#[pi::command(builtin)]
async fn reload(_: String, ctx: CommandContext) -> Result<()> {
    let reloaded = ctx.reload().await?;
    reloaded.ui().notify("Reloaded.");
    Ok(())
}

/// Show the keys
#[pi::command(builtin)]
fn hotkeys(_: String, ctx: CommandContext) {
    let keymap = ctx.ui().keymap();
    let mut rows = keymap.describe();
    for registered in ctx.current_registry().shortcuts() {
        let shortcut = &registered.item;
        if !keymap.is_reserved(shortcut.key) {
            let description = shortcut.command.description().into();
            rows.push((shortcut.key.to_string(), description));
        }
    }
    ctx.ui().notify(columns(&rows));
}

/// Show the extensions, with their tools and commands
#[pi::command(builtin)]
fn extensions(_: String, ctx: CommandContext) {
    let mut rows = Vec::new();
    for extension in ctx.registry().extensions() {
        rows.push((extension.name(), contributions(extension, &ctx).join(", ")));
    }
    ctx.ui().notify(columns(&rows));
}

/// Names the tools, commands, handlers and providers of one extension.
fn contributions(extension: &pi::Extension, ctx: &Context) -> Vec<String> {
    let registry = ctx.current_registry();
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
#[pi::command(builtin)]
async fn tools(_: String, ctx: CommandContext) {
    let active = ctx.active_tools();
    let mut rows = Vec::new();
    for tool in ctx.tools().iter().map(|tool| &tool.item) {
        let is_on = active.iter().any(|name| name == tool.name());
        let is_dormant = tool.is_loader() && !is_on && ctx.deferred_tools().is_empty();
        if tool.exposure() != Exposure::Hidden && !is_dormant {
            let description = super::one_line(tool.description());
            rows.push(Setting::switch(tool.name(), is_on).description(description));
        }
    }
    let context = ctx.clone();
    let apply = move |row: &Setting| {
        // Tools may come and go while the list is open, so only this one is changed.
        let mut active = context.active_tools();
        active.retain(|name| name != row.label());
        if row.is_on() {
            active.push(row.label().into());
        }
        if let Err(error) = context.set_active_tools(active) {
            context.ui().error(format!("{error:#}"));
        }
    };
    ctx.ui().live_settings("Tools", rows, apply).await;
}

/// Leave
#[pi::command(builtin)]
fn quit(_: String, ctx: CommandContext) -> Result<()> {
    ctx.abort()?;
    ctx.shutdown()
}

/// Leave, as /quit does
#[pi::command(builtin)]
fn exit(text: String, ctx: CommandContext) -> Result<()> {
    quit(text, ctx)
}

/// Show the commands
#[pi::command(builtin)]
fn help(_: String, ctx: CommandContext) {
    let mut commands = ctx.commands();
    commands.sort_by(|a, b| a.name.cmp(&b.name));
    let rows: Vec<_> = commands
        .iter()
        .map(|command| {
            (
                format!("/{}", command.name),
                super::one_line(&command.description),
            )
        })
        .collect();
    ctx.ui().notify(format!(
        "{}\n\n@ names a file, and ! runs a shell command. /hotkeys shows the keys.",
        columns(&rows)
    ));
}
