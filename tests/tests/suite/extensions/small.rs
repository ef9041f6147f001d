//! `todo` and `ask`, and what the standard set costs by default.

use pi::ui::Update;

use crate::prelude::*;

#[test]
fn the_default_request_is_no_larger_than_upstreams() {
    let world = stock();
    world.server.play([replies::say("hello")]);
    world.run(&["-p", "hi"]).ok();
    assert_eq!(
        world.server.last().json()["tools"]
            .as_array()
            .unwrap()
            .len(),
        5
    );
    assert!(world.server.last().text.len() < 5400);
}

#[pi::test]
async fn the_to_do_list_is_shown_and_follows_the_branch() -> Result<()> {
    let test = Test::setup(pi::extensions![pi_extensions::todo])
        .tools(["+todo"])
        .start()
        .await?;
    let widget = || {
        test.updates().into_iter().rev().find_map(|update| {
            if let Update::Widget { lines, .. } = update {
                Some(lines)
            } else {
                None
            }
        })
    };
    test.call(
        "todo",
        json!({ "items": [{ "text": "Read", "status": "doing" }, { "text": "Fix" }] }),
    )
    .await?;
    let early = test.entry_id("Done.");
    assert_eq!(
        test.call(
            "todo",
            json!({ "items": [{ "text": "Read", "status": "done" }] })
        )
        .await?
        .to_text(),
        "1 of 1 done."
    );
    assert_eq!(widget(), Some(None));

    test.context()
        .navigate_tree(&early, pi::Navigation::default())
        .await?;
    assert_eq!(
        widget().flatten().unwrap(),
        ["To do: 0 of 2 done", "[>] Read", "[ ] Fix"]
    );
    test.prompt("/todo").await?;
    assert_eq!(test.notices(), ["[>] Read\n[ ] Fix"]);
    Ok(())
}

#[pi::test]
async fn ask_gives_a_choice_free_text_or_says_why_not() -> Result<()> {
    let setup = || Test::setup(pi::extensions![pi_extensions::ask]).tools(["ask"]);
    let test = setup().start().await?;
    let question = json!({ "question": "Which?", "options": ["red", "green"] });
    test.answer("green")
        .answer("Something else…")
        .answer("blue");
    for expected in ["green", "blue", "The user dismissed the question."] {
        assert_eq!(
            test.call("ask", question.clone()).await?.to_text(),
            expected
        );
    }
    assert_has!(
        setup()
            .without_ui()
            .start()
            .await?
            .call("ask", question)
            .await?
            .to_text(),
        "Nobody is there"
    );
    Ok(())
}
