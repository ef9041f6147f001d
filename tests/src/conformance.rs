//! An MCP server with the tools that the conformance suite calls, and one with a typed result.

mod tools {
    use std::time::Duration;

    use pi::prelude::*;

    pi::extension!("conformance");

    fn picture() -> Result<Content> {
        Content::image(&pi_tests::pictures::dot())
    }

    /// Return text.
    #[pi::tool]
    fn test_simple_text(_: ()) -> &'static str {
        "Some text."
    }

    /// Return an image.
    #[pi::tool]
    fn test_image_content(_: ()) -> Result<ToolOutput> {
        let mut output = ToolOutput::default();
        output.content.push(picture()?);
        Ok(output)
    }

    /// Fail.
    #[pi::tool]
    fn test_error_handling(_: ()) -> Result<()> {
        bail!("it always fails")
    }

    /// Report progress.
    #[pi::tool]
    async fn test_tool_with_progress(_: (), ctx: ToolContext) {
        // Progress that has not been sent yet is replaced, so there are more steps than the suite needs.
        for percent in (0..=100).step_by(10) {
            ctx.update(ToolOutput::text(format!("{percent}%")));
            pi::tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    #[pi::params]
    struct Question {
        message: String,
    }

    /// Ask the user.
    #[pi::tool]
    async fn test_elicitation(question: Question, ctx: Context) -> String {
        format!("{:?}", ctx.ui().input(question.message, "").await)
    }

    #[pi::output]
    struct Count {
        bytes: usize,
    }

    /// Count the bytes of a message.
    #[pi::tool(read_only)]
    fn count(question: Question) -> Count {
        Count {
            bytes: question.message.len(),
        }
    }

    #[pi::on("session_start")]
    fn add_tool_with_definitions(_: &SessionStart, ctx: Context) -> Result<()> {
        let schema = json!({
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "type": "object",
            "$defs": { "address": { "type": "object" } },
            "properties": { "address": { "$ref": "#/$defs/address" } },
            "additionalProperties": false,
        });
        let run = |_, _| async { Ok(ToolOutput::text("Done.")) };
        ctx.add_tool(pi::Tool::with_schema(
            "json_schema_2020_12_tool",
            "Take an address.",
            schema,
            run,
        ))
    }
}

pi_cli::main! {
    name: "test-conformance",
    extensions: [tools],
}
