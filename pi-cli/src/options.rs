//! The agent's options, from the command line.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use pi::agent::{Options, SessionChoice};
use pi::fs::expand_home;

use crate::args::Args;
use crate::{Distribution, inputs};

/// Reads all options but the system prompt. Its file may be a pipe, which can be read only once,
/// and this function may be called several times.
pub fn read(args: &Args, distribution: &Distribution) -> Result<Options> {
    let mut options = Options::default();
    options.agent_dir = Some(agent_dir(args.agent_dir.as_deref(), distribution)?);
    options.default_settings =
        serde_json::from_str(distribution.settings).context("this distribution's `settings`")?;
    options.flags = args.flags.clone();
    if args.builtins.iter().any(|name| name == "mcp") {
        options.flags.insert("mcp".into(), "true".into());
    } else if args.no_extensions {
        // In Pi, `--no-extensions` also leaves out MCP.
        options.flags.insert("no-mcp".into(), "true".into());
    }
    set_model(&mut options, args);
    set_tools(&mut options, args);
    set_session(&mut options, args);
    set_resources(&mut options, args, distribution)?;
    set_trust(&mut options, args)?;
    Ok(options)
}

/// Returns the folder of settings, credentials and sessions. `flag` is the value of `--agent-dir`.
pub fn agent_dir(flag: Option<&Path>, distribution: &Distribution) -> Result<PathBuf> {
    if let Some(folder) = flag {
        return Ok(expand_home(folder));
    }
    if let Some(folder) = distribution.config_dir {
        return Ok(expand_home(folder));
    }
    pi::config::default_agent_dir().context("there is no home folder: pass `--agent-dir`")
}

fn set_model(options: &mut Options, args: &Args) {
    options.provider = args.provider.clone();
    options.model = args.model.clone();
    options.api_key = args.api_key.clone();
    options.thinking = args.thinking;
    if let Some(patterns) = &args.models {
        options.scoped_models = split_list(patterns);
    }
}

fn set_tools(options: &mut Options, args: &Args) {
    let tools = &mut options.tools;
    tools.list = args.tools.as_deref().map(split_list);
    if args.no_tools {
        // There is no usual set to change, so `+name` means `name`, and `-name` means nothing.
        let mut names = Vec::new();
        for entry in tools.list.take().unwrap_or_default() {
            if !entry.starts_with('-') {
                names.push(entry.trim_start_matches('+').into());
            }
        }
        tools.list = Some(names);
    }
    for list in &args.exclude_tools {
        tools.exclude.extend(split_list(list));
    }
    tools.no_builtin = args.no_builtin_tools;
}

fn set_session(options: &mut Options, args: &Args) {
    options.session = if let Some(name) = &args.session {
        SessionChoice::Open(name.clone())
    } else if let Some(name) = &args.fork {
        SessionChoice::Fork(name.clone())
    } else if args.continue_latest {
        SessionChoice::Latest
    } else {
        SessionChoice::New
    };
    options.session_id = args.session_id.clone();
    options.session_name = args.name.clone();
    options.session_dir = args.session_dir.clone().or_else(session_dir_from_env);
    options.no_session = args.no_session;
}

fn session_dir_from_env() -> Option<PathBuf> {
    let folder = std::env::var_os("PI_CODING_AGENT_SESSION_DIR")?;
    if folder.is_empty() {
        return None;
    }
    Some(folder.into())
}

fn set_resources(options: &mut Options, args: &Args, distribution: &Distribution) -> Result<()> {
    let resources = &mut options.resources;
    resources.default_system_prompt = distribution.system_prompt.map(Into::into);
    resources.no_context_files = args.no_context_files;
    resources.skills.paths = absolute_paths(&args.skill)?;
    resources.skills.no_discovery = args.no_skills;
    resources.templates.paths = absolute_paths(&args.prompt_template)?;
    resources.templates.no_discovery = args.no_prompt_templates;
    resources.themes.paths = absolute_paths(&args.theme)?;
    resources.themes.no_discovery = args.no_themes;
    Ok(())
}

fn set_trust(options: &mut Options, args: &Args) -> Result<()> {
    if args.approve {
        options.trust = Some(true);
    } else if args.no_approve {
        options.trust = Some(false);
    }
    if let Some(answer) = args.trust_answer {
        let project = options.working_folder()?;
        options.trust_decisions.insert(project, answer);
    }
    Ok(())
}

pub fn add_system_prompt(options: &mut Options, args: &Args) -> Result<()> {
    let resources = &mut options.resources;
    if let Some(argument) = &args.system_prompt {
        resources.system_prompt = Some(inputs::text_or_file(argument)?);
    }
    for argument in &args.append_system_prompt {
        let text = inputs::text_or_file(argument)?;
        resources.append_system_prompt.push(text);
    }
    Ok(())
}

/// Splits a list at its commas, and drops the empty items.
fn split_list(text: &str) -> Vec<String> {
    text.split(',')
        .map(str::trim)
        .filter(|item| !item.is_empty())
        .map(String::from)
        .collect()
}

fn absolute_paths(paths: &[PathBuf]) -> std::io::Result<Vec<PathBuf>> {
    paths
        .iter()
        .map(|path| std::path::absolute(expand_home(path)))
        .collect()
}
