//! Asks a vendor's command-line tool for credentials or settings, and caches its answers.

use std::collections::BTreeMap;
use std::io;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use pi::Extractor;
use pi::prelude::*;
use pi::provider::Request;
use pi::tokio::time::timeout;

const TIMEOUT: Duration = Duration::from_secs(30);

/// One way to run a tool.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Query {
    program: &'static str,
    arguments: Vec<String>,
    variables: Vec<(&'static str, String)>,
}

/// What a tool printed, and until when that may be used.
#[derive(Clone)]
struct Answer {
    text: String,
    expiry: SystemTime,
}

#[derive(Default)]
struct Cache(BTreeMap<Query, Answer>);

impl Query {
    /// The tool gets the variables in `passed_on` even if they are set only in `auth.json`, or are
    /// withheld from other commands.
    pub fn new(
        request: &Request,
        program: &'static str,
        arguments: &[&str],
        passed_on: &[&'static str],
    ) -> Self {
        let mut variables = Vec::new();
        for name in passed_on {
            if let Some(value) = request.variable(name) {
                variables.push((*name, value));
            }
        }
        Self {
            program,
            arguments: arguments.iter().map(ToString::to_string).collect(),
            variables,
        }
    }

    /// The tool's trimmed output. `expiry_of` checks a new output, and says how long to cache it.
    pub async fn output(
        self,
        ctx: &Context,
        expiry_of: impl FnOnce(&str) -> Result<SystemTime>,
    ) -> Result<String> {
        let cache = State::<Cache>::extract(ctx)?;
        let cached = cache.lock().0.get(&self).cloned();
        if let Some(answer) = cached
            && SystemTime::now() < answer.expiry
        {
            return Ok(answer.text);
        }
        let text = self.run(ctx).await?;
        let answer = Answer {
            text: text.clone(),
            expiry: expiry_of(&text)?,
        };
        cache.lock().0.insert(self, answer);
        Ok(text)
    }

    async fn run(&self, ctx: &Context) -> Result<String> {
        let program = self.program;
        let line = format!("{program} {}", self.arguments.join(" "));
        let mut command = ctx.command(program)?;
        command.args(&self.arguments);
        command.envs(self.variables.iter().cloned());
        command.stdin(Stdio::null());
        let Ok(outcome) = timeout(TIMEOUT, pi::process::output(command)).await else {
            bail!("`{line}` did not finish in {} s", TIMEOUT.as_secs());
        };
        let output = match outcome {
            Ok(output) => output,
            Err(error) if is_not_found(&error) => {
                bail!("`{program}` is not installed, or is not on the PATH")
            }
            Err(error) => return Err(error.context(format!("cannot run `{line}`"))),
        };
        if !output.status.success() {
            let stderr = String::from_utf8_lossy(&output.stderr);
            let reason = pi::text::excerpt(stderr.trim(), 1000);
            bail!("`{line}` failed ({}). {reason}", output.status);
        }
        Ok(String::from_utf8_lossy(&output.stdout).trim().into())
    }
}

fn is_not_found(error: &pi::Error) -> bool {
    let cause = error.root_cause().downcast_ref::<io::Error>();
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::NotFound)
}
