//! `/preset` picks a named set of a model, tools and instructions from the settings:
//!
//! ```json
//! {
//!   "presets": {
//!     "review": { "model": "sonnet:high", "tools": ["read"], "instructions": "Only review." }
//!   }
//! }
//! ```

use std::collections::BTreeMap;

use pi::Extractor;
use pi::prelude::*;
use pi::ui::widgets::Setting;

pi::extension!("presets");

const NONE: &str = "none";

#[pi::data]
struct Preset {
    model: Option<String>,
    tools: Option<Vec<String>>,
    instructions: Option<String>,
}

type Presets = BTreeMap<String, Preset>;

#[pi::data]
#[derive(Default)]
struct Current(Option<String>);

#[pi::params]
struct Choice {
    /// Without this, a list opens.
    name: Option<String>,
}

/// Use a preset
#[pi::command(complete = names)]
async fn preset(
    choice: Choice,
    presets: Settings<Presets>,
    current: Stored<Current>,
    ctx: CommandContext,
) -> Result<()> {
    let mut thinking = None;
    let name = match choice.name {
        Some(name) => name,
        None => {
            let levels = ["keep", "off", "low", "medium", "high"];
            let rows = [
                Setting::new("Preset", presets.keys())
                    .current(current.get()?.0.as_deref().unwrap_or(NONE)),
                Setting::new("Thinking", levels).description("In place of the preset's level"),
            ];
            let chosen = ctx.ui().settings("Presets", rows).await;
            thinking = chosen[1].value().parse().ok();
            chosen[0].value().into()
        }
    };

    if name == NONE {
        current.set(&Current(None))?;
    } else {
        let preset = presets
            .get(&name)
            .with_context(|| format!("the settings have no preset `{name}`"))?;
        apply(preset, &ctx).await?;
        current.set(&Current(Some(name.clone())))?;
    }
    if let Some(level) = thinking {
        ctx.set_thinking_level(level).await?;
    }
    ctx.ui().notify(format!("Preset: {name}"));
    Ok(())
}

async fn apply(preset: &Preset, ctx: &Context) -> Result<()> {
    if let Some(pattern) = &preset.model {
        let choice = ctx.models().choose(None, pattern)?;
        ctx.set_model(choice.model).await?;
        if let Some(level) = choice.thinking {
            ctx.set_thinking_level(level).await?;
        }
    }
    if let Some(tools) = &preset.tools {
        ctx.set_active_tools(tools)?;
    }
    Ok(())
}

fn names(typed: &str, ctx: &Context) -> Vec<Completion> {
    let Ok(presets) = Settings::<Presets>::extract(ctx) else {
        return Vec::new();
    };
    presets
        .keys()
        .filter(|name| name.starts_with(typed))
        .map(Completion::from)
        .collect()
}

#[pi::on("before_agent_start")]
fn instruct(
    run: &mut BeforeAgentStart,
    presets: Settings<Presets>,
    current: Stored<Current>,
) -> Result<()> {
    if let Some(name) = current.get()?.0
        && let Some(preset) = presets.get(&name)
        && let Some(instructions) = &preset.instructions
    {
        run.system_prompt += &format!("\n\n{instructions}");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use pi::prelude::*;
    use pi::testing::{Test, say};

    #[pi::test]
    async fn the_list_picks_a_preset() -> Result<()> {
        let review =
            json!({ "model": "scripted/small", "tools": ["read"], "instructions": "Only review." });
        let test = Test::setup(pi::extensions![super])
            .fake_base_tools()
            .settings(json!({ "presets": { "review": review } }))
            .start()
            .await?;
        let screen = test.screen();
        screen
            .write("/preset \n")
            .await
            .expect("› Preset    none")
            .await;
        screen
            .press("enter")
            .await
            .expect("› Preset    review")
            .await;

        test.replies([say("Fine.")]);
        screen.press("esc").await.write("Look\n").await;
        let request = &test.requests()[0];
        assert_eq!(request.model, "small");
        assert_eq!(request.tools, ["read"]);
        assert!(request.system_prompt.ends_with("Only review."));

        screen.write("/preset re").await;
        assert_eq!(screen.completions(), ["review".into()]);
        Ok(())
    }
}
