//! Who gets a key. In order: a dialog that has the focus, extensions' listeners, the list of
//! completions, shortcuts, a replacement editor, the program's own actions, and the editor.

use std::time::{Duration, Instant};

use crossterm::event::{Event, MouseButton, MouseEvent, MouseEventKind};
use pi::Delivery;
use pi::ui::{Key, Step};

use super::app::{App, Effect};
use super::dialogs::KeyUse;
use super::editor::{Sources, Taken};
use super::hosted::Hosted;
use super::keymap::Action;
use super::preferences::DoubleEscape;
use super::transcript::Scroll;
use crate::commands;

const DOUBLE_PRESS: Duration = Duration::from_millis(700);
const WHEEL_ROWS: isize = 3;

impl App {
    pub fn input(&mut self, event: Event) {
        match event {
            Event::Key(event) => super::keys::translate(event)
                .into_iter()
                .for_each(|key| self.key(key)),
            Event::Paste(text) => {
                let is_taken = self.dialogs.paste(&text, self.situation(), &self.faults);
                if !is_taken {
                    self.paste(&text);
                }
            }
            Event::Mouse(event) => self.mouse(event),
            _ => {}
        }
        self.share_draft();
    }

    fn mouse(
        &mut self,
        MouseEvent {
            kind, column, row, ..
        }: MouseEvent,
    ) {
        let viewport = &mut self.transcript.viewport;
        match kind {
            MouseEventKind::ScrollUp => viewport.scroll(Scroll::Rows(-WHEEL_ROWS)),
            MouseEventKind::ScrollDown => viewport.scroll(Scroll::Rows(WHEEL_ROWS)),
            MouseEventKind::Down(MouseButton::Left) => viewport.begin_selection(column, row),
            MouseEventKind::Drag(MouseButton::Left) => viewport.extend_selection(column, row),
            MouseEventKind::Up(MouseButton::Left) => self
                .effects
                .extend(self.transcript.selected_text().map(Effect::Copy)),
            _ => {}
        }
    }

    fn key(&mut self, key: Key) {
        let keymap = self.keymap.clone();
        let is_repeat = self
            .first_press
            .take()
            .is_some_and(|(first, at)| first == key && at.elapsed() < DOUBLE_PRESS);
        self.status.flash = None;
        self.transcript.viewport.clear_selection();
        if !keymap.is(key, Action::Suspend) {
            match self
                .dialogs
                .key(key, &keymap, self.situation(), &self.faults)
            {
                KeyUse::ForEditor => {}
                KeyUse::Used => return,
                KeyUse::Ignored => {
                    keymap.actions(key).any(|action| self.look(action));
                    return;
                }
            }
        }

        let is_way_out = keymap.is(key, Action::Clear)
            || (keymap.is(key, Action::Interrupt) && self.status.is_busy());
        let mut listeners = self.parts.listeners.iter_mut();
        if !is_way_out
            && listeners
                .any(|listener| listener.call(&self.faults, |listen| listen(key)) == Some(true))
        {
            return;
        }
        match self.composer.pick(key, &keymap) {
            Taken::No => {}
            Taken::Yes => return,
            Taken::AndComplete => return self.complete(false),
        }
        if (!keymap.is_reserved(key) && self.run_shortcut(key))
            || (!is_way_out && self.edit_elsewhere(key))
        {
            return;
        }
        if keymap
            .actions(key)
            .any(|action| self.look(action) || self.act(action, key, is_repeat))
        {
            return;
        }
        if self.parts.editor.as_ref().and_then(Hosted::get).is_none()
            && self.composer.draft.key(key, &keymap)
        {
            self.complete(false);
        }
    }

    /// Offers the key to an extension's editor, and says whether it took it.
    fn edit_elsewhere(&mut self, key: Key) -> bool {
        match Hosted::call_in(&mut self.parts.editor, &self.faults, |editor| {
            editor.key(key)
        }) {
            Some(Step::Handled) => true,
            Some(Step::Done(text)) => {
                self.composer.set_text(&text);
                self.submit_own(Delivery::Steer);
                true
            }
            Some(Step::Ignored) | None => false,
        }
    }

    pub fn complete(&mut self, is_asked: bool) {
        let Some(context) = &self.context else { return };
        let sources = Sources {
            context,
            bridge: &self.bridge,
            completers: &mut self.parts.completers,
            faults: &self.faults,
        };
        self.composer.complete(sources, is_asked);
    }

    /// The actions that only change what is visible. They also work while a dialog is open.
    fn look(&mut self, action: Action) -> bool {
        let scroll = match action {
            Action::PageUp => Scroll::Pages(-1),
            Action::PageDown => Scroll::Pages(1),
            Action::LineUp => Scroll::Rows(-1),
            Action::LineDown => Scroll::Rows(1),
            Action::PreviousPrompt => Scroll::PreviousPrompt,
            Action::NextPrompt => Scroll::NextPrompt,
            Action::Top => Scroll::Top,
            Action::Bottom => Scroll::Bottom,
            Action::ExpandTools => {
                self.transcript.toggle_expanded();
                return true;
            }
            Action::FoldThinking => {
                self.transcript.toggle_thinking();
                return true;
            }
            _ => return false,
        };
        self.transcript.viewport.scroll(scroll);
        true
    }

    /// Says whether the action applies now.
    fn act(&mut self, action: Action, key: Key, is_repeat: bool) -> bool {
        match action {
            Action::Submit if self.composer.draft.continue_line() => {}
            Action::Submit => self.submit(Delivery::Steer),
            Action::FollowUp => self.submit(Delivery::FollowUp),
            Action::Complete => self.complete(true),
            Action::Interrupt if self.status.is_busy() => self.abort(),
            Action::Interrupt if !self.draft().is_empty() => {}
            Action::Interrupt if !is_repeat => self.first_press = Some((key, Instant::now())),
            Action::Interrupt => match self.preferences.double_escape {
                DoubleEscape::Tree => self.run_command(commands::tree),
                DoubleEscape::Fork => self.run_command(commands::fork),
                DoubleEscape::None => {}
            },
            Action::Clear if !is_repeat => {
                self.set_draft("");
                self.first_press = Some((key, Instant::now()));
                self.status.flash = Some(format!("{key} twice exits"));
            }
            Action::Exit if !self.draft().is_empty() => return false,
            Action::Clear | Action::Exit => self.effects.push(Effect::Leave { says_goodbye: true }),
            Action::Suspend => self.effects.push(Effect::Suspend),
            Action::EditOutside => self.effects.push(Effect::EditOutside),
            Action::PasteClipboard => self.effects.push(Effect::PasteClipboard),
            Action::Dequeue => self.take_back_queued(),
            Action::CopyAnswer => {
                self.run_command(async |text, context| commands::copy(text, context))
            }
            Action::SelectModel => self.run_command(commands::model),
            Action::NewSession => self.run_command(commands::new),
            Action::Tree => self.run_command(commands::tree),
            Action::Fork => self.run_command(commands::fork),
            Action::Resume => self.run_command(commands::resume),
            Action::CycleThinking => {
                self.spawn(async |agent| agent.cycle_thinking_level().await.map(drop))
            }
            Action::NextModel | Action::PreviousModel => {
                self.spawn(move |agent| async move {
                    agent
                        .cycle_model(action == Action::NextModel)
                        .await
                        .map(drop)
                });
            }
            _ => return false,
        }
        true
    }
}
