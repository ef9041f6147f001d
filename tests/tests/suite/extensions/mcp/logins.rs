//! OAuth. `scripts/conformance.sh` has the many forms of discovery and registration.

use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use super::*;

/// A server that is its own authorisation server. Only the token with the returned number is valid.
fn protected(resource: Option<&'static str>) -> (Server, Arc<AtomicU32>) {
    let server = Server::start();
    let url = server.url.clone();
    let serial = Arc::new(AtomicU32::new(0));
    let current = serial.clone();
    server.handle(move |request| {
        let token = format!("access-4f9a2c7e1b8d-{}", current.load(Ordering::SeqCst));
        let body = match request.path.as_str() {
            "/resource" => json!({ "resource": resource.unwrap_or(&url), "authorization_servers": [url] }),
            "/.well-known/oauth-authorization-server" => json!({
                "issuer": url,
"scopes_supported": null,
                "authorization_endpoint": format!("{url}/allow"),
                "token_endpoint": format!("{url}/token"),
                "registration_endpoint": format!("{url}/clients"),
            }),
            "/clients" => json!({ "client_id": "us" }),
            "/token" if request.text.contains("revoked") => return Response::json(400, json!({ "error": "invalid_grant" })),
            "/token" => json!({ "access_token": token, "token_type": "Bearer", "refresh_token": "refresh-9d8c7b6a", "expires_in": 3600 }),
            _ if request.headers.get("authorization") != Some(&format!("Bearer {token}")) => {
                let challenge = format!(r#"Bearer error="invalid_token", resource_metadata="{url}/resource", scope="read""#);
                return Response::json(401, json!({})).header("www-authenticate", &challenge);
            }
            _ => {
                return respond(request, |method, _| match method {
                    "initialize" => Some(greeting(json!({ "tools": {} }))),
                    "tools/list" => Some(json!({ "tools": [tool("look")] })),
                    _ => Some(json!({ "content": [{ "type": "text", "text": format!("found with {token}") }] })),
                });
            }
        };
        Response::json(200, body)
    });
    (server, serial)
}

/// Runs the login, with the test as the browser.
fn log_in(world: &mut World) {
    world.variables.push(("BROWSER".into(), "true".into()));
    let mut login = pi_tests::world::Running::new(&mut world.command(&["mcp", "login", "far"]));
    let page = login.lines(1).remove(0);
    let page = oauth2::url::Url::parse(page.trim_start_matches("Log in at ")).unwrap();
    let query: std::collections::HashMap<_, _> = page.query_pairs().collect();
    assert_eq!([&query["scope"], &query["client_id"]], ["read", "us"]);
    let back = oauth2::url::Url::parse(&query["redirect_uri"]).unwrap();
    let mut stream = std::net::TcpStream::connect(back.authority()).unwrap();
    let request = format!(
        "GET /callback?code=c&state={} HTTP/1.1\r\n\r\n",
        query["state"]
    );
    std::io::Write::write_all(&mut stream, request.as_bytes()).unwrap();
    assert_eq!(login.rest(), ["far: connected, 1 tool"]);
    assert_eq!(login.status(), Some(0));
}

#[test]
fn a_login_is_private_renewed_masked_and_forgotten() {
    let mut world = world();
    let (server, serial) = protected(None);
    world
        .run(&["mcp", "add", "far", "--url", &format!("{}/mcp", server.url)])
        .ok();
    assert_has!(world.run(&["mcp", "list"]).failed(), "`/mcp login far`");
    log_in(&mut world);
    let file = world.home().join("agent/mcp-auth.json");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    serial.store(1, Ordering::SeqCst);
    let look = ["--model", "offline", "-p", "mcp__far__look {}"];
    assert_has!(world.run(&look).ok(), "found with [pi-secret:MCP_TOKEN");
    assert_has!(world.read(&file), "access-4f9a2c7e1b8d-1");

    let show = r#"bash {"command": "cd ..; cat agent/mcp-a*"}"#;
    world.settings(json!({ "guard": { "enabled": false } }));
    let shown = world
        .run(&["--no-mcp", "--no-sandbox", "--model", "offline", "-p", show])
        .ok();
    assert_has!(shown, "refresh_token");
    assert_lacks!(shown, "9d8c7b6a");

    serial.store(2, Ordering::SeqCst);
    world.file(
        &file,
        world.read(&file).replace("refresh-9d8c7b6a", "revoked"),
    );
    assert_has!(world.run(&look).stderr, "`/mcp login far`");
    world.run(&["mcp", "logout", "far"]).ok();
    assert_lacks!(world.read(&file), "access-");
}

#[test]
fn a_server_gets_no_token_that_is_meant_for_another() {
    let world = world();
    let (server, _) = protected(Some("https://example.com/mcp"));
    world.run(&["mcp", "add", "far", "--url", &server.url]).ok();
    assert_has!(
        world.run(&["mcp", "login", "far"]).failed(),
        "a token for another server"
    );
    assert!(
        server
            .requests()
            .iter()
            .all(|request| request.path != "/clients")
    );
}

#[test]
fn a_refusal_without_a_challenge_also_asks_for_a_login() {
    let world = world();
    let server = Server::start();
    server.handle(|_| Response::json(401, json!({})));
    world.run(&["mcp", "add", "far", "--url", &server.url]).ok();
    assert_has!(world.run(&["mcp", "list"]).failed(), "`/mcp login far`");
}
