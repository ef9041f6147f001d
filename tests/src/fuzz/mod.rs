//! What must hold of our own parsers on any bytes. `fuzz/` has each target's seeds and findings.

use std::sync::{Arc, LazyLock};

use pi::agent::AgentEvent;
use pi::message::Usage;
use pi::prelude::*;
use pi::provider::Delta;
use pi::session::Session;
use pi::testing::Test;
use pi::tokio::runtime::{Builder, Runtime};

use crate::assert_lacks;
use crate::server::{Response, Server};

/// Panics if the input shows a fault.
pub type Target = fn(&[u8]);

/// Each target with its name.
pub const TARGETS: [(&str, Target); 5] = [
    ("stream", stream),
    ("session", session),
    ("arguments", arguments),
    ("edit", edit),
    ("screen", screen),
];

const APIS: [&str; 4] = [
    "openai-completions",
    "anthropic-messages",
    "openai-responses",
    "google-generative-ai",
];

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    Builder::new_current_thread()
        .enable_all()
        .build()
        .expect("a runtime")
});

static SERVER: LazyLock<Server> = LazyLock::new(Server::start);

/// An agent with each wire API as a provider of that name.
static AGENT: LazyLock<Test> = LazyLock::new(|| {
    let providers: Value = APIS
        .into_iter()
        .map(|api| (api, SERVER.provider(api)))
        .collect();
    let setup = Test::setup(pi::extensions![pi_extensions::standard])
        .file(
            "../agent/models.json",
            json!({ "providers": providers }).to_string(),
        )
        .settings(json!({ "retry": { "enabled": false }, "guard": { "enabled": false } }));
    RUNTIME
        .block_on(setup.configure(|options| options.no_session = true).start())
        .expect("an agent")
});

/// The first byte picks the API, and the rest is its response. A reply that is accepted can be sent
/// back to that API.
fn stream(input: &[u8]) {
    let Some((first, body)) = input.split_first() else {
        return;
    };
    let api = APIS[usize::from(*first) % APIS.len()];
    let context = AGENT.context();
    let mut question = pi::Question::from("go");
    SERVER.forget();
    // The second request has the first reply in it.
    for _ in 0..2 {
        question.model = context.models().find(api, "m");
        SERVER.play([Response::stream(body)]);
        match RUNTIME.block_on(context.ask(question.clone())) {
            Ok(reply) => {
                for call in reply.tool_uses() {
                    assert!(call.arguments.is_object());
                    assert!(!call.id.is_empty());
                }
                question.messages.push(Arc::new(Message::Assistant(reply)));
            }
            Err(error) => {
                assert_lacks!(format!("{error:#}"), "it panicked");
                return;
            }
        }
        assert!(SERVER.last().json().is_object());
    }
}

/// A file that opens can be read in every way, and its branch is a chain.
fn session(input: &[u8]) {
    let path = AGENT.cwd().join("session.jsonl");
    std::fs::write(&path, input).expect("a file");
    let Ok(session) = Session::read(&path) else {
        return;
    };
    assert!(session.branch().len() <= session.entries().len());
    assert!(session.messages().len() <= session.branch().len());
    assert!(session.stats().total_messages <= session.stored_entries(None).expect("entries").len());
    // These only have to return without a panic.
    session.title();
    session.labels();
    session.recent_entries();
    session.last_answer();
}

/// The input is `[SCHEMA, ARGUMENTS]`. Repair reports what is left and then misspelled keys, and
/// never spoils what fits.
fn arguments(input: &[u8]) {
    let Ok((schema, mut value)) =
        pi::json::parse::<(Value, Value)>(&String::from_utf8_lossy(input))
    else {
        return;
    };
    let had_fitted = pi::schema::validate(&schema, &value).is_empty();
    let reported = pi::schema::repair(&schema, &mut value);
    let left = pi::schema::validate(&schema, &value);
    assert!(reported.starts_with(&left), "{reported:?}");
    for violation in &reported[left.len()..] {
        assert!(violation.problem.starts_with("is unknown"), "{violation:?}");
    }
    assert!(!had_fitted || left.is_empty(), "{left:?}");
}

/// The input is `OLD|NEW|FILE`. A refused edit changes nothing, and a plain one nothing but its
/// passage.
fn edit(input: &[u8]) {
    let parts: Vec<_> = input.splitn(3, |byte| *byte == b'|').collect();
    let [old, new, file] = parts[..] else {
        return;
    };
    let old = String::from_utf8_lossy(old);
    let new = String::from_utf8_lossy(new);
    let path = AGENT.cwd().join("edited");
    std::fs::write(&path, file).expect("a file");
    let arguments = json!({ "path": "edited", "edits": [{ "oldText": old, "newText": new }] });
    let output = RUNTIME
        .block_on(AGENT.context().call_tool("edit", arguments))
        .expect("an output");
    assert_lacks!(output.to_text(), "it panicked");
    let edited = std::fs::read(path).expect("a file");
    if output.is_error {
        assert_eq!(edited, file);
        return;
    }
    // The tool adapts an edit to other encodings and line ends, so only without those is it the
    // same as a replacement.
    let is_plain = str::from_utf8(input).is_ok() && !input.contains(&b'\r');
    let text = String::from_utf8_lossy(file);
    if is_plain && text.contains(&*old) {
        assert_eq!(
            String::from_utf8_lossy(&edited),
            text.replacen(&*old, &new, 1)
        );
    }
}

/// The first byte is the screen's width, and the rest a reply that streams in two pieces. No
/// control reaches a cell.
fn screen(input: &[u8]) {
    let Some((width, text)) = input.split_first() else {
        return;
    };
    // The screen looks for the current runtime when it is made.
    let _entered = RUNTIME.enter();
    let builder = pi::Agent::builder(pi::extensions![]).expect("a builder");
    let (mut screen, _) = pi_cli::Bench::attach(builder);
    screen.resize(u16::from(width % 64), 12);
    let (first, second) = text.split_at(text.len() / 2);
    let mut deltas = vec![Delta::TextStart { content_index: 0 }];
    for piece in [first, second] {
        deltas.push(Delta::TextDelta {
            content_index: 0,
            delta: String::from_utf8_lossy(piece),
        });
    }
    for delta in &deltas {
        screen.event(&AgentEvent::MessageUpdate {
            usage: &Usage::default(),
            delta,
        });
        screen.frame();
        assert!(!screen.text().contains(char::is_control));
    }
}
