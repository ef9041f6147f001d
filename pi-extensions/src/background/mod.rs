//! The tool `job`, for commands that go on while the model works: servers, watchers and long builds.

mod job;

use std::time::Duration;

use pi::prelude::*;
use pi::ui::{Line, Role, Stylize, Text, ToolRun, View};

use self::job::Job;

pi::extension!("background");

const MAX_RUNNING: usize = 16;

/// How long a start waits, so that a command that fails at once says so in the same result.
const START_WAIT: Duration = Duration::from_millis(500);

/// The jobs go on through a reload or a new session, and end with the program.
#[derive(Default)]
struct Jobs {
    /// A job's number is its place here, from 1.
    all: State<Vec<Job>>,
    /// The current session, whose footer shows them.
    session: State<Option<Context>>,
}

impl pi::Init for Jobs {
    const OUTLIVES_SESSION: bool = true;

    async fn init(_: Context) -> Result<Self> {
        Ok(Self::default())
    }
}

impl Drop for Jobs {
    fn drop(&mut self) {
        for job in self.all.lock().iter() {
            job.ask_to_stop();
        }
        *self.session.lock() = None;
    }
}

impl Jobs {
    fn get(&self, id: Option<usize>) -> Result<Job> {
        let all = self.all.lock();
        let job = id.and_then(|id| all.get(id.checked_sub(1)?));
        job.cloned()
            .with_context(|| format!("give the id of a job, of which there are {}", all.len()))
    }

    fn lines(&self) -> Vec<String> {
        let all = self.all.lock();
        all.iter()
            .zip(1..)
            .map(|(job, id)| format!("{id} {}\t{}", job.command, job.state()))
            .collect()
    }

    fn start(&self, script: &str, ctx: &Context) -> Result<usize> {
        let mut all = self.all.lock();
        ensure!(
            count_running(&all) < MAX_RUNNING,
            "{MAX_RUNNING} jobs are running already: stop one first"
        );
        let jobs = self.all.clone();
        let session = self.session.clone();
        all.push(Job::start(script, ctx, move || {
            show_status(&jobs, &session)
        })?);
        Ok(all.len())
    }
}

fn count_running(jobs: &[Job]) -> usize {
    jobs.iter().filter(|job| job.is_running()).count()
}

fn show_status(jobs: &State<Vec<Job>>, session: &State<Option<Context>>) {
    let Some(ctx) = session.lock().clone() else {
        return;
    };
    match count_running(&jobs.lock()) {
        0 => ctx.ui().clear_status("background"),
        1 => ctx.ui().set_status("background", "1 job (/jobs)"),
        count => ctx
            .ui()
            .set_status("background", format!("{count} jobs (/jobs)")),
    }
}

#[pi::on("session_start")]
fn follow_session(_: &SessionStart, jobs: Shared<Jobs>, ctx: Context) {
    *jobs.session.lock() = Some(ctx);
    if count_running(&jobs.all.lock()) > 0 {
        show_status(&jobs.all, &jobs.session);
    }
}

#[pi::params]
#[serde(rename_all = "lowercase")]
enum Action {
    Start,
    Output,
    Stop,
    List,
}

#[pi::params]
struct Request {
    action: Action,
    /// For start: a shell command.
    command: Option<String>,
    /// For output and stop.
    id: Option<usize>,
    /// For output: the seconds to wait if there is none yet.
    #[param(default = 0, max = 600)]
    wait: u64,
}

/// Run a command in the background, such as a server or a watcher: start it, read its new output, or
/// stop it.
#[pi::tool(inactive, runs = command, in_environment, guideline = "Start servers and watchers with job, because bash waits for a command's end.")]
async fn job(request: Request, jobs: Shared<Jobs>, ctx: ToolContext) -> Result<String> {
    let mut id = request.id;
    match request.action {
        Action::List if jobs.all.lock().is_empty() => return Ok("There are no jobs.".into()),
        Action::List => return Ok(jobs.lines().join("\n")),
        Action::Start => {
            id = Some(jobs.start(&request.command.context("give the command to start")?, &ctx)?);
            show_status(&jobs.all, &jobs.session);
            jobs.get(id)?.wait_for_end(START_WAIT).await;
        }
        Action::Output => {
            jobs.get(id)?
                .wait_for_output(Duration::from_secs(request.wait))
                .await
        }
        Action::Stop => jobs.get(id)?.stop().await,
    }
    let job = jobs.get(id)?;
    let state = format!("[Job {}: {}.]", id.unwrap_or_default(), job.state());
    Ok(format!("{}\n{state}", job.take_output(&ctx).trim_end())
        .trim_start_matches('\n')
        .into())
}

/// Show the commands that run in the background, and stop one
#[pi::command(builtin)]
async fn jobs(_: (), jobs: Shared<Jobs>, ctx: Context) -> Result<()> {
    let lines = jobs.lines();
    if lines.is_empty() {
        ctx.ui()
            .notify("There are no jobs. The model starts them with the tool `job`, if that is on in /tools.");
    } else if let Some(index) = ctx.ui().choose("Jobs", lines).await {
        let job = jobs.get(Some(index + 1))?;
        if !job.is_running() {
            ctx.ui().notify(job.last_lines());
        } else if ctx
            .ui()
            .confirm(format!("Stop job {}?", index + 1), job.last_lines())
            .await
        {
            job.stop().await;
        }
    }
    Ok(())
}

#[pi::render(call = "job")]
fn show_call(request: Request, view: &View) -> Line<'static> {
    let id = request.id.unwrap_or_default();
    let subject = match request.action {
        Action::Start => format!("$ {}", request.command.unwrap_or_default()),
        Action::Output => format!("output of {id}"),
        Action::Stop => format!("stop {id}"),
        Action::List => "list".into(),
    };
    Line::from(vec![
        view.span(Role::ToolTitle, "job ").bold(),
        view.span(Role::Accent, subject),
    ])
}

#[pi::render(result = "job")]
fn show_result(run: ToolRun<()>, view: &View) -> Text<'static> {
    view.output(
        if run.is_error {
            Role::Error
        } else {
            Role::ToolOutput
        },
        &run.text,
    )
    .into()
}
