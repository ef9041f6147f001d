//! The screen before there is an agent, while its extensions are built. The user can read and type,
//! and what they send is held.

use std::fs::File;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use pi::agent::Options;
use pi::session::Entry;
use pi::ui::{Answer, Dialog, Frontend, Keymap, Level};
use tokio::sync::oneshot;

use super::app::LeaveReason;
use super::bridge::Bridge;
use super::status::Activity;
use super::{ScreenThread, StartOptions, restore_draft};
use crate::Distribution;
use crate::executor::new_runtime;
use crate::launch::FrontendState;
use crate::platform::Signals;

/// The screen, as the work that it waits for sees it.
#[derive(Clone)]
pub struct Waiting(Bridge);

pub enum Waited<T> {
    /// The work's result, and what the user has typed.
    Done(T, FrontendState),
    Left(ExitCode),
}

/// Shows the conversation so far, which is `earlier`, until `work` is done.
pub fn wait_for<T>(
    distribution: &Distribution,
    agent_options: &Options,
    mode: Option<super::TuiMode>,
    state: FrontendState,
    earlier: Vec<Arc<Entry>>,
    tty: File,
    work: impl AsyncFnOnce(Waiting) -> Result<T>,
) -> Result<Waited<T>> {
    let options = StartOptions {
        program_name: distribution.name,
        version: distribution.version,
        prompts: state.held_prompts(),
        mode,
        preferences: super::early_preferences(agent_options.agent_dir.as_deref()),
        keymap: Keymap::load(agent_options.agent_dir.as_deref())?,
        ..StartOptions::default()
    };
    let signals = Signals::watch()?;
    new_runtime()?.block_on(async {
        let (bridge, jobs) = Bridge::new();
        restore_draft(&state, &bridge);
        bridge.post(move |app| {
            app.transcript.add_entries(&earlier);
            app.status.begin(Activity::Waiting);
            app.status.interrupt_meaning = Some("for choices");
        });
        let screen = ScreenThread::spawn(options, bridge.clone(), jobs, tty)?;

        let result = tokio::select! {
            result = work(Waiting(bridge.clone())) => result,
            status = screen.interrupted(&signals) => {
                screen.close(LeaveReason::NotStarted)?;
                return Ok(Waited::Left(status));
            }
        };
        let typed = screen.close_with_state(LeaveReason::Restart)?;
        Ok(Waited::Done(result?, typed))
    })
}

impl Waiting {
    /// Sets the line that says what is going on.
    pub fn show(&self, text: &str) {
        let text = text.to_owned();
        self.0.post(move |app| {
            let loader = app.status.loaders.entry(0);
            loader.or_insert_with(|| (String::new(), Instant::now())).0 = text;
        });
    }

    pub fn note(&self, text: &str) {
        self.add_notice(Level::Info, text.into());
    }

    pub fn report(&self, error: &str) {
        self.add_notice(Level::Error, error.into());
    }

    fn add_notice(&self, level: Level, text: String) {
        self.0.post(move |app| app.transcript.notice(level, text));
    }

    /// Completes when the user next presses the key that interrupts.
    pub async fn interrupted(&self) {
        let (sender, token) = oneshot::channel();
        self.0.post(move |app| {
            let _ = sender.send(app.abort_token.clone());
        });
        match token.await {
            Ok(token) => token.cancelled().await,
            // The screen has closed, which `wait_for` is about to notice.
            Err(_) => std::future::pending().await,
        }
        self.0.post(|app| app.dialogs.expect_dialog());
    }

    pub async fn choose(&self, question: &str, options: &[&str]) -> Option<usize> {
        let options = options.iter().map(ToString::to_string).collect();
        let dialog = Dialog::Select {
            title: question.into(),
            options,
            selected: 0,
        };
        match self.0.ask(dialog, None).await? {
            Answer::Chosen(index) => Some(index),
            _ => None,
        }
    }
}
