//! Who can reach a tool, what it says about itself, and `tool_search`.

use pi::{ChildOptions, ForkPosition, Namespace, Navigation};

use crate::prelude::*;

pi::extension!("exposed");

const JIRA: Namespace = Namespace::new("jira", "Issues and sprints");

#[pi::output]
struct Issue {
    /// Its key.
    key: String,
    assignee: Option<String>,
}

/// Create an issue.
#[pi::tool(deferred, namespace = JIRA, open_world, destructive = false)]
fn create_issue() -> Result<Issue> {
    Ok(Issue {
        key: "A-1".into(),
        assignee: None,
    })
}

/// Close the current sprint.
#[pi::tool(deferred, namespace = JIRA)]
fn end_iteration() -> Vec<u32> {
    Vec::new()
}

/// Tell the weather.
#[pi::tool(deferred, read_only)]
fn forecast() -> &'static str {
    "sun"
}

/// For the model.
#[pi::tool(model_only)]
fn plan() {}

/// For extensions.
#[pi::tool(extensions_only)]
fn helper() -> impl pi::serde::Serialize {
    "helped"
}

/// For nobody.
#[pi::tool(overrides, hidden)]
fn explode() {}

const ALL: pi::Bundle = pi::extensions![self, probe, pi_extensions::tool_search];

async fn search(test: &Test, query: &str) -> Result<Value> {
    let output = test.call("tool_search", json!({ "query": query })).await?;
    Ok(output.details["loaded"].clone())
}

fn is_on(test: &Test, tool: &str) -> bool {
    test.context().active_tools().contains(&tool.into())
}

#[pi::test]
async fn each_exposure_has_its_callers() -> Result<()> {
    let test = Test::start(ALL).await?;
    assert_eq!(
        test.context().active_tools(),
        ["plan", "echo", "hang", "relay", "tool_search"]
    );
    for (tool, to_model, to_extension) in [
        ("plan", "Done.", "only the model"),
        ("helper", "There is no tool", "helped"),
        ("forecast", "Load it with `tool_search`", "sun"),
        ("explode", "There is no tool", "There is no tool"),
    ] {
        assert_has!(test.call(tool, json!({})).await?.to_text(), to_model);
        let relayed = test
            .call("relay", json!({ "tool": tool, "arguments": {} }))
            .await?;
        assert_has!(relayed.to_text(), to_extension);
    }
    Ok(())
}

#[pi::test]
async fn the_search_loads_tools_until_none_is_left() -> Result<()> {
    let test = Test::start(ALL).await?;
    assert_eq!(
        search(&test, "closing sprints").await?,
        json!(["end_iteration", "create_issue"])
    );
    let requests = test.requests();
    assert!(
        requests[0]
            .system_prompt
            .ends_with("- jira (2 tools) Issues and sprints\n- forecast")
    );
    assert!(!requests[0].tools.contains(&"create_issue".into()));
    assert!(requests[1].tools.contains(&"create_issue".into()));

    assert_eq!(search(&test, "nonsense").await?, Value::Null);
    assert_eq!(test.requests()[2].system_prompt, requests[0].system_prompt);
    assert_eq!(search(&test, "forecast").await?, json!(["forecast"]));
    assert!(!is_on(&test, "tool_search"));
    Ok(())
}

#[pi::test]
async fn what_is_loaded_follows_resume_fork_and_the_tree() -> Result<()> {
    let test = Test::start(ALL).await?;
    test.chat("first", "answer").await?;
    search(&test, "weather").await?;
    let file = test.context().session()?.file().unwrap();

    test.context().new_session(None).await?;
    assert!(!is_on(&test, "forecast"));
    test.context().switch_session(&file).await?;
    assert!(is_on(&test, "forecast"));
    test.context()
        .fork(&test.entry_id("Done."), ForkPosition::At)
        .await?;
    assert!(is_on(&test, "forecast"));
    test.context()
        .navigate_tree(&test.entry_id("answer"), Navigation::default())
        .await?;
    assert!(!is_on(&test, "forecast"));
    Ok(())
}

#[pi::test]
async fn no_choice_of_tools_strands_a_deferred_one_or_lets_a_ruled_out_one_in() -> Result<()> {
    let without_search = Test::start(pi::extensions![self]).await?;
    assert!(is_on(&without_search, "forecast"));

    let test = Test::setup(ALL)
        .tools(["-forecast", "+end_iteration"])
        .start()
        .await?;
    assert!(is_on(&test, "end_iteration"));
    test.context()
        .set_active_tools(test.context().active_tools())?;
    assert_eq!(search(&test, "weather").await?, Value::Null);
    assert_eq!(search(&test, "issue").await?, json!(["create_issue"]));
    assert!(is_on(&test, "create_issue"));

    let plain = Test::start(pi::extensions![probe, pi_extensions::tool_search]).await?;
    assert!(!is_on(&plain, "tool_search"));
    plain
        .context()
        .set_active_tools(plain.context().active_tools())?;
    let late = pi::Tool::new("late", "", |(), _| async { Ok(ToolOutput::text("")) });
    plain
        .context()
        .add_tool(late.with_exposure(pi::Exposure::Deferred))?;
    assert!(is_on(&plain, "tool_search"));
    Ok(())
}

#[pi::test]
async fn a_child_loads_for_itself() -> Result<()> {
    let test = Test::start(ALL).await?;
    test.replies([
        call("tool_search", json!({ "query": "weather" })),
        say("Loaded."),
    ]);
    let child = test.context().start_child(ChildOptions::new())?;
    child.prompt("go").await?;
    assert!(child.context().active_tools().contains(&"forecast".into()));
    assert!(!is_on(&test, "forecast"));
    Ok(())
}

#[pi::test]
async fn annotations_and_the_output_schema_describe_a_tool() -> Result<()> {
    let test = Test::start(ALL).await?;
    let tools = test.context().tools();
    let tool = |name: &str| {
        &tools
            .iter()
            .find(|tool| tool.item.name() == name)
            .unwrap()
            .item
    };
    assert_eq!(
        json!(tool("create_issue").annotations()),
        json!({ "destructiveHint": false, "openWorldHint": true })
    );
    assert_eq!(
        json!(tool("forecast").annotations()),
        json!({ "readOnlyHint": true })
    );

    let schema = tool("create_issue").output_schema().unwrap();
    assert_eq!(schema["properties"]["key"]["description"], "Its key.");
    let output = test.context().call_tool("create_issue", json!({})).await?;
    assert!(jsonschema::is_valid(&schema, &output.details));
    assert!(!jsonschema::is_valid(&schema, &json!({ "key": 1 })));
    assert_eq!(
        tool("end_iteration").output_schema().unwrap()["type"],
        "array"
    );
    for name in ["forecast", "helper", "plan", "relay"] {
        assert_eq!(tool(name).output_schema(), None, "{name}");
    }
    Ok(())
}

#[pi::test]
async fn a_loaded_tool_that_is_turned_off_stays_off() -> Result<()> {
    let test = Test::start(ALL).await?;
    test.chat("first", "answer").await?;
    search(&test, "sprints issue weather").await?;
    let all = test.context().active_tools();
    test.context().set_active_tools(["relay"])?;
    assert_eq!(test.context().active_tools(), ["relay"]);
    let relayed = test
        .call("relay", json!({ "tool": "forecast", "arguments": {} }))
        .await?;
    assert!(relayed.is_error);

    test.context().set_active_tools(all)?;
    assert!(is_on(&test, "forecast"));
    test.context()
        .navigate_tree(&test.entry_id("answer"), Navigation::default())
        .await?;
    assert!(!is_on(&test, "forecast"));
    assert!(is_on(&test, "tool_search"));
    Ok(())
}
