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

mod model;
mod user;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tempfile::TempDir;

use self::model::ScriptedModel;
pub use self::model::{Scripted, SeenRequest, call, fail, say};
use self::user::ScriptedUser;
use crate::agent::{Agent, Options};
use crate::data::message::ToolOutput;
use crate::engine::ui::{Answer, Dialog, Update};
use crate::engine::{AgentEvent, Bundle, CommandContext, Prompt};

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

/// Prepares a [`Test`].
#[must_use]
pub struct Setup {
    extensions: Bundle,
    options: Options,
    files: Vec<(PathBuf, Vec<u8>)>,
    has_ui: bool,
}

impl Setup {
    /// Puts a file in the project. One under `../agent/` is in the user's agent folder.
    pub fn file(mut self, path: impl Into<PathBuf>, content: impl Into<Vec<u8>>) -> Self {
        self.files.push((path.into(), content.into()));
        self
    }

    /// Sets the user's `settings.json`.
    pub fn settings(self, settings: Value) -> Self {
        self.file("../agent/settings.json", settings.to_string())
    }

    /// Gives an extension's flag a value. A switch takes `"true"`.
    pub fn flag(self, name: &str, value: &str) -> Self {
        self.configure(|options| drop(options.flags.insert(name.into(), value.into())))
    }

    /// Turns tools on or off, as `--tools` does.
    pub fn tools<'a>(self, list: impl IntoIterator<Item = &'a str>) -> Self {
        self.configure(|options| {
            options.tools.list = Some(list.into_iter().map(Into::into).collect())
        })
    }

    /// Runs as print mode does, where nobody answers dialogs.
    pub fn without_ui(self) -> Self {
        Self {
            has_ui: false,
            ..self
        }
    }

    /// Changes any of the agent's options.
    pub fn configure(mut self, change: impl FnOnce(&mut Options)) -> Self {
        change(&mut self.options);
        self
    }

    /// Starts the agent in a temporary project, with the scripted model unless the options name
    /// another.
    pub async fn start(self) -> Result<Test> {
        let folder = TempDir::with_prefix("pi-test-")?;
        let (cwd, agent_dir) = (
            folder.path().canonicalize()?.join("project"),
            folder.path().join("agent"),
        );
        std::fs::create_dir(&cwd)?;
        for (path, content) in self.files {
            let path = cwd.join(path);
            std::fs::create_dir_all(path.parent().unwrap_or(&cwd))?;
            std::fs::write(path, content)?;
        }
        let (model, user) = (
            Arc::<ScriptedModel>::default(),
            Arc::new(ScriptedUser::new(self.has_ui)),
        );
        let events = Arc::<Mutex<Vec<Value>>>::default();
        let recorded = events.clone();
        let mut options = Options {
            cwd: Some(cwd.clone()),
            agent_dir: Some(agent_dir),
            ..self.options
        };
        options
            .model
            .get_or_insert_with(|| "scripted/scripted".into());
        options.providers.push(model.provider());
        let agent = Agent::builder(self.extensions)?
            .configure(|all| *all = options)
            .frontend(user.clone())
            .on_event(move |event: &AgentEvent| recorded.lock().push(json!(event)))
            .start()
            .await?;
        Ok(Test {
            agent,
            model,
            user,
            events,
            cwd,
            _folder: folder,
        })
    }
}

/// An agent in a temporary project that reads nothing of the developer's own.
pub struct Test {
    agent: Agent,
    model: Arc<ScriptedModel>,
    user: Arc<ScriptedUser>,
    events: Arc<Mutex<Vec<Value>>>,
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
        let mut options = Options {
            default_settings: json!({ "retry": { "baseDelayMs": 1 } }),
            no_home_credentials: true,
            ..Options::default()
        };
        options.resources.no_home_skills = true;
        Setup {
            extensions,
            options,
            files: Vec::new(),
            has_ui: true,
        }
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
    /// more is dismissed.
    ///
    /// # Panics
    ///
    /// If a word is no key.
    pub fn press(&self, keys: &str) -> &Self {
        self.user.keys.lock().extend(
            keys.split(' ')
                .map(|name| crate::engine::ui::Key::parse(name).expect("the name of a key")),
        );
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
        Ok(ToolOutput {
            is_error: result.is_error,
            usage: result.usage,
            ..ToolOutput::new(result.content).details(result.details)
        })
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
        let text = |update| {
            if let Update::Notice { message, .. } = update {
                Some(message)
            } else {
                None
            }
        };
        self.updates().into_iter().filter_map(text).collect()
    }

    /// The events that a front end got, as JSON mode prints them.
    pub fn events(&self) -> Vec<Value> {
        self.events.lock().clone()
    }

    /// Each failure of an extension that was reported, as `extension: event: error`.
    pub fn errors(&self) -> Vec<String> {
        let parts = |event: Value| {
            ["extensionPath", "event", "error"]
                .map(|key| event[key].as_str().unwrap_or_default().to_owned())
        };
        self.events()
            .into_iter()
            .filter(|event| event["type"] == "extension_error")
            .map(|event| parts(event).join(": "))
            .collect()
    }

    /// Waits until `condition` holds.
    ///
    /// # Panics
    ///
    /// After ten seconds.
    pub async fn until(&self, condition: impl Fn(&Self) -> bool) {
        let polling = async {
            while !condition(self) {
                tokio::time::sleep(std::time::Duration::from_millis(2)).await;
            }
        };
        tokio::time::timeout(std::time::Duration::from_secs(10), polling)
            .await
            .expect("the condition to hold in time");
    }
}
