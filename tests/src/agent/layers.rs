//! Uses overlays, a wrapper of the editor, and the terminal itself.

use std::time::Duration;

use pi::prelude::*;
use pi::ui::widgets::TextField;
use pi::ui::{
    Action, Anchor, Component, EditorLines, EditorWrapper, Interactive, Key, KeyFlow, Overlay,
    Role, Step, Text, View, layout,
};

pi::extension!("layers");

/// Lists its keys, and at `?` has a question asked.
struct Keys {
    context: Context,
    heard: String,
    ticks: usize,
}

impl Component for Keys {
    fn render(&mut self, _: &View) -> Text<'static> {
        format!("ticked {}\n{}", self.ticks.min(3), self.heard).into()
    }

    fn tick_interval(&self) -> Option<Duration> {
        Some(Duration::ZERO)
    }

    fn tick(&mut self) {
        self.ticks += 1;
    }
}

impl Interactive for Keys {
    type Output = ();

    fn key(&mut self, key: Key) -> Step<()> {
        if key.is("tab") || key.is("esc") {
            return Step::Ignored;
        }
        self.heard += &format!("{key} ");
        if key.is("?") {
            let context = self.context.clone();
            let _ = self.context.spawn(async move {
                let answer = context.ui().confirm("Sure?", "").await;
                context.ui().notify(format!("answer {answer}"));
                Ok(())
            });
        }
        Step::Handled
    }

    fn wants_releases(&self) -> bool {
        true
    }

    fn release(&mut self, key: Key) {
        self.heard += &format!("-{key} ");
    }
}

/// Takes every Esc.
struct Greedy;

impl EditorWrapper for Greedy {
    fn key(&mut self, key: Key, draft: &mut TextField) -> KeyFlow {
        if key.is("esc") {
            draft.insert("<esc>");
            return KeyFlow::Handled;
        }
        if key.is("alt+k") {
            KeyFlow::Act(Action::Up)
        } else {
            KeyFlow::Pass
        }
    }

    fn decorate(&mut self, lines: &mut EditorLines, _: &View) {
        layout::label_rule(&mut lines.bottom, "wrapped".into());
    }
}

#[pi::params]
#[serde(rename_all = "lowercase")]
enum Part {
    Stack,
    Keys,
    Question,
    Editor,
    Shell,
    Status,
}

#[pi::command]
async fn layers(part: Part, ctx: Context) -> Result<()> {
    let ui = ctx.ui();
    match part {
        Part::Stack => {
            let corner = Overlay::new("")
                .anchor(Anchor::TopRight)
                .width(10)
                .min_screen_width(40);
            ui.show_overlay(corner, |_: &View| "corner".into());
            let field = || TextField::new(ui.keymap());
            let lower = ui.overlay("lower", field()).into_future();
            let upper = ui.overlay("upper", field()).into_future();
            let (lower, upper) = pi::tokio::join!(lower, upper);
            ui.notify(format!("{lower:?} {upper:?}"));
        }
        Part::Keys => {
            let keys = Keys {
                context: ctx.clone(),
                heard: String::new(),
                ticks: 0,
            };
            ui.overlay("", keys).await;
        }
        Part::Question => {
            let keys = Keys {
                context: ctx.clone(),
                heard: String::new(),
                ticks: 0,
            };
            let overlay = ui.overlay("", keys).into_future();
            let question = ui.confirm("Sure?", "").into_future();
            let (_, answer) = pi::tokio::join!(overlay, question);
            ui.notify(format!("answer {answer}"));
        }
        Part::Editor => ui.wrap_editor(Greedy),
        Part::Shell => {
            let script = "echo your name; read name; echo hello $name; read more";
            let status = ui.run_in_terminal(ctx.shell(script)?).await?;
            ui.notify(format!("ended {}", !status.success()));
        }
        Part::Status => {
            ui.notify_desktop("a;b\x07", "c");
            ui.set_status("a", "\x1b[31mred\x1b[2J");
            ui.set_styled_status("b", |view| view.span(Role::Success, "green").into());
        }
    }
    Ok(())
}

#[pi::on("session_start")]
fn add_command(_: &SessionStart, ctx: Context) -> Result<()> {
    ctx.add_command(pi::Command::new("belated", "", |_, _| async { Ok(()) }))
}
