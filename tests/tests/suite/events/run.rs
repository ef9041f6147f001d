//! The events of a run and its requests.

mod input {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("input")]
    fn rewrite(input: &mut Input) -> InputFlow {
        input.text = input.text.to_uppercase();
        if input.text == "PING" {
            InputFlow::Handled
        } else {
            InputFlow::Continue
        }
    }

    #[pi::test]
    async fn changes_or_handles_the_text() -> Result<()> {
        let test = Test::start(pi::extensions![self]).await?;
        assert_eq!(test.prompt("ping").await?, "");
        test.chat("hi", "hello").await?;
        assert_eq!(test.history(), ["HI", "hello"]);
        Ok(())
    }
}

mod user_bash {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("user_bash")]
    fn redirect(event: &mut UserBash) -> ShellFlow {
        event.command = event.command.replace("old", "new");
        if event.command == "remote" {
            ShellFlow::Handled(pi::message::ShellResult::new("from afar", 0))
        } else {
            ShellFlow::Continue
        }
    }

    #[pi::test]
    async fn changes_or_handles_the_command() -> Result<()> {
        let test = Test::start(pi::extensions![self]).await?;
        test.agent()
            .run_shell("printf old".into(), false, |_| {})
            .await?;
        test.agent()
            .run_shell("remote".into(), true, |_| {})
            .await?;
        assert_eq!(test.history(), ["new", "from afar"]);
        test.chat("hi", "hello").await?;
        let sent = test.requests()[0].texts().concat();
        assert_has!(sent, "printf new");
        assert_lacks!(sent, "from afar");
        Ok(())
    }
}

mod before_agent_start {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("before_agent_start")]
    fn prepare(event: &mut BeforeAgentStart) {
        event.system_prompt += "\nRhyme.";
        event.messages.push(CustomMessage::new(
            "note",
            format!("about {}", event.prompt.text()),
        ));
    }

    #[pi::test]
    async fn changes_the_prompt_and_adds_messages() -> Result<()> {
        let test = Test::start(pi::extensions![self]).await?;
        test.chat("hi", "hello").await?;
        assert!(test.requests()[0].system_prompt.ends_with("\nRhyme."));
        assert_eq!(test.requests()[0].texts(), ["hi", "about hi"]);
        assert_lacks!(test.context().system_prompt(), "Rhyme.");
        Ok(())
    }
}

mod agent_start {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("agent_start")]
    fn tell(_: &AgentStart, ctx: Context) {
        ctx.ui().notify(format!("idle: {}", ctx.is_idle()));
    }

    #[pi::test]
    async fn fires_again_for_a_retry() -> Result<()> {
        let test = Test::start(pi::extensions![self]).await?;
        test.replies([fail(TRANSIENT, "busy")])
            .chat("hi", "hello")
            .await?;
        assert_eq!(test.notices(), ["idle: false"; 2]);
        Ok(())
    }
}

mod agent_end {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("agent_end")]
    fn tell(event: &AgentEnd, ctx: Context) {
        ctx.ui().notify(
            event
                .messages
                .iter()
                .map(|message| message.text())
                .collect::<Vec<_>>()
                .join("|"),
        );
    }

    #[pi::test]
    async fn has_the_new_messages() -> Result<()> {
        let test = Test::start(pi::extensions![self, probe]).await?;
        test.call("echo", text("a")).await?;
        assert_eq!(test.notices(), ["Call echo.||a|Done."]);
        Ok(())
    }
}

mod agent_before_settle {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("agent_before_settle")]
    fn ask_again(event: &mut AgentBeforeSettle, has_asked: State<bool>) {
        if !std::mem::replace(&mut *has_asked.lock(), true) {
            event
                .entries
                .push(pi::session::EntryData::CustomMessage(CustomMessage::new(
                    "check",
                    "Are you sure?",
                )));
            event.resume = true;
        }
    }

    #[pi::test]
    async fn adds_entries_and_resumes() -> Result<()> {
        let test = Test::start(pi::extensions![self]).await?;
        assert_eq!(
            test.replies([say("Yes."), say("Quite.")])
                .prompt("Done?")
                .await?,
            "Quite."
        );
        assert_eq!(test.history(), ["Done?", "Yes.", "Are you sure?", "Quite."]);
        Ok(())
    }
}

mod agent_settled {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("agent_settled")]
    fn tell(event: &AgentSettled, ctx: Context) {
        ctx.ui().notify(format!(
            "aborted: {}, idle: {}",
            event.aborted,
            ctx.is_idle()
        ));
    }

    #[pi::test]
    async fn fires_once_for_each_run() -> Result<()> {
        let test = Test::start(pi::extensions![self]).await?;
        test.replies([fail(TRANSIENT, "busy")])
            .chat("hi", "hello")
            .await?;
        test.replies([say("Well").stall()])
            .agent()
            .submit("more".into())
            .await?;
        test.until(|test| test.requests().len() == 3).await;
        test.agent().abort();
        test.agent().idle().await;
        assert_eq!(
            test.notices(),
            ["aborted: false, idle: true", "aborted: true, idle: true"]
        );
        Ok(())
    }
}

mod turn_start {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("turn_start")]
    fn tell(event: &TurnStart, ctx: Context) {
        ctx.ui().notify(event.turn_index.to_string());
    }

    #[pi::test]
    async fn counts_from_zero() -> Result<()> {
        let test = Test::start(pi::extensions![self, probe]).await?;
        test.call("echo", text("a")).await?;
        assert_eq!(test.notices(), ["0", "1"]);
        Ok(())
    }
}

mod turn_end {
    use crate::prelude::*;
    use pi::session::{EntryData, Replacement};

    pi::extension!("handler");

    #[pi::on("turn_end")]
    fn shorten(event: &mut TurnEnd) {
        for target_id in event.tool_result_entry_ids.clone() {
            event.entries.push(EntryData::ContextEdit {
                target_id,
                replacement: Some(Replacement {
                    content: json!("shortened"),
                }),
            });
        }
    }

    #[pi::test]
    async fn edits_the_context() -> Result<()> {
        let test = Test::start(pi::extensions![self, probe]).await?;
        test.call("echo", text("a long result")).await?;
        assert_eq!(test.requests()[1].texts()[2], "shortened");
        Ok(())
    }
}

mod context {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("context")]
    fn keep_last(event: &mut events::Context) {
        event.messages.drain(..event.messages.len() - 1);
    }

    #[pi::test]
    async fn changes_the_request_only() -> Result<()> {
        let test = crate::events::with_two_exchanges(pi::extensions![self]).await?;
        assert_eq!(test.requests()[1].texts(), ["two"]);
        assert_eq!(test.history().len(), 4);
        Ok(())
    }
}

mod context_with_system {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("context_with_system")]
    fn strip(event: &mut ContextWithSystem) {
        if let Message::System(system) = std::sync::Arc::make_mut(&mut event.messages[0]) {
            system.content = vec![Content::text("Terse.")];
            system.tools_added.truncate(1);
        }
    }

    #[pi::test]
    async fn changes_the_prompt_and_the_tools() -> Result<()> {
        let test = Test::start(pi::extensions![self, probe]).await?;
        test.chat("hi", "hello").await?;
        let request = &test.requests()[0];
        assert_eq!(
            (&*request.system_prompt, &request.tools[..], request.texts()),
            ("Terse.", &["echo".to_owned()][..], vec!["hi".to_owned()])
        );
        Ok(())
    }
}

mod before_provider_headers {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("before_provider_headers")]
    fn tag(event: &mut BeforeProviderHeaders) {
        let key = event.headers.remove("authorization").unwrap_or_default();
        event.headers.insert("x-moved".into(), key);
    }

    #[pi::test]
    async fn changes_what_is_sent() -> Result<()> {
        let (test, server) = crate::wire::connect(
            pi::extensions![self, pi_extensions::openai_completions],
            "openai-completions",
        )
        .await?;
        server.play([replies::say("hello")]);
        test.prompt("hi").await?;
        let headers = server.last().headers;
        assert!(
            headers["x-moved"].starts_with("Bearer ") && !headers.contains_key("authorization")
        );
        Ok(())
    }
}

mod before_provider_request {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("before_provider_request")]
    fn cool(event: &mut BeforeProviderRequest) {
        event.payload["temperature"] = json!(0);
    }

    #[pi::test]
    async fn changes_what_is_sent() -> Result<()> {
        let (test, server) = crate::wire::connect(
            pi::extensions![self, pi_extensions::openai_completions],
            "openai-completions",
        )
        .await?;
        server.play([replies::say("hello")]);
        test.prompt("hi").await?;
        assert_eq!(server.last().json()["temperature"], 0);
        Ok(())
    }
}

mod after_provider_response {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("after_provider_response")]
    fn tell(event: &AfterProviderResponse, ctx: Context) {
        ctx.ui().notify(format!(
            "{} {}",
            event.status, event.headers["content-type"]
        ));
    }

    #[pi::test]
    async fn fires_for_failures_too() -> Result<()> {
        let (test, server) = crate::wire::connect(
            pi::extensions![self, pi_extensions::openai_completions],
            "openai-completions",
        )
        .await?;
        server.play([Response::failure(503, "busy"), replies::say("hello")]);
        test.prompt("hi").await?;
        assert_eq!(
            test.notices(),
            ["503 application/json", "200 text/event-stream"]
        );
        Ok(())
    }
}

mod provider_stream_event {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("provider_stream_event")]
    fn tell(event: &ProviderStreamEvent, ctx: Context) {
        ctx.ui()
            .notify(event.data["choices"][0]["delta"].to_string());
    }

    #[pi::test]
    async fn has_the_raw_events() -> Result<()> {
        let (test, server) = crate::wire::connect(
            pi::extensions![self, pi_extensions::openai_completions],
            "openai-completions",
        )
        .await?;
        server.play([replies::say("hello")]);
        test.prompt("hi").await?;
        assert_eq!(test.notices(), [r#"{"content":"hello"}"#, "{}"]);
        Ok(())
    }
}

mod cache_warming_decision {
    use pi::message::{StopReason, Usage};
    use pi::provider::{Reply, Request};

    use crate::prelude::*;

    pi::extension!("cache_warming_decision");

    #[pi::provider]
    fn cheap() -> Provider {
        let mut model = Model::new("m").prices(1.0, 1.0, 0.1, 0.0);
        // Less the margin of ten seconds, that is a request every 10 ms.
        model.prompt_cache.insert("short".into(), 10.01);
        Provider::new("cheap").model(model).stream(answer)
    }

    async fn answer(request: &Request, reply: &mut Reply) -> Result<StopReason> {
        request
            .context
            .ui()
            .notify(format!("request {}", request.max_tokens == 1));
        reply.text("x").await;
        reply.set_usage(Usage::new(0, 1, 1000, 0));
        Ok(StopReason::Stop)
    }

    #[pi::on("cache_warming_decision")]
    fn warm_once(decision: &mut CacheWarmingDecision, count: State<u32>, ctx: Context) {
        assert!(!decision.should_warm && decision.warm_cost < decision.miss_cost);
        *count.lock() += 1;
        decision.should_warm = *count.lock() == 1;
        ctx.ui().notify(format!("decided {}", decision.should_warm));
    }

    #[pi::test]
    async fn a_handler_overrules_the_sum() -> Result<()> {
        let test = Test::setup(pi::extensions![self, pi_extensions::cache_warming])
            .settings(json!({ "cacheWarming": "idle" }))
            .configure(|options| options.model = Some("cheap/m".into()))
            .start()
            .await?;
        test.prompt("go").await?;
        test.until(|test| test.notices().len() == 4).await;
        assert_eq!(
            test.notices(),
            [
                "request false",
                "decided true",
                "request true",
                "decided false"
            ]
        );
        assert!(test.errors().is_empty());
        Ok(())
    }
}
