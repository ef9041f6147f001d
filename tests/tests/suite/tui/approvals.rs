//! A dialog that opens by itself gets no key that was meant for the editor.

use super::*;

const QUESTION: &str = "Allow this?";

/// The guard asks about this command, which leaves the file `.pi/ran`.
fn guarded() -> [Response; 3] {
    let command = json!({ "command": "# no-sandbox\nmkdir .pi && touch .pi/ran" });
    [
        replies::call("bash", command),
        replies::say("First answer."),
        replies::say("Second answer."),
    ]
}

fn has_run(world: &World) -> bool {
    world.cwd.join(".pi/ran").exists()
}

#[test]
fn words_and_enter_go_to_the_editor_and_answer_nothing() {
    let (world, mut terminal) = open(guarded());
    terminal.press("go\r").expect_question(QUESTION);
    let screen = terminal.press("wait\r").expect("Steering: wait");
    assert_has!(screen, "› No\n");
    assert!(!has_run(&world));
    assert_eq!(world.read("../agent/guard.json"), "");
}

#[test]
fn a_draft_keeps_the_keys_until_tab_and_is_still_there_afterwards() {
    let (world, mut terminal) = open(guarded());
    terminal
        .press("go\rhalf a thought")
        .expect("(tab to answer)");
    let screen = terminal
        .press(DOWN)
        .press(" more")
        .expect("half a thought more");
    assert_has!(screen, "› No\n");

    // Within a moment of typing, Tab is the editor's too.
    std::thread::sleep(std::time::Duration::from_secs(1));
    terminal.press("\t").expect_question(QUESTION);
    assert_has!(
        terminal.press(DOWN).press("\r").expect("First answer."),
        "half a thought more"
    );
    assert!(has_run(&world));
}

#[test]
fn recalling_the_last_prompt_does_not_pick_from_a_list() {
    let world = world();
    let question = json!({ "question": "Which?", "options": ["Keep it", "Wipe it"] });
    world.server.play([replies::call("ask", question)]);
    let mut terminal = Terminal::start(&world, &["--tools", "+ask"]);
    terminal.press("go\r").expect_question("› Keep it");
    terminal.press(UP).press("\r").expect("Steering: go");
    terminal
        .expect_question("› Keep it")
        .press("wipe\r")
        .expect("Steering: wipe");
    assert_eq!(world.server.requests().len(), 1);
}

#[test]
fn always_takes_a_second_step_that_starts_on_going_back() {
    let (world, mut terminal) = open(guarded());
    terminal.press("go\r").expect_question(QUESTION);
    terminal
        .press(DOWN)
        .press(DOWN)
        .press("\r")
        .expect("› Go back");
    terminal.press("\r").expect("› No\n");
    assert_eq!(world.read("../agent/guard.json"), "");
    terminal
        .press(DOWN)
        .press(DOWN)
        .press("\r")
        .press(DOWN)
        .press("\r")
        .expect("First answer.");
    assert!(has_run(&world));
    assert_has!(world.read("../agent/guard.json"), "write:");
}

#[test]
fn a_refusal_can_give_its_reason_to_the_model() {
    let (world, mut terminal) = open(guarded());
    terminal.press("go\r").expect_question(QUESTION);
    terminal
        .press(&DOWN.repeat(3))
        .press("\r")
        .expect_question("Why not?");
    terminal.press("use /tmp\r").expect("First answer.");
    assert_has!(last_sent(&world), "The user says: use /tmp");
    assert!(!has_run(&world));
}
