//! The wire APIs, over HTTP on loopback.

mod calls;
mod composed;
mod connections;
mod failures;
mod google;
mod outcomes;
mod requests;
mod vendors;

use fastrand::Rng;
use pi::message::StopReason;

use crate::prelude::*;

/// An agent whose model is on a server of its own.
pub async fn connect(extensions: pi::Bundle, api: &str) -> Result<(Test, Server)> {
    connect_with(extensions, api, json!({}), json!({})).await
}

async fn connect_with(
    extensions: pi::Bundle,
    api: &str,
    changes: Value,
    settings: Value,
) -> Result<(Test, Server)> {
    let server = Server::start();
    let mut provider = server.provider(api);
    pi::json::merge(&mut provider, &changes);
    let models = json!({ "providers": { "mock": provider } });
    let setup = Test::setup(extensions)
        .file("../agent/models.json", models.to_string())
        .settings(settings);
    Ok((
        setup
            .configure(|options| options.model = Some("mock/m".into()))
            .start()
            .await?,
        server,
    ))
}

const EXTENSIONS: pi::Bundle = pi::extensions![
    pi_extensions::openai_completions,
    pi_extensions::anthropic_messages,
    pi_extensions::openai_responses,
    pi_extensions::google_generative_ai,
    probe
];

async fn chat_completions() -> Result<(Test, Server)> {
    connect(EXTENSIONS, "openai-completions").await
}

fn capture(name: &str) -> String {
    std::fs::read_to_string(format!("{}/captures/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn replies_of(test: &Test) -> Vec<pi::message::AssistantMessage> {
    test.context()
        .session()
        .unwrap()
        .messages()
        .iter()
        .filter_map(|message| message.as_assistant().cloned())
        .collect()
}

const CAPTURED: [(&str, &str); 3] = [
    ("openai-completions", "chat"),
    ("anthropic-messages", "messages"),
    ("openai-responses", "responses"),
];

#[pi::test]
async fn recorded_streams_read_the_same_however_they_are_split_or_spelt() -> Result<()> {
    let mut rng = Rng::with_seed(2);
    for (api, name) in CAPTURED {
        let mut readings = Vec::new();
        for variant in 0..6 {
            let (test, server) = connect(EXTENSIONS, api).await?;
            server.play(["tool", "text"].map(|kind| {
                let stream = capture(&format!("{name}-{kind}.sse"));
                let stream = match variant {
                    1 => stream.replace('\n', "\r\n"),
                    2 => stream.replace(
                        "\n\n",
                        "\n\n: comment\n\ndata:\n\ndata: null\n\nevent: new\ndata: {\"type\":\"new\"}\n\n",
                    ),
                    3 => stream.trim_end().into(),
                    _ => stream,
                };
                Response::stream(stream).split(|| if variant == 0 { usize::MAX } else { rng.usize(1..200) })
            }));
            assert!(!test.prompt("go").await?.is_empty());
            let replies = replies_of(&test);
            assert_eq!(
                replies[0]
                    .tool_uses()
                    .filter(|call| call.arguments["city"] == "Paris")
                    .count(),
                2,
                "{api}"
            );
            assert!(
                replies[0].usage.output > 0 && replies[0].usage.cost.total > 0.0,
                "{api}"
            );
            readings.push(
                replies
                    .into_iter()
                    .map(|reply| (reply.content, reply.usage))
                    .collect::<Vec<_>>(),
            );
        }
        assert!(
            readings.iter().all(|reading| *reading == readings[0]),
            "{api}"
        );
    }
    Ok(())
}

#[pi::test]
async fn text_cut_by_the_token_limit_is_kept_and_marked() -> Result<()> {
    for (api, name) in CAPTURED {
        let stream = capture(&format!("{name}-length.sse"));
        let limit = stream
            .rsplit("\"output_tokens\":")
            .next()
            .and_then(|rest| rest.split([',', '}']).next()?.parse().ok());
        let changes = json!({ "modelOverrides": { "m": { "maxTokens": limit.unwrap_or(8_u64) } } });
        let (test, server) = connect_with(EXTENSIONS, api, changes, json!({})).await?;
        server.play([Response::stream(stream)]);
        assert!(!test.prompt("go").await?.is_empty());
        assert_eq!(
            replies_of(&test)[0].stop_reason,
            StopReason::Length,
            "{api}"
        );
    }
    Ok(())
}

#[pi::test]
async fn a_damaged_stream_never_panics_or_hangs() -> Result<()> {
    let mut rng = Rng::with_seed(3);
    for (api, name) in CAPTURED {
        let (test, server) = connect_with(
            EXTENSIONS,
            api,
            json!({}),
            json!({ "retry": { "enabled": false } }),
        )
        .await?;
        let stream = capture(&format!("{name}-tool.sse"));
        for _ in 0..40 {
            let mut events: Vec<_> = stream.split_inclusive("\n\n").collect();
            for _ in 0..rng.u8(1..6) {
                let from = rng.usize(..events.len());
                let to = rng.usize(..events.len());
                match rng.u8(..3) {
                    0 => {
                        events.remove(from);
                    }
                    1 => events.swap(from, to),
                    _ => events.insert(to, events[from]),
                }
            }
            server.play([Response::stream(events.concat())]);
            assert_lacks!(format!("{:?}", test.prompt("go").await), "panicked");
            test.context().new_session(None).await?;
        }
    }
    Ok(())
}
