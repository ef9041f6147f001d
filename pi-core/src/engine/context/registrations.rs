//! Listing, adding and removing tools, commands, handlers, shortcuts, renderers and providers. What
//! is added lasts until the session ends.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::Context;
use crate::engine::provider::Provider;
use crate::engine::registry::{Location, Registered};
use crate::engine::ui::{Key, Renderer};
use crate::engine::{
    Command, CommandInfo, CommandSource, Completion, Effects, Handler, HandlerId, Shortcut, Tool,
};
use crate::plain::catch_panic;

impl Context {
    /// Every tool, on or off.
    pub fn tools(&self) -> Vec<Registered<Arc<Tool>>> {
        let tables = self.services().tables.read();
        tables
            .tools
            .iter()
            .map(|tool| tool.definition().clone())
            .collect()
    }

    /// What a call of the tool `name` with these arguments would touch. `None` if the tool has not
    /// said, and so may change anything.
    pub fn effects(&self, name: &str, arguments: &serde_json::Value) -> Result<Option<Effects>> {
        let tool = self.services().tables.read().tools.get(name).cloned();
        let Some(declaration) = tool.as_ref().and_then(|tool| tool.declaration()) else {
            return Ok(None);
        };
        let mut effects = declaration.effects(arguments, &self.environment().cwd)?;
        effects.in_environment = tool
            .iter()
            .flat_map(|tool| tool.layers())
            .all(|layer| layer.registered.item.in_environment);
        Ok(Some(effects))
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
    /// command line has ruled out stays off, and a name that no tool has is an error. A deferred
    /// tool that is turned off cannot be loaded again.
    pub fn set_active_tools(
        &self,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<()> {
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        self.live()?.tools.lock().set(&names, &self.conversation)
    }

    /// The [deferred](crate::Exposure::Deferred) tools that are yet to be loaded.
    pub fn deferred_tools(&self) -> Vec<Arc<Tool>> {
        let deferred = self.conversation.tools.lock().deferred(&self.conversation);
        deferred.iter().map(|tool| tool.tool().clone()).collect()
    }

    /// Tells the model of these deferred tools, from the next request. That is saved in the
    /// session, so it follows resume, fork and moves in the tree.
    pub fn load_tools(&self, names: impl IntoIterator<Item = impl Into<String>>) -> Result<()> {
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        self.live()?.tools.lock().load(&names, &self.conversation)
    }

    /// Adds a [`Tool`] or a [wrapper](Tool::wrapper). It fails if the name is taken and the tool
    /// does not say that it overrides.
    #[track_caller]
    pub fn add_tool(&self, tool: Tool) -> Result<()> {
        tool.check()?;
        let tool = self.own(Arc::new(tool));
        self.live()?.services.change_tools(|tools| tools.add(tool))
    }

    /// Removes one of this extension's tools, and brings back the one that it overrode.
    pub fn remove_tool(&self, name: &str) -> Result<()> {
        let services = &self.live()?.services;
        let removed = services.change_tools(|tools| tools.remove(name, self.extension));
        self.ensure_removed(removed, "tool", name)
    }

    /// All that can follow a slash: commands, then prompt templates, then skills.
    pub fn commands(&self) -> Vec<CommandInfo> {
        let mut commands = Vec::new();
        let resources = self.resources();
        let is_taken = |name: &str| resources.has_command(name);
        for (name, command) in self.services().tables.read().commands.invocable(is_taken) {
            commands.push(CommandInfo {
                name,
                description: command.item.description.clone(),
                usage: command.item.usage(),
                source: CommandSource::Extension,
                path: command.location.file.into(),
            });
        }
        for template in &resources.templates {
            commands.push(CommandInfo {
                name: template.name.clone(),
                description: template.description.clone(),
                usage: String::new(),
                source: CommandSource::Prompt,
                path: template.path.clone(),
            });
        }
        if self.config().core.enable_skill_commands == Some(false) {
            return commands;
        }
        for skill in &resources.skills {
            commands.push(CommandInfo {
                name: format!("skill:{}", skill.name),
                description: skill.description.clone(),
                usage: String::new(),
                source: CommandSource::Skill,
                path: skill.path.clone(),
            });
        }
        commands
    }

    /// What the command `name` offers for the argument text typed so far.
    pub fn complete_command(&self, name: &str, typed: &str) -> Vec<Completion> {
        let found = self
            .services()
            .tables
            .read()
            .commands
            .find(name, &self.resources());
        let Ok(Some(command)) = found else {
            return Vec::new();
        };

        let context = self.conversation.context(command.extension);
        match catch_panic(|| command.item.completions(typed, &context)) {
            Ok(completions) => completions,
            Err(error) => {
                self.conversation.report(command.extension, name, &error);
                Vec::new()
            }
        }
    }

    /// Adds a command.
    #[track_caller]
    pub fn add_command(&self, command: Command) -> Result<()> {
        let is_forbidden = |c: char| c.is_whitespace() || c == '/' || c == ':';
        let is_legal = !command.name.is_empty() && !command.name.contains(is_forbidden);
        ensure!(is_legal, "a command's name is one word without `/` or `:`");
        let mut tables = self.live()?.services.tables.write();
        tables.commands.add(self.own(command));
        Ok(())
    }

    /// Removes one of this extension's commands.
    pub fn remove_command(&self, name: &str) -> Result<()> {
        let tables = &self.live()?.services.tables;
        let removed = tables.write().commands.remove(name, self.extension);
        self.ensure_removed(removed, "command", name)
    }

    /// Adds a handler, after this extension's others.
    #[track_caller]
    pub fn add_handler(&self, handler: Handler) -> Result<HandlerId> {
        let id = handler.id;
        let handler = self.own(handler);
        self.live()?.services.change_handlers(|handlers| {
            handlers.add(handler, |extension| self.registry().rank(extension))
        });
        Ok(id)
    }

    /// Removes a handler. An event that is already being handled still reaches it.
    pub fn remove_handler(&self, id: HandlerId) -> Result<()> {
        let services = &self.live()?.services;
        let removed = services.change_handlers(|handlers| handlers.remove(id));
        ensure!(removed, "that handler is not registered");
        Ok(())
    }

    /// Binds `key` to a command, which gets no text. It fails if the key types a character, is
    /// reserved, or has a shortcut.
    ///
    /// ```
    /// # use pi::prelude::*;
    /// # fn example(ctx: Context, key_from_settings: &str) -> Result<()> {
    /// let greet = pi::Command::new("greet", "Say hello", |_, ctx| async move {
    ///     ctx.ui().notify("Hello.");
    ///     Ok(())
    /// });
    /// ctx.add_shortcut(key_from_settings.parse()?, greet)
    /// # }
    /// ```
    #[track_caller]
    pub fn add_shortcut(&self, key: Key, command: Command) -> Result<()> {
        ensure!(
            key.typed().is_none(),
            "`{key}` types a character: add `ctrl+` or `alt+`"
        );
        ensure!(
            !self.ui().keymap().is_reserved(key),
            "the key `{key}` is reserved"
        );
        let shortcut = self.own(Shortcut { key, command });
        let clash = self.ui().keymap().clash(&shortcut);
        {
            let shortcuts = &mut self.live()?.services.tables.write().shortcuts;
            if let Some(first) = shortcuts.iter().find(|shortcut| shortcut.item.key == key) {
                bail!("the key `{key}` is the shortcut of {}", first.origin());
            }
            shortcuts.push(shortcut);
        }
        if let Some(clash) = clash
            && self.ui().has_screen()
        {
            self.ui().warn(clash);
        }
        Ok(())
    }

    /// Removes one of this extension's shortcuts.
    pub fn remove_shortcut(&self, key: Key) -> Result<()> {
        let is_own = self
            .shortcut(key)
            .is_some_and(|shortcut| shortcut.extension == self.extension);
        self.ensure_removed(is_own, "shortcut", &key.to_string())?;
        let mut tables = self.live()?.services.tables.write();
        tables.shortcuts.retain(|shortcut| shortcut.item.key != key);
        Ok(())
    }

    /// The shortcut that is bound to `key`.
    pub fn shortcut(&self, key: Key) -> Option<Registered<Shortcut>> {
        let tables = self.services().tables.read();
        tables
            .shortcuts
            .iter()
            .find(|shortcut| shortcut.item.key == key)
            .cloned()
    }

    /// Adds a renderer, which is tried before the earlier ones.
    #[track_caller]
    pub fn add_renderer(&self, renderer: Renderer) -> Result<()> {
        let renderer = self.own(renderer);
        self.live()?
            .services
            .tables
            .write()
            .renderers
            .push(renderer);
        self.ui().redraw_conversation();
        Ok(())
    }

    /// Removes this extension's renderers for the tool or the custom type `name`.
    pub fn remove_renderers(&self, name: &str) -> Result<()> {
        let is_own = |renderer: &mut Registered<Renderer>| {
            renderer.extension == self.extension && renderer.item.name == name
        };
        let tables = &self.live()?.services.tables;
        let removed: Vec<_> = tables.write().renderers.extract_if(.., is_own).collect();
        self.ui().redraw_conversation();
        self.ensure_removed(!removed.is_empty(), "renderer of", name)
    }

    /// Adds a provider, or changes one: for example its base URL or its headers.
    #[track_caller]
    pub fn add_provider(&self, provider: Provider) -> Result<()> {
        self.live()?.services.models.add(self.own(provider));
        Ok(())
    }

    /// Undoes what this extension's calls of [`add_provider`](Self::add_provider) did to the
    /// provider `id`.
    pub fn remove_provider(&self, id: &str) -> Result<()> {
        let removed = self.live()?.services.models.remove(id, self.extension);
        self.ensure_removed(removed, "provider", id)
    }

    #[track_caller]
    pub(super) fn own<T>(&self, item: T) -> Registered<T> {
        Registered {
            extension: self.extension,
            location: Location::caller(),
            item,
        }
    }

    pub(super) fn ensure_removed(&self, removed: bool, kind: &str, name: &str) -> Result<()> {
        ensure!(
            removed,
            "the extension `{}` has no {kind} `{name}`",
            self.extension.name()
        );
        Ok(())
    }
}
