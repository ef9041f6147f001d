//! The loop: parallel calls, retries, cost, queues, aborts and the system prompt.

use pi::agent::{Disposition, Prompt};
use pi::config::QueueMode;
use pi::provider::ErrorKind;

use crate::prelude::*;

mod meeting {
    use pi::tokio::sync::Notify;

    use crate::prelude::*;

    pi::extension!("meeting");

    type Bell = State<std::sync::Arc<Notify>>;

    /// Wait for `ring`.
    #[pi::tool]
    async fn wait(_: (), bell: Bell) -> &'static str {
        let bell = bell.lock().clone();
        bell.notified().await;
        "woken"
    }

    /// End a `wait`.
    #[pi::tool]
    fn ring(_: (), bell: Bell) -> &'static str {
        bell.lock().notify_one();
        "rung"
    }

    /// End a `wait`.
    #[pi::command(name = "ring")]
    fn ring_by_hand(_: String, bell: Bell) {
        bell.lock().notify_one();
    }

    /// Run alone.
    #[pi::tool(sequential)]
    fn alone() -> &'static str {
        "alone"
    }
}

fn queued(text: &str, delivery: Delivery) -> Prompt {
    let mut prompt = Prompt::from(text);
    prompt.delivery = Some(delivery);
    prompt
}

/// A run that waits in a tool until `/ring`.
async fn waiting() -> Result<Test> {
    let test = Test::start(pi::extensions![meeting]).await?;
    test.replies([call("wait", json!({}))])
        .agent()
        .submit("go".into())
        .await?;
    test.until(|test| test.has_seen("tool_execution_start"))
        .await;
    Ok(test)
}

#[pi::test]
async fn calls_run_side_by_side_and_the_model_gets_results_in_call_order() -> Result<()> {
    let test = Test::start(pi::extensions![meeting]).await?;
    test.replies([call("wait", json!({})).and_call("ring", json!({}))])
        .chat("go", "done")
        .await?;
    assert_eq!(test.requests()[1].texts()[2..], ["woken", "rung"]);
    Ok(())
}

#[pi::test]
async fn a_sequential_tool_makes_its_batch_take_turns() -> Result<()> {
    let test = Test::start(pi::extensions![meeting]).await?;
    test.replies([call("ring", json!({})).and_call("alone", json!({}))])
        .chat("go", "done")
        .await?;
    let kinds = test.events().into_iter().filter_map(|event| {
        Some(
            event["type"]
                .as_str()?
                .strip_prefix("tool_execution_")?
                .to_owned(),
        )
    });
    assert_eq!(kinds.collect::<Vec<_>>(), ["start", "end", "start", "end"]);
    Ok(())
}

#[pi::test]
async fn after_an_abort_each_call_has_one_result() -> Result<()> {
    let test = Test::start(pi::extensions![probe]).await?;
    test.replies([call("hang", json!({})).and_call("echo", text("quick"))])
        .agent()
        .submit("go".into())
        .await?;
    test.until(|test| test.tool_results() == ["quick"]).await;
    test.agent().abort();
    test.agent().idle().await;
    assert_eq!(
        test.tool_results(),
        ["quick", "The call was aborted while it ran."]
    );
    Ok(())
}

#[pi::test]
async fn an_abort_keeps_the_text_so_far() -> Result<()> {
    let test = Test::start(pi::extensions![]).await?;
    test.replies([say("Well,").stall()])
        .agent()
        .submit("go".into())
        .await?;
    test.until(|test| test.has_seen("message_update")).await;
    test.agent().abort();
    test.agent().idle().await;
    test.chat("and?", "done").await?;
    assert_eq!(test.requests()[1].texts(), ["go", "Well,", "and?"]);
    Ok(())
}

#[pi::test]
async fn retries_back_off_and_end() -> Result<()> {
    let test = Test::start(pi::extensions![]).await?;
    assert_eq!(
        error_of(
            test.replies(vec![fail(TRANSIENT, "busy"); 4])
                .prompt("hi")
                .await
        ),
        "busy"
    );
    let delays = test
        .events()
        .into_iter()
        .filter_map(|event| event["delayMs"].as_u64());
    assert_eq!(delays.collect::<Vec<_>>(), [1, 2, 4]);
    assert_eq!(
        error_of(
            test.replies([fail(ErrorKind::Final, "refused")])
                .prompt("hi")
                .await
        ),
        "refused"
    );
    assert_eq!(test.requests().len(), 5);
    Ok(())
}

#[pi::test]
async fn calls_cut_by_the_token_limit_never_run() -> Result<()> {
    let test = Test::start(pi::extensions![probe]).await?;
    test.replies([call("echo", text("a")).cut_short()])
        .chat("go", "sorry")
        .await?;
    assert_has!(test.tool_results()[0], "did not run");
    Ok(())
}

#[pi::test]
async fn cost_counts_replies_and_side_questions() -> Result<()> {
    let test = Test::start(pi::extensions![]).await?;
    test.replies([
        say("a").tokens(100_000, 10_000),
        say("b").tokens(380_000, 0),
    ])
    .prompt("hi")
    .await?;
    assert_eq!(test.context().ask("aside").await?.text(), "b");
    let usage = test.context().session()?.stats().usage;
    assert_eq!((usage.total_tokens, usage.cost.total), (490_000, 0.5));
    assert_eq!(test.history(), ["hi", "a"]);
    Ok(())
}

#[pi::test]
async fn steering_follows_the_results_and_a_follow_up_waits_for_the_end() -> Result<()> {
    let test = waiting().await?;
    assert_has!(error_of(test.agent().submit("plain".into()).await), "busy");
    for prompt in [
        queued("later", Delivery::FollowUp),
        queued("left", Delivery::Steer),
        queued("right", Delivery::Steer),
    ] {
        assert_eq!(test.agent().submit(prompt).await?, Disposition::Queued);
    }
    test.context()
        .add_message(CustomMessage::new("note", "aside"))
        .await?;
    assert!(test.context().has_pending_messages());
    test.replies([say("1"), say("2"), say("3")])
        .prompt("/ring")
        .await?;
    assert_eq!(
        test.history(),
        [
            "go", "", "woken", "aside", "left", "1", "right", "2", "later", "3"
        ]
    );
    Ok(())
}

#[pi::test]
async fn a_queue_can_deliver_all_at_once_or_be_taken_back() -> Result<()> {
    let test = waiting().await?;
    test.agent()
        .tune(|tuning| tuning.steering_mode = QueueMode::All);
    test.agent()
        .submit(queued("never mind", Delivery::FollowUp))
        .await?;
    assert_eq!(test.agent().take_queued().follow_up[0].text(), "never mind");
    test.agent().submit(queued("left", Delivery::Steer)).await?;
    test.agent()
        .submit(queued("right", Delivery::Steer))
        .await?;
    test.chat("/ring", "done").await?;
    assert_eq!(test.history(), ["go", "", "woken", "left", "right", "done"]);
    Ok(())
}

#[pi::test]
async fn the_system_prompt_follows_the_active_tools_and_has_the_instructions() -> Result<()> {
    let setup = Test::setup(pi::extensions![probe])
        .file("../agent/AGENTS.md", "Mine.")
        .file("CLAUDE.md", "\u{feff}Ours.\r\n");
    let test = setup.start().await?;
    let prompt = test.context().system_prompt();
    assert_has!(prompt, "- echo: Repeat a text");
    assert_has!(prompt, "- Echo sparingly.");
    assert!(prompt.find("\nMine.\n").unwrap() < prompt.find("\nOurs.\n").unwrap());
    test.context().set_active_tools(["hang"])?;
    assert_lacks!(test.context().system_prompt(), "cho");
    assert_has!(
        test.call("echo", text("a")).await?.to_text(),
        "There is no tool `echo`"
    );
    Ok(())
}

#[pi::test]
async fn tools_that_call_each_other_for_ever_are_stopped() -> Result<()> {
    let arguments = (0..20).fold(
        json!({}),
        |inner, _| json!({ "tool": "relay", "arguments": inner }),
    );
    assert_has!(
        Test::start(pi::extensions![probe])
            .await?
            .call("relay", arguments)
            .await?
            .to_text(),
        "more than 16 levels"
    );
    Ok(())
}
