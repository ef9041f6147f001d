//! Changing or replacing the editor.

use super::widgets::TextField;
use super::{Action, Interactive, Key, Line, View};

/// Changes how the usual editor takes keys and how it looks. The editor keeps its completions,
/// history, pastes and images. Several wrappers work together, in the order in which they were
/// added.
///
/// ```
/// use pi::ui::widgets::TextField;
/// use pi::ui::{Action, EditorWrapper, Key, KeyFlow};
///
/// struct Recall;
///
/// impl EditorWrapper for Recall {
///     fn key(&mut self, key: Key, _: &mut TextField) -> KeyFlow {
///         if key.is("alt+k") { KeyFlow::Act(Action::Up) } else { KeyFlow::Pass }
///     }
/// }
/// # fn example(ctx: pi::Context) {
/// ctx.ui().wrap_editor(Recall);
/// # }
/// ```
pub trait EditorWrapper: Send + 'static {
    /// Gets each key before the editor, with the draft to read or change. It never gets Ctrl+C, and
    /// while the agent works, the second Esc in a row aborts without it.
    fn key(&mut self, key: Key, draft: &mut TextField) -> KeyFlow {
        let _ = (key, draft);
        KeyFlow::Pass
    }

    /// Changes the editor's lines before they are drawn. The cursor stays where it is.
    fn decorate(&mut self, lines: &mut EditorLines, view: &View) {
        let _ = (lines, view);
    }

    /// Whether its look changes with time now, so that the screen is drawn ten times a second.
    fn is_animated(&self) -> bool {
        false
    }
}

/// What an [`EditorWrapper`] makes of a key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum KeyFlow {
    /// The key goes on to the next wrapper, and then to the editor.
    Pass,
    /// The wrapper has used it.
    Handled,
    /// This action is done in its place, such as `Up`, which also recalls an earlier prompt.
    Act(Action),
}

/// The editor as it is about to be drawn.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct EditorLines {
    /// The rule above it.
    pub top: Line<'static>,
    /// The rows of the draft that are in view.
    pub rows: Vec<Line<'static>>,
    /// The rule below it.
    pub bottom: Line<'static>,
}

impl EditorLines {
    /// These rows between two such rules, for a front end.
    pub fn new(rows: Vec<Line<'static>>, rule: Line<'static>) -> Self {
        Self {
            top: rule.clone(),
            rows,
            bottom: rule,
        }
    }
}

/// A replacement for the editor. `Step::Done` submits its text, and the editor stays. It has no
/// completions and no history, which an [`EditorWrapper`] keeps.
pub trait Editor: Interactive<Output = String> {
    /// The draft.
    fn text(&self) -> String;

    /// Replaces the draft.
    fn set_text(&mut self, text: &str);
}
