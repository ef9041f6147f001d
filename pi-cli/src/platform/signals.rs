//! Interrupts and requests to end.

use std::io;
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use pi::Agent;
use tokio::sync::watch;

/// How long an orderly shutdown may take before the process just exits.
const PATIENCE: Duration = Duration::from_secs(5);

/// Hears of SIGINT, SIGTERM and SIGHUP on a thread of its own, so that the process can be ended
/// even while an extension blocks the agent's. A second signal exits at once.
#[derive(Clone)]
pub struct Signals {
    status: watch::Receiver<Option<u8>>,
    agent: Arc<OnceLock<Agent>>,
}

impl Signals {
    pub fn watch() -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let mut next = runtime.block_on(async { listen() })?;
        let (sender, receiver) = watch::channel(None);
        let agent = Arc::<OnceLock<Agent>>::default();
        let to_abort = agent.clone();
        std::thread::Builder::new()
            .name("signals".into())
            .spawn(move || {
                runtime.block_on(async {
                    let status = 128 + next().await;
                    sender.send_replace(Some(status));
                    if let Some(agent) = to_abort.get() {
                        agent.abort();
                        agent.abort_shell();
                    }
                    let _ = tokio::time::timeout(PATIENCE, next()).await;
                    crate::tui::restore();
                    std::process::exit(status.into())
                })
            })?;
        Ok(Self {
            status: receiver,
            agent,
        })
    }

    /// Has a signal abort `agent` at once, so that an extension that is blocking sends and runs
    /// nothing more.
    pub fn abort_on_signal(&self, agent: &Agent) {
        self.agent.get_or_init(|| agent.clone());
    }

    /// Completes at the first signal, with the exit status that shells give for it.
    pub async fn received(&self) -> ExitCode {
        let status = self
            .status
            .clone()
            .wait_for(Option::is_some)
            .await
            .ok()
            .and_then(|status| *status);
        status.map_or(ExitCode::FAILURE, ExitCode::from)
    }
}

/// A function that waits for a signal and gives its number.
#[cfg(unix)]
fn listen() -> io::Result<impl AsyncFnMut() -> u8 + Send + use<>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut hangup, mut interrupt) = (
        signal(SignalKind::hangup())?,
        signal(SignalKind::interrupt())?,
    );
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move || {
        tokio::select! {
            _ = hangup.recv() => 1,
            _ = interrupt.recv() => 2,
            _ = terminate.recv() => 15,
        }
    })
}

#[cfg(windows)]
fn listen() -> io::Result<impl AsyncFnMut() -> u8 + Send + use<>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move || interrupt.recv().await.map_or(1, |()| 2))
}
