//! An MCP server over stdio with some awkward tools. Without `--ends-with-input`, only a signal
//! ends it.

use serde_json::{Value, json};

fn main() -> std::io::Result<()> {
    std::fs::write("server.pid", std::process::id().to_string())?;
    let greeting = std::env::var("GREETING").unwrap_or_default();
    let tool = |name: &str, schema: Value| json!({ "name": name, "inputSchema": schema });
    let mut tools = vec![
        tool(
            "say.hello",
            json!({ "type": "object", "properties": { "name": { "type": "string" } }, "required": ["name"] }),
        ),
        tool(
            "broken",
            json!({ "type": "object", "properties": { "x": { "type": "text" } } }),
        ),
    ];
    tools.extend(["grow", "hang", "crash", "secret"].map(|name| tool(name, json!({}))));
    for line in std::io::stdin().lines() {
        let request: Value = line?.parse()?;
        let method = request["method"].as_str().unwrap_or_default();
        let params = &request["params"];
        let tool_name = params["name"].as_str();
        let result = match (method, tool_name) {
            ("initialize", _) => {
                let info = json!({ "name": "test", "version": "1" });
                json!({ "protocolVersion": "2025-06-18", "capabilities": { "tools": {} }, "serverInfo": info })
            }
            ("tools/list", _) => json!({ "tools": tools }),
            (_, Some("say.hello")) => {
                let text = format!("{greeting} {}", params["arguments"]["name"]);
                json!({ "content": [{ "type": "text", "text": text }] })
            }
            (_, Some("grow")) => {
                tools.push(tool("grown", json!({})));
                println!(
                    "{}",
                    json!({ "jsonrpc": "2.0", "method": "notifications/tools/list_changed" })
                );
                json!({ "content": [], "isError": true })
            }
            (_, Some("crash")) => return Err(std::io::Error::other("out of patience")),
            ("notifications/cancelled", _) | (_, Some("hang")) => {
                std::fs::write("server.heard", method)?;
                continue;
            }
            _ => continue,
        };
        println!(
            "{}",
            json!({ "jsonrpc": "2.0", "id": request["id"], "result": result })
        );
    }
    if !std::env::args().any(|argument| argument == "--ends-with-input") {
        std::thread::sleep(std::time::Duration::from_secs(60));
    }
    Ok(())
}
