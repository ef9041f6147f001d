//! The events of messages and tool calls.

mod message_start {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("message_start")]
    fn tell(event: &MessageStart, ctx: Context) {
        ctx.ui().notify(format!(
            "{} {}",
            json!(event.message)["role"],
            event.message.text()
        ));
    }

    #[pi::test]
    async fn has_an_empty_reply() -> Result<()> {
        let test = Test::start(pi::extensions![self]).await?;
        test.chat("hi", "hello").await?;
        assert_eq!(test.notices(), ["\"user\" hi", "\"assistant\" "]);
        Ok(())
    }
}

mod message_update {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("message_update")]
    fn tell(event: &MessageUpdate, ctx: Context) {
        ctx.ui().notify(format!(
            "{} {}",
            json!(event.delta)["type"],
            event.message.text()
        ));
    }

    #[pi::test]
    async fn has_the_reply_so_far() -> Result<()> {
        let test = Test::start(pi::extensions![self]).await?;
        test.chat("hi", "hello").await?;
        assert_eq!(
            test.notices(),
            [
                "\"text_start\" ",
                "\"text_delta\" hello",
                "\"text_end\" hello"
            ]
        );
        Ok(())
    }
}

mod message_end {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("message_end")]
    fn redact(event: &mut MessageEnd) {
        if let Some(content) = event.message_mut().content_mut() {
            *content = vec![Content::text("redacted")];
        }
    }

    #[pi::test]
    async fn changes_what_is_saved() -> Result<()> {
        let test = Test::start(pi::extensions![self]).await?;
        test.chat("my secret", "hello").await?;
        assert_eq!(test.requests()[0].texts(), ["redacted"]);
        assert_lacks!(
            std::fs::read_to_string(test.context().session()?.file().unwrap())?,
            "my secret"
        );
        Ok(())
    }
}

mod tool_execution_start {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("tool_execution_start")]
    fn tell(event: &ToolExecutionStart, ctx: Context) {
        ctx.ui().notify(format!(
            "{} {:?}",
            event.tool_call_id, event.parent_tool_call_id
        ));
    }

    #[pi::test]
    async fn names_the_parent_call() -> Result<()> {
        let test = Test::start(pi::extensions![self, probe]).await?;
        test.call("relay", json!({ "tool": "echo", "arguments": text("a") }))
            .await?;
        assert_eq!(
            test.notices(),
            ["call_1_0 None", "call_1_0/1 Some(\"call_1_0\")"]
        );
        Ok(())
    }
}

mod tool_call {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("tool_call")]
    fn judge(call: &mut ToolCall) -> Verdict {
        if call.input["text"] == "stop" {
            return Verdict::Block {
                reason: "enough".into(),
                terminate: true,
            };
        }
        call.input["text"] = json!("changed");
        Verdict::Allow
    }

    #[pi::test]
    async fn changes_blocks_or_ends_the_run() -> Result<()> {
        let test = Test::start(pi::extensions![self, probe]).await?;
        assert_eq!(test.call("echo", text("a")).await?.to_text(), "changed");
        assert_eq!(
            test.call("echo", text("stop")).await?,
            ToolOutput::error("enough")
        );
        assert_eq!(test.requests().len(), 3);
        Ok(())
    }
}

mod tool_execution_update {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("tool_execution_update")]
    fn tell(event: &ToolExecutionUpdate, ctx: Context) -> Result<()> {
        ctx.ui().notify(event.partial_result.to_text());
        ctx.abort()
    }

    #[pi::test]
    async fn has_the_progress() -> Result<()> {
        let test = Test::start(pi::extensions![self, probe]).await?;
        assert_has!(error_of(test.call("hang", json!({})).await), "aborted");
        assert_eq!(test.notices(), ["hanging"]);
        Ok(())
    }
}

mod tool_result {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("tool_result")]
    fn replace(result: &mut ToolResult) {
        result.set_text(format!("<{}>", result.text()));
        result.is_error = true;
    }

    #[pi::test]
    async fn changes_what_the_model_reads() -> Result<()> {
        let test = Test::start(pi::extensions![self, probe]).await?;
        assert_eq!(
            test.call("echo", text("a")).await?,
            ToolOutput::error("<a>")
        );
        assert_eq!(test.requests()[1].texts()[2], "<a>");
        Ok(())
    }
}

mod tool_execution_end {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("tool_execution_end")]
    fn tell(event: &ToolExecutionEnd, ctx: Context) {
        ctx.ui().notify(format!(
            "failed: {}, ran: {}",
            event.result.is_error,
            event.duration.is_some()
        ));
    }

    #[pi::test]
    async fn fires_for_refused_calls_too() -> Result<()> {
        let test = Test::start(pi::extensions![self, probe]).await?;
        test.call("echo", text("a")).await?;
        test.call("echo", json!({})).await?;
        assert_eq!(
            test.notices(),
            ["failed: false, ran: true", "failed: true, ran: false"]
        );
        Ok(())
    }
}
