//! What the model and the user are told of the processes that commands leave running.

use std::time::{Duration, Instant};

use pi::prelude::*;

use super::review;
use super::session::Sandbox;
use super::supervisor::Supervisor;
use crate::confinement::REQUEST;

const COMPARISON_INTERVAL: Duration = Duration::from_millis(500);
const MAX_INTERVAL: Duration = Duration::from_secs(3);

/// Where a comparison takes long, as with many packages in `.pi`, the pause is this many times as long.
const PAUSE_FACTOR: u32 = 20;

pub fn note_for_model(sandbox: &Sandbox) -> String {
    let mut note = String::from("What this command has left running ends when the agent exits.");
    if sandbox.can_ask {
        note += &format!(
            " Only if it must outlive the agent, stop it and start it again below a first line `{REQUEST}`."
        );
    }
    note
}

/// Keeps comparing while any process of a command runs, until the session ends.
pub async fn watch(supervisor: &Shared<Supervisor>, can_keep: bool, ctx: &Context) -> Result<()> {
    let comparing = async {
        let mut shown = None;
        let mut pause = COMPARISON_INTERVAL;
        loop {
            if shown.is_none() {
                supervisor.wait_for_command().await;
            }
            pi::tokio::time::sleep(pause).await;
            let started = Instant::now();
            let own = supervisor.clone();
            pi::tokio::task::spawn_blocking(move || own.compare_between_commands()).await?;
            pause = (started.elapsed() * PAUSE_FACTOR).clamp(COMPARISON_INTERVAL, MAX_INTERVAL);
            supervisor.sync_journal();
            supervisor.has_news.notify_one();
            let leftovers = supervisor.leftovers();
            if leftovers != shown {
                show_status(leftovers.as_deref(), ctx);
                shown = leftovers;
            }
        }
    };
    // The comparisons go on while a question waits for its answer.
    let asking = async {
        loop {
            review::ask(supervisor, can_keep, ctx).await;
            supervisor.has_news.notified().await;
        }
    };
    pi::tokio::select! {
        result = comparing => result,
        result = asking => result,
    }
}

fn show_status(programs: Option<&str>, ctx: &Context) {
    match programs {
        Some(programs) => ctx
            .ui()
            .set_status("sandbox", format!("running until exit: {programs}")),
        None => ctx.ui().clear_status("sandbox"),
    }
}
