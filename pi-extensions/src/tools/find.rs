//! The tool `find`.

use pi::prelude::*;
use pi::ui::{Line, View};

use super::listing::Listing;
use super::walk::walk;

pi::extension!("find");

/// The params of `find`.
#[pi::params]
pub struct FindParams {
    /// A glob such as `src/**/*.rs`. One without a slash matches names at any depth.
    pub pattern: String,
    /// The folder to search. The default is the working folder.
    pub path: Option<String>,
    /// The most paths to return.
    #[param(default = 1000, min = 1)]
    pub limit: usize,
}

/// List the files and folders whose paths match a glob, leaving out what .gitignore names.
#[pi::tool(builtin, inactive, reads = path, prepare = super::paths::prepare, snippet = "Find files by name")]
async fn find(params: FindParams, ctx: ToolContext) -> Result<String> {
    let (root, cancel) = (
        ctx.cwd().join(params.path.unwrap_or_default()),
        ctx.cancellation(),
    );
    ctx.read_files(move || {
        let mut listing = Listing::new(params.limit);
        for (entry, path) in walk(&root, Some(&params.pattern), cancel)? {
            let slash = if entry.file_type().is_some_and(|kind| kind.is_dir()) {
                "/"
            } else {
                ""
            };
            if !listing.add(&format!("{}{slash}", path.display()), true) {
                break;
            }
        }
        Ok(listing.finish("No path matches."))
    })
    .await
}

#[pi::render(call = "find")]
fn show_call(params: FindParams, view: &View) -> Line<'static> {
    super::show::call(
        view,
        "find",
        params.pattern,
        [params.path.map(|path| format!("in {path}"))],
    )
}
