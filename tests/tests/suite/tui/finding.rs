//! Finding old work.

use super::*;

const ALT_LEFT: &str = "\x1b[1;3D";

/// Saves a session of one exchange.
fn save(world: &World, arguments: &[&str], answer: &str) {
    world.server.play([replies::say(answer)]);
    world.run(&[&["-p"], arguments].concat()).ok();
}

#[test]
fn a_search_scrolls_to_what_is_off_the_screen() {
    let (world, mut terminal) = open([]);
    chat(&world, &mut terminal, "one", "The Needle is here.");
    chat(
        &world,
        &mut terminal,
        "two",
        &format!("{}Over.", "hay\n\n".repeat(40)),
    );
    terminal
        .press("draft")
        .press(&ctrl('s'))
        .expect("Search the conversation");
    terminal.press("needle").expect("The Needle is here.");
    terminal.press("s").expect("No match");
    terminal.press(ESC).expect("─\n draft\n");
}

#[test]
fn resume_searches_all_the_text_and_shows_forks_and_sizes() {
    let world = world();
    save(&world, &["about cats"], "They purr.");
    let cats = world.sessions().remove(0);
    save(&world, &["about dogs"], "They bark.");
    save(
        &world,
        &[
            "--fork",
            cats.to_str().unwrap(),
            "--name",
            "kittens",
            "more",
        ],
        &"Small. ".repeat(500),
    );

    let mut terminal = Terminal::start(&world, &[]);
    let screen = terminal.press("/resume\r").expect("└ kittens");
    assert_has!(screen, " kB");
    terminal
        .press(&ctrl('s'))
        .press(&ctrl('s'))
        .expect("largest first");
    terminal.expect("› kittens");
    terminal.press("BARK").expect("› about dogs");
    terminal.expect_gone("about cats");
    terminal.press("\r").expect("They bark.");
}

#[test]
fn resume_renames_and_deletes_but_not_the_open_session() {
    let world = world();
    save(&world, &["about cats"], "They purr.");
    save(&world, &["about dogs"], "They bark.");
    let mut terminal = Terminal::start(&world, &["-c"]);
    terminal.press("/resume\r").expect("› about dogs");
    terminal
        .press(&ctrl('d'))
        .expect("the open session cannot be deleted");
    terminal
        .expect_question("Resume a session")
        .press(DOWN)
        .expect("› about cats");
    terminal
        .press(&ctrl('r'))
        .expect_question("Name the session");
    terminal.press("Felines\r").expect_question("› Felines");
    terminal
        .press(&ctrl('d'))
        .expect_question("Delete this session for good?");
    terminal.press(DOWN).press("\r").expect_gone("Felines");
    assert!(eventually(|| world.sessions().len() == 1));
    assert_has!(world.read(&world.sessions()[0]), "They bark.");
}

#[test]
fn the_tree_filters_folds_and_copies() {
    let (world, mut terminal) = open([]);
    chat(&world, &mut terminal, "one", "First.");
    chat(&world, &mut terminal, "two", "Second.");
    terminal.press("/tree\r").expect("› • agent: Second.");
    terminal.press(&ctrl('x'));
    // This is "Second." in base64, for the terminal's clipboard.
    assert!(eventually(|| terminal.raw().contains("U2Vjb25kLg==")));

    terminal.press(&ctrl('u')).expect_gone("agent:");
    terminal.press(&ctrl('u')).expect("agent: First.");
    terminal
        .press(ALT_LEFT)
        .press(ALT_LEFT)
        .expect("⊞ you: one");
    terminal.expect_gone("you: two");
    terminal.press("second").expect("› • agent: Second.");
}

#[test]
fn up_recalls_the_prompts_of_earlier_sessions() {
    let world = world();
    save(&world, &["from last week"], "Fine.");
    let mut terminal = Terminal::start(&world, &[]);
    chat(&world, &mut terminal, "from today", "Good.");
    terminal.press(UP).expect("─\n from today\n");
    terminal.press(UP).expect("─\n from last week\n");
    terminal.press(DOWN).expect("─\n from today\n");
}
