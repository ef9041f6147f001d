//! `scripts/mcp.sh` tests both transports against the reference server.

mod logins;
mod offers;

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
    "also-off": { "disabled": true },
    });
    json!({ "mcpServers": servers }).to_string()
}

async fn start() -> Result<Test> {
    Test::setup(pi::extensions![pi_extensions::mcp])
        .file("../agent/mcp.json", config())
        .start()
        .await
}

/// Answers one message as a server over HTTP does. `result` gives `None` for a method that it lacks.
fn respond(
    request: &pi_tests::server::Request,
    result: impl Fn(&str, &Value) -> Option<Value>,
) -> Response {
    let message: Value = request.text.parse().unwrap_or_default();
    let (Some(method), Some(id)) = (message["method"].as_str(), message.get("id")) else {
        return Response::json(if request.text.is_empty() { 405 } else { 202 }, json!({}));
    };
    let body = match result(method, &message["params"]) {
        Some(result) => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
        None => {
            json!({ "jsonrpc": "2.0", "id": id, "error": { "code": -32601, "message": "no such method" } })
        }
    };
    Response::json(200, body)
}

fn greeting(capabilities: Value) -> Value {
    let info = json!({ "name": "far", "version": "1" });
    json!({ "protocolVersion": "2025-11-25", "capabilities": capabilities, "serverInfo": info, "instructions": "Knock first.\nThen wait." })
}

fn tool(name: &str) -> Value {
    json!({ "name": name, "description": "Looks at a thing. ".repeat(10), "inputSchema": { "type": "object" } })
}

fn with_server(entry: Value) -> pi::testing::Setup {
    let file = json!({ "mcpServers": { "far": entry } }).to_string();
    Test::setup(pi::extensions![
        pi_extensions::tool_search,
        pi_extensions::mcp
    ])
    .file("../agent/mcp.json", file)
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
async fn tools_follow_the_server_which_comes_back_after_a_crash() -> Result<()> {
    let test = start().await?;
    assert!(test.call("mcp__my_own__grow", json!({})).await?.is_error);
    test.until(|test| {
        test.context()
            .active_tools()
            .contains(&"mcp__my_own__grown".into())
    })
    .await;
    assert_has!(
        test.call("mcp__my_own__crash", json!({})).await?.to_text(),
        "out of patience"
    );
    let greeting = test
        .call("mcp__my_own__say_hello", json!({ "name": "Ada" }))
        .await?;
    assert_eq!(greeting.to_text(), "Hello \"Ada\"");
    test.until(|test| {
        !test
            .context()
            .active_tools()
            .contains(&"mcp__my_own__grown".into())
    })
    .await;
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
