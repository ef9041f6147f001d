//! No reply and no refusal leaves a session stuck, or passes for an answer.

use pi::provider::ErrorKind::{Overflow, Refused};

use crate::prelude::*;

fn with_window(tokens: u64) -> World {
    let world = world();
    let mut provider = world.server.provider("openai-completions");
    provider["models"][0]["contextWindow"] = tokens.into();
    world.file(
        "../agent/models.json",
        json!({ "providers": { "mock": provider } }).to_string(),
    );
    world
}

fn is_summary(request: &pi_tests::server::Request) -> bool {
    request.json().get("tools").is_none()
}

fn overflow() -> Response {
    Response::failure(400, "maximum context length exceeded")
}

#[pi::test]
async fn a_refused_image_is_left_out_from_then_on() -> Result<()> {
    let test = Test::start(pi::extensions![probe]).await?;
    let mut prompt = pi::agent::Prompt::from("look");
    prompt.images.push(Content::image(&pictures::dot())?);
    test.replies([
        fail(Refused, "Could not process image"),
        say("I cannot see it."),
    ])
    .prompt(prompt)
    .await?;
    test.chat("next", "fine").await?;
    assert_has!(test.requests()[2].texts()[0], "the provider refused it");
    assert_has!(
        test.notices()[0],
        "Could not process image; trying again without the latest images"
    );
    assert_has!(test.notices()[1], "goes on without the latest images");
    Ok(())
}

#[test]
fn a_refusal_that_names_no_cause_is_reported_once_and_mended_when_it_repeats() {
    let world = world();
    world.server.play([replies::call("echo", text("poison"))]);
    world.server.handle(|request| {
        let has_poison = request.text.contains(r#""content":"poison""#);
        if has_poison {
            Response::failure(400, "Bad request")
        } else {
            replies::say("fine")
        }
    });
    assert_has!(world.run(&["-p", "go"]).failed(), "Bad request");
    assert_eq!(world.server.requests().len(), 2);
    let second = world.run(&["-c", "-p", "go on"]);
    assert_has!(
        second.stderr,
        "goes on without the prompts and tool results that the model has not answered"
    );
    assert_eq!(second.ok(), "fine\n");
    assert_eq!(world.run(&["-c", "-p", "more"]).stderr, "");
}

#[pi::test]
async fn old_calls_are_retold_as_text_and_a_remedy_that_fails_changes_nothing() -> Result<()> {
    let test = Test::start(pi::extensions![probe]).await?;
    test.call("echo", text("kept")).await?;
    let before = test.history();
    test.replies(vec![fail(Refused, "no"); 5]);
    assert!(test.prompt("one").await.is_err() && test.prompt("two").await.is_err());
    assert_eq!(test.history()[..4], before);
    assert!(test.history().contains(&"one".to_owned()));

    test.replies(vec![fail(Refused, "no"); 2])
        .chat("three", "fine")
        .await?;
    assert_eq!(
        test.requests().last().unwrap().texts()[1],
        r#"[I called echo with {"text":"kept"}, and got: kept]"#
    );
    Ok(())
}

#[test]
fn one_turn_that_is_larger_than_the_window_is_cut() {
    // In the second case we believe in a window that the server does not have.
    for window in [32_768, 1_000_000] {
        let world = with_window(window);
        world.file("f", format!("{}\n", "x".repeat(49)).repeat(900));
        world
            .server
            .play([replies::calls(vec![("read", json!({ "path": "f" })); 4])]);
        world.server.handle(|request| {
            if request.text.len() / 4 > 32_768 {
                overflow()
            } else {
                replies::say("ok")
            }
        });
        let finished = world.run(&["-p", "read the files"]);
        assert_has!(finished.stderr, "cut short");
        assert_eq!(finished.ok(), "ok\n");
        assert_has!(world.server.last().text, "Ask for less at once");
    }
}

#[pi::test]
async fn a_prompt_that_is_too_large_is_not_cut_and_does_not_block_the_next() -> Result<()> {
    let test = Test::start(pi::extensions![probe]).await?;
    assert!(
        test.replies([fail(Overflow, "too long")])
            .prompt("word ".repeat(20_000))
            .await
            .is_err()
    );
    assert_eq!(test.requests().len(), 1);
    test.replies([fail(Overflow, "too long"), say("Notes.")])
        .chat("never mind", "fine")
        .await?;
    assert_eq!(test.history().last().unwrap(), "fine");
    Ok(())
}

#[test]
fn a_summary_that_is_always_cut_gives_way_to_excerpts() {
    let world = with_window(32_768);
    world.server.handle(|request| match request.text.len() / 4 {
        32_769.. => overflow(),
        _ if is_summary(request) => {
            Response::events(replies::words("half a note").chain([replies::finish("length")]))
        }
        _ => replies::say(&"y".repeat(30_000)),
    });
    for turn in 0..7 {
        world.run(&["-c", "-p", &format!("prompt {turn}")]).ok();
    }
    assert_has!(world.server.last().text, "Excerpts of the conversation");
    assert_has!(world.server.last().text, "prompt 0");
    assert_lacks!(world.read(&world.sessions()[0]), "half a note");
}

#[pi::test]
async fn a_compaction_that_frees_nothing_is_not_repeated() -> Result<()> {
    let test = Test::start(pi::extensions![probe]).await?;
    let heavy = || say("answer").tokens(120_000, 10);
    test.replies([heavy(), say("Notes."), heavy(), heavy(), heavy()]);
    for prompt in ["one", "two", "three", "four"] {
        assert_eq!(test.prompt(prompt).await?, "answer");
    }
    assert_eq!(
        test.events()
            .iter()
            .filter(|event| event["type"] == "compaction_start")
            .count(),
        1
    );
    Ok(())
}

#[test]
fn an_empty_reply_is_retried_and_then_reported() {
    let world = world();
    let thinking = Response::events([
        replies::delta(json!({ "reasoning": "hm" })),
        replies::finish("stop"),
    ]);
    world
        .server
        .play([replies::say(" "), thinking, replies::say("at last")]);
    assert_eq!(world.run(&["-p", "go"]).ok(), "at last\n");
    world.server.handle(|_| replies::say(""));
    assert_has!(
        world.run(&["-p", "go"]).failed(),
        "error: the model's reply was empty"
    );
    world
        .server
        .play([Response::events([replies::finish("length")])]);
    assert_has!(world.run(&["-p", "go"]).failed(), "before it had an answer");
}
