//! Tells the guard what `/undo` can bring back.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use pi::prelude::*;
use pi::{BoxFuture, Extractor};

use super::project::Project;
use super::recording;
use crate::undo::{Inquiry, Undo};

struct RecordedProject {
    project: Project,
    folder: PathBuf,
}

impl Undo for RecordedProject {
    fn folder(&self) -> &Path {
        &self.folder
    }

    fn ignored(&self, paths: Vec<PathBuf>) -> BoxFuture<'_, Result<Vec<PathBuf>>> {
        Box::pin(async move {
            // A command may have changed the rules since, or added a file to git.
            let mut at_start = HashSet::new();
            for name in recording::ignored_at_start(&self.project.ctx).await?.keys() {
                at_start.insert(self.folder.join(name));
            }
            let was_ignored = |path: &PathBuf| path.ancestors().any(|path| at_start.contains(path));
            let (mut ignored, rest): (Vec<_>, Vec<_>) = paths.into_iter().partition(was_ignored);
            let asking = self
                .project
                .with_store(move |store| store.ignored_among(&rest));
            ignored.extend(asking.await?);
            Ok(ignored)
        })
    }

    fn ensure_snapshot(&self) -> BoxFuture<'_, Result<bool>> {
        Box::pin(recording::ensure_snapshot(&self.project.ctx))
    }
}

#[pi::on("session_start")]
fn answer_inquiries(_: &SessionStart, ctx: Context) -> Result<()> {
    ctx.subscribe(|inquiry: &Inquiry, ctx| {
        let project = Project::extract(ctx)?;
        if let Some(folder) = project.folder().map(Path::to_owned) {
            let answer = RecordedProject { project, folder };
            inquiry.0.get_or_init(|| Box::new(answer));
        }
        Ok(())
    })?;
    Ok(())
}
