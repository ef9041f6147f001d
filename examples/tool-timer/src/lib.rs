//! Handlers, state and a flag: times each tool call.

#![forbid(unsafe_code)]

use std::collections::BTreeMap;
use std::time::Duration;

use pi::prelude::*;

pi::extension!("tool-timer");

#[pi::flags]
struct Options {
    /// Report each tool call that takes at least this many milliseconds
    #[flag(default = 10_000)]
    slow_tool_ms: u64,
}

#[derive(Default)]
struct Timings {
    by_tool: BTreeMap<String, Timing>,
}

#[derive(Default)]
struct Timing {
    calls: u32,
    total: Duration,
}

#[pi::on("tool_execution_end")]
fn record(end: &ToolExecutionEnd, timings: State<Timings>, options: Flags<Options>, ctx: Context) {
    // A call that was blocked has no duration.
    let Some(duration) = end.duration else { return };
    let mut timings = timings.lock();
    let timing = timings.by_tool.entry(end.tool_name.clone()).or_default();
    timing.calls += 1;
    timing.total += duration;
    if duration >= Duration::from_millis(options.slow_tool_ms) {
        ctx.ui()
            .notify(format!("{} took {duration:.1?}", end.tool_name));
    }
}

/// Show how long each tool has taken in this session.
#[pi::command]
fn timings(_args: String, timings: State<Timings>, ctx: CommandContext) {
    let mut lines = Vec::new();
    for (tool, timing) in &timings.lock().by_tool {
        let mean = timing.total / timing.calls;
        lines.push(format!("{tool}: {} × {mean:.1?}", timing.calls));
    }
    if lines.is_empty() {
        ctx.ui().notify("No tool has run yet.");
    } else {
        ctx.ui().notify(lines.join("\n"));
    }
}

#[cfg(test)]
mod tests {
    use pi::prelude::*;
    use pi::testing::Test;

    /// Do nothing.
    #[pi::tool]
    fn rest() {}

    #[pi::test]
    async fn reports_slow_calls_and_counts_all() -> Result<()> {
        let test = Test::setup(pi::extensions![crate])
            .flag("slow-tool-ms", "0")
            .start()
            .await?;
        test.call("rest", json!({})).await?;
        test.call("rest", json!({})).await?;
        test.prompt("/timings").await?;
        let notices = test.notices();
        assert!(
            notices[0].starts_with("rest took ") && notices[2].starts_with("rest: 2 × "),
            "{notices:?}"
        );
        Ok(())
    }
}
