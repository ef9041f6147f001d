//! Changing the user's settings.

use pi::config::{set_json, trust};
use pi::prelude::*;

/// The label, the dotted key, and the values. The first value is the default.
const SETTINGS: [(&str, &str, &[&str]); 12] = [
    ("Default model", "defaultModel", &["automatic"]),
    (
        "Default thinking level",
        "defaultThinkingLevel",
        &["medium", "off", "minimal", "low", "high", "xhigh", "max"],
    ),
    ("Theme", "theme", &["system"]),
    ("Fold thinking", "hideThinkingBlock", &["false", "true"]),
    (
        "Compact automatically",
        "compaction.enabled",
        &["true", "false"],
    ),
    ("Retry automatically", "retry.enabled", &["true", "false"]),
    (
        "Checkpoints of files",
        "checkpoint.enabled",
        &["false", "true"],
    ),
    (
        "Steering messages",
        "steeringMode",
        &["one-at-a-time", "all"],
    ),
    (
        "Follow-up messages",
        "followUpMode",
        &["one-at-a-time", "all"],
    ),
    (
        "Esc twice opens",
        "doubleEscapeAction",
        &["tree", "fork", "none"],
    ),
    ("Quiet start", "quietStartup", &["false", "true"]),
    (
        "Print on exit",
        "fullscreenExitOutput",
        &["transcript", "resume-hint"],
    ),
];

/// Change a setting
#[pi::command]
async fn settings(_: String, ctx: CommandContext) -> Result<()> {
    let file = ctx
        .config()
        .agent_dir()
        .context("there is no agent folder")?
        .join("settings.json");
    let current = |key: &str, default: &str| match key
        .split('.')
        .fold(ctx.config().settings(), |value, key| &value[key])
    {
        Value::Null => default.into(),
        value => value.as_str().map_or_else(|| value.to_string(), Into::into),
    };
    let rows = SETTINGS.map(|(label, key, values)| format!("{label}\t{}", current(key, values[0])));
    let Some(index) = ctx.ui().choose("Settings", rows).await else {
        return Ok(());
    };
    let (label, key, values) = SETTINGS[index];

    if key == "defaultModel" {
        let Some(model) = super::model::pick_model(&ctx).await? else {
            return Ok(());
        };
        set_json(&file, &["defaultProvider"], Some(&json!(model.provider)))?;
        set_json(&file, &[key], Some(&json!(model.id)))?;
    } else {
        let values = if key == "theme" {
            crate::tui::theme_names(&ctx)
        } else {
            values.iter().map(|value| value.to_string()).collect()
        };
        let at = values
            .iter()
            .position(|value| *value == current(key, &values[0]))
            .unwrap_or_default();
        let Some(value) = ctx.ui().select(label, values).starting_at(at).await else {
            return Ok(());
        };
        let value = value.parse().map_or_else(|_| value.into(), Value::Bool);
        set_json(&file, &key.split('.').collect::<Vec<_>>(), Some(&value))?;
    }
    ctx.reload()
        .await?
        .ui()
        .notify(format!("Saved in {}", file.display()));
    Ok(())
}

/// Save whether this project's own settings and extensions may be used
#[pi::command(name = "trust")]
async fn set_trust(_: String, ctx: CommandContext) -> Result<()> {
    let agent_dir = ctx
        .config()
        .agent_dir()
        .context("there is no agent folder")?;
    let title = format!(
        "Trust {}?\nIts settings, prompts and extensions can run code.",
        ctx.cwd().display()
    );
    if let Some(choice) = ctx
        .ui()
        .choose(title, ["Do not trust it", "Trust it"])
        .await
    {
        trust::save(agent_dir, ctx.cwd(), choice == 1)?;
        ctx.ui().notify("Saved. It holds from the next start.");
    }
    Ok(())
}
