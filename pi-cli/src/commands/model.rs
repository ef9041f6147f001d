//! Choosing the model and how hard it thinks.

use std::sync::Arc;

use pi::prelude::*;

use crate::numbers::tokens;

/// Select a model
#[pi::command(complete = complete_model)]
pub(crate) async fn model(pattern: String, ctx: CommandContext) -> Result<()> {
    if pattern.is_empty() {
        if let Some(model) = pick_model(&ctx).await? {
            ctx.set_model(model).await?;
        }
        return Ok(());
    }
    let provider = pattern.split('/').next().unwrap_or_default();
    ctx.models().discover(provider, &ctx).await?;
    let choice = ctx.models().choose(None, &pattern)?;
    ctx.set_model(choice.model).await?;
    if let Some(level) = choice.thinking {
        ctx.set_thinking_level(level).await?;
    }
    Ok(())
}

/// Lets the user pick a model. A local server is listed as one row, and is asked for its models
/// only if the user picks that row.
pub(super) async fn pick_model(ctx: &Context) -> Result<Option<Arc<Model>>> {
    let registry = ctx.models();
    let models = registry.available();
    let mut servers = Vec::new();
    for id in registry.providers() {
        if let Some(provider) = registry.provider(&id)
            && provider.discovers()
        {
            servers.push(provider);
        }
    }
    let Some(index) = choose_row(&models, &servers, ctx).await else {
        return Ok(None);
    };
    if let Some(model) = models.get(index) {
        return Ok(Some(model.clone()));
    }

    let server = &servers[index - models.len()];
    registry.discover(server.id(), ctx).await?;
    let models = registry.of(server.id());
    ensure!(!models.is_empty(), "{} has no model", server.display_name());
    let index = choose_row(&models, &[], ctx).await;
    Ok(index.map(|index| models[index].clone()))
}

/// Shows `models` and then `servers` in one list, and returns the index of the chosen row.
async fn choose_row(models: &[Arc<Model>], servers: &[Provider], ctx: &Context) -> Option<usize> {
    let mut rows = Vec::new();
    for model in models {
        rows.push(format!("{}\t{}", model.full_id(), describe(model)));
    }
    for server in servers {
        let name = server.display_name();
        rows.push(format!("{}/…\task {name} for its models", server.id()));
    }
    let current = ctx.model();
    let current_row = models
        .iter()
        .position(|model| Some(model) == current.as_ref());
    ctx.ui()
        .choose("Model", rows)
        .starting_at(current_row.unwrap_or_default())
        .await
}

fn describe(model: &Model) -> String {
    let mut text = format!("{} context", tokens(model.context_window));
    if model.cost.output > 0.0 {
        text += &format!(" · ${} in, ${} out", model.cost.input, model.cost.output);
    }
    text
}

fn complete_model(typed: &str, ctx: &Context) -> Vec<Completion> {
    let all = ctx
        .models()
        .available()
        .into_iter()
        .map(|model| Completion::new(model.full_id(), describe(&model)));
    pi::text::rank(typed, all, |completion| &completion.value)
}

/// Set the thinking level
#[pi::command(complete = complete_level)]
async fn thinking(name: String, ctx: CommandContext) -> Result<()> {
    let chosen = if name.is_empty() {
        pick_level(&ctx).await
    } else {
        Some(name)
    };
    let Some(name) = chosen else { return Ok(()) };
    ctx.set_thinking_level(name.parse()?).await
}

async fn pick_level(ctx: &Context) -> Option<String> {
    let levels = levels(ctx);
    let current = ctx.thinking_level().name();
    let current_row = levels.iter().position(|level| *level == current);
    ctx.ui()
        .select("Thinking level", levels)
        .starting_at(current_row.unwrap_or_default())
        .await
}

fn levels(ctx: &Context) -> Vec<&'static str> {
    let Some(model) = ctx.model() else {
        return Vec::new();
    };
    let levels = model.thinking_levels();
    levels.into_iter().map(ThinkingLevel::name).collect()
}

fn complete_level(typed: &str, ctx: &Context) -> Vec<Completion> {
    levels(ctx)
        .into_iter()
        .filter(|name| name.starts_with(typed))
        .map(Completion::from)
        .collect()
}
