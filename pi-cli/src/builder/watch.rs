//! `--watch`: builds the extensions when one is saved, and reloads once the agent is idle.
//!
//! Nothing tells who has written a file. So a change counts as the model's if it appears while a
//! tool is running, or a process that a command has left behind. The user is then asked before it
//! is built, because building runs code.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use pi::Context;
use pi::agent::{AgentEvent, Builder};
use pi::process::Leftovers;

use super::cache::Cache;
use super::reload;
use super::stamps::Snapshot;

const CHECK_INTERVAL: Duration = Duration::from_millis(100);

/// What is known of the files and of who could write them. It outlasts a session.
struct Watch {
    seen: Option<Snapshot>,
    running_tools: usize,
    /// Whether the model has been able to write since the last look at the files.
    model_could_write: bool,
    /// Whether the files have a change that may be the model's, and that the user has not allowed.
    needs_consent: bool,
    leftovers: Leftovers,
}

/// `is_handover` says that another binary has run the agent so far, with tools that this one has
/// not seen.
pub fn attach(builder: Builder, is_handover: bool) -> Builder {
    let watch = Arc::new(Mutex::new(Watch {
        seen: None,
        running_tools: 0,
        model_could_write: is_handover,
        needs_consent: false,
        leftovers: Leftovers::track(),
    }));
    builder.on_event(move |event| match event {
        AgentEvent::ToolExecutionStart { .. } => {
            let mut watch = watch.lock();
            watch.running_tools += 1;
            watch.model_could_write = true;
        }
        AgentEvent::ToolExecutionEnd { .. } => {
            let mut watch = watch.lock();
            watch.running_tools = watch.running_tools.saturating_sub(1);
        }
        AgentEvent::AgentSettled { .. } => watch.lock().running_tools = 0,
        AgentEvent::Opened { context, .. } => {
            let watcher = Watcher {
                watch: watch.clone(),
                context: (*context).clone(),
            };
            // This fails only if the session has ended already.
            let _ = context.spawn(watcher.run());
        }
        _ => {}
    })
}

/// Watches for as long as one session lasts.
struct Watcher {
    watch: Arc<Mutex<Watch>>,
    context: Context,
}

impl Watcher {
    async fn run(self) -> Result<()> {
        let cache = Cache::open()?;
        self.next_change(&cache).await;
        loop {
            // A further change ends the build or the question, and both begin anew.
            let result = tokio::select! {
                biased;
                () = self.next_change(&cache) => continue,
                result = self.bring_into_force() => result,
            };
            if let Err(error) = result {
                self.context.ui().error(format!("{error:#}"));
            }
            self.next_change(&cache).await;
        }
    }

    async fn next_change(&self, cache: &Cache) {
        loop {
            tokio::time::sleep(CHECK_INTERVAL).await;
            if self.look(cache) {
                return;
            }
        }
    }

    /// Returns whether the files have changed since the last look.
    fn look(&self, cache: &Cache) -> bool {
        let mut watch = self.watch.lock();
        // This is asked first, so that a write just before the writer's end is still put down to
        // it.
        let can_write = watch.running_tools > 0 || watch.leftovers.any_alive();
        let sources = reload::sources(self.context.config()).unwrap_or_default();
        let snapshot = Some(Snapshot::of(&sources, cache));
        let has_changed = snapshot != watch.seen;
        watch.seen = snapshot;
        watch.needs_consent |= has_changed && (watch.model_could_write || can_write);
        watch.model_could_write = can_write;
        has_changed
    }

    async fn bring_into_force(&self) -> Result<()> {
        let context = &self.context;
        if reload::is_in_force(&reload::sources(context.config())?)? {
            self.watch.lock().needs_consent = false;
            return Ok(());
        }
        if self.watch.lock().needs_consent {
            // The model may not have finished writing, or may ask for the reload itself.
            self.until_idle().await;
            let warning =
                "The model may have changed them. Their code runs with all of your rights.";
            if !context
                .ui()
                .confirm("Build the extensions and reload them?", warning)
                .await
            {
                return Ok(());
            }
            self.watch.lock().needs_consent = false;
        }

        reload::rebuild(context.config(), context).await?;
        self.until_idle().await;
        // A reload builds what has changed, so the model's last change must not slip into it.
        if self.look(&Cache::open()?) {
            return Box::pin(self.bring_into_force()).await;
        }
        context.request_reload().await
    }

    async fn until_idle(&self) {
        while !self.context.is_idle() {
            tokio::time::sleep(CHECK_INTERVAL).await;
        }
    }
}
