//! Starting, replacing, reloading and ending sessions.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, anyhow, ensure};
use parking_lot::Mutex;

use super::trust::load_config;
use super::{Agent, AgentEvent, Handover, Host, sessions};
use crate::config::Config;
use crate::events::{
    Decision, ModelSelect, ModelSource, ResourcesDiscover, SessionBeforeFork, SessionBeforeSwitch,
    SessionReason, SessionShutdown, SessionStart,
};
use crate::runtime::{HOST, Runtime, Selection, Shared};
use crate::session::Session;
use crate::{ForkPosition, text};

/// What is to take the current runtime's place.
pub enum Change {
    New {
        parent: Option<PathBuf>,
    },
    Switch(PathBuf),
    Fork {
        entry_id: String,
        position: ForkPosition,
    },
    Reload,
}

impl Agent {
    pub(super) async fn start(
        shared: Arc<Shared>,
        cwd: PathBuf,
        handover: Option<Handover>,
    ) -> Result<Self> {
        let config = load_config(&shared, &cwd).await?;
        let session = handover.as_ref().map_or_else(
            || sessions::first(&shared.options, &config),
            Handover::session,
        )?;
        let config = config_for(&shared, &session, config).await?;
        let runtime = Runtime::new(&shared, config, session)?;
        let host = Arc::new(Host {
            shared: shared.clone(),
            current: Mutex::new(runtime.clone()),
            changing: <_>::default(),
        });
        shared.host.get_or_init(|| Arc::downgrade(&host));
        let agent = Self(host);

        shared
            .registry
            .clashes()
            .iter()
            .for_each(|clash| runtime.warn(clash.clone()));
        let finish = async {
            if let Some(handover) = &handover {
                runtime.activity.restore_queues(handover.queues.clone());
                take_over(&runtime, SessionReason::Reload, handover.selection(), None).await;
                if runtime.activity.has_queued() {
                    runtime.publish_queue();
                }
                return Ok(());
            }
            begin(&runtime, SessionReason::Startup, None, None).await?;
            match &shared.options.session_name {
                Some(name) => runtime.context(&HOST).set_session_name(name).await,
                None => Ok(()),
            }
        };
        if let Err(error) = finish.await {
            agent.shutdown().await;
            return Err(error);
        }
        warn_of_unknown_tools(&runtime);
        Ok(agent)
    }

    /// Aborts what is running, emits `session_shutdown`, and ends the session's tasks. Dropping the
    /// last handle does the same without the event.
    pub async fn shutdown(&self) {
        self.abort();
        let _changing = self.0.changing.lock().await;
        let runtime = self.runtime();
        end(&runtime, SessionReason::Quit, None).await;
        runtime.session.close();
    }

    /// Replaces `old`, or gives `None` if a handler cancels that. The new runtime is made first, so
    /// that a failure leaves the old one in force.
    pub(crate) async fn change(
        self,
        old: Arc<Runtime>,
        change: Change,
    ) -> Result<Option<Arc<Runtime>>> {
        if matches!(change, Change::Reload) {
            old.activity.idle().await;
        }
        let _changing = self.0.changing.lock().await;
        old.ensure_live()?;
        let (reason, decision) = announce(&old, &change).await?;
        if decision == Decision::Cancel {
            return Ok(None);
        }

        let shared = &self.0.shared;
        let config = load_config(shared, old.config.cwd()).await?;
        let session = next_session(&old, &config, change)?;
        let new = Runtime::new(shared, config_for(shared, &session, config).await?, session)?;
        let is_built_anew =
            reason == SessionReason::Reload || new.config.project_dir() != old.config.project_dir();
        let restarts = is_built_anew && old.rebuild_for(&new).await?;
        let restart = || {
            shared.request_restart();
            Err(anyhow!("a rebuilt binary takes over"))
        };
        if restarts && reason == SessionReason::Reload {
            return restart();
        }

        end(
            &old,
            reason,
            new.session
                .file()
                .filter(|_| reason != SessionReason::Reload),
        )
        .await;
        if old.session.is(&new.session) {
            new.activity.restore_queues(old.activity.take_queues());
        } else {
            old.session.close();
        }
        *self.0.current.lock() = new.clone();
        let selection = old.selection.lock().clone();
        take_over(
            &new,
            reason,
            selection,
            old.session
                .file()
                .filter(|_| reason != SessionReason::Reload),
        )
        .await;
        if restarts { restart() } else { Ok(Some(new)) }
    }
}

/// Begins a runtime that follows another, where there is no going back.
async fn take_over(
    runtime: &Arc<Runtime>,
    reason: SessionReason,
    previous: Selection,
    previous_file: Option<PathBuf>,
) {
    if let Err(error) = begin(runtime, reason, Some(previous), previous_file).await {
        runtime.warn(format!("{error:#}"));
    }
}

/// A session goes on in the folder where it was held, if that still exists.
async fn config_for(shared: &Arc<Shared>, session: &Session, current: Config) -> Result<Config> {
    match session.header().cwd.canonicalize() {
        Ok(cwd) if cwd != current.cwd() && cwd.is_dir() => load_config(shared, &cwd).await,
        _ => Ok(current),
    }
}

async fn announce(old: &Arc<Runtime>, change: &Change) -> Result<(SessionReason, Decision)> {
    let (reason, target_session_file) = match change {
        Change::Reload => return Ok((SessionReason::Reload, Decision::Proceed)),
        Change::Fork { entry_id, position } => {
            let mut event = SessionBeforeFork {
                entry_id: entry_id.clone(),
                position: *position,
            };
            return Ok((
                SessionReason::Fork,
                old.dispatch(&mut event)
                    .await
                    .context("the session was not forked")?,
            ));
        }
        Change::New { .. } => (SessionReason::New, None),
        Change::Switch(path) => (SessionReason::Resume, Some(path.clone())),
    };
    let decision = old
        .dispatch(&mut SessionBeforeSwitch {
            reason,
            target_session_file,
        })
        .await;
    Ok((reason, decision.context("the session was not replaced")?))
}

fn next_session(old: &Runtime, config: &Config, change: Change) -> Result<Session> {
    let options = &old.shared.options;
    let is_current = |path: &Path| {
        old.session
            .file()
            .is_some_and(|file| file == path || same_file(&file, path))
    };
    match change {
        Change::Reload => Ok(old.session.clone()),
        Change::Switch(path) if is_current(&path) => Ok(old.session.clone()),
        Change::Switch(path) => sessions::resume(options, &path),
        Change::New { parent } => {
            let (header, file) = sessions::blank(options, config, parent.as_deref(), None);
            Session::create(header, file)
        }
        Change::Fork { entry_id, position } => {
            let entry = old
                .session
                .entry(&entry_id)
                .ok_or_else(|| anyhow!("the session has no entry `{entry_id}`"))?;
            let is_prompt = entry
                .message()
                .is_some_and(|message| matches!(*message, crate::message::Message::User(_)));
            ensure!(
                is_prompt || position == ForkPosition::At,
                "the entry `{entry_id}` is not a message from the user"
            );
            let leaf = if position == ForkPosition::At {
                Some(&entry.id)
            } else {
                entry.parent_id.as_ref()
            };
            let (header, file) =
                sessions::blank(options, config, old.session.file().as_deref(), None);
            old.session
                .copy_branch(leaf.map(String::as_str), header, file)
        }
    }
}

fn same_file(a: &Path, b: &Path) -> bool {
    a.canonicalize()
        .ok()
        .is_some_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

/// Announces a new runtime. It fails only if no model can be selected as the user asked.
async fn begin(
    runtime: &Arc<Runtime>,
    reason: SessionReason,
    previous: Option<Selection>,
    previous_session_file: Option<PathBuf>,
) -> Result<()> {
    runtime.discover_initial(previous.as_ref()).await;
    let mut selected = runtime.select_initial(previous.as_ref());
    runtime.publish(&AgentEvent::Session(&runtime.session.header()));
    runtime.publish(&AgentEvent::Opened {
        context: &runtime.context(&HOST),
        reason,
    });
    runtime
        .emit(|| SessionStart {
            reason,
            previous_session_file,
        })
        .await;
    discover_resources(runtime, reason).await;

    // The handlers need to see the model, but one of them may have added its provider.
    if runtime.selection.lock().is_chosen {
        return Ok(());
    }
    if runtime.models.has_added() {
        selected = runtime.select_initial(previous.as_ref());
    }
    selected?
        .into_iter()
        .for_each(|warning| runtime.warn(warning));
    if let Some(previous_model) = previous.map(|previous| previous.model)
        && let Ok(model) = runtime.model()
        && previous_model
            .as_ref()
            .is_none_or(|previous| previous.full_id() != model.full_id())
    {
        runtime
            .emit(|| ModelSelect {
                model,
                previous_model,
                source: ModelSource::Restore,
            })
            .await;
    }
    Ok(())
}

async fn discover_resources(runtime: &Arc<Runtime>, reason: SessionReason) {
    let reason = if reason == SessionReason::Reload {
        reason
    } else {
        SessionReason::Startup
    };
    let mut found = ResourcesDiscover {
        reason,
        skill_paths: Vec::new(),
        prompt_paths: Vec::new(),
        theme_paths: Vec::new(),
    };
    // A failure has been reported, and the other handlers' paths still count.
    let _ = runtime.dispatch(&mut found).await;
    let warnings = {
        let mut resources = runtime.resources.write();
        let resources = Arc::make_mut(&mut resources);
        resources.add_discovered(&found, runtime.config.cwd());
        std::mem::take(&mut resources.warnings)
    };
    warnings
        .into_iter()
        .chain(runtime.session.take_warnings())
        .for_each(|warning| runtime.warn(warning));
}

pub(super) async fn end(
    runtime: &Arc<Runtime>,
    reason: SessionReason,
    target_session_file: Option<PathBuf>,
) {
    runtime.activity.abort_user_shell();
    if runtime.activity.close().await {
        runtime
            .emit(|| SessionShutdown {
                reason,
                target_session_file,
            })
            .await;
        runtime
            .session
            .take_warnings()
            .into_iter()
            .for_each(|warning| runtime.warn(warning));
        runtime.retire();
    }
}

/// A tool may still come later, so this is no error. But a misspelt `--exclude-tools` must not pass
/// in silence.
fn warn_of_unknown_tools(runtime: &Runtime) {
    let tools = runtime.tables.read().tools.clone();
    let in_settings = runtime
        .config
        .lists("defaultTools")
        .into_iter()
        .filter_map(|(_, entry)| entry.as_str());
    let named = runtime
        .shared
        .options
        .tools
        .entries()
        .map(|entry| (entry, true))
        .chain(in_settings.map(|entry| (entry, false)));
    for (name, is_given) in
        named.map(|(entry, is_given)| (entry.trim_start_matches(['+', '-']), is_given))
    {
        let meant = || text::closest(name, tools.iter().map(|tool| tool.name()));
        match (!name.contains('*') && tools.get(name).is_none()).then(meant) {
            Some(Some(meant)) => runtime.warn(format!(
                "there is no tool `{name}`: did you mean `{meant}`?"
            )),
            // The settings are shared with binaries that have other tools.
            Some(None) if is_given => runtime.warn(format!("there is no tool `{name}`")),
            _ => {}
        }
    }
}
