//! The command line, with the flags of Pi 1.11 and those of the extensions.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, ArgAction, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};
use pi::FlagValues;
use pi::model::ThinkingLevel;
use pi::registry::Registry;

use crate::Distribution;

/// Pi's short flags of more than one letter, which clap would read as several.
const ALIASES: [(&str, &str); 8] = [
    ("-xt", "--exclude-tools"),
    ("-nt", "--no-tools"),
    ("-nbt", "--no-builtin-tools"),
    ("-ne", "--no-extensions"),
    ("-ns", "--no-skills"),
    ("-np", "--no-prompt-templates"),
    ("-nc", "--no-context-files"),
    ("-na", "--no-approve"),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum OutputMode {
    Text,
    Json,
    Rpc,
}

#[derive(Parser)]
#[command(
    disable_help_subcommand = true,
    disable_version_flag = true,
    args_override_self = true,
    max_term_width = 100
)]
pub struct Args {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Prompts, sent one after another. `@PATH` adds a text file or an image to the first
    #[arg(value_name = "PROMPT")]
    pub messages: Vec<String>,
    /// Print the answer and exit
    #[arg(short, long)]
    pub print: bool,
    /// How to talk: as text, as JSON events, or over RPC
    #[arg(long, value_enum)]
    pub mode: Option<OutputMode>,
    /// Write this session file as an HTML page, to the path that follows, and exit
    #[arg(long, value_name = "SESSION")]
    pub export: Option<PathBuf>,
    /// Print the version
    #[arg(short, long, short_alias = 'V')]
    pub version: bool,

    /// The provider in which to look for the model
    #[arg(long, value_name = "NAME", help_heading = "Model")]
    pub provider: Option<String>,
    /// The model, as `[provider/]model[:thinking]`; a part of its id or name will do
    #[arg(long, value_name = "PATTERN", help_heading = "Model")]
    pub model: Option<String>,
    /// A key for that model's provider, which is not saved
    #[arg(long, value_name = "KEY", help_heading = "Model")]
    pub api_key: Option<String>,
    /// off, minimal, low, medium, high, xhigh or max
    #[arg(long, value_name = "LEVEL", help_heading = "Model")]
    pub thinking: Option<ThinkingLevel>,
    /// The models to cycle through, separated by commas
    #[arg(long, value_name = "PATTERNS", help_heading = "Model")]
    pub models: Option<String>,
    /// List the models that can be used, and exit
    #[arg(long, value_name = "SEARCH", num_args = 0..=1, default_missing_value = "", help_heading = "Model")]
    pub list_models: Option<String>,

    /// Continue the latest session of this folder
    #[arg(
        short = 'c',
        long = "continue",
        group = "start",
        help_heading = "Session"
    )]
    pub continue_latest: bool,
    /// Pick a session to continue
    #[arg(short, long, group = "start", help_heading = "Session")]
    pub resume: bool,
    /// Continue the session with this path or id
    #[arg(
        long,
        value_name = "PATH|ID",
        group = "start",
        help_heading = "Session"
    )]
    pub session: Option<String>,
    /// Continue in a copy of the session with this path or id
    #[arg(
        long,
        value_name = "PATH|ID",
        group = "start",
        conflicts_with = "no_session",
        help_heading = "Session"
    )]
    pub fork: Option<String>,
    /// Continue this folder's session with this id, or begin it
    #[arg(long, value_name = "ID", conflicts_with_all = ["session", "continue_latest"], help_heading = "Session")]
    pub session_id: Option<String>,
    /// Keep session files in this folder
    #[arg(long, value_name = "DIR", help_heading = "Session")]
    pub session_dir: Option<PathBuf>,
    /// Save nothing
    #[arg(long, help_heading = "Session")]
    pub no_session: bool,
    /// Name the session
    #[arg(short, long, help_heading = "Session")]
    pub name: Option<String>,

    /// The only tools to use (`read,grep*`), or changes to the usual ones (`+grep,-bash`)
    #[arg(
        short,
        long,
        value_name = "LIST",
        allow_hyphen_values = true,
        help_heading = "Tools"
    )]
    pub tools: Option<String>,
    /// Tools never to use [alias: -xt]
    #[arg(long, value_name = "LIST", help_heading = "Tools")]
    pub exclude_tools: Vec<String>,
    /// Start without the base set of tools [alias: -nbt]
    #[arg(long, help_heading = "Tools")]
    pub no_builtin_tools: bool,
    /// Use no tools, except those that `--tools` names [alias: -nt]
    #[arg(long, help_heading = "Tools")]
    pub no_tools: bool,

    /// Replace the system prompt with this text or file
    #[arg(
        long,
        value_name = "TEXT|PATH",
        allow_hyphen_values = true,
        help_heading = "Resources"
    )]
    pub system_prompt: Option<String>,
    /// Add this text or file to the system prompt
    #[arg(
        long,
        value_name = "TEXT|PATH",
        allow_hyphen_values = true,
        help_heading = "Resources"
    )]
    pub append_system_prompt: Vec<String>,
    /// Leave out AGENTS.md and CLAUDE.md [alias: -nc]
    #[arg(long, help_heading = "Resources")]
    pub no_context_files: bool,
    /// Load a skill, or a folder of them
    #[arg(long, value_name = "PATH", help_heading = "Resources")]
    pub skill: Vec<PathBuf>,
    /// Load no skills but those of `--skill` [alias: -ns]
    #[arg(long, help_heading = "Resources")]
    pub no_skills: bool,
    /// Load a prompt template, or a folder of them
    #[arg(long, value_name = "PATH", help_heading = "Resources")]
    pub prompt_template: Vec<PathBuf>,
    /// Load no templates but those of `--prompt-template` [alias: -np]
    #[arg(long, help_heading = "Resources")]
    pub no_prompt_templates: bool,
    /// Load a theme file, or a folder of them
    #[arg(long, value_name = "PATH", help_heading = "Resources")]
    pub theme: Vec<PathBuf>,
    /// Use the theme with this name in this run
    #[arg(long, value_name = "NAME", help_heading = "Resources")]
    pub use_theme: Option<String>,
    /// Load no themes but those of `--theme`
    #[arg(long, help_heading = "Resources")]
    pub no_themes: bool,
    /// Build and use this extension: a `.rs` file or a crate's folder
    #[arg(short, long, value_name = "PATH", help_heading = "Resources")]
    pub extension: Vec<PathBuf>,
    /// Look for no extensions but those of `--extension` [alias: -ne]
    #[arg(long, help_heading = "Resources")]
    pub no_extensions: bool,
    /// Use the project's own settings and resources
    #[arg(short, long, help_heading = "Resources")]
    pub approve: bool,
    /// Do not use them [alias: -na]
    #[arg(long, conflicts_with = "approve", help_heading = "Resources")]
    pub no_approve: bool,
    /// The folder of settings, credentials and sessions
    #[arg(long, value_name = "DIR", help_heading = "Resources")]
    pub agent_dir: Option<PathBuf>,

    // Pi's scripts pass these. Nothing here goes online unasked or has more to say at start-up, and
    // the screen has one mode.
    #[arg(long = "offline", hide = true)]
    _offline: bool,
    #[arg(long = "verbose", hide = true)]
    _verbose: bool,
    #[arg(long = "tui-mode", hide = true)]
    _tui_mode: Option<String>,

    // One binary passes these to the next.
    #[arg(long = crate::launch::HANDOVER, hide = true)]
    pub handover: Option<PathBuf>,
    /// What the user answered when asked whether to trust the project
    #[arg(long, hide = true)]
    pub trust_answer: Option<bool>,
    /// Only check that this binary could start
    #[arg(long, hide = true)]
    pub dry_start: bool,

    #[arg(skip)]
    pub flags: FlagValues,
    /// Extensions' flags that the program has itself.
    #[arg(skip)]
    pub flag_clashes: Vec<String>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Look at the extensions in this binary, or run one of their tools
    #[command(subcommand)]
    Ext(ExtCommand),
    /// Save, remove or check providers' credentials
    #[command(subcommand)]
    Auth(AuthCommand),
}

#[derive(Subcommand)]
pub enum AuthCommand {
    /// Log in to a provider, or save its API key, which is read from the terminal or a pipe
    Login {
        #[arg(value_name = "PROVIDER")]
        name: String,
        /// Save a key, although the provider has a login
        #[arg(long = "key")]
        by_key: bool,
    },
    /// Remove a provider's saved credentials
    Logout {
        #[arg(value_name = "PROVIDER")]
        name: String,
    },
    /// Print `ready`, `not_ready` or `invalid` for `--provider` or `--model`, and exit with 0, 1 or
    /// 2
    Check {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print the key or token that a request to `--provider` or `--model` would carry
    #[command(alias = "print-bearer-token")]
    PrintApiKey,
}

#[derive(Subcommand)]
pub enum ExtCommand {
    /// Show every extension with its tools, commands, handlers and flags
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// Fail if extensions clash or one is broken
        #[arg(long)]
        check: bool,
    },
    /// Run one tool through the gates, with no model
    Call {
        /// The tool's name
        tool: String,
        /// Its arguments
        #[arg(value_name = "JSON", default_value = "{}")]
        arguments: String,
    },
}

/// The command line of one binary.
pub struct Syntax {
    pub command: clap::Command,
    /// The id and the name of each flag of an extension.
    added: Vec<(String, &'static str)>,
    flag_clashes: Vec<String>,
}

impl Syntax {
    pub fn new(distribution: &Distribution, registry: &Registry) -> Self {
        let mut command = Args::command()
            .name(distribution.name)
            .bin_name(distribution.name)
            .about(distribution.about);
        let (mut added, mut flag_clashes) = (Vec::new(), Vec::new());
        for registered in registry.flags() {
            let (flag, id) = (
                registered.item.clone(),
                format!("flag:{}", registered.item.name),
            );
            if flag.name == "help"
                || command
                    .get_arguments()
                    .any(|known| known.get_long() == Some(flag.name))
            {
                flag_clashes.push(format!(
                    "the flag `--{}` of {} is the program's own, so it never gets it",
                    flag.name,
                    registered.origin()
                ));
                continue;
            }
            let arg = Arg::new(&id)
                .long(flag.name)
                .help(flag.help)
                .help_heading("Extensions");
            let arg =
                arg.value_parser(move |text: &str| (flag.check)(text).map(|()| text.to_owned()));
            command = command.arg(match flag.is_switch {
                true => arg
                    .action(ArgAction::Set)
                    .num_args(0)
                    .default_missing_value("true"),
                false => arg.value_name("VALUE").allow_negative_numbers(true),
            });
            added.push((id, flag.name));
        }
        let is_general = |arg: &Arg| {
            arg.get_help_heading().is_some_and(|heading| {
                ["Tools", "Resources", "Extensions", "Model"].contains(&heading)
            })
        };
        let command = command.mut_args(|arg| {
            if is_general(&arg) {
                arg.global(true)
            } else {
                arg
            }
        });

        Self {
            command,
            added,
            flag_clashes,
        }
    }

    pub fn parse(&mut self) -> Result<Args, clap::Error> {
        let matches = self
            .command
            .try_get_matches_from_mut(without_aliases(std::env::args_os()))?;
        let flags = self.added.iter().filter_map(|(id, name)| {
            Some((name.to_string(), matches.get_one::<String>(id)?.clone()))
        });
        Ok(Args {
            flags: flags.collect(),
            flag_clashes: self.flag_clashes.clone(),
            ..Args::from_arg_matches(&matches)?
        })
    }

    /// Overlooks `--help`, and flags that may belong to extensions that are yet to be built.
    #[cfg(feature = "builder")]
    pub fn parse_leniently(self) -> Option<Args> {
        let mut arguments = without_aliases(std::env::args_os());
        arguments.retain(|argument| argument != "--help" && argument != "-h");
        let (mut command, mut unknown) = (self.command, std::collections::HashSet::new());
        loop {
            let error = match command.clone().try_get_matches_from(&arguments) {
                Ok(matches) => return Args::from_arg_matches(&matches).ok(),
                Err(error) => error,
            };
            let name = error
                .get(clap::error::ContextKind::InvalidArg)?
                .to_string()
                .strip_prefix("--")?
                .to_owned();
            if error.kind() != clap::error::ErrorKind::UnknownArgument
                || !unknown.insert(name.clone())
            {
                return None;
            }
            command = command.arg(
                Arg::new(format!("flag:{name}"))
                    .long(name)
                    .num_args(0..=1)
                    .allow_negative_numbers(true)
                    .global(true),
            );
        }
    }
}

fn without_aliases(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut arguments: Vec<_> = arguments.collect();
    for argument in arguments
        .iter_mut()
        .take_while(|argument| *argument != "--")
    {
        if let Some((_, long)) = ALIASES.iter().find(|(short, _)| argument == short) {
            *argument = long.into();
        }
    }
    // There, Pi's `--api-key` takes no value.
    if arguments
        .get(1..3)
        .is_some_and(|words| words == ["auth", "login"])
    {
        arguments
            .iter_mut()
            .filter(|argument| *argument == "--api-key")
            .for_each(|argument| *argument = "--key".into());
    }
    arguments
}
