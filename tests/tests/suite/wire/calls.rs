//! Tool calls as "compatible" servers stream them.

use pi_tests::replies::{delta, finish};

use super::chat_completions;
use crate::prelude::*;

/// A piece of a call: its index, id, name and arguments. Empty text is left out.
type Piece = (Option<u8>, &'static str, &'static str, &'static str);

const A: &str = r#"{"text":"a"}"#;
const B: &str = r#"{"text":"b"}"#;
const HEAD: &str = r#"{"text":"#;

async fn results_of(pieces: &[Piece], ending: &str) -> Result<Vec<String>> {
    let (test, server) = chat_completions().await?;
    let chunks = pieces.iter().map(|(index, id, name, arguments)| {
        let id = if id.is_empty() { None } else { Some(id) };
        let name = if name.is_empty() { None } else { Some(name) };
        let function = json!({ "name": name, "arguments": arguments });
        delta(json!({ "tool_calls": [{ "index": index, "id": id, "function": function }] }))
    });
    server.play([
        Response::events(chunks.chain([finish(ending)])),
        replies::say("done"),
    ]);
    test.prompt("go").await?;
    let sent = server.last().json();
    let results: Vec<_> = sent["messages"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|one| one["role"] == "tool")
        .collect();
    assert!(
        results
            .windows(2)
            .all(|pair| pair[0]["tool_call_id"] != pair[1]["tool_call_id"])
    );
    Ok(results
        .iter()
        .map(|result| result["content"].as_str().unwrap().into())
        .collect())
}

#[pi::test]
async fn two_calls_stay_two_whatever_is_omitted_repeated_or_reused() -> Result<()> {
    let first = Some(0);
    let second = Some(1);
    let habits: [&[Piece]; 7] = [
        &[
            (first, "1", "echo", HEAD),
            (second, "2", "echo", HEAD),
            (first, "", "", "\"a\"}"),
            (second, "", "", "\"b\"}"),
        ],
        &[
            (None, "1", "echo", HEAD),
            (None, "", "", "\"a\"}"),
            (None, "2", "echo", B),
        ],
        &[(first, "1", "echo", A), (first, "2", "echo", B)],
        &[(first, "1", "echo", A), (second, "1", "echo", B)],
        &[(first, "", "echo", A), (first, "", "echo", B)],
        &[
            (first, "1", "echo", HEAD),
            (first, "1", "echo", "\"a\"}"),
            (second, "2", "echo", B),
            (second, "2", "echo", B),
        ],
        &[
            (first, "", "", HEAD),
            (first, "1", "echo", "\"a\"}"),
            (second, "2", "echo", HEAD),
            (second, "3", "", "\"b\"}"),
        ],
    ];
    for pieces in habits {
        assert_eq!(results_of(pieces, "stop").await?, ["a", "b"], "{pieces:?}");
    }
    Ok(())
}

#[pi::test]
async fn the_parsable_start_of_broken_arguments_never_runs() -> Result<()> {
    for broken in [r#"{"text":"a""#, r#"{"text":"a"} and more"#] {
        assert_has!(
            results_of(&[(Some(0), "1", "echo", broken)], "tool_calls").await?[0],
            "not valid JSON"
        );
    }
    assert_has!(
        results_of(&[(Some(0), "1", "echo", A)], "length").await?[0],
        "did not run"
    );
    Ok(())
}

#[pi::test]
async fn a_call_in_the_older_form_runs() -> Result<()> {
    let (test, server) = chat_completions().await?;
    let first = delta(json!({ "function_call": { "name": "echo", "arguments": HEAD } }));
    let second = delta(json!({ "function_call": { "arguments": "\"a\"}" } }));
    server.play([
        Response::events([first, second, finish("function_call")]),
        replies::say("done"),
    ]);
    test.prompt("go").await?;
    assert_eq!(test.tool_results(), ["a"]);
    Ok(())
}

#[pi::test]
async fn blocks_may_overlap_or_lack_their_index() -> Result<()> {
    let start = |index: Value, id| json!({ "type": "content_block_start", "index": index, "content_block": { "type": "tool_use", "id": id, "name": "echo" } });
    let piece = |index: Value, json| json!({ "type": "content_block_delta", "index": index, "delta": { "partial_json": json } });
    let open = r#"{"text":"#;
    let a = r#""a"}"#;
    let b = r#""b"}"#;
    let overlapping =
        [(0, open), (1, open), (1, b), (0, a)].map(|(index, json)| piece(index.into(), json));
    let overlapping = [start(0.into(), "1"), start(1.into(), "2")]
        .into_iter()
        .chain(overlapping)
        .collect::<Vec<_>>();
    let bare = [("1", a), ("2", b)].map(|(id, end)| {
        [
            start(Value::Null, id),
            piece(Value::Null, open),
            piece(Value::Null, end),
        ]
    });
    for events in [overlapping, bare.concat()] {
        let (test, server) = super::connect(super::EXTENSIONS, "anthropic-messages").await?;
        let stop = || json!({ "type": "message_stop" });
        let done = json!({ "type": "content_block_delta", "delta": { "text": "done" } });
        server.play([
            Response::events(events.into_iter().chain([stop()])),
            Response::events([done, stop()]),
        ]);
        test.prompt("go").await?;
        assert_eq!(test.tool_results(), ["a", "b"]);
    }
    Ok(())
}
