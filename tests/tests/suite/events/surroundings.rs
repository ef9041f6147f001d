//! The events of what a session works with: its model, dialogs, environment and MCP servers.

mod model_select {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("model_select")]
    fn tell(event: &ModelSelect, ctx: Context) {
        ctx.ui()
            .notify(format!("{} {:?}", event.model.id, event.source));
    }

    #[pi::test]
    async fn says_how_it_was_chosen() -> Result<()> {
        let test = Test::setup(pi::extensions![self])
            .configure(|options| options.scoped_models = vec!["scripted/*".into()])
            .start()
            .await?;
        let ctx = test.context();
        ctx.add_provider(Provider::new("scripted").model(Model::new("other")))?;
        ctx.set_model(ctx.models().find("scripted", "other").unwrap())
            .await?;
        test.agent().cycle_model(true).await?;
        assert_eq!(test.notices(), ["other Set", "scripted Cycle"]);
        Ok(())
    }
}

mod thinking_level_select {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("thinking_level_select")]
    fn tell(event: &ThinkingLevelSelect, ctx: Context) {
        ctx.ui()
            .notify(format!("{} to {}", event.previous_level, event.level));
    }

    #[pi::test]
    async fn has_the_level_that_the_model_offers() -> Result<()> {
        let test = Test::start(pi::extensions![self]).await?;
        test.context()
            .set_thinking_level(ThinkingLevel::Max)
            .await?;
        test.chat("hi", "hello").await?;
        assert_eq!(test.notices(), ["medium to high"]);
        assert_eq!(test.requests()[0].thinking, ThinkingLevel::High);
        Ok(())
    }
}

mod ui_prompt_start {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("ui_prompt_start")]
    fn tell(event: &UiPromptStart, ctx: Context) {
        ctx.ui().notify(event.dialog.title());
    }

    #[pi::test]
    async fn fires_while_the_dialog_is_open() -> Result<()> {
        let test = Test::start(pi::extensions![self]).await?;
        let asking = test
            .leave_unanswered()
            .context()
            .ui()
            .confirm("Sure?", "")
            .into_future();
        pi::tokio::select! {
            _ = asking => panic!("nobody has answered"),
            () = test.until(|test| test.notices() == ["Sure?"]) => {}
        }
        Ok(())
    }
}

mod ui_prompt_end {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("ui_prompt_end")]
    fn tell(event: &UiPromptEnd, ctx: Context) {
        ctx.ui().notify(event.dialog.title());
    }

    #[pi::test]
    async fn fires_after_the_answer() -> Result<()> {
        let test = Test::start(pi::extensions![self]).await?;
        assert!(test.answer(true).context().ui().confirm("Sure?", "").await);
        test.until(|test| test.notices() == ["Sure?"]).await;
        Ok(())
    }
}

mod environment_setup {
    use crate::prelude::*;

    pi::extension!("environment_setup");

    #[pi::on("environment_setup")]
    fn enter_subfolder(setup: &mut EnvironmentSetup) {
        setup.environment.cwd.push("inner");
    }

    #[pi::test]
    async fn the_tools_and_the_system_prompt_follow_it() -> Result<()> {
        let extensions = pi::extensions![self, pi_extensions::read];
        let test = Test::setup(extensions)
            .file("inner/a", "found")
            .start()
            .await?;
        assert_eq!(
            test.call("read", json!({ "path": "a" })).await?.to_text(),
            "found"
        );
        assert_has!(test.requests()[0].system_prompt, "project/inner");
        Ok(())
    }
}

mod mcp_servers_change {
    use crate::prelude::*;

    pi::extension!("mcp_servers_change");

    #[pi::on("session_start")]
    async fn add(_: &SessionStart, ctx: Context) -> Result<()> {
        let server = json!({ "command": env!("CARGO_BIN_EXE_test-mcp-server") });
        ctx.add_mcp_server("added", server.clone()).await?;
        ctx.add_mcp_server("off", server).await
    }

    #[pi::on("mcp_servers_change")]
    fn tell(change: &McpServersChange, ctx: Context) {
        let names: Vec<_> = change.servers.keys().cloned().collect();
        ctx.ui().set_status("servers", names.join(" "));
    }

    #[pi::command]
    async fn remove(_: (), ctx: Context) -> Result<()> {
        ctx.remove_mcp_server("added").await
    }

    #[pi::test]
    async fn an_added_server_is_connected_unless_the_users_file_has_its_name() -> Result<()> {
        let test = Test::setup(pi::extensions![self, pi_extensions::mcp])
            .file(
                "../agent/mcp.json",
                r#"{ "mcpServers": { "off": { "enabled": false } } }"#,
            )
            .start()
            .await?;
        assert_eq!(test.screen().statuses(), ["added off"]);
        let output = test
            .call("mcp__added__say_hello", json!({ "name": "you" }))
            .await?;
        assert_has!(output.to_text(), "you");
        assert_lacks!(test.requests()[0].tools.concat(), "mcp__off");

        let taken = test.context().add_mcp_server("added", json!({})).await;
        assert_has!(error_of(taken), "`mcp_servers_change` has added");
        test.prompt("/remove").await?;
        assert_eq!(test.screen().statuses(), ["off"]);
        assert!(test.context().tools().is_empty());
        Ok(())
    }
}
