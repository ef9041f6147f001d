//! Wrappers around tools, typed handlers of results, and the base tools in tests.

use pi::Tool;

use crate::prelude::*;

pi::extension!("wrapping");

#[pi::params]
struct Bash {
    command: String,
}

#[pi::tool(wraps = "bash")]
async fn logged(bash: Bash, ctx: ToolContext) -> Result<ToolOutput> {
    let output = ctx.call_wrapped().await?;
    Ok(ToolOutput::text(format!(
        "{} gave {}",
        bash.command,
        output.to_text()
    )))
}

#[pi::on("tool_result", tool = "bash")]
fn count(bash: &Bash, result: &mut ToolResult) {
    result.set_text(format!("{} ({})", result.text(), bash.command.len()));
}

mod replacing {
    pi::extension!("replacing");

    /// Another echo.
    #[pi::tool(overrides)]
    fn echo() {}
}

#[pi::test]
async fn a_wrapper_leaves_all_that_the_model_and_the_gates_see() -> Result<()> {
    let plain = Test::start(pi::extensions![pi_extensions::base_tools]).await?;
    let test = Test::start(pi::extensions![self, pi_extensions::base_tools]).await?;
    let describe = |test: &Test| {
        let tools = test.context().tools();
        let declarations: Vec<_> = tools
            .iter()
            .map(|tool| pi::provider::ToolDeclaration::from(&*tool.item))
            .collect();
        let prompt = test
            .context()
            .system_prompt()
            .replace(test.cwd().to_str().unwrap(), "");
        (declarations, prompt)
    };
    assert_eq!(describe(&test), describe(&plain));

    let arguments = json!({ "command": "echo hi", "timeout": 9 });
    assert_eq!(
        test.context().effects("bash", &arguments)?.unwrap().runs,
        ["echo hi"]
    );
    assert_eq!(
        test.call("bash", arguments).await?.to_text(),
        "echo hi gave hi (7)"
    );
    assert_has!(
        test.call("bash", json!({ "command": "true", "cwd": "/" }))
            .await?
            .to_text(),
        "do not fit"
    );
    assert!(
        !test
            .call("write", json!({ "path": "a", "content": "" }))
            .await?
            .is_error
    );
    Ok(())
}

#[pi::test]
async fn a_wrapper_waits_for_its_tool_and_stays_outermost() -> Result<()> {
    let test = Test::start(pi::extensions![self]).await?;
    assert_has!(
        test.notices()[0],
        "wraps the tool `bash`, which does not exist"
    );
    let ctx = test.context();
    assert!(ctx.tools().is_empty());

    let bash = |answer: &'static str| {
        Tool::new("bash", "", move |_: Bash, _| async move {
            Ok(ToolOutput::text(answer))
        })
    };
    let run = async || {
        test.call("bash", json!({ "command": "x" }))
            .await
            .unwrap()
            .to_text()
    };
    ctx.add_tool(bash("one"))?;
    ctx.add_tool(bash("two").overrides())?;
    assert_eq!(run().await, "x gave two (1)");
    ctx.remove_tool("bash")?;
    assert_eq!(run().await, "x gave one (1)");
    ctx.remove_tool("bash")?;
    assert!(ctx.tools().is_empty());
    Ok(())
}

#[pi::test]
async fn an_override_keeps_the_lines_of_the_system_prompt() -> Result<()> {
    let test = Test::start(pi::extensions![probe, replacing]).await?;
    assert_has!(test.context().system_prompt(), "Repeat a text");
    assert_has!(test.context().system_prompt(), "Echo sparingly.");
    Ok(())
}

#[pi::test]
async fn the_fakes_have_the_real_tools_effects_and_required_params() -> Result<()> {
    let real = Test::start(pi::extensions![pi_extensions::base_tools]).await?;
    let fake = Test::setup(pi::extensions![])
        .fake_base_tools()
        .start()
        .await?;
    let fakes = fake.context().tools();
    assert_eq!(fakes.len(), real.context().tools().len());
    for (real_tool, fake_tool) in real.context().tools().iter().zip(&fakes) {
        let name = real_tool.item.name();
        let required = |tool: &Tool| {
            tool.schema()["required"]
                .as_array()
                .cloned()
                .unwrap_or_default()
        };
        assert_eq!(
            required(&real_tool.item),
            required(&fake_tool.item),
            "{name}"
        );
        let arguments =
            json!({ "path": "/a", "command": "b", "content": "", "edits": [], "pattern": "" });
        assert_eq!(
            real.context().effects(name, &arguments)?,
            fake.context().effects(name, &arguments)?,
            "{name}"
        );
    }
    Ok(())
}

mod misfit {

    pi::extension!("misfit");

    #[pi::params]
    struct Misnamed {
        cmd: String,
    }

    #[pi::tool(wraps = "bash")]
    fn around(params: Misnamed) -> String {
        params.cmd
    }
}

#[test]
fn a_wrapper_whose_params_never_fit_is_reported() -> Result<()> {
    let registry = pi::registry::Registry::new(pi::extensions![pi_extensions::base_tools, misfit])?;
    assert_has!(
        registry.mismatches().concat(),
        "wraps the tool `bash` with the field `cmd`"
    );
    Ok(())
}

#[pi::test]
async fn a_test_can_fake_a_program_and_prepare_its_project() -> Result<()> {
    let test = Test::setup(pi::extensions![pi_extensions::base_tools])
        .program("gh", "echo \"$1\"; cat prepared")
        .prepare(|cwd| Ok(std::fs::write(cwd.join("prepared"), "ready")?))
        .start()
        .await?;
    assert_eq!(
        test.context().exec("gh", ["issue"]).await?.stdout,
        b"issue\nready"
    );
    assert_has!(
        test.call("bash", json!({ "command": "gh pr" }))
            .await?
            .to_text(),
        "pr\nready"
    );
    Ok(())
}
