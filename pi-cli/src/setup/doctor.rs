//! `pi doctor`, and the short list of the same at start-up.

use std::fs::File;
use std::process::ExitCode;
use std::sync::Arc;

use parking_lot::Mutex;
use pi::agent::{AgentEvent, Options};
use pi::config::PROJECT_DIR;
use pi::prelude::*;
use pi::ui::{Frontend, Keymap, Level, Mode, Update};

use crate::launch::Launch;
use crate::{console, discovery};

/// Takes the warnings of a start, which are the list of what is not in force.
#[derive(Default)]
struct Warnings(Mutex<Vec<String>>);

impl Frontend for Warnings {
    fn show(&self, update: Update) {
        if let Update::Notice {
            level: Level::Warning | Level::Error,
            message,
        } = update
        {
            self.0.lock().push(message);
        }
    }

    fn mode(&self) -> Mode {
        Mode::Print
    }
}

/// Starts a session that is not saved, and reports on it.
pub async fn doctor(launch: Launch, mut stdout: File) -> Result<ExitCode> {
    let warnings = Arc::new(Warnings::default());
    let recorder = warnings.clone();
    let record = move |event: &AgentEvent| {
        if let Some((Level::Error, failure)) = console::problem_in(event) {
            recorder.0.lock().push(failure);
        }
    };
    let configure = |options: &mut Options| {
        options.repeats_warnings = true;
        // A report must not start servers.
        options.flags.insert("no-mcp".into(), "true".into());
    };
    let agent = launch
        .without_session()
        .start(|builder| {
            builder
                .configure(configure)
                .frontend(warnings.clone())
                .on_event(record)
        })
        .await?;
    let ctx = agent.context();
    let mut sections = found(&ctx);
    let mut problems = std::mem::take(&mut *warnings.0.lock());
    problems.extend(other_problems(&ctx));
    agent.shutdown().await;

    if problems.is_empty() {
        problems.push("Nothing.".into());
    }
    sections.push(("Not in force", problems));
    for (title, lines) in sections.iter().filter(|(_, lines)| !lines.is_empty()) {
        console::print(
            &mut stdout,
            &pi::text::printable(&format!("{title}\n  {}\n", lines.join("\n  "))),
        )?;
    }
    Ok(ExitCode::SUCCESS)
}

fn found(ctx: &Context) -> Vec<(&'static str, Vec<String>)> {
    let config = ctx.config();
    let resources = ctx.resources();
    let mut files = Vec::new();
    for folder in config
        .agent_dir()
        .map(Into::into)
        .into_iter()
        .chain(config.project_dir())
    {
        for name in [
            "settings.json",
            "models.json",
            "auth.json",
            "mcp.json",
            "keybindings.json",
            "SYSTEM.md",
            "APPEND_SYSTEM.md",
        ] {
            if folder.join(name).exists() {
                files.push(folder.join(name).display().to_string());
            }
        }
    }
    let mut providers = ctx.models().providers();
    providers.retain(|id| {
        id != "offline" && ctx.models().has_credentials(id) && !ctx.models().of(id).is_empty()
    });
    let names = ctx
        .registry()
        .extensions()
        .iter()
        .map(|extension| extension.name());
    vec![
        ("Files", files),
        (
            "Model",
            Vec::from_iter(ctx.model().map(|model| model.full_id())),
        ),
        ("Providers with credentials", providers),
        ("Tools that are on", vec![ctx.active_tools().join(", ")]),
        (
            "Instructions",
            resources
                .instructions
                .iter()
                .map(|(path, _)| path.display().to_string())
                .collect(),
        ),
        (
            "Skills",
            resources
                .skills
                .iter()
                .map(|skill| format!("{}  {}", skill.name, skill.path.display()))
                .collect(),
        ),
        (
            "Templates",
            resources
                .templates
                .iter()
                .map(|template| format!("/{}  {}", template.name, template.path.display()))
                .collect(),
        ),
        (
            "Themes",
            resources
                .theme_files
                .iter()
                .map(|path| path.display().to_string())
                .collect(),
        ),
        (
            "Packages",
            resources
                .packages
                .iter()
                .map(|package| format!("{}  {}", package.name, package.folder.display()))
                .collect(),
        ),
        (
            "Rust extensions that were found",
            own_extensions(ctx)
                .iter()
                .map(ToString::to_string)
                .collect(),
        ),
        (
            "Extensions in this binary",
            vec![names.collect::<Vec<_>>().join(", ")],
        ),
    ]
}

fn own_extensions(ctx: &Context) -> Vec<discovery::Source> {
    discovery::find(&[], Some(ctx.config())).unwrap_or_default()
}

/// What a start does not warn of.
fn other_problems(ctx: &Context) -> Vec<String> {
    let config = ctx.config();
    let mut problems = match Keymap::load(config.agent_dir()) {
        Ok(keymap) => keymap.problems().to_vec(),
        Err(error) => vec![format!("{error:#}")],
    };
    if let Err(error) = discovery::find(&[], Some(config)) {
        problems.push(format!("{error:#}"));
    }
    if let Err(error) = config.read::<crate::frontends::tui::Preferences>() {
        problems.push(format!("{error:#}"));
    }
    if ctx.model().is_none() {
        problems.push("no model can be used: set a provider's key, or run `auth login`".into());
    }
    let project = ctx.cwd().join(PROJECT_DIR);
    if !ctx.is_project_trusted() && project.exists() {
        problems.push(format!("{} is not used, because the project is not trusted: /trust or `--approve` changes that", project.display()));
    }
    for command in ctx.commands() {
        if let Some(name) = command.name.strip_prefix("builtin:") {
            problems.push(format!(
                "/{name} is your own, so the built-in command is /{}",
                command.name
            ));
        }
    }
    problems
}

/// A line for each kind of thing that the user has added.
pub fn loaded(ctx: &Context) -> Vec<String> {
    let resources = ctx.resources();
    let mut instructions = Vec::new();
    for (path, _) in &resources.instructions {
        instructions.push(
            path.strip_prefix(ctx.cwd())
                .unwrap_or(path)
                .display()
                .to_string(),
        );
    }
    let mut extensions = Vec::new();
    for extension in ctx.registry().extensions() {
        let module = extension.location().module;
        if !module.starts_with("pi_extensions::") && !module.starts_with("pi_cli::") {
            extensions.push(extension.name().to_owned());
        }
    }
    let kinds = [
        ("Instructions", instructions),
        (
            "Skills",
            resources
                .skills
                .iter()
                .map(|skill| skill.name.clone())
                .collect(),
        ),
        (
            "Templates",
            resources
                .templates
                .iter()
                .map(|template| format!("/{}", template.name))
                .collect(),
        ),
        ("Extensions", extensions),
    ];
    let present = kinds.into_iter().filter(|(_, names)| !names.is_empty());
    present
        .map(|(kind, names)| format!("{kind}: {}", names.join(", ")))
        .collect()
}
