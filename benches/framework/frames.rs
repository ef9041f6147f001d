//! What a frame costs while a reply streams or the user scrolls, in a short conversation and in a
//! long one.

use criterion::Criterion;
use pi::Agent;
use pi::agent::{AgentEvent, SessionChoice};
use pi::prelude::*;
use pi::provider::Delta;
use pi::tokio::runtime::Runtime;
use pi_cli::Bench;

const ANSWER: &str = "It is **mended**, in `parse`:\n\n- the offset counts bytes\n- an empty line ends the block\n\n\
                      ```rust\nfn parse(text: &str) -> usize {\n    text.len()\n}\n```\n\n";

/// The lines of a session with this many messages.
fn session(messages: usize) -> String {
    let entries = (0..messages).map(|index| {
        let role = ["user", "assistant"][index % 2];
        let text = format!("{index}: {}", ["Please mend the parser.", ANSWER][index % 2]);
        let message = json!({ "role": role, "content": [{ "type": "text", "text": text }], "stopReason": "stop" });
        let parent = index.checked_sub(1).map(|parent| parent.to_string());
        json!({ "type": "message", "id": index.to_string(), "parentId": parent, "message": message })
    });
    [json!({ "type": "session", "version": 3, "id": "bench" })]
        .into_iter()
        .chain(entries)
        .map(|line| format!("{line}\n"))
        .collect()
}

fn open(messages: usize, runtime: &Runtime) -> Result<(Bench, Agent)> {
    let (file, _entered) = (
        tempfile::NamedTempFile::with_suffix(".jsonl")?,
        runtime.enter(),
    );
    std::fs::write(&file, session(messages))?;
    let choice = SessionChoice::Open(file.path().display().to_string());
    let (mut screen, builder) = Bench::attach(
        Agent::builder(pi::extensions![])?.configure(|options| options.session = choice),
    );
    let agent = runtime.block_on(builder.start())?;
    screen.frame();
    ensure!(
        screen
            .text()
            .contains(&format!("{}: It is mended", messages - 1)),
        "the conversation is not shown"
    );
    Ok((screen, agent))
}

pub fn run(criterion: &mut Criterion, runtime: &Runtime) -> Result<()> {
    let mut group = criterion.benchmark_group("frame");
    for messages in [100, 10_000] {
        // It goes up 300 rows and down again, which both conversations have.
        let ((mut screen, _agent), mut steps) = (
            open(messages, runtime)?,
            [[-3; 100], [3; 100]].concat().into_iter().cycle(),
        );
        group.bench_function(format!("scrolling/{messages}"), |bench| {
            bench.iter(|| {
                screen.scroll(steps.next().unwrap_or_default());
                screen.frame()
            })
        });

        let ((mut screen, _agent), mut words) = (
            open(messages, runtime)?,
            ANSWER.split_inclusive(' ').cycle(),
        );
        let send = |screen: &Bench, delta| {
            screen.event(&AgentEvent::MessageUpdate {
                usage: &<_>::default(),
                delta: &delta,
            })
        };
        send(&screen, Delta::TextStart { content_index: 0 });
        group.bench_function(format!("streaming/{messages}"), |bench| {
            bench.iter(|| {
                send(
                    &screen,
                    Delta::TextDelta {
                        content_index: 0,
                        delta: words.next().unwrap_or_default().into(),
                    },
                );
                screen.frame()
            })
        });
    }
    Ok(())
}
