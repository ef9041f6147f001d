//! What an event costs with no handler, one and ten, beside a direct call of a boxed async
//! function.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::Criterion;
use pi::message::StopReason;
use pi::prelude::*;
use pi::provider::{Reply, Request};
use pi::tokio::runtime::Runtime;
use pi::{Agent, BoxFuture};

macro_rules! handlers {
    ($($name:ident)*) => {$(
        #[pi::on("after_provider_response")]
        async fn $name(event: &pi::events::AfterProviderResponse) {
            std::hint::black_box(event.status);
        }
    )*};
}

mod one {
    pi::extension!("one");
    handlers!(a);
}

mod ten {
    pi::extension!("ten");
    handlers!(a b c d e f g h i j);
}

/// Emits an event as many times as the prompt says, through the real runner, and replies with the
/// nanoseconds.
async fn emit(request: &Request, reply: &mut Reply) -> Result<StopReason> {
    let prompt = request.messages.last().context("there is no prompt")?;
    let count: u64 = prompt.text().parse()?;
    let started = Instant::now();
    for _ in 0..count {
        black_box(request).report_response(200, BTreeMap::new).await;
    }
    let nanoseconds = started.elapsed().as_nanos();
    reply.text(&nanoseconds.to_string()).await;
    Ok(StopReason::Stop)
}

fn boxed(status: &u16) -> BoxFuture<'_, Result<()>> {
    Box::pin(async move {
        black_box(*status);
        Ok(())
    })
}

async fn call_directly(count: u64) -> Result<Duration> {
    // `black_box` keeps the compiler from inlining the function, as it cannot inline a handler.
    let function = black_box(boxed as fn(&u16) -> BoxFuture<'_, Result<()>>);
    let started = Instant::now();
    for _ in 0..count {
        function(&200).await?;
    }
    Ok(started.elapsed())
}

pub fn run(criterion: &mut Criterion, runtime: &Runtime) -> Result<()> {
    let mut group = criterion.benchmark_group("event");
    group.bench_function("direct call", |bench| {
        bench.iter_custom(|count| runtime.block_on(call_directly(count)).expect("a time"))
    });
    for (name, extensions) in [
        ("no handler", pi::extensions![]),
        ("1 handler", pi::extensions![one]),
        ("10 handlers", pi::extensions![ten]),
    ] {
        let provider = Provider::new("emitting")
            .model(Model::new("m"))
            .stream(emit);
        let builder =
            Agent::builder(extensions)?.configure(|options| options.providers.push(provider));
        let agent = runtime.block_on(builder.start())?;
        let time = |count: u64| -> Result<Duration> {
            let nanoseconds = runtime.block_on(agent.prompt(count.to_string()))?;
            Ok(Duration::from_nanos(nanoseconds.parse()?))
        };
        group.bench_function(name, |bench| {
            bench.iter_custom(|count| time(count).expect("a time"))
        });
    }
    Ok(())
}
