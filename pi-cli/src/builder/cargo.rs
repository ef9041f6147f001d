//! Running cargo.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Instant;

use anyhow::{Context as _, Result, bail, ensure};
use cargo_metadata::diagnostic::DiagnosticLevel;
use cargo_metadata::{CompilerMessage, Message, Metadata};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{ChildStderr, Command};

use super::cache::Cache;
use super::progress::{self, Progress};

const ERASE_LINE: &str = "\x1b[K";

const CARGO_MISSING: &str = concat!(
    "cannot run cargo, which builds extensions. Install Rust ",
    env!("CARGO_PKG_RUST_VERSION"),
    " or later (https://rustup.rs) and a C compiler. `pi ext doctor` says what is missing"
);

/// What cargo is to do with a generated distribution.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    /// Only look for errors.
    Check,
    /// A binary that is quick to make.
    Quick,
    Optimised,
}

fn command(folder: &Path) -> Command {
    let mut command = super::environment::command("cargo");
    command
        .current_dir(folder)
        .stdin(Stdio::null())
        .kill_on_drop(true);
    command
}

/// Returns the line that `cargo --version` prints.
pub async fn version(cache: &Cache) -> Result<String> {
    let output = command(cache.neutral_folder())
        .arg("--version")
        .output()
        .await
        .context(CARGO_MISSING)?;
    ensure!(output.status.success(), "{CARGO_MISSING}");
    Ok(pi::text::decode(&output.stdout).trim().into())
}

/// Runs a command that builds nothing, and returns its output.
pub async fn query(folder: &Path, arguments: &[&str], manifest: &Path) -> Result<Vec<u8>> {
    tracing::debug!(?arguments, manifest = %manifest.display(), "running cargo");
    let mut command = command(folder);
    command.args(arguments).arg("--manifest-path").arg(manifest);
    let output = command.output().await.context(CARGO_MISSING)?;
    ensure!(
        output.status.success(),
        "cargo cannot use {}:\n{}",
        manifest.display(),
        pi::text::decode(&output.stderr).trim()
    );
    Ok(output.stdout)
}

/// Describes the workspace that `manifest` belongs to, without its dependencies.
pub async fn metadata(manifest: &Path, cache: &Cache) -> Result<Metadata> {
    // `MetadataCommand` is not used, because it would block the agent's thread.
    let arguments = ["metadata", "--no-deps", "--format-version=1"];
    let output = query(cache.neutral_folder(), &arguments, manifest).await?;
    Ok(serde_json::from_slice(&output)?)
}

/// Compiles the distribution in `folder`, and returns where cargo has put the binary, if it has
/// made one.
pub async fn compile(
    folder: &Path,
    cache: &Cache,
    goal: Goal,
    progress: &Progress,
) -> Result<Option<PathBuf>> {
    let arguments: &[&str] = match goal {
        Goal::Check => &["check"],
        Goal::Quick => &["build"],
        Goal::Optimised => &["build", "--release"],
    };
    // Cargo's messages go to a file, so that there is only one pipe to keep reading.
    let messages = tempfile::NamedTempFile::new()?;
    let mut command = command(folder);
    command
        .args(arguments)
        .args(["--message-format=json", "--color=never"]);
    command.arg("--target-dir").arg(cache.target());
    // The user's own configuration may name another folder for what is compiled on the way.
    command.env("CARGO_BUILD_BUILD_DIR", cache.target());
    // Only its bar says how much there is to do.
    command
        .env("CARGO_TERM_PROGRESS_WHEN", "always")
        .env("CARGO_TERM_PROGRESS_WIDTH", "120")
        .env("CARGO_TERM_QUIET", "false");
    command.stdout(messages.reopen()?).stderr(Stdio::piped());

    tracing::debug!(folder = %folder.display(), ?arguments, "building");
    let started = Instant::now();
    let mut child = command.spawn().context(CARGO_MISSING)?;
    let stderr = child.stderr.take().context("cargo has no pipe")?;
    let complaints = follow(stderr, cache, progress).await?;
    let status = child.wait().await?;
    tracing::debug!(%status, elapsed = ?started.elapsed(), "the build has ended");

    let mut executable = None;
    let mut errors = String::new();
    for message in Message::parse_stream(&std::fs::read(messages.path())?[..]) {
        match message? {
            Message::CompilerArtifact(artifact) => {
                executable = artifact.executable.map(PathBuf::from).or(executable)
            }
            Message::CompilerMessage(CompilerMessage { message, .. })
                if matches!(message.level, DiagnosticLevel::Error | DiagnosticLevel::Ice) =>
            {
                errors += &message.rendered.unwrap_or(message.message)
            }
            _ => {}
        }
    }
    if !status.success() {
        let errors = pi::text::excerpt(&errors, pi::text::MAX_OUTPUT_BYTES);
        let complaints = pi::text::excerpt(complaints.trim_end(), pi::text::MAX_OUTPUT_BYTES);
        bail!("the extensions could not be built\n{errors}{complaints}");
    }
    Ok(executable)
}

/// Reads cargo's standard error to its end. Shows its progress, and returns the lines that are
/// about something else.
async fn follow(stderr: ChildStderr, cache: &Cache, progress: &Progress) -> Result<String> {
    let mut complaints = String::new();
    // Cargo ends its bar with a carriage return, and so does not end a line for minutes.
    let mut pieces = BufReader::new(stderr).split(b'\r');
    while let Some(piece) = pieces.next_segment().await? {
        for line in pi::text::decode(&piece).replace(ERASE_LINE, "").lines() {
            match read_line(line) {
                Said::Progress(text) => {
                    progress.show(&text);
                    cache.share_progress(&text);
                }
                Said::Complaint => complaints += &format!("{line}\n"),
                Said::Nothing => {}
            }
        }
    }
    Ok(complaints)
}

#[derive(Debug, PartialEq)]
enum Said {
    Progress(String),
    Complaint,
    Nothing,
}

fn read_line(line: &str) -> Said {
    let (step, rest) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
    match step {
        "Building" => read_bar(rest).map_or(Said::Nothing, Said::Progress),
        "Downloading" | "Downloaded" | "Fetch" | "Updating" => {
            Said::Progress("Downloading crates".into())
        }
        "Blocking" => Said::Progress("Waiting for another cargo, such as your editor's".into()),
        "" | "Compiling" | "Checking" | "Finished" | "Locking" | "Adding" | "warning:" => {
            Said::Nothing
        }
        _ => Said::Complaint,
    }
}

/// Reads `[==>  ] 12/345: serde, tokio`.
fn read_bar(text: &str) -> Option<String> {
    let (_, text) = text.split_once("] ")?;
    let (counts, crates) = text.split_once(':').unwrap_or((text, ""));
    let (done, total) = counts.trim().split_once('/')?;
    let bar = progress::bar(done.parse().ok()?, total.parse().ok()?);
    let first = crates.split([',', '(']).next()?.trim();
    Some(format!("Building {bar} {first}"))
}
