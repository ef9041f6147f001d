//! Choosing the model and how hard it thinks.

use pi::prelude::*;

use crate::numbers::tokens;

/// Select a model
#[pi::command(complete = complete_model)]
pub(crate) async fn model(pattern: String, ctx: CommandContext) -> Result<()> {
    let (model, thinking) = if pattern.is_empty() {
        let Some(model) = pick_model(&ctx).await? else {
            return Ok(());
        };
        (model, None)
    } else {
        ctx.models()
            .discover(pattern.split('/').next().unwrap_or_default(), &ctx)
            .await?;
        ctx.models()
            .choose(None, &pattern)
            .map(|choice| (choice.model, choice.thinking))?
    };
    ctx.set_model(model).await?;
    match thinking {
        Some(level) => ctx.set_thinking_level(level).await,
        None => Ok(()),
    }
}

/// A server on this machine is one row, until the user picks it and it is asked for its models.
pub(super) async fn pick_model(ctx: &Context) -> Result<Option<std::sync::Arc<Model>>> {
    let (registry, mut models) = (ctx.models(), ctx.models().available());
    let mut servers: Vec<_> = registry
        .providers()
        .iter()
        .filter_map(|id| registry.provider(id))
        .filter(Provider::discovers)
        .collect();
    loop {
        let current = models
            .iter()
            .position(|model| Some(model) == ctx.model().as_ref())
            .unwrap_or_default();
        let rows = models
            .iter()
            .map(|model| format!("{}\t{}", model.full_id(), describe(model)));
        let more = servers.iter().map(|server| {
            format!(
                "{}/…\task {} for its models",
                server.id(),
                server.display_name()
            )
        });
        let Some(index) = ctx
            .ui()
            .choose("Model", rows.chain(more))
            .starting_at(current)
            .await
        else {
            return Ok(None);
        };
        let Some(at) = index.checked_sub(models.len()) else {
            return Ok(Some(models.swap_remove(index)));
        };
        let server = std::mem::take(&mut servers).swap_remove(at);
        registry.discover(server.id(), ctx).await?;
        models = registry.of(server.id());
        ensure!(!models.is_empty(), "{} has no model", server.display_name());
    }
}

fn describe(model: &Model) -> String {
    let price = (model.cost.output > 0.0)
        .then(|| format!(" · ${} in, ${} out", model.cost.input, model.cost.output));
    format!(
        "{} context{}",
        tokens(model.context_window),
        price.unwrap_or_default()
    )
}

fn complete_model(typed: &str, ctx: &Context) -> Vec<Completion> {
    let all = ctx
        .models()
        .available()
        .into_iter()
        .map(|model| Completion::new(model.full_id(), describe(&model)));
    crate::fuzzy::best(typed, all, |completion| &completion.value)
}

/// Set the thinking level
#[pi::command(complete = complete_level)]
async fn thinking(name: String, ctx: CommandContext) -> Result<()> {
    let levels = levels(&ctx);
    let current = levels
        .iter()
        .position(|level| *level == ctx.thinking_level().name());
    let name = match name.is_empty() {
        true => {
            ctx.ui()
                .select("Thinking level", levels)
                .starting_at(current.unwrap_or_default())
                .await
        }
        false => Some(name),
    };
    let Some(name) = name else { return Ok(()) };
    ctx.set_thinking_level(name.parse()?).await
}

fn levels(ctx: &Context) -> Vec<&'static str> {
    ctx.model()
        .iter()
        .flat_map(|model| model.thinking_levels())
        .map(ThinkingLevel::name)
        .collect()
}

fn complete_level(typed: &str, ctx: &Context) -> Vec<Completion> {
    levels(ctx)
        .into_iter()
        .filter(|name| name.starts_with(typed))
        .map(Completion::from)
        .collect()
}
