//! Listing, adding and removing tools, commands, handlers and providers. What is added lasts until
//! the session ends.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::Context;
use crate::engine::provider::Provider;
use crate::engine::registry::{Location, Registered};
use crate::engine::{Command, CommandInfo, CommandSource, Completion, Handler, HandlerId, Tool};
use crate::plain::catch_panic;

impl Context {
    /// Every tool, on or off.
    pub fn tools(&self) -> Vec<Registered<Arc<Tool>>> {
        self.services()
            .tables
            .read()
            .tools
            .iter()
            .map(|tool| tool.registered.clone())
            .collect()
    }

    /// What a call of the tool `name` with these arguments would touch. `None` if the tool has not
    /// said, and so may change anything.
    pub fn effects(
        &self,
        name: &str,
        arguments: &serde_json::Value,
    ) -> Result<Option<crate::engine::Effects>> {
        let tool = self.services().tables.read().tools.get(name).cloned();
        let Some(declaration) = tool.as_ref().and_then(|tool| tool.declaration()) else {
            return Ok(None);
        };
        declaration
            .effects(arguments, &self.environment().cwd)
            .map(Some)
    }

    /// The names of the tools that are on.
    pub fn active_tools(&self) -> Vec<String> {
        self.conversation
            .active_tools()
            .iter()
            .map(|tool| tool.name().into())
            .collect()
    }

    /// Turns on these tools and turns off the others, from the next request. A tool that the
    /// command line has ruled out stays off.
    pub fn set_active_tools(
        &self,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<()> {
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        self.live()?.tools.lock().set(&names, self.services())
    }

    /// Adds a tool. It fails if the name is taken and the tool does not say that it overrides.
    #[track_caller]
    pub fn add_tool(&self, tool: Tool) -> Result<()> {
        tool.check()?;
        let tool = self.own(Arc::new(tool));
        self.live()?.services.change_tools(|tools| tools.add(tool))
    }

    /// Removes one of this extension's tools, and brings back the one that it overrode.
    pub fn remove_tool(&self, name: &str) -> Result<()> {
        let removed = self
            .live()?
            .services
            .change_tools(|tools| tools.remove(name, self.extension));
        self.ensure_removed(removed, "tool", name)
    }

    /// All that can follow a slash: commands, then prompt templates, then skills.
    pub fn commands(&self) -> Vec<CommandInfo> {
        let info = |name, description: &str, source, path| CommandInfo {
            name,
            description: description.into(),
            source,
            path,
        };
        let (tables, resources) = (self.services().tables.read(), self.resources());
        let commands = tables.commands.invocable();
        let commands = commands.map(|(name, c)| {
            info(
                name,
                &c.item.description,
                CommandSource::Extension,
                c.location.file.into(),
            )
        });
        let templates = resources.templates.iter().map(|t| {
            info(
                t.name.clone(),
                &t.description,
                CommandSource::Prompt,
                t.path.clone(),
            )
        });
        let skills = resources
            .skills
            .iter()
            .filter(|_| self.config().settings()["enableSkillCommands"] != false);
        let skills = skills.map(|s| {
            info(
                format!("skill:{}", s.name),
                &s.description,
                CommandSource::Skill,
                s.path.clone(),
            )
        });
        commands.chain(templates).chain(skills).collect()
    }

    /// What the command `name` offers for the argument text typed so far.
    pub fn complete_command(&self, name: &str, typed: &str) -> Vec<Completion> {
        let Ok(Some(command)) = ({ self.services().tables.read().commands.find(name) }) else {
            return Vec::new();
        };
        let Some(complete) = &command.item.complete else {
            return Vec::new();
        };
        let completions =
            catch_panic(|| complete(typed, &self.conversation.context(command.extension)));
        completions
            .inspect_err(|error| self.conversation.report(command.extension, name, error))
            .unwrap_or_default()
    }

    /// Adds a command.
    #[track_caller]
    pub fn add_command(&self, command: Command) -> Result<()> {
        let is_legal = !command.name.is_empty()
            && !command
                .name
                .contains(|c: char| c.is_whitespace() || c == '/' || c == ':');
        ensure!(is_legal, "a command's name is one word without `/` or `:`");
        self.live()?
            .services
            .tables
            .write()
            .commands
            .add(self.own(command));
        Ok(())
    }

    /// Removes one of this extension's commands.
    pub fn remove_command(&self, name: &str) -> Result<()> {
        let removed = self
            .live()?
            .services
            .tables
            .write()
            .commands
            .remove(name, self.extension);
        self.ensure_removed(removed, "command", name)
    }

    /// Adds a handler, after this extension's others.
    #[track_caller]
    pub fn add_handler(&self, handler: Handler) -> Result<HandlerId> {
        let (id, handler) = (handler.id, self.own(handler));
        self.live()?.services.change_handlers(|handlers| {
            handlers.add(handler, |extension| self.registry().rank(extension))
        });
        Ok(id)
    }

    /// Removes a handler. An event that is already being handled still reaches it.
    pub fn remove_handler(&self, id: HandlerId) -> Result<()> {
        ensure!(
            self.live()?
                .services
                .change_handlers(|handlers| handlers.remove(id)),
            "that handler is not registered"
        );
        Ok(())
    }

    /// Adds a provider, or changes one: for example its base URL or its headers.
    pub fn add_provider(&self, provider: Provider) -> Result<()> {
        self.live()?.services.models.add(provider, self.extension);
        Ok(())
    }

    /// Undoes what this extension's calls of [`add_provider`](Self::add_provider) did to the
    /// provider `id`.
    pub fn remove_provider(&self, id: &str) -> Result<()> {
        self.ensure_removed(
            self.live()?.services.models.remove(id, self.extension),
            "provider",
            id,
        )
    }

    #[track_caller]
    fn own<T>(&self, item: T) -> Registered<T> {
        Registered {
            extension: self.extension,
            location: Location::caller(),
            item,
        }
    }

    fn ensure_removed(&self, removed: bool, kind: &str, name: &str) -> Result<()> {
        ensure!(
            removed,
            "the extension `{}` has no {kind} `{name}`",
            self.extension.name()
        );
        Ok(())
    }
}
