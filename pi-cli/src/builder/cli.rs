//! The builder's commands. They run before discovery, so they work while an extension is broken.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use pi::agent::Options;
use pi::registry::Registry;

use super::cache::Cache;
use super::{compile, dist, dist_update, doc, doctor, guide, install, scaffold, update};
use crate::executor::block_on;
use crate::{Discovery, Distribution};

const HELP: &str = "\
Extending:
  ext new NAME      Make an extension: a crate, or with NAME.rs a single file
  ext link [DIR]    Set a folder of extensions up for cargo and rust-analyzer
  ext guide [PAGE]  Print the guide to writing extensions
  ext doc [ITEM]    Print the signature and docs of an item of the library `pi`
  ext prepare       Build the part that all extensions share
  ext optimise      Build this folder's extensions into a fully optimised binary
  ext doctor        Check that extensions can be built here
  install SOURCE    Add an extension or a package; see also `update`, `remove` and `list`
  cache [clean]     Show the size of the cache of builds, or empty it
  dist new NAME     Make a distribution to commit and `cargo install`; see also `dist update`
  dist build        Build a binary with chosen extensions
  completions       Print completions for a shell";

#[derive(Parser)]
#[command(name = "pi", bin_name = "pi", max_term_width = 100)]
enum Command {
    #[command(subcommand)]
    Ext(Ext),
    /// Make or build a distribution: a binary with chosen extensions baked in
    #[command(subcommand)]
    Dist(Dist),
    /// Add an extension to the settings, once it builds. A git source is pinned to its commit until
    /// `pi update`
    Install {
        /// A path, `URL[#REVISION]` or `NAME@VERSION`, or a package as `npm:NAME` or `git:HOST/PATH`
        source: String,
        #[command(flatten)]
        scope: install::Scope,
    },
    /// Update the extensions and packages that are installed from git or a registry, and rebuild
    Update {
        /// Only this one, as it was installed
        source: Option<String>,
        // With these, upstream Pi does what this command always does.
        #[arg(long = "extensions", alias = "all", hide = true)]
        _all: bool,
        #[command(flatten)]
        place: update::Place,
    },
    /// Show the size of the cache of builds
    Cache {
        #[command(subcommand)]
        action: Option<CacheAction>,
    },
    /// Remove an extension from the settings
    #[command(alias = "uninstall")]
    Remove {
        /// As it was installed; the revision or version may be left out
        source: String,
        #[command(flatten)]
        scope: install::Scope,
    },
    /// List the extensions in the settings and in the extension folders
    List {
        #[command(flatten)]
        scope: install::Scope,
    },
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
enum Ext {
    /// Make an extension with a tool, a command, a handler and a test
    New {
        /// The crate's folder, or a file that ends in `.rs`
        name: PathBuf,
        /// Do not start the part of the build that all extensions share
        #[arg(long)]
        no_prepare: bool,
    },
    /// Build the part that all extensions share, as for an image or CI
    Prepare,
    /// Build this folder's extensions into a fully optimised binary, which `pi` runs until one
    /// changes
    #[command(alias = "optimize")]
    Optimise {
        /// An extension that you start `pi` with
        #[arg(short, long, value_name = "PATH")]
        extension: Vec<PathBuf>,
        #[command(flatten)]
        place: update::Place,
    },
    /// Check the toolchain, and say what is missing
    Doctor,
    /// Put a copy of the framework beside a crate or a folder of `.rs` files, for cargo and
    /// rust-analyzer
    Link {
        #[arg(default_value = ".")]
        dir: PathBuf,
    },
    /// Print the guide to writing extensions
    Guide {
        /// A page of the manual or an extension of the gallery, such as `bundled` or `router`
        page: Option<String>,
    },
    /// Print the signature and docs of an item of the library `pi`, or an overview of them all
    Doc {
        /// Such as `ToolOutput`, `ctx.ask`, `pi::ui` or `tool_call`
        item: Option<String>,
    },
}

#[derive(Subcommand)]
enum Dist {
    /// Make a distribution that can be committed, and installed with `cargo install --git`
    New {
        /// Its folder, whose name is the binary's
        name: PathBuf,
        #[command(flatten)]
        choices: dist::Choices,
    },
    /// Move a distribution from `dist new` to this version of the framework
    Update {
        #[arg(default_value = ".")]
        dir: PathBuf,
    },
    /// Build a release binary
    Build {
        /// The binary to write, whose name is the distribution's
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
        #[command(flatten)]
        choices: dist::Choices,
    },
}

#[derive(Subcommand)]
enum CacheAction {
    /// Remove all that has been built or fetched
    Clean,
}

impl Command {
    fn may_run_other_programs(&self) -> bool {
        matches!(
            self,
            Self::Dist(_)
                | Self::Install { .. }
                | Self::Remove { .. }
                | Self::Update { .. }
                | Self::Ext(Ext::New { .. } | Ext::Prepare | Ext::Optimise { .. } | Ext::Doctor)
        )
    }
}

/// Whether the arguments begin with one of the builder's commands. The other subcommands of `ext`
/// belong to the main command line.
fn is_builder_command() -> bool {
    let mut arguments = std::env::args_os().skip(1);
    let first = arguments.next().unwrap_or_default();
    // Most starts begin with a flag, and need not pay for the list of commands.
    if first.is_empty() || first.as_encoded_bytes().starts_with(b"-") {
        return false;
    }
    let second = arguments.next().unwrap_or_default();
    let commands = Command::command();
    match commands.find_subcommand(first) {
        Some(ext) if ext.get_name() == "ext" => ext.find_subcommand(second).is_some(),
        found => found.is_some(),
    }
}

/// Runs the builder's command, if the arguments name one. Otherwise it adds them to the help of
/// `main`.
pub fn run_command(
    distribution: &Distribution,
    registry: &Registry,
    main: &mut clap::Command,
) -> Result<Option<ExitCode>> {
    if distribution.discovery == Discovery::Sealed {
        return Ok(None);
    }
    if !is_builder_command() {
        *main = std::mem::take(main)
            .after_help(HELP)
            .mut_subcommand("ext", |ext| ext.after_help(HELP));
        return Ok(None);
    }
    let command = Command::parse();
    if command.may_run_other_programs() {
        crate::logging::start(distribution, registry, None)?;
        let mut options = Options::default();
        options.agent_dir = pi::config::default_agent_dir();
        super::withhold_credentials(&options, registry)?;
    }
    let output = match command {
        Command::Ext(Ext::New {
            name,
            no_prepare: true,
        }) => scaffold::new(&name)?,
        Command::Ext(Ext::New { name, .. }) => {
            let made = scaffold::new(&name)?;
            format!("{made}\n{}", block_on(compile::prepare_in_background())?)
        }
        Command::Ext(Ext::Prepare) => block_on(compile::prepare())?,
        Command::Ext(Ext::Optimise { extension, place }) => {
            block_on(update::optimise(&extension, &place))?
        }
        Command::Ext(Ext::Doctor) => block_on(doctor::examine())?,
        Command::Dist(Dist::Update { dir }) => block_on(dist_update::update(&dir))?,
        Command::Update { source, place, .. } => {
            block_on(update::update(source.as_deref(), &place))?
        }
        Command::Cache { action: None } => Cache::open()?.describe(),
        Command::Cache {
            action: Some(CacheAction::Clean),
        } => block_on(Cache::open()?.clean())?,
        Command::Ext(Ext::Link { dir }) => scaffold::link(&dir)?,
        Command::Ext(Ext::Guide { page }) => guide::look_up(page.as_deref())?,
        Command::Ext(Ext::Doc { item }) => doc::look_up(item.as_deref())?,
        Command::Dist(Dist::New { name, choices }) => block_on(dist::new(&name, choices))?,
        Command::Dist(Dist::Build { output, choices }) => block_on(dist::build(&output, choices))?,
        Command::Install { source, scope } => block_on(install::install(&source, &scope))?,
        Command::Remove { source, scope } => block_on(install::remove(&source, &scope))?,
        Command::List { scope } => install::list(&scope)?,
        Command::Completions { shell } => completions(shell, main.clone()),
    };
    let output = pi::text::printable(output.trim_end());
    match writeln!(std::io::stdout(), "{output}") {
        // A reader such as `head` closes the pipe when it has had enough.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(Some(ExitCode::SUCCESS)),
    }
}

fn completions(shell: clap_complete::Shell, main: clap::Command) -> String {
    // The agent's flags do not go with the builder's commands, and some have the same names.
    let mut all = main.mut_args(|arg| arg.global(false));
    for subcommand in Command::command().get_subcommands() {
        if subcommand.get_name() != "ext" {
            all = all.subcommand(subcommand.clone());
        }
    }
    all = all.mut_subcommand("ext", Ext::augment_subcommands);

    let mut script = Vec::new();
    clap_complete::generate(shell, &mut all, "pi", &mut script);
    String::from_utf8_lossy(&script).into()
}
