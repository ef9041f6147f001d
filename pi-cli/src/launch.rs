//! Starting an agent for a front end, and ending it or handing it over to a rebuilt binary.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use parking_lot::Mutex;
use pi::Agent;
use pi::agent::{Builder, Handover, Prompt};
use pi::registry::Registry;
use serde::{Deserialize, Serialize};

use crate::args::Args;
use crate::logging::{self, CONTINUE_LOG};
use crate::{Discovery, Distribution, foreign, options};

/// The flag that names the file of a handover.
pub const HANDOVER: &str = "take-over";

/// What a front end carries over to the next binary.
#[derive(Default, Serialize, Deserialize)]
pub struct FrontendState {
    /// The text in the editor.
    pub draft: String,
    /// The images that are attached to the draft.
    pub draft_images: Vec<pi::message::Content>,
    /// Print mode's prompts that are yet to be sent.
    pub prompts: Vec<String>,
    /// RPC's input that has been read and not handled.
    pub input: Vec<u8>,
    /// The text and the images of the prompts that were sent before there was an agent.
    pub held: Vec<(String, Vec<pi::message::Content>)>,
    /// The extensions that the user has chosen to start without.
    pub left_out: Vec<String>,
    /// The prompt that has the agent fix one of them.
    pub repair: Option<String>,
    /// The warnings and errors that came after the previous screen had closed.
    pub late_warnings: Vec<String>,
}

impl FrontendState {
    pub fn held_prompts(&self) -> Vec<Prompt> {
        let mut prompts = Vec::new();
        for (text, images) in &self.held {
            let mut prompt = Prompt::from(text);
            prompt.images.clone_from(images);
            prompts.push(prompt);
        }
        prompts
    }

    /// Reads what is left of the wait for a build, if there has been one before this start.
    pub fn after_wait(args: &Args) -> Result<Self> {
        match &args.after_wait {
            Some(path) if args.handover.is_none() => {
                Ok(serde_json::from_slice(&std::fs::read(path)?)?)
            }
            _ => Ok(Self::default()),
        }
    }

    /// Saves this for [`after_wait`](Self::after_wait), and returns the flag that names the file,
    /// unless `args` have it.
    #[cfg(feature = "builder")]
    pub fn save_after_wait(&self, args: &Args) -> Result<Option<String>> {
        let content = serde_json::to_vec(self)?;
        if let Some(path) = &args.after_wait {
            std::fs::write(path, content)?;
            return Ok(None);
        }
        let file = tempfile::NamedTempFile::with_prefix("pi-typed-")?;
        std::fs::write(&file, content)?;
        let (_, path) = file.keep()?;
        Ok(Some(format!("--after-wait={}", path.display())))
    }
}

/// If the start has failed after a wait for a build, prints what the user has typed during it.
pub fn print_unsent_text() {
    for argument in std::env::args_os() {
        if let Some(path) = argument.to_string_lossy().strip_prefix("--after-wait=")
            && let Ok(bytes) = std::fs::read(path)
            && let Ok(state) = serde_json::from_slice::<FrontendState>(&bytes)
        {
            let texts = state
                .held
                .into_iter()
                .map(|(text, _)| text)
                .chain([state.draft]);
            for text in texts.filter(|text| !text.is_empty()) {
                crate::console::report_note(&format!("this was not sent: {text}"));
            }
            let _ = std::fs::remove_file(path);
        }
    }
}

/// Reads and removes the file that the previous binary wrote in [`Successor::finish`].
fn read_handover(path: &Path) -> Result<(Handover, FrontendState)> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let content = serde_json::from_slice(&bytes)
        .with_context(|| format!("cannot take over from {}", path.display()))?;
    std::fs::remove_file(path)?;
    Ok(content)
}

/// The rebuilt binary that is to take over from this process, if there is one.
#[derive(Default)]
pub struct Successor {
    pub binary: Mutex<Option<PathBuf>>,
    /// What becomes [`FrontendState::late_warnings`]. It fills while the agent ends.
    pub late_warnings: Arc<Mutex<Vec<String>>>,
    handover_file: Mutex<Option<PathBuf>>,
}

impl Successor {
    /// Ends the agent. If a rebuilt binary is ready and the front end gives its `state`, the
    /// conversation and that state are saved for the new binary.
    pub async fn finish(&self, agent: &Agent, state: Option<FrontendState>) -> Result<()> {
        match state {
            Some(state) if agent.is_restart_requested() => self.hand_over(agent, state).await,
            _ => {
                agent.shutdown().await;
                Ok(())
            }
        }
    }

    async fn hand_over(&self, agent: &Agent, mut state: FrontendState) -> Result<()> {
        let handover = agent.hand_over().await;
        state.late_warnings = std::mem::take(&mut self.late_warnings.lock());
        let content = serde_json::to_vec(&(handover, state))?;
        let file = tempfile::NamedTempFile::with_prefix("pi-handover-")?;
        std::fs::write(&file, content).context("cannot hand the conversation over")?;
        let (_, path) = file.keep()?;
        *self.handover_file.lock() = Some(path);
        Ok(())
    }

    /// Returns the command to run in this process's place, if the agent was handed over.
    pub fn command(&self) -> Option<Command> {
        let binary = self.binary.lock().take()?;
        let handover_file = self.handover_file.lock().take()?;
        let flag = format!("--{HANDOVER}={}", handover_file.display());
        Some(same_command(&binary, Some(flag)))
    }
}

/// Returns a command that runs `binary` with internal `flags`, followed by this process's own
/// arguments.
pub fn same_command(binary: &Path, flags: impl IntoIterator<Item = String>) -> Command {
    let mut command = Command::new(binary);
    if let Some(log) = logging::path() {
        command.arg(format!("--{CONTINUE_LOG}={}", log.display()));
    }
    command.args(flags);
    command.args(user_arguments());
    command
}

/// Returns this process's arguments, without the flags that the previous binary put in front for
/// this process alone.
pub fn user_arguments() -> impl Iterator<Item = OsString> {
    let is_internal = |argument: &OsString| {
        let argument = argument.to_string_lossy();
        [HANDOVER, CONTINUE_LOG]
            .iter()
            .any(|name| argument.starts_with(&format!("--{name}=")))
    };
    std::env::args_os().skip(1).skip_while(is_internal)
}

/// An agent that is configured, and waits for a front end to start it.
pub struct Launch {
    builder: Builder,
    #[cfg(feature = "acp")]
    registry: Arc<Registry>,
    pub successor: Arc<Successor>,
    pub agent_dir: Option<PathBuf>,
    /// Whether this process continues the conversation of a previous binary.
    pub is_handover: bool,
    /// What the previous binary's front end has left. It is empty without a handover.
    pub frontend_state: FrontendState,
    /// Whether the user's and the project's folders are searched for extensions.
    discovers_extensions: bool,
    is_sealed: bool,
    /// Whether the project has extensions, and was not trusted when they were to be built.
    has_declined_trust: bool,
    /// The names of `--extension builtin:NAME`.
    builtins: Vec<String>,
    /// The file that `frontend_state` is from, which is removed once the agent has it.
    wait_file: Option<PathBuf>,
}

impl Launch {
    pub fn new(
        args: &Args,
        distribution: &Distribution,
        registry: Arc<Registry>,
        successor: Arc<Successor>,
    ) -> Result<Self> {
        let mut options = options::read(args, distribution)?;
        options::add_system_prompt(&mut options, args)?;
        let agent_dir = options.agent_dir.clone();

        let mut frontend_state = FrontendState::after_wait(args)?;
        if let Some(path) = &args.handover {
            let (handover, state) = read_handover(path)?;
            options.handover = Some(handover);
            frontend_state = state;
        }

        let is_handover = args.handover.is_some();
        let is_sealed = distribution.discovery == Discovery::Sealed;
        let discovers_extensions = !is_handover && !args.no_extensions;

        let builder = Builder::new(Arc::clone(&registry)).configure(|defaults| *defaults = options);
        let builder = logging::attach(builder);
        #[cfg(feature = "builder")]
        let builder = if is_sealed {
            builder
        } else {
            crate::builder::attach(builder, args, successor.clone())
        };

        Ok(Self {
            builder,
            #[cfg(feature = "acp")]
            registry,
            successor,
            agent_dir,
            is_handover,
            frontend_state,
            discovers_extensions,
            is_sealed,
            has_declined_trust: args.trust_answer == Some(false),
            builtins: args.builtins.clone(),
            wait_file: args.after_wait.clone(),
        })
    }

    /// One more like this, for a front end that runs several agents.
    #[cfg(feature = "acp")]
    pub fn another(&self, args: &Args, distribution: &Distribution) -> Result<Self> {
        Self::new(
            args,
            distribution,
            self.registry.clone(),
            self.successor.clone(),
        )
    }

    /// Keeps the agent from saving a session, for a subcommand that has no conversation.
    pub fn without_session(mut self) -> Self {
        self.builder = self.builder.configure(|options| options.no_session = true);
        self
    }

    /// Starts the agent, after `attach` has added the front end and its listener.
    pub async fn start(self, attach: impl FnOnce(Builder) -> Builder) -> Result<Agent> {
        let agent = attach(self.builder).start().await?;
        if let Some(path) = self.wait_file {
            let _ = std::fs::remove_file(path);
        }
        let left_out = self.frontend_state.left_out.join(", ");
        if !left_out.is_empty() {
            agent
                .context()
                .ui()
                .warn(format!("not in force until /reload: {left_out}"));
        }

        if self.has_declined_trust
            && self.discovers_extensions
            && agent.context().mode() == pi::ui::Mode::Tui
        {
            agent.context().ui().warn("the project is not trusted, so its extensions are not in force: /trust changes that");
        }
        if self.discovers_extensions {
            foreign::warn_of_typescript(&agent.context());
        }
        if !self.is_handover {
            foreign::warn_of_builtins(&self.builtins, &agent.context());
            crate::setup::warn_of_unused_settings(&agent.context());
        }
        if self.discovers_extensions && self.is_sealed {
            foreign::warn_of_rust(&agent.context());
        }
        Ok(agent)
    }
}
