//! The dialogs that are open. The oldest is shown, and the others wait their turn.

mod list;
mod picker;
mod question;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use pi::BoxFuture;
use pi::ui::{Answer, Dialog, Key, Line, Modal, Role, Step, Stylize, View};

pub use self::list::List;
use self::picker::Picker;
use self::question::Question;
use super::hosted::{Faults, Hosted};
use super::keymap::{Action, Keymap};
use super::text::{self, Pane};

const OVERLAY_WIDTH: u16 = 72;

#[derive(Default)]
pub struct Dialogs(VecDeque<(Hosted<Modal>, Option<Instant>)>);

impl Dialogs {
    pub fn open(&mut self, modal: Hosted<Modal>, deadline: Option<Instant>) {
        self.0.push_back((modal, deadline));
    }

    /// Opens one of the standard dialogs, and gives the future of its answer.
    pub fn ask(
        &mut self,
        dialog: Dialog,
        timeout: Option<Duration>,
        keymap: Arc<Keymap>,
    ) -> BoxFuture<'static, Option<Answer>> {
        let whole_title = dialog.title().to_owned();
        let (title, more) = whole_title.split_once('\n').unwrap_or((&whole_title, ""));
        let (modal, answer) = match dialog {
            Dialog::Select { options, selected, .. } => boxed(title, Picker::new(more, options, selected, keymap)),
            Dialog::Confirm { message, .. } => boxed(title, Picker::yes_or_no(&format!("{more}\n{message}"), keymap)),
            Dialog::Input { placeholder, is_secret, .. } => {
                boxed(title, Question::line(more, placeholder, is_secret, keymap))
            }
            Dialog::Editor { prefill, .. } => boxed(title, Question::lines(more, &prefill, keymap)),
            Dialog::Custom { .. } => return Box::pin(async { None }),
        };
        self.open(Hosted::new("pi", modal), timeout.and_then(|timeout| Instant::now().checked_add(timeout)));
        answer
    }

    fn front(&mut self) -> Option<&mut (Hosted<Modal>, Option<Instant>)> {
        self.0.retain(|(modal, _)| modal.get().is_some_and(|modal| !modal.is_withdrawn()));
        self.0.front_mut()
    }

    pub fn is_open(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn counts_down(&self) -> bool {
        self.0.front().is_some_and(|(_, deadline)| deadline.is_some())
    }

    /// Says whether the key was used. It goes to the dialog that was last drawn, also if that has just been withdrawn.
    pub fn key(&mut self, key: Key, keymap: &Keymap, faults: &Faults) -> bool {
        let Some((modal, _)) = self.0.front_mut() else { return false };
        let step =
            if keymap.is(key, Action::Clear) { None } else { modal.call(faults, |modal| modal.component.key(key)) };
        match step {
            Some(Step::Handled) => true,
            Some(Step::Ignored) if !keymap.is(key, Action::Cancel) => false,
            _ => self.0.pop_front().is_some(),
        }
    }

    pub fn paste(&mut self, text: &str, faults: &Faults) {
        self.0.front_mut().and_then(|(modal, _)| modal.call(faults, |modal| modal.component.paste(text)));
    }

    /// The dialog as an overlay, or as what takes the editor's place.
    pub fn render(&mut self, screen: &View, faults: &Faults) -> (Option<Pane>, Option<Pane>) {
        let Some((modal, deadline)) = self.front() else { return (None, None) };
        let left =
            deadline.map(|deadline| crate::numbers::duration(deadline.saturating_duration_since(Instant::now())));
        let drawn = modal.call(faults, |modal| {
            let mut view = *screen;
            view.width =
                if modal.is_overlay { screen.width.saturating_sub(4).clamp(1, OVERLAY_WIDTH) } else { screen.width };
            let countdown = left.map(|left| view.span(Role::Dim, format!(" {left}")));
            let title = [view.span(Role::Accent, modal.title.clone()).bold()].into_iter().chain(countdown).collect();
            let mut pane = Pane::from(text::wrap(title, view.width));
            pane.lines.truncate(if modal.title.is_empty() { 0 } else { 3 });
            view.height = screen.height.saturating_sub(5 + pane.lines.len() as u16).max(3);
            pane.append(Pane::of(&mut *modal.component, &view));
            if modal.is_overlay { (Some(framed(pane, &view)), None) } else { (None, Some(pane)) }
        });
        drawn.unwrap_or_default()
    }
}

fn boxed(
    title: &str,
    component: impl pi::ui::Interactive<Output = Answer>,
) -> (Modal, BoxFuture<'static, Option<Answer>>) {
    let (modal, answer) = Modal::new(title, component, false);
    (modal, Box::pin(answer))
}

fn framed(inner: Pane, view: &View) -> Pane {
    let border = |text: String| view.span(Role::Border, text);
    let edge = |left, right| {
        Pane::from(vec![border(format!("{left}{}{right}", "─".repeat(usize::from(view.width) + 2))).into()])
    };
    let row = |line| {
        Line::from_iter(
            [border("│ ".into())].into_iter().chain(text::pad(line, view.width).spans).chain([border(" │".into())]),
        )
    };
    let cursor = inner.cursor.map(|cursor| (cursor.x.saturating_add(2), cursor.y).into());
    let mut pane = edge('╭', '╮');
    pane.append(Pane { lines: inner.lines.into_iter().map(row).collect(), cursor });
    pane.append(edge('╰', '╯'));
    pane
}
