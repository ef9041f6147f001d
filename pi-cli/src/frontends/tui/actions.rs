//! What the user asks of the agent: prompts, commands, shell commands and aborts.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use pi::agent::Prompt;
use pi::message::Message;
use pi::ui::Key;
use pi::{Agent, CancellationToken, CommandContext, Delivery};

use super::app::{App, Effect, LeaveReason};
use super::status::Activity;
use super::transcript::Scroll;

impl App {
    /// Runs `work` on the agent's thread. Esc can abort it, and a failure is shown.
    pub fn spawn<F: Future<Output = Result<()>> + Send + 'static>(
        &mut self,
        work: impl FnOnce(Agent) -> F,
    ) {
        self.spawn_or_else(work, |_| {});
    }

    /// Like [`spawn`](Self::spawn), and calls `on_failure` before a failure is shown.
    fn spawn_or_else<F: Future<Output = Result<()>> + Send + 'static>(
        &mut self,
        work: impl FnOnce(Agent) -> F,
        on_failure: impl FnOnce(&mut Self) + Send + 'static,
    ) {
        let Some(agent) = self.agent.clone() else {
            return;
        };
        let work = work(agent);
        let bridge = self.bridge.clone();
        let abort_token = self.abort_token.clone();
        self.status.begin(Activity::Waiting);
        self.bridge.executor.spawn(async move {
            // An extension may have kept the agent's thread blocked for so long that the user has
            // aborted this work before it could begin.
            let result = if abort_token.is_cancelled() {
                Err(anyhow!("it was aborted"))
            } else {
                work.await
            };
            let failure = result.err().map(|error| format!("{error:#}"));
            bridge.post(move |app| {
                if failure.is_some() {
                    on_failure(app);
                }
                app.footer.is_stale = true;
                app.finish(Activity::Waiting, failure);
            });
        });
    }

    /// Runs one of the built-in commands. It is called directly, because an extension may have
    /// taken its name.
    pub fn run_command<F: Future<Output = Result<()>> + Send + 'static>(
        &mut self,
        command: impl FnOnce(String, CommandContext) -> F,
    ) {
        self.dialogs.expect_dialog();
        self.spawn(|agent| command(String::new(), agent.context()));
    }

    /// Runs the shortcut that an extension has bound to `key`. Returns `false` if there is none.
    pub fn run_shortcut(&mut self, key: Key) -> bool {
        let Some(context) = &self.context else {
            return false;
        };
        if context.shortcut(key).is_none() {
            return false;
        }
        self.dialogs.expect_dialog();
        self.spawn(move |agent| async move { agent.run_shortcut(key).await });
        true
    }

    pub fn submit(&mut self, delivery: Delivery) {
        if self.parts.editor.is_some() {
            let draft = self.draft();
            self.composer.set_text(&draft);
        }
        self.submit_built_in(delivery);
    }

    /// Submits what is in the built-in editor.
    pub fn submit_built_in(&mut self, delivery: Delivery) {
        let cwd = match &self.context {
            Some(context) => context.cwd().to_owned(),
            None => PathBuf::new(),
        };
        let mut prompt = match self.composer.take(&cwd) {
            Ok(Some(prompt)) => prompt,
            Ok(None) => return,
            Err(error) => {
                self.report_error(&error);
                return;
            }
        };
        self.set_draft("");
        self.share_draft();
        self.transcript.viewport.scroll(Scroll::Bottom);
        prompt.delivery = Some(delivery);
        self.send(prompt);
    }

    pub fn send(&mut self, prompt: Prompt) {
        if self.agent.is_none() && prompt.text == "/quit" {
            self.effects.push(Effect::Leave(LeaveReason::UserQuits));
        } else if self.agent.is_none() {
            // The agent is still starting, and `attach` will send the prompt.
            self.options.prompts.push(prompt);
        } else if let Some(line) = prompt.text.strip_prefix('!') {
            self.run_shell(line);
        } else if prompt.text.starts_with('/') {
            self.dialogs.expect_dialog();
            // A mistyped command comes back, to be mended.
            let name = prompt.text[1..]
                .split(char::is_whitespace)
                .next()
                .unwrap_or_default();
            let is_known = self
                .context
                .iter()
                .flat_map(pi::Context::commands)
                .any(|command| command.name == name);
            let mistyped = if is_known {
                Vec::new()
            } else {
                vec![prompt.clone()]
            };
            self.spawn_or_else(
                |agent| submit_prompt(agent, prompt),
                |app| app.take_back(mistyped),
            );
        } else {
            // A prompt that is refused goes back to the editor, so that its text is not lost.
            let copy = prompt.clone();
            self.spawn_or_else(
                |agent| submit_prompt(agent, prompt),
                |app| app.take_back(vec![copy]),
            );
        }
    }

    /// Runs the `line` that the user has typed after `!`. A second `!` makes the command private,
    /// which means that the model does not get to see it.
    fn run_shell(&mut self, line: &str) {
        let is_private = line.starts_with('!');
        let command = line.strip_prefix('!').unwrap_or(line).trim().to_owned();
        let index = self.transcript.begin_shell(&command);
        let bridge = self.bridge.clone();
        let run = move |agent: Agent| async move {
            let on_output = |piece: &str| {
                let piece = piece.to_owned();
                bridge.post(move |app| app.transcript.append_to_shell(index, &piece));
            };
            let result = agent.run_shell(command, is_private, on_output).await?;
            bridge.post(move |app| app.transcript.finish_shell(index, Some(result)));
            Ok(())
        };
        self.spawn_or_else(run, move |app| app.transcript.finish_shell(index, None));
    }

    /// Aborts the run and the user's shell command. What was queued for the run goes back to the
    /// editor.
    pub fn abort(&mut self) {
        self.abort_token.cancel();
        self.abort_token = CancellationToken::new();
        self.take_back_queued();
        if let Some(agent) = &self.agent {
            agent.abort();
            agent.abort_shell();
        }
    }

    pub fn take_back_queued(&mut self) {
        let Some(agent) = &self.agent else {
            let held = std::mem::take(&mut self.options.prompts);
            return self.take_back(held);
        };
        let queued = agent.take_queued();
        let messages = queued.steering.into_iter().chain(queued.follow_up);
        self.take_back(messages.map(to_prompt).collect());
    }

    /// Puts prompts in front of the draft.
    pub fn take_back(&mut self, prompts: Vec<Prompt>) {
        if prompts.is_empty() {
            return;
        }
        let mut texts = Vec::new();
        for prompt in prompts {
            texts.push(self.composer.draft.restore(prompt));
        }
        let draft = self.draft();
        if !draft.is_empty() {
            texts.push(draft);
        }
        self.set_draft(&texts.join("\n\n"));
        self.share_draft();
    }
}

async fn submit_prompt(agent: Agent, prompt: Prompt) -> Result<()> {
    agent.submit(prompt).await?;
    Ok(())
}

/// Turns a queued message back into the prompt that it came from.
fn to_prompt(message: Arc<Message>) -> Prompt {
    let mut prompt = Prompt::from(message.text());
    let mut message = Arc::unwrap_or_clone(message);
    if let Some(content) = message.content_mut() {
        prompt.images = std::mem::take(content);
        prompt.images.retain(|part| part.as_text().is_none());
    }
    prompt
}
