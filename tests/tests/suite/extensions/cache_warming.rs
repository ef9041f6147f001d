use pi_tests::world::World;

use crate::prelude::*;

/// A reply for a prompt of 100,000 tokens, of which these many came from the cache.
fn with_usage(delta: Value, reason: &str, cached: u64) -> Response {
    let usage =
        json!({ "prompt_tokens": 100_000, "prompt_tokens_details": { "cached_tokens": cached } });
    let last = json!({ "choices": [], "usage": usage });
    Response::events([replies::delta(delta), replies::finish(reason), last])
}

/// A command that lasts for many lifetimes of the cache.
const SLOW: &str = "sleep 3";

/// Has the model run `command`, and returns the requests. The file `gone` appears when a repetition
/// has found the cache gone.
fn run_call(command: &'static str, setting: Value, price: f64) -> Vec<Value> {
    let world: World = world();
    world.settings(setting);
    let mut provider = world.server.provider("openai-completions");
    let cost = json!({ "input": price, "cacheRead": price / 10.0 });
    // Less the margin of ten seconds, that is a request every 0.2 s.
    let lifetime = json!({ "short": 10.2 });
    provider["models"] =
        json!([{ "id": "m", "cost": cost, "promptCache": lifetime, "contextWindow": 1_000_000 }]);
    world.file(
        "../agent/models.json",
        json!({ "providers": { "mock": provider } }).to_string(),
    );

    let count = std::sync::atomic::AtomicUsize::new(0);
    let gone = world.cwd.join("gone");
    world.server.handle(move |request| {
        let number = count.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        if number == 0 {
            let arguments = json!({ "command": command, "timeout": 60 }).to_string();
            let function = json!({ "name": "bash", "arguments": arguments });
            let call = json!({ "index": 0, "id": "a", "function": function });
            return with_usage(json!({ "tool_calls": [call] }), "tool_calls", 0);
        }
        if request.json()["max_tokens"] == 1 {
            // The second repetition finds the cache gone.
            let cached = if number == 1 { 100_000 } else { 0 };
            if cached == 0 {
                std::fs::write(&gone, "").unwrap();
            }
            return with_usage(json!({ "content": "x" }), "length", cached);
        }
        replies::say("done")
    });
    assert_eq!(world.run(&["-p", "go"]).ok(), "done\n");
    world
        .server
        .requests()
        .iter()
        .map(|request| request.json())
        .collect()
}

#[test]
fn the_last_request_is_repeated_for_one_token_until_the_cache_is_gone() {
    // The last second leaves time for a further repetition, which must not come.
    let command = "until [ -e gone ]; do sleep 0.01; done; sleep 1";
    let requests = run_call(command, json!({ "cacheWarming": "streaming" }), 5.0);
    assert_eq!(requests.len(), 4);
    for repetition in &requests[1..3] {
        assert_eq!(repetition["max_tokens"], 1);
        assert_eq!(repetition["messages"], requests[0]["messages"]);
        assert_eq!(repetition["tools"], requests[0]["tools"]);
    }
}

#[test]
fn nothing_is_sent_unasked_or_for_too_small_a_saving() {
    assert_eq!(run_call(SLOW, json!({}), 5.0).len(), 2);
    assert_eq!(
        run_call(SLOW, json!({ "cacheWarming": "idle" }), 0.1).len(),
        2
    );
}
