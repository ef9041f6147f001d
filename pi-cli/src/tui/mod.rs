//! The terminal UI.
//!
//! It has a thread of its own, so that it answers keys while an extension keeps the agent's thread busy. All of its
//! state is in `App`, which other threads change by posting closures. `feed` turns the agent's events into such
//! changes, `input` does the same for keys, and `draw` turns the state into cells.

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
mod status;
mod terminal;
mod text;
mod theme;
mod transcript;

use std::fs::File;
use std::process::ExitCode;
use std::sync::Arc;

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

pub async fn run(launch: Launch, opening: Opening, tty: File, signals: Signals) -> Result<ExitCode> {
    let ((bridge, jobs), successor) = (Bridge::new(), launch.successor.clone());
    let draft = launch.carried.draft.clone();
    bridge.post(move |app| app.paste(&draft));
    let has_left = CancellationToken::new();
    let screen = std::thread::Builder::new().name("screen".into()).spawn({
        let (leaving, bridge) = (has_left.clone().drop_guard(), bridge.clone());
        move || {
            let _leaving = leaving;
            event_loop::run(App::new(opening, bridge), &jobs, tty)
        }
    })?;
    let leave = |says_goodbye| {
        bridge.post(move |app| app.effects.push(Effect::Leave { says_goodbye }));
        screen.join().map_err(|_| anyhow!("the screen failed")).flatten()
    };
    let interruption = async || {
        tokio::select! {
            status = signals.received() => status,
            () = has_left.cancelled() => ExitCode::SUCCESS,
        }
    };

    let events = bridge.clone();
    let starting = launch.start(|builder| {
        let builder = builder.configure(|options| options.fallback_model = Some("offline/offline".into()));
        builder.frontend(Arc::new(bridge.clone())).on_event(move |event| feed::forward(event, &events))
    });
    let agent = tokio::select! {
        agent = starting => match agent {
            Ok(agent) => agent,
            Err(error) => return leave(false).and(Err(error)),
        },
        status = interruption() => return leave(false).map(|()| status),
    };
    let handle = agent.clone();
    bridge.post(move |app| app.attach(handle));

    let (status, restarts) = tokio::select! {
        status = interruption() => (status, false),
        () = agent.ready_to_end() => (ExitCode::SUCCESS, agent.is_restart_requested()),
    };
    let left = leave(!restarts);
    let carried =
        (restarts && left.is_ok()).then(|| Carried { draft: bridge.draft.lock().clone(), ..Carried::default() });
    successor.finish(&agent, carried).await.and(left).map(|()| status)
}
