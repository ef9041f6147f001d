//! Which command a name stands for.

use anyhow::{Result, bail};

use super::{Extension, Registered};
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

    /// Commands that share a name become `name:1`, `name:2` and so on.
    pub fn invocable(&self) -> impl Iterator<Item = (String, &Registered<Command>)> {
        self.0.iter().enumerate().map(|(index, command)| {
            let name = &command.item.name;
            let namesakes = |commands: &[Registered<Command>]| {
                commands
                    .iter()
                    .filter(|other| other.item.name == *name)
                    .count()
            };
            let name = if namesakes(&self.0) > 1 {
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
    pub fn find(&self, typed: &str) -> Result<Option<Registered<Command>>> {
        if let Some((_, command)) = self.invocable().find(|(name, _)| name == typed) {
            return Ok(Some(command.clone()));
        }
        let sharing = self
            .invocable()
            .filter(|(_, command)| command.item.name == typed);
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
