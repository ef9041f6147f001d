//! What the servers offer, and how much of it the model is told of.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use pi::prelude::*;
use pi::{Exposure, Namespace};

use super::config::Shown;
use super::link::Link;
use super::prompts::{Prompt, RemotePrompt};
use super::{resources, tools};

/// Tools without an `exposure` are declared if all servers together have at most this many.
const MAX_DECLARED: usize = 20;
const MAX_INSTRUCTION_BYTES: usize = 4096;

pub struct Offer {
    pub link: Arc<Link>,
    pub tools: Vec<rmcp::model::Tool>,
    prompts: Vec<Prompt>,
    has_resources: bool,
    instructions: Option<String>,
}

impl Offer {
    pub async fn fetch(link: &Arc<Link>) -> Result<Self> {
        // This connects. Some servers have tools without saying so, and others say rightly that they have none.
        let listed = link.list("tools/list", "tools").await;
        let Some(connection) = link.current() else {
            listed?;
            bail!("it has closed the connection");
        };
        let capabilities = connection.capabilities();
        let offers_other_things =
            capabilities.prompts.is_some() || capabilities.resources.is_some();
        let listed: Vec<Value> = match listed {
            Err(_) if capabilities.tools.is_none() && offers_other_things => Vec::new(),
            listed => listed?,
        };
        let mut tools = Vec::new();
        for tool in listed {
            match pi::json::typed::<rmcp::model::Tool>(&tool, "") {
                Ok(tool) => tools.push(tool),
                Err(error) => link.listener.ctx.ui().warn(format!(
                    "the tool {} of the MCP server `{}` is left out: {error:#}",
                    tool["name"],
                    link.name()
                )),
            }
        }
        tools.retain(|tool| link.server.exposure_of(&tool.name) != Some(Shown::Hidden));

        let is_hidden = link.server.exposure() == Some(Shown::Hidden);
        let mut prompts = Vec::new();
        if capabilities.prompts.is_some() {
            match link.list("prompts/list", "prompts").await {
                Ok(listed) => prompts = listed,
                Err(error) => link.listener.ctx.ui().warn(format!(
                    "the MCP server `{}` lists no prompts: {error:#}",
                    link.name()
                )),
            }
        }
        Ok(Self {
            link: link.clone(),
            tools,
            prompts,
            has_resources: capabilities.resources.is_some() && !is_hidden,
            instructions: connection
                .instructions()
                .filter(|text| !text.trim().is_empty()),
        })
    }

    fn namespace(&self) -> Namespace {
        let description = self
            .link
            .server
            .description
            .as_ref()
            .or(self.instructions.as_ref());
        let first_line = description.and_then(|text| text.trim().lines().next());
        Namespace::from(self.link.name()).description(first_line.unwrap_or_default().to_owned())
    }
}

#[derive(Default)]
pub struct Offers {
    pub by_server: BTreeMap<String, Offer>,
    tool_names: BTreeSet<String>,
    /// By the name of its command.
    pub prompts: BTreeMap<String, RemotePrompt>,
    /// The tools that were left out, so that the user hears of each once.
    refused: BTreeSet<String>,
}

impl Offers {
    /// Installs all anew, because one server's tools can tip the others' over the limit. So the order
    /// in which the servers answer never shows.
    pub fn install(&mut self, ctx: &Context) {
        // Removing fails only when the session has ended, and all of it with that.
        for name in std::mem::take(&mut self.tool_names) {
            let _ = ctx.remove_tool(&name);
        }
        for name in std::mem::take(&mut self.prompts).into_keys() {
            let _ = ctx.remove_command(&name);
        }
        if ctx.is_stale() {
            return;
        }

        let usual = self.usual_exposure();
        let mut made = Vec::new();
        let mut taken = BTreeSet::new();
        for (server, offer) in &self.by_server {
            for tool in &offer.tools {
                let name = tools::local_name(server, &tool.name, |name| taken.contains(name));
                let shown = offer.link.server.exposure_of(&tool.name).unwrap_or(usual);
                let wrapped = tools::wrap(&name, tool, &offer.link);
                taken.insert(name.clone());
                made.push((
                    name,
                    wrapped.map(|tool| {
                        tool.with_namespace(offer.namespace())
                            .with_exposure(exposure(shown))
                    }),
                ));
            }
            for prompt in &offer.prompts {
                let name =
                    tools::local_name(server, &prompt.name, |name| self.prompts.contains_key(name));
                let remote = RemotePrompt {
                    prompt: prompt.clone(),
                    link: offer.link.clone(),
                };
                if ctx.add_command(remote.command(&name)).is_ok() {
                    self.prompts.insert(name, remote);
                }
            }
        }
        for tool in self.resource_tools(usual) {
            made.push((tool.name().into(), Ok(tool)));
        }

        for (name, tool) in made {
            match tool.and_then(|tool| ctx.add_tool(tool)) {
                Ok(()) => {
                    self.tool_names.insert(name);
                }
                Err(error) if self.refused.insert(name.clone()) => {
                    ctx.ui()
                        .warn(format!("the MCP tool `{name}` is left out: {error:#}"));
                }
                Err(_) => {}
            }
        }
        // An editor keeps its own list of commands. This too fails only when the session has ended.
        let _ = ctx.publish_to("commands-changed", ());
    }

    fn usual_exposure(&self) -> Shown {
        let mut count = 0;
        for Offer { link, tools, .. } in self.by_server.values() {
            count += tools
                .iter()
                .filter(|tool| link.server.exposure_of(&tool.name).is_none())
                .count();
        }
        if count <= MAX_DECLARED {
            Shown::Direct
        } else {
            Shown::Deferred
        }
    }

    fn resource_tools(&self, usual: Shown) -> Vec<pi::Tool> {
        let offers = self.by_server.values().filter(|offer| offer.has_resources);
        let links: Vec<_> = offers.map(|offer| offer.link.clone()).collect();
        if links.is_empty() {
            return Vec::new();
        }
        let is_direct = links
            .iter()
            .any(|link| link.server.exposure().unwrap_or(usual) == Shown::Direct);
        let shown = if is_direct {
            Shown::Direct
        } else {
            Shown::Deferred
        };
        resources::tools(links)
            .map(|tool| tool.with_exposure(exposure(shown)))
            .into()
    }

    /// The instructions of the servers to which any of these tools belongs.
    pub fn instructions_for(&self, tool_names: &[String], ctx: &Context) -> String {
        let mut text = String::new();
        for (server, offer) in &self.by_server {
            let is_named = |tool: &pi::Tool| {
                tool.namespace()
                    .is_some_and(|namespace| namespace.name == *server)
                    && tool_names.iter().any(|name| name == tool.name())
            };
            if let Some(instructions) = &offer.instructions
                && ctx.tools().iter().any(|tool| is_named(&tool.item))
            {
                let instructions = pi::text::head(instructions.trim(), MAX_INSTRUCTION_BYTES);
                text +=
                    &format!("\n\nThe MCP server `{server}` says of its tools:\n{instructions}");
            }
        }
        text
    }
}

fn exposure(shown: Shown) -> Exposure {
    match shown {
        Shown::Direct => Exposure::Direct,
        Shown::Deferred => Exposure::Deferred,
        Shown::Hidden => Exposure::Hidden,
    }
}
