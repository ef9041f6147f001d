//! The command line and the front ends of Pi in Rust. A distribution's `main.rs` is one call of
//! [`main!`].

mod app;
mod args;
mod auth;
#[cfg(feature = "builder")]
mod builder;
mod commands;
mod console;
mod discovery;
mod executor;
mod export;
mod ext;
mod foreign;
mod frontends;
mod inputs;
mod launch;
mod list_models;
mod logging;
mod mcp_servers;
mod numbers;
mod options;
mod output;
mod platform;
mod records;
mod setup;

use std::process::ExitCode;

#[doc(hidden)]
pub use pi;
#[cfg(feature = "standard")]
pub use pi_extensions::standard;

pub use crate::export::export_html;
#[doc(hidden)]
pub use crate::frontends::tui::Bench;

/// Defines `main` for an agent binary with these extensions baked in.
///
/// ```no_run
/// # mod todo { pi::extension!("todo"); }
/// pi_cli::main! {
///     name: "acme",
///     extensions: [pi_extensions::standard, todo],
/// }
/// ```
///
/// Each extension is the path of a crate or a module. That one list links them, enables them and
/// orders them. Any of these may follow it, as `key: "text",`:
///
/// | Key | Meaning | Default |
/// |---|---|---|
/// | `version` | What `--version` prints | The package's version |
/// | `about` | The first line of `--help` | A general one |
/// | `settings` | JSON for settings that hold where the user's say nothing | None |
/// | `system_prompt` | In place of the built-in system prompt | None |
/// | `config_dir` | In place of `~/.pi/agent` | None |
#[macro_export]
macro_rules! main {
    (name: $name:expr, extensions: [$($extensions:tt)*] $(, $key:ident: $value:expr)* $(,)?) => {
        fn main() -> ::std::process::ExitCode {
            $crate::Distribution::new($name, $crate::pi::extensions![$($extensions)*])
                .version(::core::env!("CARGO_PKG_VERSION"))
                $(.$key($value))*
                .run()
        }
    };
}

/// An agent binary: a name, its extensions, and its own defaults. [`main!`] builds and runs one.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Distribution {
    name: &'static str,
    extensions: pi::Bundle,
    version: &'static str,
    about: &'static str,
    settings: &'static str,
    system_prompt: Option<&'static str>,
    config_dir: Option<&'static str>,
    discovery: Discovery,
}

/// Whether a binary builds the extensions that it finds.
#[doc(hidden)]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Discovery {
    /// A custom distribution, which runs only what was baked in.
    Sealed,
    /// The stock `pi`, which builds extensions at start-up and on a reload.
    #[cfg(feature = "builder")]
    AtStart,
    /// A binary that the stock `pi` has built, which builds again only on a reload.
    #[cfg(feature = "builder")]
    OnReload,
}

impl Distribution {
    /// A distribution with Pi's own defaults.
    pub fn new(name: &'static str, extensions: pi::Bundle) -> Self {
        Self {
            name,
            extensions,
            version: env!("CARGO_PKG_VERSION"),
            about: "A coding agent for the terminal",
            settings: "{}",
            system_prompt: None,
            config_dir: None,
            discovery: Discovery::Sealed,
        }
    }

    /// Sets what `--version` prints.
    pub fn version(self, version: &'static str) -> Self {
        Self { version, ..self }
    }

    /// Sets the first line of `--help`.
    pub fn about(self, about: &'static str) -> Self {
        Self { about, ..self }
    }

    /// Sets, as JSON, the settings that hold where the user's and the project's say nothing.
    pub fn settings(self, settings: &'static str) -> Self {
        Self { settings, ..self }
    }

    /// Replaces the built-in system prompt. The user's `SYSTEM.md` still replaces this one.
    pub fn system_prompt(self, prompt: &'static str) -> Self {
        Self {
            system_prompt: Some(prompt),
            ..self
        }
    }

    /// Keeps settings, credentials and sessions in this folder, such as `~/.acme`, apart from Pi's.
    /// `PI_CODING_AGENT_DIR` then has no effect, and `--agent-dir` still does.
    pub fn config_dir(self, folder: &'static str) -> Self {
        Self {
            config_dir: Some(folder),
            ..self
        }
    }

    #[doc(hidden)]
    pub fn discovery(self, discovery: Discovery) -> Self {
        Self { discovery, ..self }
    }

    /// Reads the process's arguments and does what they say.
    pub fn run(self) -> ExitCode {
        match app::run(&self) {
            Ok(status) => status,
            Err(error) => {
                console::report_error(&format!("{error:#}"));
                launch::print_unsent_text();
                ExitCode::FAILURE
            }
        }
    }
}
