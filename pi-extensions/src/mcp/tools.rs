//! A server's tools as ours.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::Duration;

use pi::Tool;
use pi::prelude::*;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CancelledNotificationParam, ClientRequest, RequestId,
};
use rmcp::service::PeerRequestOptions;
use rmcp::{Peer, RoleClient};

use super::config::Server;

/// The tools that one server has added. They go when this is dropped.
pub struct Installed<'a> {
    ctx: &'a Context,
    names: Vec<String>,
}

impl<'a> Installed<'a> {
    pub fn new(ctx: &'a Context) -> Self {
        Self {
            ctx,
            names: Vec::new(),
        }
    }

    /// Says how many could be added.
    pub fn replace(
        &mut self,
        server_name: &str,
        server: &Server,
        tools: Vec<rmcp::model::Tool>,
        peer: &Peer<RoleClient>,
    ) -> usize {
        *self = Self::new(self.ctx);
        let shared = Arc::new(server.clone());
        for tool in tools.into_iter().filter(|tool| !server.hides(&tool.name)) {
            let (name, own_name) = (self.name(server_name, &tool.name), tool.name.to_string());
            let (peer, server) = (peer.clone(), shared.clone());
            let (label, description) = (
                format!("{server_name} {own_name}"),
                tool.description.unwrap_or_default(),
            );
            let added = schema(&tool.input_schema).and_then(|schema| {
                let run = move |arguments, _| {
                    let (calling, server) = (
                        call(peer.clone(), own_name.clone(), arguments, server.timeout()),
                        server.clone(),
                    );
                    async move { calling.await.map_err(|error| server.hide_url(&error)) }
                };
                self.ctx
                    .add_tool(Tool::with_schema(&name, description, schema, run).label(label))
            });
            match added {
                Ok(()) => self.names.push(name),
                Err(error) => self
                    .ctx
                    .ui()
                    .warn(format!("the MCP tool `{name}` is left out: {error:#}")),
            }
        }
        self.names.len()
    }

    /// `mcp__SERVER__TOOL`, with a hash in place of its end if that is too long or taken.
    fn name(&self, server: &str, tool: &str) -> String {
        let name =
            format!("mcp__{server}__{tool}").replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if name.len() <= 64 && !self.names.contains(&name) {
            return name;
        }
        format!(
            "{}_{:08x}",
            pi::text::head(&name, 55),
            fnv::FnvBuildHasher::default().hash_one(tool) as u32
        )
    }
}

impl Drop for Installed<'_> {
    fn drop(&mut self) {
        // It fails only when the session has ended, and the tools with it.
        self.names
            .iter()
            .for_each(|name| drop(self.ctx.remove_tool(name)));
    }
}

/// A provider refuses the whole request over one schema that it does not like.
fn schema(given: &pi::serde_json::Map<String, Value>) -> Result<Value> {
    fn check(schema: &mut Value) -> Result<()> {
        const TYPES: [&str; 7] = [
            "array", "boolean", "integer", "null", "number", "object", "string",
        ];
        let types = schema.get("type").map(|named| {
            named
                .as_array()
                .map_or(std::slice::from_ref(named), Vec::as_slice)
        });
        ensure!(
            types
                .into_iter()
                .flatten()
                .all(|name| TYPES.iter().any(|known| name == known)),
            "its schema has an unknown type"
        );
        ensure!(
            schema.get("required").is_none_or(Value::is_array),
            "`required` in its schema is no list"
        );
        ensure!(
            schema.get("properties").is_none_or(Value::is_object),
            "`properties` in its schema is no object"
        );
        if schema["type"] == "array" && schema.get("items").is_none() {
            schema["items"] = json!({});
        }
        pi::schema::children_mut(schema).try_for_each(check)
    }
    let mut schema = json!({ "type": "object", "properties": {} });
    pi::json::merge(
        &mut schema,
        &given
            .clone()
            .into_iter()
            .filter(|(keyword, value)| keyword != "$schema" && !value.is_null())
            .collect(),
    );
    check(&mut schema).map(|()| schema)
}

/// Tells the server when an abort has dropped a call.
struct Pending(Option<(Peer<RoleClient>, RequestId)>);

impl Drop for Pending {
    fn drop(&mut self) {
        if let Some((peer, id)) = self.0.take() {
            pi::tokio::spawn(async move {
                peer.notify_cancelled(CancelledNotificationParam::new(Some(id), None))
                    .await
            });
        }
    }
}

async fn call(
    peer: Peer<RoleClient>,
    name: String,
    arguments: Value,
    patience: Duration,
) -> Result<ToolOutput> {
    let params =
        CallToolRequestParams::new(name).with_arguments(pi::serde_json::from_value(arguments)?);
    let options = PeerRequestOptions::with_timeout(patience).reset_timeout_on_progress();
    let request = peer
        .send_cancellable_request(
            ClientRequest::CallToolRequest(CallToolRequest::new(params)),
            options,
        )
        .await?;
    let mut pending = Pending(Some((peer, request.id.clone())));
    let response = request.await_response().await;
    pending.0 = None;

    let mut result = json!(response?);
    let mut output = ToolOutput::new(result["content"].as_array().into_iter().flatten().map(part));
    (output.is_error, output.details) = (
        result["isError"] == true,
        result["structuredContent"].take(),
    );
    if output.content.is_empty() {
        output
            .content
            .push(Content::text(if output.details.is_null() {
                "[No output.]".into()
            } else {
                output.details.to_string()
            }));
    }
    Ok(output)
}

fn part(part: &Value) -> Content {
    let is_readable = ["image/png", "image/jpeg", "image/gif", "image/webp"]
        .iter()
        .any(|kind| part["mimeType"] == *kind);
    match (
        part["text"].as_str().or(part["resource"]["text"].as_str()),
        part["data"].as_str(),
        part["mimeType"].as_str(),
    ) {
        (Some(text), ..) => Content::text(text),
        (_, Some(data), Some(kind)) if is_readable => Content::Image {
            data: data.into(),
            mime_type: kind.into(),
        },
        _ => {
            let place = part["uri"]
                .as_str()
                .or(part["resource"]["uri"].as_str())
                .or(part["mimeType"].as_str());
            Content::text(format!(
                "[{}: {}]",
                part["type"].as_str().unwrap_or("content"),
                place.unwrap_or_default()
            ))
        }
    }
}
