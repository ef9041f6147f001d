use super::harmless;
use crate::prelude::*;

async fn start() -> Result<Test> {
    Test::setup(pi::extensions![
        harmless,
        probe,
        pi_extensions::guard,
        pi_extensions::subagent
    ])
    .tools(["+subagent"])
    .start()
    .await
}

#[pi::test]
async fn a_child_has_its_own_context_and_tools_the_parents_gates_and_a_share_of_the_cost()
-> Result<()> {
    let test = start().await?;
    test.answer("No").replies([
        call("subagent", json!({ "task": "Tidy up.", "tools": ["bash"] })),
        call("bash", json!({ "command": "git reset --hard" }))
            .and_call("echo", text("a"))
            .tokens(1_000, 0),
        say("I was not allowed to."),
    ]);
    test.chat("a private prompt", "Reported.").await?;

    let child = &test.requests()[2];
    assert_eq!(
        (&child.tools[..], &*child.texts()[0]),
        (&["bash".to_owned()][..], "Tidy up.")
    );
    assert_has!(child.texts()[2], "The user did not allow it");
    assert_has!(child.texts()[3], "`echo`");
    assert_has!(child.texts()[3], "bash");
    assert_eq!(
        (test.dialogs().len(), test.tool_results()),
        (1, vec!["I was not allowed to.".into()])
    );
    assert_eq!(test.context().session()?.stats().usage.cost.total, 0.001);
    Ok(())
}

#[pi::test]
async fn children_run_side_by_side_and_stop_with_the_parent() -> Result<()> {
    let test = start().await?;
    let task = json!({ "task": "Wait." });
    test.replies([
        call("subagent", task.clone()).and_call("subagent", task),
        say("").stall(),
        call("hang", json!({})),
    ]);
    test.agent().submit("go".into()).await?;
    test.until(|test| {
        test.events()
            .iter()
            .any(|event| event["toolName"] == "hang")
    })
    .await;
    assert!(!test.requests()[1].tools.contains(&"subagent".into()));
    test.agent().abort();
    assert_eq!(test.agent().idle().await, RunOutcome::Aborted);
    assert_eq!(
        test.tool_results()
            .iter()
            .filter(|result| result.contains("was aborted"))
            .count(),
        2
    );
    assert_eq!(test.requests().len(), 3);
    Ok(())
}
