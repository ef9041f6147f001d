//! Shows the model in the editor's upper rule, and makes the word "ultrathink" shimmer.

use std::time::Instant;

use pi::prelude::*;
use pi::ui::{Color, EditorLines, EditorWrapper, Role, Style, View, layout};

pi::extension!("editor-frame");

const WORD: &str = "ultrathink";
const COLOURS: [Color; 5] = [
    Color::Red,
    Color::Yellow,
    Color::Green,
    Color::Cyan,
    Color::Magenta,
];

struct Frame {
    started: Instant,
    has_word: bool,
}

impl EditorWrapper for Frame {
    fn decorate(&mut self, lines: &mut EditorLines, view: &View) {
        if let Some(model) = &view.footer.model {
            layout::label_rule(
                &mut lines.top,
                view.span(Role::Muted, model.id.clone()).into(),
            );
        }

        let step = (self.started.elapsed().as_millis() / 100) as usize;
        self.has_word = false;
        for row in &mut lines.rows {
            for (start, _) in row.to_string().match_indices(WORD) {
                self.has_word = true;
                for at in start..start + WORD.len() {
                    let colour = COLOURS[(at + step) % COLOURS.len()];
                    layout::restyle(row, at..at + 1, Style::new().fg(colour));
                }
            }
        }
    }

    fn is_animated(&self) -> bool {
        self.has_word
    }
}

#[pi::on("session_start")]
fn wrap(_: &SessionStart, ctx: Context) {
    ctx.ui().wrap_editor(Frame {
        started: Instant::now(),
        has_word: false,
    });
}

#[cfg(test)]
mod tests {
    use pi::prelude::*;
    use pi::testing::Test;

    #[pi::test]
    async fn the_rule_has_the_model_and_the_text_stays() -> Result<()> {
        let test = Test::start(pi::extensions![super]).await?;
        let screen = test.screen();
        screen.write("é ultrathink now").await;
        assert!(
            screen
                .editor()
                .contains("─ scripted ──\né ultrathink now\n─")
        );
        Ok(())
    }
}
