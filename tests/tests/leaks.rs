//! Long use leaks nothing, and an event without handlers allocates nothing.

use std::alloc::System;
use std::time::{Duration, Instant};

use pi::message::StopReason;
use pi::prelude::*;
use pi::provider::{Reply, Request};
use pi_tests::server::{Response, Server};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const WARM_UP_STEPS: usize = 50;

/// An extension that holds on to its context in each way that could make a cycle.
mod clinging {
    use pi::prelude::*;

    pi::extension!("clinging");

    #[pi::on("session_start")]
    fn hold(_: &SessionStart, kept: State<Option<Context>>, ctx: Context) -> Result<()> {
        let in_task = ctx.clone();
        let in_tool = ctx.clone();
        let in_listener = ctx.clone();
        ctx.spawn(async move {
            in_task.exec("sleep", ["600"]).await?;
            Ok(())
        })?;
        ctx.subscribe(move |(): &(), _| in_listener.abort())?;
        let run = move |(): (), _| {
            let output = in_tool
                .session()
                .map(|session| ToolOutput::text(session.id()));
            std::future::ready(output)
        };
        ctx.add_tool(pi::Tool::new("session_id", "", run))?;
        *kept.lock() = Some(ctx);
        Ok(())
    }
}

/// What the process holds once it has come to rest.
struct Held {
    bytes: usize,
    handles: Handles,
}

#[derive(Debug)]
struct Handles {
    descriptors: usize,
    tasks: usize,
    children: usize,
}

impl Handles {
    fn count() -> Result<Self> {
        let own_id = std::process::id().to_string();
        let children = std::process::Command::new("pgrep")
            .args(["-P", &own_id])
            .output()?;
        let runtime = pi::tokio::runtime::Handle::current();
        Ok(Self {
            descriptors: std::fs::read_dir("/dev/fd")?.count(),
            tasks: runtime.metrics().num_alive_tasks(),
            children: String::from_utf8_lossy(&children.stdout).lines().count(),
        })
    }

    fn exceed(&self, other: &Self) -> bool {
        self.descriptors > other.descriptors
            || self.tasks > other.tasks
            || self.children > other.children
    }
}

async fn held(server: &Server) -> Result<Held> {
    // The server is in this process, so the requests that it keeps would count as a leak.
    server.forget();
    // Tasks and children that have been told to end get a moment to do so.
    pi::tokio::time::sleep(Duration::from_millis(300)).await;
    let handles = Handles::count()?;
    let stats = ALLOCATOR.stats();
    Ok(Held {
        bytes: stats.bytes_allocated - stats.bytes_deallocated,
        handles,
    })
}

/// Does `step` some times to warm up and then `count` times, and gives the bytes that each of those
/// has left behind.
async fn growth(
    server: &Server,
    count: usize,
    step: impl AsyncFn() -> Result<()>,
) -> Result<usize> {
    for _ in 0..WARM_UP_STEPS {
        step().await?;
    }
    let before = held(server).await?;
    for _ in 0..count {
        step().await?;
    }

    // On a loaded machine things take longer to end, whereas a leak stays however long the wait.
    let deadline = Instant::now() + pi_tests::TIMEOUT;
    let mut after = held(server).await?;
    while after.handles.exceed(&before.handles) {
        assert!(
            Instant::now() < deadline,
            "{:?} became {:?}",
            before.handles,
            after.handles
        );
        after = held(server).await?;
    }
    Ok(after.bytes.saturating_sub(before.bytes) / count)
}

async fn long_use() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let server = Server::start();
    let mut provider = server.provider("openai-completions");
    provider["models"][0]["contextWindow"] = 4000.into();
    std::fs::write(
        folder.path().join("models.json"),
        json!({ "providers": { "mock": provider } }).to_string(),
    )?;
    // Without a count of tokens, the agent goes by its own estimate, which grows with the
    // conversation.
    server.handle(|request| {
        let is_prompt = request.text.ends_with(r#""content":"go"}]}"#);
        let delta = if is_prompt {
            let function = json!({ "name": "bash", "arguments": r#"{"command":"seq 300"}"# });
            json!({ "tool_calls": [{ "id": "1", "function": function }] })
        } else {
            json!({ "content": "Done." })
        };
        Response::events([json!({ "choices": [{ "delta": delta, "finish_reason": "stop" }] })])
    });
    let builder =
        pi::Agent::builder(pi::extensions![pi_extensions::standard, clinging])?.model("mock/m");
    let agent = builder
        .configure(|options| {
            options.cwd = Some(folder.path().into());
            options.agent_dir = Some(folder.path().into());
        })
        .start()
        .await?;

    // A prompt is two turns and four entries. The index keeps the id and the place of each entry,
    // and no more.
    let prompts = 2500;
    let per_prompt = growth(&server, prompts, async || {
        agent.prompt("go").await?;
        Ok(())
    })
    .await?;
    let entries = agent.context().session()?.entries();
    let compactions = entries
        .iter()
        .filter(|entry| matches!(entry.data, pi::session::EntryData::Compaction(_)))
        .count();
    println!("5,000 turns with {compactions} compactions: {per_prompt} bytes for each prompt");
    assert_eq!(
        agent.context().session()?.stats().tool_results,
        WARM_UP_STEPS + prompts
    );
    assert!(compactions > 100 && per_prompt < 1000);

    let per_change = growth(&server, 500, async || {
        agent.context().new_session(None).await?;
        agent.prompt("go").await?;
        agent.context().reload().await?;
        Ok(())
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
    let allocations = ALLOCATOR.stats().allocations - before;
    reply.text(&allocations.to_string()).await;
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
