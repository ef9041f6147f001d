//! Who gets a key. In order: a dialog that has the focus, extensions' listeners, the list of
//! completions, shortcuts, a replacement editor or the wrappers of the usual one, the program's own
//! actions, and the editor.

use std::time::{Duration, Instant};

use crossterm::event::{Event, MouseButton, MouseEvent, MouseEventKind};
use pi::Delivery;
use pi::ui::{Action, Key, KeyFlow, KeyReach, Step};

use super::app::{App, Effect, LeaveReason};
use super::dialogs::KeyUse;
use super::editor::{CompletionCause, PickOutcome, Sources};
use super::preferences::DoubleEscape;
use super::transcript::Scroll;
use crate::commands;

const DOUBLE_PRESS_INTERVAL: Duration = Duration::from_millis(700);

impl App {
    pub fn input(&mut self, event: Event) {
        match event {
            Event::Key(event) => match super::keys::translate(event) {
                Some(key) if event.is_release() => self.dialogs.release(key, &self.faults),
                Some(key) => self.key(key),
                None => {}
            },
            Event::Paste(text) => {
                let is_taken = self.dialogs.paste(&text, self.situation(), &self.faults);
                if !is_taken && !self.paste_into_search(&text) {
                    self.paste(&text);
                }
            }
            Event::Mouse(event) => self.mouse(event),
            Event::FocusGained => self.attention.has_focus = true,
            Event::FocusLost => self.attention.has_focus = false,
            _ => {}
        }
        self.share_draft();
    }

    fn mouse(&mut self, event: MouseEvent) {
        let MouseEvent {
            kind, column, row, ..
        } = event;
        let wheel_rows = self.preferences.wheel_rows();
        let viewport = &mut self.transcript.viewport;
        match kind {
            MouseEventKind::ScrollUp => viewport.scroll(Scroll::Rows(-wheel_rows)),
            MouseEventKind::ScrollDown => viewport.scroll(Scroll::Rows(wheel_rows)),
            MouseEventKind::Down(MouseButton::Left) => viewport.begin_selection(column, row),
            MouseEventKind::Drag(MouseButton::Left) => viewport.extend_selection(column, row),
            MouseEventKind::Up(MouseButton::Left)
                if self.preferences.fullscreen_copy_on_select != Some(false) =>
            {
                if let Some(text) = self.transcript.selected_text() {
                    self.effects.push(Effect::Copy(text));
                }
            }
            _ => {}
        }
    }

    fn key(&mut self, key: Key) {
        let keymap = self.keymap.clone();
        let is_repeat = match self.first_press.take() {
            Some((first, pressed_at)) => {
                first == key && pressed_at.elapsed() < DOUBLE_PRESS_INTERVAL
            }
            None => false,
        };
        let has_withheld_abort = std::mem::take(&mut self.has_withheld_abort);
        self.status.flash = None;
        let selected = self.transcript.selected_text();
        self.transcript.viewport.clear_selection();
        if let Some(text) = selected
            && (keymap.is(key, Action::CopySelection) || keymap.is(key, Action::CopyAnswer))
            && self.preferences.fullscreen_copy_on_select == Some(false)
        {
            self.effects.push(Effect::Copy(text));
            return;
        }

        if !keymap.is(key, Action::Suspend) && self.offer_to_dialog(key) {
            return;
        }
        if self.offer_to_search(key) {
            return;
        }
        let reach = keymap.reach(key, self.status.is_busy(), has_withheld_abort);
        if reach == KeyReach::All && self.offer_to_listeners(key) {
            return;
        }
        if self.offer_to_completions(key) {
            // The Esc that closes the list also leaves a modal editor's insert mode.
            if keymap.is(key, Action::Interrupt) {
                self.offer_to_wrappers(key, is_repeat);
            }
            return;
        }
        if !keymap.is_reserved(key) && self.run_shortcut(key) {
            return;
        }
        if reach == KeyReach::All && self.offer_to_custom_editor(key) {
            return;
        }
        if reach != KeyReach::Nobody && self.offer_to_wrappers(key, is_repeat) {
            self.has_withheld_abort = reach == KeyReach::Wrappers;
            return;
        }
        for action in keymap.actions(key) {
            if self.apply_view_action(action) || self.apply_action(action, key, is_repeat) {
                return;
            }
        }
        if !self.parts.has_working_editor() && self.composer.draft.key(key, &keymap) {
            self.complete(CompletionCause::Typing);
        }
    }

    /// Returns whether the key was meant for a dialog.
    fn offer_to_dialog(&mut self, key: Key) -> bool {
        let keymap = self.keymap.clone();
        let situation = self.situation();
        match self.dialogs.key(key, &keymap, situation, &self.faults) {
            KeyUse::ForEditor => false,
            KeyUse::Used => true,
            KeyUse::Ignored => {
                // The user can still scroll through the conversation that the dialog asks about.
                for action in keymap.actions(key) {
                    if self.apply_view_action(action) {
                        break;
                    }
                }
                true
            }
        }
    }

    /// Returns whether one of the extensions' listeners took the key.
    fn offer_to_listeners(&mut self, key: Key) -> bool {
        for listener in &mut self.parts.listeners {
            let is_taken = listener.call(&self.faults, |listen| listen(key));
            if is_taken == Some(true) {
                return true;
            }
        }
        false
    }

    /// Returns whether the list of completions took the key.
    fn offer_to_completions(&mut self, key: Key) -> bool {
        match self.composer.pick(key, &self.keymap) {
            PickOutcome::PassOn => false,
            PickOutcome::Handled => true,
            PickOutcome::CompleteAgain => {
                self.complete(CompletionCause::Typing);
                true
            }
        }
    }

    /// Returns whether an extension's editor took the key.
    fn offer_to_custom_editor(&mut self, key: Key) -> bool {
        match self.call_custom_editor(|editor| editor.key(key)) {
            Some(Step::Handled) => true,
            Some(Step::Done(text)) => {
                self.composer.set_text(&text);
                self.submit_built_in(Delivery::Steer);
                true
            }
            Some(Step::Ignored) | None => false,
        }
    }

    /// Returns whether a wrapper of the usual editor took the key.
    fn offer_to_wrappers(&mut self, key: Key, is_repeat: bool) -> bool {
        if self.parts.has_working_editor() {
            return false;
        }
        let field = &mut self.composer.draft.field;
        let mut flow = KeyFlow::Pass;
        for wrapper in &mut self.parts.editor_wrappers {
            if flow == KeyFlow::Pass {
                flow = wrapper
                    .call(&self.faults, |wrapper| wrapper.key(key, field))
                    .unwrap_or(KeyFlow::Pass);
            }
        }
        if flow == KeyFlow::Pass {
            return false;
        }

        // The list was made for the text and the cursor as they were.
        self.composer.close_completions();
        if let KeyFlow::Act(action) = flow
            && !self.apply_view_action(action)
            && !self.apply_action(action, key, is_repeat)
        {
            self.composer.draft.apply(action);
        }
        true
    }

    pub fn complete(&mut self, cause: CompletionCause) {
        let Some(context) = &self.context else { return };
        let sources = Sources {
            context,
            bridge: &self.bridge,
            completers: &mut self.parts.completers,
            faults: &self.faults,
        };
        self.composer.complete(sources, cause);
    }

    /// Applies an action that only changes what is visible. Returns `false` for any other.
    pub fn apply_view_action(&mut self, action: Action) -> bool {
        let scroll = match action {
            Action::PageUp => Scroll::HalfPages(-2),
            Action::PageDown => Scroll::HalfPages(2),
            Action::HalfPageUp => Scroll::HalfPages(-1),
            Action::HalfPageDown => Scroll::HalfPages(1),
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

    /// Applies one of the program's other actions. Returns `false` if it is none, or does not apply
    /// now. `is_repeat` says that this is the second of two quick presses of `key`.
    fn apply_action(&mut self, action: Action, key: Key, is_repeat: bool) -> bool {
        match action {
            Action::Submit => {
                let is_new_line = self.composer.draft.continue_line();
                if !is_new_line {
                    self.submit(Delivery::Steer);
                }
            }
            Action::FollowUp => self.submit(Delivery::FollowUp),
            Action::Complete => {
                self.complete(CompletionCause::Tab);
                if self.composer.has_only_one_path() {
                    self.composer.pick(key, &self.keymap);
                }
            }
            Action::Search => self.search = Some(super::search::Search::new(self.keymap.clone())),
            Action::HistoryPrevious | Action::HistoryNext => {
                self.composer.draft.apply(action);
            }
            Action::Interrupt => self.interrupt(key, is_repeat),
            Action::Clear if !is_repeat => {
                self.set_draft("");
                self.first_press = Some((key, Instant::now()));
                self.status.flash = Some(format!("{key} twice exits"));
            }
            Action::Exit if !self.draft().is_empty() => return false,
            Action::Clear | Action::Exit => {
                self.effects.push(Effect::Leave(LeaveReason::UserQuits))
            }
            Action::Suspend => self.effects.push(Effect::Suspend),
            Action::ExternalEditor => self.effects.push(Effect::ExternalEditor),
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
            Action::CycleThinking => self.spawn(async |agent| {
                agent.cycle_thinking_level().await?;
                Ok(())
            }),
            Action::NextModel | Action::PreviousModel => {
                let forward = action == Action::NextModel;
                self.cycle_model(forward);
            }
            _ => return false,
        }
        true
    }

    /// Aborts what is running. If nothing is and the editor is empty, a double press opens the
    /// session's tree or its list of prompts.
    fn interrupt(&mut self, key: Key, is_repeat: bool) {
        if self.status.is_busy() {
            self.abort();
            return;
        }
        if !self.draft().is_empty() {
            return;
        }
        if !is_repeat {
            self.first_press = Some((key, Instant::now()));
            return;
        }
        match self.preferences.double_escape_action {
            DoubleEscape::Tree => self.run_command(commands::tree),
            DoubleEscape::Fork => self.run_command(commands::fork),
            DoubleEscape::None => {}
        }
    }

    fn cycle_model(&mut self, forward: bool) {
        self.spawn(move |agent| async move {
            agent.cycle_model(forward).await?;
            Ok(())
        });
    }
}
