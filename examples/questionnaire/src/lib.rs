//! An overlay that takes keys and returns a value: `/brief` asks how to go about a task.

#![forbid(unsafe_code)]

use pi::prelude::*;
use pi::ui::{Component, Interactive, Key, KeyCode, Line, Role, Step, Stylize, Text, View};

pi::extension!("questionnaire");

const QUESTIONS: [(&str, [&str; 3]); 3] = [
    ("Scope", ["minimal", "thorough", "rewrite"]),
    ("Tests", ["add", "run only", "skip"]),
    ("Ask me", ["when unsure", "before edits", "never"]),
];

#[derive(Default)]
struct Questionnaire {
    /// The index of the question that the arrows act on.
    row: usize,
    /// The index of the chosen answer to each question.
    chosen: [usize; QUESTIONS.len()],
}

impl Component for Questionnaire {
    fn render(&mut self, view: &View) -> Text<'static> {
        let mut lines = Vec::new();
        for (row, (question, answers)) in QUESTIONS.iter().enumerate() {
            let role = if row == self.row {
                Role::Accent
            } else {
                Role::Text
            };
            let mut line = Line::from(view.span(role, format!("{question:8}")));
            for (index, answer) in answers.iter().enumerate() {
                if index == self.chosen[row] {
                    line.push_span(view.span(Role::Text, format!(" [{answer}]")).bold());
                } else {
                    line.push_span(view.span(Role::Muted, format!("  {answer} ")));
                }
            }
            lines.push(line);
        }
        let hint = view.span(Role::Dim, "arrows choose · enter accepts · esc cancels");
        lines.push(hint.into());
        lines.into()
    }
}

impl Interactive for Questionnaire {
    type Output = [usize; QUESTIONS.len()];

    fn key(&mut self, key: Key) -> Step<Self::Output> {
        let (_, answers) = QUESTIONS[self.row];
        let chosen = &mut self.chosen[self.row];
        match key.code {
            KeyCode::Up => self.row = previous(self.row, QUESTIONS.len()),
            KeyCode::Down => self.row = next(self.row, QUESTIONS.len()),
            KeyCode::Left => *chosen = previous(*chosen, answers.len()),
            KeyCode::Right => *chosen = next(*chosen, answers.len()),
            KeyCode::Enter => return Step::Done(self.chosen),
            _ => return Step::Ignored,
        }
        Step::Handled
    }
}

fn previous(index: usize, count: usize) -> usize {
    if index == 0 { count - 1 } else { index - 1 }
}

fn next(index: usize, count: usize) -> usize {
    if index + 1 == count { 0 } else { index + 1 }
}

/// Answer three questions, and get them as the start of a prompt
#[pi::command]
async fn brief(_args: String, ctx: CommandContext) {
    let ui = ctx.ui();
    let overlay = ui.overlay("How should I work?", Questionnaire::default());
    let Some(chosen) = overlay.await else {
        return;
    };
    let mut draft = String::new();
    for ((question, answers), index) in QUESTIONS.iter().zip(chosen) {
        draft += &format!("{question}: {}.\n", answers[index]);
    }
    ui.set_editor_text(draft);
}

#[cfg(test)]
mod tests {
    use pi::prelude::*;
    use pi::testing::Test;

    #[pi::test]
    async fn the_answers_become_the_draft() -> Result<()> {
        let test = Test::start(pi::extensions![crate]).await?;
        test.press("right down left enter").prompt("/brief").await?;
        assert_eq!(
            test.context().ui().editor_text(),
            "Scope: thorough.\nTests: skip.\nAsk me: when unsure.\n"
        );
        Ok(())
    }
}
