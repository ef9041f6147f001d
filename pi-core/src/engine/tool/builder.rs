//! The options of a tool, which `#[pi::tool(..)]` sets by the same names.

use std::sync::Arc;

use schemars::JsonSchema;
use serde_json::Value;

use super::effects::{Effect, FieldReader, argument_reader};
use super::{Annotations, Exposure, Namespace, OutputSchema, Tool};
use crate::engine::Context;
use crate::plain::schema;

impl Tool {
    /// Sets the name that the user sees.
    #[must_use]
    pub fn label(self, label: impl Into<String>) -> Self {
        Self {
            label: Some(label.into()),
            ..self
        }
    }

    /// Sets the tool's line in the system prompt.
    #[must_use]
    pub fn snippet(self, snippet: impl Into<String>) -> Self {
        Self {
            snippet: Some(snippet.into()),
            ..self
        }
    }

    /// Adds a rule to the system prompt while the tool is active.
    #[must_use]
    pub fn guideline(mut self, guideline: impl Into<String>) -> Self {
        self.guidelines.push(guideline.into());
        self
    }

    /// Has the tool run alone: a reply that calls it runs one call at a time, and no two calls of
    /// `sequential` tools overlap, in any conversation, unless one is part of the other.
    #[must_use]
    pub fn sequential(self) -> Self {
        Self {
            sequential: true,
            ..self
        }
    }

    /// Keeps the tool off until the user or an extension turns it on.
    #[must_use]
    pub fn inactive(self) -> Self {
        Self {
            inactive: true,
            ..self
        }
    }

    /// Counts the tool in the base set, which `defaultTools` replaces and `--no-builtin-tools`
    /// turns off.
    #[must_use]
    pub fn builtin(self) -> Self {
        Self {
            builtin: true,
            ..self
        }
    }

    /// Keeps the tool from [children](crate::Child).
    #[must_use]
    pub fn parent_only(self) -> Self {
        Self {
            parent_only: true,
            ..self
        }
    }

    /// Replaces another tool of this name, which
    /// [`call_overridden`](crate::ToolContext::call_overridden) can still reach.
    #[must_use]
    pub fn overrides(self) -> Self {
        Self {
            overrides: true,
            ..self
        }
    }

    /// Reshapes the raw arguments before they are checked and before any gate sees them.
    #[must_use]
    pub fn prepare(
        self,
        prepare: impl Fn(Value, &Context) -> Value + Send + Sync + 'static,
    ) -> Self {
        Self {
            prepare: Some(Box::new(prepare)),
            ..self
        }
    }

    /// Orders a call like one that `writes` if `test` holds for its arguments: it waits for the
    /// reply's earlier calls, and the later ones wait for it. `test` is asked about the arguments
    /// as the model sent them, which may not fit the params, and again about the approved ones.
    #[must_use]
    pub fn exclusive_if(
        self,
        test: impl Fn(&Value, &Context) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self {
            exclusive_if: Some(Box::new(test)),
            ..self
        }
    }

    /// Says that the tool reads the file or folder that the argument `key` names. It may be a list.
    #[must_use]
    pub fn reads(self, key: impl Into<String>) -> Self {
        self.with_effect(Effect::Reads, argument_reader(key.into()))
    }

    /// Says that the tool changes the file or folder that the argument `key` names. It may be a
    /// list.
    #[must_use]
    pub fn writes(self, key: impl Into<String>) -> Self {
        self.with_effect(Effect::Writes, argument_reader(key.into()))
    }

    /// Says that the tool runs the shell command in the argument `key`.
    #[must_use]
    pub fn runs(self, key: impl Into<String>) -> Self {
        self.with_effect(Effect::Runs, argument_reader(key.into()))
    }

    /// Says that the tool changes nothing.
    #[must_use]
    pub fn read_only(mut self) -> Self {
        self.declaration.get_or_insert_default();
        self
    }

    /// Says that the tool changes things only through other tools and children, whose calls pass
    /// the gates one by one.
    #[must_use]
    pub fn delegates(mut self) -> Self {
        self.declaration.get_or_insert_default().delegates = true;
        self
    }

    /// Says that the tool starts what it [`runs`](Self::runs) only through the
    /// [environment](Context::environment). Plan mode and the guard can then leave those commands to
    /// the sandbox.
    #[must_use]
    pub fn in_environment(self) -> Self {
        Self {
            in_environment: true,
            ..self
        }
    }

    #[doc(hidden)]
    #[must_use]
    pub fn with_effect(mut self, effect: Effect, field: FieldReader) -> Self {
        self.declaration
            .get_or_insert_default()
            .fields
            .push((effect, field));
        self
    }

    /// Sets who can reach the tool.
    #[must_use]
    pub fn with_exposure(self, exposure: Exposure) -> Self {
        Self { exposure, ..self }
    }

    /// Puts the tool in a group.
    #[must_use]
    pub fn with_namespace(self, namespace: impl Into<Namespace>) -> Self {
        Self {
            namespace: Some(namespace.into()),
            ..self
        }
    }

    /// Sets all hints at once, such as those that an MCP server gives.
    #[must_use]
    pub fn with_annotations(self, annotations: Annotations) -> Self {
        Self {
            annotations,
            ..self
        }
    }

    /// Hints whether the tool may delete or overwrite.
    #[must_use]
    pub fn destructive(mut self, is_so: bool) -> Self {
        self.annotations.destructive = Some(is_so);
        self
    }

    /// Hints whether a second call with the same arguments has no further effect.
    #[must_use]
    pub fn idempotent(mut self, is_so: bool) -> Self {
        self.annotations.idempotent = Some(is_so);
        self
    }

    /// Hints whether the tool deals with an open world, such as the web.
    #[must_use]
    pub fn open_world(mut self, is_so: bool) -> Self {
        self.annotations.open_world = Some(is_so);
        self
    }

    /// Marks a tool that [loads deferred tools](Context::load_tools), as `tool_search` does. It is
    /// on only while some are left to load.
    #[must_use]
    pub fn loads_deferred(self) -> Self {
        Self {
            loads_deferred: true,
            ..self
        }
    }

    /// Says that the [`details`](field@crate::ToolOutput::details) of a success are a `T`.
    #[must_use]
    pub fn returns<T: JsonSchema>(self) -> Self {
        self.with_lazy_output(schema::of_output::<T>)
    }

    /// Like [`returns`](Self::returns), for a schema that is known only at run time.
    #[must_use]
    pub fn with_output_schema(self, schema: Value) -> Self {
        Self {
            output: OutputSchema::Given(Arc::new(schema)),
            ..self
        }
    }

    #[doc(hidden)]
    #[must_use]
    pub fn with_lazy_output(self, make: fn() -> Option<Value>) -> Self {
        Self {
            output: OutputSchema::OfType(make),
            ..self
        }
    }

    #[doc(hidden)]
    #[must_use]
    pub fn wraps(self) -> Self {
        Self {
            wraps: true,
            ..self
        }
    }
}
