//! What an extension can do through its context and extractors.

use std::time::Duration;

use pi::ui::{Placement, Update};
use pi::{CancellationToken, Command, ForkPosition, Handler, Navigation, Tool};

use crate::prelude::*;

mod counter {
    use crate::prelude::*;

    pi::extension!("counter");

    #[pi::data]
    #[derive(Default)]
    struct Count(u32);

    #[pi::data]
    struct Config {
        #[serde(default)]
        step: Option<u32>,
    }

    /// Count in memory and in the session.
    #[pi::tool]
    fn count(
        _: (),
        state: State<u32>,
        stored: Stored<Count>,
        config: Settings<Config>,
    ) -> Result<String> {
        let step = config.step.unwrap_or(1);
        *state.lock() += step;
        stored.update(|count| count.0 += step)?;
        Ok(format!("{} {}", state.lock(), stored.get()?.0))
    }
}

async fn count(test: &Test) -> Result<String> {
    Ok(test.call("count", json!({})).await?.to_text())
}

#[pi::test]
async fn state_lasts_a_session_and_stored_data_follows_the_branch() -> Result<()> {
    let test = Test::start(pi::extensions![counter]).await?;
    assert_eq!([count(&test).await?, count(&test).await?], ["1 1", "2 2"]);
    let file = test.context().session()?.file().unwrap();
    let early = test.entry_id("Done.");

    test.context().reload().await?;
    assert_eq!(count(&test).await?, "1 3");
    test.context()
        .navigate_tree(&early, Navigation::default())
        .await?;
    assert_eq!(count(&test).await?, "2 2");
    test.context().fork(&early, ForkPosition::At).await?;
    assert_eq!(count(&test).await?, "1 2");
    test.context().new_session(None).await?;
    assert_eq!(count(&test).await?, "1 1");
    test.context().switch_session(&file).await?;
    assert_eq!(count(&test).await?, "1 3");
    Ok(())
}

#[pi::test]
async fn two_agents_share_nothing() -> Result<()> {
    let one = Test::start(pi::extensions![counter]).await?;
    let other = Test::start(pi::extensions![counter]).await?;
    assert_eq!([count(&one).await?, count(&other).await?], ["1 1", "1 1"]);
    one.context().set_active_tools([""; 0])?;
    assert_eq!(other.context().active_tools(), ["count"]);
    Ok(())
}

#[pi::test]
async fn a_reload_reads_settings_again_and_a_failed_one_changes_nothing() -> Result<()> {
    let test = Test::setup(pi::extensions![counter])
        .settings(json!({ "counter": { "step": 10 } }))
        .start()
        .await?;
    let write = |text: &str| std::fs::write(test.cwd().join("../agent/settings.json"), text);
    assert_eq!(count(&test).await?, "10 10");
    write("{ \"counter\": ")?;
    assert_has!(error_of(test.context().reload().await), "settings.json:1:");
    assert_eq!(count(&test).await?, "20 20");
    write(r#"{ "counter": { "step": "many" } }"#)?;
    test.context().reload().await?;
    assert_has!(count(&test).await?, "`counter.step`: invalid type");
    Ok(())
}

#[pi::test]
async fn tools_commands_and_handlers_come_and_go() -> Result<()> {
    let test = Test::start(pi::extensions![probe]).await?;
    let ctx = test.context();
    ctx.add_tool(
        Tool::new("echo", "Shout.", |echo: probe::Echo, _| async move {
            Ok(ToolOutput::text(echo.text.to_uppercase()))
        })
        .overrides(),
    )?;
    assert_eq!(test.call("echo", text("a")).await?.to_text(), "A");
    ctx.remove_tool("echo")?;
    assert_eq!(test.call("echo", text("a")).await?.to_text(), "a");
    assert_has!(error_of(ctx.remove_tool("echo")), "has no tool `echo`");

    let gate = ctx.add_handler(Handler::observe(|_: &ToolCall, _| {
        Box::pin(async { Ok(Verdict::block("no")) })
    }))?;
    assert!(test.call("echo", text("a")).await?.is_error);
    ctx.remove_handler(gate)?;
    assert!(!test.call("echo", text("a")).await?.is_error);

    let name = Command::new("call-it", "Name it.", |name, ctx| async move {
        ctx.set_session_name(&name).await
    });
    ctx.add_command(name.complete(|typed, _| vec![format!("{typed}!").into()]))?;
    test.prompt("/call-it Big plans").await?;
    assert_eq!(
        (
            ctx.session()?.name().unwrap(),
            ctx.complete_command("call-it", "a")
        ),
        ("Big plans".into(), vec!["a!".into()])
    );
    ctx.remove_command("call-it")?;
    assert!(ctx.commands().is_empty());
    Ok(())
}

#[pi::test]
async fn a_provider_can_be_pointed_elsewhere_and_back() -> Result<()> {
    let (test, server) = crate::wire::connect(
        pi::extensions![pi_extensions::openai_completions],
        "openai-completions",
    )
    .await?;
    let proxy = Server::start();
    proxy.play([replies::say("from the proxy")]);
    server.play([replies::say("direct")]);
    test.context().add_provider(
        Provider::new("mock")
            .base_url(&proxy.url)
            .header("X-Team", "blue"),
    )?;
    assert_eq!(test.prompt("hi").await?, "from the proxy");
    assert_eq!(proxy.last().headers["x-team"], "blue");
    test.context().remove_provider("mock")?;
    assert_eq!(test.prompt("hi").await?, "direct");
    Ok(())
}

#[pi::test]
async fn messages_from_extensions_are_delivered_as_asked() -> Result<()> {
    let test = Test::start(pi::extensions![]).await?;
    let ctx = test.replies([say("1"), say("2"), say("3")]).context();
    ctx.send_message(
        CustomMessage::new("note", "with the next"),
        Delivery::NextTurn,
    )?;
    assert!(ctx.is_idle());
    test.prompt("hi").await?;
    ctx.send_message(CustomMessage::new("note", "now"), Delivery::Steer)?;
    ctx.send_user_message("/not-a-command", Delivery::FollowUp)
        .await?;
    ctx.wait_for_idle().await?;
    assert_eq!(
        test.history(),
        [
            "hi",
            "with the next",
            "1",
            "now",
            "2",
            "/not-a-command",
            "3"
        ]
    );
    Ok(())
}

#[pi::test]
async fn dialogs_give_the_answer_or_none() -> Result<()> {
    let test = Test::start(pi::extensions![]).await?;
    let ctx = test
        .answer("b")
        .answer("z")
        .answer("typed")
        .answer("edited")
        .context();
    let ui = ctx.ui();
    assert_eq!(
        [
            ui.select("Which?", ["a", "b"]).await,
            ui.select("Which?", ["a", "b"]).await
        ],
        [Some("b".into()), None]
    );
    assert_eq!(
        [
            ui.input("Name?", "").await.unwrap(),
            ui.editor("Text?", "").await.unwrap()
        ],
        ["typed", "edited"]
    );

    test.leave_unanswered().leave_unanswered();
    assert!(
        !ui.confirm("Sure?", "")
            .timeout(Duration::from_millis(1))
            .await
    );
    let cancel = CancellationToken::new();
    let (answer, ()) = pi::tokio::join!(
        ui.input("Name?", "")
            .cancel_on(cancel.clone())
            .into_future(),
        async { cancel.cancel() }
    );
    assert_eq!(answer, None);

    let unattended = Test::setup(pi::extensions![]).without_ui().start().await?;
    assert!(
        !unattended
            .answer(true)
            .context()
            .ui()
            .confirm("Sure?", "")
            .await
            && unattended.dialogs().is_empty()
    );
    Ok(())
}

#[pi::test]
async fn updates_reach_the_front_end_under_the_extensions_own_keys() -> Result<()> {
    let test = Test::start(pi::extensions![]).await?;
    let ctx = test.context();
    ctx.ui().set_widget("list", Placement::BelowEditor, ["a"]);
    ctx.ui().set_editor_text("draft");
    let widget = Update::Widget {
        key: "pi:list".into(),
        placement: Placement::BelowEditor,
        lines: Some(vec!["a".into()]),
    };
    assert_eq!(
        (&test.updates()[0], ctx.ui().editor_text()),
        (&widget, "draft".into())
    );
    Ok(())
}

#[pi::test]
async fn the_bus_goes_by_type_and_contains_failures() -> Result<()> {
    struct Deployed(&'static str);
    let test = Test::start(pi::extensions![]).await?;
    let ctx = test.context();
    let failing = ctx.subscribe(|_: &Deployed, _| panic!("oops"))?;
    ctx.subscribe(|deployed: &Deployed, ctx| ctx.append_entry("heard", deployed.0).map(drop))?;
    ctx.publish(&Deployed("v1"))?;
    ctx.publish(&"another type")?;
    assert_eq!(ctx.session()?.latest_custom("heard"), Some(json!("v1")));
    ctx.unsubscribe(&failing)?;
    ctx.publish(&Deployed("v2"))?;
    assert_eq!(test.errors().len(), 1);
    Ok(())
}

#[pi::test]
async fn programs_run_in_the_working_folder_with_no_shell() -> Result<()> {
    let test = Test::setup(pi::extensions![])
        .file("a; b", "content")
        .start()
        .await?;
    assert_eq!(
        test.context().exec("cat", ["a; b"]).await?.stdout,
        b"content"
    );
    assert_has!(
        error_of(test.context().exec("no-such-program", [""]).await),
        "cannot run no-such-program"
    );
    Ok(())
}

#[pi::test]
async fn labels_follow_a_fork_and_a_left_branch_can_be_summarised() -> Result<()> {
    let test = Test::start(pi::extensions![]).await?;
    test.chat("one", "first").await?;
    test.chat("two", "second").await?;
    let first = test.entry_id("first");
    test.context().set_label(&first, Some("good"))?;
    let ctx = test
        .context()
        .fork(&test.entry_id("second"), ForkPosition::At)
        .await?
        .unwrap();
    assert_eq!(ctx.session()?.labels()[&first], "good");

    test.replies([say("Tried two.")]);
    ctx.navigate_tree(
        &first,
        Navigation {
            summarize: true,
            ..Navigation::default()
        },
    )
    .await?;
    assert_eq!(test.history(), ["one", "first", "Tried two."]);
    Ok(())
}

mod renamed {
    use crate::prelude::*;

    pi::extension!("renamed");

    #[pi::data(key = "OldName")]
    #[derive(Default)]
    struct NewName(u32);

    /// Give the stored number.
    #[pi::tool]
    fn recall(_: (), stored: Stored<NewName>) -> Result<u32> {
        Ok(stored.get()?.0)
    }

    #[pi::test]
    async fn a_type_keeps_its_data_under_the_key_that_it_names() -> Result<()> {
        let test = Test::start(pi::extensions![self]).await?;
        test.context().append_entry("renamed:OldName", 7)?;
        assert_eq!(test.call("recall", json!({})).await?.to_text(), "7");
        Ok(())
    }
}
