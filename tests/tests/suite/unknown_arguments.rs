//! An argument that the tool does not know may be the one that made the call safe.

use std::collections::BTreeMap;

use crate::prelude::*;

pi::extension!("unknown-arguments");

#[pi::params]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Step {
    Copy { from: String },
    Remove { path: String },
}

#[pi::params]
#[serde(rename_all = "camelCase")]
struct Closed {
    dry_run: Option<bool>,
    #[serde(default)]
    steps: Vec<Step>,
}

/// Return the arguments.
#[pi::tool]
fn closed(params: Closed, ctx: ToolContext) -> String {
    let paths: Vec<_> = params
        .steps
        .iter()
        .map(|(Step::Copy { from: path } | Step::Remove { path })| path)
        .collect();
    format!("{} {:?} {paths:?}", ctx.input(), params.dry_run)
}

#[pi::params]
struct Open {
    name: String,
    #[serde(flatten)]
    more: BTreeMap<String, Value>,
}

/// Return the other arguments.
#[pi::tool]
fn open(params: Open) -> String {
    format!("{} {}", params.name, json!(params.more))
}

#[pi::test]
async fn one_with_a_value_is_refused_and_the_nearest_is_named() -> Result<()> {
    let test = Test::start(pi::extensions![self]).await?;
    for (arguments, complaint) in [
        (
            json!({ "dry_run": true }),
            "dry_run: is unknown; did you mean `dryRun`?",
        ),
        (
            json!({ "overwrite": false }),
            "overwrite: is unknown. The known ones are: dryRun, steps",
        ),
        (
            json!({ "steps": [{ "kind": "remove", "path": "a", "from": "b" }] }),
            "steps[0].from: is unknown",
        ),
    ] {
        let output = test.call("closed", arguments).await?;
        assert!(output.is_error);
        assert_has!(output.to_text(), complaint);
    }
    Ok(())
}

#[pi::test]
async fn empty_values_and_remarks_are_dropped() -> Result<()> {
    let test = Test::start(pi::extensions![self]).await?;
    let arguments =
        json!({ "description": "Tidy up", "cwd": "", "env": {}, "tags": [], "background": null });
    assert_eq!(
        test.call("closed", arguments).await?.to_text(),
        "{} None []"
    );
    Ok(())
}

#[pi::test]
async fn a_schema_that_takes_more_keys_gets_them() -> Result<()> {
    let test = Test::start(pi::extensions![self]).await?;
    let arguments = json!({ "name": "a", "description": "b", "n": 1 });
    assert_eq!(
        test.call("open", arguments).await?.to_text(),
        r#"a {"description":"b","n":1}"#
    );

    let repeat = |arguments: Value, _| async move { Ok(ToolOutput::text(arguments.to_string())) };
    let mut schema = json!({ "type": "object", "properties": { "dryRun": { "type": "boolean" } } });
    test.context()
        .add_tool(pi::Tool::with_schema("silent", "", schema.clone(), repeat))?;
    schema["additionalProperties"] = false.into();
    test.context()
        .add_tool(pi::Tool::with_schema("strict", "", schema, repeat))?;
    assert_eq!(
        test.call("silent", json!({ "n": 1 })).await?.to_text(),
        r#"{"n":1}"#
    );
    assert_has!(
        test.call("strict", json!({ "n": 1 })).await?.to_text(),
        "n: is unknown"
    );
    for tool in ["silent", "strict"] {
        assert_has!(
            test.call(tool, json!({ "dry_run": true })).await?.to_text(),
            "did you mean `dryRun`?"
        );
    }
    Ok(())
}
