//! A test for each event: it fires in a real run, and what its handler decides takes effect.

mod messages;
mod run;
mod session;
mod surroundings;

use crate::prelude::*;

/// A conversation in which all but the last message can be compacted.
async fn with_two_exchanges(extensions: pi::Bundle) -> Result<Test> {
    let test = Test::setup(extensions)
        .settings(json!({ "compaction": { "keepRecentTokens": 1 } }))
        .start()
        .await?;
    test.chat("one", "first").await?;
    test.chat("two", "second").await?;
    Ok(test)
}

#[test]
fn each_event_has_a_test_and_a_row_in_the_reference() {
    let tests = [
        include_str!("messages.rs"),
        include_str!("run.rs"),
        include_str!("session.rs"),
        include_str!("surroundings.rs"),
    ]
    .concat();
    assert_eq!(events::NAMES.len(), 42);
    for name in events::NAMES {
        assert!(
            tests.contains(&format!("mod {name} {{")),
            "{name} has no test"
        );
        assert!(
            include_str!("../../../../docs/events.md").contains(&format!("\n| `{name}` |")),
            "{name} has no row"
        );
    }
}
