//! One command in the background, and what it has printed.

use std::time::Duration;

use pi::CancellationToken;
use pi::prelude::*;
use pi::process::Running;
use pi::text::MAX_OUTPUT_BYTES;
use pi::tokio::sync::watch;
use pi::tokio::time::timeout;

/// How many lines the user is shown.
const SHOWN_LINES: usize = 10;

#[derive(Clone)]
pub struct Job {
    pub command: String,
    log: watch::Sender<Log>,
    stop: CancellationToken,
}

#[derive(Default)]
struct Log {
    /// The end of the output.
    text: String,
    /// How many bytes at the end of `text` the model has not read. More than it has means a loss.
    unread: usize,
    /// How it has ended.
    end: Option<String>,
}

impl Log {
    fn push(&mut self, piece: &str) {
        self.text.push_str(piece);
        self.unread += piece.len();
        // Twice as much is kept as is ever read, so that a secret across the cut is still seen whole.
        if self.text.len() > 4 * MAX_OUTPUT_BYTES {
            self.text.drain(
                ..self
                    .text
                    .ceil_char_boundary(self.text.len() - 2 * MAX_OUTPUT_BYTES),
            );
        }
    }
}

impl Job {
    pub fn start(
        script: &str,
        ctx: &Context,
        on_end: impl FnOnce() + Send + 'static,
    ) -> Result<Self> {
        // With this, a command that ends in `&` stays a job. One that was allowed outside the sandbox
        // must be started just as the user saw it.
        let prefix = if script.contains("# no-sandbox") {
            ""
        } else {
            "trap wait EXIT\n"
        };
        let running = ctx
            .environment()
            .processes
            .spawn(ctx.environment_shell(&format!("{prefix}{script}"))?)?;
        let job = Self {
            command: script.into(),
            log: watch::Sender::default(),
            stop: CancellationToken::new(),
        };
        let own = job.clone();
        pi::tokio::spawn(async move {
            own.follow(running).await;
            on_end();
        });
        Ok(job)
    }

    async fn follow(self, mut running: Running) {
        let reading = async {
            while let Ok(Some(piece)) = running.next().await {
                self.log.send_modify(|log| log.push(piece));
            }
        };
        if self.stop.run_until_cancelled(reading).await.is_none() {
            running.stop().await;
        }
        let printed = running.tail().trim_end().to_owned();
        let result = running.finish();
        self.log.send_modify(|log| {
            // What follows is a note of the sandbox's, or the command's last words.
            log.push(
                result
                    .output
                    .strip_prefix(&printed)
                    .unwrap_or_default()
                    .trim_end(),
            );
            log.end = Some(match result.exit_code {
                Some(code) => format!("ended with status {code}"),
                None => "stopped".into(),
            });
        });
    }

    pub fn is_running(&self) -> bool {
        self.log.borrow().end.is_none()
    }

    pub fn state(&self) -> String {
        self.log.borrow().end.clone().unwrap_or("running".into())
    }

    pub fn ask_to_stop(&self) {
        self.stop.cancel();
    }

    pub async fn stop(&self) {
        self.ask_to_stop();
        self.wait_for_end(Duration::MAX).await;
    }

    pub async fn wait_for_end(&self, limit: Duration) {
        self.wait_for(limit, |log| log.end.is_some()).await;
    }

    pub async fn wait_for_output(&self, limit: Duration) {
        self.wait_for(limit, |log| log.unread > 0 || log.end.is_some())
            .await;
    }

    async fn wait_for(&self, limit: Duration, condition: fn(&Log) -> bool) {
        // When the time is up, the caller reports whatever there is.
        let _ = timeout(limit, self.log.subscribe().wait_for(condition)).await;
    }

    /// What is new since the last call.
    pub fn take_output(&self, ctx: &Context) -> String {
        let mut output = String::new();
        self.log.send_modify(|log| {
            let unread = std::mem::take(&mut log.unread);
            if unread > MAX_OUTPUT_BYTES {
                output += &format!(
                    "[{} earlier bytes are left out.]\n",
                    unread - MAX_OUTPUT_BYTES
                );
            }
            let start = log
                .text
                .ceil_char_boundary(log.text.len() - unread.min(MAX_OUTPUT_BYTES));
            output += &log.text[ctx.secrets().span_at(&log.text, start).end..];
        });
        output
    }

    pub fn last_lines(&self) -> String {
        let log = self.log.borrow();
        let lines: Vec<_> = log.text.lines().collect();
        format!(
            "$ {}\n{}",
            self.command,
            lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n")
        )
    }
}
