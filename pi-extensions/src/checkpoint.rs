//! Offers to restore the project's files when the user forks or moves in the tree.
//!
//! Snapshots go to a git repository of our own in the agent folder, which has the project as its
//! work tree. The user's repository is never opened, so its index, stash and branches stay as they
//! are, and its configuration does not run.

use std::collections::HashSet;
use std::hash::Hasher;
use std::path::{Path, PathBuf};

use pi::Extractor;
use pi::environment::Environment;
use pi::prelude::*;

pi::extension!("checkpoint");

#[pi::data]
struct Config {
    #[serde(default)]
    enabled: bool,
}

/// The id of the git tree with the files as they were at this point of the conversation.
#[pi::data]
#[derive(Default)]
struct Checkpoint(String);

#[pi::on("before_agent_start")]
async fn before_prompt(_: &BeforeAgentStart, store: Store, ctx: Context) -> Result<()> {
    if ctx.parent().is_some() {
        return Ok(());
    }
    store.record().await
}

#[pi::on("turn_end")]
async fn after_tools(turn: &TurnEnd, store: Store, ctx: Context) -> Result<()> {
    // A child's changes are recorded when the call that started it has ended.
    if ctx.parent().is_some() {
        return Ok(());
    }
    let Some(reply) = turn.message.as_assistant() else {
        return Ok(());
    };
    for call in reply.tool_uses() {
        let effects = ctx.effects(&call.name, &call.arguments);
        let is_read_only = matches!(effects, Ok(Some(effects)) if effects.is_read_only());
        if !is_read_only {
            return store.record().await;
        }
    }
    Ok(())
}

// The branch that is left gets the files as they are now, so going back there undoes a restore.
#[pi::on("session_before_tree")]
async fn before_move(_: &SessionBeforeTree, store: Store) -> Result<()> {
    store.record().await
}

#[pi::on("session_before_fork")]
async fn before_fork(_: &SessionBeforeFork, store: Store) -> Result<()> {
    store.record().await
}

#[pi::on("session_tree")]
async fn after_move(_: &SessionTree, store: Store) -> Result<()> {
    store.offer_restore().await
}

#[pi::on("session_start")]
async fn after_fork(start: &SessionStart, store: Store) -> Result<()> {
    if start.reason == SessionReason::Fork {
        store.offer_restore().await?;
    }
    Ok(())
}

/// `None` where checkpoints are off, or the project is no git repository and so may be any large
/// folder.
struct Store(Option<Repository>);

struct Repository {
    ctx: Context,
    latest: Stored<Checkpoint>,
    project: PathBuf,
    folder: PathBuf,
}

impl Extractor for Store {
    type Source = Context;

    fn extract(ctx: &Context) -> Result<Self> {
        let config = ctx.config();
        let Some(agent_dir) = config.agent_dir() else {
            return Ok(Self(None));
        };
        let is_configured = config.settings().get("checkpoint").is_some();
        if !is_configured || !Settings::<Config>::extract(ctx)?.enabled {
            return Ok(Self(None));
        }
        let Some(project) = Environment::local(ctx.cwd()).repository_root(ctx.cwd()) else {
            return Ok(Self(None));
        };

        Ok(Self(Some(Repository {
            ctx: ctx.clone(),
            latest: Stored::extract(ctx)?,
            project: project.into(),
            folder: agent_dir.join("checkpoints").join(folder_name(project)),
        })))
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

impl Store {
    async fn record(&self) -> Result<()> {
        let Some(repository) = &self.0 else {
            return Ok(());
        };
        let tree = repository.snapshot().await?;
        if repository.latest.get()?.0 != tree {
            repository.latest.set(&Checkpoint(tree))?;
        }
        Ok(())
    }

    async fn offer_restore(&self) -> Result<()> {
        let Some(repository) = &self.0 else {
            return Ok(());
        };
        let Checkpoint(then) = repository.of_this_point()?;
        // The id comes from a file, and goes on a command line.
        if then.is_empty() || !then.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(());
        }
        let now = repository.snapshot().await?;
        let changes = repository
            .git(&["diff-tree", "-r", "--name-status", &now, &then])
            .await?;
        if changes.is_empty() {
            return Ok(());
        }
        let changes: Vec<_> = changes.lines().map(describe_change).collect();
        let ui = repository.ctx.ui();
        let question = "Restore the files to this point of the conversation?";
        if !ui.confirm(question, changes.join("\n")).await {
            return Ok(());
        }
        ensure!(
            repository.snapshot().await? == now,
            "the files changed while the question was open, so none was restored"
        );
        repository
            .git(&["read-tree", "-m", "-u", &now, &then])
            .await?;
        ui.notify("The files are restored. Those from before are with the branch that you left.");
        Ok(())
    }
}

/// Words a line of `git diff-tree --name-status` as what a restore would do.
fn describe_change(line: &str) -> String {
    match line.split_once('\t') {
        Some(("A", path)) => format!("bring back {path}"),
        Some(("D", path)) => format!("delete {path}"),
        Some((_, path)) => format!("revert {path}"),
        None => format!("revert {line}"),
    }
}

impl Repository {
    /// The latest checkpoint from before the next message. One that was taken when this point was
    /// left comes after it in the tree, and is not on the current branch.
    fn of_this_point(&self) -> Result<Checkpoint> {
        let session = self.ctx.session()?;
        let mut latest = self.latest.get()?;
        // The leaf, and the entries that follow it with no message in between.
        let mut here = HashSet::from([session.leaf_id()]);
        for entry in session.entries().iter() {
            if entry.message().is_none() && here.contains(&entry.parent_id) {
                here.insert(Some(entry.id.clone()));
                if let Some(checkpoint) = self.latest.in_entry(entry)? {
                    latest = checkpoint;
                }
            }
        }
        Ok(latest)
    }

    async fn snapshot(&self) -> Result<String> {
        let attributes = self.folder.join("info/attributes");
        if !attributes.exists() {
            pi::fs::create_private_dir(&self.folder.join("info"))?;
            self.git(&["init", "--quiet", "--template="]).await?;
            // The bytes are kept as they are, whatever the project's `.gitattributes` say.
            std::fs::write(
                attributes,
                "* -text -filter -ident -working-tree-encoding\n",
            )?;
        }
        let excluded = pi::fs::read_text(&self.project.join(".git/info/exclude"))?;
        std::fs::write(
            self.folder.join("info/exclude"),
            excluded.unwrap_or_default(),
        )?;
        self.git(&["add", "--all", "--ignore-errors"]).await?;
        self.git(&["write-tree"]).await
    }

    async fn git(&self, arguments: &[&str]) -> Result<String> {
        let mut command = self.ctx.command("git")?;
        command
            .current_dir(&self.project)
            .env("GIT_DIR", &self.folder)
            .env("GIT_WORK_TREE", &self.project);
        command
            .env("GIT_INDEX_FILE", self.folder.join("index"))
            .env_remove("GIT_OBJECT_DIRECTORY")
            .env_remove("GIT_COMMON_DIR");
        command
            .args(["-c", "core.fsmonitor=false", "-c", "core.quotePath=false"])
            .args(arguments);
        // An abort must not leave git's lock on the index behind.
        let output = pi::tokio::spawn(pi::process::output(command)).await??;
        // What cannot be added, such as a repository without a commit, is in no snapshot and so is
        // never changed.
        let is_partial = arguments.contains(&"--ignore-errors") && output.status.code() == Some(1);
        ensure!(
            output.status.success() || is_partial,
            "git {} failed: {}",
            arguments[0],
            pi::text::decode(&output.stderr).trim()
        );
        Ok(pi::text::decode(&output.stdout).trim().into())
    }
}
