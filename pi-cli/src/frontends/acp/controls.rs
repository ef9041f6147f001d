//! The editor's own controls: commands, the mode, the model and the thinking level.

use agent_client_protocol::v1::schema::{
    AvailableCommand, AvailableCommandInput, AvailableCommandsUpdate, SessionConfigOption,
    SessionConfigOptionCategory, SessionConfigSelectOption, SessionMode, SessionModeState,
    SessionUpdate, UnstructuredCommandInput,
};
use anyhow::{Context as _, Result, bail, ensure};
use pi::Context;

const MODE: &str = "mode";
const MODEL: &str = "model";
const THINKING: &str = "thinking";
const PLAN: &str = "plan";
/// The id and the name of each mode, with plan mode last.
const MODES: [(&str, &str); 2] = [("default", "Default"), (PLAN, "Plan")];

/// The built-in commands whose job is the editor's.
const LEFT_TO_THE_EDITOR: [&str; 14] = [
    "clear",
    "clone",
    "copy",
    "exit",
    "fork",
    "help",
    "hotkeys",
    "import",
    "new",
    "quit",
    "resume",
    "scoped-models",
    "settings",
    "tree",
];

pub fn commands(ctx: &Context) -> SessionUpdate {
    let mut commands = Vec::new();
    for command in ctx.commands() {
        let is_built_in = command.source == pi::CommandSource::Extension;
        if is_built_in && LEFT_TO_THE_EDITOR.contains(&command.name.trim_start_matches("builtin:"))
        {
            continue;
        }
        let input =
            AvailableCommandInput::Unstructured(UnstructuredCommandInput::new(command.usage));
        commands.push(AvailableCommand::new(command.name, command.description).input(input));
    }
    SessionUpdate::AvailableCommandsUpdate(AvailableCommandsUpdate::new(commands))
}

pub fn mode_id(is_planning: bool) -> &'static str {
    MODES[usize::from(is_planning)].0
}

/// `is_planning` is `None` in a binary without plan mode.
pub fn modes(is_planning: Option<bool>) -> Option<SessionModeState> {
    Some(SessionModeState::new(
        mode_id(is_planning?),
        MODES.map(|(id, name)| SessionMode::new(id, name)).into(),
    ))
}

pub fn options(is_planning: Option<bool>, ctx: &Context) -> Vec<SessionConfigOption> {
    let mut options = Vec::new();
    if let Some(is_planning) = is_planning {
        let choices = Vec::from(MODES.map(|(id, name)| SessionConfigSelectOption::new(id, name)));
        options.push(
            SessionConfigOption::select(MODE, "Mode", mode_id(is_planning), choices)
                .category(SessionConfigOptionCategory::Mode),
        );
    }
    let Some(current) = ctx.model() else {
        return options;
    };
    let mut ids: Vec<_> = ctx
        .models()
        .available()
        .iter()
        .map(|model| model.full_id())
        .collect();
    if !ids.contains(&current.full_id()) {
        ids.push(current.full_id());
    }
    let choices: Vec<_> = ids
        .into_iter()
        .map(|id| SessionConfigSelectOption::new(id.clone(), id))
        .collect();
    options.push(
        SessionConfigOption::select(MODEL, "Model", current.full_id(), choices)
            .category(SessionConfigOptionCategory::Model),
    );

    let levels = current.thinking_levels();
    if levels.len() > 1 {
        let choices: Vec<_> = levels
            .iter()
            .map(|level| SessionConfigSelectOption::new(level.name(), level.name()))
            .collect();
        let option =
            SessionConfigOption::select(THINKING, "Thinking", ctx.thinking_level().name(), choices);
        options.push(option.category(SessionConfigOptionCategory::ThoughtLevel));
    }
    options
}

pub fn set_mode(id: &str, ctx: &Context) -> Result<()> {
    ensure!(
        MODES.iter().any(|(known, _)| *known == id),
        "there is no mode `{id}`"
    );
    let has_plan_mode = ctx
        .registry()
        .extensions()
        .iter()
        .any(|extension| extension.name() == "plan");
    ensure!(has_plan_mode, "this program has no plan mode");
    ctx.publish_to("set-plan-mode", id == PLAN)
}

pub async fn set_option(id: &str, value: &str, ctx: &Context) -> Result<()> {
    match id {
        MODE => set_mode(value, ctx),
        MODEL => {
            let model = value
                .split_once('/')
                .and_then(|(provider, id)| ctx.models().find(provider, id));
            ctx.set_model(model.with_context(|| format!("there is no model `{value}`"))?)
                .await
        }
        THINKING => ctx.set_thinking_level(value.parse()?).await,
        _ => bail!("there is no option `{id}`"),
    }
}
