//! `pi mcp`. It edits `mcp.json` itself, and leaves all that needs a connection to the command `/mcp`.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use parking_lot::Mutex;
use pi::config::{PROJECT_DIR, read_json, set_json};
use pi::ui::{Frontend, Level, Mode, Update};
use serde_json::{Value, json};

use crate::console;
use crate::launch::Launch;
use crate::platform::Signals;

#[derive(clap::Subcommand)]
pub enum McpCommand {
    /// Add a server to mcp.json, or replace one
    Add(Box<Entry>),
    /// Remove a server from mcp.json
    Remove {
        server: String,
        /// Change the project's file, and not your own
        #[arg(long, short)]
        local: bool,
    },
    /// Connect to each server and show its tools. The status is 1 if one fails
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Log in to a server in the browser
    Login {
        server: String,
        /// How long to wait
        #[arg(long, value_name = "SECONDS", default_value_t = 300)]
        timeout: u64,
    },
    /// Forget a server's tokens
    Logout { server: String },
}

#[derive(clap::Args)]
pub struct Entry {
    server: String,
    /// The program that serves over stdio, and its arguments
    #[arg(
        trailing_var_arg = true,
        required_unless_present = "url",
        conflicts_with = "url"
    )]
    command: Vec<String>,
    /// Change the project's file, and not your own
    #[arg(long, short)]
    local: bool,
    /// A variable for the program
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair, conflicts_with = "url")]
    env: Vec<(String, String)>,
    /// The program's working folder
    #[arg(long, value_name = "DIR", conflicts_with = "url")]
    cwd: Option<String>,
    /// The address of a server that speaks streamable HTTP
    #[arg(long)]
    url: Option<String>,
    /// A header to send
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair, requires = "url")]
    header: Vec<(String, String)>,
    /// The variable that holds its token
    #[arg(long, value_name = "NAME", requires = "url")]
    bearer_token_env_var: Option<String>,
    /// The id of a client that is registered with it
    #[arg(long, value_name = "ID", requires = "url")]
    oauth_client_id: Option<String>,
    /// That client's secret, best as `$NAME`
    #[arg(long, value_name = "SECRET", requires = "oauth_client_id")]
    oauth_client_secret: Option<String>,
    /// The port that the browser comes back to
    #[arg(long, value_name = "PORT", requires = "url")]
    oauth_callback_port: Option<u16>,
    /// The name under which to register
    #[arg(long, value_name = "NAME", requires = "url")]
    oauth_client_name: Option<String>,
    /// How its tools reach the model
    #[arg(long, value_parser = ["direct", "deferred", "codemode", "hidden"])]
    exposure: Option<String>,
    /// What it offers, in a sentence
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
}

fn pair(text: &str) -> Result<(String, String)> {
    let (key, value) = text.split_once('=').context("write it as KEY=VALUE")?;
    Ok((key.into(), value.into()))
}

impl Entry {
    fn to_json(&self) -> Value {
        let mut headers = self.header.clone();
        if let Some(variable) = &self.bearer_token_env_var {
            headers.push(("Authorization".into(), format!("Bearer ${{{variable}}}")));
        }
        let oauth = json!({
            "clientId": self.oauth_client_id,
            "clientSecret": self.oauth_client_secret,
            "callbackPort": self.oauth_callback_port,
            "clientName": self.oauth_client_name,
        });
        without_blanks(json!({
            "command": self.command.first(),
            "args": self.command.get(1..),
            "env": Value::from_iter(self.env.clone()),
            "cwd": self.cwd,
            "url": self.url,
            "headers": Value::from_iter(headers),
            "oauth": without_blanks(oauth),
            "exposure": self.exposure,
            "description": self.description,
        }))
    }
}

fn without_blanks(mut object: Value) -> Value {
    if let Value::Object(fields) = &mut object {
        fields.retain(|_, value| ![json!(null), json!([]), json!({})].contains(value));
    }
    object
}

pub async fn run(
    command: &McpCommand,
    launch: Launch,
    mut stdout: File,
    signals: Signals,
) -> Result<ExitCode> {
    let (arguments, limit) = match command {
        McpCommand::Add(entry) => {
            return print(&mut stdout, &add(entry, &file(entry.local, &launch)?)?);
        }
        McpCommand::Remove { server, local } => {
            return print(&mut stdout, &remove(server, &file(*local, &launch)?)?);
        }
        McpCommand::List { json: true } => ("list --json".into(), Duration::MAX),
        McpCommand::List { json: false } => ("list".into(), Duration::MAX),
        McpCommand::Login { server, timeout } => {
            (format!("login {server}"), Duration::from_secs(*timeout))
        }
        McpCommand::Logout { server } => (format!("logout {server}"), Duration::MAX),
    };
    let printer = Arc::new(Printer {
        stdout: Mutex::new(stdout),
        is_login: matches!(
            command,
            McpCommand::Login { .. } | McpCommand::Logout { .. }
        ),
    });
    let agent = launch
        .without_session()
        .start(|builder| builder.frontend(printer))
        .await?;
    let running = async {
        let has_client = agent
            .context()
            .registry()
            .extensions()
            .iter()
            .any(|extension| extension.name() == "mcp");
        ensure!(
            has_client,
            "this program was built without the extension `mcp`"
        );
        let prompt = agent.prompt(format!("/builtin:mcp {arguments}"));
        let answer = tokio::time::timeout(limit, prompt)
            .await
            .context("nobody logged in")?;
        answer.map_err(without_command)
    };
    let status = tokio::select! {
        result = running => result.map(|_| ExitCode::SUCCESS),
        status = signals.received() => Ok(status),
    };
    agent.shutdown().await;
    status
}

/// The user has not typed `/mcp`, so the error does not name it.
fn without_command(error: anyhow::Error) -> anyhow::Error {
    match format!("{error:#}").split_once("/builtin:mcp failed: ") {
        Some((_, cause)) => anyhow::anyhow!("{cause}"),
        None => error,
    }
}

fn print(stdout: &mut File, text: &str) -> Result<ExitCode> {
    console::print(stdout, text)?;
    Ok(ExitCode::SUCCESS)
}

fn file(is_local: bool, launch: &Launch) -> Result<PathBuf> {
    let folder = if is_local {
        std::env::current_dir()?.join(PROJECT_DIR)
    } else {
        launch
            .agent_dir
            .clone()
            .context("there is no agent folder")?
    };
    Ok(folder.join("mcp.json"))
}

fn add(entry: &Entry, file: &Path) -> Result<String> {
    let name = &entry.server;
    let is_legal = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    ensure!(
        !name.is_empty() && name.chars().all(is_legal),
        "a server's name has only letters, digits, `_` and `-`"
    );
    if let Some(url) = &entry.url {
        ensure!(
            url.starts_with("http://") || url.starts_with("https://"),
            "`--url` must begin with https:// or http://"
        );
    } else if entry
        .command
        .first()
        .is_some_and(|program| program.contains("://"))
    {
        bail!("that is an address: put `--url` before it");
    }
    set_json(file, &["mcpServers", name], Some(&entry.to_json()))?;
    Ok(format!(
        "Added {name} to {}. `mcp list` tries it.",
        file.display()
    ))
}

fn remove(name: &str, file: &Path) -> Result<String> {
    let is_listed = read_json(file)?.unwrap_or_default()["mcpServers"]
        .get(name)
        .is_some();
    ensure!(is_listed, "{} has no server `{name}`", file.display());
    set_json(file, &["mcpServers", name], None)?;
    Ok(format!("Removed {name} from {}", file.display()))
}

/// Prints what the command says as it says it, because a login's address is needed at once.
struct Printer {
    stdout: Mutex<File>,
    /// A login opens the browser, and the warning that it is needed would only be in the way.
    is_login: bool,
}

impl Frontend for Printer {
    fn mode(&self) -> Mode {
        Mode::Print
    }

    fn has_ui(&self) -> bool {
        self.is_login
    }

    fn show(&self, update: Update) {
        match update {
            Update::Notice {
                level: Level::Info,
                message,
            } => {
                // If nobody reads, there is nobody to tell.
                let _ = console::print(&mut self.stdout.lock(), &message);
            }
            Update::Notice {
                level: Level::Warning,
                ..
            } if self.is_login => {}
            other => console::Console::new(Mode::Print).show(other),
        }
    }
}
