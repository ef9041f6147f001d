//! Commands with typed arguments.

use crate::prelude::*;

pi::extension!("typed");

#[pi::params]
#[derive(Debug)]
#[serde(rename_all = "lowercase")]
enum Target {
    /// For testers.
    Stage,
    Prod,
}

#[pi::params]
struct Deploy {
    /// Where to.
    target: Target,
    #[param(default = 1, max = 9)]
    copies: u8,
    note: Option<String>,
    /// Change nothing.
    dry_run: bool,
}

#[pi::command]
fn deploy(params: Deploy, ctx: Context) {
    let Deploy {
        target,
        copies,
        note,
        dry_run,
    } = params;
    ctx.ui().notify(format!(
        "{target:?} {copies} {} {dry_run}",
        note.unwrap_or_default()
    ));
}

#[pi::params]
struct Tag {
    names: Vec<String>,
}

#[pi::command]
fn tag(params: Tag, ctx: Context) {
    ctx.ui().notify(params.names.join("|"));
}

#[pi::command]
fn wait(seconds: u32, ctx: Context) {
    ctx.ui().notify(seconds.to_string());
}

#[pi::command]
fn greet(name: Option<String>, ctx: Context) {
    ctx.ui().notify(format!("{name:?}"));
}

#[pi::test]
async fn the_text_is_read_as_people_type_it() -> Result<()> {
    let test = Test::start(pi::extensions![self]).await?;
    for (line, read) in [
        ("/greet", "None"),
        ("/greet Ada L", "Some(\"Ada L\")"),
        (
            "/deploy prod 1 never -- --dry-run",
            "Prod 1 never -- --dry-run false",
        ),
        ("/deploy prod", "Prod 1  false"),
        (
            "/deploy  --dry-run stage 3 don't  use --force",
            "Stage 3 don't  use --force true",
        ),
        ("/deploy prod --copies=2 \"a b\"", "Prod 2 a b false"),
        (
            "/deploy prod 2 \"a\" and\n'b' --dry-run",
            "Prod 2 \"a\" and\n'b' true",
        ),
        (
            "/deploy --note 'x y' --target prod --dry-run=false",
            "Prod 1 x y false",
        ),
        ("/deploy prod 1 -- --dry-run", "Prod 1 --dry-run false"),
        ("/tag é 'b c' \" C:\\d", "é|b c|\"|C:\\d"),
        ("/tag", ""),
        ("/wait 5", "5"),
    ] {
        test.prompt(line).await?;
        assert_eq!(test.notices().pop().unwrap(), read, "{line}");
    }
    Ok(())
}

#[pi::test]
async fn a_mistake_gets_its_cause_and_the_usage() -> Result<()> {
    let test = Test::start(pi::extensions![self]).await?;
    let usage = "Usage: /deploy <stage|prod> [copies] [note] [--dry-run]\n  --target   Where to.\n  --dry-run  Change nothing.";
    for (line, cause) in [
        ("/deploy", "<stage|prod> is missing"),
        ("/deploy moon", "target: "),
        ("/deploy prod 10", "copies: "),
        ("/deploy prod --dryrun", "did you mean `--dry-run`?"),
        ("/deploy prod --copies", "`--copies` needs a value"),
    ] {
        let error = error_of(test.prompt(line).await);
        assert_has!(error, cause);
        assert!(error.ends_with(usage), "{error}");
    }
    assert_has!(
        error_of(test.prompt("/wait 1 2").await),
        "`2` is one argument too many"
    );

    test.prompt("/deploy --help").await?;
    assert_eq!(test.notices(), [usage]);
    Ok(())
}

#[pi::test]
async fn values_and_options_are_completed() -> Result<()> {
    let test = Test::start(pi::extensions![self]).await?;
    let complete = |typed| -> Vec<_> {
        let completions = test.context().complete_command("deploy", typed);
        completions
            .into_iter()
            .map(|completion| completion.value)
            .collect()
    };
    assert_eq!(complete(""), ["stage", "prod"]);
    assert_eq!(complete("--dry-run p"), ["--dry-run prod"]);
    assert_eq!(complete("prod 2 --"), ["prod 2 --note", "prod 2 --dry-run"]);
    assert!(complete("prod ").is_empty());
    assert_eq!(
        test.context().complete_command("deploy", "s")[0].description,
        "For testers."
    );
    Ok(())
}
