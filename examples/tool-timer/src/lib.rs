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

/// The number of calls and their total time, by tool.
#[derive(Default)]
struct Timings(BTreeMap<String, (u32, Duration)>);

#[pi::on("tool_execution_end")]
fn record(end: &ToolExecutionEnd, timings: State<Timings>, options: Flags<Options>, ctx: Context) {
    // A call that was blocked has no duration.
    let Some(duration) = end.duration else { return };
    let mut timings = timings.lock();
    let (calls, total) = timings.0.entry(end.tool_name.clone()).or_default();
    (*calls, *total) = (*calls + 1, *total + duration);
    if duration >= Duration::from_millis(options.slow_tool_ms) {
        ctx.ui()
            .notify(format!("{} took {duration:.1?}", end.tool_name));
    }
}

/// Show how long each tool has taken in this session.
#[pi::command]
fn timings(_args: String, timings: State<Timings>, ctx: CommandContext) {
    let timings = timings.lock();
    let lines: Vec<_> = timings
        .0
        .iter()
        .map(|(tool, (calls, total))| format!("{tool}: {calls} × {:.1?}", *total / *calls))
        .collect();
    ctx.ui().notify(if lines.is_empty() {
        "No tool has run yet.".into()
    } else {
        lines.join("\n")
    });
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
