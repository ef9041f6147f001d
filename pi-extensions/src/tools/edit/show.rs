//! An edit on the screen: its diff, with line numbers and the changed words marked.

use pi::ui::{Line, Role, Stylize, Text, ToolRun, View, layout};
use similar::{ChangeTag, TextDiff};

use super::EditParams;

/// In a line that has less than this share in common with its counterpart, marks on the changed
/// words would be noise.
const MIN_SIMILARITY: f32 = 0.3;

#[pi::data]
struct Details {
    diff: String,
}

#[pi::render(call = "edit")]
fn call(params: EditParams, view: &View) -> Line<'static> {
    crate::tools::show::call(view, "edit", params.path, [])
}

#[pi::render(result = "edit")]
fn result(run: ToolRun<pi::serde_json::Value, Details>, view: &View) -> Text<'static> {
    let rows: Vec<_> = run.details.diff.lines().map(Row::parse).collect();
    let groups: Vec<_> = rows.chunk_by(|a, b| a.sign() == b.sign()).collect();
    let mut lines = Vec::new();
    for (index, rows) in groups.iter().enumerate() {
        let counterpart = counterpart(&groups, index);
        for (at, row) in rows.iter().enumerate() {
            let other_text = counterpart.map(|other| other[at].text);
            lines.extend(row.show(other_text, view));
        }
    }
    lines.into()
}

/// The added rows that replace the removed ones at `index`, or the other way round. There is a
/// counterpart only if both have as many rows, so that they can be compared one to one.
fn counterpart<'a>(groups: &[&'a [Row<'a>]], index: usize) -> Option<&'a [Row<'a>]> {
    let rows = groups[index];
    let other = match rows[0].sign() {
        '-' => *groups.get(index + 1)?,
        '+' => *groups[..index].last()?,
        _ => return None,
    };
    let is_replacement = matches!((rows[0].sign(), other[0].sign()), ('-', '+') | ('+', '-'));
    if is_replacement && other.len() == rows.len() {
        Some(other)
    } else {
        None
    }
}

struct Row<'a> {
    /// The sign and the line number.
    margin: &'a str,
    text: &'a str,
}

impl<'a> Row<'a> {
    fn parse(line: &'a str) -> Self {
        let rest = line
            .trim_start_matches(['+', '-'])
            .trim_start()
            .trim_start_matches(|c: char| c.is_ascii_digit());
        Self {
            margin: &line[..line.len() - rest.len()],
            text: rest,
        }
    }

    fn sign(&self) -> char {
        self.margin.chars().next().unwrap_or(' ')
    }

    fn show(&self, counterpart: Option<&str>, view: &View) -> Vec<Line<'static>> {
        let role = match self.sign() {
            '+' => Role::DiffAdded,
            '-' => Role::DiffRemoved,
            _ => Role::DiffContext,
        };
        let words = TextDiff::configure()
            .deadline(super::diff::deadline())
            .diff_unicode_words(counterpart.unwrap_or(self.text), self.text);
        let is_similar = words.ratio() > MIN_SIMILARITY;
        let mut spans = Vec::new();
        for change in words.iter_all_changes() {
            let span = view.span(role, change.value().to_owned());
            match change.tag() {
                ChangeTag::Delete => {}
                ChangeTag::Insert if is_similar => spans.push(span.reversed()),
                _ => spans.push(span),
            }
        }
        // A row that continues a line repeats its sign, and leaves the place of its number empty.
        let continuation = format!("{:1$} ", self.sign(), self.margin.len());
        let mut rows = Vec::new();
        for row in layout::wrap(
            spans.into(),
            view.width.saturating_sub(continuation.len() as u16),
        ) {
            let gutter = if rows.is_empty() {
                self.margin.to_owned()
            } else {
                continuation.clone()
            };
            rows.push(layout::prefixed(view.span(role, gutter), row));
        }
        rows
    }
}
