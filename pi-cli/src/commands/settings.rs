//! Changing the user's settings.

use pi::config::{Field, FieldKind, set_json, trust};
use pi::prelude::*;

use super::one_line;

/// The choice that takes a setting out of the file.
const UNSET: &str = "(the default)";

/// Change a setting
#[pi::command(builtin)]
async fn settings(_: String, ctx: CommandContext) -> Result<()> {
    let fields = crate::setup::fields(&ctx);
    // These are the user's own values, since a project's must not end up in their file.
    let own = pi::config::Config::load(ctx.cwd(), ctx.config().agent_dir(), false, &Value::Null)?;
    let rows = fields.iter().map(|field| {
        format!(
            "{}\t{}",
            field.key(),
            one_line(&text_of(field, own.settings()))
        )
    });
    let Some(index) = ctx.ui().choose("Settings", rows).await else {
        return Ok(());
    };
    let field = &fields[index];
    let file = if field.path == ["defaultModel"] {
        let Some((model, _)) = super::model::pick_model(&ctx).await? else {
            return Ok(());
        };
        write(
            &[
                (&["defaultProvider"], Some(json!(model.provider))),
                (&["defaultModel"], Some(json!(model.id))),
            ],
            &ctx,
        )?
    } else {
        let Some(text) = ask_for_value(field, text_of(field, own.settings()), &ctx).await else {
            return Ok(());
        };
        let value = parse(text.trim(), field.kind)?;
        if let Some(value) = &value {
            field
                .check(value, ctx.config().settings())
                .context("it was not saved")?;
        }
        write(&[(&field.path, value)], &ctx)?
    };
    ctx.reload()
        .await?
        .ui()
        .notify(format!("Saved in {}", file.display()));
    Ok(())
}

fn text_of(field: &Field, settings: &Value) -> String {
    match field.value_in(settings) {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

async fn ask_for_value(field: &Field, current: String, ctx: &Context) -> Option<String> {
    let mut choices: Vec<String> = match field.kind {
        _ if field.path == ["theme"] => crate::frontends::tui::theme_names(ctx),
        FieldKind::Switch => vec!["true".into(), "false".into()],
        FieldKind::Choice(words) => words.iter().map(ToString::to_string).collect(),
        kind => {
            let form = if kind == FieldKind::Json {
                "It is written as JSON. "
            } else {
                ""
            };
            return ctx
                .ui()
                .editor(
                    format!("{}\n{form}Leave it empty for the default.", field.key()),
                    current,
                )
                .await;
        }
    };
    choices.push(UNSET.into());
    let current_row = choices.iter().position(|choice| *choice == current);
    ctx.ui()
        .select(field.key(), choices)
        .starting_at(current_row.unwrap_or_default())
        .await
}

/// `None` stands for the default.
fn parse(text: &str, kind: FieldKind) -> Result<Option<Value>> {
    match kind {
        _ if text.is_empty() || text == UNSET => Ok(None),
        FieldKind::Text | FieldKind::Choice(_) => Ok(Some(text.into())),
        // A bare word, such as `auto`, is a string.
        _ if !text.starts_with(['[', '{', '"']) => Ok(Some(
            serde_json::from_str(text).unwrap_or_else(|_| text.into()),
        )),
        _ => Ok(Some(
            serde_json::from_str(text).context("it was not saved, because it is no JSON")?,
        )),
    }
}

/// Sets or removes values in the user's settings, and says so.
pub(super) fn save(changes: &[(&[&str], Option<Value>)], ctx: &Context) -> Result<()> {
    let file = write(changes, ctx)?;
    ctx.ui().notify(format!("Saved in {}", file.display()));
    Ok(())
}

fn write(changes: &[(&[&str], Option<Value>)], ctx: &Context) -> Result<std::path::PathBuf> {
    let file = ctx
        .config()
        .agent_dir()
        .context("there is no agent folder")?
        .join("settings.json");
    for (keys, value) in changes {
        set_json(&file, keys, value.as_ref())?;
    }
    Ok(file)
}

/// Save whether this project's own settings and extensions may be used
#[pi::command(builtin, name = "trust")]
async fn set_trust(_: String, ctx: CommandContext) -> Result<()> {
    let agent_dir = ctx
        .config()
        .agent_dir()
        .context("there is no agent folder")?;
    let title = format!(
        "Trust {}?\nIts settings, prompts and extensions can run code.",
        ctx.cwd().display()
    );
    const TRUST: &str = "Trust it";
    let choices = ["Do not trust it", TRUST];
    if let Some(choice) = ctx.ui().choose(title, choices).await {
        let is_trusted = choices[choice] == TRUST;
        trust::save(agent_dir, ctx.cwd(), is_trusted)?;
        ctx.ui().notify("Saved. It holds from the next start.");
    }
    Ok(())
}
