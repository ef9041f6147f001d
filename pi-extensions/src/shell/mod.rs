//! Reads a shell script without running it: which commands it has, where they would run, and which files it redirects.

mod folders;
mod invocation;
mod words;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use pi::prelude::*;
use tree_sitter::{Node, Parser};

pub use self::invocation::Invocation;

/// Stands in a word for what is known only when the script runs.
pub const UNKNOWN: char = '\u{2026}';

/// Far beyond any script that is meant to be run, and a bound on the recursion here.
const MAX_DEPTH: usize = 200;

/// Loops within loops multiply. Past this many rounds, a loop is read once more, with a value that is not known.
const MAX_UNROLLED: usize = 1000;

#[derive(Default)]
pub struct Script {
    pub commands: Vec<Invocation>,
    /// The files of redirections.
    pub writes: Vec<PathBuf>,
    pub reads: Vec<PathBuf>,
    /// Whether the parser had to skip some of it.
    pub has_errors: bool,
}

impl Script {
    pub fn parse(source: &str, cwd: &Path) -> Result<Self> {
        let mut reader = Reader {
            script: Self::default(),
            cwd: cwd.into(),
            left: Vec::new(),
            variables: HashMap::new(),
            depth: 0,
            rounds: 0,
        };
        reader.read(source).map(|()| reader.script)
    }
}

struct Reader {
    script: Script,
    cwd: PathBuf,
    /// The folders that `popd` and `cd -` lead back to.
    left: Vec<PathBuf>,
    variables: HashMap<String, String>,
    depth: usize,
    rounds: usize,
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

fn field<'a>(node: Node<'a>, name: &str) -> Vec<Node<'a>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}

impl Reader {
    fn read(&mut self, source: &str) -> Result<()> {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into())?;
        let tree = parser.parse(source, None).context("the command cannot be parsed")?;
        self.script.has_errors |= tree.root_node().has_error();
        self.visit(tree.root_node(), source)
    }

    /// Goes through the script in order, as if every branch were taken.
    fn visit(&mut self, node: Node, source: &str) -> Result<()> {
        self.depth += 1;
        ensure!(self.depth < MAX_DEPTH, "the command nests more than {MAX_DEPTH} levels deep");
        let outer_cwd = matches!(node.kind(), "subshell" | "command_substitution").then(|| self.cwd.clone());
        if let ([name], [value]) = (&field(node, "name")[..], &field(node, "value")[..]) {
            self.variables.insert(source[name.byte_range()].into(), self.word(*value, source));
        }
        // A chain of `&&` is a tree that leans left, and may be long without being deep.
        let mut waiting: Vec<_> = children(node).into_iter().rev().collect();
        while let Some(child) = waiting.pop() {
            match child.kind() {
                "list" | "redirected_statement" => waiting.extend(children(child).into_iter().rev()),
                "do_group" if node.kind() == "for_statement" => self.repeat(node, child, source)?,
                _ => self.visit(child, source)?,
            }
        }
        match node.kind() {
            "command" => self.command(node, source)?,
            "file_redirect" => self.redirect(node, source),
            // The grammar does not look into backticks there.
            "heredoc_body" if source[node.byte_range()].contains('`') => self.script.has_errors = true,
            _ => {}
        }
        self.cwd = outer_cwd.unwrap_or_else(|| self.cwd.clone());
        self.depth -= 1;
        Ok(())
    }

    fn repeat(&mut self, statement: Node, body: Node, source: &str) -> Result<()> {
        let mut values: Vec<_> = field(statement, "value").into_iter().map(|value| self.word(value, source)).collect();
        self.rounds += values.len();
        if values.is_empty() || self.rounds > MAX_UNROLLED {
            values = vec![UNKNOWN.into()];
        }
        values.into_iter().try_for_each(|value| {
            self.variables
                .extend(field(statement, "variable").first().map(|name| (source[name.byte_range()].into(), value)));
            self.visit(body, source)
        })
    }

    fn command(&mut self, node: Node, source: &str) -> Result<()> {
        // The grammar puts the arguments that follow a redirection under it.
        let redirections = node
            .parent()
            .filter(|parent| parent.child_by_field_name("body") == Some(node))
            .map(|parent| field(parent, "redirect"))
            .unwrap_or_default();
        let late = redirections.iter().flat_map(|redirect| field(*redirect, "destination").into_iter().skip(1));
        let words = [field(node, "name"), field(node, "argument"), late.collect()].concat();
        let words: Vec<_> = words.into_iter().map(|word| self.word(word, source)).collect();
        let is_piped = node.prev_sibling().is_some_and(|before| before.kind() == "|");
        let Some(invocation) = Invocation::new(&words, &self.cwd, is_piped) else { return Ok(()) };
        let document = redirections.into_iter().flat_map(children).find(|part| part.kind() == "heredoc_body");
        let document = document.filter(|_| invocation.is_shell() && invocation.operands().next().is_none());
        match (
            &*invocation.program,
            invocation.inline_script().or(document.map(|body| source[body.byte_range()].into())),
        ) {
            (_, Some(script)) => {
                let cwd = self.cwd.clone();
                self.read(&script)?;
                self.cwd = cwd;
            }
            ("cd" | "pushd" | "popd", _) => self.change_folder(&invocation, &source[node.end_byte()..]),
            _ => self.script.commands.push(invocation),
        }
        Ok(())
    }

    fn redirect(&mut self, node: Node, source: &str) {
        let Some(destination) =
            node.child_by_field_name("destination").filter(|node| node.kind() != "process_substitution")
        else {
            return;
        };
        let (operator, target) =
            (source[node.start_byte()..destination.start_byte()].trim(), self.word(destination, source));
        if !(operator.ends_with('&') && (target == "-" || target.parse::<u8>().is_ok())) {
            let files = if operator.contains('>') { &mut self.script.writes } else { &mut self.script.reads };
            files.push(self.cwd.join(target));
        }
    }
}
