//! The agent's options, from the command line.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use pi::agent::{Options, SessionChoice};
use pi::fs::expand_home;

use crate::args::Args;
use crate::{Distribution, inputs};

/// All but the system prompt, whose file may be a pipe that can be read only once.
pub fn read(args: &Args, distribution: &Distribution) -> Result<Options> {
    let list = |text: &str| {
        text.split(',')
            .map(str::trim)
            .filter(|item| !item.is_empty())
            .map(Into::into)
            .collect::<Vec<String>>()
    };
    let own_dir = args
        .agent_dir
        .clone()
        .or(distribution.config_dir.map(PathBuf::from))
        .map(expand_home);
    let session_dir =
        std::env::var_os("PI_CODING_AGENT_SESSION_DIR").filter(|folder| !folder.is_empty());

    let mut options = Options::default();
    options.agent_dir = Some(
        own_dir
            .or_else(pi::config::default_agent_dir)
            .context("there is no home folder: pass `--agent-dir`")?,
    );
    options.default_settings =
        serde_json::from_str(distribution.settings).context("this distribution's `settings`")?;
    options.trust = (args.approve || args.no_approve).then_some(args.approve);
    (options.provider, options.model) = (args.provider.clone(), args.model.clone());
    (options.api_key, options.thinking) = (args.api_key.clone(), args.thinking);
    options.scoped_models = args.models.as_deref().map(list).unwrap_or_default();
    options.flags = args.flags.clone();
    // In Pi, `--no-extensions` also leaves out MCP.
    options
        .flags
        .extend(args.no_extensions.then(|| ("no-mcp".into(), "true".into())));

    options.tools.list = args.tools.as_deref().map(list);
    if args.no_tools {
        let named = options
            .tools
            .list
            .iter()
            .flatten()
            .filter(|entry| !entry.starts_with('-'));
        options.tools.list = Some(
            named
                .map(|entry| entry.trim_start_matches('+').into())
                .collect(),
        );
    }
    options.tools.exclude = args
        .exclude_tools
        .iter()
        .flat_map(|text| list(text))
        .collect();
    options.tools.no_builtin = args.no_builtin_tools;

    options.session = match (&args.session, &args.fork) {
        (Some(name), _) => SessionChoice::Open(name.clone()),
        (_, Some(name)) => SessionChoice::Fork(name.clone()),
        _ if args.continue_latest => SessionChoice::Latest,
        _ => SessionChoice::New,
    };
    (options.session_id, options.session_name) = (args.session_id.clone(), args.name.clone());
    (options.session_dir, options.no_session) = (
        args.session_dir.clone().or(session_dir.map(Into::into)),
        args.no_session,
    );

    let resources = &mut options.resources;
    resources.default_system_prompt = distribution.system_prompt.map(Into::into);
    resources.no_context_files = args.no_context_files;
    let absolute = |paths: &[PathBuf]| {
        paths
            .iter()
            .map(|path| std::path::absolute(expand_home(path)))
            .collect::<Result<_, _>>()
    };
    (resources.skills.paths, resources.skills.no_discovery) =
        (absolute(&args.skill)?, args.no_skills);
    (resources.templates.paths, resources.templates.no_discovery) =
        (absolute(&args.prompt_template)?, args.no_prompt_templates);
    (resources.themes.paths, resources.themes.no_discovery) =
        (absolute(&args.theme)?, args.no_themes);
    if let Some(answer) = args.trust_answer {
        options
            .trust_decisions
            .insert(options.working_folder()?, answer);
    }
    Ok(options)
}

pub fn add_system_prompt(options: &mut Options, args: &Args) -> Result<()> {
    let resources = &mut options.resources;
    resources.system_prompt = args
        .system_prompt
        .as_deref()
        .map(inputs::text_or_file)
        .transpose()?;
    resources.append_system_prompt = args
        .append_system_prompt
        .iter()
        .map(|text| inputs::text_or_file(text))
        .collect::<Result<_>>()?;
    Ok(())
}
