//! Long use leaks nothing, and an event without handlers allocates nothing.

use std::alloc::System;
use std::time::Duration;

use pi::message::StopReason;
use pi::prelude::*;
use pi::provider::{Reply, Request};
use pi_tests::server::{Response, Server};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// An extension that holds on to its context in each way that could make a cycle.
mod clinging {
    use pi::prelude::*;

    pi::extension!("clinging");

    #[pi::on("session_start")]
    fn hold(_: &SessionStart, kept: State<Option<Context>>, ctx: Context) -> Result<()> {
        let [in_task, in_tool, in_listener] = [(); 3].map(|()| ctx.clone());
        ctx.spawn(async move { in_task.exec("sleep", ["600"]).await.map(drop) })?;
        ctx.subscribe(move |(): &(), _| in_listener.abort())?;
        let run = move |(): (), _| {
            std::future::ready(
                in_tool
                    .session()
                    .map(|session| ToolOutput::text(session.id())),
            )
        };
        ctx.add_tool(pi::Tool::new("session_id", "", run))?;
        *kept.lock() = Some(ctx);
        Ok(())
    }
}

/// What the process holds once it has come to rest.
struct Held {
    bytes: usize,
    /// Descriptors, tasks and children.
    handles: [usize; 3],
}

async fn held(server: &Server) -> Held {
    server.forget();
    pi::tokio::time::sleep(Duration::from_millis(300)).await;
    let tasks = pi::tokio::runtime::Handle::current()
        .metrics()
        .num_alive_tasks();
    let children = std::process::Command::new("pgrep")
        .args(["-P", &std::process::id().to_string()])
        .output();
    let handles = [
        std::fs::read_dir("/dev/fd").unwrap().count(),
        tasks,
        children
            .unwrap()
            .stdout
            .split(|byte| *byte == b'\n')
            .count(),
    ];
    let stats = ALLOCATOR.stats();
    Held {
        bytes: stats.bytes_allocated - stats.bytes_deallocated,
        handles,
    }
}

/// Does `step` some times to warm up and then `count` times, and gives the bytes that each of those
/// has left behind.
async fn growth(
    server: &Server,
    count: usize,
    step: impl AsyncFn() -> Result<()>,
) -> Result<usize> {
    let repeat = async |count| {
        for _ in 0..count {
            step().await?;
        }
        Ok::<_, pi::Error>(held(server).await)
    };
    let (before, after) = (repeat(50).await?, repeat(count).await?);
    assert!(
        after
            .handles
            .iter()
            .zip(before.handles)
            .all(|(now, then)| *now <= then),
        "{:?} became {:?}",
        before.handles,
        after.handles
    );
    Ok(after.bytes.saturating_sub(before.bytes) / count)
}

async fn long_use() -> Result<()> {
    let (folder, server) = (tempfile::tempdir()?, Server::start());
    let mut provider = server.provider("openai-completions");
    provider["models"][0]["contextWindow"] = 4000.into();
    std::fs::write(
        folder.path().join("models.json"),
        json!({ "providers": { "mock": provider } }).to_string(),
    )?;
    // Without a count of tokens, the agent goes by its own estimate, which grows with the
    // conversation.
    server.handle(|request| {
        let call = json!({ "id": "1", "function": { "name": "bash", "arguments": r#"{"command":"seq 300"}"# } });
        let is_prompt = request.text.ends_with(r#""content":"go"}]}"#);
        let delta = if is_prompt { json!({ "tool_calls": [call] }) } else { json!({ "content": "Done." }) };
        Response::events([json!({ "choices": [{ "delta": delta, "finish_reason": "stop" }] })])
    });
    let builder =
        pi::Agent::builder(pi::extensions![pi_extensions::standard, clinging])?.model("mock/m");
    let place = Some(folder.path().to_owned());
    let agent = builder
        .configure(|options| (options.cwd, options.agent_dir) = (place.clone(), place))
        .start()
        .await?;

    // A prompt is two turns and four entries. The index keeps the id and the place of each entry,
    // and no more.
    let per_prompt = growth(&server, 2500, async || agent.prompt("go").await.map(drop)).await?;
    let entries = agent.context().session()?.entries();
    let compactions = entries
        .iter()
        .filter(|entry| matches!(entry.data, pi::session::EntryData::Compaction(_)))
        .count();
    println!("5,000 turns with {compactions} compactions: {per_prompt} bytes for each prompt");
    assert_eq!(agent.context().session()?.stats().tool_results, 2550);
    assert!(compactions > 100 && per_prompt < 1000);

    let per_change = growth(&server, 500, async || {
        agent.context().new_session(None).await?;
        agent.prompt("go").await?;
        agent.context().reload().await.map(drop)
    })
    .await?;
    println!("500 new sessions and reloads: {per_change} bytes for each");
    assert!(per_change < 100);
    agent.shutdown().await;
    Ok(())
}

async fn count_allocations(request: &Request, reply: &mut Reply) -> Result<StopReason> {
    let before = ALLOCATOR.stats().allocations;
    request
        .report_event(r#"{"a payload":"that would allocate"}"#)
        .await;
    reply
        .text(&(ALLOCATOR.stats().allocations - before).to_string())
        .await;
    Ok(StopReason::Stop)
}

async fn an_event_without_handlers() -> Result<()> {
    let provider = Provider::new("counting")
        .model(Model::new("m"))
        .stream(count_allocations);
    let builder = pi::Agent::builder(pi::extensions![pi_extensions::standard])?.model("counting/m");
    let agent = builder
        .configure(|options| options.providers.push(provider))
        .start()
        .await?;
    assert_eq!(agent.prompt("go").await?, "0");
    Ok(())
}

fn main() -> Result<()> {
    // A test runner that asks for a list, or for other tests by name, gets nothing.
    if std::env::args()
        .skip(1)
        .any(|argument| argument == "--list" || !argument.starts_with('-'))
    {
        return Ok(());
    }
    pi::testing::block_on(an_event_without_handlers())?;
    pi::testing::block_on(long_use())
}
