//! Which command a name stands for.

use anyhow::{Result, bail};

use super::{Extension, Registered};
use crate::data::resources::Resources;
use crate::engine::Command;

#[derive(Clone, Default)]
pub struct CommandTable(Vec<Registered<Command>>);

impl CommandTable {
    pub fn add(&mut self, command: Registered<Command>) {
        self.0.push(command);
    }

    pub fn remove(&mut self, name: &str, owner: &Extension) -> bool {
        let count = self.0.len();
        self.0
            .retain(|command| command.item.name != name || command.extension != owner);
        self.0.len() < count
    }

    /// Commands that share a name become `name:1`, `name:2` and so on. A built-in one becomes
    /// `builtin:name` if another has its name, or one of the user's files for which `is_taken` holds.
    pub fn invocable(
        &self,
        is_taken: impl Fn(&str) -> bool,
    ) -> impl Iterator<Item = (String, &Registered<Command>)> {
        self.0.iter().enumerate().map(move |(index, command)| {
            let name = &command.item.name;
            let namesakes = |commands: &[Registered<Command>]| {
                commands
                    .iter()
                    .filter(|other| other.item.name == *name && !other.item.is_builtin)
                    .count()
            };
            let name = if command.item.is_builtin && (namesakes(&self.0) > 0 || is_taken(name)) {
                format!("builtin:{name}")
            } else if namesakes(&self.0) > 1 {
                let number = namesakes(&self.0[..index]) + 1;
                format!("{name}:{number}")
            } else {
                name.clone()
            };
            (name, command)
        })
    }

    /// The command that `typed` invokes. A bare name that several share is an error that lists
    /// them.
    pub fn find(&self, typed: &str, resources: &Resources) -> Result<Option<Registered<Command>>> {
        let invocable = || self.invocable(|name| resources.has_command(name));
        if let Some((_, command)) = invocable().find(|(name, _)| name == typed) {
            return Ok(Some(command.clone()));
        }
        // This form also works while nothing has taken the command's name.
        if let Some(name) = typed.strip_prefix("builtin:") {
            let found = invocable()
                .find(|(_, command)| command.item.is_builtin && command.item.name == name);
            return Ok(found.map(|(_, command)| command.clone()));
        }
        let sharing = invocable()
            .filter(|(_, command)| command.item.name == typed && !command.item.is_builtin);
        let choices: Vec<_> = sharing
            .map(|(name, command)| format!("/{name} ({})", command.extension.name))
            .collect();
        if !choices.is_empty() {
            bail!(
                "several extensions have the command /{typed}: use {}",
                choices.join(" or ")
            );
        }
        Ok(None)
    }
}
