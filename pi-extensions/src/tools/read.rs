//! The tool `read`.

use std::io::{BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use pi::CancellationToken;
use pi::prelude::*;
use pi::secrets::Secrets;
use pi::text::{MAX_OUTPUT_BYTES, MAX_OUTPUT_LINES};
use pi::ui::{Line, View};

use super::version::{self, Sighting};

pi::extension!("read");

/// How far to read past a page, to see the whole of a secret that its end would split.
const LOOKAHEAD_BYTES: u64 = 16 * 1024;

/// The params of `read`.
#[pi::params]
pub struct ReadParams {
    /// The file, absolute or from the working folder.
    pub path: String,
    /// The first line to return, counted from 1.
    pub offset: Option<u64>,
    /// How many lines to return.
    #[param(min = 1)]
    pub limit: Option<usize>,
}

/// Read a text file, or a PNG, JPEG, GIF or WebP image. One call returns up to 2000 lines or 50 KB,
/// and says where to go on.
#[pi::tool(
    builtin, reads = path, prepare = super::paths::prepare,
    snippet = "Read a file",
    guideline = "Look at files with read, not with cat or sed."
)]
async fn read(params: ReadParams, ctx: ToolContext) -> Result<ToolOutput> {
    let name = params.path.clone();
    let environment = ctx.environment();
    let path = environment.cwd.join(&name);
    let cancel = ctx.cancellation();
    let context = Context::clone(&ctx);
    let read = move || -> Result<ToolOutput> {
        let file = version::open(&*environment.files, &path)?;
        let sighting = Sighting::of_version(&*environment.files, &path, file.version)?;
        Ok(sighting.add_to(read_file(
            file.content,
            &params,
            context.secrets(),
            &cancel,
        )?))
    };
    ctx.read_files(read)
        .await
        .with_context(|| format!("cannot read {name}"))
}

fn read_file(
    file: impl Read,
    params: &ReadParams,
    secrets: &Secrets,
    cancel: &CancellationToken,
) -> Result<ToolOutput> {
    let mut file = BufReader::new(file);
    if let Some(image) = Content::read_image(&mut file)? {
        return Ok(ToolOutput::new([
            Content::text(format!("The image {}:", params.path)),
            image,
        ]));
    }
    let mut text = BufReader::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(file));
    let first = params.offset.unwrap_or(1).max(1);
    for line in 1..first {
        ensure!(!cancel.is_cancelled(), "aborted");
        text.skip_until(b'\n')?;
        ensure!(
            !text.fill_buf()?.is_empty(),
            "the offset {first} is past the last line, {line}"
        );
    }

    let mut page = Vec::new();
    text.by_ref()
        .take(MAX_OUTPUT_BYTES as u64)
        .read_to_end(&mut page)?;
    ensure!(!page.contains(&0), "it is a binary file");
    text.by_ref().take(LOOKAHEAD_BYTES).read_to_end(&mut page)?;
    let has_more = !text.fill_buf()?.is_empty();
    let limit = params.limit.unwrap_or(usize::MAX);
    let shown = present(&page, has_more, first, limit, secrets);
    Ok(ToolOutput::text(shown))
}

/// The whole lines of `page` that are wanted, and a note on what follows them.
fn present(page: &[u8], has_more: bool, first: u64, limit: usize, secrets: &Secrets) -> String {
    if page.is_empty() {
        return "[The file is empty.]".into();
    }
    let page = String::from_utf8_lossy(page);
    let fitting = pi::text::head(&page, MAX_OUTPUT_BYTES);
    let is_cut = has_more || fitting.len() < page.len();
    let mut length = 0;
    let mut next = first;
    for line in fitting
        .split_inclusive('\n')
        .take(limit.min(MAX_OUTPUT_LINES))
    {
        if is_cut && !line.ends_with('\n') {
            break;
        }
        length += line.len();
        next += 1;
    }

    if length == 0 {
        // Not even the first line fits. It is cut before any secret that the limit would split.
        let shown = &page[..secrets.span_at(&page, fitting.len()).start];
        let next = first + 1;
        return format!(
            "{shown}\n\n[Line {first} is cut here, at 50 KB. The next line is at offset={next}.]"
        );
    }
    let shown = &page[..length];
    if has_more || length < page.len() {
        let last = next - 1;
        return format!("{shown}\n[Lines {first} to {last}. Go on with offset={next}.]");
    }
    shown.into()
}

#[pi::render(call = "read")]
fn show_call(params: ReadParams, view: &View) -> Line<'static> {
    let details = [
        params.offset.map(|line| format!("from line {line}")),
        params.limit.map(super::show::lines),
    ];
    super::show::call(view, "read", params.path, details)
}
