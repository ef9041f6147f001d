//! State with a constructor, and tokens that are handed on.

use std::sync::Arc;

use crate::prelude::*;

pi::extension!("shared");

struct Pool<const LASTS: bool>(String);

impl<const LASTS: bool> pi::Init for Pool<LASTS> {
    const OUTLIVES_SESSION: bool = LASTS;

    async fn init(ctx: Context) -> Result<Self> {
        ctx.ui().notify("connecting");
        Ok(Self(
            pi::tokio::fs::read_to_string(ctx.cwd().join("address")).await?,
        ))
    }
}

/// Use both pools.
#[pi::tool]
fn query(_: (), short: Shared<Pool<false>>, long: Shared<Pool<true>>) -> String {
    format!("{} {}", short.0, long.0)
}

#[pi::test]
async fn it_is_made_once_when_first_needed_and_again_after_a_failure() -> Result<()> {
    let test = Test::start(pi::extensions![self]).await?;
    assert!(test.notices().is_empty());
    assert_has!(
        test.call("query", json!({})).await?.to_text(),
        "cannot set up `suite::shared::Pool<false>`"
    );

    std::fs::write(test.cwd().join("address"), "old")?;
    test.replies([
        call("query", json!({})).and_call("query", json!({})),
        say("Done."),
    ]);
    test.prompt("go").await?;
    assert_eq!(test.notices().len(), 3);

    std::fs::write(test.cwd().join("address"), "new")?;
    test.context().new_session(None).await?;
    assert_eq!(test.call("query", json!({})).await?.to_text(), "new old");
    Ok(())
}

struct Server {
    alive: Arc<()>,
    _context: Context,
}

impl pi::Init for Server {
    const OUTLIVES_SESSION: bool = true;

    async fn init(context: Context) -> Result<Self> {
        Ok(Self {
            alive: Arc::default(),
            _context: context,
        })
    }
}

#[pi::test]
async fn one_that_outlives_sessions_is_dropped_with_the_agent() -> Result<()> {
    let test = Test::start(pi::extensions![self]).await?;
    let alive = Arc::downgrade(&test.context().extract::<Shared<Server>>().await?.alive);
    test.context().reload().await?;
    assert!(alive.upgrade().is_some());
    drop(test);
    assert!(alive.upgrade().is_none());
    Ok(())
}

/// Ask, and report those tokens together with some from elsewhere.
#[pi::tool]
async fn consult(_: (), ctx: Context) -> Result<ToolOutput> {
    let mut usage = ctx.ask("Well?").await?.usage;
    usage += pi::message::Usage::new(1, 0, 0, 0);
    Ok(ToolOutput::text("asked").usage(usage))
}

#[pi::on("session_before_tree")]
async fn summarise(event: &mut SessionBeforeTree, ctx: Context) -> Result<()> {
    let reply = ctx.ask("Summarise.").await?;
    event.summary = Some(SuppliedSummary::new(reply.text()).usage(reply.usage));
    Ok(())
}

#[pi::test]
async fn tokens_of_a_question_count_once() -> Result<()> {
    let test = Test::start(pi::extensions![self]).await?;
    let total = || test.context().session().unwrap().stats().usage.total_tokens;
    test.replies([
        call("consult", json!({})),
        say("Yes.").tokens(70, 30),
        say("Done."),
    ]);
    test.prompt("go").await?;
    assert_eq!(total(), 101);

    test.replies([say("Went.").tokens(1000, 0)]);
    let navigation = pi::Navigation {
        summarize: true,
        ..Default::default()
    };
    test.context()
        .navigate_tree(&test.entry_id("go"), navigation)
        .await?;
    assert_eq!(total(), 1101);
    Ok(())
}

#[pi::test]
async fn a_message_that_does_not_fit_its_listener_is_reported() -> Result<()> {
    let test = Test::start(pi::extensions![self]).await?;
    let ctx = test.context();
    ctx.subscribe_to("count", |count: u8, ctx| {
        ctx.ui().notify(count.to_string());
        Ok(())
    })?;
    ctx.publish_to("count", 7)?;
    ctx.publish_to("other", 8)?;
    ctx.publish_to("count", "many")?;
    assert_eq!(test.notices(), ["7"]);
    assert_has!(
        test.errors().concat(),
        "pi: count: the message does not fit"
    );
    Ok(())
}

#[pi::test]
async fn output_is_cut_at_either_end() -> Result<()> {
    let test = Test::start(pi::extensions![self]).await?;
    let cut = |text: &str, keep| test.context().cut_output(text, keep).unwrap().to_text();
    let numbers = |count| {
        (1..=count)
            .map(|number| format!("{number}\n"))
            .collect::<String>()
    };
    for keep in [pi::Keep::Start, pi::Keep::End] {
        assert_eq!(cut("", keep), "");
        assert_eq!(cut(&numbers(2000), keep), numbers(2000));
        assert!(cut(&"é".repeat(40_000), keep).len() < 52_000);
    }
    assert_has!(
        cut(&numbers(2001), pi::Keep::Start),
        "\n2000\n\n[This is the start"
    );
    assert!(cut(&numbers(2001), pi::Keep::End).starts_with("2\n3\n"));
    Ok(())
}
