//! What the agent's events do to the screen.

use std::sync::Arc;
use std::time::Duration;

use pi::agent::{AgentEvent, Queued};
use pi::events::SessionReason;
use pi::provider::Delta;
use pi::session::Entry;
use pi::ui::{Keymap, Level};
use pi::{Agent, Context};

use super::app::App;
use super::bridge::Bridge;
use super::footer::Footer;
use super::status::Activity;
use crate::console;

/// Sends the screen what it needs of an event. This runs on the agent's thread.
pub fn forward(event: &AgentEvent, bridge: &Bridge) {
    // Deltas are by far the most frequent events, and do not change the footer.
    if let AgentEvent::MessageUpdate { delta, .. } = *event {
        forward_delta(delta, bridge);
        return;
    }
    let mut is_open = post_change(event, bridge);
    if is_open {
        is_open = bridge.post(|app| app.footer.is_stale = true);
    }
    if !is_open {
        // The screen has closed, so errors and warnings go to standard error.
        crate::console::report_event(event);
    }
}

fn forward_delta(delta: &Delta, bridge: &Bridge) {
    match delta {
        Delta::TextEnd { .. } | Delta::ThinkingEnd { .. } => {}
        _ => {
            let delta = delta.clone().into_owned();
            bridge.post(move |app| app.transcript.stream(delta));
        }
    }
}

fn recent_entries(context: &Context) -> Vec<Arc<Entry>> {
    match context.session() {
        Ok(session) => session.recent_entries(),
        Err(_) => Vec::new(),
    }
}

/// Posts the change that the event makes, if any. Returns `false` if the screen has closed.
fn post_change(event: &AgentEvent, bridge: &Bridge) -> bool {
    match *event {
        AgentEvent::Opened { context, reason } => {
            let entries = recent_entries(context);
            let context = context.clone();
            bridge.post(move |app| app.open(context, reason, &entries))
        }
        AgentEvent::BranchChanged { context } => {
            let entries = recent_entries(context);
            bridge.post(move |app| app.transcript.replace(&entries))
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
            bridge.post(move |app| app.transcript.start_call(&id))
        }
        AgentEvent::ToolExecutionUpdate {
            call,
            partial_result,
            ..
        } => {
            let id = call.tool_call_id.to_owned();
            let partial = partial_result.clone();
            bridge.post(move |app| app.transcript.update_call(&id, partial))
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
        } => {
            let delay = Duration::from_millis(delay_ms);
            bridge.post(move |app| app.status.retry(attempt, max_attempts, delay))
        }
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
            let summary = result.map(|result| result.summary.clone());
            let failure = error_message.map(String::from);
            bridge.post(move |app| {
                if let Some(summary) = summary {
                    app.transcript.add_compaction(summary);
                }
                app.finish(Activity::Compacting, failure);
            })
        }
        AgentEvent::ExtensionError { .. } => match console::problem_in(event) {
            Some((level, text)) => bridge.post(move |app| app.transcript.notice(level, text)),
            None => true,
        },
        _ => true,
    }
}

impl App {
    /// Shows a session that has been opened or reloaded.
    fn open(&mut self, context: Context, reason: SessionReason, entries: &[Arc<Entry>]) {
        let is_first = self.context.is_none();
        let is_reload = reason == SessionReason::Reload;
        self.remove_extension_parts();
        // After a reload within this process, the conversation on the screen is still right.
        if is_first || !is_reload {
            self.show_conversation(entries, is_first);
        }

        self.load_settings(&context);
        if is_first {
            for clash in self.keymap.clashes(context.registry()) {
                self.transcript.notice(Level::Warning, clash);
            }
        }
        if is_first && !is_reload && (self.options.is_verbose || self.preferences.lists_resources())
        {
            self.transcript.loaded = crate::setup::loaded(&context);
        }
        if is_first || is_reload {
            for problem in self.keymap.problems() {
                self.transcript.notice(Level::Warning, problem.clone());
            }
        }
        self.composer.draft.session = Some(context.clone());
        if is_first && is_reload {
            self.transcript
                .notice(Level::Info, "Rebuilt and reloaded.".into());
        }

        self.context = Some(context);
        self.share_draft();
        let theme = match &self.options.theme {
            Some(name) => name.clone(),
            None => self.preferences.theme.clone().unwrap_or("system".into()),
        };
        self.use_theme(&theme);
    }

    /// Removes what the last session's extensions have put on the screen. The draft is kept, also
    /// if it was in their editor.
    fn remove_extension_parts(&mut self) {
        let draft = self.draft();
        let removed = std::mem::take(&mut self.parts);
        if removed.editor.is_some() {
            self.set_draft(&draft);
        }
        self.footer = Footer::default();
        self.status.loaders.clear();
        self.attention.custom_title = None;
        self.search = None;
    }

    fn show_conversation(&mut self, entries: &[Arc<Entry>], is_first: bool) {
        if is_first {
            // Notices from start-up may be on the screen already, and must stay.
            self.transcript.add_entries(entries);
        } else {
            self.transcript.replace(entries);
        }
        self.composer.draft.remember(entries);
        self.queued = Queued::default();
    }

    /// Reads the keys and the preferences. If either cannot be read, the old ones stay.
    fn load_settings(&mut self, context: &Context) {
        match Keymap::load(context.config().agent_dir()) {
            Ok(keymap) => self.keymap = keymap,
            Err(error) => self.report_error(&error),
        }
        self.composer.draft.field.set_keymap(self.keymap.clone());
        match context.config().read() {
            Ok(preferences) => self.preferences = preferences,
            Err(error) => self.report_error(&error),
        }
        let terminal = &self.preferences.terminal;
        let shows_images = terminal.show_images != Some(false) && !super::theme::is_colourless();
        self.transcript.set_image_width(if shows_images {
            terminal.image_width_cells.unwrap_or(60)
        } else {
            0
        });
        self.transcript
            .set_thinking_folded(self.preferences.hide_thinking_block);
    }

    /// Takes the agent once start-up is over, and sends the prompts that have waited for it.
    pub fn attach(&mut self, agent: Agent) {
        if let Some(model) = agent.context().model()
            && model.provider == "offline"
        {
            let advice = "This is the `offline` model, which is not a language model. \
                /login connects a real one.";
            self.transcript.notice(Level::Info, advice.into());
        }
        self.agent = Some(agent);
        self.footer.is_stale = true;
        if self.options.resume {
            self.run_command(crate::commands::resume);
        }
        for mut prompt in std::mem::take(&mut self.options.prompts) {
            prompt.delivery.get_or_insert(pi::Delivery::FollowUp);
            self.send(prompt);
        }
    }

    pub fn finish(&mut self, activity: Activity, failure: Option<String>) {
        self.status.end(activity);
        if let Some(failure) = failure {
            self.transcript.notice(Level::Error, failure);
        }
    }
}
