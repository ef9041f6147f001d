//! What the user has the agent do.

use anyhow::{Result, anyhow};
use pi::agent::Prompt;
use pi::ui::Key;
use pi::{Agent, CommandContext, Delivery};

use super::app::App;
use super::status::Activity;
use super::transcript::Scroll;

impl App {
    /// Runs `work` on the agent's thread. Esc can abort it, and a failure is shown.
    pub fn spawn<F: Future<Output = Result<()>> + Send + 'static>(
        &mut self,
        work: impl FnOnce(Agent) -> F,
    ) {
        self.spawn_or(work, |_| {});
    }

    fn spawn_or<F: Future<Output = Result<()>> + Send + 'static>(
        &mut self,
        work: impl FnOnce(Agent) -> F,
        on_failure: impl FnOnce(&mut Self) + Send + 'static,
    ) {
        let Some(agent) = self.agent.clone() else {
            return;
        };
        let working = work(agent);
        let bridge = self.bridge.clone();
        let unstarted = self.unstarted.clone();
        self.status.begin(Activity::Waiting);
        self.bridge.executor.spawn(async move {
            // An extension may have blocked the agent's thread from before this was asked for until
            // after an abort.
            let result = if unstarted.is_cancelled() {
                Err(anyhow!("it was aborted"))
            } else {
                working.await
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

    /// Runs one of the built-in commands, whatever extensions have called theirs.
    pub fn run_command<F: Future<Output = Result<()>> + Send + 'static>(
        &mut self,
        command: impl FnOnce(String, CommandContext) -> F,
    ) {
        self.dialogs.expect_one();
        self.spawn(|agent| command(String::new(), agent.context()));
    }

    /// Says whether an extension has bound the key.
    pub fn run_shortcut(&mut self, key: Key) -> bool {
        let is_bound = self
            .context
            .iter()
            .flat_map(|context| context.registry().shortcuts())
            .any(|bound| bound.item.key == key);
        if is_bound {
            self.dialogs.expect_one();
            self.spawn(move |agent| async move { agent.run_shortcut(key).await });
        }
        is_bound
    }

    pub fn submit(&mut self, delivery: Delivery) {
        if self.parts.editor.is_some() {
            let draft = self.draft();
            self.composer.set_text(&draft);
        }
        self.submit_own(delivery);
    }

    /// Submits what is in the built-in editor.
    pub fn submit_own(&mut self, delivery: Delivery) {
        let cwd = self
            .context
            .as_ref()
            .map(|context| context.cwd().to_owned())
            .unwrap_or_default();
        let taken = self.composer.take(&cwd);
        let Some(mut prompt) = self.check(taken).flatten() else {
            return;
        };
        self.set_draft("");
        self.share_draft();
        self.transcript.viewport.scroll(Scroll::Bottom);
        prompt.delivery = Some(delivery);
        self.send(prompt);
    }

    pub fn send(&mut self, prompt: Prompt) {
        if self.agent.is_none() {
            return self.opening.prompts.push(prompt);
        }
        if let Some(command) = prompt.text.strip_prefix('!') {
            return self.run_shell(
                command.strip_prefix('!').unwrap_or(command).trim(),
                command.starts_with('!'),
            );
        }
        let mut if_unsent = Vec::new();
        if prompt.text.starts_with('/') {
            self.dialogs.expect_one();
        } else {
            if_unsent.push(prompt.clone());
        }
        let submit = move |agent: Agent| async move { agent.submit(prompt).await.map(drop) };
        self.spawn_or(submit, |app| app.take_back(if_unsent));
    }

    fn run_shell(&mut self, command: &str, is_private: bool) {
        let id = self.transcript.begin_shell(command);
        let command = command.to_owned();
        let bridge = self.bridge.clone();
        let run = move |agent: Agent| async move {
            let on_output = |piece: &str| {
                let piece = piece.to_owned();
                bridge.post(move |app| {
                    app.transcript
                        .change_shell(id, |shell| shell.append(&piece))
                });
            };
            let result = agent.run_shell(command, is_private, on_output).await?;
            bridge.post(move |app| {
                app.transcript
                    .change_shell(id, |shell| shell.finish(Some(result)))
            });
            Ok(())
        };
        self.spawn_or(run, move |app| {
            app.transcript.change_shell(id, |shell| shell.finish(None))
        });
    }

    /// What was queued for the aborted run goes back to the editor.
    pub fn abort(&mut self) {
        std::mem::take(&mut self.unstarted).cancel();
        self.take_back_queued();
        if let Some(agent) = &self.agent {
            agent.abort();
            agent.abort_shell();
        }
    }

    pub fn take_back_queued(&mut self) {
        let queued = self
            .agent
            .as_ref()
            .map(Agent::take_queued)
            .unwrap_or_default();
        let prompts = queued
            .steering
            .into_iter()
            .chain(queued.follow_up)
            .map(|message| {
                let mut prompt = Prompt::from(message.text());
                let content = std::sync::Arc::unwrap_or_clone(message)
                    .content_mut()
                    .map(std::mem::take)
                    .unwrap_or_default();
                prompt.images = content
                    .into_iter()
                    .filter(|part| part.as_text().is_none())
                    .collect();
                prompt
            });
        self.take_back(prompts.collect());
    }

    /// Puts prompts in front of the draft.
    pub fn take_back(&mut self, prompts: Vec<Prompt>) {
        if prompts.is_empty() {
            return;
        }
        let mut texts: Vec<_> = prompts
            .into_iter()
            .map(|prompt| self.composer.draft.restore(prompt))
            .collect();
        texts.extend(Some(self.draft()).filter(|draft| !draft.is_empty()));
        self.set_draft(&texts.join("\n\n"));
        self.share_draft();
    }
}
