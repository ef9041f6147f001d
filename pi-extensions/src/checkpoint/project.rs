//! The project that is recorded, and the question before its files are changed.

use std::hash::Hasher;
use std::path::Path;

use pi::Extractor;
use pi::environment::Environment;
use pi::prelude::*;
use pi::tokio::task::spawn_blocking;

use super::store::{Id, Plan, Scope, Store};
use crate::confinement;

pub const NOT_RECORDED: &str = "files are recorded only in a git project that is not your home folder, and with `checkpoint.enabled` on";

/// How many files a question or a report lists.
const MAX_LISTED: usize = 200;

#[pi::data]
pub struct Config {
    /// Whether the files are recorded, for `/undo`.
    enabled: Option<bool>,
}

pub struct Project {
    pub ctx: Context,
    /// `None` where checkpoints are off, or the project is no git repository and so may be any large
    /// folder.
    store: Option<Store>,
}

impl Extractor for Project {
    type Source = Context;

    fn extract(ctx: &Context) -> Result<Self> {
        let mut project = Self {
            ctx: ctx.clone(),
            store: None,
        };
        // An MCP server has no session, from which a snapshot could ever be restored.
        if let Some(agent_dir) = ctx.config().agent_dir()
            && ctx.mode() != pi::ui::Mode::Mcp
            && Settings::<Config>::extract(ctx)?.enabled != Some(false)
        {
            let stores = agent_dir.join(confinement::CHECKPOINTS);
            // A command may have removed `.git`, which is when a snapshot is needed most.
            let has_store = |folder: &&Path| stores.join(folder_name(folder)).exists();
            let root = Environment::local(ctx.cwd())
                .repository_root(ctx.cwd())
                .or_else(|| ctx.cwd().ancestors().find(has_store));
            if let Some(root) = root {
                let folder = stores.join(folder_name(root));
                let set_aside = agent_dir.join(confinement::SET_ASIDE);
                project.store = Some(Store::new(folder, root.into(), set_aside));
            }
        }
        Ok(project)
    }
}

/// Stored checkpoints are found by this name, so it is spelt out: what `Hash` feeds to a hasher may
/// change with the compiler.
fn folder_name(project: &Path) -> String {
    let path = project.as_os_str().as_encoded_bytes();
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(&path.len().to_ne_bytes());
    hasher.write(path);
    format!("{:016x}", hasher.finish())
}

/// What came of an offer to restore files.
pub enum Restored {
    NothingDiffers,
    Declined,
    /// It has a line for each file that was changed.
    Files(String),
}

impl Project {
    pub fn is_recorded(&self) -> bool {
        self.store.is_some()
    }

    /// The folder that is recorded.
    pub fn folder(&self) -> Option<&Path> {
        self.store.as_ref().map(Store::project)
    }

    /// Runs `work` on a thread where it may block, while no other agent uses the store.
    pub async fn with_store<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut store = self.store.clone().context(NOT_RECORDED)?;
        // An abort drops this future, and the guard then stops the thread.
        let _stop_on_drop = store.stop_on_drop();
        spawn_blocking(move || {
            let _lock = store.open()?;
            work(&store)
        })
        .await?
    }

    /// Shows what differs from `target`, and restores that if the user agrees. `note_saved` gets the
    /// snapshot of the files as they are, before any is touched.
    pub async fn offer(
        &self,
        question: &str,
        target: Id,
        scope: Scope,
        note_saved: impl FnOnce(Id) -> Result<()>,
    ) -> Result<Restored> {
        let make_plan = || {
            let target = target.clone();
            let scope = scope.clone();
            self.with_store(move |store| Plan::make(store, &target, &scope))
        };
        let shown = make_plan().await?;
        let ui = self.ctx.ui();
        if shown.changes.is_empty() {
            self.warn_of_kept(&shown.kept);
            return Ok(Restored::NothingDiffers);
        }
        let changes = list(&shown.changes);
        let mut message = changes.clone();
        if let Scope::Between(before, after) = &scope
            && *before == target
        {
            let after = after.clone();
            let now = shown.now.clone();
            let mut edited = self
                .with_store(move |store| store.changed_paths(&after, &now))
                .await?;
            edited.retain(|path| shown.touches(path));
            if !edited.is_empty() {
                message += &format!(
                    "\n\nThese were changed again later, which is undone too:\n{}",
                    list(&edited)
                );
            }
        }
        if !shown.kept.is_empty() {
            message += &format!("\n\nThese are not restored:\n{}", list(&shown.kept));
        }
        if shown.keeps_copies {
            message += "\n\nWhat is deleted or reverted gets a copy, since a file that is not recorded may have changed or gone.";
        }
        if !ui.confirm(question, message).await {
            return Ok(Restored::Declined);
        }

        let plan = make_plan().await?;
        ensure!(
            plan.changes == shown.changes,
            "the files changed while the question was open, so none was restored"
        );
        note_saved(plan.now.clone())?;
        let outcome = self.with_store(move |store| plan.apply(store)).await?;
        self.warn_of_kept(&outcome.kept);
        if outcome.kept.is_empty() {
            ui.notify("The files are restored.");
        }
        if let Some(folder) = outcome.copies {
            ui.notify(format!(
                "The deleted and reverted files have copies in {}",
                folder.display()
            ));
        }
        Ok(Restored::Files(changes))
    }

    fn warn_of_kept(&self, kept: &[String]) {
        if !kept.is_empty() {
            self.ctx
                .ui()
                .warn(format!("these files are not restored:\n{}", list(kept)));
        }
    }
}

pub fn list(items: &[impl ToString]) -> String {
    let mut lines: Vec<_> = items
        .iter()
        .take(MAX_LISTED)
        .map(ToString::to_string)
        .collect();
    if items.len() > MAX_LISTED {
        lines.push(format!("and {} more", items.len() - MAX_LISTED));
    }
    lines.join("\n")
}

/// Reading the settings checks them, before a call depends on them.
#[pi::on("session_start")]
fn check_settings(_: &SessionStart, _config: Settings<Config>) {}
