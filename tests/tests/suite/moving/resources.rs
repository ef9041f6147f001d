use super::*;

#[test]
fn a_template_wins_over_a_bundled_command_which_stays_in_reach() {
    let world = world();
    world.file("../agent/prompts/plan.md", "Draft steps for $ARGUMENTS");
    world.file("../agent/prompts/session.md", "Sum up");
    assert_eq!(
        expansion(&world, "/plan the parser"),
        "Draft steps for the parser"
    );
    assert_eq!(expansion(&world, "/session"), "Sum up");
    assert_has!(world.run(&["-p", "/builtin:session"]).ok(), "0 in, 0 out");
    assert_has!(
        world.run(&["doctor"]).ok(),
        "the built-in command is /builtin:plan"
    );
}

#[test]
fn a_template_keeps_pasted_text_and_words_that_it_has_no_place_for() {
    let world = world();
    world.file("../agent/prompts/why.md", "Explain:\n$ARGUMENTS");
    world.file("../agent/prompts/review.md", "Review the change.");
    let code = "if x:\n    print( \"a\" )";
    assert_eq!(
        expansion(&world, &format!("/why {code}")),
        format!("Explain:\n{code}")
    );
    assert_eq!(
        expansion(&world, "/review the parser"),
        "Review the change.\n\nthe parser"
    );
}

#[test]
fn a_description_may_hold_a_colon() {
    let world = world();
    world.file(
        "../agent/skills/tidy/SKILL.md",
        "---\nname: tidy\ndescription: Use when: unsorted\n---\nSort.",
    );
    assert_has!(request_for(&world, "hi"), "Use when: unsorted");
}

#[test]
fn a_worktree_inside_its_checkout_loads_the_instructions_once() {
    let mut world = world();
    world.file("AGENTS.md", "use-tabs");
    shell(
        &world,
        "git init -q; git add .; git commit -qm one; git worktree add -q inner",
    );
    world.cwd.push("inner");
    assert_eq!(request_for(&world, "hi").matches("use-tabs").count(), 1);
}
