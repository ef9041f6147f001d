//! The two tools with which the model reads the resources of all servers.

use std::sync::Arc;

use pi::Tool;
use pi::prelude::*;

use super::content;
use super::link::Link;

#[pi::params]
struct Listing {
    /// Without it, all are listed.
    server: Option<String>,
}

#[pi::params]
struct Reading {
    server: String,
    uri: String,
}

/// `links` lead to the servers that have resources.
pub fn tools(links: Vec<Arc<Link>>) -> [Tool; 2] {
    let for_listing = links.clone();
    let list = move |listing, _| list(listing, for_listing.clone());
    let read = move |reading, ctx| read(reading, links.clone(), ctx);
    [
        Tool::new(
            "list_mcp_resources",
            "List the resources of MCP servers, and their URI templates.",
            list,
        )
        .read_only(),
        Tool::new(
            "read_mcp_resource",
            "Read a resource of an MCP server.",
            read,
        )
        .read_only(),
    ]
}

fn find(name: &str, links: &[Arc<Link>]) -> Result<Arc<Link>> {
    let names: Vec<_> = links.iter().map(|link| link.name()).collect();
    let link = links.iter().find(|link| link.name() == name);
    link.cloned()
        .with_context(|| format!("the servers with resources are {}", names.join(", ")))
}

async fn list(listing: Listing, mut links: Vec<Arc<Link>>) -> Result<ToolOutput> {
    if let Some(name) = &listing.server {
        links = vec![find(name, &links)?];
    }
    let mut text = String::new();
    for link in links {
        text += &format!("{}:\n", link.name());
        let mut listed: Vec<Value> = match link.list("resources/list", "resources").await {
            Ok(listed) => listed,
            Err(error) => {
                text += &format!("{error:#}\n");
                continue;
            }
        };
        // Many servers have no such method.
        listed.extend(
            link.list("resources/templates/list", "resourceTemplates")
                .await
                .unwrap_or_default(),
        );
        for resource in listed {
            let fields =
                ["uri", "uriTemplate", "name", "description"].map(|key| resource[key].as_str());
            text += &format!(
                "- {}\n",
                fields.into_iter().flatten().collect::<Vec<_>>().join(" | ")
            );
        }
    }
    Ok(ToolOutput::text(text))
}

async fn read(reading: Reading, links: Vec<Arc<Link>>, ctx: ToolContext) -> Result<ToolOutput> {
    let link = find(&reading.server, &links)?;
    let result = link
        .request("resources/read", json!({ "uri": reading.uri }), Some(&ctx))
        .await?;
    Ok(content::tool_output(
        json!({ "content": result["contents"] }),
    ))
}
