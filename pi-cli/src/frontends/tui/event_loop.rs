//! The screen's thread: applies what is posted, carries out effects, and draws when something has
//! changed.

use std::fs::File;
use std::io::Write;
use std::process::Command;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};

use pi::ui::{Line, Role, View};

use super::app::{App, Effect, LeaveReason};
use super::bridge::Job;
use super::clipboard::{Clipboard, Pasted};
use super::preferences::ExitOutput;
use super::terminal::{self, Screen};
use super::transcript::Painter;
use super::{lending, notification};
use crate::frontends::tui::draw::MARGIN;

/// The shortest time between two frames.
const FRAME_INTERVAL: Duration = Duration::from_millis(12);
/// The time between two frames while only a spinner or a countdown changes.
const ANIMATION_INTERVAL: Duration = Duration::from_millis(100);
/// After this many jobs a frame may be drawn, so that a flood of them does not freeze the screen.
const MAX_JOBS_PER_ROUND: usize = 4096;

pub fn run(app: App, jobs: &Receiver<Job>, tty: File) -> Result<()> {
    let mut event_loop = EventLoop {
        app,
        tty,
        screen: None,
        clipboard: Clipboard::default(),
    };
    // A panic is turned into an error, because its own message would go to standard error, which is
    // captured for the screen that is going away.
    let outcome = pi::catch_panic(|| event_loop.run(jobs));
    event_loop.release_screen();
    let reason = outcome.context("the screen failed")??;
    if reason == LeaveReason::UserQuits {
        event_loop.print_exit_output()?;
    }
    Ok(())
}

struct EventLoop {
    app: App,
    tty: File,
    screen: Option<Screen>,
    clipboard: Clipboard,
}

impl EventLoop {
    /// Runs until an [`Effect::Leave`], and returns its reason.
    fn run(&mut self, jobs: &Receiver<Job>) -> Result<LeaveReason> {
        self.take_screen()?;
        let bridge = self.app.bridge.clone();
        std::thread::Builder::new()
            .name("keys".into())
            .spawn(move || super::reader::read_input(&bridge))?;

        let mut next_frame = Instant::now();
        let mut needs_frame = true;
        loop {
            let next_tick = self.app.tick();
            if needs_frame
                && next_frame <= Instant::now()
                && let Some(screen) = &mut self.screen
            {
                screen.draw(&mut self.app)?;
                screen.report_releases(self.app.dialogs.wants_releases(&self.app.faults));
                next_frame = Instant::now() + FRAME_INTERVAL;
                // A component that has panicked in this frame is reported in the next.
                needs_frame = !self.app.faults.is_empty() || !self.app.effects.is_empty();
            }

            let mut timeout = if needs_frame {
                next_frame.saturating_duration_since(Instant::now())
            } else if self.app.is_animated() {
                ANIMATION_INTERVAL
            } else {
                Duration::MAX
            };
            let pictures_due = self.screen.as_ref().and_then(|screen| screen.graphics.due);
            for due in [next_tick, pictures_due.map(|due| due.max(next_frame))]
                .into_iter()
                .flatten()
            {
                timeout = timeout.min(due.saturating_duration_since(Instant::now()));
            }
            self.run_jobs(jobs, timeout);
            needs_frame = true;
            if self
                .screen
                .as_ref()
                .is_some_and(|screen| screen.mode != self.app.mode())
            {
                self.release_screen();
                self.take_screen()?;
            }

            for effect in std::mem::take(&mut self.app.effects) {
                if let Effect::Leave(reason) = effect {
                    // An extension may be blocking the agent's thread. Aborting from this thread
                    // ensures that nothing more is sent or run when that extension returns.
                    if reason == LeaveReason::UserQuits
                        && let Some(agent) = &self.app.agent
                    {
                        agent.abort();
                    }
                    return Ok(reason);
                }
                if let Err(error) = self.apply(effect) {
                    self.app.report_error(&error);
                }
                // The effect may have lent the terminal to another program.
                self.take_screen()?;
            }
        }
    }

    /// Waits up to `timeout` for a job, and runs all that have arrived.
    fn run_jobs(&mut self, jobs: &Receiver<Job>, timeout: Duration) {
        if let Ok(job) = jobs.recv_timeout(timeout) {
            job(&mut self.app);
        }
        for job in jobs.try_iter().take(MAX_JOBS_PER_ROUND) {
            job(&mut self.app);
        }
    }

    fn release_screen(&mut self) {
        self.screen = None;
        self.app.attention.shown_title.clear();
    }

    fn take_screen(&mut self) -> Result<()> {
        if self.screen.is_none() {
            let bridge = self.app.bridge.clone();
            let on_stray = move |text: String| {
                bridge.post(move |app| app.transcript.add_stray(&text));
            };
            let screen = Screen::take(&self.tty, self.app.mode(), on_stray)
                .context("cannot use the terminal")?;
            self.screen = Some(screen);
        }
        Ok(())
    }

    fn apply(&mut self, effect: Effect) -> Result<()> {
        match effect {
            Effect::Suspend => {
                self.release_screen();
                crate::platform::suspend()?;
            }
            Effect::ExternalEditor => self.edit_externally()?,
            Effect::Copy(text) => {
                self.clipboard.copy(&text, &self.tty)?;
                self.app.status.flash = Some("Copied".into());
            }
            Effect::PasteClipboard => match self.clipboard.paste()? {
                Pasted::Text(text) => self.app.paste(&text),
                Pasted::Image(image) => {
                    let marker = self.app.composer.draft.attach(image);
                    self.app.paste(&marker);
                }
            },
            Effect::Title(title) => {
                let title = title.replace(char::is_control, " ");
                write!(self.tty, "\x1b]0;{title}\x1b\\")?;
            }
            Effect::Notification { title, body } => {
                let sequence =
                    notification::sequence(&title, &body, |name| std::env::var(name).ok());
                self.tty.write_all(sequence.as_bytes())?;
            }
            Effect::ResumeInput(sender) => {
                // The thread that reads keys waits until the sender is dropped, so it takes none of
                // these programs' input.
                for borrower in std::mem::take(&mut self.app.borrowers) {
                    self.release_screen();
                    borrower.run(&self.tty);
                }
                self.take_screen()?;
                drop(sender);
            }
            // `run` has handled this one.
            Effect::Leave(_) => {}
        }
        Ok(())
    }

    /// Returns the command of the user's own editor.
    fn editor_command(&self) -> String {
        if let Some(command) = &self.app.preferences.external_editor {
            return command.clone();
        }
        for variable in ["VISUAL", "EDITOR"] {
            if let Ok(command) = std::env::var(variable)
                && !command.trim().is_empty()
            {
                return command;
            }
        }
        let fallback = if cfg!(windows) { "notepad" } else { "nano" };
        fallback.into()
    }

    fn edit_externally(&mut self) -> Result<()> {
        let command = self.editor_command();
        let words = shlex::split(&command).unwrap_or_default();
        let (program, arguments) = words
            .split_first()
            .with_context(|| format!("`{command}` is no command"))?;
        let file = tempfile::Builder::new()
            .prefix("pi-draft-")
            .suffix(".md")
            .tempfile()?
            .into_temp_path();
        std::fs::write(&file, self.app.draft())?;

        self.release_screen();
        let mut editor = Command::new(program);
        editor.args(arguments).arg(&file);
        let status = lending::run(&mut editor, &self.tty, || false);
        let status = status.with_context(|| format!("cannot run the editor `{program}`"))?;
        ensure!(
            status.success(),
            "the editor failed ({status}), so the draft is unchanged"
        );
        let edited = pi::fs::read_text(&file)?.unwrap_or_default();
        self.app.set_draft(edited.trim_end());
        self.app.share_draft();
        Ok(())
    }

    /// Prints the conversation, and the command that continues it, on the terminal's usual screen.
    fn print_exit_output(&mut self) -> Result<()> {
        let app = &mut self.app;
        let (columns, _) = crossterm::terminal::size()?;
        let is_regular = app.mode() == super::TuiMode::Regular;
        // In the regular mode, the rows go on from those in the scrollback.
        let margins = if is_regular { 2 * MARGIN } else { MARGIN };
        let mut view = View::new(columns.saturating_sub(margins).max(1), u16::MAX, &app.theme);
        view.is_expanded = app.transcript.is_expanded();
        let painter = Painter {
            view,
            context: app.context.as_ref(),
            faults: &app.faults,
            keymap: &app.keymap,
            thinking_label: app.parts.thinking_label.as_deref(),
        };
        if is_regular {
            let (rows, _) = app.transcript.take_overflow(0, false, &painter);
            terminal::print(
                &self.tty,
                rows.into_iter()
                    .map(|row| pi::ui::layout::prefixed(" ".into(), row)),
            )?;
        } else if app.preferences.fullscreen_exit_output == ExitOutput::Transcript {
            terminal::print(&self.tty, app.transcript.all_rows(&painter))?;
        }
        if let Some(context) = &app.context
            && let Some(session) = resume_argument(context)
        {
            let command = format!("{} --session {session}", app.options.program_name);
            let hint = Line::from(vec![
                view.span(Role::Dim, "To continue: "),
                view.span(Role::Text, command),
            ]);
            terminal::print(&self.tty, [Line::default(), hint])?;
        }
        Ok(())
    }
}

/// Returns the value of `--session` that finds the current session again, quoted for a shell. That
/// is its id if it is in the usual folder, and otherwise its path.
fn resume_argument(context: &pi::Context) -> Option<String> {
    let session = context.session().ok()?;
    let file = session.file().filter(|file| file.exists())?;
    let is_in_usual_place = context
        .config()
        .agent_dir()
        .is_some_and(|folder| file.starts_with(folder.join("sessions")));
    let name = if is_in_usual_place {
        session.id()
    } else {
        file.to_string_lossy().into()
    };
    Some(shlex::try_quote(&name).ok()?.into())
}
