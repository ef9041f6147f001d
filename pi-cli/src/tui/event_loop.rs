//! The screen's thread: applies what is posted, carries out effects, and draws when something has
//! changed.

use std::fs::File;
use std::process::Command;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};

use crossterm::execute;
use pi::ui::{Line, Role, View};

use super::app::{App, Effect};
use super::bridge::Job;
use super::clipboard::{Clipboard, Pasted};
use super::preferences::ExitOutput;
use super::terminal::{self, Screen};
use super::text::MARGIN;
use super::transcript::Painter;

const FRAME: Duration = Duration::from_millis(12);
const TICK: Duration = Duration::from_millis(100);

pub fn run(app: App, jobs: &Receiver<Job>, tty: File) -> Result<()> {
    let mut session = Session {
        app,
        tty,
        screen: None,
        clipboard: Clipboard::default(),
    };
    // The panic hook prints to standard error, which is diverted to the screen that is going away.
    let says_goodbye = pi::catch_panic(|| session.run(jobs))
        .context("the screen failed")
        .flatten();
    session.screen = None;
    if says_goodbye? {
        session.say_goodbye()
    } else {
        Ok(())
    }
}

struct Session {
    app: App,
    tty: File,
    screen: Option<Screen>,
    clipboard: Clipboard,
}

impl Session {
    /// Says whether the conversation is to be printed.
    fn run(&mut self, jobs: &Receiver<Job>) -> Result<bool> {
        self.take_screen()?;
        let bridge = self.app.bridge.clone();
        std::thread::Builder::new()
            .name("keys".into())
            .spawn(move || super::reader::read_input(&bridge))?;
        let (mut next_frame, mut is_changed) = (Instant::now(), true);
        loop {
            if let Some(screen) = self
                .screen
                .as_mut()
                .filter(|_| is_changed && next_frame <= Instant::now())
            {
                screen.draw(|buffer| self.app.draw(buffer))?;
                (next_frame, is_changed) = (Instant::now() + FRAME, self.app.faults.any());
            }
            let wait = match is_changed {
                true => next_frame.saturating_duration_since(Instant::now()),
                false if self.app.is_animated() => TICK,
                false => Duration::MAX,
            };
            // The bound lets a frame through while a flood arrives.
            for job in jobs
                .recv_timeout(wait)
                .into_iter()
                .chain(jobs.try_iter().take(4096))
            {
                job(&mut self.app);
            }
            is_changed = true;
            for effect in std::mem::take(&mut self.app.effects) {
                if let Effect::Leave { says_goodbye } = effect {
                    // An extension that is blocking must send and run nothing more.
                    if says_goodbye && let Some(agent) = &self.app.agent {
                        agent.abort();
                    }
                    return Ok(says_goodbye);
                }
                let done = self.carry_out(effect);
                self.app.check(done);
                self.take_screen()?;
            }
        }
    }

    fn take_screen(&mut self) -> Result<()> {
        if self.screen.is_none() {
            let bridge = self.app.bridge.clone();
            let on_stray = move |text: String| {
                bridge.post(move |app| app.transcript.add_stray(&text));
            };
            self.screen =
                Some(Screen::take(&self.tty, on_stray).context("cannot use the terminal")?);
        }
        Ok(())
    }

    fn carry_out(&mut self, effect: Effect) -> Result<()> {
        match effect {
            Effect::Suspend => {
                self.screen = None;
                crate::platform::suspend()?;
            }
            Effect::EditOutside => self.edit_outside()?,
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
            Effect::Title(title) => execute!(
                self.tty,
                crossterm::terminal::SetTitle(title.replace(char::is_control, " "))
            )?,
            Effect::ReadOn(waiting) => drop(waiting),
            Effect::Leave { .. } => {}
        }
        Ok(())
    }

    fn edit_outside(&mut self) -> Result<()> {
        let variable = |name| {
            std::env::var(name)
                .ok()
                .filter(|value| !value.trim().is_empty())
        };
        let chosen = self
            .app
            .preferences
            .external_editor
            .clone()
            .or_else(|| variable("VISUAL"))
            .or_else(|| variable("EDITOR"));
        let command =
            chosen.unwrap_or_else(|| if cfg!(windows) { "notepad" } else { "nano" }.into());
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

        self.screen = None;
        let status = Command::new(program)
            .args(arguments)
            .arg(&file)
            .stdout(self.tty.try_clone()?)
            .status();
        let status = status.with_context(|| format!("cannot run the editor `{program}`"))?;
        ensure!(
            status.success(),
            "the editor failed ({status}), so the draft is unchanged"
        );
        self.app
            .set_draft(pi::fs::read_text(&file)?.unwrap_or_default().trim_end());
        self.app.share_draft();
        Ok(())
    }

    fn say_goodbye(&mut self) -> Result<()> {
        let App {
            context,
            theme,
            faults,
            keymap,
            transcript,
            preferences,
            opening,
            ..
        } = &mut self.app;
        let (width, _) = crossterm::terminal::size()?;
        let view = View::new(width.saturating_sub(MARGIN).max(1), u16::MAX, theme);
        let painter = Painter {
            view,
            context: context.as_ref(),
            faults,
            keymap,
        };
        let rows = (preferences.exit_output == ExitOutput::Transcript)
            .then(|| transcript.all_rows(&painter));
        let hint = context.as_ref().and_then(resume_argument).map(|session| {
            let command = view.span(
                Role::Text,
                format!("{} --session {session}", opening.program.0),
            );
            [
                Line::default(),
                Line::from(vec![view.span(Role::Dim, "To continue: "), command]),
            ]
        });
        Ok(terminal::print(
            &self.tty,
            rows.into_iter().flatten().chain(hint.into_iter().flatten()),
        )?)
    }
}

/// The session's id where that finds it, and otherwise its path, quoted for a shell.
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
