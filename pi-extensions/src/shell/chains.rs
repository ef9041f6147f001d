//! Statements that are joined by `&&`, `||` and `|`, with their redirections.
//!
//! The grammar groups these differently from the shell: it reads `a && b >file | c` as
//! `((a && b) >file) | c`. So a chain is flattened and grouped again, which also keeps a long chain
//! from being a deep recursion.

use pi::prelude::*;
use tree_sitter::Node;

use super::state::{Outcome, State};
use super::{Reader, children, field, locate, named_children};

#[derive(Clone, Copy, PartialEq)]
enum Operator {
    And,
    Or,
    Pipe,
}

/// One statement of a chain.
struct Stage<'a> {
    /// What joins it to the stage before.
    operator: Operator,
    statement: Node<'a>,
    redirections: Vec<Node<'a>>,
}

impl Reader {
    pub(super) fn chain(&mut self, node: Node, source: &str, state: State) -> Result<Outcome> {
        let stages = flatten(node);
        let mut outcome = Outcome::success(state);
        for pipeline in stages.chunk_by(|_, next| next.operator == Operator::Pipe) {
            let states = match pipeline[0].operator {
                Operator::Or => std::mem::take(&mut outcome.failed),
                _ => std::mem::take(&mut outcome.succeeded),
            };
            let next = self.in_each_state(states, |reader, state| {
                reader.pipeline(pipeline, source, state)
            })?;
            outcome.add(next);
        }
        Ok(outcome)
    }

    fn pipeline(&mut self, stages: &[Stage], source: &str, state: State) -> Result<Outcome> {
        if let [stage] = stages {
            return self.stage(stage, source, state);
        }
        // Each stage runs in a subshell, so none of them changes the state.
        let mut input = state.input;
        for stage in stages {
            let commands_before = self.script.commands.len();
            let subshell = State {
                input,
                ..state.clone()
            };
            self.stage(stage, source, subshell)?;
            input = self.last_command_since(commands_before);
        }
        Ok(Outcome::either(vec![state]))
    }

    fn stage(&mut self, stage: &Stage, source: &str, mut state: State) -> Result<Outcome> {
        let outer_input = state.input;
        for redirection in &stage.redirections {
            let commands_before = self.script.commands.len();
            self.visit(*redirection, source, state.clone())?;
            let text = &source[redirection.byte_range()];
            if text.starts_with('<') {
                state.input = self.last_command_since(commands_before);
            }
            // The grammar does not look into the backticks of a here-document.
            if redirection.kind() == "heredoc_body" && text.contains('`') {
                self.script.has_errors = true;
            }
        }
        let mut outcome = match stage.statement.kind() {
            "command" => self.command(stage.statement, &stage.redirections, source, state)?,
            _ => self.visit(stage.statement, source, state)?,
        };
        for state in outcome.succeeded.iter_mut().chain(&mut outcome.failed) {
            state.input = outer_input;
        }
        Ok(outcome)
    }

    pub(super) fn redirect(&mut self, node: Node, source: &str, state: State) -> Result<Outcome> {
        let outcome = self.visit_children(node, source, state.clone())?;
        let Some(destination) = node.child_by_field_name("destination") else {
            return Ok(outcome);
        };
        let operator = source[node.start_byte()..destination.start_byte()].trim();
        let target = self.word(destination, source, &state).text;
        let is_descriptor =
            operator.ends_with('&') && (target == "-" || target.parse::<u8>().is_ok());
        if is_descriptor || destination.kind() == "process_substitution" {
            return Ok(outcome);
        }
        let path = locate(self.files(), &state.cwd, &target);
        if !operator.contains('>') {
            self.script.reads.push(path);
            return Ok(outcome);
        }
        if !operator.contains(">>") && !state.is_missing(&path) {
            self.script.overwrites.push(path.clone());
        }
        self.script.writes.push(path);
        Ok(outcome)
    }
}

fn flatten(chain: Node<'_>) -> Vec<Stage<'_>> {
    let mut stages: Vec<Stage> = Vec::new();
    let mut operator = Operator::And;
    let mut pending = vec![chain];
    while let Some(node) = pending.pop() {
        let mut redirections = Vec::new();
        match node.kind() {
            "&&" => operator = Operator::And,
            "||" => operator = Operator::Or,
            "|" | "|&" => operator = Operator::Pipe,
            "comment" => {}
            "list" | "pipeline" => pending.extend(children(node).into_iter().rev()),
            "redirected_statement" if node.child_by_field_name("body").is_some() => {
                pending.extend(children(node).into_iter().rev());
            }
            "file_redirect" | "herestring_redirect" => redirections.push(node),
            "heredoc_redirect" => {
                // The grammar puts the rest of the line, such as `| sort` or `&& make`, under the
                // here-document.
                let mut rest = [
                    field(node, "redirect"),
                    field(node, "operator"),
                    field(node, "right"),
                ]
                .concat();
                for part in named_children(node) {
                    if rest.contains(&part) {
                        continue;
                    }
                    match part.kind() {
                        "pipeline" => rest.push(part),
                        _ => redirections.push(part),
                    }
                }
                pending.extend(rest.into_iter().rev());
            }
            _ => stages.push(Stage {
                operator,
                statement: node,
                redirections: Vec::new(),
            }),
        }
        if let Some(stage) = stages.last_mut() {
            stage.redirections.extend(redirections);
        }
    }
    stages
}
