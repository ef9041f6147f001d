//! The front ends, and the table from which one is picked.
//!
//! To add a front end, write a module with a type that implements [`Runner`], and add a row to
//! [`TABLE`]. The values and the help of `--mode` come from that table.

#[cfg(feature = "acp")]
mod acp;
#[cfg(any(feature = "acp", feature = "mcp-server"))]
mod form;
#[cfg(any(feature = "acp", feature = "mcp-server"))]
mod jsonrpc;
mod lines;
#[cfg(feature = "mcp-server")]
mod mcp;
mod print;
mod rpc;
pub mod tui;

use std::fs::File;
use std::io::IsTerminal;
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use clap::builder::PossibleValuesParser;
use pi::agent::Prompt;

use crate::Distribution;
use crate::args::Args;
use crate::launch::Launch;

/// Without `--mode`, the first row whose `is_default` holds is used.
const TABLE: &[Row] = &[
    Row {
        name: "terminal",
        help: "the full screen, and the default in a terminal",
        is_default: Invocation::is_interactive,
        runner: &tui::Terminal,
    },
    Row {
        name: "text",
        help: "only the answer, and the default elsewhere",
        is_default: |_| true,
        runner: &print::Text,
    },
    Row {
        name: "json",
        help: "each event as a line of JSON",
        is_default: |_| false,
        runner: &print::Json,
    },
    Row {
        name: "rpc",
        help: "commands and events as lines of JSON",
        is_default: |_| false,
        runner: &rpc::Rpc,
    },
    Row {
        name: "acp",
        help: "the Agent Client Protocol, for editors",
        is_default: |_| false,
        #[cfg(feature = "acp")]
        runner: &acp::Acp,
        #[cfg(not(feature = "acp"))]
        runner: &LeftOut,
    },
    Row {
        name: "mcp",
        help: "an MCP server with the extensions' tools",
        is_default: |_| false,
        #[cfg(feature = "mcp-server")]
        runner: &mcp::Mcp,
        #[cfg(not(feature = "mcp-server"))]
        runner: &LeftOut,
    },
];

struct Row {
    /// The value of `--mode` that selects this front end.
    name: &'static str,
    /// What `--help` says about it.
    help: &'static str,
    /// Whether it applies when `--mode` is not given.
    is_default: fn(&Invocation) -> bool,
    runner: &'static dyn Runner,
}

/// Runs one front end from start to exit.
///
/// A runner checks the arguments that concern it, and starts the agent with [`Launch::start`].
/// There it attaches a [`pi::ui::Frontend`] for dialogs and notices, and a listener for events. It
/// ends the agent with [`Successor::finish`](crate::launch::Successor::finish).
trait Runner {
    fn run(&self, invocation: Invocation) -> Result<ExitCode>;
}

/// The feature of this crate that the value of `--mode` needs, if any.
#[cfg(any(feature = "builder", not(feature = "acp"), not(feature = "mcp-server")))]
pub fn feature_for(args: &Args) -> Option<&'static str> {
    match args.mode.as_deref()? {
        "acp" => Some("acp"),
        "mcp" => Some("mcp-server"),
        _ => None,
    }
}

/// Stands for a front end whose feature is off.
#[cfg(not(all(feature = "acp", feature = "mcp-server")))]
struct LeftOut;

#[cfg(not(all(feature = "acp", feature = "mcp-server")))]
impl Runner for LeftOut {
    fn run(&self, invocation: Invocation) -> Result<ExitCode> {
        let feature = feature_for(&invocation.args).unwrap_or_default();
        anyhow::bail!("this program was built without the feature `{feature}` of pi-cli")
    }
}

/// All that a front end is given.
pub struct Invocation {
    pub distribution: Distribution,
    pub args: Args,
    pub launch: Launch,
    /// The real standard output. The process's own has been redirected to standard error.
    pub stdout: File,
}

impl Invocation {
    fn has_terminal(&self) -> bool {
        std::io::stdin().is_terminal() && self.stdout.is_terminal()
    }

    fn is_interactive(&self) -> bool {
        !self.args.print && self.has_terminal()
    }

    /// Returns the prompts to send first. This reads standard input to its end, unless that is a
    /// terminal.
    fn read_prompts(&self) -> Result<Vec<Prompt>> {
        if self.launch.is_handover {
            // The previous binary has read the input, and may have sent some of the prompts.
            let unsent = &self.launch.frontend_state.prompts;
            return Ok(unsent.iter().map(Prompt::from).collect());
        }
        crate::inputs::prompts(&self.args.messages)
    }
}

/// Picks the front end for this invocation, and runs it.
pub fn run(invocation: Invocation) -> Result<ExitCode> {
    anyhow::ensure!(
        invocation.args.listen.is_none() || invocation.args.mode.as_deref() == Some("mcp"),
        "`--listen` needs `--mode mcp`"
    );
    let row = match &invocation.args.mode {
        Some(name) => TABLE.iter().find(|row| row.name == name),
        None => TABLE.iter().find(|row| (row.is_default)(&invocation)),
    };
    let row = row.context("no front end applies: name one with `--mode`")?;
    row.runner.run(invocation)
}

/// Whether these arguments start the terminal UI. Standard output must not have been redirected
/// yet.
#[cfg(feature = "builder")]
pub fn will_use_terminal(args: &Args) -> bool {
    let is_wanted = match &args.mode {
        Some(name) => name == "terminal",
        None => !args.print,
    };
    is_wanted
        && args.command.is_none()
        && std::io::stdin().is_terminal()
        && std::io::stdout().is_terminal()
}

/// Returns the parser for the value of `--mode`.
pub fn mode_parser() -> PossibleValuesParser {
    PossibleValuesParser::new(TABLE.iter().map(|row| row.name))
}

/// Returns the help of `--mode`.
pub fn mode_help() -> String {
    let mut help = String::from("The front end, one of:");
    for row in TABLE {
        help += &format!("\n{}: {}", row.name, row.help);
    }
    help
}
