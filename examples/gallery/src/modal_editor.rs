//! A small vi mode. The editor keeps its completions and history, because it is wrapped and not
//! replaced.

use pi::prelude::*;
use pi::ui::widgets::TextField;
use pi::ui::{Action, EditorLines, EditorWrapper, Key, KeyFlow, Role, View, layout};

pi::extension!("modal-editor");

#[derive(Default)]
struct Vi {
    is_normal: bool,
}

impl Vi {
    fn normal_key(&mut self, character: char, draft: &mut TextField) -> KeyFlow {
        let action = match character {
            'h' => Action::Left,
            'l' => Action::Right,
            'k' => Action::Up,
            'j' => Action::Down,
            'w' => Action::WordRight,
            'b' => Action::WordLeft,
            '0' | 'I' => Action::LineStart,
            '$' | 'A' => Action::LineEnd,
            'a' => Action::Right,
            'x' => Action::DeleteRight,
            'D' | 'C' => Action::DeleteToEnd,
            'p' => Action::Yank,
            'u' => Action::Undo,
            'o' => {
                draft.apply(Action::LineEnd);
                Action::NewLine
            }
            _ => {
                self.is_normal = character != 'i';
                return KeyFlow::Handled;
            }
        };
        self.is_normal = !"aAICo".contains(character);
        KeyFlow::Act(action)
    }
}

impl EditorWrapper for Vi {
    fn key(&mut self, key: Key, draft: &mut TextField) -> KeyFlow {
        if key.is("esc") && !self.is_normal {
            self.is_normal = true;
            return KeyFlow::Handled;
        }
        if key.is("enter") {
            self.is_normal = false;
        }
        match key.typed() {
            Some(character) if self.is_normal => self.normal_key(character, draft),
            _ => KeyFlow::Pass,
        }
    }

    fn decorate(&mut self, lines: &mut EditorLines, view: &View) {
        let mode = if self.is_normal {
            view.span(Role::Warning, "NORMAL")
        } else {
            view.span(Role::Dim, "INSERT")
        };
        layout::label_rule(&mut lines.bottom, mode.into());
    }
}

#[pi::on("session_start")]
fn wrap(_: &SessionStart, ctx: Context) {
    ctx.ui().wrap_editor(Vi::default());
}

#[cfg(test)]
mod tests {
    use pi::prelude::*;
    use pi::testing::Test;

    #[pi::test]
    async fn normal_mode_moves_and_deletes() -> Result<()> {
        let test = Test::start(pi::extensions![super]).await?;
        let screen = test.screen();
        screen.write("one two").await.press("esc").await;
        assert!(screen.editor().ends_with(" NORMAL ──"));

        screen.write("bxqA!").await;
        assert_eq!(screen.draft(), "one wo!");
        assert!(screen.editor().ends_with(" INSERT ──"));
        Ok(())
    }
}
