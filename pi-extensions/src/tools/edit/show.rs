//! An edit on the screen: its diff, with line numbers and the changed words marked.

use pi::ui::{Line, Role, Stylize, Text, ToolRun, View};
use similar::{ChangeTag, TextDiff};

use super::EditParams;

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
        // Lines are compared one to one where as many were removed as were added.
        let counterpart = match rows[0].sign() {
            '-' => groups.get(index + 1).filter(|next| next[0].sign() == '+'),
            '+' => groups[..index]
                .last()
                .filter(|previous| previous[0].sign() == '-'),
            _ => None,
        };
        let counterpart = counterpart.filter(|other| other.len() == rows.len());
        for (at, row) in rows.iter().enumerate() {
            let other_text = counterpart.map(|other| other[at].text);
            lines.push(row.show(other_text, view));
        }
    }
    lines.into()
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

    fn show(&self, counterpart: Option<&str>, view: &View) -> Line<'static> {
        let role = match self.sign() {
            '+' => Role::DiffAdded,
            '-' => Role::DiffRemoved,
            _ => Role::DiffContext,
        };
        let words = TextDiff::configure()
            .deadline(super::diff::deadline())
            .diff_unicode_words(counterpart.unwrap_or(self.text), self.text);
        // In a line that is mostly new, marks on the changed words would be noise.
        let is_similar = words.ratio() > 0.3;
        let mut spans = vec![view.span(role, self.margin.to_owned())];
        for change in words.iter_all_changes() {
            let span = view.span(role, change.value().to_owned());
            match change.tag() {
                ChangeTag::Delete => {}
                ChangeTag::Insert if is_similar => spans.push(span.reversed()),
                _ => spans.push(span),
            }
        }
        spans.into()
    }
}
