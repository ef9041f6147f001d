//! Uses each way in which an extension can change the screen.

use std::time::Duration;

use pi::prelude::*;
use pi::ui::{Component, Editor, Interactive, Key, Placement, Position, Step, Text, ToolRun, View};
use pi_tests::probe::Echo;

pi::extension!("visuals");

#[pi::render(result = "echo")]
fn echoed(run: ToolRun<Echo>, _: &View) -> String {
    assert!(run.params.text != "unprintable", "the renderer blew up");
    format!("echoed: {}", run.text)
}

#[pi::render(entry = "mark")]
fn mark(number: u8, _: &View) -> String {
    format!("mark number {number}")
}

/// A key that is reserved
#[pi::shortcut("alt+enter")]
fn steal(ctx: Context) {
    ctx.ui().notify("stolen");
}

/// Its panic comes on the screen's thread, where nothing is there to catch it.
#[derive(Debug)]
struct Fatal;

impl Drop for Fatal {
    fn drop(&mut self) {
        panic!("the screen blew up")
    }
}

/// An editor that types capitals.
struct Capitals(String);

impl Component for Capitals {
    fn render(&mut self, _: &View) -> Text<'static> {
        format!("CAPS {}", self.0).into()
    }
}

impl Interactive for Capitals {
    type Output = String;

    fn key(&mut self, key: Key) -> Step<String> {
        let Some(character) = key.typed() else {
            return Step::Ignored;
        };
        self.0.extend(character.to_uppercase());
        Step::Handled
    }

    fn cursor(&self) -> Option<Position> {
        let column = "CAPS ".len() + self.0.len();
        Some(Position::new(column as u16, 0))
    }
}

impl Editor for Capitals {
    fn text(&self) -> String {
        self.0.clone()
    }

    fn set_text(&mut self, text: &str) {
        self.0 = text.into();
    }
}

/// Change the screen.
#[pi::command]
async fn show(what: String, ctx: CommandContext) -> Result<()> {
    let ui = ctx.ui();
    match what.as_str() {
        "parts" => {
            let places = [
                Placement::Header,
                Placement::AboveEditor,
                Placement::BelowEditor,
                Placement::Footer,
                Placement::Working,
            ];
            for place in places {
                let key = format!("{place:?}");
                ui.set_widget(&key, place, [format!("in {key}\x1b[2J")]);
            }
            ui.set_component("second", Placement::Footer, |view: &View| {
                view.widget("second footer", 1)
            });
            ui.set_component("broken", Placement::Footer, |_: &View| {
                panic!("the widget blew up")
            });
            ui.set_status("status", "a segment");
            ui.set_title("a\x07title");
            ctx.append_entry("mark", 7)?;
        }
        "input" => {
            ui.add_completer('#', |typed| vec![format!("#{typed}42").into()]);
            let listener = ctx.clone();
            ui.on_key(move |key| {
                let is_taken = key.is("f2");
                if is_taken {
                    listener.ui().paste("from f2");
                }
                is_taken
            });
            ui.notify("listening");
        }
        "editor" => ui.set_editor(Capitals(String::new())),
        "usual" => {
            ui.set_editor(Capitals(String::new()));
            ui.reset_editor();
            ui.set_theme("missing");
            ui.set_tools_expanded(true);
        }
        "fatal" => {
            let held = Fatal;
            ui.set_component("fatal", Placement::Footer, move |_: &View| {
                format!("{held:?}").into()
            });
            ui.clear_widget("fatal");
        }
        "dialogs" => {
            let late = ui
                .confirm("Too late?", "")
                .timeout(Duration::from_millis(50))
                .await;
            let first = ui.select("First?", ["red", "green"]).into_future();
            let second = ui.secret("Second?").into_future();
            ui.notify(format!("{late} {:?}", pi::tokio::join!(first, second)));
        }
        _ => {
            ui.notify("blocking");
            std::thread::sleep(Duration::MAX);
        }
    }
    Ok(())
}
