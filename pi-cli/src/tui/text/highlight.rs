//! Colours for code, from the theme's syntax roles.

use std::sync::LazyLock;

use pi::ui::{Line, Role, View};
use two_face::re_exports::syntect::easy::ScopeRegionIterator;
use two_face::re_exports::syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

/// The grammars' regular expressions can take very long on a minified file.
const MAX_LINE_BYTES: usize = 2000;

/// The first that matches a scope wins.
static ROLES: LazyLock<Vec<(Scope, Role)>> = LazyLock::new(|| {
    let roles = [
        ("comment", Role::SyntaxComment),
        ("string", Role::SyntaxString),
        ("constant", Role::SyntaxNumber),
        ("keyword.operator", Role::SyntaxOperator),
        ("keyword", Role::SyntaxKeyword),
        ("storage", Role::SyntaxKeyword),
        ("entity.name.function", Role::SyntaxFunction),
        ("support.function", Role::SyntaxFunction),
        ("variable.function", Role::SyntaxFunction),
        ("support.macro", Role::SyntaxFunction),
        ("entity", Role::SyntaxType),
        ("support", Role::SyntaxType),
        ("variable", Role::SyntaxVariable),
        ("markup.inserted", Role::DiffAdded),
        ("markup.deleted", Role::DiffRemoved),
    ];
    roles
        .into_iter()
        .filter_map(|(name, role)| Some((Scope::new(name).ok()?, role)))
        .collect()
});

/// Remembers the whole lines of the last block, so that one that is streaming costs only its new
/// lines.
#[derive(Default)]
pub struct Highlighter {
    language: String,
    source: String,
    lines: Vec<Line<'static>>,
    state: Option<(ParseState, ScopeStack)>,
}

impl Highlighter {
    pub fn lines(&mut self, language: &str, code: &str, view: &View) -> Vec<Line<'static>> {
        if self.language != language || !code.starts_with(&self.source) {
            let syntax = Some(language)
                .filter(|name| !name.is_empty())
                .and_then(|name| SYNTAXES.find_syntax_by_token(name));
            let state = syntax.map(|syntax| (ParseState::new(syntax), ScopeStack::new()));
            *self = Self {
                language: language.into(),
                state,
                ..Self::default()
            };
        }
        let mut unfinished = None;
        for line in code[self.source.len()..].split_inclusive('\n') {
            if line.ends_with('\n') {
                self.lines.push(highlight(line, &mut self.state, view));
                self.source.push_str(line);
            } else {
                unfinished = Some(highlight(line, &mut self.state.clone(), view));
            }
        }
        self.lines.iter().cloned().chain(unfinished).collect()
    }
}

fn highlight(
    line: &str,
    state: &mut Option<(ParseState, ScopeStack)>,
    view: &View,
) -> Line<'static> {
    let span = |role, text: &str| view.span(role, text.trim_end_matches(['\r', '\n']).to_owned());
    let coloured = state
        .as_mut()
        .filter(|_| line.len() <= MAX_LINE_BYTES)
        .and_then(|(parser, scopes)| {
            let changes = parser.parse_line(line, &SYNTAXES).ok()?;
            let regions = ScopeRegionIterator::new(&changes, line).map(|(text, change)| {
                scopes.apply(change).ok()?;
                let known =
                    scopes.as_slice().iter().rev().find_map(|scope| {
                        ROLES.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope))
                    });
                Some(span(known.map_or(Role::Text, |(_, role)| *role), text))
            });
            regions.collect::<Option<Line>>()
        });
    coloured.unwrap_or_else(|| span(Role::CodeBlock, line).into())
}
