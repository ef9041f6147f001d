//! Collects what the listed extensions registered, in running order.

mod commands;
mod handlers;
mod macros;
mod order;
mod tables;
mod tools;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use anyhow::{Result, bail};

pub(crate) use self::commands::CommandTable;
pub(crate) use self::handlers::HandlerTable;
pub(crate) use self::tables::Tables;
pub(crate) use self::tools::{InstalledTool, ToolTable};
use crate::engine::private::{ENTRIES, Entry, Item, Linked, Provided};
use crate::engine::ui::Renderer;
use crate::engine::{Command, Flag, HOST, Handler, Shortcut, Tool};
use crate::plain::{catch_panic, text};

/// An extension, as [`extension!`](crate::extension) declares it.
#[derive(Debug)]
pub struct Extension {
    name: &'static str,
    location: Location,
    needs: &'static [&'static str],
    before: &'static [&'static str],
    after: &'static [&'static str],
}

impl Extension {
    #[doc(hidden)]
    pub const fn new(name: &'static str, location: Location) -> Self {
        Self {
            name,
            location,
            needs: &[],
            before: &[],
            after: &[],
        }
    }

    #[doc(hidden)]
    pub const fn needs(self, needs: &'static [&'static str]) -> Self {
        Self { needs, ..self }
    }

    #[doc(hidden)]
    pub const fn before(self, before: &'static [&'static str]) -> Self {
        Self { before, ..self }
    }

    #[doc(hidden)]
    pub const fn after(self, after: &'static [&'static str]) -> Self {
        Self { after, ..self }
    }

    /// The name, which is also the key of its section in `settings.json`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Where it is declared.
    pub fn location(&self) -> Location {
        self.location
    }

    /// The fields of each `Settings<T>` that its functions take.
    pub fn settings(&self) -> Vec<crate::data::config::Field> {
        let is_within = |module: &str, outer: &str| {
            module
                .strip_prefix(outer)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
        };
        let mut fields = Vec::new();
        for used in crate::engine::private::SETTINGS_USES {
            let Some(describe) = used.describe else {
                continue;
            };
            let enclosing = inventory::iter::<Linked>()
                .filter(|linked| is_within(used.module, linked.0.location.module));
            if enclosing
                .max_by_key(|linked| linked.0.location.module.len())
                .is_some_and(|owner| owner.0 == self)
            {
                fields.extend(describe(Some(self.name)));
            }
        }
        fields.sort_by(|a, b| a.path.cmp(&b.path));
        fields.dedup_by(|a, b| a.path == b.path);
        fields
    }

    /// Every extension that is linked into this binary, whether listed or not, by name.
    pub fn linked() -> Vec<&'static Self> {
        let mut linked: Vec<_> = inventory::iter::<Linked>().map(|linked| linked.0).collect();
        linked.sort_by_key(|extension| (extension.name, extension.location));
        linked
    }
}

impl PartialEq for Extension {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

/// An ordered list of extensions, made by [`extensions!`](crate::extensions).
#[derive(Debug, Clone, Copy)]
pub enum Bundle {
    /// One extension.
    One(&'static Extension),
    /// Several lists, one after another.
    Many(&'static [Bundle]),
}

impl Bundle {
    /// An extension that is listed twice keeps its first place.
    fn flatten_into(self, list: &mut Vec<&'static Extension>) {
        match self {
            Self::One(extension) if list.contains(&extension) => {}
            Self::One(extension) => list.push(extension),
            Self::Many(bundles) => {
                for bundle in bundles {
                    bundle.flatten_into(list);
                }
            }
        }
    }
}

/// A place in source code. The order of the fields is the order in which an extension's
/// registrations run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    /// The module's path, starting with the crate.
    pub module: &'static str,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1.
    pub column: u32,
    /// The name of the annotated item.
    pub item: &'static str,
    /// The file, as the compiler was given it.
    pub file: &'static str,
}

impl Location {
    /// Whether the item was added through a context, and not declared with an attribute.
    pub fn is_at_run_time(&self) -> bool {
        self.module.is_empty()
    }

    #[track_caller]
    pub(crate) fn caller() -> Self {
        let caller = std::panic::Location::caller();
        Self {
            module: "",
            line: caller.line(),
            column: caller.column(),
            item: "closure",
            file: caller.file(),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// Something that an extension registered.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Registered<T> {
    /// Whose it is.
    pub extension: &'static Extension,
    /// Where it was registered.
    pub location: Location,
    /// The tool, command, handler or flag.
    pub item: T,
}

impl<T> Registered<T> {
    pub(crate) fn with<U>(&self, item: U) -> Registered<U> {
        Registered {
            extension: self.extension,
            location: self.location,
            item,
        }
    }

    /// The extension and the source location, for a message.
    pub fn origin(&self) -> String {
        format!("{} ({})", self.extension.name, self.location)
    }
}

type Provide = fn() -> Result<Provided>;

/// What the listed extensions registered. Every session starts from a copy of its tables.
#[derive(Clone)]
pub struct Registry {
    extensions: Vec<&'static Extension>,
    declared_tools: Vec<Registered<Arc<Tool>>>,
    flags: Vec<Registered<Flag>>,
    clashes: Vec<String>,
    pub(crate) providers: Vec<Registered<Provide>>,
    /// The ids of the providers that a session has added.
    added_providers: Vec<Registered<String>>,
    pub(crate) tables: Tables,
}

impl Registry {
    /// Collects the registrations of `bundle`. Extensions that are linked but not listed stay out.
    pub fn new(bundle: Bundle) -> Result<Self> {
        Self::of_all(&[bundle])
    }

    /// Like [`new`](Self::new), for several lists one after another.
    pub fn of_all(bundles: &[Bundle]) -> Result<Self> {
        let mut extensions = Vec::new();
        for bundle in bundles {
            bundle.flatten_into(&mut extensions);
        }
        ensure_distinct_names(&extensions)?;
        let mut clashes = Vec::new();
        let extensions = order::arrange(&extensions, &mut clashes)?;
        let entries = entries_in_order(&extensions);

        let mut declared_tools = Vec::with_capacity(entries.len());
        let mut handlers = Vec::with_capacity(entries.len());
        let mut commands = CommandTable::default();
        let mut flags = Vec::new();
        let mut shortcuts = Vec::new();
        let mut renderers = Vec::new();
        let mut providers = Vec::new();
        for (rank, entry) in entries {
            let source = Registered {
                extension: extensions[rank],
                location: entry.location,
                item: (),
            };
            match (entry.build)() {
                Item::Tool(tool) => declared_tools.push(source.with(tool)),
                Item::Command(command) => commands.add(source.with(command)),
                Item::Handler(handler) => handlers.push(source.with(handler)),
                Item::Provider(provide) => providers.push(source.with(provide)),
                Item::Shortcut(key, command) => {
                    shortcuts.push(source.with(Shortcut { key, command }))
                }
                Item::Renderer(renderer) => renderers.push(source.with(renderer)),
                Item::Flags(list) => flags.extend(list.into_iter().map(|flag| source.with(flag))),
            }
        }

        let tools = Arc::new(ToolTable::new(&declared_tools, &mut clashes));
        for handler in &handlers {
            if let Some(warning) = misspelt_gate(handler, &tools) {
                clashes.push(warning);
            }
        }
        let flags = first_of_each(
            flags,
            |flag| format!("the flag `--{}`", flag.name),
            &mut clashes,
        );
        let shortcuts = first_of_each(
            shortcuts,
            |shortcut| format!("the shortcut `{}`", shortcut.key),
            &mut clashes,
        );
        let tables = Tables {
            tools,
            commands,
            handlers: HandlerTable::new(handlers),
            shortcuts,
            renderers,
            ..Tables::default()
        };
        Ok(Self {
            extensions,
            declared_tools,
            flags,
            clashes,
            providers,
            added_providers: Vec::new(),
            tables,
        })
    }

    /// Adds a tool of the program's own, as if it had been declared before all others.
    pub(crate) fn add_beneath(&mut self, tool: Tool) -> Result<()> {
        let tool = Registered {
            extension: &HOST,
            location: HOST.location,
            item: Arc::new(tool),
        };
        self.declared_tools.insert(0, tool);
        let mut clashes = Vec::new();
        self.tables.tools = Arc::new(ToolTable::new(&self.declared_tools, &mut clashes));
        match clashes
            .into_iter()
            .find(|clash| !self.clashes.contains(clash))
        {
            Some(clash) => bail!(clash),
            None => Ok(()),
        }
    }

    /// This registry, with what a session has made of it.
    pub(crate) fn with_changes(
        &self,
        tables: Tables,
        added_providers: Vec<Registered<String>>,
    ) -> Self {
        let mut changed = Self {
            tables,
            added_providers,
            ..self.clone()
        };
        let tools = &changed.tables.tools;
        let layers = tools
            .iter()
            .flat_map(|tool| tool.layers())
            .map(|layer| &layer.registered);
        let unwrapped = layers.filter(|tool| !tool.item.wraps);
        let added = unwrapped
            .chain(tools.wrappers())
            .filter(|tool| tool.location.is_at_run_time());
        changed.declared_tools.extend(added.cloned());
        changed
    }

    /// The listed extensions, in order.
    pub fn extensions(&self) -> &[&'static Extension] {
        &self.extensions
    }

    /// Every declared tool, with those that another overrides or that lost a clash.
    pub fn tools(&self) -> &[Registered<Arc<Tool>>] {
        &self.declared_tools
    }

    /// Every command, with the name that invokes it.
    pub fn commands(&self) -> impl Iterator<Item = (String, &Registered<Command>)> {
        self.tables.commands.invocable(|_| false)
    }

    /// Every handler, by event and then in running order.
    pub fn handlers(&self) -> impl Iterator<Item = &Registered<Handler>> {
        self.tables.handlers.all()
    }

    /// The flags that extensions declare.
    pub fn flags(&self) -> &[Registered<Flag>] {
        &self.flags
    }

    /// The shortcuts that extensions declare.
    pub fn shortcuts(&self) -> &[Registered<Shortcut>] {
        &self.tables.shortcuts
    }

    /// The renderers. Of those for one subject, the last that fits the data is used.
    pub fn renderers(&self) -> &[Registered<Renderer>] {
        &self.tables.renderers
    }

    /// The names of the providers and wire APIs that each provider function gives, or its error.
    pub fn providers(&self) -> impl Iterator<Item = Registered<Result<Vec<String>>>> {
        let declared = self
            .providers
            .iter()
            .map(|entry| entry.with(entry.provided().map(|provided| provided.names())));
        let added = self
            .added_providers
            .iter()
            .map(|added| added.with(Ok(vec![added.item.clone()])));
        declared.chain(added)
    }

    /// The renderers and wrappers that can have no effect, because their tool does not exist or
    /// does not fit them.
    pub fn mismatches(&self) -> Vec<String> {
        [self.tables.missing_tools(), self.tables.unfit_params()].concat()
    }

    /// Where extensions get in each other's way. The agent still runs, and reports these when it
    /// starts.
    pub fn clashes(&self) -> &[String] {
        &self.clashes
    }

    /// The place of `extension` in the list. The host program comes last.
    pub(crate) fn rank(&self, extension: &Extension) -> usize {
        self.extensions
            .iter()
            .position(|listed| *listed == extension)
            .unwrap_or(usize::MAX)
    }
}

impl Registered<Provide> {
    pub(crate) fn provided(&self) -> Result<Provided> {
        let provided = catch_panic(self.item).flatten();
        provided.map_err(|error| error.context(format!("the provider of {} failed", self.origin())))
    }
}

/// Two extensions with one name would share their settings and stored data.
fn ensure_distinct_names(extensions: &[&Extension]) -> Result<()> {
    for (index, second) in extensions.iter().enumerate() {
        let earlier = &extensions[..index];
        if let Some(first) = earlier.iter().find(|first| first.name == second.name) {
            bail!(
                "two extensions are called `{}`, at {} and {}: rename one",
                first.name,
                first.location,
                second.location
            );
        }
    }
    Ok(())
}

/// The registrations of `extensions`, each with the position of its owner in that list. They are
/// sorted by owner and then by source location, because the linker's order changes with the build
/// profile.
fn entries_in_order(extensions: &[&Extension]) -> Vec<(usize, &'static Entry)> {
    let mut entries = Vec::new();
    for entry in ENTRIES.iter() {
        let owner = (entry.extension)();
        if let Some(rank) = extensions.iter().position(|listed| *listed == owner) {
            entries.push((rank, entry));
        }
    }
    // Numbers compare quickly, and the second sort then finds long runs that are in order.
    entries.sort_unstable_by_key(|(_, Entry { location, .. })| {
        (location.line, location.column, location.item)
    });
    entries.sort_by_key(|(rank, entry)| (*rank, entry.location.module));
    entries
}

/// Warns of a gate whose tool's name is close to that of a real tool, which the gate would leave
/// unguarded. Other unknown names are allowed, because the tool may be added at run time.
fn misspelt_gate(handler: &Registered<Handler>, tools: &ToolTable) -> Option<String> {
    let gated = handler.item.tool?;
    if tools.get(gated).is_some() {
        return None;
    }
    let meant = text::closest(gated, tools.iter().map(|tool| tool.name()))?;
    Some(format!(
        "{} gates the tool `{gated}`, which does not exist: did you mean `{meant}`?",
        handler.origin()
    ))
}

/// Of the items that have the same description, keeps the first and reports the others.
fn first_of_each<T>(
    declared: Vec<Registered<T>>,
    describe: fn(&T) -> String,
    clashes: &mut Vec<String>,
) -> Vec<Registered<T>> {
    let mut kept: Vec<Registered<T>> = Vec::new();
    let mut positions: HashMap<String, usize> = HashMap::new();
    for registered in declared {
        let description = describe(&registered.item);
        if let Some(&position) = positions.get(&description) {
            clashes.push(format!(
                "{description} is declared by {} and by {}: only the first gets it",
                kept[position].origin(),
                registered.origin()
            ));
        } else {
            positions.insert(description, kept.len());
            kept.push(registered);
        }
    }
    kept
}
