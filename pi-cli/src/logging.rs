//! The log that `PI_LOG` turns on. Without that variable no subscriber is installed, and an event
//! costs only the check of its level.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use anyhow::{Context as _, Result, bail, ensure};
use parking_lot::Mutex;
use pi::Context;
use pi::agent::{AgentEvent, Builder};
use pi::registry::Registry;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::layer::SubscriberExt;

use crate::args::Args;
use crate::{Distribution, console, options};

/// The flag with which a binary has the one that it has built write to the same log.
pub const CONTINUE_LOG: &str = "continue-log";

const VARIABLE: &str = "PI_LOG";
/// The framework's crates, as the targets of events spell them. `pi` is the library of pi-core.
const OWN_CRATES: [&str; 3] = ["pi", "pi_cli", "pi_extensions"];

/// This is global, as the subscriber is.
static LOG: OnceLock<Log> = OnceLock::new();

struct Log {
    path: PathBuf,
    file: File,
    /// The context of the current session, which knows the secrets to mask.
    context: Mutex<Option<Context>>,
}

impl Write for &Log {
    /// The subscriber passes each event in one call, so a secret is never split between two.
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let mut text = String::from_utf8_lossy(event).into_owned();
        let context = self.context.lock().clone();
        if let Some(context) = context {
            text = context.secrets().mask(&text).into_owned();
        }
        (&self.file).write_all(pi::text::printable(&text).as_bytes())?;
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Starts the log if `PI_LOG` asks for one and it has not been started. `args` is `None` for the
/// builder's commands, which have a command line of their own.
pub fn start(distribution: &Distribution, registry: &Registry, args: Option<&Args>) -> Result<()> {
    let value = std::env::var_os(VARIABLE).unwrap_or_default();
    if value.is_empty() || LOG.get().is_some() {
        return Ok(());
    }
    let value = value.to_string_lossy();
    let filter = parse_filter(&value, &crate_names(registry))
        .with_context(|| format!("cannot use {VARIABLE}={value}"))?;
    if filter.iter().all(|(_, level)| level == LevelFilter::OFF) {
        return Ok(());
    }

    let path = match args.and_then(|args| args.continue_log.clone()) {
        Some(path) => path,
        None => {
            let agent_dir_flag = args.and_then(|args| args.agent_dir.as_deref());
            let folder = options::agent_dir(agent_dir_flag, distribution)?.join("logs");
            let path = create_file(&folder)
                .with_context(|| format!("cannot make a log in {}", folder.display()))?;
            console::report_note(&format!("logging to {}", path.display()));
            path
        }
    };
    install(path, filter)?;
    tracing::info!(
        name = distribution.name,
        version = distribution.version,
        "started"
    );
    Ok(())
}

/// Returns the log's file, if there is a log.
pub fn path() -> Option<&'static Path> {
    Some(&LOG.get()?.path)
}

/// Has the log mask the secrets of each session that the agent opens.
pub fn attach(builder: Builder) -> Builder {
    let Some(log) = LOG.get() else {
        return builder;
    };
    builder.on_event(|event| {
        if let AgentEvent::Opened { context, .. } = *event {
            let previous = log.context.lock().replace(context.clone());
            // This may free the last session, which may log, so the lock must be released first.
            drop(previous);
        }
    })
}

fn install(path: PathBuf, filter: Targets) -> Result<()> {
    let file = OpenOptions::new()
        .append(true)
        .open(&path)
        .with_context(|| format!("cannot write {}", path.display()))?;
    let log = LOG.get_or_init(|| Log {
        path,
        file,
        context: Mutex::new(None),
    });
    let format = tracing_subscriber::fmt::layer()
        .with_writer(move || log)
        // On a full disk, each event would otherwise put an error on the screen.
        .log_internal_errors(false);
    let subscriber = tracing_subscriber::registry().with(filter).with(format);
    tracing::subscriber::set_global_default(subscriber)?;
    Ok(())
}

/// Creates an empty file that only its owner can read. The names sort by age.
fn create_file(folder: &Path) -> Result<PathBuf> {
    pi::fs::create_private_dir(folder)?;
    let seconds = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
    let file = tempfile::Builder::new()
        .prefix(&format!("{seconds}-"))
        .suffix(".log")
        .tempfile_in(folder)?;
    let (_, path) = file.keep()?;
    Ok(path)
}

/// Returns the crates of the framework and of the extensions.
fn crate_names(registry: &Registry) -> Vec<&'static str> {
    let mut names = Vec::from(OWN_CRATES);
    for extension in registry.extensions() {
        let module = extension.location().module;
        let (name, _) = module.split_once("::").unwrap_or((module, ""));
        names.push(name);
    }
    names
}

/// Parses a list of `LEVEL` and `TARGET=LEVEL`.
///
/// A bare level applies only to `crates`, because the libraries for HTTP and MCP log whole
/// requests. The parser of `Targets` is not used, because it takes a misspelt level for a target.
fn parse_filter(text: &str, crates: &[&str]) -> Result<Targets> {
    let mut for_crates = Targets::new();
    let mut for_targets = Vec::new();
    for item in text.split(',') {
        if let Some((target, level)) = item.split_once('=') {
            let target = target.trim();
            ensure!(!target.is_empty(), "`{item}` has no target before the `=`");
            for_targets.push((target, parse_level(level)?));
        } else {
            let level = parse_level(item)?;
            for name in crates {
                for_crates = for_crates.with_target(*name, level);
            }
        }
    }
    // The targets are added last, so that they win wherever they stand in the list.
    Ok(for_crates.with_targets(for_targets))
}

fn parse_level(text: &str) -> Result<LevelFilter> {
    match text.trim().to_lowercase().as_str() {
        "off" => Ok(LevelFilter::OFF),
        "error" => Ok(LevelFilter::ERROR),
        "warn" => Ok(LevelFilter::WARN),
        "info" => Ok(LevelFilter::INFO),
        "debug" => Ok(LevelFilter::DEBUG),
        "trace" => Ok(LevelFilter::TRACE),
        _ => bail!(
            "`{text}` is no level: use off, error, warn, info, debug or trace, \
             or a list such as `info,hyper_util=debug`"
        ),
    }
}
