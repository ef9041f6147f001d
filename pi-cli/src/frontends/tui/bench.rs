//! The screen without a terminal, for the benchmarks and the fuzzer.

use std::sync::Arc;
use std::sync::mpsc::Receiver;

use pi::agent::{AgentEvent, Builder};
use pi::ratatui_core::buffer::Buffer;
use pi::ratatui_core::layout::Rect;

use super::app::App;
use super::bridge::{Bridge, Job};
use super::transcript::Scroll;
use super::{StartOptions, feed};

/// A screen of 120 by 40 cells. It is no public API.
pub struct Bench {
    app: App,
    jobs: Receiver<Job>,
    shown: Buffer,
}

impl Bench {
    /// A screen that follows the agent of `builder`.
    pub fn attach(builder: Builder) -> (Self, Builder) {
        let (bridge, jobs) = Bridge::new();
        let app = App::new(StartOptions::default(), bridge.clone());
        let shown = Buffer::empty(Rect::new(0, 0, 120, 40));
        let builder = builder
            .frontend(Arc::new(bridge.clone()))
            .on_event(move |event| feed::forward(event, &bridge));
        (Self { app, jobs, shown }, builder)
    }

    /// Sends an event as the agent would.
    pub fn event(&self, event: &AgentEvent) {
        feed::forward(event, &self.app.bridge);
    }

    /// Changes the size.
    pub fn resize(&mut self, columns: u16, rows: u16) {
        self.shown = Buffer::empty(Rect::new(0, 0, columns, rows));
    }

    /// Returns the text of the last frame.
    pub fn text(&self) -> String {
        self.shown
            .content
            .iter()
            .map(|cell| cell.symbol())
            .collect()
    }

    /// Scrolls by this many rows.
    pub fn scroll(&mut self, rows: isize) {
        self.app.transcript.viewport.scroll(Scroll::Rows(rows));
    }

    /// Applies what has happened, draws a frame, and counts the cells that a terminal would be
    /// sent.
    pub fn frame(&mut self) -> usize {
        for job in self.jobs.try_iter() {
            job(&mut self.app);
        }
        let mut next = Buffer::empty(self.shown.area);
        self.app.draw(&mut next);
        let before = std::mem::replace(&mut self.shown, next);
        before.diff(&self.shown).len()
    }
}
