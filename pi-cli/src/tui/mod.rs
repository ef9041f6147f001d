//! The terminal UI.
//!
//! It has a thread of its own, so that it answers keys while an extension keeps the agent's thread
//! busy. All of its state is in `App`, which other threads change by posting closures. `feed` turns
//! the agent's events into such changes, `input` does the same for keys, and `draw` turns the state
//! into cells.

mod actions;
mod app;
mod bench;
mod bridge;
mod clipboard;
mod dialogs;
mod draw;
mod editor;
mod event_loop;
mod feed;
mod footer;
mod hosted;
mod input;
mod keymap;
mod keys;
mod preferences;
mod reader;
mod status;
mod terminal;
mod text;
mod theme;
mod transcript;

use std::fs::File;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Result, anyhow};
use pi::CancellationToken;
use pi::agent::Prompt;

use self::app::{App, Effect};
pub use self::bench::Bench;
use self::bridge::Bridge;
pub use self::keymap::Keymap;
pub use self::terminal::restore;
pub use self::theme::names as theme_names;
use crate::launch::{Carried, Launch};
use crate::platform::Signals;

/// What the command line says about the screen.
#[derive(Default)]
pub struct Opening {
    /// The binary's name and version.
    pub program: (&'static str, &'static str),
    pub prompts: Vec<Prompt>,
    /// Whether to begin with the list of sessions.
    pub resume: bool,
    pub theme: Option<String>,
    pub keymap: Keymap,
}

/// How long the agent's thread has to notice that the user has left.
const EXIT_WAIT: Duration = Duration::from_secs(1);

pub async fn run(
    launch: Launch,
    opening: Opening,
    tty: File,
    signals: Signals,
) -> Result<ExitCode> {
    let (bridge, jobs) = Bridge::new();
    let successor = launch.successor.clone();
    restore_draft(&launch.carried, &bridge);
    let has_left = CancellationToken::new();
    let (is_unnoticed, noticed) = mpsc::channel::<()>();
    let screen = std::thread::Builder::new().name("screen".into()).spawn({
        let leaving = has_left.clone().drop_guard();
        let bridge = bridge.clone();
        move || {
            let result = event_loop::run(App::new(opening, bridge), &jobs, tty);
            drop(leaving);
            if noticed.recv_timeout(EXIT_WAIT) == Err(RecvTimeoutError::Timeout) {
                exit_blocked();
            }
            result
        }
    })?;
    let leave = |says_goodbye| {
        drop(is_unnoticed);
        bridge.post(move |app| app.effects.push(Effect::Leave { says_goodbye }));
        screen
            .join()
            .map_err(|_| anyhow!("the screen failed"))
            .flatten()
    };
    let interruption = async || {
        tokio::select! {
            status = signals.received() => status,
            () = has_left.cancelled() => ExitCode::SUCCESS,
        }
    };

    let events = bridge.clone();
    let starting = launch.start(|builder| {
        let builder =
            builder.configure(|options| options.fallback_model = Some("offline/offline".into()));
        builder
            .frontend(Arc::new(bridge.clone()))
            .on_event(move |event| feed::forward(event, &events))
    });
    let agent = tokio::select! {
        agent = starting => match agent {
            Ok(agent) => agent,
            Err(error) => return leave(false).and(Err(error)),
        },
        status = interruption() => return leave(false).map(|()| status),
    };
    signals.abort_on_signal(&agent);
    let handle = agent.clone();
    bridge.post(move |app| app.attach(handle));

    let (status, restarts) = tokio::select! {
        status = interruption() => (status, false),
        () = agent.ready_to_end() => (ExitCode::SUCCESS, agent.is_restart_requested()),
    };
    let (send_images, images) = mpsc::channel();
    bridge.post(move |app| drop(send_images.send(app.composer.draft.images())));
    let left = leave(!restarts);
    let mut carried = None;
    if restarts && left.is_ok() {
        let draft = bridge.draft.lock().clone();
        carried = Some(Carried {
            draft,
            draft_images: images.try_recv().unwrap_or_default(),
            ..Carried::default()
        });
    }
    successor
        .finish(&agent, carried)
        .await
        .and(left)
        .map(|()| status)
}

fn restore_draft(carried: &Carried, bridge: &Bridge) {
    let mut draft = Prompt::from(&carried.draft);
    draft.images.clone_from(&carried.draft_images);
    bridge.post(move |app| {
        let text = app.composer.draft.restore(draft);
        app.paste(&text);
        app.share_draft();
    });
}

/// Ends the process for a user who wants to leave while an extension blocks one of its threads. The
/// session has all that was finished, and the watchdog ends the commands.
fn exit_blocked() -> ! {
    restore();
    crate::console::complain(
        "error",
        "an extension is blocking, so the program ends without waiting for it",
    );
    std::process::exit(130)
}
