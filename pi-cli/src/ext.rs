//! `pi ext list` and `pi ext call`.

use std::fmt::Write;
use std::fs::File;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use pi::Extension;
use pi::registry::{Location, Registered, Registry};
use pi::ui::Mode;
use serde_json::{Value, json};

use crate::console::{self, Console};
use crate::launch::Launch;
use crate::platform::Signals;

pub fn list(
    registry: &Registry,
    flag_clashes: &[String],
    as_json: bool,
    check: bool,
    stdout: &mut File,
) -> Result<ExitCode> {
    let providers: Vec<_> = registry.providers().collect();
    let problems = [registry.clashes(), flag_clashes, &broken(registry)].concat();

    let handler = |handler: &Registered<pi::Handler>| {
        let Registered {
            extension,
            location,
            item,
            ..
        } = handler;
        json!({
            "event": item.event(), "extension": extension.name(), "function": location.item,
            "changes": item.changes(), "tool": item.tool(), "location": place(*location),
        })
    };
    let describe = |extension: &&'static Extension| {
        let tools = registry.tools().iter().filter(|tool| tool.extension == *extension).map(
            |Registered { item, location, .. }| {
                json!({
                    "name": item.name(), "label": item.display_name(), "description": item.description(),
                    "active": item.is_active_by_default(), "parameters": item.schema(), "location": place(*location),
                })
            },
        );
        let commands = registry
            .commands()
            .filter(|(_, command)| command.extension == *extension);
        let commands = commands.map(
            |(name, c)| json!({ "name": name, "description": c.item.description(), "location": place(c.location) }),
        );
        let flags = registry
            .flags()
            .iter()
            .filter(|flag| flag.extension == *extension);
        let flags =
            flags.map(|f| json!({ "name": f.item.name, "description": f.item.help, "location": place(f.location) }));
        let providers = providers
            .iter()
            .filter(|provider| provider.extension == *extension);
        let providers = providers.flat_map(|p| {
            p.item
                .iter()
                .flatten()
                .map(|name| json!({ "name": name, "location": place(p.location) }))
        });
        json!({
            "name": extension.name(), "location": place(extension.location()),
            "tools": Value::from_iter(tools), "commands": Value::from_iter(commands),
            "handlers": Value::from_iter(registry.handlers().filter(|one| one.extension == *extension).map(handler)),
            "flags": Value::from_iter(flags), "providers": Value::from_iter(providers),
        })
    };
    let unlisted = Extension::linked()
        .into_iter()
        .filter(|linked| !registry.extensions().contains(linked));
    let unlisted =
        unlisted.map(|one| json!({ "name": one.name(), "location": place(one.location()) }));
    let listing = json!({
        "extensions": Value::from_iter(registry.extensions().iter().map(describe)),
        "handlers": Value::from_iter(registry.handlers().map(handler)),
        "unlisted": Value::from_iter(unlisted),
        "problems": problems,
    });
    console::print(
        stdout,
        &if as_json {
            format!("{listing:#}")
        } else {
            as_text(&listing)?
        },
    )?;
    problems
        .iter()
        .for_each(|problem| console::complain(if check { "error" } else { "warning" }, problem));
    Ok(if check && !problems.is_empty() {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    })
}

/// What would keep a session from starting.
pub fn broken(registry: &Registry) -> Vec<String> {
    let tools = registry
        .tools()
        .iter()
        .filter_map(|tool| Some(format!("{}: {}", tool.origin(), tool.item.check().err()?)));
    tools
        .chain(
            registry
                .providers()
                .filter_map(|provider| Some(format!("{:#}", provider.item.err()?))),
        )
        .collect()
}

fn place(location: Location) -> String {
    location.to_string()
}

fn as_text(listing: &Value) -> Result<String> {
    fn items<'a>(value: &'a Value, key: &str) -> &'a [Value] {
        value[key].as_array().map_or(&[], Vec::as_slice)
    }
    fn field<'a>(value: &'a Value, key: &str) -> &'a str {
        value[key].as_str().unwrap_or_default()
    }
    let mut text = String::new();
    for extension in items(listing, "extensions") {
        writeln!(
            text,
            "{}  ({})",
            field(extension, "name"),
            field(extension, "location")
        )?;
        for (key, kind) in [
            ("tools", "tool "),
            ("commands", "command /"),
            ("flags", "flag --"),
            ("providers", "provider "),
        ] {
            for item in items(extension, key) {
                let state = if item["active"] == false {
                    ", off by default"
                } else {
                    ""
                };
                writeln!(
                    text,
                    "  {kind}{}{state}  ({})",
                    field(item, "name"),
                    field(item, "location")
                )?;
                field(item, "description")
                    .lines()
                    .take(1)
                    .try_for_each(|line| writeln!(text, "    {line}"))?;
                item.get("parameters")
                    .map_or(Ok(()), |schema| writeln!(text, "    {schema}"))?;
            }
        }
    }
    for (index, handler) in items(listing, "handlers").iter().enumerate() {
        let heading = if index == 0 {
            "\nHandlers, in running order:\n"
        } else {
            ""
        };
        let [event, extension, function, location] =
            ["event", "extension", "function", "location"].map(|key| field(handler, key));
        let tool = handler["tool"]
            .as_str()
            .map(|tool| format!(", for {tool}"))
            .unwrap_or_default();
        let changes = if handler["changes"] == true {
            ", changes it"
        } else {
            ""
        };
        writeln!(
            text,
            "{heading}  {event}: {extension}::{function}{tool}{changes}  ({location})"
        )?;
    }
    for (index, extension) in items(listing, "unlisted").iter().enumerate() {
        let heading = if index == 0 {
            "\nLinked but not listed, and so not in force:\n"
        } else {
            ""
        };
        writeln!(
            text,
            "{heading}  {}  ({})",
            field(extension, "name"),
            field(extension, "location")
        )?;
    }
    Ok(text.trim_end().into())
}

pub async fn call(
    launch: Launch,
    tool: &str,
    arguments: &str,
    mut stdout: File,
    signals: Signals,
) -> Result<ExitCode> {
    let arguments: Value =
        pi::json::parse(arguments).context("the arguments are not valid JSON")?;
    let console = Arc::new(Console::new(Mode::Print));
    let agent = launch
        .start(|builder| {
            builder
                .configure(|options| options.no_session = true)
                .frontend(console)
                .on_event(console::report)
        })
        .await?;
    let context = agent.context();
    let calling = async {
        let tools = context.tools();
        let names: Vec<_> = tools.iter().map(|tool| tool.item.name()).collect();
        ensure!(
            names.contains(&tool),
            "there is no tool `{tool}`: the tools are {}",
            names.join(", ")
        );
        // Naming a tool here turns it on, unless the command line rules it out.
        context.set_active_tools(context.active_tools().into_iter().chain([tool.into()]))?;
        let output = context.call_tool(tool, arguments).await?;
        if output.is_error {
            bail!(output.to_text());
        }
        console::print(&mut stdout, &output.to_text()).map(|()| ExitCode::SUCCESS)
    };
    let status = tokio::select! {
        status = calling => status,
        status = signals.received() => Ok(status),
    };
    agent.shutdown().await;
    status
}
