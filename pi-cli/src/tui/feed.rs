//! What the agent's events do to the screen.

use std::sync::Arc;
use std::time::Duration;

use pi::agent::AgentEvent;
use pi::events::SessionReason;
use pi::provider::Delta;
use pi::session::Entry;
use pi::ui::Level;
use pi::{Agent, Context};

use super::app::App;
use super::bridge::Bridge;

use super::keymap::Keymap;
use super::preferences::Preferences;
use super::status::Activity;

/// Runs on the agent's thread, and copies what the screen needs of the event.
pub fn forward(event: &AgentEvent, bridge: &Bridge) {
    let entries = |context: &Context| {
        context
            .session()
            .map(|session| session.recent_entries())
            .unwrap_or_default()
    };
    let is_shown = match *event {
        AgentEvent::Opened { context, reason } => {
            let (entries, context) = (entries(context), context.clone());
            bridge.post(move |app| app.open(context, reason, &entries))
        }
        AgentEvent::BranchChanged { context } => {
            let entries = entries(context);
            bridge.post(move |app| app.transcript.replace(&entries))
        }
        AgentEvent::MessageUpdate { delta, .. } => {
            if !matches!(
                delta,
                Delta::ToolcallDelta { .. } | Delta::TextEnd { .. } | Delta::ThinkingEnd { .. }
            ) {
                let delta = delta.clone().into_owned();
                bridge.post(move |app| app.transcript.stream(delta));
            }
            return;
        }
        AgentEvent::MessageEnd { message } => {
            let message = message.clone();
            bridge.post(move |app| app.transcript.add_message(&message))
        }
        AgentEvent::EntryAppended { entry } => {
            let entry = entry.clone();
            bridge.post(move |app| app.transcript.add_entry(&entry))
        }
        AgentEvent::ToolExecutionStart { call, .. } => {
            let id = call.tool_call_id.to_owned();
            bridge.post(move |app| app.transcript.change_call(&id, |call| call.start()))
        }
        AgentEvent::ToolExecutionUpdate {
            call,
            partial_result,
            ..
        } => {
            let (id, partial) = (call.tool_call_id.to_owned(), partial_result.clone());
            bridge.post(move |app| {
                app.transcript
                    .change_call(&id, |call| call.progress(partial))
            })
        }
        AgentEvent::QueueUpdate(queued) => {
            let queued = queued.clone();
            bridge.post(move |app| app.queued = queued)
        }
        AgentEvent::AgentStart => bridge.post(|app| app.status.begin(Activity::Working)),
        AgentEvent::AutoRetryStart {
            attempt,
            max_attempts,
            delay_ms,
            ..
        }
        | AgentEvent::SummarizationRetryScheduled {
            attempt,
            max_attempts,
            delay_ms,
            ..
        } => bridge.post(move |app| {
            app.status
                .retry(attempt, max_attempts, Duration::from_millis(delay_ms))
        }),
        AgentEvent::AgentSettled { error_message, .. } => {
            let failure = error_message.map(String::from);
            bridge.post(move |app| app.finish(Activity::Working, failure))
        }
        AgentEvent::CompactionStart { .. } => {
            bridge.post(|app| app.status.begin(Activity::Compacting))
        }
        AgentEvent::CompactionEnd {
            result,
            error_message,
            ..
        } => {
            let (summary, failure) = (
                result.map(|result| result.summary.clone()),
                error_message.map(String::from),
            );
            bridge.post(move |app| {
                summary
                    .into_iter()
                    .for_each(|summary| app.transcript.add_compaction(summary));
                app.finish(Activity::Compacting, failure);
            })
        }
        AgentEvent::ExtensionError {
            extension,
            during,
            error,
        } => {
            let text = format!("the extension `{extension}` failed in `{during}`: {error}");
            bridge.post(move |app| app.transcript.notice(Level::Error, text))
        }
        _ => true,
    };
    if !(is_shown && bridge.post(|app| app.footer.is_stale = true)) {
        crate::console::report(event);
    }
}

impl App {
    fn open(&mut self, context: Context, reason: SessionReason, entries: &[Arc<Entry>]) {
        let (draft, is_first) = (self.draft(), self.context.is_none());
        if std::mem::take(&mut self.parts).editor.is_some() {
            self.set_draft(&draft);
        }
        self.footer = <_>::default();
        if is_first || reason != SessionReason::Reload {
            if !is_first {
                self.transcript.replace(&[]);
            }
            entries
                .iter()
                .for_each(|entry| self.transcript.add_entry(entry));
            self.composer.draft.remember(entries);
            self.queued = <_>::default();
        }

        if let Some(keymap) = self.check(Keymap::load(context.config().agent_dir())) {
            self.keymap = Arc::new(keymap);
        }
        if let Some(preferences) = self.check(Preferences::load(context.config())) {
            self.preferences = preferences;
        }
        self.transcript
            .set_thinking_folded(self.preferences.hide_thinking_block);
        if is_first {
            self.keymap
                .clashes(context.registry())
                .for_each(|clash| self.transcript.notice(Level::Warning, clash));
        }
        if is_first && reason == SessionReason::Reload {
            self.transcript
                .notice(Level::Info, "Rebuilt and reloaded.".into());
        }
        self.context = Some(context);
        self.share_draft();
        self.use_theme(
            &self
                .opening
                .theme
                .clone()
                .unwrap_or_else(|| self.preferences.theme.clone()),
        );
    }

    /// Start-up is over.
    pub fn attach(&mut self, agent: Agent) {
        if agent
            .context()
            .model()
            .is_some_and(|model| model.provider == "offline")
        {
            let advice = "This is the `offline` model, which is not a language model. /login connects a real one.";
            self.transcript.notice(Level::Info, advice.into());
        }
        (self.agent, self.footer.is_stale) = (Some(agent), true);
        if self.opening.resume {
            self.run_command(crate::commands::resume);
        }
        for mut prompt in std::mem::take(&mut self.opening.prompts) {
            prompt.delivery.get_or_insert(pi::Delivery::FollowUp);
            self.send(prompt);
        }
    }

    pub fn finish(&mut self, activity: Activity, failure: Option<String>) {
        self.status.end(activity);
        failure
            .into_iter()
            .for_each(|failure| self.transcript.notice(Level::Error, failure));
    }
}
