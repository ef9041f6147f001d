//! When a connection is used again, and that no request is sent again unseen.

use super::{EXTENSIONS, chat_completions, connect_with};
use crate::prelude::*;

fn retry_count(test: &Test) -> usize {
    test.events()
        .iter()
        .filter(|event| event["type"] == "auto_retry_start")
        .count()
}

#[pi::test]
async fn a_connection_is_kept_from_turn_to_turn() -> Result<()> {
    let (test, server) = chat_completions().await?;
    server.handle(|_| replies::say("hello"));
    for _ in 0..10 {
        test.prompt("hi").await?;
    }
    // On a busy machine, the end of a response may come too late for its connection to be kept.
    assert!(
        server.connection_count() <= 5,
        "{}",
        server.connection_count()
    );
    Ok(())
}

#[pi::test]
async fn a_request_without_a_response_is_retried_visibly() -> Result<()> {
    let (test, server) = chat_completions().await?;
    server.play([Response::hang_up(), replies::say("hello")]);
    assert_eq!(test.prompt("hi").await?, "hello");
    assert_eq!(server.requests().len(), 2);
    assert_eq!(retry_count(&test), 1);
    Ok(())
}

#[pi::test]
async fn a_request_without_a_response_is_sent_once_if_retries_are_off() -> Result<()> {
    let settings = json!({ "retry": { "enabled": false } });
    let (test, server) =
        connect_with(EXTENSIONS, "openai-completions", json!({}), settings).await?;
    server.play([Response::hang_up(), replies::say("hello")]);
    assert_has!(error_of(test.prompt("hi").await), "no response came from");
    assert_eq!(server.requests().len(), 1);
    Ok(())
}

#[pi::test]
async fn llama_cpp_gets_a_new_connection_for_each_request() -> Result<()> {
    let (test, server) = chat_completions().await?;
    server.handle(|_| {
        let response = replies::say("hello")
            .header("server", "llama.cpp")
            .header("keep-alive", "timeout=5, max=100");
        response.ending(Ending::Stale)
    });
    for _ in 0..4 {
        test.prompt("hi").await?;
    }
    assert_eq!(retry_count(&test), 0);
    Ok(())
}

#[pi::test]
async fn another_server_that_closes_its_connections_costs_one_retry_at_most() -> Result<()> {
    let (test, server) = chat_completions().await?;
    server.handle(|_| replies::say("hello").ending(Ending::Stale));
    for _ in 0..5 {
        test.prompt("hi").await?;
    }
    assert!(retry_count(&test) <= 1);
    Ok(())
}
