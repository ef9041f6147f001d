//! Takes the snapshots around a prompt's calls. A run that only reads takes none.

use std::collections::HashSet;
use std::sync::Arc;

use pi::prelude::*;
use pi::tokio::sync::Mutex;

use super::history::{Event, History};
use super::project::{Project, list};
use super::store::{Ignored, Snapshot, Store};
use crate::confinement;
use crate::shell::Script;

/// The lock is held during a snapshot, so that a parallel child's call waits for it.
#[derive(Default, Clone)]
struct Recorder(Arc<Mutex<Recording>>);

#[derive(Default)]
struct Recording {
    prompt: Progress,
    /// What the user has been warned of, which is not said again.
    warnings: HashSet<String>,
}

#[derive(Default)]
enum Progress {
    /// No call has been able to change files yet.
    #[default]
    Untouched,
    Failed,
    Changing {
        before: Snapshot,
        /// `None` if a call has run since the last snapshot.
        latest: Option<Snapshot>,
    },
}

fn recorder(state: &State<Recorder>) -> Arc<Mutex<Recording>> {
    state.lock().0.clone()
}

impl Recording {
    /// A failure is only a warning, because the work can go on without a snapshot.
    async fn snapshot(&mut self, project: &Project) -> Option<Snapshot> {
        let ui = project.ctx.ui();
        let mut snapshot = match project.with_store(Store::snapshot).await {
            Ok(snapshot) => snapshot,
            Err(error) => {
                let warning = format!("the files are not recorded for /undo: {error:#}");
                if self.warnings.insert(warning.clone()) {
                    ui.warn(warning);
                }
                return None;
            }
        };
        snapshot
            .left_out
            .retain(|file| self.warnings.insert(file.clone()));
        if !snapshot.left_out.is_empty() {
            ui.warn(format!(
                "/undo cannot bring back these files:\n{}",
                list(&snapshot.left_out)
            ));
        }
        Some(snapshot)
    }

    /// Records the files if this is the prompt's first change.
    async fn begin_change(&mut self, history: &History, ctx: &Context) -> Result<()> {
        match &mut self.prompt {
            Progress::Failed => {}
            Progress::Changing { latest, .. } => *latest = None,
            Progress::Untouched => {
                let project: Project = ctx.extract().await?;
                if !project.is_recorded() {
                    return Ok(());
                }
                self.prompt = match self.snapshot(&project).await {
                    Some(before) => {
                        history.add(&Event::Began {
                            before: before.id.clone(),
                        })?;
                        Progress::Changing {
                            before,
                            latest: None,
                        }
                    }
                    None => Progress::Failed,
                };
            }
        }
        Ok(())
    }

    /// Records the files if a call has run since the last time.
    async fn catch_up(&mut self, history: &History, ctx: &Context) -> Result<()> {
        if !matches!(self.prompt, Progress::Changing { latest: None, .. }) {
            return Ok(());
        }
        if let Some(snapshot) = self.snapshot(&ctx.extract().await?).await
            && let Progress::Changing { latest, .. } = &mut self.prompt
        {
            history.add_checkpoint(&snapshot.id)?;
            *latest = Some(snapshot);
        }
        Ok(())
    }

    async fn finish(&mut self, history: &History, ctx: &Context) -> Result<()> {
        self.catch_up(history, ctx).await?;
        if let Progress::Changing {
            before,
            latest: Some(latest),
        } = std::mem::take(&mut self.prompt)
        {
            let has_changed = latest.fingerprint != before.fingerprint;
            history.add(&Event::Ended {
                after: has_changed.then_some(latest.id),
            })?;
        }
        Ok(())
    }
}

/// The calls of a tool that delegates come here by themselves.
fn may_change_files(call: &ToolCall, ctx: &Context) -> Result<bool> {
    let Some(effects) = ctx.effects(&call.tool_name, &call.input)? else {
        return Ok(true);
    };
    if !effects.writes.is_empty() {
        return Ok(true);
    }
    for command in &effects.runs {
        if effects.in_environment
            && let Some(sandbox) = confinement::find(ctx)?
            && sandbox.is_read_only()
            && sandbox.can_be_read_only(ctx)
        {
            return Ok(false);
        }
        let only_reads = Script::parse(command, ctx.environment())
            .is_ok_and(|script| script.first_change().is_none());
        if !only_reads {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether the user's unsaved changes have reached the disk since the last snapshot.
#[derive(Default)]
struct UserHasSaved(bool);

#[pi::on("session_start")]
fn follow_saves(_: &SessionStart, saved: State<UserHasSaved>, ctx: Context) -> Result<()> {
    ctx.subscribe_to("buffer-saved", move |_: Value, _| {
        saved.lock().0 = true;
        Ok(())
    })?;
    Ok(())
}

#[pi::on("tool_call")]
async fn before_change(
    call: &ToolCall,
    state: State<Recorder>,
    saved: State<UserHasSaved>,
    history: History,
    ctx: Context,
) -> Result<()> {
    if !may_change_files(call, &ctx)? {
        return Ok(());
    }
    let recorder = recorder(&state);
    let mut recording = recorder.lock().await;
    // The rest of the prompt is a step of its own, so that its undo keeps what the user had typed.
    if std::mem::take(&mut saved.lock().0) {
        recording.finish(&history, &ctx).await?;
    }
    recording.begin_change(&history, &ctx).await
}

/// Takes the prompt's first snapshot ahead of its call, and returns whether there is one.
pub async fn ensure_snapshot(ctx: &Context) -> Result<bool> {
    let history = ctx.extract().await?;
    let recorder = recorder(&ctx.extract().await?);
    let mut recording = recorder.lock().await;
    recording.begin_change(&history, ctx).await?;
    Ok(matches!(recording.prompt, Progress::Changing { .. }))
}

/// What git ignored when the prompt's first snapshot was taken.
pub async fn ignored_at_start(ctx: &Context) -> Result<Ignored> {
    let recorder = recorder(&ctx.extract().await?);
    match &recorder.lock().await.prompt {
        Progress::Changing { before, .. } => Ok(before.ignored.clone()),
        _ => Ok(Ignored::new()),
    }
}

// A child's changes are recorded when the call that started it has ended.
#[pi::on("turn_end")]
async fn after_turn(
    _: &TurnEnd,
    state: State<Recorder>,
    history: History,
    ctx: Context,
) -> Result<()> {
    if ctx.parent().is_some() {
        return Ok(());
    }
    recorder(&state).lock().await.catch_up(&history, &ctx).await
}

/// A message that was queued during a run is a prompt of its own.
#[pi::on("message_start")]
async fn before_prompt(start: &MessageStart, state: State<Recorder>, ctx: Context) -> Result<()> {
    if ctx.parent().is_some() || !matches!(*start.message, Message::User(_)) {
        return Ok(());
    }
    finish(&state, &ctx).await
}

#[pi::on("agent_settled")]
async fn after_run(_: &AgentSettled, state: State<Recorder>, ctx: Context) -> Result<()> {
    if ctx.parent().is_some() {
        return Ok(());
    }
    finish(&state, &ctx).await
}

async fn finish(state: &State<Recorder>, ctx: &Context) -> Result<()> {
    let history = ctx.extract().await?;
    recorder(state).lock().await.finish(&history, ctx).await
}
