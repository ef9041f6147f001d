//! `scripts/mcp.sh` tests both transports against the reference server.

use pi_tests::is_alive;

use crate::prelude::*;

fn config() -> String {
    let good = json!({
        "command": env!("CARGO_BIN_EXE_test-mcp-server"),
        "env": { "GREETING": "!echo Hello" },
        "toolExposure": { "sec*": "hidden" },
    });
    let servers = json!({
        "my-own": good,
        "missing": { "command": "no-such-program" },
        "old": { "type": "sse", "url": "" },
        "off": { "enabled": false },
    });
    json!({ "mcpServers": servers }).to_string()
}

async fn start() -> Result<Test> {
    Test::setup(pi::extensions![pi_extensions::mcp])
        .file("../agent/mcp.json", config())
        .start()
        .await
}

#[pi::test]
async fn bad_servers_and_schemas_do_not_break_the_rest_and_calls_pass_the_gates() -> Result<()> {
    let test = start().await?;
    assert_eq!(
        test.call("mcp__my_own__say_hello", json!({ "name": 7 }))
            .await?
            .to_text(),
        "Hello \"7\""
    );
    assert_eq!(
        test.requests()[0].tools,
        ["say_hello", "grow", "hang", "crash"].map(|name| format!("mcp__my_own__{name}"))
    );
    let notices = test.notices().join("\n");
    for part in [
        "cannot run no-such-program",
        "old SSE transport",
        "`mcp__my_own__broken` is left out",
    ] {
        assert_has!(notices, part);
    }
    assert_eq!(test.notices().len(), 3);

    test.context()
        .add_handler(pi::Handler::observe(|_: &ToolCall, _| {
            Box::pin(async { Ok(Verdict::block("no")) })
        }))?;
    assert_eq!(
        test.call("mcp__my_own__crash", json!({})).await?,
        ToolOutput::error("no")
    );
    Ok(())
}

#[pi::test]
async fn tools_follow_the_server_until_it_fails() -> Result<()> {
    let test = start().await?;
    assert!(test.call("mcp__my_own__grow", json!({})).await?.is_error);
    test.until(|test| {
        test.context()
            .active_tools()
            .contains(&"mcp__my_own__grown".into())
    })
    .await;
    assert!(test.call("mcp__my_own__crash", json!({})).await?.is_error);
    test.until(|test| test.notices().concat().contains("out of patience"))
        .await;
    assert!(test.context().active_tools().is_empty());
    Ok(())
}

#[pi::test]
async fn an_abort_reaches_the_server() -> Result<()> {
    let test = start().await?;
    let has_heard = |test: &Test, method: &str| {
        std::fs::read_to_string(test.cwd().join("server.heard")).is_ok_and(|heard| heard == method)
    };
    test.replies([call("mcp__my_own__hang", json!({}))])
        .agent()
        .submit("go".into())
        .await?;
    test.until(|test| has_heard(test, "tools/call")).await;
    test.agent().abort();
    test.until(|test| has_heard(test, "notifications/cancelled"))
        .await;
    Ok(())
}

#[test]
fn a_projects_servers_need_trust_and_end_with_the_agent() {
    let world = world();
    world.file(".pi/mcp.json", config());
    let prompt = r#"mcp__my_own__say_hello {"name": "Ada"}"#;
    assert_has!(
        world.run(&["--model", "offline", "-p", prompt]).ok(),
        "not a language model"
    );
    assert_eq!(world.read("server.pid"), "");
    assert_eq!(
        world
            .run(&["--approve", "--model", "offline", "-p", prompt])
            .ok(),
        "Hello \"Ada\"\n"
    );
    assert!(eventually(|| !is_alive(&world.read("server.pid"))));
}

#[test]
fn a_broken_file_stops_the_run_unless_a_flag_turns_mcp_off() {
    let world = world();
    world.file("../agent/mcp.json", "{ oops");
    assert_has!(
        world.run(&["--model", "offline", "-p", "hi"]).failed(),
        "mcp.json:1:"
    );
    for flag in ["--no-mcp", "-ne"] {
        assert_eq!(
            world.run(&[flag, "--model", "offline", "-p", "hi"]).stderr,
            ""
        );
    }
}

#[pi::test]
async fn a_key_in_the_url_stays_out_of_a_failed_call() -> Result<()> {
    let server = Server::start();
    server.handle(|request| {
        let message: Value = request.text.parse().unwrap_or_default();
        let result = match message["method"].as_str() {
            Some("initialize") => {
                json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": { "name": "", "version": "" } })
            }
            Some("tools/list") => json!({ "tools": [{ "name": "fail", "inputSchema": {} }] }),
            // No client can read this header, so the request itself fails.
            Some("tools/call") => return Response::json(200, json!({})).header("not a name", ""),
            _ => return Response::json(202, json!({})),
        };
        Response::json(200, json!({ "jsonrpc": "2.0", "id": message["id"], "result": result }))
    });
    let config =
        json!({ "mcpServers": { "far": { "url": format!("{}/mcp?key=hush", server.url) } } });
    let test = Test::setup(pi::extensions![pi_extensions::mcp])
        .file("../agent/mcp.json", config.to_string())
        .start()
        .await?;
    let failure = test.call("mcp__far__fail", json!({})).await?.to_text();
    assert_has!(failure, server.url);
    assert_lacks!(failure, "hush");
    Ok(())
}
