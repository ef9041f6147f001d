//! Follows the control flow of a script: sequences, conditions, loops and subshells.

use pi::prelude::*;
use tree_sitter::Node;

use super::state::{Outcome, State, Word, merge};
use super::{Reader, UNKNOWN, children, field};

/// This is far beyond any script that is meant to be run, and bounds the recursion of the reader.
const MAX_DEPTH: usize = 200;

/// Loops within loops multiply. Past this many rounds, a loop is read once more, with a value that
/// is not known.
const MAX_LOOP_ROUNDS: usize = 1000;

impl Reader {
    pub(super) fn visit(&mut self, node: Node, source: &str, state: State) -> Result<Outcome> {
        self.depth += 1;
        ensure!(
            self.depth < MAX_DEPTH,
            "the command nests more than {MAX_DEPTH} levels deep"
        );
        let outcome = match node.kind() {
            "command" => self.command(node, &[], source, state),
            "list" | "pipeline" => self.chain(node, source, state),
            "redirected_statement" if node.child_by_field_name("body").is_some() => {
                self.chain(node, source, state)
            }
            "file_redirect" => self.redirect(node, source, state),
            "variable_assignment" => {
                self.script.sets_variables |= is_for_programs(node, source);
                self.assign(node, source, state)
            }
            "unset_command" => self.unset(node, source, state),
            "test_command" => self.test(node, source, state),
            "if_statement" => self.conditional(node, source, state),
            "for_statement" => self.for_loop(node, source, state),
            "while_statement" | "c_style_for_statement" => self.while_loop(node, source, state),
            "subshell" | "command_substitution" | "process_substitution" => {
                self.subshell(node, source, state)
            }
            "case_item" | "function_definition" => self.optional(node, source, state),
            "negated_command" => self
                .visit_children(node, source, state)
                .map(Outcome::negated),
            _ => self.visit_children(node, source, state),
        };
        self.depth -= 1;
        outcome
    }

    pub(super) fn visit_children(
        &mut self,
        node: Node,
        source: &str,
        state: State,
    ) -> Result<Outcome> {
        self.sequence(&children(node), source, vec![state])
    }

    /// Calls `read` in each of the states. With none, it is called all the same, so that no command
    /// goes unlisted.
    pub(super) fn in_each_state(
        &mut self,
        states: Vec<State>,
        mut read: impl FnMut(&mut Self, State) -> Result<Outcome>,
    ) -> Result<Outcome> {
        if states.is_empty() {
            let loop_exits = self.loop_exits.clone();
            read(self, self.latest_state.clone())?;
            self.loop_exits = loop_exits;
        }
        let mut outcome = Outcome::default();
        for state in states {
            outcome.add(read(self, state)?);
        }
        Ok(outcome)
    }

    /// Reads statements that run one after another, whether or not they succeed.
    fn sequence(&mut self, nodes: &[Node], source: &str, states: Vec<State>) -> Result<Outcome> {
        let mut outcome = Outcome {
            succeeded: states,
            failed: Vec::new(),
        };
        let mut follows_simple_command = false;
        for (index, node) in nodes.iter().enumerate() {
            // Keywords, comments and plain words run nothing.
            if node.named_child_count() == 0 {
                continue;
            }
            if follows_simple_command {
                outcome.failed.retain(|state| !state.exits_on_error);
            }
            let states = outcome.into_states();
            let is_in_background = nodes.get(index + 1).is_some_and(|next| next.kind() == "&");
            outcome = self.in_each_state(states, |reader, state| {
                if is_in_background {
                    reader.visit(*node, source, state.clone())?;
                    return Ok(Outcome::success(state));
                }
                reader.visit(*node, source, state)
            })?;
            follows_simple_command = is_simple_command(*node);
        }
        Ok(outcome)
    }

    /// Nothing that a subshell changes outlasts it.
    fn subshell(&mut self, node: Node, source: &str, state: State) -> Result<Outcome> {
        let commands_before = self.script.commands.len();
        self.visit_children(node, source, state.clone())?;
        match self.last_command_since(commands_before) {
            Some(command) => self.substitutions.insert(node.id(), command),
            None => self.substitutions.remove(&node.id()),
        };
        Ok(Outcome::either(vec![state]))
    }

    /// Reads statements that may run or not.
    fn optional(&mut self, node: Node, source: &str, state: State) -> Result<Outcome> {
        let mut outcome = self.visit_children(node, source, state.clone())?;
        outcome.add(Outcome::success(state));
        Ok(outcome)
    }

    fn conditional(&mut self, node: Node, source: &str, state: State) -> Result<Outcome> {
        let is_clause = |child: &Node| matches!(child.kind(), "elif_clause" | "else_clause");
        let mut clauses = vec![node];
        clauses.extend(children(node).into_iter().filter(is_clause));

        let mut outcome = Outcome::default();
        let mut remaining = vec![state];
        for clause in clauses {
            let mut parts = children(clause);
            parts.retain(|part| !is_clause(part));
            // An `else` has no `then`, and its empty condition always succeeds.
            let then = parts
                .iter()
                .position(|part| part.kind() == "then")
                .unwrap_or(0);
            let condition = self.sequence(&parts[..then], source, remaining)?;
            outcome.add(self.sequence(&parts[then..], source, condition.succeeded)?);
            remaining = condition.failed;
        }
        merge(&mut outcome.succeeded, remaining);
        Ok(outcome)
    }

    fn for_loop(&mut self, node: Node, source: &str, state: State) -> Result<Outcome> {
        let mut values = Vec::new();
        for value in field(node, "value") {
            self.visit(value, source, state.clone())?;
            values.push(self.word(value, source, &state));
        }
        self.loop_rounds += values.len();
        if values.is_empty() || self.loop_rounds > MAX_LOOP_ROUNDS {
            values = vec![Word::new(UNKNOWN)];
        }
        let name = match node.child_by_field_name("variable") {
            Some(name) => &source[name.byte_range()],
            None => "",
        };
        let mut states = vec![state];
        for value in values {
            for state in &mut states {
                state.variables.insert(name.into(), value.clone());
            }
            states = self.loop_body(node, source, states)?;
        }
        Ok(Outcome::either(states))
    }

    /// The body is read once.
    fn while_loop(&mut self, node: Node, source: &str, state: State) -> Result<Outcome> {
        let mut head = children(node);
        let body = node.child_by_field_name("body");
        head.retain(|part| Some(*part) != body);
        let mut condition = self.sequence(&head, source, vec![state])?;
        if head
            .first()
            .is_some_and(|keyword| keyword.kind() == "until")
        {
            condition = condition.negated();
        }
        let mut states = self.loop_body(node, source, condition.succeeded)?;
        merge(&mut states, condition.failed);
        Ok(Outcome::either(states))
    }

    fn loop_body(
        &mut self,
        statement: Node,
        source: &str,
        states: Vec<State>,
    ) -> Result<Vec<State>> {
        let outer_exits = std::mem::take(&mut self.loop_exits);
        let mut states = self
            .sequence(&field(statement, "body"), source, states)?
            .into_states();
        let exits = std::mem::replace(&mut self.loop_exits, outer_exits);
        merge(&mut states, exits);
        Ok(states)
    }
}

/// `set -e` is sure to end the script when such a statement fails, which does not hold for
/// `a && b`.
fn is_simple_command(statement: Node) -> bool {
    match statement.kind() {
        "command" => true,
        "redirected_statement" => statement
            .child_by_field_name("body")
            .is_some_and(|body| body.kind() == "command"),
        _ => false,
    }
}

/// Whether programs may see this assignment. By custom the shell's own variables are in lower case,
/// and those that only set the language change nothing.
fn is_for_programs(assignment: Node, source: &str) -> bool {
    let (name, _) = source[assignment.byte_range()]
        .split_once('=')
        .unwrap_or_default();
    let is_own = assignment
        .parent()
        .is_some_and(|parent| !matches!(parent.kind(), "command" | "declaration_command"))
        && !name.contains(char::is_uppercase);
    !is_own && !name.starts_with("LC_") && name != "LANG"
}
