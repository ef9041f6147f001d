//! What is served, in MCP's terms.

use std::sync::Arc;

use pi::message::{Content, ToolUse};
use pi::{Agent, Tool, ToolOutput};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, GetPromptRequestParams,
    GetPromptResponse, GetPromptResult, Implementation, ListPromptsResult, ListToolsResult,
    PaginatedRequestParams, Prompt, PromptArgument, PromptMessage, Role, ServerCapabilities,
    ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};

use super::calls::{self, Calls, Outcome};
use crate::Distribution;

/// A template's one argument, which is the text that would follow its name.
const ARGUMENTS: &str = "arguments";

#[derive(Clone)]
pub struct Server {
    pub agent: Agent,
    pub calls: Arc<Calls>,
    pub distribution: Distribution,
}

impl Server {
    /// The client decides what to defer. `extend` serves only this agent's own model.
    fn tools(&self) -> Vec<Arc<Tool>> {
        let ctx = self.agent.context();
        let active = ctx.active_tools();
        let mut tools = Vec::new();
        for tool in ctx.tools() {
            let is_our_own = tool.extension.location().module.starts_with("pi_cli::");
            if !is_our_own
                && !tool.item.is_loader()
                && active.iter().any(|name| name == tool.item.name())
            {
                tools.push(tool.item);
            }
        }
        tools.extend(ctx.deferred_tools());
        tools
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_tools()
            .enable_prompts()
            .build();
        let mut info = ServerConfig::new(capabilities);
        info.server_info = Implementation::new(self.distribution.name, self.distribution.version);
        info
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(
            self.tools().iter().map(|tool| describe(tool)).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = self
            .tools()
            .into_iter()
            .find(|tool| tool.name() == request.name)
        else {
            return Err(ErrorData::invalid_params(
                format!(
                    "there is no tool `{}`",
                    pi::text::excerpt(&request.name, 80)
                ),
                None,
            ));
        };
        let call = match &request.request_state {
            Some(state) => self
                .calls
                .resume(state, request.input_responses.unwrap_or_default())?,
            None => {
                let used = ToolUse::new(
                    calls::random_id(),
                    tool.name(),
                    request.arguments.unwrap_or_default().into(),
                );
                self.calls.start(used, &self.agent, &context)
            }
        };
        match self.calls.drive(call, &context).await {
            Outcome::Done(output) => Ok(result_of(output, &tool).into()),
            Outcome::NeedsInput(needed) => Ok(needed.into()),
        }
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        let mut prompts = Vec::new();
        for template in &self.agent.context().resources().templates {
            let argument =
                PromptArgument::new(ARGUMENTS).with_description("The text that fills the template");
            prompts.push(Prompt::new(
                &template.name,
                Some(&template.description),
                Some(vec![argument]),
            ));
        }
        Ok(ListPromptsResult::with_all_items(prompts))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        let ctx = self.agent.context();
        let resources = ctx.resources();
        let Some(template) = resources
            .templates
            .iter()
            .find(|template| template.name == request.name)
        else {
            return Err(ErrorData::invalid_params(
                format!(
                    "there is no prompt `{}`",
                    pi::text::excerpt(&request.name, 80)
                ),
                None,
            ));
        };
        let arguments = request.arguments.unwrap_or_default();
        let text = template.expand(
            arguments
                .get(ARGUMENTS)
                .and_then(Value::as_str)
                .unwrap_or_default(),
        );
        Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)]).into())
    }
}

fn describe(tool: &Tool) -> rmcp::model::Tool {
    let object = |schema: &Value| Arc::new(schema.as_object().cloned().unwrap_or_default());
    let mut described = rmcp::model::Tool::new(
        tool.name().to_owned(),
        tool.description().to_owned(),
        object(tool.schema()),
    );
    if tool.display_name() != tool.name() {
        described.title = Some(tool.display_name().into());
    }
    described.output_schema = tool.output_schema().map(|schema| object(&schema));
    described.annotations = serde_json::from_value(json!(tool.annotations())).ok();
    described
}

fn result_of(output: ToolOutput, tool: &Tool) -> CallToolResult {
    let block = |part: &Content| match part {
        Content::Text { text } => ContentBlock::text(text.to_string()),
        Content::Image { data, mime_type } => {
            ContentBlock::image(data.to_string(), mime_type.to_string())
        }
    };
    let content = output.content.iter().map(block).collect();
    if output.is_error {
        return CallToolResult::error(content);
    }
    let mut result = CallToolResult::success(content);
    if tool.output_schema().is_some() {
        result.structured_content = Some(output.details);
    }
    result
}
