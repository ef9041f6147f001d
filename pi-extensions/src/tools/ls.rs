//! The tool `ls`.

use std::path::Path;

use pi::environment::{Environment, FileKind};
use pi::prelude::*;
use pi::ui::{Line, View};

use super::listing::Listing;

pi::extension!("ls");

/// The params of `ls`.
#[pi::params]
pub struct LsParams {
    /// The folder. The default is the working folder.
    pub path: Option<String>,
    /// The most names to return.
    #[param(default = 500, min = 1)]
    pub limit: usize,
}

/// List all that is in one folder, by name. Folders end in a slash.
#[pi::tool(
    builtin, inactive, reads = path, prepare = super::paths::prepare,
    snippet = "List a folder"
)]
async fn ls(params: LsParams, ctx: ToolContext) -> Result<String> {
    let environment = ctx.environment();
    let folder = environment.cwd.join(params.path.unwrap_or_default());
    ctx.read_files(move || {
        let names = sorted_names(&environment, &folder)
            .with_context(|| format!("cannot list {}", folder.display()))?;
        let mut listing = Listing::new(params.limit);
        for name in &names {
            if !listing.add_result(name) {
                break;
            }
        }
        Ok(listing.finish("The folder is empty."))
    })
    .await
}

fn sorted_names(environment: &Environment, folder: &Path) -> Result<Vec<String>> {
    let files = &environment.files;
    let mut names = Vec::new();
    for entry in files.read_dir(folder)? {
        let is_folder = match entry.kind {
            FileKind::Link => files.is_dir(&folder.join(&entry.name)),
            kind => kind == FileKind::Folder,
        };
        let mut name = entry.name.display().to_string();
        if is_folder {
            name.push('/');
        }
        names.push(name);
    }
    names.sort_by_cached_key(|name| (name.to_lowercase(), name.clone()));
    Ok(names)
}

#[pi::render(call = "ls")]
fn show_call(params: LsParams, view: &View) -> Line<'static> {
    super::show::call(view, "ls", params.path.unwrap_or_else(|| ".".into()), [])
}
