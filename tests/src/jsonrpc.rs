//! A binary that speaks JSON-RPC on its standard streams.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::world::{Running, World};

/// The other side of the connection.
pub struct Peer {
    /// The process.
    pub running: Running,
    /// All the requests and notifications that it has sent.
    pub heard: Vec<Value>,
    last_id: u64,
}

impl Peer {
    /// Starts the world's binary.
    pub fn start(world: &World, arguments: &[&str]) -> Self {
        Self {
            running: Running::new(world.command(arguments).stdin(Stdio::piped())),
            heard: Vec::new(),
            last_id: 0,
        }
    }

    /// Sends a request, and returns its id.
    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.running.send(
            json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params }),
        );
        self.last_id
    }

    /// Sends a notification.
    pub fn notify(&mut self, method: &str, params: Value) {
        self.running
            .send(json!({ "jsonrpc": "2.0", "method": method, "params": params }));
    }

    /// Answers one of its requests.
    pub fn reply(&mut self, request: &Value, result: Value) {
        self.running
            .send(json!({ "jsonrpc": "2.0", "id": request["id"], "result": result }));
    }

    /// Reads up to the first message of which `is_wanted` holds.
    #[track_caller]
    pub fn until(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let Some(line) = self.running.next_line(crate::TIMEOUT) else {
                panic!("it did not come after {:#?}", self.heard)
            };
            let message: Value = line.parse().expect("JSON");
            if message.get("method").is_some() {
                self.heard.push(message.clone());
            }
            if is_wanted(&message) {
                return message;
            }
        }
    }

    /// Reads up to the next request or notification of this kind.
    #[track_caller]
    pub fn next(&mut self, method: &str) -> Value {
        self.until(|message| message["method"] == method)
    }

    /// Reads up to the next response.
    #[track_caller]
    pub fn response(&mut self) -> Value {
        self.until(|message| message.get("method").is_none())
    }

    /// Sends a request that must succeed, and returns its result.
    #[track_caller]
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params);
        let response = self.response();
        response
            .get("result")
            .unwrap_or_else(|| panic!("{response}"))
            .clone()
    }

    /// Sends a request that must fail, and returns the error's message.
    #[track_caller]
    pub fn refusal(&mut self, method: &str, params: Value) -> String {
        self.send(method, params);
        self.response()["error"]["message"]
            .as_str()
            .expect("an error")
            .into()
    }

    /// Sends lines that are no messages, each of which must get an error.
    #[track_caller]
    pub fn send_bad_lines(&mut self) {
        let huge = format!(
            r#"{{"jsonrpc":"2.0","id":"huge","method":"x","params":"{}"}}"#,
            "x".repeat(64 << 20)
        );
        for (line, id, code) in [
            ("\n{ oops", json!(null), -32700),
            ("[1]", json!(null), -32600),
            (&huge, json!("huge"), -32600),
        ] {
            self.running.send(line);
            let response = self.response();
            assert_eq!(
                (&response["id"], &response["error"]["code"]),
                (&id, &json!(code))
            );
        }
    }
}
