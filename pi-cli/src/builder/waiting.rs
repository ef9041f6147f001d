//! The build before a start in the terminal, and what the user can do when it takes long or fails.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::cache::Cache;
use super::progress::Progress;
use super::stamps::Snapshot;
use super::start::{self, Next, Start};
use super::{ProjectFiles, compile, load_config};
use crate::discovery::Source;
use crate::frontends::tui::{self, Waited, Waiting};
use crate::launch::{FrontendState, same_command};
use crate::options;

const SAVE_CHECK_INTERVAL: Duration = Duration::from_millis(200);

/// Shows the screen until there is a binary to run, which gets `flag` and what the user has typed.
pub fn build_on_screen(
    start: &Start,
    is_trusted: bool,
    state: FrontendState,
    flag: Option<String>,
) -> Result<Next> {
    let options = options::read(start.args, start.distribution)?;
    let project = if is_trusted {
        ProjectFiles::Read
    } else {
        ProjectFiles::Skip
    };
    let earlier = options.saved_entries(&load_config(&options, project)?);
    let stdout = crate::platform::take_stdout()?;

    let mut attempts = Attempts {
        start,
        is_trusted,
        choices: FrontendState::default(),
    };
    attempts.choices.left_out.clone_from(&state.left_out);
    attempts.choices.repair.clone_from(&state.repair);
    let work = async |screen| attempts.run(screen).await;
    let (binary, typed) = match tui::wait_for(
        start.distribution,
        &options,
        start.args.tui_mode,
        state,
        earlier,
        stdout.try_clone()?,
        work,
    )? {
        Waited::Done(Some(binary), typed) => (binary, typed),
        Waited::Done(None, _) => return Ok(Next::Exit(std::process::ExitCode::FAILURE)),
        Waited::Left(status) => return Ok(Next::Exit(status)),
    };

    let FrontendState {
        left_out, repair, ..
    } = attempts.choices;
    let state = FrontendState {
        left_out,
        repair,
        ..typed
    };
    let mut flags = Vec::from_iter(flag);
    flags.extend(state.save_after_wait(start.args)?);
    let mut command = same_command(&binary, flags);
    command.stdout(stdout);
    Ok(Next::Other(Box::new(command)))
}

struct Attempts<'a> {
    start: &'a Start<'a>,
    is_trusted: bool,
    /// What the user has left out, and the errors that the agent is to fix.
    choices: FrontendState,
}

impl Attempts<'_> {
    fn sources(&self) -> Result<Vec<Source>> {
        self.start.sources(self.is_trusted, &self.choices)
    }

    /// Returns the binary to run, or `None` if the user gives up.
    async fn run(&mut self, screen: Waiting) -> Result<Option<PathBuf>> {
        let progress = Progress::Screen(screen.clone());
        loop {
            let sources = self.sources().unwrap_or_default();
            let before = Snapshot::of(&sources, &Cache::open()?);
            let built = tokio::select! {
                built = self.build(&progress) => built,
                () = wish_to_go_on(&screen) => {
                    self.leave_out(&sources.iter().collect::<Vec<_>>());
                    // What has been compiled stays, and the rest will be there for `/reload`.
                    compile::prepare_in_background().await?;
                    continue;
                }
            };
            let error = match built {
                Ok(binary) => return Ok(Some(binary)),
                Err(error) => error,
            };

            screen.report(&format!("{error:#}\n{}", start::advice(&error, &sources)));
            screen.show("Waiting for a fix");
            let mut broken = compile::culprits(&error, &sources);
            if broken.is_empty() {
                broken = sources.iter().collect();
            }
            let remedy = tokio::select! {
                remedy = ask_for_remedy(&screen, &broken) => remedy,
                saved = self.next_save(before) => saved.map(|()| Remedy::Retry)?,
            };
            match remedy {
                Remedy::Retry => screen.note("Building again."),
                Remedy::Quit => return Ok(None),
                Remedy::GoOn => self.leave_out(&broken),
                Remedy::Repair => {
                    self.leave_out(&broken);
                    self.choices.repair = Some(format!(
                        "An extension of yours does not build. Fix it, and check and reload it with \
                         the tool `extend`.\n\n```\n{error:#}\n```"
                    ));
                }
            }
        }
    }

    async fn build(&self, progress: &Progress) -> Result<PathBuf> {
        let sources = self.sources()?;
        if sources.is_empty() {
            return Ok(std::env::current_exe()?);
        }
        progress.show("Building the extensions");
        compile::binary(&sources, progress).await
    }

    fn leave_out(&mut self, sources: &[&Source]) {
        self.choices
            .left_out
            .extend(sources.iter().map(ToString::to_string));
    }

    async fn next_save(&self, before: Snapshot) -> Result<()> {
        let cache = Cache::open()?;
        while Snapshot::of(&self.sources().unwrap_or_default(), &cache) == before {
            tokio::time::sleep(SAVE_CHECK_INTERVAL).await;
        }
        Ok(())
    }
}

/// Completes when the user has chosen not to wait.
async fn wish_to_go_on(screen: &Waiting) {
    const GO_ON: usize = 1;
    let question =
        "Go on without your extensions?\nNone of their gates will be in force until you `/reload`.";
    loop {
        screen.interrupted().await;
        if screen
            .choose(question, &["Keep waiting", "Go on without them"])
            .await
            == Some(GO_ON)
        {
            return;
        }
    }
}

#[derive(Clone, Copy)]
enum Remedy {
    Retry,
    Repair,
    GoOn,
    Quit,
}

async fn ask_for_remedy(screen: &Waiting, broken: &[&Source]) -> Remedy {
    const REMEDIES: [(&str, Remedy); 4] = [
        ("Try again\tSaving a fix does that too", Remedy::Retry),
        (
            "Have the agent fix it\tIt starts without it, and gets the errors",
            Remedy::Repair,
        ),
        ("Go on without it", Remedy::GoOn),
        ("Quit", Remedy::Quit),
    ];
    let names: Vec<_> = broken.iter().map(|source| source.name()).collect();
    let question = format!("Not built: {}", names.join(", "));
    loop {
        if let Some(index) = screen
            .choose(&question, &REMEDIES.map(|(label, _)| label))
            .await
        {
            return REMEDIES[index].1;
        }
        screen.interrupted().await;
    }
}
