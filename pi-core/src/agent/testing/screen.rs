//! The screen of a test: keys go in as they come, and text comes out.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

use super::Test;
use super::parts::{Parts, Wish};
use super::picture::Picture;
use crate::engine::ui::{Action, Key, KeyCode, Placement};
use crate::engine::{Completion, Delivery, Prompt};

/// How long a key waits for what it has set off. What takes longer is left running.
const SETTLE_TIMEOUT: Duration = Duration::from_secs(2);
const EXPECT_TIMEOUT: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(2);

/// A screen of 80 by 24 cells without colours, from [`Test::screen`]. It routes keys as the
/// terminal UI does, but has no history, and Tab takes the first of the
/// [`completions`](Self::completions).
///
/// ```standalone_crate
/// use pi::prelude::*;
/// use pi::testing::Test;
/// use pi::ui::widgets::SelectList;
///
/// pi::extension!("colours");
///
/// #[pi::shortcut("alt+c")]
/// async fn pick(ctx: Context) {
///     let list = SelectList::new(ctx.ui().keymap(), ["red", "green"]);
///     let chosen = ctx.ui().overlay("Colour", list).await;
///     ctx.ui().set_status("colour", format!("{chosen:?}"));
/// }
///
/// # fn main() -> Result<()> { pi::testing::block_on(async {
/// let test = Test::start(pi::extensions![crate]).await?;
/// let screen = test.screen();
/// screen.press("alt+c down").await;
/// assert_eq!(screen.overlays(), ["Colour\n  red\n› green"]);
/// screen.press("enter").await;
/// assert_eq!(screen.statuses(), ["Some(1)"]);
/// # Ok(()) }) }
/// ```
pub struct Screen<'a> {
    test: &'a Test,
    /// The prompts, commands and shortcuts that keys have started.
    tasks: Mutex<Vec<JoinHandle<()>>>,
}

impl<'a> Screen<'a> {
    pub(super) fn new(test: &'a Test) -> Self {
        *test.user.is_live.lock() = true;
        Self {
            test,
            tasks: Mutex::default(),
        }
    }

    fn with_parts<R>(&self, use_parts: impl FnOnce(&mut Parts) -> R) -> R {
        self.test.user.with_parts(use_parts)
    }

    fn draw<R>(&self, draw: impl FnOnce(&mut Picture<'_>) -> R) -> R {
        let context = self.test.context();
        self.with_parts(|parts| draw(&mut Picture::new(parts, &context)))
    }

    /// Presses keys, separated by spaces. After each, it waits until what that has started is over
    /// or waits for more keys.
    ///
    /// # Panics
    ///
    /// If a word is no key.
    pub async fn press(&self, keys: &str) -> &Self {
        for name in keys.split(' ') {
            self.key(super::key(name)).await;
        }
        self
    }

    /// Types text, in which a line feed is Enter: `screen.write("/todos\n")`.
    pub async fn write(&self, text: &str) -> &Self {
        for character in text.chars() {
            let code = match character {
                '\n' => KeyCode::Enter,
                _ => KeyCode::Char(character.to_ascii_lowercase()),
            };
            self.key(Key {
                shift: character.is_ascii_uppercase(),
                ..Key::plain(code)
            })
            .await;
        }
        self
    }

    /// Lets go of a key.
    ///
    /// # Panics
    ///
    /// If `name` is no key.
    pub fn release(&self, name: &str) -> &Self {
        self.with_parts(|parts| {
            if let Some(index) = parts.focused()
                && parts.modals[index].component.wants_releases()
            {
                parts.modals[index].component.release(super::key(name));
            }
        });
        self
    }

    /// Pastes text.
    pub fn paste(&self, text: &str) -> &Self {
        self.with_parts(|parts| parts.paste(text));
        self
    }

    /// Has each visible component that changes with time take this many steps. No time passes by
    /// itself.
    pub fn tick(&self, count: usize) -> &Self {
        for _ in 0..count {
            self.with_parts(Parts::tick);
        }
        self
    }

    async fn key(&self, key: Key) {
        let agent = self.test.agent.clone();
        let context = agent.context();
        let keymap = context.ui().keymap();
        let is_busy = self.has_tasks() || !context.is_idle();
        let has_withheld_abort =
            self.with_parts(|parts| std::mem::take(&mut parts.has_withheld_abort));
        let reach = keymap.reach(key, is_busy, has_withheld_abort);
        if self.with_parts(|parts| parts.intercept(key, reach)) {
            // A dialog or a listener has it.
        } else if keymap.is(key, Action::Complete)
            && let Some(first) = self.completions().first()
        {
            let draft = self.draft();
            let start = draft.trim_end_matches(|character: char| !character.is_whitespace());
            self.with_parts(|parts| parts.set_draft(&format!("{start}{}", first.value)));
        } else if !keymap.is_reserved(key) && context.shortcut(key).is_some() {
            self.spawn(async move { agent.run_shortcut(key).await });
        } else {
            match self.with_parts(|parts| parts.edit(key, reach)) {
                Some(Wish::Send(text)) => self.spawn(submit(agent, text)),
                Some(Wish::Abort) if is_busy => {
                    agent.abort();
                }
                _ => {}
            }
        }
        self.settle().await;
    }

    fn spawn(&self, work: impl Future<Output = anyhow::Result<()>> + Send + 'static) {
        let agent = self.test.agent.clone();
        self.tasks.lock().push(tokio::spawn(async move {
            if let Err(error) = work.await {
                agent.context().ui().error(format!("{error:#}"));
            }
        }));
    }

    fn has_tasks(&self) -> bool {
        self.tasks.lock().iter().any(|task| !task.is_finished())
    }

    async fn settle(&self) {
        let deadline = Instant::now() + SETTLE_TIMEOUT;
        loop {
            tokio::task::yield_now().await;
            let is_busy = self.has_tasks() || !self.test.context().is_idle();
            let wants_keys = self.with_parts(|parts| parts.focused().is_some());
            if !is_busy || wants_keys || Instant::now() >= deadline {
                return;
            }
            sleep(POLL_INTERVAL).await;
        }
    }

    /// Waits until the [`text`](Self::text) has `part`, and returns it.
    ///
    /// # Panics
    ///
    /// After ten seconds, with the text.
    pub async fn expect(&self, part: &str) -> String {
        let deadline = Instant::now() + EXPECT_TIMEOUT;
        loop {
            let text = self.text();
            if text.contains(part) {
                return text;
            }
            assert!(
                Instant::now() < deadline,
                "the screen does not have {part:?}:\n{text}"
            );
            sleep(POLL_INTERVAL).await;
        }
    }

    /// All that is shown, one part below another: the header, the conversation, the notices, the
    /// errors, the other widgets around the editor or a dialog, the statuses and the overlays.
    pub fn text(&self) -> String {
        let mut parts = vec![self.widgets(Placement::Header), self.conversation()];
        parts.extend(self.test.notices());
        parts.extend(self.test.errors());
        parts.push(self.widgets(Placement::AboveEditor));
        parts.extend(self.with_parts(|parts| parts.loaders.values().next_back().cloned()));
        parts.push(self.dialog().unwrap_or_else(|| self.editor()));
        parts.push(self.widgets(Placement::BelowEditor));
        parts.push(self.widgets(Placement::Footer));
        parts.push(self.statuses().join(" · "));
        parts.extend(self.overlays());
        parts.retain(|part| !part.is_empty());
        parts.join("\n")
    }

    /// The conversation as the renderers draw it. Thinking is folded, and what has no renderer is
    /// plain text.
    pub fn conversation(&self) -> String {
        self.draw(|picture| picture.conversation())
    }

    /// The widgets in one place.
    pub fn widgets(&self, placement: Placement) -> String {
        self.draw(|picture| picture.widgets(placement))
    }

    /// The statuses.
    pub fn statuses(&self) -> Vec<String> {
        self.draw(|picture| picture.statuses())
    }

    /// The component that is in the editor's place, below its title.
    pub fn dialog(&self) -> Option<String> {
        self.draw(|picture| picture.dialog())
    }

    /// The visible overlays from the lowest, each below its title and without its frame.
    pub fn overlays(&self) -> Vec<String> {
        self.draw(|picture| picture.overlays())
    }

    /// The editor between its rules, as the wrappers have decorated it.
    pub fn editor(&self) -> String {
        self.draw(|picture| picture.editor())
    }

    /// The text in the editor.
    pub fn draft(&self) -> String {
        self.with_parts(|parts| parts.draft())
    }

    /// What a command or the extensions' completers offer for the draft.
    pub fn completions(&self) -> Vec<Completion> {
        let draft = self.draft();
        if let Some((name, typed)) = draft
            .strip_prefix('/')
            .and_then(|line| line.split_once(' '))
        {
            return self.test.context().complete_command(name, typed);
        }
        let word = draft.rsplit(char::is_whitespace).next().unwrap_or_default();
        self.with_parts(|parts| {
            let mut completions = Vec::new();
            for (trigger, complete) in &mut parts.completers {
                if let Some(typed) = word.strip_prefix(*trigger) {
                    completions.extend(complete(typed));
                }
            }
            completions
        })
    }

    /// The desktop notifications of this session, each as `title: body`.
    pub fn notifications(&self) -> Vec<String> {
        self.with_parts(|parts| parts.notifications.clone())
    }
}

async fn submit(agent: crate::agent::Agent, text: String) -> anyhow::Result<()> {
    if let Some(line) = text.strip_prefix('!') {
        let is_private = line.starts_with('!');
        let command = line.strip_prefix('!').unwrap_or(line).trim();
        agent.run_shell(command.into(), is_private, |_| {}).await?;
    } else if !text.trim().is_empty() {
        agent
            .submit(Prompt::new(text).delivery(Delivery::Steer))
            .await?;
    }
    Ok(())
}
