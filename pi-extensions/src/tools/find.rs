//! The tool `find`.

use pi::environment::FileKind;
use pi::prelude::*;
use pi::ui::{Line, View};

use super::listing::Listing;
use super::walk::Walk;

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
#[pi::tool(
    builtin, inactive, reads = path, prepare = super::paths::prepare,
    snippet = "Find files by name"
)]
async fn find(params: FindParams, ctx: ToolContext) -> Result<String> {
    let environment = ctx.environment();
    let root = environment.cwd.join(params.path.unwrap_or_default());
    let cancel = ctx.cancellation();
    ctx.read_files(move || {
        let mut listing = Listing::new(params.limit);
        for found in Walk::new(&*environment.files, &root, Some(&params.pattern), cancel)? {
            let mut line = found.relative.display().to_string();
            if found.kind == FileKind::Folder {
                line.push('/');
            }
            if !listing.add_result(&line) {
                break;
            }
        }
        Ok(listing.finish("No path matches."))
    })
    .await
}

#[pi::render(call = "find")]
fn show_call(params: FindParams, view: &View) -> Line<'static> {
    let place = params.path.map(|path| format!("in {path}"));
    super::show::call(view, "find", params.pattern, [place])
}
