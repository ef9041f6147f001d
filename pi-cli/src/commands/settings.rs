//! Changing the user's settings.

use std::path::Path;

use pi::config::{set_json, trust};
use pi::prelude::*;

/// A setting that `/settings` offers.
struct Setting {
    label: &'static str,
    /// The key in `settings.json`, with dots between its levels.
    key: &'static str,
    /// The values to choose from. The first is the default.
    values: &'static [&'static str],
}

const SETTINGS: &[Setting] = &[
    Setting {
        label: "Default model",
        key: "defaultModel",
        values: &["automatic"],
    },
    Setting {
        label: "Default thinking level",
        key: "defaultThinkingLevel",
        values: &["medium", "off", "minimal", "low", "high", "xhigh", "max"],
    },
    Setting {
        label: "Theme",
        key: "theme",
        values: &["system"],
    },
    Setting {
        label: "Fold thinking",
        key: "hideThinkingBlock",
        values: &["false", "true"],
    },
    Setting {
        label: "Compact automatically",
        key: "compaction.enabled",
        values: &["true", "false"],
    },
    Setting {
        label: "Retry automatically",
        key: "retry.enabled",
        values: &["true", "false"],
    },
    Setting {
        label: "Checkpoints of files",
        key: "checkpoint.enabled",
        values: &["true", "false"],
    },
    Setting {
        label: "Steering messages",
        key: "steeringMode",
        values: &["one-at-a-time", "all"],
    },
    Setting {
        label: "Follow-up messages",
        key: "followUpMode",
        values: &["one-at-a-time", "all"],
    },
    Setting {
        label: "Esc twice opens",
        key: "doubleEscapeAction",
        values: &["tree", "fork", "none"],
    },
    Setting {
        label: "Quiet start",
        key: "quietStartup",
        values: &["false", "true"],
    },
    Setting {
        label: "Print on exit",
        key: "fullscreenExitOutput",
        values: &["transcript", "resume-hint"],
    },
];

impl Setting {
    fn current_value(&self, ctx: &Context) -> String {
        let mut value = ctx.config().settings();
        for key in self.key.split('.') {
            value = &value[key];
        }
        match value {
            Value::Null => self.values[0].into(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        }
    }

    async fn pick_value(&self, ctx: &Context) -> Option<String> {
        let values = if self.key == "theme" {
            crate::frontends::tui::theme_names(ctx)
        } else {
            self.values.iter().map(ToString::to_string).collect()
        };
        let current = self.current_value(ctx);
        let current_row = values.iter().position(|value| *value == current);
        ctx.ui()
            .select(self.label, values)
            .starting_at(current_row.unwrap_or_default())
            .await
    }

    fn save(&self, value: &str, file: &Path) -> Result<()> {
        let value = match value {
            "true" => Value::Bool(true),
            "false" => Value::Bool(false),
            text => Value::from(text),
        };
        let keys: Vec<_> = self.key.split('.').collect();
        set_json(file, &keys, Some(&value))
    }
}

/// Change a setting
#[pi::command]
async fn settings(_: String, ctx: CommandContext) -> Result<()> {
    let agent_dir = ctx
        .config()
        .agent_dir()
        .context("there is no agent folder")?;
    let file = agent_dir.join("settings.json");
    let rows = SETTINGS
        .iter()
        .map(|setting| format!("{}\t{}", setting.label, setting.current_value(&ctx)));
    let Some(index) = ctx.ui().choose("Settings", rows).await else {
        return Ok(());
    };

    let setting = &SETTINGS[index];
    if setting.key == "defaultModel" {
        let Some(model) = super::model::pick_model(&ctx).await? else {
            return Ok(());
        };
        set_json(&file, &["defaultProvider"], Some(&json!(model.provider)))?;
        set_json(&file, &["defaultModel"], Some(&json!(model.id)))?;
    } else {
        let Some(value) = setting.pick_value(&ctx).await else {
            return Ok(());
        };
        setting.save(&value, &file)?;
    }
    let reloaded = ctx.reload().await?;
    reloaded.ui().notify(format!("Saved in {}", file.display()));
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
    const TRUST: &str = "Trust it";
    let choices = ["Do not trust it", TRUST];
    if let Some(choice) = ctx.ui().choose(title, choices).await {
        let is_trusted = choices[choice] == TRUST;
        trust::save(agent_dir, ctx.cwd(), is_trusted)?;
        ctx.ui().notify("Saved. It holds from the next start.");
    }
    Ok(())
}
