//! Interrupts and requests to end.

use std::io;
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use pi::Agent;
use tokio::sync::watch;

use crate::frontends::tui::is_terminal_lent;

/// How long an orderly shutdown may take before the process just exits.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(5);

const SIGHUP: u8 = 1;
const SIGINT: u8 = 2;
#[cfg(unix)]
const SIGQUIT: u8 = 3;
#[cfg(unix)]
const SIGTERM: u8 = 15;
/// Shells report a program that a signal has ended with this status plus the signal's number.
const SIGNAL_STATUS_BASE: u8 = 128;

/// Watches for SIGINT, SIGQUIT, SIGTERM and SIGHUP on a thread of its own, so that the process can
/// be ended even while an extension blocks the agent's thread. A second signal exits at once.
#[derive(Clone)]
pub struct Signals {
    status: watch::Receiver<Option<u8>>,
    agent: Arc<OnceLock<Agent>>,
}

impl Signals {
    pub fn watch() -> io::Result<Self> {
        let runtime = crate::executor::new_runtime()?;
        // The handlers are installed before this function returns, so that no signal is missed.
        let next_signal = runtime.block_on(async { listen() })?;
        let (sender, receiver) = watch::channel(None);
        let agent = Arc::new(OnceLock::new());
        let signals = Self {
            status: receiver,
            agent: agent.clone(),
        };
        std::thread::Builder::new()
            .name("signals".into())
            .spawn(move || runtime.block_on(shut_down_on_signal(next_signal, &sender, &agent)))?;
        Ok(signals)
    }

    /// Has a signal abort `agent` at once, so that an extension that is blocking sends and runs
    /// nothing more.
    pub fn abort_on_signal(&self, agent: &Agent) {
        self.agent.get_or_init(|| agent.clone());
    }

    /// Completes at the first signal, with the exit status that shells give for it.
    pub async fn received(&self) -> ExitCode {
        let mut receiver = self.status.clone();
        match receiver.wait_for(Option::is_some).await.as_deref() {
            Ok(Some(status)) => ExitCode::from(*status),
            _ => ExitCode::FAILURE,
        }
    }
}

/// Announces the first signal, and exits if the process does not end by itself in time.
async fn shut_down_on_signal(
    mut next_signal: impl AsyncFnMut() -> u8,
    status_sender: &watch::Sender<Option<u8>>,
    agent: &OnceLock<Agent>,
) {
    let status = SIGNAL_STATUS_BASE + next_signal().await;
    status_sender.send_replace(Some(status));
    if let Some(agent) = agent.get() {
        agent.abort();
        agent.abort_shell();
    }
    tokio::select! {
        _ = next_signal() => {}
        () = tokio::time::sleep(SHUTDOWN_TIMEOUT) => {}
    }
    crate::frontends::tui::restore();
    std::process::exit(status.into())
}

/// Installs the handlers. The function that it returns waits for a signal and gives its number.
#[cfg(unix)]
fn listen() -> io::Result<impl AsyncFnMut() -> u8 + Send + use<>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut hangup = signal(SignalKind::hangup())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut quit = signal(SignalKind::quit())?;
    Ok(async move || {
        loop {
            let from_keyboard = tokio::select! {
                _ = hangup.recv() => return SIGHUP,
                _ = terminate.recv() => return SIGTERM,
                _ = interrupt.recv() => SIGINT,
                _ = quit.recv() => SIGQUIT,
            };
            if !is_terminal_lent() {
                return from_keyboard;
            }
        }
    })
}

#[cfg(windows)]
fn listen() -> io::Result<impl AsyncFnMut() -> u8 + Send + use<>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move || {
        loop {
            match interrupt.recv().await {
                Some(()) if is_terminal_lent() => {}
                Some(()) => return SIGINT,
                None => return SIGHUP,
            }
        }
    })
}
