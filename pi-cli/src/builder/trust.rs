//! Has trust decided before a project's extensions are built. `pi-core` decides, with its own
//! question. Only the screen is not there yet, so that question is shown as plain lines.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use pi::BoxFuture;
use pi::agent::{Builder, Options};
use pi::config::{PROJECT_DIR, read_json};
use pi::registry::Registry;
use pi::ui::{Answer, Dialog, Frontend, Grant, Mode, Permission, Update};

use crate::console::{self, Console};
use crate::discovery;
use crate::executor::block_on;

/// Whether the project has extensions that are left out of this binary and may yet be trusted.
pub fn needs_decision(options: &Options) -> Result<bool> {
    let cwd = options.working_folder()?;
    let is_decided = options.trust.is_some() || options.trust_decisions.contains_key(&cwd);
    if is_decided || !has_extensions(&cwd.join(PROJECT_DIR)) {
        return Ok(false);
    }
    Ok(options.known_trust()? != Some(true))
}

/// Asks this binary's extensions, the saved answers and at last the user.
pub fn decide(options: Options, registry: Arc<Registry>) -> Result<bool> {
    let builder = Builder::new(registry)
        .configure(|defaults| *defaults = options)
        .frontend(Arc::new(LinePrompter))
        .on_event(console::report_event);
    block_on(builder.decide_trust())
}

/// Whether the project's `folder` has or lists extensions. A folder of extensions that cannot be
/// read counts as having some, so that the error is reported once the project is trusted.
fn has_extensions(folder: &Path) -> bool {
    let is_folder_empty = match discovery::in_folder(&folder.join("extensions")) {
        Ok(found) => found.is_empty(),
        Err(_) => false,
    };
    if !is_folder_empty {
        return true;
    }
    match read_json(&folder.join("settings.json")) {
        Ok(Some(settings)) => settings.get(discovery::SETTING).is_some(),
        _ => false,
    }
}

/// A front end that prints a question on the terminal and reads a line as the answer.
struct LinePrompter;

impl Frontend for LinePrompter {
    fn mode(&self) -> Mode {
        if self.has_ui() {
            Mode::Tui
        } else {
            Mode::Print
        }
    }

    fn has_ui(&self) -> bool {
        let has_output = io::stderr().is_terminal() || io::stdout().is_terminal();
        io::stdin().is_terminal() && has_output
    }

    fn ask(&self, dialog: Dialog, _: Option<Duration>) -> BoxFuture<'_, Option<Answer>> {
        Box::pin(async move {
            match dialog {
                Dialog::Select { title, options, .. } => {
                    choose(&title, &options).map(Answer::Chosen)
                }
                Dialog::Confirm { title, message } => {
                    let is_confirmed = confirm(&format!("{title}\n{message}"));
                    Some(Answer::Confirmed(is_confirmed))
                }
                Dialog::Input {
                    title,
                    is_secret: false,
                    ..
                } => read_answer(&format!("{title} ")).map(Answer::Text),
                _ => None,
            }
        })
    }

    fn ask_permission(
        &self,
        permission: Permission,
        _: Option<Duration>,
    ) -> BoxFuture<'_, Option<Answer>> {
        Box::pin(async move {
            let labels: Vec<&String> = permission.choices.iter().map(|(label, _)| label).collect();
            let chosen = choose(&permission.question, &labels)?;
            let (_, grant) = &permission.choices[chosen];
            if *grant == Grant::Always && !confirm("This answer is saved, and holds from now on.") {
                return None;
            }
            Some(Answer::Chosen(chosen))
        })
    }

    fn show(&self, update: Update) {
        Console::new(Mode::Print).show(update);
    }
}

/// The index of the option whose number is typed. Any other line is no answer.
fn choose(question: &str, options: &[impl AsRef<str>]) -> Option<usize> {
    let mut text = format!("{question}\n");
    for (index, option) in options.iter().enumerate() {
        text += &format!("  {}. {}\n", index + 1, option.as_ref());
    }
    text += "Type a number: ";
    let number: usize = read_answer(&text)?.parse().ok()?;
    let index = number.checked_sub(1)?;
    if index >= options.len() {
        return None;
    }
    Some(index)
}

fn confirm(question: &str) -> bool {
    let answer = read_answer(&format!("{question}\nType `yes` to agree: "));
    answer.is_some_and(|answer| answer.eq_ignore_ascii_case("yes"))
}

fn read_answer(question: &str) -> Option<String> {
    let mut terminal: Box<dyn Write> = if io::stderr().is_terminal() {
        Box::new(io::stderr())
    } else {
        Box::new(io::stdout())
    };
    // What the user has typed ahead was meant for the editor, and must not answer this question.
    crate::platform::discard_typed_input();
    let question = pi::text::printable(question);
    terminal.write_all(question.as_bytes()).ok()?;
    terminal.flush().ok()?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).ok()?;
    Some(answer.trim().into())
}
