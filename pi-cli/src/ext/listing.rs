//! What `pi ext list` shows. It is serialised for `--json`, and displayed otherwise.

use std::fmt::{self, Display, Formatter};

use pi::registry::{Registered, Registry};
use pi::{Extension, Handler};
use serde::Serialize;
use serde_json::Value;

#[derive(Serialize)]
pub struct Listing<'a> {
    extensions: Vec<ExtensionInfo<'a>>,
    /// The handlers of all extensions, in running order.
    handlers: Vec<HandlerInfo>,
    /// The extensions that are linked into the binary and missing from its list.
    unlisted: Vec<NameInfo>,
    problems: &'a [String],
}

#[derive(Default, Serialize)]
struct ExtensionInfo<'a> {
    name: &'static str,
    location: String,
    tools: Vec<ToolInfo<'a>>,
    commands: Vec<ItemInfo<'a>>,
    handlers: Vec<HandlerInfo>,
    flags: Vec<ItemInfo<'a>>,
    providers: Vec<NameInfo>,
}

#[derive(Serialize)]
struct ToolInfo<'a> {
    name: &'a str,
    label: &'a str,
    description: &'a str,
    active: bool,
    parameters: &'a Value,
    location: String,
}

/// A command or a flag.
#[derive(Serialize)]
struct ItemInfo<'a> {
    name: String,
    description: &'a str,
    location: String,
}

#[derive(Serialize)]
struct HandlerInfo {
    event: &'static str,
    extension: &'static str,
    function: &'static str,
    changes: bool,
    tool: Option<&'static str>,
    location: String,
}

/// A provider or an unlisted extension.
#[derive(Serialize)]
struct NameInfo {
    name: String,
    location: String,
}

impl<'a> Listing<'a> {
    pub fn new(registry: &'a Registry, problems: &'a [String]) -> Self {
        let providers: Vec<_> = registry.providers().collect();
        let mut extensions = Vec::new();
        for extension in registry.extensions() {
            extensions.push(ExtensionInfo::new(extension, registry, &providers));
        }

        let mut unlisted = Vec::new();
        for extension in Extension::linked() {
            if !registry.extensions().contains(&extension) {
                unlisted.push(NameInfo {
                    name: extension.name().into(),
                    location: extension.location().to_string(),
                });
            }
        }

        Self {
            extensions,
            handlers: registry.handlers().map(HandlerInfo::new).collect(),
            unlisted,
            problems,
        }
    }
}

impl<'a> ExtensionInfo<'a> {
    fn new(
        extension: &Extension,
        registry: &'a Registry,
        providers: &[Registered<pi::Result<Vec<String>>>],
    ) -> Self {
        let mut info = Self {
            name: extension.name(),
            location: extension.location().to_string(),
            ..Self::default()
        };
        for tool in registry.tools() {
            if tool.extension == extension {
                info.tools.push(ToolInfo {
                    name: tool.item.name(),
                    label: tool.item.display_name(),
                    description: tool.item.description(),
                    active: tool.item.is_active_by_default(),
                    parameters: tool.item.schema(),
                    location: tool.location.to_string(),
                });
            }
        }
        for (name, command) in registry.commands() {
            if command.extension == extension {
                info.commands.push(ItemInfo {
                    name,
                    description: command.item.description(),
                    location: command.location.to_string(),
                });
            }
        }
        for handler in registry.handlers() {
            if handler.extension == extension {
                info.handlers.push(HandlerInfo::new(handler));
            }
        }
        for flag in registry.flags() {
            if flag.extension == extension {
                info.flags.push(ItemInfo {
                    name: flag.item.name.into(),
                    description: &flag.item.help,
                    location: flag.location.to_string(),
                });
            }
        }
        for provider in providers {
            if provider.extension == extension
                && let Ok(names) = &provider.item
            {
                for name in names {
                    info.providers.push(NameInfo {
                        name: name.clone(),
                        location: provider.location.to_string(),
                    });
                }
            }
        }
        info
    }
}

impl HandlerInfo {
    fn new(handler: &Registered<Handler>) -> Self {
        Self {
            event: handler.item.event(),
            extension: handler.extension.name(),
            function: handler.location.item,
            changes: handler.item.changes(),
            tool: handler.item.tool(),
            location: handler.location.to_string(),
        }
    }
}

impl Display for Listing<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for extension in &self.extensions {
            write!(f, "{extension}")?;
        }
        if !self.handlers.is_empty() {
            writeln!(f, "\nHandlers, in running order:")?;
        }
        for handler in &self.handlers {
            writeln!(f, "  {handler}")?;
        }
        if !self.unlisted.is_empty() {
            writeln!(f, "\nLinked but not listed, and so not in force:")?;
        }
        for extension in &self.unlisted {
            writeln!(f, "  {}  ({})", extension.name, extension.location)?;
        }
        Ok(())
    }
}

impl Display for ExtensionInfo<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}  ({})", self.name, self.location)?;
        for tool in &self.tools {
            let state = if tool.active { "" } else { ", off by default" };
            writeln!(f, "  tool {}{state}  ({})", tool.name, tool.location)?;
            write_first_line(f, tool.description)?;
            writeln!(f, "    {}", tool.parameters)?;
        }
        for command in &self.commands {
            writeln!(f, "  command /{}  ({})", command.name, command.location)?;
            write_first_line(f, command.description)?;
        }
        for flag in &self.flags {
            writeln!(f, "  flag --{}  ({})", flag.name, flag.location)?;
            write_first_line(f, flag.description)?;
        }
        for provider in &self.providers {
            writeln!(f, "  provider {}  ({})", provider.name, provider.location)?;
        }
        Ok(())
    }
}

impl Display for HandlerInfo {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}::{}", self.event, self.extension, self.function)?;
        if let Some(tool) = self.tool {
            write!(f, ", for {tool}")?;
        }
        if self.changes {
            write!(f, ", changes it")?;
        }
        write!(f, "  ({})", self.location)
    }
}

fn write_first_line(f: &mut Formatter<'_>, description: &str) -> fmt::Result {
    if let Some(line) = description.lines().next() {
        writeln!(f, "    {line}")?;
    }
    Ok(())
}
