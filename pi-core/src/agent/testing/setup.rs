//! Preparing a test.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::Test;
use super::fakes::Fakes;
use super::model::ScriptedModel;
use super::user::ScriptedUser;
use crate::agent::{Builder, Options};
use crate::data::message::ToolOutput;
use crate::engine::registry::Registry;
use crate::engine::{AgentEvent, Bundle};

type Preparation = Box<dyn FnOnce(&Path) -> Result<()> + Send>;

/// Prepares a [`Test`].
#[must_use]
pub struct Setup {
    extensions: Bundle,
    options: Options,
    files: Vec<(PathBuf, Vec<u8>)>,
    /// The name and the script of each fake program.
    programs: Vec<(String, String)>,
    preparations: Vec<Preparation>,
    has_ui: bool,
    fakes: Fakes,
}

impl Setup {
    pub(super) fn new(extensions: Bundle) -> Self {
        let mut options = Options {
            default_settings: json!({ "retry": { "baseDelayMs": 1 } }),
            no_home_credentials: true,
            ..Options::default()
        };
        options.resources.no_home_skills = true;
        Self {
            extensions,
            options,
            files: Vec::new(),
            programs: Vec::new(),
            preparations: Vec::new(),
            has_ui: true,
            fakes: Fakes::default(),
        }
    }

    /// Adds fakes of `read`, `bash`, `edit`, `write`, `grep`, `find` and `ls`. They have the real
    /// ones' effects, do nothing, and answer "Done.". [`Test::fake_calls`] has the calls that reach
    /// them.
    ///
    /// For the real ones, which then work in the temporary project, list
    /// `pi_extensions::base_tools` among the extensions.
    pub fn fake_base_tools(mut self) -> Self {
        self.fakes.add_base_tools();
        self
    }

    /// Adds the fake of any tool, which gives `answer` for each call's arguments.
    pub fn fake(
        mut self,
        tool: &str,
        answer: impl Fn(&Value) -> ToolOutput + Send + Sync + 'static,
    ) -> Self {
        self.fakes.add(tool, Arc::new(answer));
        self
    }

    /// Puts a file in the project. One under `../agent/` is in the user's agent folder.
    pub fn file(mut self, path: impl Into<PathBuf>, content: impl Into<Vec<u8>>) -> Self {
        self.files.push((path.into(), content.into()));
        self
    }

    /// Puts a shell script first on the `PATH` of commands, in place of a program such as `gh`.
    #[cfg(unix)]
    pub fn program(mut self, name: &str, script: &str) -> Self {
        self.programs
            .push((name.into(), format!("#!/bin/sh\n{script}\n")));
        self
    }

    /// Calls `prepare` with the project's folder before the agent starts, as for `git init`.
    pub fn prepare(mut self, prepare: impl FnOnce(&Path) -> Result<()> + Send + 'static) -> Self {
        self.preparations.push(Box::new(prepare));
        self
    }

    /// Sets the user's `settings.json`.
    pub fn settings(self, settings: Value) -> Self {
        self.file("../agent/settings.json", settings.to_string())
    }

    /// Gives an extension's flag a value. A switch takes `"true"`.
    pub fn flag(mut self, name: &str, value: &str) -> Self {
        self.options.flags.insert(name.into(), value.into());
        self
    }

    /// Turns tools on or off, as `--tools` does.
    pub fn tools<'a>(mut self, list: impl IntoIterator<Item = &'a str>) -> Self {
        self.options.tools.list = Some(list.into_iter().map(Into::into).collect());
        self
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
        let cwd = folder.path().canonicalize()?.join("project");
        let agent_dir = folder.path().join("agent");
        std::fs::create_dir(&cwd)?;
        for (path, content) in self.files {
            let path = cwd.join(path);
            std::fs::create_dir_all(path.parent().unwrap_or(&cwd))?;
            std::fs::write(path, content)?;
        }
        for prepare in self.preparations {
            prepare(&cwd)?;
        }
        let model = Arc::new(ScriptedModel::default());
        let user = Arc::new(ScriptedUser::new(self.has_ui));
        let events = Arc::new(Mutex::new(Vec::new()));
        let recorded = events.clone();
        let mut options = Options {
            cwd: Some(cwd.clone()),
            agent_dir: Some(agent_dir),
            ..self.options
        };
        if !self.programs.is_empty() {
            let search_path = install_programs(&self.programs, folder.path().join("bin"))?;
            options.command_variables.insert("PATH".into(), search_path);
        }
        if options.model.is_none() {
            options.model = Some("scripted/scripted".into());
        }
        options.providers.push(model.provider());
        let mut registry = Registry::new(self.extensions)?;
        for fake in self.fakes.tools().into_iter().rev() {
            registry.add_beneath(fake)?;
        }
        let screen = user.clone();
        let follow_session = move |event: &AgentEvent| {
            if let AgentEvent::Opened { context, .. } = event {
                let keymap = context.ui().keymap();
                screen.post(|parts| parts.begin_session(keymap));
            }
        };

        let agent = Builder::new(Arc::new(registry))
            .on_event(follow_session)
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
            fakes: self.fakes,
            cwd,
            _folder: folder,
        })
    }
}

/// Writes the scripts into `folder`, and returns a `PATH` that begins with it.
fn install_programs(programs: &[(String, String)], folder: PathBuf) -> Result<std::ffi::OsString> {
    std::fs::create_dir(&folder)?;
    for (name, script) in programs {
        let path = folder.join(name);
        std::fs::write(&path, script)?;
        #[cfg(unix)]
        std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    }
    let mut folders = vec![folder];
    folders.extend(std::env::split_paths(
        &std::env::var_os("PATH").unwrap_or_default(),
    ));
    Ok(std::env::join_paths(folders)?)
}
