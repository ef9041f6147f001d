//! The terminal UI.
//!
//! It has a thread of its own, so that it answers keys while an extension keeps the agent's thread
//! busy. All of its state is in `App`, which other threads change by posting closures. `feed` turns
//! the agent's events into such changes, `input` does the same for keys, and `draw` turns the state
//! into cells.

mod actions;
mod app;
mod attention;
mod bench;
mod bridge;
mod clipboard;
mod dialogs;
mod draw;
mod editor;
mod event_loop;
mod feed;
mod footer;
mod graphics;
mod highlight;
mod hosted;
mod inline;
mod input;
mod keys;
mod lending;
mod notification;
mod preferences;
mod reader;
mod search;
mod status;
mod terminal;

mod theme;
mod transcript;
#[cfg(feature = "builder")]
mod waiting;

use std::fs::File;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use pi::CancellationToken;
use pi::agent::Prompt;
use pi::ui::Keymap;

use self::app::{App, Effect, LeaveReason};
pub use self::bench::Bench;
use self::bridge::{Bridge, Job};
pub use self::lending::is_terminal_lent;
pub use self::preferences::{Preferences, TuiMode};
pub use self::terminal::restore;
pub use self::theme::names as theme_names;
#[cfg(feature = "builder")]
pub use self::waiting::{Waited, Waiting, wait_for};
use super::{Invocation, Runner};
use crate::executor::block_on_with_signals;
use crate::launch::{FrontendState, Launch};
use crate::platform::Signals;

/// What the command line says about the screen.
#[derive(Default)]
pub struct StartOptions {
    pub program_name: &'static str,
    pub version: &'static str,
    pub prompts: Vec<Prompt>,
    /// Whether to begin with the list of sessions.
    pub resume: bool,
    pub theme: Option<String>,
    pub keymap: Keymap,
    /// What `--tui-mode` says.
    pub mode: Option<TuiMode>,
    /// The user's own settings, which hold until a session is open.
    pub preferences: Preferences,
    /// Whether to list what was loaded, whatever the settings say.
    pub is_verbose: bool,
}

/// A mistake in the settings is left for the start to report.
fn early_preferences(agent_dir: Option<&std::path::Path>) -> Preferences {
    let config = pi::config::Config::load(".".as_ref(), agent_dir, false, &serde_json::Value::Null);
    config.and_then(|config| config.read()).unwrap_or_default()
}

/// How long the agent's thread has to notice that the user has left.
const EXIT_TIMEOUT: Duration = Duration::from_secs(1);

/// The exit status that shells give a program that Ctrl+C has ended.
const INTERRUPTED_STATUS: i32 = 130;

pub struct Terminal;

impl Runner for Terminal {
    fn run(&self, invocation: Invocation) -> Result<ExitCode> {
        ensure!(
            invocation.has_terminal(),
            "`--mode terminal` needs a terminal as standard input and output"
        );
        let mut prompts = invocation.read_prompts()?;
        prompts.extend(invocation.launch.frontend_state.held_prompts());
        let Invocation {
            distribution,
            args,
            launch,
            stdout,
        } = invocation;
        let options = StartOptions {
            program_name: distribution.name,
            version: distribution.version,
            prompts,
            resume: args.resume && !launch.is_handover,
            theme: args.use_theme,
            mode: args.tui_mode,
            preferences: early_preferences(launch.agent_dir.as_deref()),
            is_verbose: args.verbose,
            keymap: Keymap::load(launch.agent_dir.as_deref())?,
        };
        block_on_with_signals(|signals| run(launch, options, stdout, signals))
    }
}

async fn run(
    launch: Launch,
    mut options: StartOptions,
    tty: File,
    signals: Signals,
) -> Result<ExitCode> {
    let successor = launch.successor.clone();
    let (mut bridge, jobs) = Bridge::new();
    bridge.late_warnings = successor.late_warnings.clone();
    restore_draft(&launch.frontend_state, &bridge);
    if let Some(request) = &launch.frontend_state.repair {
        // The user's own prompts wait in the editor, until the extension is in force.
        let own = std::mem::replace(&mut options.prompts, vec![Prompt::from(request)]);
        bridge.post(|app| app.take_back(own));
    }
    let late_warnings = launch.frontend_state.late_warnings.clone();
    let screen = ScreenThread::spawn(options, bridge.clone(), jobs, tty)?;

    let started = tokio::select! {
        started = start_agent(launch, &bridge) => started,
        status = screen.interrupted(&signals) => {
            screen.close(LeaveReason::NotStarted)?;
            return Ok(status);
        }
    };
    let agent = match started {
        Ok(agent) => agent,
        Err(error) => {
            screen.close(LeaveReason::NotStarted)?;
            return Err(error);
        }
    };
    signals.abort_on_signal(&agent);
    let agent_for_screen = agent.clone();
    bridge.post(move |app| app.attach(agent_for_screen));
    for warning in late_warnings {
        bridge.post(move |app| app.transcript.notice(pi::ui::Level::Warning, warning));
    }

    let mut should_restart = false;
    let status = tokio::select! {
        status = screen.interrupted(&signals) => status,
        () = agent.ready_to_end() => {
            should_restart = agent.is_restart_requested();
            ExitCode::SUCCESS
        }
    };

    let closed = if should_restart {
        screen.close_with_state(LeaveReason::Restart).map(Some)
    } else {
        screen.close(LeaveReason::UserQuits).map(|()| None)
    };
    match closed {
        Ok(state) => successor.finish(&agent, state).await?,
        Err(error) => {
            successor.finish(&agent, None).await?;
            return Err(error);
        }
    }
    Ok(status)
}

async fn start_agent(launch: Launch, bridge: &Bridge) -> Result<pi::Agent> {
    let frontend = Arc::new(bridge.clone());
    let events = bridge.clone();
    let attach = |builder: pi::agent::Builder| {
        builder
            // Without any credentials the screen must still open, so that the user can log in.
            .configure(|options| options.fallback_model = Some("offline/offline".into()))
            .frontend(frontend)
            .on_event(move |event| feed::forward(event, &events))
    };
    launch.start(attach).await
}

/// The screen's thread, as the agent's thread sees it.
struct ScreenThread {
    handle: JoinHandle<Result<()>>,
    bridge: Bridge,
    /// Cancelled when the event loop has ended.
    ended: CancellationToken,
    /// Dropping this tells the screen's thread that the agent's is not blocked. Nothing is sent.
    acknowledgement: mpsc::Sender<()>,
}

impl ScreenThread {
    fn spawn(
        options: StartOptions,
        bridge: Bridge,
        jobs: mpsc::Receiver<Job>,
        tty: File,
    ) -> Result<Self> {
        let ended = CancellationToken::new();
        let cancel_on_drop = ended.clone().drop_guard();
        let (acknowledgement, acknowledged) = mpsc::channel();
        let bridge_for_app = bridge.clone();
        let run_screen = move || {
            let result = event_loop::run(App::new(options, bridge_for_app), &jobs, tty);
            // This cancels `ended`. It is a guard so that a panic cancels it too.
            drop(cancel_on_drop);
            if acknowledged.recv_timeout(EXIT_TIMEOUT) == Err(RecvTimeoutError::Timeout) {
                exit_blocked();
            }
            result
        };
        let handle = std::thread::Builder::new()
            .name("screen".into())
            .spawn(run_screen)?;
        Ok(Self {
            handle,
            bridge,
            ended,
            acknowledgement,
        })
    }

    /// Completes when the user leaves or a signal arrives, with the exit status.
    async fn interrupted(&self, signals: &Signals) -> ExitCode {
        tokio::select! {
            status = signals.received() => status,
            () = self.ended.cancelled() => ExitCode::SUCCESS,
        }
    }

    /// Like [`close`](Self::close), and returns what the user has typed and the agent has not got.
    fn close_with_state(self, reason: LeaveReason) -> Result<FrontendState> {
        let (sender, states) = mpsc::channel();
        // One job takes the text and leaves, so that no key comes in between.
        self.bridge.post(move |app| {
            let held = std::mem::take(&mut app.options.prompts);
            let _ = sender.send(FrontendState {
                draft: app.draft(),
                draft_images: app.composer.draft.images(),
                held: held
                    .into_iter()
                    .map(|prompt| (prompt.text, prompt.images))
                    .collect(),
                ..FrontendState::default()
            });
            app.effects.push(Effect::Leave(reason));
        });
        self.close(reason)?;
        Ok(states.try_recv().unwrap_or_default())
    }

    /// Ends the event loop if it still runs, and waits until the terminal has been given back.
    fn close(self, reason: LeaveReason) -> Result<()> {
        // The screen's thread ends the process unless this sender is dropped in time.
        drop(self.acknowledgement);
        self.bridge
            .post(move |app| app.effects.push(Effect::Leave(reason)));
        match self.handle.join() {
            Ok(result) => result,
            Err(_) => Err(anyhow!("the screen failed")),
        }
    }
}

fn restore_draft(state: &FrontendState, bridge: &Bridge) {
    let mut draft = Prompt::from(&state.draft);
    draft.images.clone_from(&state.draft_images);
    bridge.post(move |app| {
        let text = app.composer.draft.restore(draft);
        app.paste(&text);
        app.share_draft();
    });
}

/// Ends the process for a user who wants to leave while an extension blocks one of its threads. The
/// session already holds each finished message, and the watchdog ends the commands.
fn exit_blocked() -> ! {
    restore();
    crate::console::report_error(
        "an extension is blocking, so the program ends without waiting for it",
    );
    std::process::exit(INTERRUPTED_STATUS)
}
