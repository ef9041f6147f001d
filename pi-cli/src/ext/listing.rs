//! What `pi ext list` shows. It is serialised for `--json`, and displayed otherwise.

use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

use pi::registry::{Location, Registered, Registry};
use pi::{Annotations, Exposure, Extension, Handler, Namespace, Tool};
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
    /// Each has the name of the tool that it wraps.
    wrappers: Vec<NameInfo>,
    commands: Vec<ItemInfo<'a>>,
    handlers: Vec<HandlerInfo>,
    flags: Vec<ItemInfo<'a>>,
    shortcuts: Vec<ItemInfo<'a>>,
    renderers: Vec<NameInfo>,
    providers: Vec<NameInfo>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ToolInfo<'a> {
    name: &'a str,
    label: &'a str,
    description: &'a str,
    active: bool,
    exposure: Exposure,
    namespace: Option<&'a Namespace>,
    annotations: Annotations,
    parameters: &'a Value,
    output_schema: Option<Arc<Value>>,
    location: String,
}

/// A command, a flag or a shortcut.
#[derive(Serialize)]
struct ItemInfo<'a> {
    name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    usage: String,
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

/// A wrapper, a renderer, a provider or an unlisted extension.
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
        for tool in registry
            .tools()
            .iter()
            .filter(|tool| tool.extension == extension)
        {
            if tool.item.is_wrapper() {
                info.wrappers.push(NameInfo {
                    name: tool.item.name().into(),
                    location: describe(tool.location),
                });
            } else {
                info.tools.push(ToolInfo::new(&tool.item, tool.location));
            }
        }
        for (name, command) in registry.commands() {
            if command.extension == extension {
                info.commands.push(ItemInfo {
                    name,
                    usage: command.item.usage(),
                    description: command.item.description(),
                    location: describe(command.location),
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
                    usage: String::new(),
                    description: &flag.item.help,
                    location: flag.location.to_string(),
                });
            }
        }
        for shortcut in registry.shortcuts() {
            if shortcut.extension == extension {
                info.shortcuts.push(ItemInfo {
                    name: shortcut.item.key.to_string(),
                    usage: String::new(),
                    description: shortcut.item.command.description(),
                    location: describe(shortcut.location),
                });
            }
        }
        for renderer in registry.renderers() {
            if renderer.extension == extension {
                let subject = format!("{:?}", renderer.item.subject).to_lowercase();
                info.renderers.push(NameInfo {
                    name: format!("{subject} {}", renderer.item.name),
                    location: describe(renderer.location),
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
                        location: describe(provider.location),
                    });
                }
            }
        }
        info
    }
}

impl<'a> ToolInfo<'a> {
    fn new(tool: &'a Tool, location: Location) -> Self {
        Self {
            name: tool.name(),
            label: tool.display_name(),
            description: tool.description(),
            active: tool.is_active_by_default(),
            exposure: tool.exposure(),
            namespace: tool.namespace(),
            annotations: tool.annotations(),
            parameters: tool.schema(),
            output_schema: tool.output_schema(),
            location: describe(location),
        }
    }

    fn notes(&self) -> String {
        let mut notes = String::from(match self.exposure {
            Exposure::ModelOnly => ", only for the model",
            Exposure::ExtensionsOnly => ", only for extensions",
            Exposure::Deferred => ", deferred",
            Exposure::Hidden => ", hidden",
            _ => "",
        });
        if let Some(namespace) = self.namespace {
            notes += &format!(", in {}", namespace.name);
        }
        if !self.active {
            notes += ", off by default";
        }
        notes
    }
}

fn describe(location: Location) -> String {
    if location.is_at_run_time() {
        format!("{location}, added at start")
    } else {
        location.to_string()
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
            location: describe(handler.location),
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
            writeln!(
                f,
                "  tool {}{}  ({})",
                tool.name,
                tool.notes(),
                tool.location
            )?;
            write_first_line(f, tool.description)?;
            writeln!(f, "    {}", tool.parameters)?;
            if let Some(schema) = &tool.output_schema {
                writeln!(f, "    returns {schema}")?;
            }
        }
        for wrapper in &self.wrappers {
            writeln!(f, "  wrapper of {}  ({})", wrapper.name, wrapper.location)?;
        }
        for command in &self.commands {
            let line = format!("/{} {}", command.name, command.usage);
            writeln!(f, "  command {}  ({})", line.trim_end(), command.location)?;
            write_first_line(f, command.description)?;
        }
        for flag in &self.flags {
            writeln!(f, "  flag --{}  ({})", flag.name, flag.location)?;
            write_first_line(f, flag.description)?;
        }
        for shortcut in &self.shortcuts {
            writeln!(f, "  shortcut {}  ({})", shortcut.name, shortcut.location)?;
            write_first_line(f, shortcut.description)?;
        }
        for renderer in &self.renderers {
            writeln!(
                f,
                "  renderer of {}  ({})",
                renderer.name, renderer.location
            )?;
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
