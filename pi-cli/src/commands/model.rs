//! Choosing the model and how hard it thinks.

use std::sync::Arc;

use pi::prelude::*;

use pi::ui::Action;

use super::saving_list::choose_or_save;
use crate::numbers::tokens;

/// Select a model
#[pi::command(builtin, complete = complete_model)]
pub(crate) async fn model(pattern: String, ctx: CommandContext) -> Result<()> {
    if pattern.is_empty() {
        if let Some((model, is_default)) = pick_model(&ctx).await? {
            ctx.set_model(model.clone()).await?;
            if is_default {
                save_default(&model, &ctx)?;
            }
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
/// only if the user picks that row. It also returns whether the model is to be the default.
pub(super) async fn pick_model(ctx: &Context) -> Result<Option<(Arc<Model>, bool)>> {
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
    let Some((index, is_default)) = choose_row(&models, &servers, ctx).await else {
        return Ok(None);
    };
    if let Some(model) = models.get(index) {
        return Ok(Some((model.clone(), is_default)));
    }

    let server = &servers[index - models.len()];
    registry.discover(server.id(), ctx).await?;
    let models = registry.of(server.id());
    ensure!(!models.is_empty(), "{} has no model", server.display_name());
    let choice = choose_row(&models, &[], ctx).await;
    Ok(choice.map(|(index, is_default)| (models[index].clone(), is_default)))
}

pub(super) fn save_default(model: &Model, ctx: &Context) -> Result<()> {
    super::settings::save(
        &[
            (&["defaultProvider"], Some(json!(model.provider))),
            (&["defaultModel"], Some(json!(model.id))),
        ],
        ctx,
    )
}

/// Shows `models` and then `servers` in one list, and returns the index of the chosen row.
async fn choose_row(
    models: &[Arc<Model>],
    servers: &[Provider],
    ctx: &Context,
) -> Option<(usize, bool)> {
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
    choose_or_save("Model", rows, current_row, Action::SaveModels, ctx).await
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
#[pi::command(builtin, complete = complete_level)]
async fn thinking(name: String, ctx: CommandContext) -> Result<()> {
    if !name.is_empty() {
        return ctx.set_thinking_level(name.to_lowercase().parse()?).await;
    }
    let levels = levels(&ctx);
    let current_row = levels
        .iter()
        .position(|level| *level == ctx.thinking_level().name());
    let rows = levels.iter().map(ToString::to_string).collect();
    let Some((index, is_default)) = choose_or_save(
        "Thinking level",
        rows,
        current_row,
        Action::SaveThinking,
        &ctx,
    )
    .await
    else {
        return Ok(());
    };
    if is_default {
        super::settings::save(
            &[(&["defaultThinkingLevel"], Some(json!(levels[index])))],
            &ctx,
        )?;
    }
    ctx.set_thinking_level(levels[index].parse()?).await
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
