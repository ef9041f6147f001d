//! Child conversations, as any extension starts them.

use std::time::Duration;

use pi::provider::ErrorKind;
use pi::session::Session;

use crate::prelude::*;

mod family {
    use pi::ChildOptions;

    use super::*;

    pi::extension!("family");

    #[derive(Default)]
    pub struct Log(Vec<String>);

    fn speaker(ctx: &Context) -> &'static str {
        if ctx.parent().is_some() {
            "child"
        } else {
            "user"
        }
    }

    #[pi::command]
    async fn delegate(task: String, ctx: CommandContext) -> Result<()> {
        let child = ctx.start_child(ChildOptions::new().instructions("Be brief."))?;
        ctx.ui().notify(child.prompt(task).await?);
        Ok(())
    }

    #[pi::on("context")]
    fn tag_request(request: &mut events::Context, ctx: Context) {
        let tag = Message::user([Content::text(format!(
            "seen in the {}'s conversation",
            speaker(&ctx)
        ))]);
        request.messages.push(tag.into());
    }

    /// Take a while, alone.
    #[pi::tool(sequential)]
    async fn alone(_: (), log: State<Log>) {
        log.lock().0.push("start".into());
        pi::tokio::time::sleep(Duration::from_millis(30)).await;
        log.lock().0.push("end".into());
    }

    /// Finish once another call of this tool has begun.
    #[pi::tool(read_only)]
    async fn meet(_: (), log: State<Log>) {
        log.lock().0.push("here".into());
        while log.lock().0.len() < 2 {
            pi::tokio::time::sleep(Duration::from_millis(1)).await;
        }
    }

    #[pi::data]
    #[derive(Default)]
    struct Count(u32);

    /// Count in the session.
    #[pi::tool]
    fn count(_: (), count: Stored<Count>) -> Result<u32> {
        count.update(|count| {
            count.0 += 1;
            count.0
        })
    }

    #[pi::command]
    fn log(_: String, log: State<Log>, ctx: Context) {
        ctx.ui().notify(log.lock().0.join(" "));
    }
}

async fn start() -> Result<Test> {
    Test::setup(pi::extensions![probe, family, pi_extensions::subagent])
        .tools(["+subagent"])
        .start()
        .await
}

fn task() -> Value {
    json!({ "task": "Work." })
}

#[pi::test]
async fn a_command_starts_a_child_that_handlers_see_and_that_is_retried() -> Result<()> {
    let test = start().await?;
    test.replies([fail(TRANSIENT, "overloaded"), say("MIT")]);
    test.prompt("/delegate Which licence?").await?;

    assert_eq!(test.notices(), ["MIT"]);
    let request = &test.requests()[1];
    assert_eq!(
        request.texts(),
        ["Which licence?", "seen in the child's conversation"]
    );
    assert!(request.system_prompt.ends_with("Be brief."));
    assert!(test.history().is_empty());
    Ok(())
}

#[pi::test]
async fn a_childs_calls_run_side_by_side() -> Result<()> {
    let test = start().await?;
    let both = call("meet", json!({})).and_call("meet", json!({}));
    test.replies([call("subagent", task()), both, say("They met.")]);
    test.chat("go", "Done.").await?;
    assert_eq!(test.tool_results(), ["They met."]);
    Ok(())
}

#[pi::test]
async fn sequential_tools_do_not_overlap_between_children() -> Result<()> {
    let test = start().await?;
    test.replies([
        call("subagent", task()).and_call("subagent", task()),
        call("alone", json!({})),
        call("alone", json!({})),
        say("one"),
        say("two"),
    ]);
    test.chat("go", "Done.").await?;
    test.prompt("/log").await?;
    assert_eq!(test.notices(), ["start end start end"]);
    Ok(())
}

#[pi::test]
async fn a_child_is_compacted_and_its_parent_is_not() -> Result<()> {
    let test = start().await?;
    let long = "word ".repeat(9_000);
    test.replies([
        call("subagent", task()),
        call("echo", text(&long)),
        call("echo", text(&long)),
        fail(ErrorKind::Overflow, "the prompt is too long"),
        say("The summary."),
        say("The report."),
    ]);
    test.chat("go", "Done.").await?;

    assert_has!(test.requests()[5].texts()[0], "The summary.");
    assert_eq!(test.tool_results(), ["The report."]);
    assert_eq!(test.history()[0], "go");
    Ok(())
}

#[pi::test]
async fn a_child_that_fails_reports_what_it_did_and_its_session_opens() -> Result<()> {
    let test = start().await?;
    test.replies([
        call("subagent", task()),
        say("Halfway.").and_call("echo", text("made.txt")),
        fail(ErrorKind::Final, "the account is closed"),
    ]);
    test.chat("go", "Done.").await?;

    let messages = test.context().session()?.messages();
    let mut results = messages
        .iter()
        .filter_map(|message| message.as_tool_result());
    let result = results.next().unwrap();
    assert!(result.is_error);
    for part in ["the account is closed", "made.txt", "Halfway."] {
        assert_has!(test.tool_results()[0], part);
    }

    let file = result.details["sessionFile"].as_str().unwrap();
    assert_eq!(Session::read(file.as_ref())?.messages()[0].text(), "Work.");
    let opened = test.context().switch_session(file.as_ref()).await?;
    assert!(opened.is_some());
    assert_has!(test.history().join("\n"), "made.txt");
    Ok(())
}

#[pi::test]
async fn stored_data_is_shared_with_the_users_conversation() -> Result<()> {
    let test = start().await?;
    test.replies([
        call("subagent", task()),
        call("count", json!({})),
        say("Counted."),
    ]);
    test.chat("go", "Done.").await?;
    assert_eq!(test.call("count", json!({})).await?.to_text(), "2");
    Ok(())
}
