//! Reads one simple command: lists it, and applies what it does to the state of the shell.

use pi::prelude::*;
use tree_sitter::Node;

use super::folders::{change_folder, make_folders, remove_paths, test_path};
use super::state::{Outcome, State, Word, merge};
use super::{Invocation, Reader, children, field, named_children};

/// Branches and loops multiply the work, since a command is read once for each way of reaching it.
const MAX_COMMANDS: usize = 100_000;

impl Reader {
    pub(super) fn command(
        &mut self,
        node: Node,
        redirections: &[Node],
        source: &str,
        state: State,
    ) -> Result<Outcome> {
        self.commands_read += 1;
        ensure!(
            self.commands_read <= MAX_COMMANDS,
            "the command has too many branches and loops to be checked"
        );

        // In `NAME=value program $NAME`, the program gets the variable, but its arguments are
        // expanded without it.
        let mut inner_state = state.clone();
        for child in named_children(node) {
            let mut outcome = self.visit(child, source, inner_state.clone())?;
            if child.kind() == "variable_assignment"
                && let Some(assigned) = outcome.succeeded.pop()
            {
                inner_state = assigned;
            }
        }
        self.latest_state = state.clone();

        let words = self.command_words(node, redirections, source, &state);
        // `env` can set variables too, and with `-S` runs a command line of its own.
        let has_env = words
            .iter()
            .any(|word| word.text == "env" || word.text.ends_with("/env"));
        self.script.sets_variables |= has_env
            && words
                .iter()
                .any(|word| word.text.contains('=') || word.text.starts_with("-S"));
        let Some(command) = Invocation::new(&words, &state, &self.environment) else {
            return Ok(Outcome::either(vec![state]));
        };
        if let Some(script) = command
            .inline_script()
            .or_else(|| here_script(&command, redirections, source))
        {
            return self.nested_script(&command, script, inner_state, state);
        }
        if matches!(command.program.as_str(), "cd" | "pushd" | "popd") {
            return Ok(change_folder(&command, state));
        }
        if let Some(script) = command.submodule_script() {
            self.read(&script, inner_state)?;
        }
        let outcome = self.apply(&command, state);
        self.script.commands.push(command);
        Ok(outcome)
    }

    fn command_words(
        &self,
        node: Node,
        redirections: &[Node],
        source: &str,
        state: &State,
    ) -> Vec<Word> {
        let mut nodes = [field(node, "name"), field(node, "argument")].concat();
        // The grammar puts the arguments that follow a redirection under it.
        for redirection in redirections {
            nodes.extend(field(*redirection, "destination").into_iter().skip(1));
        }
        let mut words = Vec::new();
        for node in nodes {
            let word = self.word(node, source, state);
            // An empty variable without quotes is no argument at all.
            if !word.text.is_empty() || source[node.byte_range()].contains(['"', '\'']) {
                words.push(word);
            }
        }
        words
    }

    /// Reads the script of `eval` or of another shell, which starts in `inner_state`.
    fn nested_script(
        &mut self,
        command: &Invocation,
        mut script: String,
        mut inner_state: State,
        state: State,
    ) -> Result<Outcome> {
        if command.program == "eval" {
            return self.read(&script, inner_state);
        }
        inner_state.exits_on_error = command.has(&["-e"]);
        if command.is_run_by_xargs() {
            // `xargs` passes its input to the shell as the positional parameters.
            for name in ["0", "1", "@", "*"] {
                inner_state
                    .variables
                    .insert(name.into(), Word::printed_by(command.input));
            }
            if let Some(placeholder) = &command.placeholder {
                script = script.replace(placeholder, "${1}");
            }
        }
        self.read(&script, inner_state)?;
        Ok(Outcome::either(vec![state]))
    }

    fn apply(&mut self, command: &Invocation, mut state: State) -> Outcome {
        match command.program.as_str() {
            "exit" | "return" => return Outcome::default(),
            "break" | "continue" => {
                merge(&mut self.loop_exits, vec![state]);
                return Outcome::default();
            }
            "mkdir" => return make_folders(command, state),
            "test" => return test_path(&self.environment, &command.arguments, state),
            "rm" | "rmdir" | "mv" => remove_paths(command, &mut state),
            "read" | "mapfile" | "readarray" => {
                for name in command.operands().into_iter().chain(["REPLY"]) {
                    state
                        .variables
                        .insert(name.into(), Word::printed_by(command.input));
                }
            }
            "set" => {
                if command.has(&["-e", "errexit"]) {
                    state.exits_on_error = true;
                }
                let turns_off = |word: &String| word.starts_with('+') && word.contains('e');
                if command.arguments.iter().any(turns_off) || command.arguments == ["+o", "errexit"]
                {
                    state.exits_on_error = false;
                }
            }
            _ => {}
        }
        Outcome::either(vec![state])
    }

    /// Reads `[ … ]` or `[[ … ]]`.
    pub(super) fn test(&mut self, node: Node, source: &str, state: State) -> Result<Outcome> {
        self.visit_children(node, source, state.clone())?;
        // The grammar takes the `>` of `[ a > b ]` for a comparison, and the shell for a redirection.
        let text = &source[node.byte_range()];
        self.script.has_errors |= !text.starts_with("[[") && text.contains('>');
        let mut arguments = Vec::new();
        let mut pending = named_children(node);
        pending.reverse();
        while let Some(part) = pending.pop() {
            match part.kind() {
                "unary_expression" => pending.extend(children(part).into_iter().rev()),
                "!" | "test_operator" => arguments.push(source[part.byte_range()].to_owned()),
                _ => arguments.push(self.word(part, source, &state).text),
            }
        }
        Ok(test_path(&self.environment, &arguments, state))
    }
}

/// The here-document that a shell gets as its script.
fn here_script(command: &Invocation, redirections: &[Node], source: &str) -> Option<String> {
    if !command.is_shell() || !command.operands().is_empty() {
        return None;
    }
    let body = redirections
        .iter()
        .find(|part| part.kind() == "heredoc_body")?;
    Some(source[body.byte_range()].into())
}
