//! From the command line to a front end.

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use pi::Agent;
use pi::agent::{Builder, Options, SessionChoice};
use pi::fs::expand_home;
use pi::registry::Registry;
use pi::session::Session;

use crate::args::{self, Args, Command, ExtCommand, OutputMode};
use crate::console::{self, Console};
use crate::platform::{self, Signals};
use crate::{Distribution, ext, foreign, inputs, print, rpc, tui};

pub fn run(distribution: &Distribution) -> Result<ExitCode> {
    let registry = Arc::new(Registry::of_all(&[distribution.extensions, pi::extensions![crate::commands]])?);
    let args = args::parse(distribution, &registry);
    let mut stdout = platform::take_stdout()?;
    if args.version {
        return console::print(&mut stdout, distribution.version).map(|()| ExitCode::SUCCESS);
    }
    if let Some(session) = &args.export {
        return export(session, args.messages.first(), &mut stdout);
    }
    if let Some(Command::Ext(ExtCommand::List { json, check })) = args.command {
        return ext::list(&registry, &args.flag_clashes, json, check, &mut stdout);
    }
    if let Some(path) = args.extension.first() {
        bail!(
            "cannot load the extension {}: extensions are Rust crates that are built into the binary",
            path.display()
        );
    }
    args.flag_clashes.iter().for_each(|clash| console::complain("warning", clash));

    let options = options(&args, distribution)?;
    let agent_dir = options.agent_dir.clone();
    let launch =
        Launch { builder: Builder::new(registry).configure(|all| *all = options), discovers: !args.no_extensions };
    if let Some(Command::Ext(ExtCommand::Call { tool, arguments })) = &args.command {
        return block_on(|signals| ext::call(launch, tool, arguments, stdout, signals));
    }
    if let Some(search) = &args.list_models {
        return block_on(|_| list_models(launch, search, stdout));
    }
    if args.mode == Some(OutputMode::Rpc) {
        ensure!(args.messages.is_empty(), "in RPC mode, prompts and files come through the `prompt` command");
        return block_on(|signals| rpc::serve(launch, stdout, signals));
    }
    let prompts = inputs::prompts(&args.messages)?;
    if !args.print && args.mode.is_none() && std::io::stdin().is_terminal() && stdout.is_terminal() {
        let (program, keymap) = ((distribution.name, distribution.version), tui::Keymap::load(agent_dir.as_deref())?);
        let opening = tui::Opening { program, prompts, resume: args.resume, theme: args.use_theme, keymap };
        return block_on(|signals| tui::run(launch, opening, stdout, signals));
    }
    ensure!(!args.resume, "`--resume` needs a terminal: use `--continue` or `--session`");
    ensure!(!prompts.is_empty(), "there is no prompt: give one as an argument or on standard input");
    block_on(|signals| print::run(launch, prompts, args.mode == Some(OutputMode::Json), stdout, signals))
}

/// An agent that is ready for a front end.
pub struct Launch {
    pub builder: Builder,
    discovers: bool,
}

impl Launch {
    pub async fn start(self, attach: impl FnOnce(Builder) -> Builder) -> Result<Agent> {
        let agent = attach(self.builder).start().await?;
        if self.discovers {
            foreign::warn_of_typescript(&agent.context());
        }
        Ok(agent)
    }
}

/// One thread runs the agent: its work is waiting, and what blocks goes to other threads.
fn block_on<F: Future<Output = Result<ExitCode>>>(front_end: impl FnOnce(Signals) -> F) -> Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let status = runtime.block_on(front_end(Signals::watch()?));
    // Long enough for a file that is being written, and not for a tool that hangs.
    runtime.shutdown_timeout(std::time::Duration::from_secs(1));
    status
}

fn options(args: &Args, distribution: &Distribution) -> Result<Options> {
    let list = |text: &str| {
        text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(Into::into).collect::<Vec<String>>()
    };
    let own_dir = args.agent_dir.clone().or(distribution.config_dir.map(PathBuf::from)).map(expand_home);
    let session_dir = std::env::var_os("PI_CODING_AGENT_SESSION_DIR").filter(|folder| !folder.is_empty());

    let mut options = Options::default();
    options.agent_dir =
        Some(own_dir.or_else(pi::config::default_agent_dir).context("there is no home folder: pass `--agent-dir`")?);
    options.default_settings = serde_json::from_str(distribution.settings).context("this distribution's `settings`")?;
    options.trust = (args.approve || args.no_approve).then_some(args.approve);
    (options.provider, options.model) = (args.provider.clone(), args.model.clone());
    (options.api_key, options.thinking) = (args.api_key.clone(), args.thinking);
    options.scoped_models = args.models.as_deref().map(list).unwrap_or_default();
    options.flags = args.flags.clone();

    options.tools.list = args.tools.as_deref().map(list);
    if args.no_tools {
        let named = options.tools.list.iter().flatten().filter(|entry| !entry.starts_with('-'));
        options.tools.list = Some(named.map(|entry| entry.trim_start_matches('+').into()).collect());
    }
    options.tools.exclude = args.exclude_tools.iter().flat_map(|text| list(text)).collect();
    options.tools.no_builtin = args.no_builtin_tools;

    options.session = match (&args.session, &args.fork) {
        (Some(name), _) => SessionChoice::Open(name.clone()),
        (_, Some(name)) => SessionChoice::Fork(name.clone()),
        _ if args.continue_latest => SessionChoice::Latest,
        _ => SessionChoice::New,
    };
    (options.session_id, options.session_name) = (args.session_id.clone(), args.name.clone());
    (options.session_dir, options.no_session) =
        (args.session_dir.clone().or(session_dir.map(Into::into)), args.no_session);

    let resources = &mut options.resources;
    resources.default_system_prompt = distribution.system_prompt.map(Into::into);
    resources.system_prompt = args.system_prompt.as_deref().map(inputs::text_or_file).transpose()?;
    resources.append_system_prompt =
        args.append_system_prompt.iter().map(|text| inputs::text_or_file(text)).collect::<Result<_>>()?;
    resources.no_context_files = args.no_context_files;
    let absolute =
        |paths: &[PathBuf]| paths.iter().map(|path| std::path::absolute(expand_home(path))).collect::<Result<_, _>>();
    (resources.skills.paths, resources.skills.no_discovery) = (absolute(&args.skill)?, args.no_skills);
    (resources.templates.paths, resources.templates.no_discovery) =
        (absolute(&args.prompt_template)?, args.no_prompt_templates);
    (resources.themes.paths, resources.themes.no_discovery) = (absolute(&args.theme)?, args.no_themes);
    Ok(options)
}

fn export(file: &Path, to: Option<&String>, stdout: &mut std::fs::File) -> Result<ExitCode> {
    let session = Session::read(file)?;
    let page = session.export_html(Path::new(""), to.map(Path::new))?;
    session.take_warnings().iter().for_each(|warning| console::complain("warning", warning));
    console::print(stdout, &page.to_string_lossy()).map(|()| ExitCode::SUCCESS)
}

async fn list_models(launch: Launch, search: &str, mut stdout: std::fs::File) -> Result<ExitCode> {
    let console = Arc::new(Console::new(pi::ui::Mode::Print));
    let agent =
        launch.start(|builder| builder.configure(|options| options.no_session = true).frontend(console)).await?;
    let mut models = agent.context().models().available();
    agent.shutdown().await;
    let search = search.to_lowercase();
    models.retain(|model| {
        search
            .split_whitespace()
            .all(|word| format!("{} {}", model.full_id(), model.name).to_lowercase().contains(word))
    });
    ensure!(!models.is_empty(), "no model that has credentials matches `{search}`");
    let width = models.iter().map(|model| model.full_id().chars().count()).max().unwrap_or_default();
    let mut table = Vec::new();
    write!(table, "{:width$}  {:>9}  {:>7}  thinking  images", "model", "context", "output")?;
    for model in models {
        let [thinks, sees] = [model.reasoning, model.reads_images()].map(|can| if can { "yes" } else { "no" });
        write!(
            table,
            "\n{:width$}  {:>9}  {:>7}  {thinks:8}  {sees}",
            model.full_id(),
            model.context_window,
            model.max_tokens
        )?;
    }
    console::print(&mut stdout, &String::from_utf8_lossy(&table)).map(|()| ExitCode::SUCCESS)
}
