//! Announcing that a session has begun or is ending.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::first_model::FirstModel;
use super::{AgentEvent, Options};
use crate::engine::events::{
    ModelSelect, ModelSource, ResourcesDiscover, SessionReason, SessionShutdown, SessionStart,
};

use crate::engine::{Context, Conversation, HOST, Selection, Services};
use crate::plain::text;

/// What a session takes over from the one before.
pub struct Previous {
    pub selection: Selection,
    pub file: Option<PathBuf>,
}

/// Announces a new session. It fails only if no model can be selected as the user asked.
pub async fn begin(
    conversation: &Arc<Conversation>,
    options: &Options,
    reason: SessionReason,
    previous: Option<Previous>,
) -> Result<()> {
    // Secrets are otherwise learnt at the first message, and the log needs them from its first
    // line.
    let is_logging = tracing::enabled!(tracing::Level::ERROR);
    if is_logging {
        conversation.services.learn_all_secrets();
    }
    let first_model = FirstModel {
        conversation,
        options,
        previous: previous.as_ref().map(|previous| &previous.selection),
    };
    first_model.discover().await;
    let mut selected = first_model.select();

    conversation.publish(&AgentEvent::Session(&conversation.session.header()));
    conversation.publish(&AgentEvent::Opened {
        context: &conversation.context(&HOST),
        reason,
    });
    let previous_session_file = previous.as_ref().and_then(|previous| previous.file.clone());
    conversation
        .dispatch()
        .emit(|| SessionStart {
            reason,
            previous_session_file,
        })
        .await;
    discover_resources(conversation, reason).await;

    if conversation.selector().current().is_chosen {
        return Ok(());
    }
    // The model was selected first because handlers need to see it. But one of them may have added
    // the provider of the model that was asked for.
    if conversation.services.models.has_added() {
        selected = first_model.select();
    }
    for warning in selected? {
        conversation.services.warn(warning);
    }
    if let Some(previous) = previous {
        announce_restored_model(conversation, previous.selection).await;
    }
    Ok(())
}

/// Like `begin`, for a session that follows another. There is no going back, so a failure is only
/// reported.
pub async fn take_over(
    conversation: &Arc<Conversation>,
    options: &Options,
    reason: SessionReason,
    previous: Previous,
) {
    if let Err(error) = begin(conversation, options, reason, Some(previous)).await {
        conversation.services.warn(format!("{error:#}"));
    }
}

async fn announce_restored_model(conversation: &Arc<Conversation>, previous: Selection) {
    let Ok(model) = conversation.selector().model() else {
        return;
    };
    let previous_model = previous.model;
    let is_same = previous_model
        .as_ref()
        .is_some_and(|previous| previous.full_id() == model.full_id());
    if !is_same {
        let event = || ModelSelect {
            model,
            previous_model,
            source: ModelSource::Restore,
        };
        conversation.dispatch().emit(event).await;
    }
}

async fn discover_resources(conversation: &Arc<Conversation>, reason: SessionReason) {
    let services = &conversation.services;
    let mut found = ResourcesDiscover {
        reason: if reason == SessionReason::Reload {
            reason
        } else {
            SessionReason::Startup
        },
        skill_paths: Vec::new(),
        prompt_paths: Vec::new(),
        theme_paths: Vec::new(),
    };
    // A failure has been reported, and the other handlers' paths still count.
    let _ = conversation.dispatch().run(&mut found).await;

    let mut warnings = {
        let mut resources = services.resources.write();
        let resources = Arc::make_mut(&mut resources);
        resources.add_discovered(
            &found.skill_paths,
            &found.prompt_paths,
            &found.theme_paths,
            services.config.cwd(),
        );
        std::mem::take(&mut resources.warnings)
    };
    warnings.extend(conversation.session.take_warnings());
    for warning in warnings {
        services.warn(warning);
    }
}

/// Aborts what is running, emits `session_shutdown`, and retires the session's services.
pub async fn end(conversation: &Arc<Conversation>, event: SessionShutdown) {
    conversation.activity.abort_user_shell();
    let is_first_to_close = conversation.activity.close().await;
    if !is_first_to_close {
        return;
    }
    conversation.dispatch().emit(|| event).await;
    for warning in conversation.session.take_warnings() {
        conversation.services.warn(warning);
    }
    conversation.retire();
}

/// A tool may still come later, so this is no error. But a misspelt `--exclude-tools` must not pass
/// in silence.
pub fn warn_of_unknown_tools(services: &Services) {
    let warnings = services.tables.read().missing_tools();
    for warning in warnings {
        services.warn(warning);
    }

    for entry in services.program.options.tools.entries() {
        warn_if_unknown(services, entry, NamedIn::CommandLine);
    }
    // The settings are shared with binaries that have other tools, so only a near miss counts
    // there.
    for (_, entry) in services.config.lists("defaultTools") {
        if let Some(entry) = entry.as_str() {
            warn_if_unknown(services, entry, NamedIn::Settings);
        }
    }
}

pub fn warn_of_unknown_models(ctx: &Context) {
    let services = ctx.services();
    for pattern in services.model_patterns() {
        // A local server's models are known only once it has been asked.
        let provider = services
            .models
            .provider(pattern.split('/').next().unwrap_or_default());
        if services.models_matching(&pattern).is_empty()
            && !provider.is_some_and(|provider| provider.discovers())
        {
            ctx.ui()
                .warn_once(format!("`{pattern}` matches no model that has credentials"));
        }
    }
}

#[derive(PartialEq)]
enum NamedIn {
    CommandLine,
    Settings,
}

fn warn_if_unknown(services: &Services, entry: &str, named_in: NamedIn) {
    let tools = services.tables.read().tools.clone();
    let name = entry.trim_start_matches(['+', '-']);
    if name.contains('*') || tools.get(name).is_some() {
        return;
    }
    match text::closest(name, tools.iter().map(|tool| tool.name())) {
        Some(meant) => services.warn(format!(
            "there is no tool `{name}`: did you mean `{meant}`?"
        )),
        None if named_in == NamedIn::CommandLine => {
            services.warn(format!("there is no tool `{name}`"))
        }
        None => {}
    }
}
