//! What reaches the model and the user of all that a server offers.

use super::*;

/// A server with this many tools, whose calls all give `result`.
fn serve(count: usize, result: Value) -> Server {
    let server = Server::start();
    server.handle(move |request| {
        if request.path == "/old" {
            return Response::json(307, json!({})).header("location", "/mcp");
        }
        respond(request, |method, _| match method {
            "initialize" => Some(greeting(json!({ "tools": {} }))),
            "tools/list" => Some(json!({ "tools": Vec::from_iter((0..count).map(|n| tool(&format!("look_{n}")))), "nextCursor": "" })),
            _ => Some(result.clone()),
        })
    });
    server
}

#[pi::test]
async fn data_images_and_instructions_reach_the_model_through_a_redirect() -> Result<()> {
    let picture = json!({ "type": "resource", "resource": { "uri": "a:b", "mimeType": "image/png", "blob": pictures::dot_base64() } });
    let server = serve(
        1,
        json!({ "content": [{ "type": "text", "text": "1 row" }, picture], "structuredContent": { "rows": [7] } }),
    );
    let test = with_server(json!({ "url": format!("{}/old", server.url) }))
        .start()
        .await?;
    let output = test.call("mcp__far__look_0", json!({})).await?;
    assert_has!(output.to_text(), r#"{"rows":[7]}"#);
    assert!(matches!(output.content[1], Content::Image { .. }));
    assert_has!(test.requests()[0].system_prompt, "Knock first.\nThen wait.");
    let hello = &server.requests()[0].json()["params"];
    assert_eq!(
        [&hello["protocolVersion"], &hello["clientInfo"]["name"]],
        ["2025-11-25", "pi-rust"]
    );
    Ok(())
}

#[pi::test]
async fn a_redirect_to_another_origin_gets_no_token() -> Result<()> {
    let elsewhere = serve(1, json!({}));
    let target = elsewhere.url.clone();
    let server = Server::start();
    server.handle(move |_| Response::json(307, json!({})).header("location", &target));
    let test = with_server(json!({ "url": server.url, "headers": { "X-Key": "made-up" } }))
        .start()
        .await?;
    test.chat("hi", "ok").await?;
    assert_has!(test.notices().concat(), "is not available");
    assert!(elsewhere.requests().is_empty());
    Ok(())
}

#[pi::test]
async fn a_server_that_has_forgotten_the_session_is_greeted_again_and_a_bad_tool_costs_only_itself()
-> Result<()> {
    let server = Server::start();
    let greetings = State::<u32>::default();
    server.handle(move |request| {
        *greetings.lock() += u32::from(request.text.contains("\"initialize\""));
        if request.text.contains("tools/call") && *greetings.lock() == 1 {
            let error =
                json!({ "code": -32000, "message": "Bad Request: No valid session ID provided" });
            return Response::json(400, json!({ "jsonrpc": "2.0", "id": null, "error": error }));
        }
        respond(request, |method, _| match method {
            "initialize" => Some(greeting(json!({ "tools": {} }))),
            "tools/list" => Some(json!({ "tools": [{ "name": "bad" }, tool("look")] })),
            _ => Some(json!({ "content": [] })),
        })
    });
    let test = with_server(json!({ "url": server.url })).start().await?;
    assert!(test.call("mcp__far__look", json!({})).await?.is_error);
    assert!(!test.call("mcp__far__look", json!({})).await?.is_error);
    assert_has!(
        test.notices()[0],
        "\"bad\" of the MCP server `far` is left out"
    );
    Ok(())
}

#[test]
fn many_tools_add_at_most_2_kb_to_a_request() {
    let world = world();
    let server = serve(140, json!({}));
    world.run(&["mcp", "add", "far", "--url", &server.url]).ok();
    let sizes = [&["--no-mcp", "-p", "hi"][..], &["-p", "hi"]].map(|arguments| {
        world.server.play([replies::say("ok")]);
        world.run(arguments).ok();
        world.server.last().text.len()
    });
    assert_has!(world.server.last().text, "far (140 tools) Knock first.");
    assert!(sizes[1] - sizes[0] <= 2000, "{sizes:?}");
}

#[pi::test]
async fn exposure_is_honoured_and_a_search_brings_the_instructions() -> Result<()> {
    let server = serve(3, json!({ "content": [] }));
    let entry = json!({ "url": server.url, "exposure": "codemode", "toolExposure": { "look_1": "hidden", "*_2": "direct" } });
    let test = with_server(entry).start().await?;
    let found = test
        .call("tool_search", json!({ "query": "look" }))
        .await?
        .to_text();
    assert_eq!(
        test.requests()[0].tools,
        ["tool_search", "mcp__far__look_2"]
    );
    assert_has!(found, "mcp__far__look_0");
    assert_has!(found, "Then wait.");
    assert_lacks!(found, "look_1");
    assert!(!test.call("mcp__far__look_0", json!({})).await?.is_error);
    Ok(())
}

#[pi::test]
async fn resources_are_tools_prompts_are_commands_and_a_repeated_cursor_ends_a_list() -> Result<()>
{
    let server = Server::start();
    server.handle(|request| {
        respond(request, |method, params| match method {
            "initialize" => Some(greeting(json!({ "resources": {}, "prompts": {} }))),
            "resources/list" => Some(json!({ "resources": [{ "uri": format!("note:{}", params["cursor"]), "name": "n" }], "nextCursor": "again" })),
            "resources/read" => Some(json!({ "contents": [{ "uri": params["uri"], "text": "The note." }] })),
            "prompts/list" => Some(json!({ "prompts": [{ "name": "greet", "arguments": [{ "name": "who", "required": true }, { "name": "how" }] }] })),
            "prompts/get" => Some(json!({ "messages": [{ "role": "user", "content": { "type": "text", "text": params["arguments"].to_string() } }] })),
            _ => None,
        })
    });
    let test = with_server(json!({ "url": server.url })).start().await?;
    test.chat("/mcp__far__greet \"Ada L\" very warmly", "Hello.")
        .await?;
    test.answer("Bob")
        .chat("/mcp__far__greet", "Hello.")
        .await?;
    assert_eq!(
        [&test.history()[0], &test.history()[2]],
        [r#"{"how":"very warmly","who":"Ada L"}"#, r#"{"who":"Bob"}"#]
    );
    assert_eq!(
        test.call("list_mcp_resources", json!({}))
            .await?
            .to_text()
            .matches("note:")
            .count(),
        2
    );
    let note = test
        .call(
            "read_mcp_resource",
            json!({ "server": "far", "uri": "note:1" }),
        )
        .await?;
    assert_eq!(note.to_text(), "The note.");
    Ok(())
}

#[pi::test]
async fn a_servers_question_reaches_the_user_in_both_revisions() -> Result<()> {
    for protocol in ["auto", "2026-07-28"] {
        let command = env!("CARGO_BIN_EXE_test-conformance");
        let test = with_server(json!({ "command": command, "args": ["--mode", "mcp", "--agent-dir", "."], "protocol": protocol })).start().await?;
        let output = test
            .answer("Ada")
            .call("mcp__far__test_elicitation", json!({ "message": "Who?" }))
            .await?;
        assert_eq!(output.to_text(), r#"Some("Ada")"#, "{protocol}");
    }
    Ok(())
}

#[pi::test]
async fn a_server_that_refuses_initialize_is_asked_in_the_stateless_revision() -> Result<()> {
    for status in [200, 400] {
        let server = Server::start();
        server.handle(move |request| {
            if request.text.contains("\"initialize\"") {
                let error = json!({ "code": -32022, "message": "unsupported" });
                return Response::json(status, json!({ "jsonrpc": "2.0", "id": request.json()["id"], "error": error }));
            }
            respond(request, |method, _| match method {
                "server/discover" => Some(json!({
                    "resultType": "complete", "supportedVersions": ["2026-07-28"], "capabilities": { "tools": {} }, "ttlMs": 0, "cacheScope": "private",
                })),
                "tools/list" => Some(json!({ "tools": [tool("look")] })),
                "tools/call" => Some(json!({ "content": [{ "type": "text", "text": "found" }] })),
                _ => None,
            })
        });
        let test = with_server(json!({ "url": server.url })).start().await?;
        assert_eq!(
            test.call("mcp__far__look", json!({})).await?.to_text(),
            "found",
            "{:?}",
            test.notices()
        );
        let call = server
            .requests()
            .into_iter()
            .find(|request| request.text.contains("tools/call"));
        assert_eq!(call.unwrap().headers["mcp-name"], "look");
    }
    Ok(())
}

#[test]
fn servers_are_added_listed_switched_and_removed() {
    let world = world();
    let program = env!("CARGO_BIN_EXE_test-mcp-server");
    world
        .run(&[
            "mcp",
            "add",
            "mine",
            "--env",
            "A=b=c",
            "--",
            program,
            "--ends-with-input",
        ])
        .ok();
    let entry = || {
        pi::json::parse::<Value>(&world.read("../agent/mcp.json")).unwrap()["mcpServers"]["mine"]
            .clone()
    };
    assert_eq!(
        entry(),
        json!({ "command": program, "args": ["--ends-with-input"], "env": { "A": "b=c" } })
    );
    assert_has!(
        world.run(&["mcp", "list"]).ok(),
        "mine: connected, 6 tools\n  say.hello"
    );

    assert_has!(
        world.run(&["-p", "/mcp disable mine"]).ok(),
        "mine: disabled"
    );
    assert_eq!(entry()["enabled"], false);
    assert_has!(
        world
            .run(&["-p", "/mcp enable mine", "/mcp reconnect mine"])
            .ok(),
        "mine: connected"
    );

    world
        .run(&["mcp", "add", "--local", "broken", "no-such-program"])
        .ok();
    let listed = world.run(&["mcp", "list", "--approve"]);
    assert_has!(listed.stdout, "broken: cannot run no-such-program");
    assert_has!(listed.failed(), "error: not every server is connected");
    world.run(&["mcp", "remove", "mine"]).ok();
    assert_has!(
        world.run(&["mcp", "remove", "mine"]).failed(),
        "has no server `mine`"
    );
    assert_has!(
        world
            .run(&["mcp", "add", "web", "https://example.com/mcp"])
            .failed(),
        "put `--url` before it"
    );
}
