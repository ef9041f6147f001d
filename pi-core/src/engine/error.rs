//! The errors that a program can tell apart.

use std::fmt;

/// Why the agent or a context did not do as it was asked. It travels inside a
/// [`pi::Error`](crate::Error), whatever has been added to that.
///
/// ```
/// # async fn example(agent: pi::Agent) -> pi::Result<()> {
/// use pi::AgentError;
///
/// match agent.prompt("Run the tests").await {
///     Ok(answer) => println!("{answer}"),
///     Err(error) if AgentError::of(&error) == Some(AgentError::Aborted) => {}
///     Err(error) => return Err(error),
/// }
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum AgentError {
    /// A run or a compaction is under way, and the prompt did not say how to queue it.
    Busy,
    /// The context's session has been replaced, reloaded or ended.
    Stale,
    /// The user or an extension stopped the work.
    Aborted,
    /// A tool or a handler has waited for something that comes only after its own run.
    WouldDeadlock,
}

impl AgentError {
    /// The kind of `error`, if it is one of these.
    pub fn of(error: &anyhow::Error) -> Option<Self> {
        error.downcast_ref().copied()
    }
}

impl fmt::Display for AgentError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Busy => "the agent is busy: send the message as steering or as a follow-up",
            Self::Stale => {
                "this context is stale, because its session was replaced, reloaded or ended: use \
                 the context that the change returned, or one from a later event"
            }
            Self::Aborted => "it was aborted",
            Self::WouldDeadlock => {
                "a tool or a handler cannot wait for this, because it happens only after the run \
                 that they are part of"
            }
        })
    }
}

impl std::error::Error for AgentError {}
