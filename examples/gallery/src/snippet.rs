//! `/snippet` asks for code in a field of its own, with a highlighted preview, and pastes it as a
//! block.

use pi::prelude::*;
use pi::ui::layout::Pane;
use pi::ui::widgets::{List, TextField};
use pi::ui::{Component, Interactive, Key, Keymap, Position, Role, Step, Text, View};

pi::extension!("snippet");

const LANGUAGES: [&str; 3] = ["rust", "python", "bash"];

struct Form {
    code: TextField,
    languages: List,
    keymap: Keymap,
    cursor: Option<Position>,
}

impl Component for Form {
    fn render(&mut self, view: &View) -> Text<'static> {
        let count = LANGUAGES.len();
        let mut pane = Pane::from(
            self.languages
                .render(count, count, view, |index| (LANGUAGES[index], "")),
        );
        pane.append(Pane::from_component(
            &mut self.code,
            &view.resized(view.width, 5),
        ));
        pane.lines.push(view.span(Role::Dim, "Preview").into());
        pane.lines
            .extend(view.code(LANGUAGES[self.languages.selected], self.code.text()));
        self.cursor = pane.cursor;
        pane.lines.into()
    }
}

impl Interactive for Form {
    type Output = String;

    fn key(&mut self, key: Key) -> Step<String> {
        let language = LANGUAGES[self.languages.selected];
        match self.code.key(key) {
            Step::Ignored if self.languages.key(key, &self.keymap, LANGUAGES.len()) => {
                Step::Handled
            }
            step => step.map(|code| format!("```{language}\n{code}\n```\n")),
        }
    }

    fn paste(&mut self, text: &str) {
        self.code.paste(text);
    }

    fn cursor(&self) -> Option<Position> {
        self.cursor
    }
}

/// Write a block of code
#[pi::command]
async fn snippet(_: (), ctx: Context) {
    let keymap = ctx.ui().keymap();
    let code = TextField::new(keymap.clone())
        .multiline()
        .placeholder("Code");
    let form = Form {
        code,
        languages: List::default(),
        keymap,
        cursor: None,
    };
    if let Some(block) = ctx.ui().overlay("Snippet", form).await {
        ctx.ui().paste(block);
    }
}

#[cfg(test)]
mod tests {
    use pi::prelude::*;
    use pi::testing::Test;

    #[pi::test]
    async fn the_form_follows_the_users_keys() -> Result<()> {
        let keys = r#"{ "tui.select.down": "ctrl+n" }"#;
        let test = Test::setup(pi::extensions![super])
            .file("../agent/keybindings.json", keys)
            .start()
            .await?;
        let screen = test.screen();
        screen.write("/snippet\nx = 1").await.press("ctrl+n").await;
        assert_eq!(
            screen.overlays(),
            ["Snippet\n  rust\n› python\n  bash\nx = 1\nPreview\nx = 1"]
        );

        screen.press("enter").await;
        assert_eq!(screen.draft(), "```python\nx = 1\n```\n");
        Ok(())
    }
}
