//! Running cargo.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Instant;

use anyhow::{Context as _, Result, bail, ensure};
use cargo_metadata::{Message, Metadata};
use pi::Context;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{ChildStderr, Command};

use super::cache::Cache;

const CARGO_MISSING: &str = concat!(
    "cannot run cargo, which builds extensions. Install Rust ",
    env!("CARGO_PKG_RUST_VERSION"),
    " or later (https://rustup.rs) and a C compiler, or start with `--no-extensions`"
);

/// Where the user sees how a build is going.
pub enum Progress {
    Terminal,
    /// The footer of a running agent.
    Status(Context),
}

impl Progress {
    pub fn report(&self, text: &str) {
        match self {
            Self::Terminal => crate::console::report_note(text),
            Self::Status(context) => context.ui().set_status("build", text),
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Self::Status(context) = self {
            context.ui().clear_status("build");
        }
    }
}

fn command(folder: &Path) -> Command {
    let mut command = super::environment::command("cargo");
    command
        .current_dir(folder)
        .stdin(Stdio::null())
        .kill_on_drop(true);
    command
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

/// Builds the distribution in `folder`, and returns where cargo has put the binary.
pub async fn build(
    folder: &Path,
    cache: &Cache,
    profile: &str,
    progress: &Progress,
) -> Result<PathBuf> {
    // Cargo puts what it builds with the profile `dev` into `debug`.
    let profile_folder = if profile == "dev" { "debug" } else { profile };
    if !cache.target().join(profile_folder).exists() {
        progress.report("the first build takes a few minutes, and later ones take seconds");
    }

    // Cargo's messages go to a file, so that there is only one pipe to keep reading.
    let messages = tempfile::NamedTempFile::new()?;
    let mut command = command(folder);
    command.args(["build", "--message-format=json-render-diagnostics"]);
    command.arg("--profile").arg(profile);
    command.arg("--target-dir").arg(cache.target());
    command.stdout(messages.reopen()?);
    if let Progress::Status(_) = progress {
        command.arg("--color=never").stderr(Stdio::piped());
    }

    tracing::debug!(folder = %folder.display(), profile, "building");
    let started = Instant::now();
    let mut child = command.spawn().context(CARGO_MISSING)?;
    let diagnostics = match child.stderr.take() {
        Some(stderr) => read_diagnostics(stderr, progress).await?,
        None => String::new(),
    };
    let status = child.wait().await?;
    tracing::debug!(%status, elapsed = ?started.elapsed(), "the build has ended");
    if !status.success() {
        let diagnostics = pi::text::excerpt(diagnostics.trim_end(), pi::text::MAX_OUTPUT_BYTES);
        bail!("the extensions could not be built\n{diagnostics}");
    }
    last_executable(&std::fs::read(messages.path())?)
}

/// Reads cargo's standard error to its end. Reports the lines about progress, and returns the
/// others.
async fn read_diagnostics(stderr: ChildStderr, progress: &Progress) -> Result<String> {
    const STEPS: [&str; 4] = ["Compiling", "Downloaded", "Updating", "Blocking"];
    let mut diagnostics = String::new();
    let mut lines = BufReader::new(stderr).split(b'\n');
    while let Some(line) = lines.next_segment().await? {
        let line = String::from_utf8_lossy(&line);
        let words: Vec<_> = line.split_whitespace().collect();
        if let [step, subject, ..] = words[..]
            && STEPS.contains(&step)
        {
            progress.report(&format!("{step} {subject}"));
        } else {
            diagnostics.push_str(&line);
            diagnostics.push('\n');
        }
    }
    Ok(diagnostics)
}

fn last_executable(messages: &[u8]) -> Result<PathBuf> {
    let mut executable = None;
    for message in Message::parse_stream(messages) {
        if let Message::CompilerArtifact(artifact) = message?
            && let Some(path) = artifact.executable
        {
            executable = Some(path.into());
        }
    }
    executable.context("cargo has built no binary")
}
