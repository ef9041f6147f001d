//! What a frame costs while a reply streams or the user scrolls, in a short conversation and in a
//! long one.

use criterion::Criterion;
use pi::Agent;
use pi::agent::{AgentEvent, SessionChoice};
use pi::message::Usage;
use pi::prelude::*;
use pi::provider::Delta;
use pi::tokio::runtime::Runtime;
use pi_cli::Bench;

const ANSWER: &str = "It is **mended**, in `parse`:\n\n- the offset counts bytes\n- an empty line ends the block\n\n\
                      ```rust\nfn parse(text: &str) -> usize {\n    text.len()\n}\n```\n\n";

/// The lines of a session with this many messages.
fn session(messages: usize) -> String {
    let header = json!({ "type": "session", "version": 3, "id": "bench" });
    let mut lines = format!("{header}\n");
    let mut parent_id = None;
    for index in 0..messages {
        let (role, text) = if index % 2 == 0 {
            ("user", "Please mend the parser.")
        } else {
            ("assistant", ANSWER)
        };
        let content = json!([{ "type": "text", "text": format!("{index}: {text}") }]);
        let message = json!({ "role": role, "content": content, "stopReason": "stop" });
        let id = index.to_string();
        let entry =
            json!({ "type": "message", "id": id, "parentId": parent_id, "message": message });
        lines += &format!("{entry}\n");
        parent_id = Some(id);
    }
    lines
}

fn open(messages: usize, runtime: &Runtime) -> Result<(Bench, Agent)> {
    // The screen looks for the current runtime when it is made.
    let _entered = runtime.enter();
    let file = tempfile::NamedTempFile::with_suffix(".jsonl")?;
    std::fs::write(&file, session(messages))?;
    let choice = SessionChoice::Open(file.path().display().to_string());
    let builder = Agent::builder(pi::extensions![])?.configure(|options| options.session = choice);
    let (mut screen, builder) = Bench::attach(builder);
    let agent = runtime.block_on(builder.start())?;
    screen.frame();
    let last_answer = format!("{}: It is mended", messages - 1);
    ensure!(
        screen.text().contains(&last_answer),
        "the conversation is not shown"
    );
    Ok((screen, agent))
}

pub fn run(criterion: &mut Criterion, runtime: &Runtime) -> Result<()> {
    let mut group = criterion.benchmark_group("frame");
    for messages in [100, 10_000] {
        let (mut screen, _agent) = open(messages, runtime)?;
        // It scrolls up 300 rows and down again, 3 at a time. Both conversations have that many.
        let up = std::iter::repeat_n(-3, 100);
        let down = std::iter::repeat_n(3, 100);
        let mut steps = up.chain(down).cycle();
        group.bench_function(format!("scrolling/{messages}"), |bench| {
            bench.iter(|| {
                screen.scroll(steps.next().unwrap_or_default());
                screen.frame()
            })
        });

        let (mut screen, _agent) = open(messages, runtime)?;
        let mut words = ANSWER.split_inclusive(' ').cycle();
        let send = |screen: &Bench, delta| {
            screen.event(&AgentEvent::MessageUpdate {
                usage: &Usage::default(),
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
