//! The command line, with the flags of Pi 1.11 and those of the extensions.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, ArgAction, CommandFactory, FromArgMatches, Parser, Subcommand};
use pi::FlagValues;
use pi::model::ThinkingLevel;
use pi::registry::Registry;

use crate::{Distribution, frontends};

/// The flags under these headings may also follow a subcommand.
const GLOBAL_HEADINGS: [&str; 4] = ["Tools", "Resources", "Extensions", "Model"];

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
    #[arg(
        long,
        value_parser = frontends::mode_parser(),
        help = frontends::mode_help(),
        hide_possible_values = true
    )]
    pub mode: Option<String>,
    /// With `--mode mcp`, serve HTTP on this port of loopback, or on this address
    #[arg(long, value_name = "[HOST:]PORT")]
    pub listen: Option<String>,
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
    #[arg(
        long,
        value_name = "SEARCH",
        num_args = 0..=1,
        default_missing_value = "",
        help_heading = "Model"
    )]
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
    #[arg(
        long,
        value_name = "ID",
        conflicts_with_all = ["session", "continue_latest"],
        help_heading = "Session"
    )]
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
    /// Leave out the extension with this name or path
    #[arg(long, value_name = "NAME", help_heading = "Resources")]
    pub without_extension: Vec<String>,
    /// Build an extension when it is saved, and reload once the agent is idle
    #[arg(long, help_heading = "Resources")]
    pub watch: bool,
    /// Use the project's own settings and resources
    #[arg(short, long, help_heading = "Resources")]
    pub approve: bool,
    /// Do not use them [alias: -na]
    #[arg(long, conflicts_with = "approve", help_heading = "Resources")]
    pub no_approve: bool,
    /// The folder of settings, credentials and sessions
    #[arg(long, value_name = "DIR", help_heading = "Resources")]
    pub agent_dir: Option<PathBuf>,

    /// How the terminal UI uses the terminal
    #[arg(long, value_name = "MODE", ignore_case = true)]
    pub tui_mode: Option<frontends::tui::TuiMode>,
    /// List what was loaded at start-up, although `quietStartup` is set
    #[arg(long)]
    pub verbose: bool,
    // This program never goes online unasked, so Pi's flag for that always holds.
    #[arg(long = "offline", hide = true)]
    _offline: bool,
    // The rest are internal: a binary passes them to the one that it has built.
    /// The file with the conversation that this binary is to continue
    #[arg(long = crate::launch::HANDOVER, hide = true)]
    pub handover: Option<PathBuf>,
    /// The file with what the user has typed and chosen while this binary was built
    #[arg(long, hide = true)]
    pub after_wait: Option<PathBuf>,
    /// The log that this binary is to append to
    #[arg(long = crate::logging::CONTINUE_LOG, hide = true)]
    pub continue_log: Option<PathBuf>,
    /// What the user answered when asked whether to trust the project
    #[arg(long, hide = true)]
    pub trust_answer: Option<bool>,
    /// Only check that this binary could start
    #[arg(long, hide = true)]
    pub dry_start: bool,

    /// The values of the extensions' flags.
    #[arg(skip)]
    pub flags: FlagValues,
    /// A message for each flag of an extension that has the name of one of the program's own.
    #[arg(skip)]
    pub flag_clashes: Vec<String>,
    /// The names that `--extension builtin:NAME` has given.
    #[arg(skip)]
    pub builtins: Vec<String>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show what was found in your set-up, what is in force and what is not
    Doctor,
    /// Look at the extensions in this binary, or run one of their tools
    #[command(subcommand)]
    Ext(ExtCommand),
    /// Save, remove or check providers' credentials
    #[command(subcommand)]
    Auth(AuthCommand),
    /// Add, remove, check and log in to MCP servers
    #[command(subcommand)]
    Mcp(crate::mcp_servers::McpCommand),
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
        /// Log in through the browser, although the provider usually takes a key
        #[arg(long, conflicts_with = "by_key")]
        browser: bool,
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

impl Args {
    fn with_builtins_apart(mut self) -> Self {
        for path in std::mem::take(&mut self.extension) {
            match path.to_string_lossy().strip_prefix("builtin:") {
                Some(name) => self.builtins.push(name.into()),
                None => self.extension.push(path),
            }
        }
        self
    }
}

/// The parser for this binary's arguments, which include its extensions' flags.
pub struct CommandLine {
    pub command: clap::Command,
    /// The names of the extensions' flags that `command` has.
    extension_flags: Vec<&'static str>,
    flag_clashes: Vec<String>,
}

impl CommandLine {
    pub fn new(distribution: &Distribution, registry: &Registry) -> Self {
        let mut command = Args::command()
            .name(distribution.name)
            .bin_name(distribution.name)
            .about(distribution.about);
        let mut extension_flags = Vec::new();
        let mut flag_clashes = Vec::new();
        for registered in registry.flags() {
            let flag = &registered.item;
            if has_flag(&command, flag.name) {
                flag_clashes.push(format!(
                    "the flag `--{}` of {} is the program's own, so it never gets it",
                    flag.name,
                    registered.origin()
                ));
            } else {
                command = command.arg(extension_arg(flag));
                extension_flags.push(flag.name);
            }
        }
        let command = command.mut_args(|arg| match arg.get_help_heading() {
            Some(heading) if GLOBAL_HEADINGS.contains(&heading) => arg.global(true),
            _ => arg,
        });
        Self {
            command,
            extension_flags,
            flag_clashes,
        }
    }

    pub fn parse(&mut self) -> Result<Args, clap::Error> {
        let matches = self
            .command
            .try_get_matches_from_mut(normalized_arguments())?;
        let mut args = Args::from_arg_matches(&matches)?.with_builtins_apart();
        for name in &self.extension_flags {
            if let Some(value) = matches.get_one::<String>(&extension_arg_id(name)) {
                args.flags.insert(name.to_string(), value.clone());
            }
        }
        args.flag_clashes = self.flag_clashes.clone();
        Ok(args)
    }

    /// Parses the arguments while ignoring `--help` and unknown flags, which may belong to
    /// extensions that are yet to be built.
    #[cfg(feature = "builder")]
    pub fn parse_leniently(self) -> Option<Args> {
        let mut arguments = normalized_arguments();
        arguments.retain(|argument| !is_help_flag(argument));

        // Each round declares the flag that clap did not know, and tries again.
        let mut command = self.command;
        let mut declared = std::collections::HashSet::new();
        loop {
            let error = match command.clone().try_get_matches_from(&arguments) {
                Ok(matches) => {
                    return Args::from_arg_matches(&matches)
                        .ok()
                        .map(Args::with_builtins_apart);
                }
                Err(error) => error,
            };
            let name = unknown_flag(&error)?;
            if !declared.insert(name.clone()) {
                return None;
            }
            let placeholder = Arg::new(extension_arg_id(&name))
                .long(name)
                .num_args(0..=1)
                .allow_negative_numbers(true)
                .global(true);
            command = command.arg(placeholder);
        }
    }
}

#[cfg(feature = "builder")]
fn is_help_flag(argument: &OsString) -> bool {
    argument == "--help" || argument == "-h"
}

#[cfg(feature = "builder")]
pub fn asks_for_help() -> bool {
    let mut options = std::env::args_os().take_while(|argument| argument != "--");
    options.any(|argument| is_help_flag(&argument))
}

/// Returns the name of the long flag that `error` reports as unknown, if that is the error.
#[cfg(feature = "builder")]
fn unknown_flag(error: &clap::Error) -> Option<String> {
    if error.kind() != clap::error::ErrorKind::UnknownArgument {
        return None;
    }
    let argument = error.get(clap::error::ContextKind::InvalidArg)?.to_string();
    argument.strip_prefix("--").map(String::from)
}

fn has_flag(command: &clap::Command, name: &str) -> bool {
    // clap adds `--help` only when it parses.
    name == "help"
        || command
            .get_arguments()
            .any(|arg| arg.get_long() == Some(name))
}

/// The prefix keeps the id apart from the names of the fields of `Args`.
fn extension_arg_id(name: &str) -> String {
    format!("flag:{name}")
}

fn extension_arg(flag: &pi::Flag) -> Arg {
    let check = flag.check;
    let parse = move |text: &str| -> pi::Result<String> {
        check(text)?;
        Ok(text.to_owned())
    };
    let arg = Arg::new(extension_arg_id(flag.name))
        .long(flag.name)
        .help(&flag.help)
        .help_heading("Extensions")
        .value_parser(parse);
    if flag.is_switch {
        arg.action(ArgAction::Set)
            .num_args(0)
            .default_missing_value("true")
    } else {
        arg.value_name("VALUE").allow_negative_numbers(true)
    }
}

/// Returns the process's arguments, with the spellings of Pi's that clap cannot read replaced.
fn normalized_arguments() -> Vec<OsString> {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    // After `auth login`, Pi's `--api-key` takes no value, and means what `--key` means here.
    let first_words: Vec<_> = crate::launch::user_arguments().take(2).collect();
    let is_login = first_words == ["auth", "login"];
    for argument in &mut arguments {
        if argument == "--" {
            break;
        }
        if is_login && argument == "--api-key" {
            *argument = "--key".into();
        } else if let Some((_, long)) = ALIASES.iter().find(|(short, _)| argument == short) {
            *argument = long.into();
        }
    }
    arguments
}
