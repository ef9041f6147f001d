//! The builder's commands. They run before discovery, so they work while an extension is broken.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use pi::agent::Options;
use pi::registry::Registry;

use super::{dist, doc, guide, install, scaffold};
use crate::executor::block_on;
use crate::{Discovery, Distribution};

const HELP: &str = "\
Extending:
  ext new NAME     Make an extension: a crate, or with NAME.rs a single file
  ext link [DIR]   Set a folder of extensions up for cargo and rust-analyzer
  ext guide [PAGE] Print the guide to writing extensions
  ext doc [ITEM]   Print the signature and docs of an item of the library `pi`
  install SOURCE   Add an extension to the settings; see also `remove` and `list`
  dist new NAME    Make a distribution to commit and `cargo install`
  dist build       Build a binary with chosen extensions
  completions      Print completions for a shell";

#[derive(Parser)]
#[command(name = "pi", bin_name = "pi", max_term_width = 100)]
enum Command {
    #[command(subcommand)]
    Ext(Ext),
    /// Make or build a distribution: a binary with chosen extensions baked in
    #[command(subcommand)]
    Dist(Dist),
    /// Add an extension to the settings, once it builds. A git source is pinned to its commit:
    /// install it again to update
    Install {
        /// A path, `URL[#REVISION]` or `NAME@VERSION`
        source: String,
        #[command(flatten)]
        scope: install::Scope,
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
    },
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
    /// Build a release binary
    Build {
        /// The binary to write, whose name is the distribution's
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
        #[command(flatten)]
        choices: dist::Choices,
    },
}

impl Command {
    fn may_run_other_programs(&self) -> bool {
        matches!(
            self,
            Self::Dist(_) | Self::Install { .. } | Self::Ext(Ext::New { .. } | Ext::Link { .. })
        )
    }
}

/// Whether the arguments begin with one of the builder's commands. The other subcommands of `ext`
/// belong to the main command line.
fn is_builder_command() -> bool {
    let mut arguments = std::env::args_os().skip(1);
    let first = arguments.next().unwrap_or_default();
    let second = arguments.next().unwrap_or_default();
    match first.to_str() {
        Some("dist" | "install" | "remove" | "uninstall" | "list" | "completions") => true,
        Some("ext") => matches!(second.to_str(), Some("new" | "link" | "guide" | "doc")),
        _ => false,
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
        Command::Ext(Ext::New { name }) => scaffold::new(&name)?,
        Command::Ext(Ext::Link { dir }) => scaffold::link(&dir)?,
        Command::Ext(Ext::Guide { page }) => guide::look_up(page.as_deref())?,
        Command::Ext(Ext::Doc { item }) => doc::look_up(item.as_deref())?,
        Command::Dist(Dist::New { name, choices }) => block_on(dist::new(&name, choices))?,
        Command::Dist(Dist::Build { output, choices }) => block_on(dist::build(&output, choices))?,
        Command::Install { source, scope } => block_on(install::install(&source, &scope))?,
        Command::Remove { source, scope } => install::remove(&source, &scope)?,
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
