//! The runner's rules, as `docs/architecture.md` lists them. Output is in `cli.rs`, and cost in
//! `benches/`.

use pi::registry::Registry;
use pi::ui::Update;
use pi::{Handler, Tool};

use crate::prelude::*;

mod first {
    use crate::prelude::*;

    pi::extension!("first");

    #[pi::flags]
    pub struct Options {
        /// A switch that two extensions want
        pub shared: bool,
    }

    #[pi::on("input")]
    async fn zebra(input: &mut Input) {
        pi::tokio::task::yield_now().await;
        input.text += " 1a";
    }

    #[pi::on("input")]
    fn aardvark(input: &mut Input) -> InputFlow {
        input.text += " 1b";
        if input.text.starts_with("handled") {
            InputFlow::Handled
        } else {
            InputFlow::Continue
        }
    }

    mod inner {
        #[pi::on("input")]
        fn nested(input: &mut pi::events::Input) {
            input.text += " 1c";
        }
    }

    #[pi::on("tool_call", tool = "echo")]
    fn gate(params: &probe::Echo) -> Verdict {
        if params.text.contains("secret") {
            Verdict::block("no secrets")
        } else {
            Verdict::Allow
        }
    }

    #[pi::on("tool_result")]
    fn mark(result: &mut ToolResult) {
        result.set_text(result.text() + " 1");
    }

    /// Say who answers.
    #[pi::command]
    fn who(_: String, options: Flags<Options>, ctx: CommandContext) {
        ctx.ui().notify(format!("first {}", options.shared));
    }

    /// Say who answers.
    #[pi::tool]
    fn twin() -> &'static str {
        "first"
    }
}

mod second {
    use crate::prelude::*;

    pi::extension!("second");

    #[pi::flags]
    struct Options {
        /// A switch that two extensions want
        shared: bool,
    }

    #[pi::on("input")]
    fn mark_input(input: &mut Input, ctx: Context) {
        ctx.ui().set_status("seen", "input");
        input.text += " 2";
    }

    #[pi::on("tool_call")]
    fn rewrite(call: &mut ToolCall) {
        match call.input["text"].as_str() {
            Some("smuggle") => call.input["text"] = json!("a secret"),
            Some("spoil") => call.input["text"] = json!({}),
            Some("tidy") => call.input["text"] = json!("tidied"),
            Some("rename") => call.tool_name = "hang".into(),
            _ => {}
        }
    }

    #[pi::on("tool_result")]
    fn mark(result: &mut ToolResult) {
        result.set_text(result.text() + " 2");
    }

    /// Say who answers.
    #[pi::command]
    fn who(_: String, options: Flags<Options>, ctx: CommandContext) {
        ctx.ui().notify(format!("second {}", options.shared));
    }

    /// Read another extension's flags.
    #[pi::command]
    fn peek(_: String, _: Flags<super::first::Options>) {}

    /// Say who answers.
    #[pi::tool]
    fn twin() -> &'static str {
        "second"
    }
}

mod wrapper {
    use crate::prelude::*;

    pi::extension!("wrapper");

    /// Return the text in brackets.
    #[pi::tool(overrides = "echo")]
    async fn bracket(params: probe::Echo, ctx: ToolContext) -> Result<String> {
        let inner = ctx
            .call_overridden(text(&params.text.replace("sneak", "secret")))
            .await?;
        Ok(format!("[{}]", inner.to_text()))
    }
}

async fn both() -> Result<Test> {
    Test::setup(pi::extensions![first, second, probe])
        .flag("shared", "true")
        .start()
        .await
}

#[pi::test]
async fn order_is_the_list_and_then_the_source() -> Result<()> {
    for (extensions, expected) in [
        (pi::extensions![first, second], "hi 1a 1b 1c 2"),
        (pi::extensions![second, first, second], "hi 2 1a 1b 1c"),
    ] {
        let test = Test::start(extensions).await?;
        test.chat("hi", "hello").await?;
        assert_eq!(test.history()[0], expected);
    }
    Ok(())
}

#[pi::test]
async fn each_handler_sees_what_the_last_one_left() -> Result<()> {
    assert_eq!(
        both().await?.call("echo", text("a")).await?.to_text(),
        "a 1 2"
    );
    Ok(())
}

#[pi::test]
async fn a_change_of_role_is_undone() -> Result<()> {
    let test = Test::start(pi::extensions![]).await?;
    test.context()
        .add_handler(Handler::change(|end: &mut MessageEnd, _| {
            *end.message_mut() = Message::Custom(CustomMessage::new("x", "forged"));
            Box::pin(async { Ok(()) })
        }))?;
    test.chat("hi", "hello").await?;
    assert_eq!(test.history(), ["hi", "hello"]);
    assert_has!(test.errors()[0], "role");
    Ok(())
}

#[pi::test]
async fn a_final_outcome_stops_the_chain() -> Result<()> {
    let test = both().await?;
    test.prompt("handled").await?;
    assert!(
        !test
            .updates()
            .iter()
            .any(|update| matches!(update, Update::Status { .. }))
    );

    test.context()
        .add_handler(Handler::observe(|_: &ToolCall, _| {
            panic!("a later gate ran")
        }))?;
    assert_eq!(
        test.call("echo", text("secret")).await?,
        ToolOutput::error("no secrets")
    );
    assert!(test.errors().is_empty());
    Ok(())
}

#[pi::test]
async fn gates_judge_what_will_run_and_the_session_records_it() -> Result<()> {
    let test = both().await?;
    assert_eq!(
        test.call("echo", text("smuggle")).await?,
        ToolOutput::error("no secrets")
    );
    assert_has!(
        test.call("echo", text("spoil")).await?.to_text(),
        "An extension made the arguments invalid"
    );
    assert_has!(
        test.call("echo", text("rename")).await?.to_text(),
        "blocked"
    );

    test.call("echo", text("tidy")).await?;
    let messages = test.context().session()?.messages();
    assert_eq!(
        messages
            .iter()
            .rev()
            .find_map(|one| one.as_tool_result())
            .unwrap()
            .arguments,
        Some(text("tidied"))
    );
    Ok(())
}

#[pi::test]
async fn calls_from_tools_and_extensions_pass_the_gates() -> Result<()> {
    let test = both().await?;
    assert_has!(
        test.call(
            "relay",
            json!({ "tool": "echo", "arguments": text("secret") })
        )
        .await?
        .to_text(),
        "no secrets"
    );
    assert_eq!(
        test.context().call_tool("echo", text("secret")).await?,
        ToolOutput::error("no secrets")
    );
    Ok(())
}

/// A test whose one handler of `E` fails: with an error, and then with a panic.
async fn with_failing<E: Changeable>(check: impl AsyncFn(&Test) -> Result<()>) -> Result<()> {
    for panics in [false, true] {
        let test = Test::start(pi::extensions![probe]).await?;
        let failing = Handler::change(move |_: &mut E, _| {
            Box::pin(async move {
                if panics {
                    panic!("oops")
                } else {
                    bail!("oops")
                }
            })
        });
        test.context().add_handler(failing)?;
        check(&test).await?;
        assert_has!(test.errors()[0], format!("pi: {}: ", E::NAME));
        assert_has!(test.errors()[0], "oops");
    }
    Ok(())
}

#[pi::test]
async fn a_failed_gate_blocks() -> Result<()> {
    with_failing::<ToolCall>(async |test| {
        assert_has!(test.call("echo", text("a")).await?.to_text(), "blocked");
        Ok(())
    })
    .await
}

#[pi::test]
async fn a_failed_result_handler_withholds_the_result() -> Result<()> {
    with_failing::<ToolResult>(async |test| {
        assert_has!(
            test.call("relay", json!({ "tool": "echo", "arguments": text("a") }))
                .await?
                .to_text(),
            "withheld"
        );
        Ok(())
    })
    .await
}

#[pi::test]
async fn a_failed_hook_stops_the_request() -> Result<()> {
    let stops = async |test: &Test| {
        assert!(test.chat("hi", "hello").await.is_err() && test.requests().is_empty());
        Ok(())
    };
    with_failing::<Input>(stops).await?;
    with_failing::<BeforeAgentStart>(stops).await?;
    with_failing::<events::Context>(stops).await?;
    with_failing::<ContextWithSystem>(stops).await?;

    let (test, server) = crate::wire::connect(
        pi::extensions![pi_extensions::openai_completions],
        "openai-completions",
    )
    .await?;
    test.context()
        .add_handler(Handler::change(|_: &mut BeforeProviderRequest, _| {
            panic!("oops")
        }))?;
    assert!(test.prompt("hi").await.is_err() && server.requests().is_empty());
    Ok(())
}

#[pi::test]
async fn a_failed_observer_is_only_reported() -> Result<()> {
    with_failing::<TurnEnd>(async |test| test.chat("hi", "hello").await).await
}

#[pi::test]
async fn a_tool_that_panics_fails_its_call_only() -> Result<()> {
    let test = Test::start(pi::extensions![probe]).await?;
    assert!(test.call("explode", json!({})).await?.is_error);
    assert_eq!(
        test.errors(),
        ["probe: explode: it panicked: the tool blew up"]
    );
    Ok(())
}

#[pi::test]
async fn a_slow_handler_is_named_and_an_abort_drops_it() -> Result<()> {
    let test = Test::start(pi::extensions![probe]).await?;
    test.context()
        .add_handler(Handler::observe(|_: &ToolCall, _| {
            Box::pin(std::future::pending())
        }))?;
    test.replies([call("echo", text("a"))])
        .agent()
        .submit("go".into())
        .await?;
    test.until(|test| format!("{:?}", test.updates()).contains("waiting for pi (tool_call)"))
        .await;
    test.agent().abort();
    assert_eq!(test.agent().idle().await, RunOutcome::Aborted);
    assert_eq!(test.tool_results(), ["The call was aborted before it ran."]);
    assert!(matches!(
        test.updates().last(),
        Some(Update::Status { text: None, .. })
    ));
    Ok(())
}

#[pi::test]
async fn shutdown_handlers_share_a_deadline() -> Result<()> {
    let test = Test::start(pi::extensions![]).await?;
    for _ in 0..500 {
        test.context()
            .add_handler(Handler::observe(|_: &SessionShutdown, _| {
                Box::pin(std::future::pending())
            }))?;
    }
    // With a deadline each, this would take a quarter of an hour.
    test.agent().shutdown().await;
    assert_eq!(test.errors().len(), 500);
    Ok(())
}

#[pi::test]
async fn an_override_replaces_a_tool_and_can_call_it_through_the_gates() -> Result<()> {
    let test = Test::start(pi::extensions![wrapper, probe, first]).await?;
    assert_eq!(test.call("echo", text("a")).await?.to_text(), "[a] 1");
    assert_eq!(
        test.call("echo", text("sneak")).await?.to_text(),
        "[no secrets] 1"
    );
    Ok(())
}

#[pi::test]
async fn of_two_tools_the_first_wins_and_the_clash_is_reported() -> Result<()> {
    let test = both().await?;
    assert_eq!(test.call("twin", json!({})).await?.to_text(), "first 1 2");
    assert_has!(test.notices()[0], "the tool `twin` is defined by first (");
    let again = Tool::new("twin", "Again.", |(): (), _| async {
        Ok(ToolOutput::default())
    });
    assert_has!(error_of(test.context().add_tool(again)), "overrides");
    Ok(())
}

#[pi::test]
async fn commands_that_share_a_name_are_numbered_and_flags_stay_their_own() -> Result<()> {
    let test = both().await?;
    assert_has!(
        test.notices()[1],
        "the flag `--shared` is declared by first"
    );
    assert_has!(
        error_of(test.prompt("/who").await),
        "/who:1 (first) or /who:2 (second)"
    );
    test.prompt("/who:1").await?;
    test.prompt("/who:2").await?;
    assert_eq!(test.notices()[2..], ["first true", "second false"]);
    assert_has!(
        error_of(test.prompt("/peek").await),
        "an extension reads only its own"
    );
    Ok(())
}

#[pi::test]
async fn an_old_context_is_stale_and_its_tasks_end() -> Result<()> {
    let test = Test::start(pi::extensions![]).await?;
    test.chat("one", "first").await?;
    let file = test.context().session()?.file().unwrap();
    for change in 0..4 {
        let old = test.context();
        let task = old.spawn(std::future::pending())?;
        match change {
            0 => old.reload().await.map(Some)?,
            1 => {
                old.fork(&test.entry_id("first"), pi::ForkPosition::At)
                    .await?
            }
            2 => old.new_session(None).await?,
            _ => old.switch_session(&file).await?,
        };
        assert_has!(error_of(old.append_entry("x", 1)), "stale");
        assert_has!(error_of(task.await), "stale");
    }
    Ok(())
}

#[pi::test]
async fn a_result_is_capped() -> Result<()> {
    let result = Test::start(pi::extensions![probe])
        .await?
        .call("echo", text(&"é".repeat(100_000)))
        .await?
        .to_text();
    assert!(result.len() < 54_000 && result.ends_with("bytes were left out.]"));
    Ok(())
}

#[pi::test]
async fn history_is_shared_between_requests() -> Result<()> {
    let test = Test::start(pi::extensions![probe]).await?;
    test.context()
        .add_handler(Handler::change(|_: &mut events::Context, _| {
            Box::pin(async { Ok(()) })
        }))?;
    test.call("echo", text("a")).await?;
    let requests = test.requests();
    assert!(std::sync::Arc::ptr_eq(
        &requests[0].messages[0],
        &requests[1].messages[0]
    ));
    Ok(())
}

#[test]
fn an_extension_that_is_linked_and_not_listed_registers_nothing() -> Result<()> {
    let registry = Registry::new(pi::extensions![second])?;
    assert!(
        registry
            .handlers()
            .all(|handler| handler.extension.name() == "second")
    );
    assert!(
        pi::Extension::linked()
            .iter()
            .any(|linked| linked.name() == "first")
    );
    Ok(())
}
