//! What handlers can decide.

use super::Outcome;
use crate::engine::private::IntoOutcome;
use crate::plain::process::ShellResult;

/// A gate's judgement of a tool call.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// The call may run, unless a later gate blocks it.
    #[default]
    Allow,
    /// The call does not run.
    Block {
        /// What the model is told.
        reason: String,
        /// Ends the run after this batch of calls, if every result in the batch says so.
        terminate: bool,
    },
}

impl Verdict {
    /// Blocks the call and tells the model why.
    pub fn block(reason: impl Into<String>) -> Self {
        Self::Block {
            reason: reason.into(),
            terminate: false,
        }
    }
}

/// Whether the user's input goes on to the model.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum InputFlow {
    /// It goes on to the next handler and then to the model.
    #[default]
    Continue,
    /// The handler has dealt with it.
    Handled,
}

/// Whether a change to the session goes ahead.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Decision {
    /// It goes ahead, unless a later handler cancels it.
    #[default]
    Proceed,
    /// It does not happen.
    Cancel,
}

/// Who runs the user's shell command.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub enum ShellFlow {
    /// It goes on to the next handler and then to the local shell.
    #[default]
    Continue,
    /// The handler has dealt with it, and this is recorded as its result.
    Handled(ShellResult),
}

/// Whether a project's own settings and resources may be used.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Trust {
    /// The next handler decides, and after the last one the saved decisions and the user.
    #[default]
    Undecided,
    /// They may.
    Yes {
        /// Whether to save the decision in `trust.json`.
        remember: bool,
    },
    /// They may not.
    No {
        /// Whether to save the decision in `trust.json`.
        remember: bool,
    },
}

impl Outcome for () {
    fn is_final(&self) -> bool {
        false
    }
}

macro_rules! outcomes {
    ($($outcome:ty),*) => {$(
        impl Outcome for $outcome {
            fn is_final(&self) -> bool {
                *self != Self::default()
            }
        }

        #[diagnostic::do_not_recommend]
        impl IntoOutcome<$outcome> for $outcome {
            type Plain = Self;

            fn into_outcome(self) -> anyhow::Result<Self> {
                Ok(self)
            }
        }
    )*};
}

outcomes!(Verdict, InputFlow, Decision, ShellFlow, Trust);
