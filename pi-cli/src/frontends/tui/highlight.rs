//! Colours for code, from the theme's syntax roles.

use std::cell::RefCell;
use std::sync::LazyLock;

use pi::ui::{Line, Role, Span, Theme};
use two_face::re_exports::syntect::easy::ScopeRegionIterator;
use two_face::re_exports::syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

/// A longer line is not highlighted, because the grammars' regular expressions can take very long
/// on a minified file.
const MAX_LINE_BYTES: usize = 2000;

/// The role for each prefix of a scope. The first that matches wins.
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
    let mut scopes = Vec::new();
    for (name, role) in roles {
        if let Ok(scope) = Scope::new(name) {
            scopes.push((scope, role));
        }
    }
    scopes
});

/// Gives the lines of `code`. It is the highlighter of every theme.
pub fn highlight(language: &str, code: &str, theme: &Theme) -> Vec<Line<'static>> {
    // A parser cannot move between threads, so no component could keep one.
    thread_local!(static LAST_BLOCK: RefCell<Highlighter> = RefCell::default());
    LAST_BLOCK.with_borrow_mut(|highlighter| highlighter.lines(language, code, theme))
}

/// Remembers the whole lines of the last block, so that one that is streaming costs only its new
/// lines.
#[derive(Default)]
struct Highlighter {
    language: String,
    theme: Theme,
    source: String,
    lines: Vec<Line<'static>>,
    /// The parser after the last of `lines`, or `None` if the language is unknown.
    parser: Option<Parser>,
}

#[derive(Clone)]
struct Parser {
    state: ParseState,
    scopes: ScopeStack,
}

impl Parser {
    fn for_language(language: &str) -> Option<Self> {
        // This check comes first, so that a block without a language does not load the grammars.
        if language.is_empty() {
            return None;
        }
        let syntax = SYNTAXES.find_syntax_by_token(language)?;
        Some(Self {
            state: ParseState::new(syntax),
            scopes: ScopeStack::new(),
        })
    }

    /// Returns `None` if the grammar fails on the line.
    fn highlight(&mut self, line: &str, theme: &Theme) -> Option<Line<'static>> {
        let changes = self.state.parse_line(line, &SYNTAXES).ok()?;
        let mut highlighted = Line::default();
        for (text, change) in ScopeRegionIterator::new(&changes, line) {
            self.scopes.apply(change).ok()?;
            highlighted.push_span(span(self.role(), text, theme));
        }
        Some(highlighted)
    }

    /// Returns the role of the innermost scope that has one.
    fn role(&self) -> Role {
        for scope in self.scopes.as_slice().iter().rev() {
            for (prefix, role) in ROLES.iter() {
                if prefix.is_prefix_of(*scope) {
                    return *role;
                }
            }
        }
        Role::Text
    }
}

impl Highlighter {
    fn lines(&mut self, language: &str, code: &str, theme: &Theme) -> Vec<Line<'static>> {
        let continues_block =
            self.language == language && self.theme == *theme && code.starts_with(&self.source);
        if !continues_block {
            *self = Self {
                language: language.into(),
                theme: theme.clone(),
                parser: Parser::for_language(language),
                ..Self::default()
            };
        }
        let mut unfinished = None;
        for line in code[self.source.len()..].split_inclusive('\n') {
            if line.ends_with('\n') {
                self.lines
                    .push(render_line(line, self.parser.as_mut(), theme));
                self.source.push_str(line);
            } else {
                // The rest of this line is yet to come, so it must not advance the real parser.
                let mut parser = self.parser.clone();
                unfinished = Some(render_line(line, parser.as_mut(), theme));
            }
        }
        let mut lines = self.lines.clone();
        lines.extend(unfinished);
        lines
    }
}

fn render_line(line: &str, parser: Option<&mut Parser>, theme: &Theme) -> Line<'static> {
    if let Some(parser) = parser
        && line.len() <= MAX_LINE_BYTES
        && let Some(highlighted) = parser.highlight(line, theme)
    {
        return highlighted;
    }
    span(Role::CodeBlock, line, theme).into()
}

fn span(role: Role, text: &str, theme: &Theme) -> Span<'static> {
    theme.span(role, text.trim_end_matches(['\r', '\n']).to_owned())
}
