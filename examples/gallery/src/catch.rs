//! `/catch` is a game for the wait: hold the arrow keys to catch what falls.

use std::time::Duration;

use pi::prelude::*;
use pi::ui::{Component, Interactive, Key, Line, Overlay, OverlayHandle, Role, Step, Text, View};

pi::extension!("catch");

const COLUMNS: usize = 30;
const ROWS: usize = 12;
const PADDLE: usize = 5;
const TICKS_PER_ROW: usize = 3;

#[derive(Default)]
struct Game {
    help: Option<OverlayHandle>,
    paddle: usize,
    direction: isize,
    /// Until the terminal has shown that it reports releases, each press is one step.
    has_releases: bool,
    ticks: usize,
    score: usize,
}

impl Game {
    fn ball(&self) -> (usize, usize) {
        let fallen = self.ticks / TICKS_PER_ROW;
        ((fallen / ROWS * 13 + 8) % COLUMNS, fallen % ROWS)
    }

    fn step(&mut self, direction: isize) {
        self.paddle = self
            .paddle
            .saturating_add_signed(direction)
            .min(COLUMNS - PADDLE);
    }
}

impl Component for Game {
    fn render(&mut self, view: &View) -> Text<'static> {
        let (column, row) = self.ball();
        let mut lines = vec![Line::default(); ROWS];
        lines[row] = view.span(Role::Warning, " ".repeat(column) + "o").into();
        lines.push(
            view.span(Role::Accent, " ".repeat(self.paddle) + &"=".repeat(PADDLE))
                .into(),
        );
        lines.push(
            view.span(
                Role::Dim,
                format!("Caught {}. ? helps. q ends.", self.score),
            )
            .into(),
        );
        lines.into()
    }

    fn tick_interval(&self) -> Option<Duration> {
        Some(Duration::from_millis(50))
    }

    fn tick(&mut self) {
        self.step(self.direction);
        let (column, _) = self.ball();
        self.ticks += 1;
        let has_landed = self.ticks.is_multiple_of(ROWS * TICKS_PER_ROW);
        if has_landed && (self.paddle..self.paddle + PADDLE).contains(&column) {
            self.score += 1;
        }
    }
}

impl Interactive for Game {
    type Output = usize;

    fn key(&mut self, key: Key) -> Step<usize> {
        if let Some(help) = &self.help {
            help.set_hidden(true);
            if key.is("?") {
                // It comes to the top of the stack. It takes no keys, so those still arrive here.
                help.focus();
            }
        }
        let direction = match key {
            _ if key.is("q") => return Step::Done(self.score),
            _ if key.is("left") => -1,
            _ if key.is("right") => 1,
            _ => return Step::Ignored,
        };
        if self.has_releases {
            self.direction = direction;
        } else {
            self.step(2 * direction);
        }
        Step::Handled
    }

    fn wants_releases(&self) -> bool {
        true
    }

    fn release(&mut self, _: Key) {
        self.has_releases = true;
        self.direction = 0;
    }
}

/// Play a game
#[pi::command]
async fn catch(_: (), ctx: Context) {
    let layout = Overlay::new("Catch").width(COLUMNS as u16 + 4);
    let keys = |_: &View| Text::from("← and → move");
    let help = ctx.ui().show_overlay(Overlay::new("Keys").width(16), keys);
    help.set_hidden(true);
    let game = Game {
        help: Some(help.clone()),
        ..Game::default()
    };

    if let Some(score) = ctx.ui().overlay(layout, game).await {
        ctx.ui().notify(format!("You caught {score}."));
    }
    help.close();
}

#[cfg(test)]
mod tests {
    use pi::prelude::*;
    use pi::testing::Test;

    #[pi::test]
    async fn the_paddle_moves_while_a_key_is_held() -> Result<()> {
        let test = Test::start(pi::extensions![super]).await?;
        let screen = test.screen();
        screen.write("/catch\n").await.release("enter");
        screen
            .press("right")
            .await
            .tick(6)
            .release("right")
            .tick(30);
        screen.expect("\n      =====\nCaught 1.").await;

        screen.press("?").await;
        assert_eq!(screen.overlays()[1], "Keys\n← and → move");
        screen.press("q").await;
        assert_eq!(test.notices(), ["You caught 1."]);
        Ok(())
    }
}
