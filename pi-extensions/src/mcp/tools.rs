//! A server's tools as ours.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::Duration;

use pi::prelude::*;
use pi::serde_json::Map;
use pi::{Annotations, Tool};
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CancelledNotificationParam, ClientRequest, RequestId,
};
use rmcp::service::PeerRequestOptions;
use rmcp::{Peer, RoleClient};

use super::config::Server;

/// Providers refuse a tool with a longer name.
const MAX_NAME_BYTES: usize = 64;
const SCHEMA_TYPES: [&str; 7] = [
    "array", "boolean", "integer", "null", "number", "object", "string",
];
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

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

    /// Installs `tools` in place of the earlier ones, and returns how many could be added.
    pub fn replace(
        &mut self,
        server_name: &str,
        server: &Server,
        tools: Vec<rmcp::model::Tool>,
        peer: &Peer<RoleClient>,
    ) -> usize {
        // Dropping the old value removes its tools.
        *self = Self::new(self.ctx);
        let server = Arc::new(server.clone());
        for tool in tools {
            if server.hides(&tool.name) {
                continue;
            }
            let name = self.name(server_name, &tool.name);
            let label = format!("{server_name} {}", tool.name);
            let wrapped = wrap(&name, tool, server.clone(), peer.clone());
            match wrapped.and_then(|tool| {
                self.ctx
                    .add_tool(tool.label(label).with_namespace(server_name))
            }) {
                Ok(()) => self.names.push(name),
                Err(error) => {
                    let warning = format!("the MCP tool `{name}` is left out: {error:#}");
                    self.ctx.ui().warn(warning);
                }
            }
        }
        self.names.len()
    }

    /// `mcp__SERVER__TOOL`, with a hash in place of its end if that is too long or taken.
    fn name(&self, server: &str, tool: &str) -> String {
        let name =
            format!("mcp__{server}__{tool}").replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if name.len() <= MAX_NAME_BYTES && !self.names.contains(&name) {
            return name;
        }
        let hash = fnv::FnvBuildHasher::default().hash_one(tool) as u32;
        let suffix = format!("_{hash:08x}");
        let stem = pi::text::head(&name, MAX_NAME_BYTES - suffix.len());
        format!("{stem}{suffix}")
    }
}

impl Drop for Installed<'_> {
    fn drop(&mut self) {
        // It fails only when the session has ended, and the tools with it.
        for name in &self.names {
            let _ = self.ctx.remove_tool(name);
        }
    }
}

/// A tool called `name` that passes its calls on to the server.
fn wrap(
    name: &str,
    tool: rmcp::model::Tool,
    server: Arc<Server>,
    peer: Peer<RoleClient>,
) -> Result<Tool> {
    let schema = schema(&tool.input_schema)?;
    let description = tool.description.unwrap_or_default();
    let remote_name = tool.name.to_string();
    let run = move |arguments, _| {
        let server = server.clone();
        let calling = call(
            peer.clone(),
            remote_name.clone(),
            arguments,
            server.timeout(),
        );
        async move { calling.await.map_err(|error| server.hide_url(&error)) }
    };
    let mut wrapped = Tool::with_schema(name, description, schema, run);
    if let Some(hints) = tool.annotations {
        let annotations = Annotations::default()
            .read_only(hints.read_only_hint)
            .destructive(hints.destructive_hint)
            .idempotent(hints.idempotent_hint)
            .open_world(hints.open_world_hint);
        wrapped = wrapped.with_annotations(annotations);
    }
    if let Some(schema) = tool.output_schema {
        wrapped = wrapped.with_output_schema(Arc::unwrap_or_clone(schema).into());
    }
    Ok(wrapped)
}

/// A provider refuses the whole request over one schema that it does not like.
fn schema(given: &Map<String, Value>) -> Result<Value> {
    let mut given = given.clone();
    given.retain(|keyword, value| keyword != "$schema" && !value.is_null());
    let mut schema = json!({ "type": "object", "properties": {} });
    pi::json::merge(&mut schema, &given.into());
    check_and_complete(&mut schema)?;
    Ok(schema)
}

fn check_and_complete(schema: &mut Value) -> Result<()> {
    let types = match schema.get("type") {
        Some(Value::Array(types)) => types.as_slice(),
        Some(single) => std::slice::from_ref(single),
        None => &[],
    };
    for name in types {
        let is_known = SCHEMA_TYPES.iter().any(|known| name == known);
        ensure!(is_known, "its schema has an unknown type");
    }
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
    for child in pi::schema::children_mut(schema) {
        check_and_complete(child)?;
    }
    Ok(())
}

/// Tells the server when an abort has dropped a call.
struct Pending {
    peer: Peer<RoleClient>,
    /// `None` once the call has its answer.
    request_id: Option<RequestId>,
}

impl Drop for Pending {
    fn drop(&mut self) {
        if let Some(id) = self.request_id.take() {
            let peer = self.peer.clone();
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
    idle_timeout: Duration,
) -> Result<ToolOutput> {
    let params =
        CallToolRequestParams::new(name).with_arguments(pi::serde_json::from_value(arguments)?);
    let options = PeerRequestOptions::with_timeout(idle_timeout).reset_timeout_on_progress();
    let request = ClientRequest::CallToolRequest(CallToolRequest::new(params));
    let request = peer.send_cancellable_request(request, options).await?;
    let mut pending = Pending {
        peer,
        request_id: Some(request.id.clone()),
    };
    let response = request.await_response().await;
    pending.request_id = None;

    let mut result = json!(response?);
    let mut output = ToolOutput::default();
    if let Some(parts) = result["content"].as_array() {
        output.content = parts.iter().map(part).collect();
    }
    output.is_error = result["isError"] == true;
    output.details = result["structuredContent"].take();
    if output.content.is_empty() {
        let text = match &output.details {
            Value::Null => "[No output.]".into(),
            details => details.to_string(),
        };
        output.content.push(Content::text(text));
    }
    Ok(output)
}

fn part(part: &Value) -> Content {
    let resource = &part["resource"];
    if let Some(text) = part["text"].as_str().or(resource["text"].as_str()) {
        return Content::text(text);
    }
    if let Some(data) = part["data"].as_str()
        && let Some(mime_type) = part["mimeType"].as_str()
        && IMAGE_TYPES.contains(&mime_type)
    {
        return Content::Image {
            data: data.into(),
            mime_type: mime_type.into(),
        };
    }
    // The model cannot take any other content, so it is only told what there was.
    let kind = part["type"].as_str().unwrap_or("content");
    let labels = [&part["uri"], &resource["uri"], &part["mimeType"]];
    let label = labels.into_iter().find_map(Value::as_str);
    Content::text(format!("[{kind}: {}]", label.unwrap_or_default()))
}
