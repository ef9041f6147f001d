//! Running cargo.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context as _, Result, bail, ensure};
use pi::Context;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use super::cache::Cache;

const MISSING: &str = concat!(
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
    pub fn tell(&self, text: &str) {
        match self {
            Self::Terminal => crate::console::complain("note", text),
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

/// Runs a command that builds nothing, and gives its output.
pub async fn query(folder: &Path, arguments: &[&str], manifest: &Path) -> Result<Vec<u8>> {
    let output = command(folder)
        .args(arguments)
        .arg("--manifest-path")
        .arg(manifest)
        .output()
        .await
        .context(MISSING)?;
    ensure!(
        output.status.success(),
        "cargo cannot use {}:\n{}",
        manifest.display(),
        pi::text::decode(&output.stderr).trim()
    );
    Ok(output.stdout)
}

/// Builds the distribution in `folder`, and says where cargo has put the binary.
pub async fn build(
    folder: &Path,
    cache: &Cache,
    profile: &str,
    progress: &Progress,
) -> Result<PathBuf> {
    if !cache
        .target()
        .join(if profile == "dev" { "debug" } else { profile })
        .exists()
    {
        progress.tell("the first build takes a few minutes, and later ones take seconds");
    }
    let messages = tempfile::NamedTempFile::new()?;
    let mut command = command(folder);
    command.args([
        "build",
        "--message-format=json-render-diagnostics",
        "--profile",
        profile,
        "--target-dir",
    ]);
    command.arg(cache.target()).stdout(messages.reopen()?);
    if let Progress::Status(_) = progress {
        command.arg("--color=never").stderr(Stdio::piped());
    }
    let (mut child, mut complaints) = (command.spawn().context(MISSING)?, String::new());
    if let Some(mut lines) = child
        .stderr
        .take()
        .map(|stderr| BufReader::new(stderr).split(b'\n'))
    {
        while let Some(line) = lines.next_segment().await? {
            let line = String::from_utf8_lossy(&line);
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                [
                    step @ ("Compiling" | "Downloaded" | "Updating" | "Blocking"),
                    what,
                    ..,
                ] => progress.tell(&format!("{step} {what}")),
                _ => complaints.extend([&line, "\n"]),
            }
        }
    }
    if !child.wait().await?.success() {
        bail!(
            "the extensions could not be built\n{}",
            pi::text::excerpt(complaints.trim_end(), pi::text::MAX_OUTPUT_BYTES)
        );
    }
    let text = std::fs::read_to_string(messages.path())?;
    let executable = |line: &str| Some(line.parse::<Value>().ok()?["executable"].as_str()?.into());
    text.lines()
        .rev()
        .find_map(executable)
        .context("cargo has built no binary")
}
