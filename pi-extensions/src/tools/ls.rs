//! The tool `ls`.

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
#[pi::tool(builtin, inactive, reads = path, prepare = super::paths::prepare, snippet = "List a folder")]
async fn ls(params: LsParams, ctx: ToolContext) -> Result<String> {
    let folder = ctx.cwd().join(params.path.unwrap_or_default());
    ctx.read_files(move || {
        let entries = folder
            .read_dir()
            .with_context(|| format!("cannot list {}", folder.display()))?;
        let name = |entry: std::fs::DirEntry| {
            format!(
                "{}{}",
                entry.file_name().display(),
                if entry.path().is_dir() { "/" } else { "" }
            )
        };
        let mut names = entries
            .map(|entry| entry.map(name))
            .collect::<Result<Vec<_>, _>>()?;
        names.sort_by_cached_key(|name| (name.to_lowercase(), name.clone()));
        let mut listing = Listing::new(params.limit);
        names.iter().all(|name| listing.add(name, true));
        Ok(listing.finish("The folder is empty."))
    })
    .await
}

#[pi::render(call = "ls")]
fn show_call(params: LsParams, view: &View) -> Line<'static> {
    super::show::call(view, "ls", params.path.unwrap_or_else(|| ".".into()), [])
}
