//! The errors that a program can tell apart.

use pi::AgentError;

use crate::prelude::*;

fn kind_of<T>(result: Result<T>) -> Option<AgentError> {
    AgentError::of(&result.err()?)
}

#[pi::test]
async fn busy_aborted_and_stale_are_told_from_other_failures() -> Result<()> {
    let test = Test::start(pi::extensions![]).await?;
    test.replies([say("").stall()]);
    let interrupt = async {
        test.until(|test| test.requests().len() == 1).await;
        let second = test.prompt("two").await;
        test.agent().abort();
        second
    };
    let (first, second) = pi::tokio::join!(test.prompt("one"), interrupt);
    assert_eq!(kind_of(first), Some(AgentError::Aborted));
    assert_eq!(kind_of(second), Some(AgentError::Busy));

    let old = test.context();
    old.new_session(None).await?;
    assert_eq!(kind_of(old.append_entry("x", 1)), Some(AgentError::Stale));

    let no_reply_left = test.prompt("three").await;
    assert_eq!(AgentError::of(&no_reply_left.unwrap_err()), None);
    Ok(())
}
