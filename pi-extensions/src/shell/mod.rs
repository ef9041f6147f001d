//! Reads a shell script without running it: which commands it has, where they would run, and which
//! files it redirects.
//!
//! The reader takes every branch. It carries a [`State`] along each, so a command that can be
//! reached in two folders, or with two values of a variable, is listed twice.

#![cfg_attr(
    not(all(feature = "guard", feature = "plan")),
    allow(
        dead_code,
        unused_imports,
        reason = "each extension needs only a part of it"
    )
)]

mod chains;
#[cfg(feature = "bash")]
mod changes;
mod commands;
mod flow;
mod folders;
mod invocation;
mod paths;
mod patterns;
mod readers;
mod state;
mod words;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use pi::environment::{Environment, Files};
use pi::prelude::*;
use tree_sitter::{Node, Parser};

pub use self::invocation::Invocation;
pub use self::paths::{is_descriptor, locate, temp_dir};
pub use self::patterns::{expand, expand_braces, has_wildcard, is_selective};
use self::state::{Outcome, State};

/// Stands in a word for what is known only when the script runs.
pub const UNKNOWN: char = '\u{2026}';

/// The position of a command in [`Script::commands`].
pub type CommandId = usize;

#[derive(Default)]
pub struct Script {
    pub commands: Vec<Invocation>,
    /// The files that redirections write to.
    pub writes: Vec<PathBuf>,
    /// Those of `writes` that lose their content, as with `>` and unlike `>>`.
    pub overwrites: Vec<PathBuf>,
    /// The files that redirections read.
    pub reads: Vec<PathBuf>,
    /// Whether the parser had to skip some of it.
    pub has_errors: bool,
    /// Whether it sets a variable, which can make a program run or write anything.
    pub sets_variables: bool,
}

impl Script {
    /// Reads a script that would start in the working folder of `environment`.
    pub fn parse(source: &str, environment: Arc<Environment>) -> Result<Self> {
        let state = State {
            cwd: environment.cwd.clone(),
            ..State::default()
        };
        let mut reader = Reader {
            environment,
            script: Script::default(),
            latest_state: state.clone(),
            loop_exits: Vec::new(),
            assigned: HashSet::new(),
            substitutions: HashMap::new(),
            depth: 0,
            loop_rounds: 0,
            commands_read: 0,
        };
        reader.read(source, state)?;
        Ok(reader.script)
    }
}

struct Reader {
    environment: Arc<Environment>,
    script: Script,
    /// The state of the last command, in which code that seems unreachable is read.
    latest_state: State,
    /// The states that have left the current round of a loop by `break` or `continue`.
    loop_exits: Vec<State>,
    /// The variables that the script has set on any branch so far.
    assigned: HashSet<String>,
    /// The command that prints the output of each `$(…)` and `<(…)`, by the id of its node.
    substitutions: HashMap<usize, CommandId>,
    depth: usize,
    loop_rounds: usize,
    commands_read: usize,
}

impl Reader {
    fn files(&self) -> &dyn Files {
        &*self.environment.files
    }

    fn read(&mut self, source: &str, state: State) -> Result<Outcome> {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into())?;
        let tree = parser
            .parse(source, None)
            .context("the command cannot be parsed")?;
        self.script.has_errors |= tree.root_node().has_error();
        self.visit(tree.root_node(), source, state)
    }

    /// The last command that was listed after the list had `count` entries.
    fn last_command_since(&self, count: usize) -> Option<CommandId> {
        let total = self.script.commands.len();
        if total > count { Some(total - 1) } else { None }
    }
}

/// The children of a node, with its keywords and punctuation.
fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).collect()
}

fn named_children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

fn field<'a>(node: Node<'a>, name: &str) -> Vec<Node<'a>> {
    node.children_by_field_name(name, &mut node.walk())
        .collect()
}
