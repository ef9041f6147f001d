//! What is retried, and what is not.

use pi_tests::replies::{delta, finish, words};
use pi_tests::server::KEY;

use super::{EXTENSIONS, capture, chat_completions, connect_with};
use crate::prelude::*;

#[pi::test]
async fn passing_failures_are_retried_and_their_calls_never_run() -> Result<()> {
    let half = || {
        [delta(
            json!({ "tool_calls": [{ "id": "1", "function": { "name": "echo", "arguments": "{\"text\":\"a\"}" } }] }),
        )]
    };
    for failure in [
        Response::failure(500, "oops"),
        Response::failure(429, "rate limit: context length per minute"),
        Response::events(half()),
        Response::events(half()).ending(Ending::Cut),
        Response::events(half()).ending(Ending::Stall),
        Response::events(
            half()
                .into_iter()
                .chain([json!({ "error": { "message": "overloaded" } })]),
        ),
        Response::stream("<html>Gateway</html>"),
    ] {
        let (test, server) = connect_with(
            EXTENSIONS,
            "openai-completions",
            json!({}),
            json!({ "httpIdleTimeoutMs": 1500 }),
        )
        .await?;
        server.play([failure, replies::say("hello")]);
        assert_eq!(test.prompt("hi").await?, "hello");
        assert_eq!(test.history(), ["hi", "hello"]);
        assert!(!test.has_seen("compaction_start"));
    }
    Ok(())
}

#[pi::test]
async fn retry_after_sets_the_delay_and_a_long_one_fails() -> Result<()> {
    let (test, server) = chat_completions().await?;
    let limited = |wait| Response::failure(429, "slow down").header("retry-after", wait);
    server.play([limited("0.05"), limited("3600")]);
    assert_has!(error_of(test.prompt("hi").await), "a wait of 3600 s");
    assert_eq!(
        test.events()
            .iter()
            .filter_map(|event| event["delayMs"].as_u64())
            .collect::<Vec<_>>(),
        [50]
    );
    Ok(())
}

#[pi::test]
async fn a_refused_key_is_neither_retried_nor_shown_nor_sent_on() -> Result<()> {
    let (test, server) = chat_completions().await?;
    let elsewhere = Server::start();
    server.play([
        Response::failure(401, &format!("bad key {KEY}")),
        Response::failure(307, "").header("location", &elsewhere.url),
    ]);
    assert_eq!(
        error_of(test.prompt("hi").await),
        "401 Unauthorized: bad key [pi-secret:mock-key]"
    );
    assert_has!(error_of(test.prompt("hi").await), "redirects");
    assert_eq!(server.requests().len(), 2);
    assert!(elsewhere.requests().is_empty());
    Ok(())
}

#[pi::test]
async fn a_real_overflow_compacts() -> Result<()> {
    let (test, server) = chat_completions().await?;
    let overflow = Response::json(400, capture("overflow.json").parse()?);
    server.play([
        replies::say("first"),
        overflow,
        replies::say("Notes."),
        replies::say("second"),
    ]);
    test.prompt("a long first question").await?;
    assert_eq!(test.prompt("two").await?, "second");
    assert_eq!(test.history()[0], "Notes.");
    Ok(())
}

#[pi::test]
async fn a_reply_that_has_finished_needs_no_clean_end() -> Result<()> {
    let (test, server) = chat_completions().await?;
    server.play([Response::events(words("héllo 🦀").chain([finish("stop")]))
        .split(|| 1)
        .ending(Ending::Cut)]);
    assert_eq!(test.prompt("hi").await?, "héllo 🦀");
    Ok(())
}

#[pi::test]
async fn an_event_past_the_limit_is_refused() -> Result<()> {
    let (test, server) = chat_completions().await?;
    server.play([Response::stream(format!("data: {}", "x".repeat(33 << 20)))]);
    assert_has!(error_of(test.prompt("hi").await), "limit of 32 MiB");
    Ok(())
}

#[pi::test]
async fn the_providers_time_out_wins_over_the_idle_one() -> Result<()> {
    let settings = json!({
        "httpIdleTimeoutMs": 600_000,
        "retry": { "enabled": false, "provider": { "timeoutMs": 50 } },
    });
    let (test, server) =
        connect_with(EXTENSIONS, "openai-completions", json!({}), settings).await?;
    server.play([Response::stream("").ending(Ending::Stall)]);
    assert_has!(error_of(test.prompt("hi").await), "sent nothing for 50ms");
    Ok(())
}

#[pi::test]
async fn a_reply_may_take_longer_than_the_server_may_be_silent() -> Result<()> {
    let (test, server) = connect_with(
        EXTENSIONS,
        "openai-completions",
        json!({}),
        json!({ "httpIdleTimeoutMs": 1000 }),
    )
    .await?;
    server.play([replies::say("slow")
        .split(|| 3)
        .slowly(std::time::Duration::from_millis(20))]);
    assert_eq!(test.prompt("hi").await?, "slow");
    Ok(())
}
