//! Compaction: by threshold, on overflow, and twice.

use pi::provider::ErrorKind::Overflow;

use crate::prelude::*;

async fn start() -> Result<Test> {
    Test::setup(pi::extensions![probe])
        .settings(json!({ "compaction": { "keepRecentTokens": 1 } }))
        .start()
        .await
}

#[pi::test]
async fn it_comes_before_the_request_that_would_overflow_also_within_a_run() -> Result<()> {
    let test = start().await?;
    test.replies([
        call("echo", text("result")).tokens(120_000, 10),
        say("Notes."),
    ])
    .chat("go", "done")
    .await?;
    assert_eq!(test.history(), ["Notes.", "", "result", "done"]);
    assert_has!(
        test.requests()[2].texts()[0],
        "<summary>\nNotes.\n</summary>"
    );
    Ok(())
}

#[pi::test]
async fn usage_from_before_does_not_trigger_another() -> Result<()> {
    let test = start().await?;
    test.replies([say("big").tokens(120_000, 10), say("Notes.")])
        .prompt("one")
        .await?;
    test.context().compact(None).await?;
    test.chat("two", "small").await?;
    assert_eq!(test.history(), ["Notes.", "big", "two", "small"]);
    Ok(())
}

#[pi::test]
async fn a_second_includes_the_first_and_what_it_kept() -> Result<()> {
    let test = start().await?;
    test.chat("one", "kept reply").await?;
    test.replies([say("First notes.")])
        .context()
        .compact(None)
        .await?;
    test.chat("two", "second").await?;
    test.replies([say("Second notes.")])
        .context()
        .compact(Some("names".into()))
        .await?;
    let asked = test.requests()[3].texts().concat();
    for part in ["First notes.", "kept reply", "The user adds: names"] {
        assert_has!(asked, part);
    }
    assert_eq!(test.history(), ["Second notes.", "second"]);
    Ok(())
}

#[pi::test]
async fn an_overflow_compacts_once_without_a_loop() -> Result<()> {
    let test = start().await?;
    test.chat("one", "first").await?;
    test.replies([fail(Overflow, "too long"), say("Notes.")])
        .chat("two", "second")
        .await?;
    assert_eq!(test.history(), ["Notes.", "two", "second"]);

    test.replies([
        fail(Overflow, "too long"),
        say("More notes."),
        fail(Overflow, "still too long"),
        say("unused"),
    ]);
    assert_eq!(error_of(test.prompt("three").await), "still too long");
    Ok(())
}

#[pi::test]
async fn an_abort_leaves_the_context_as_it_was() -> Result<()> {
    let test = start().await?;
    test.chat("one", "first").await?;
    let compacting = test.replies([say("Not").stall()]).context().compact(None);
    test.until(|test| test.requests().len() == 2).await;
    test.agent().abort();
    assert!(compacting.await.is_err());
    test.chat("two", "second").await?;
    assert_eq!(test.history(), ["one", "first", "two", "second"]);
    Ok(())
}
