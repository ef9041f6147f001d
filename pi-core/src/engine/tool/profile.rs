//! How a tool is offered to the model, and what it says about itself.

use std::borrow::Cow;

use serde::Serialize;

/// Who can reach a tool.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Exposure {
    /// The model is told of it, and extensions can call it.
    #[default]
    Direct,
    /// The model is told of it, and no extension can call it.
    ModelOnly,
    /// Extensions can call it. The model is not told of it, unless it is turned on by name.
    ExtensionsOnly,
    /// Extensions can call it, and the model is told of it once `tool_search` has loaded it.
    Deferred,
    /// Nobody can call it. An override can withdraw another extension's tool in this way.
    Hidden,
}

/// A group of tools, such as those of one service. The model is told of the group in place of each
/// of its deferred tools.
///
/// ```
/// const JIRA: pi::Namespace = pi::Namespace::new("jira", "Issues and sprints");
/// // Then: #[pi::tool(deferred, namespace = JIRA)]
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Namespace {
    /// The name.
    pub name: Cow<'static, str>,
    /// One line on what its tools are for. It may be empty.
    pub description: Cow<'static, str>,
}

impl Namespace {
    /// A namespace for a `const`.
    pub const fn new(name: &'static str, description: &'static str) -> Self {
        Self {
            name: Cow::Borrowed(name),
            description: Cow::Borrowed(description),
        }
    }

    /// Sets the description.
    #[must_use]
    pub fn description(self, description: impl Into<Cow<'static, str>>) -> Self {
        Self {
            description: description.into(),
            ..self
        }
    }
}

impl From<&str> for Namespace {
    fn from(name: &str) -> Self {
        Self {
            name: name.to_owned().into(),
            description: Cow::Borrowed(""),
        }
    }
}

/// Hints about a tool, with the meaning of MCP's annotations. `None` means that it has not said.
///
/// They are claims that nothing checks. The bundled gates go by [`Effects`](crate::Effects).
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Annotations {
    /// It changes nothing.
    #[serde(rename = "readOnlyHint", skip_serializing_if = "Option::is_none")]
    pub read_only: Option<bool>,
    /// It may delete or overwrite, and does not only add.
    #[serde(rename = "destructiveHint", skip_serializing_if = "Option::is_none")]
    pub destructive: Option<bool>,
    /// A second call with the same arguments has no further effect.
    #[serde(rename = "idempotentHint", skip_serializing_if = "Option::is_none")]
    pub idempotent: Option<bool>,
    /// It deals with an open world, such as the web.
    #[serde(rename = "openWorldHint", skip_serializing_if = "Option::is_none")]
    pub open_world: Option<bool>,
}

impl Annotations {
    /// Sets [`read_only`](field@Self::read_only).
    #[must_use]
    pub fn read_only(self, hint: impl Into<Option<bool>>) -> Self {
        Self {
            read_only: hint.into(),
            ..self
        }
    }

    /// Sets [`destructive`](field@Self::destructive).
    #[must_use]
    pub fn destructive(self, hint: impl Into<Option<bool>>) -> Self {
        Self {
            destructive: hint.into(),
            ..self
        }
    }

    /// Sets [`idempotent`](field@Self::idempotent).
    #[must_use]
    pub fn idempotent(self, hint: impl Into<Option<bool>>) -> Self {
        Self {
            idempotent: hint.into(),
            ..self
        }
    }

    /// Sets [`open_world`](field@Self::open_world).
    #[must_use]
    pub fn open_world(self, hint: impl Into<Option<bool>>) -> Self {
        Self {
            open_world: hint.into(),
            ..self
        }
    }
}
