//! Tests for extensions, against the real runner and loop, with a scripted model and a scripted
//! user.
//!
//! ```standalone_crate
//! use pi::prelude::*;
//! use pi::testing::{Test, call, say};
//!
//! pi::extension!("dice");
//!
//! /// Roll a die.
//! #[pi::tool]
//! fn roll() -> u8 {
//!     4
//! }
//!
//! # fn main() -> Result<()> { pi::testing::block_on(async {
//! let test = Test::start(pi::extensions![crate]).await?;
//! test.replies([call("roll", json!({})), say("You rolled a four.")]);
//! assert_eq!(test.prompt("Roll for me").await?, "You rolled a four.");
//! assert_eq!(test.tool_results(), ["4"]);
//! # Ok(()) }) }
//! ```

mod fakes;
mod model;
mod parts;
mod picture;
mod screen;
mod setup;
mod user;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use serde_json::Value;
use tempfile::TempDir;

use self::fakes::Fakes;
use self::model::ScriptedModel;
pub use self::model::{Scripted, SeenRequest, call, fail, say};
pub use self::screen::Screen;
pub use self::setup::Setup;
use self::user::ScriptedUser;
use crate::agent::Agent;
use crate::data::message::{ToolOutput, ToolResultMessage};

use crate::engine::ui::{Answer, Dialog, Key, Update};
use crate::engine::{Bundle, CommandContext, Prompt};

/// Runs a future on a runtime of its own. [`test`](macro@crate::test) uses it.
///
/// # Panics
///
/// If the runtime cannot be made.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    let runtime = runtime_builder().enable_all().build();
    runtime.expect("a runtime for the test").block_on(future)
}

fn runtime_builder() -> tokio::runtime::Builder {
    #[cfg(feature = "multi-thread-tests")]
    if let Ok(threads) = std::env::var("PI_TEST_THREADS") {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        builder.worker_threads(threads.parse().expect("PI_TEST_THREADS to be a number"));
        return builder;
    }
    tokio::runtime::Builder::new_current_thread()
}

/// An agent in a temporary project that reads nothing of the developer's own.
pub struct Test {
    agent: Agent,
    model: Arc<ScriptedModel>,
    user: Arc<ScriptedUser>,
    events: Arc<Mutex<Vec<Value>>>,
    fakes: Fakes,
    cwd: PathBuf,
    _folder: TempDir,
}

impl Test {
    /// Starts an agent with these extensions.
    pub async fn start(extensions: Bundle) -> Result<Self> {
        Self::setup(extensions).start().await
    }

    /// For a test that needs files, settings or flags before the agent starts.
    pub fn setup(extensions: Bundle) -> Setup {
        Setup::new(extensions)
    }

    /// Adds replies for the model to give, one for each request. A request beyond them fails the
    /// run.
    pub fn replies(&self, replies: impl IntoIterator<Item = Scripted>) -> &Self {
        self.model.script.lock().extend(replies);
        self
    }

    /// Adds an answer for the user to give: a `bool` to a confirmation, or text. A dialog beyond
    /// them is dismissed.
    pub fn answer(&self, answer: impl Into<Answer>) -> &Self {
        self.user.answers.lock().push_back(Some(answer.into()));
        self
    }

    /// Adds keys, separated by spaces, for the user to press in custom components. One that needs
    /// more is dismissed. To press keys one by one and see what they do, use
    /// [`screen`](Self::screen).
    ///
    /// # Panics
    ///
    /// If a word is no key.
    pub fn press(&self, keys: &str) -> &Self {
        for name in keys.split(' ') {
            self.user.keys.lock().push_back(key(name));
        }
        self
    }

    /// Has the user leave the next dialog open, for a test of a time-out or an abort.
    pub fn leave_unanswered(&self) -> &Self {
        self.user.answers.lock().push_back(None);
        self
    }

    /// Sends a prompt or a slash command, and waits as [`Agent::prompt`] does.
    pub async fn prompt(&self, prompt: impl Into<Prompt>) -> Result<String> {
        self.agent.prompt(prompt).await
    }

    /// Has the model call one tool in a whole run, and returns the result that the model got.
    pub async fn call(&self, tool: &str, arguments: Value) -> Result<ToolOutput> {
        self.replies([call(tool, arguments), say("Done.")]);
        let finished = self.prompt(format!("Call {tool}.")).await;
        // A result may end the run before the second reply.
        self.model.script.lock().clear();
        finished?;
        let messages = self.context().session()?.messages();
        let result = messages
            .iter()
            .rev()
            .find_map(|message| message.as_tool_result())
            .cloned()
            .unwrap_or_default();
        Ok(output_of(result))
    }

    /// Takes the screen, to press keys and read what is drawn. From now on a custom component stays
    /// open until it gets its keys, so start its command with [`Screen::write`].
    pub fn screen(&self) -> Screen<'_> {
        Screen::new(self)
    }

    /// The name and the arguments of each call that has passed the gates and reached a
    /// [fake](Setup::fake).
    pub fn fake_calls(&self) -> Vec<(String, Value)> {
        self.fakes.calls.lock().clone()
    }

    /// The agent itself.
    pub fn agent(&self) -> &Agent {
        &self.agent
    }

    /// The current session's context.
    pub fn context(&self) -> CommandContext {
        self.agent.context()
    }

    /// The temporary project's folder.
    pub fn cwd(&self) -> &Path {
        &self.cwd
    }

    /// The requests that the model has got.
    pub fn requests(&self) -> Vec<SeenRequest> {
        self.model.seen.lock().clone()
    }

    /// The text of each tool result, in the order that they were saved.
    pub fn tool_results(&self) -> Vec<String> {
        let messages = self.agent.conversation().session.messages();
        messages
            .iter()
            .filter(|message| message.as_tool_result().is_some())
            .map(|message| message.text())
            .collect()
    }

    /// The dialogs that the user has been shown.
    pub fn dialogs(&self) -> Vec<Dialog> {
        self.user.dialogs.lock().clone()
    }

    /// All else that the user has been shown.
    pub fn updates(&self) -> Vec<Update> {
        self.user.updates.lock().clone()
    }

    /// The text of each notice.
    pub fn notices(&self) -> Vec<String> {
        let mut notices = Vec::new();
        for update in self.updates() {
            if let Update::Notice { message, .. } = update {
                notices.push(message);
            }
        }
        notices
    }

    /// The events that a front end got, as JSON mode prints them.
    pub fn events(&self) -> Vec<Value> {
        self.events.lock().clone()
    }

    /// Each failure of an extension that was reported, as `extension: event: error`.
    pub fn errors(&self) -> Vec<String> {
        let mut errors = Vec::new();
        for event in self.events() {
            if event["type"] == "extension_error" {
                let field = |key: &str| event[key].as_str().unwrap_or_default();
                errors.push([field("extensionPath"), field("event"), field("error")].join(": "));
            }
        }
        errors
    }

    /// Waits until `condition` holds.
    ///
    /// # Panics
    ///
    /// After ten seconds.
    pub async fn until(&self, condition: impl Fn(&Self) -> bool) {
        let polling = async {
            while !condition(self) {
                tokio::time::sleep(Duration::from_millis(2)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(10), polling)
            .await
            .expect("the condition to hold in time");
    }
}

fn key(name: &str) -> Key {
    match name.parse() {
        Ok(key) => key,
        Err(error) => panic!("{error}"),
    }
}

fn output_of(result: ToolResultMessage) -> ToolOutput {
    ToolOutput {
        is_error: result.is_error,
        usage: result.usage,
        ..ToolOutput::new(result.content).details(result.details)
    }
}
