//! Renderers and shortcuts that could never work are reported.

use pi::registry::Registry;
use pi::ui::{ToolRun, View};

use crate::prelude::*;

pi::extension!("drawing");

#[pi::params]
struct Said {
    words: String,
}

#[pi::render(call = "echo")]
fn wrong_field(said: Said, _: &View) -> String {
    said.words
}

#[pi::render(result = "ecko")]
fn wrong_name(run: ToolRun<Value>, _: &View) -> String {
    run.text
}

#[pi::render(result = "explode")]
fn only_successes(run: ToolRun<Value, u8>, _: &View) -> String {
    run.text
}

#[pi::test]
async fn a_wrong_name_and_a_wrong_type_are_each_reported_once() -> Result<()> {
    let test = Test::start(pi::extensions![probe, self]).await?;
    assert_eq!(test.notices().len(), 1);
    assert_has!(
        test.notices()[0],
        "renders the tool `ecko`, which does not exist: did you mean `echo`?"
    );

    // Neither the model's slip nor a failure without details is the renderer's fault.
    test.call("echo", json!({})).await?;
    test.call("explode", json!({})).await?;
    test.screen().conversation();
    assert_lacks!(test.errors().concat(), "render");

    test.call("echo", text("hi")).await?;
    test.screen().conversation();
    assert_has!(test.screen().conversation(), "echo {\"text\":\"hi\"}");
    let errors = test.errors().concat();
    assert_eq!(
        errors.matches("does not fit its type").count(),
        1,
        "{errors}"
    );
    assert_has!(errors, "missing field `words`");

    let mismatches = Registry::new(pi::extensions![probe, self])?.mismatches();
    assert_has!(
        mismatches[1],
        "with the field `words`, which that tool does not have"
    );
    Ok(())
}

#[pi::test]
async fn a_shortcut_cannot_take_a_key_that_is_needed() -> Result<()> {
    let test = Test::start(pi::extensions![]).await?;
    let bind = |key: &str| {
        let command = pi::Command::new("", "", |_, _| async { Ok(()) });
        test.context().add_shortcut(key.parse()?, command)
    };
    assert_has!(error_of(bind("x")), "types a character");
    assert_has!(error_of(bind("enter")), "is reserved");
    bind("alt+x")?;
    assert_has!(error_of(bind("alt+x")), "is the shortcut of");
    test.context().remove_shortcut("alt+x".parse()?)?;
    bind("alt+x")
}

#[pi::test]
async fn a_renderer_of_results_can_leave_the_params_out() -> Result<()> {
    let test = Test::start(pi::extensions![probe]).await?;
    let render = |run: pi::ui::ToolRun<()>, _: &pi::ui::View, _: &Context| {
        Ok(format!("<{}>", run.text).into())
    };
    test.context()
        .add_renderer(pi::ui::Renderer::result("echo", render))?;
    test.call("echo", text("hi")).await?;
    assert_has!(test.screen().conversation(), "<hi>");
    Ok(())
}
