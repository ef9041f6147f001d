//! Another program replaces, removes or rewrites the open session's file.

use std::fs;
use std::path::Path;

use pi::session::Session;

use crate::prelude::*;

fn texts_in(file: &Path) -> Vec<String> {
    Session::read(file)
        .unwrap()
        .messages()
        .iter()
        .map(|message| message.text())
        .collect()
}

fn replace(file: &Path, content: &[u8]) {
    let copy = file.with_extension("copy");
    fs::write(&copy, content).unwrap();
    fs::rename(copy, file).unwrap();
}

#[pi::test]
async fn no_turn_is_lost() -> Result<()> {
    // Each gets the file, and what it held after the first exchange.
    let accidents: [fn(&Path, &[u8]); 6] = [
        |file, _| replace(file, &fs::read(file).unwrap()),
        |file, older| replace(file, older),
        |file, _| fs::remove_dir_all(file.parent().unwrap()).unwrap(),
        |file, older| fs::write(file, older).unwrap(),
        |file, _| fs::write(file, "").unwrap(),
        |file, _| replace(file, b"something else\n"),
    ];
    for (number, accident) in accidents.into_iter().enumerate() {
        let test = Test::start(pi::extensions![probe]).await?;
        let session = test.context().session()?.clone();
        test.chat("one", "1").await?;
        let file = session.file().unwrap();
        let older = fs::read(&file)?;
        test.chat("two", "2").await?;
        accident(&file, &older);
        test.chat("three", "3").await?;

        assert_eq!(
            texts_in(&session.file().unwrap()),
            ["one", "1", "two", "2", "three", "3"],
            "{number}"
        );
        assert_eq!(test.requests()[2].messages.len(), 5);
        assert_eq!(test.notices().len(), 1);
        assert_has!(test.notices()[0], "the conversation is saved in");
        if session.file() != Some(file.clone()) {
            assert_eq!(fs::read_to_string(file)?, "something else\n");
        }
    }
    Ok(())
}

#[pi::test]
async fn a_failed_read_is_an_error_and_no_damaged_line() -> Result<()> {
    let test = Test::start(pi::extensions![probe]).await?;
    test.chat("one", "1").await?;
    let file = test.context().session()?.file().unwrap();
    let session = Session::read(&file)?;
    fs::write(&file, "")?;
    assert_has!(
        error_of(session.stored_entries(None)),
        "cannot read the session"
    );
    assert_has!(
        error_of(pi_cli::export_html(&session, test.cwd(), None)),
        "cannot read the session"
    );
    assert_eq!(session.take_warnings(), [""; 0]);
    Ok(())
}

#[cfg(target_os = "linux")]
#[test]
fn rpc_mode_syncs_the_file_before_it_says_that_the_agent_is_idle() {
    let mut world = world();
    let source = r#"
        #include <stdio.h>
        int fdatasync(int descriptor) {
            char link[64];
            sprintf(link, "/proc/self/fd/%d", descriptor);
            FILE *from = fopen(link, "r"), *to = fopen("synced", "w");
            for (int byte; (byte = fgetc(from)) != EOF;) fputc(byte, to);
            return fclose(from) | fclose(to);
        }"#;
    world.file("spy.c", source);
    pi_tests::world::finish(
        &mut world.program("cc", &["-shared", "-fPIC", "-o", "spy.so", "spy.c"]),
    )
    .ok();
    world
        .variables
        .push(("LD_PRELOAD".into(), world.cwd.join("spy.so").into()));
    world.server.play([replies::say("the answer")]);
    let mut rpc = world.start(&["--mode", "rpc"]);
    rpc.send(json!({ "type": "prompt", "message": "hi" }));
    rpc.next("agent_settled");
    assert_has!(world.read("synced"), "the answer");
}

#[pi::test]
async fn a_hand_over_keeps_every_queued_message() -> Result<()> {
    let old = Test::start(pi::extensions![probe]).await?;

    old.replies([say("").stall()])
        .agent()
        .submit("first".into())
        .await?;
    old.until(|test| test.requests().len() == 1).await;
    old.context().send_message(
        CustomMessage::new("note", "with the next prompt"),
        pi::Delivery::NextTurn,
    )?;
    old.context().send_message(
        CustomMessage::new("note", "an extension steers"),
        pi::Delivery::Steer,
    )?;
    old.context()
        .send_user_message("the user follows up", pi::Delivery::FollowUp)
        .await?;
    let handover = pi::json::parse(&json!(old.agent().hand_over().await).to_string())?;

    let new = Test::setup(pi::extensions![probe])
        .configure(|options| options.handover = Some(handover))
        .start()
        .await?;
    new.replies([say("a")]).chat("second", "b").await?;
    let expected = [
        "second",
        "with the next prompt",
        "an extension steers",
        "a",
        "the user follows up",
        "b",
    ];
    assert_eq!(new.history()[2..], expected);
    Ok(())
}
