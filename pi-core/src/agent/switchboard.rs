//! Holds the current session, and replaces it: by a new one, a saved one, a fork, or itself
//! reloaded.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use parking_lot::Mutex;

use super::lifecycle::{self, Previous};
use super::opener::Opener;
use super::sessions;
use crate::data::config::Config;
use crate::data::message::Message;
use crate::data::session::Session;
use crate::engine::events::{
    Decision, SessionBeforeFork, SessionBeforeSwitch, SessionReason, SessionShutdown,
};
use crate::engine::{Change, Conversation, ForkPosition, Host};
use crate::plain::BoxFuture;

pub struct Switchboard {
    pub opener: Opener,
    current: Mutex<Arc<Conversation>>,
    /// Held while one session gives way to another.
    pub changing: tokio::sync::Mutex<()>,
}

impl Switchboard {
    pub fn new(opener: Opener, first: Arc<Conversation>) -> Arc<Self> {
        let switchboard = Arc::new(Self {
            opener,
            current: Mutex::new(first),
            changing: tokio::sync::Mutex::default(),
        });
        let host = Arc::downgrade(&switchboard);
        switchboard.opener.program.host.get_or_init(|| host);
        switchboard
    }

    /// The user's conversation in the current session.
    pub fn current(&self) -> Arc<Conversation> {
        self.current.lock().clone()
    }

    /// The new conversation is made first, so that a failure leaves the old one in force.
    async fn replace(
        &self,
        old: Arc<Conversation>,
        change: Change,
    ) -> Result<Option<Arc<Conversation>>> {
        let is_reload = matches!(change, Change::Reload);
        if is_reload {
            old.activity.idle().await;
        }
        let _changing = self.changing.lock().await;
        old.services.ensure_live()?;
        let reason = reason_for(&change);
        if ask_handlers(&old, &change).await? == Decision::Cancel {
            return Ok(None);
        }

        let config = self.opener.read_config(old.services.config.cwd()).await?;
        let session = self.next_session(&old, &config, change)?;
        let new = self.opener.open(session, config).await?;
        let new_config = &new.services.config;
        let may_have_other_extensions =
            is_reload || new_config.project_dir() != old.services.config.project_dir();
        let needs_restart =
            may_have_other_extensions && self.opener.rebuild_for(new_config, &old).await?;

        // A reload is done by the rebuilt binary. Any other change is made first, and then handed
        // over.
        if !(is_reload && needs_restart) {
            self.switch(&old, &new, reason).await;
        }
        if needs_restart {
            self.opener.program.request_restart();
            bail!("a rebuilt binary takes over");
        }
        Ok(Some(new))
    }

    async fn switch(
        &self,
        old: &Arc<Conversation>,
        new: &Arc<Conversation>,
        reason: SessionReason,
    ) {
        // Handlers are told of the other session's file, and after a reload there is no other.
        let other_file = |other: &Conversation| match reason {
            SessionReason::Reload => None,
            _ => other.session.file(),
        };
        let event = SessionShutdown {
            reason,
            target_session_file: other_file(new),
            is_last: false,
        };
        lifecycle::end(old, event).await;
        if old.session.is_same_as(&new.session) {
            let waiting = old.activity.with_queues(std::mem::take);
            new.activity.with_queues(|queues| *queues = waiting);
        } else {
            old.session.close();
        }
        *self.current.lock() = new.clone();
        let previous = Previous {
            selection: old.selector().current(),
            file: other_file(old),
        };
        lifecycle::take_over(new, &self.opener.options, reason, previous).await;
    }

    fn next_session(&self, old: &Conversation, config: &Config, change: Change) -> Result<Session> {
        let options = &self.opener.options;
        let old_file = old.session.file();
        match change {
            Change::Reload => Ok(old.session.clone()),
            // We hold that file's lock, so it could not be opened again.
            Change::Switch(path)
                if old_file
                    .as_ref()
                    .is_some_and(|file| is_same_file(file, &path)) =>
            {
                Ok(old.session.clone())
            }
            Change::Switch(path) => sessions::resume(options, &path),
            Change::New { parent } => {
                let (header, file) = sessions::blank(options, config, parent.as_deref(), None);
                Session::create(header, file)
            }
            Change::Fork { entry_id, position } => {
                let leaf = leaf_of_fork(&old.session, entry_id, position)?;
                let (header, file) = sessions::blank(options, config, old_file.as_deref(), None);
                old.session.copy_branch(leaf.as_deref(), header, file)
            }
        }
    }
}

impl Host for Switchboard {
    fn change(
        &self,
        old: Arc<Conversation>,
        change: Change,
    ) -> BoxFuture<'_, Result<Option<Arc<Conversation>>>> {
        Box::pin(self.replace(old, change))
    }

    fn rebuild<'a>(&'a self, current: &'a Arc<Conversation>) -> BoxFuture<'a, Result<bool>> {
        Box::pin(async move {
            let config = self
                .opener
                .read_config(current.services.config.cwd())
                .await?;
            // Opening the session on trial shows now whether the reload could read everything.
            let trial = self.opener.open(current.session.clone(), config).await?;
            trial.retire();
            self.opener
                .rebuild_for(&trial.services.config, current)
                .await
        })
    }

    fn read_config<'a>(&'a self, cwd: &'a Path) -> BoxFuture<'a, Result<Config>> {
        Box::pin(self.opener.read_config(cwd))
    }

    fn session_folder(&self, config: &Config) -> Option<PathBuf> {
        sessions::folder(&self.opener.options, config)
    }
}

impl Drop for Switchboard {
    fn drop(&mut self) {
        let conversation = self.current.get_mut();
        conversation.retire();
        conversation.session.close();
        self.opener.program.drop_values();
    }
}

fn reason_for(change: &Change) -> SessionReason {
    match change {
        Change::New { .. } => SessionReason::New,
        Change::Switch(_) => SessionReason::Resume,
        Change::Fork { .. } => SessionReason::Fork,
        Change::Reload => SessionReason::Reload,
    }
}

async fn ask_handlers(old: &Arc<Conversation>, change: &Change) -> Result<Decision> {
    let target_session_file = match change {
        Change::Reload => return Ok(Decision::Proceed),
        Change::Fork { entry_id, position } => {
            let mut event = SessionBeforeFork {
                entry_id: entry_id.clone(),
                position: *position,
            };
            return old
                .dispatch()
                .run(&mut event)
                .await
                .context("the session was not forked");
        }
        Change::New { .. } => None,
        Change::Switch(path) => Some(path.clone()),
    };
    let mut event = SessionBeforeSwitch {
        reason: reason_for(change),
        target_session_file,
    };
    old.dispatch()
        .run(&mut event)
        .await
        .context("the session was not replaced")
}

/// The last entry that the fork gets, if it gets any.
fn leaf_of_fork(
    session: &Session,
    entry_id: String,
    position: ForkPosition,
) -> Result<Option<String>> {
    let entry = session
        .entry(&entry_id)
        .ok_or_else(|| anyhow!("the session has no entry `{entry_id}`"))?;
    match position {
        ForkPosition::At => Ok(Some(entry_id)),
        ForkPosition::Before => {
            let is_prompt = matches!(entry.message().as_deref(), Some(Message::User(_)));
            ensure!(
                is_prompt,
                "the entry `{entry_id}` is not a message from the user"
            );
            Ok(entry.parent_id.clone())
        }
    }
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    match (a.canonicalize(), b.canonicalize()) {
        (Ok(a), Ok(b)) => a == b,
        // A session without a message has no file yet.
        _ => a == b,
    }
}
