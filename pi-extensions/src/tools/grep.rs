//! The tool `grep`.

use std::io;
use std::path::Path;

use grep_regex::RegexMatcherBuilder;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use pi::environment::FileKind;
use pi::prelude::*;
use pi::secrets::Secrets;
use pi::ui::{Line, View};

use super::listing::Listing;
use super::walk::Walk;

pi::extension!("grep");

/// How much of a matching line is shown.
const MAX_LINE_BYTES: usize = 500;
/// The memory that the search of one file may take, which bounds the length of its lines.
const MAX_HEAP_BYTES: usize = 16 << 20;

/// The params of `grep`.
#[pi::params]
#[serde(rename_all = "camelCase")]
pub struct GrepParams {
    /// A regular expression, as ripgrep takes it.
    pub pattern: String,
    /// The folder or file to search. The default is the working folder.
    pub path: Option<String>,
    /// Search only the files that match this glob, such as `*.rs`.
    pub glob: Option<String>,
    /// Overlook case.
    #[serde(default)]
    pub ignore_case: bool,
    /// Take the pattern as plain text.
    #[serde(default)]
    pub literal: bool,
    /// How many lines to show before and after each match.
    #[serde(default)]
    pub context: usize,
    /// The most matches to return.
    #[param(default = 100, min = 1)]
    pub limit: usize,
}

/// Search inside files, leaving out binaries and what .gitignore names. Returns `path:line: text`
/// for each match.
#[pi::tool(
    builtin, inactive, reads = path, prepare = super::paths::prepare,
    snippet = "Search inside files"
)]
async fn grep(params: GrepParams, ctx: ToolContext) -> Result<String> {
    let environment = ctx.environment();
    let root = environment.cwd.join(params.path.unwrap_or_default());
    let cancel = ctx.cancellation();
    let session = Context::clone(&ctx);
    ctx.read_files(move || {
        let matcher = RegexMatcherBuilder::new()
            .case_insensitive(params.ignore_case)
            .fixed_strings(params.literal)
            .multi_line(true)
            .crlf(true)
            .line_terminator(Some(b'\n'))
            .build(&params.pattern)
            .context("the pattern is not valid; set `literal` to search for plain text")?;
        let context = params.context.min(pi::text::MAX_OUTPUT_LINES);
        let mut searcher = SearcherBuilder::new()
            .before_context(context)
            .after_context(context)
            .binary_detection(BinaryDetection::quit(b'\0'))
            .heap_limit(Some(MAX_HEAP_BYTES))
            .build();

        let mut listing = Listing::new(params.limit);
        let mut failures = Vec::new();
        let files = &*environment.files;
        for found in Walk::new(files, &root, params.glob.as_deref(), cancel)? {
            // This also passes over links. One that is met on the way may lead to any file, such as
            // a private key, and no gate has seen it.
            if found.kind != FileKind::File {
                continue;
            }
            let mut lines = Lines {
                listing: &mut listing,
                path: &found.relative,
                secrets: session.secrets(),
                has_room: true,
            };
            let searched = files
                .open(&found.path)
                .and_then(|file| searcher.search_reader(&matcher, file, &mut lines));
            if let Err(error) = searched {
                failures.push(format!("{} ({error})", found.relative.display()));
            }
            if !lines.has_room {
                break;
            }
        }
        let mut result = listing.finish("Nothing matches.");
        if let Some(first) = failures.first() {
            let count = failures.len();
            result += &format!("\n[{count} files could not be searched, such as {first}.]");
        }
        Ok(result)
    })
    .await
}

struct Lines<'a> {
    listing: &'a mut Listing,
    path: &'a Path,
    secrets: &'a Secrets,
    has_room: bool,
}

impl Lines<'_> {
    /// A line of the result. `mark` is `:` for a match and `-` for a line around one.
    fn format(&self, number: Option<u64>, bytes: &[u8], mark: char) -> String {
        // Each line of the result starts with the whole path, by which the guard tells which file
        // it is from.
        let path = self.path.to_string_lossy().replace('\n', "\\n");
        let number = number.unwrap_or_default();
        let line = String::from_utf8_lossy(bytes);
        let line = line.trim_end();
        let cut = self.secrets.span_at(line, MAX_LINE_BYTES).start;
        let text = pi::text::excerpt(line, cut);
        format!("{path}{mark}{number}{mark} {text}")
    }
}

impl Sink for Lines<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch) -> io::Result<bool> {
        let line = self.format(found.line_number(), found.bytes(), ':');
        self.has_room = self.listing.add_result(&line);
        Ok(self.has_room)
    }

    fn context(&mut self, _: &Searcher, near: &SinkContext) -> io::Result<bool> {
        let line = self.format(near.line_number(), near.bytes(), '-');
        self.has_room = self.listing.add_line(&line);
        Ok(self.has_room)
    }
}

#[pi::render(call = "grep")]
fn show_call(params: GrepParams, view: &View) -> Line<'static> {
    let place = params.path.map(|path| format!("in {path}"));
    super::show::call(view, "grep", params.pattern, [place, params.glob])
}
