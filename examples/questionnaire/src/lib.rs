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
    row: usize,
    chosen: [usize; 3],
}

impl Component for Questionnaire {
    fn render(&mut self, view: &View) -> Text<'static> {
        let rows = QUESTIONS.iter().zip(self.chosen).enumerate().map(
            |(row, ((question, answers), chosen))| {
                let label = view.span(
                    if row == self.row {
                        Role::Accent
                    } else {
                        Role::Text
                    },
                    format!("{question:8}"),
                );
                let answers =
                    answers
                        .iter()
                        .enumerate()
                        .map(|(index, answer)| match index == chosen {
                            true => view.span(Role::Text, format!(" [{answer}]")).bold(),
                            false => view.span(Role::Muted, format!("  {answer} ")),
                        });
                [label].into_iter().chain(answers).collect::<Line>()
            },
        );
        rows.chain([view
            .span(Role::Dim, "arrows choose · enter accepts · esc cancels")
            .into()])
            .collect()
    }
}

impl Interactive for Questionnaire {
    type Output = [usize; 3];

    fn key(&mut self, key: Key) -> Step<[usize; 3]> {
        match key.code {
            KeyCode::Up => self.row = (self.row + 2) % 3,
            KeyCode::Down => self.row = (self.row + 1) % 3,
            KeyCode::Left => self.chosen[self.row] = (self.chosen[self.row] + 2) % 3,
            KeyCode::Right => self.chosen[self.row] = (self.chosen[self.row] + 1) % 3,
            KeyCode::Enter => return Step::Done(self.chosen),
            _ => return Step::Ignored,
        }
        Step::Handled
    }
}

/// Answer three questions, and get them as the start of a prompt
#[pi::command]
async fn brief(_args: String, ctx: CommandContext) {
    let Some(chosen) = ctx
        .ui()
        .overlay("How should I work?", Questionnaire::default())
        .await
    else {
        return;
    };
    let lines = QUESTIONS
        .iter()
        .zip(chosen)
        .map(|((question, answers), index)| format!("{question}: {}.\n", answers[index]));
    ctx.ui().set_editor_text(lines.collect::<String>());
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
