//! Starting an agent for a front end, and ending it or handing it over to a rebuilt binary.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use parking_lot::Mutex;
use pi::Agent;
use pi::agent::{Builder, Handover};
use serde::{Deserialize, Serialize};

use crate::foreign;

/// The flag that names the file of a handover.
pub const HANDOVER: &str = "take-over";

/// What a front end carries over to the next binary.
#[derive(Default, Serialize, Deserialize)]
pub struct Carried {
    /// What is in the editor.
    pub draft: String,
    /// The images that are attached to it.
    pub draft_images: Vec<pi::message::Content>,
    /// Print mode's prompts that are yet to be sent.
    pub prompts: Vec<String>,
    /// RPC's input that has been read and not handled.
    pub input: Vec<u8>,
}

pub fn read_handover(path: &Path) -> Result<(Handover, Carried)> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let read = serde_json::from_slice(&bytes)
        .with_context(|| format!("cannot take over from {}", path.display()))?;
    std::fs::remove_file(path)?;
    Ok(read)
}

/// The binary that is to take over.
#[derive(Default)]
pub struct Successor {
    pub binary: Mutex<Option<PathBuf>>,
    handover: Mutex<Option<PathBuf>>,
}

impl Successor {
    /// Ends the agent, or if a rebuilt binary is ready and the front end has something to carry,
    /// hands it over.
    pub async fn finish(&self, agent: &Agent, carried: Option<Carried>) -> Result<()> {
        let Some(carried) = carried.filter(|_| agent.is_restart_requested()) else {
            agent.shutdown().await;
            return Ok(());
        };
        let (handover, file) = (
            agent.hand_over().await,
            tempfile::NamedTempFile::with_prefix("pi-handover-")?,
        );
        std::fs::write(&file, serde_json::to_vec(&(handover, carried))?)
            .context("cannot hand the conversation over")?;
        *self.handover.lock() = Some(file.keep()?.1);
        Ok(())
    }

    /// What to run in this process's place, if anything.
    pub fn command(&self) -> Option<Command> {
        let (binary, handover) = (self.binary.lock().take()?, self.handover.lock().take()?);
        Some(same_command(
            &binary,
            Some(format!("--{HANDOVER}={}", handover.display())),
        ))
    }
}

/// `binary` with a flag of ours, and this process's arguments.
pub fn same_command(binary: &Path, flag: Option<String>) -> Command {
    let is_ours = |argument: &std::ffi::OsString| {
        argument
            .to_string_lossy()
            .starts_with(&format!("--{HANDOVER}="))
    };
    let mut command = Command::new(binary);
    command
        .args(flag)
        .args(std::env::args_os().skip(1).skip_while(is_ours));
    command
}

/// An agent that is ready for a front end.
pub struct Launch {
    pub builder: Builder,
    pub successor: Arc<Successor>,
    /// What the last binary's front end has left.
    pub carried: Carried,
    pub looks_around: bool,
    pub is_sealed: bool,
    /// Whether the project has extensions that were not built.
    pub lacks_project: bool,
}

impl Launch {
    pub async fn start(self, attach: impl FnOnce(Builder) -> Builder) -> Result<Agent> {
        let agent = attach(self.builder).start().await?;
        if self.lacks_project && agent.context().is_project_trusted() {
            agent.shutdown().await;
            anyhow::bail!(
                "the project was trusted too late for its extensions to be built: start with `--approve`"
            );
        }
        if self.looks_around {
            foreign::warn_of_typescript(&agent.context());
        }
        if self.looks_around && self.is_sealed {
            foreign::warn_of_rust(&agent.context());
        }
        Ok(agent)
    }
}
