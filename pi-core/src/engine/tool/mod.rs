//! Tools that the model can call.

pub(crate) mod effects;

use std::sync::{Arc, LazyLock, OnceLock};

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use self::effects::Effects;
use self::effects::{Declaration, Effect, FieldReader, argument_reader};
use crate::data::config::ToolDefaults;
use crate::data::message::ToolOutput;
use crate::data::resources::ToolNotes;
use crate::engine::{Context, ToolContext};
use crate::plain::{BoxFuture, schema};

/// A type that a tool's arguments can be read into. [`params`](crate::params) implements it, and so
/// does deriving `Deserialize` and `JsonSchema`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tool's params",
    label = "put `#[pi::params]` on this type",
    note = "the first argument holds the params and extractors come after it; \
            a tool without params takes `_: ()`"
)]
pub trait Params: Sized + Send + 'static {
    /// The JSON schema that the model is shown.
    fn schema() -> Value;

    /// Reads arguments that fit the schema.
    fn from_arguments(arguments: &Value) -> Result<Self>;
}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + JsonSchema + Send + 'static> Params for T {
    fn schema() -> Value {
        let schema = schema::of::<T>();
        if schema["type"] == "null" {
            return json!({ "type": "object", "properties": {} });
        }
        schema
    }

    fn from_arguments(arguments: &Value) -> Result<Self> {
        // `()` and unit structs stand for "no arguments", and serde reads them from null only.
        crate::plain::json::typed(arguments, "")
            .or_else(|error| T::deserialize(&Value::Null).map_err(|_| error))
    }
}

type Run =
    dyn Fn(&Value, ToolContext) -> Result<BoxFuture<'static, Result<ToolOutput>>> + Send + Sync;
type Description = LazyLock<String, Box<dyn FnOnce() -> String + Send>>;
type Prepare = dyn Fn(Value, &Context) -> Value + Send + Sync;
type ExclusiveIf = dyn Fn(&Value, &Context) -> bool + Send + Sync;

/// A tool. [`tool`](macro@crate::tool) builds one from a function; build one by hand for
/// [`Context::add_tool`].
pub struct Tool {
    pub(crate) name: String,
    pub(crate) label: Option<String>,
    /// A doc comment is tidied on first use.
    description: Description,
    pub(crate) snippet: Option<String>,
    pub(crate) guidelines: Vec<String>,
    pub(crate) sequential: bool,
    pub(crate) inactive: bool,
    pub(crate) builtin: bool,
    pub(crate) overrides: bool,
    pub(crate) parent_only: bool,
    pub(crate) prepare: Option<Box<Prepare>>,
    pub(crate) exclusive_if: Option<Box<ExclusiveIf>>,
    pub(crate) run: Box<Run>,
    /// `None` if the tool has not said what it touches.
    pub(crate) declaration: Option<Declaration>,
    /// Whether the arguments are read into a Rust type, which would pass over those that it does
    /// not know.
    pub(crate) is_typed: bool,
    /// Made on first use, so that a tool that is off costs nothing at start-up.
    schema: OnceLock<Arc<Value>>,
    make_schema: fn() -> Value,
}

impl Tool {
    /// A tool with typed params.
    pub fn new<P: Params, F: Future<Output = Result<ToolOutput>> + Send + 'static>(
        name: impl Into<String>,
        description: impl Into<String>,
        run: impl Fn(P, ToolContext) -> F + Send + Sync + 'static,
    ) -> Self {
        let run: Box<Run> = Box::new(move |arguments, context| {
            Ok(Box::pin(run(P::from_arguments(arguments)?, context)))
        });
        let description = description.into();
        Self::from_parts(
            name.into(),
            Description::new(Box::new(|| description)),
            P::schema,
            run,
        )
    }

    /// A tool whose schema is known only at run time. Its arguments are repaired and checked like
    /// any other's.
    pub fn with_schema<F: Future<Output = Result<ToolOutput>> + Send + 'static>(
        name: impl Into<String>,
        description: impl Into<String>,
        schema: Value,
        run: impl Fn(Value, ToolContext) -> F + Send + Sync + 'static,
    ) -> Self {
        Self {
            schema: Arc::new(schema).into(),
            is_typed: false,
            ..Self::new(name, description, run)
        }
    }

    pub(crate) fn from_parts(
        name: String,
        description: Description,
        make_schema: fn() -> Value,
        run: Box<Run>,
    ) -> Self {
        Self {
            name,
            label: None,
            description,
            snippet: None,
            guidelines: Vec::new(),
            sequential: false,
            inactive: false,
            builtin: false,
            overrides: false,
            parent_only: false,
            prepare: None,
            exclusive_if: None,
            run,
            declaration: None,
            is_typed: true,
            schema: OnceLock::new(),
            make_schema,
        }
    }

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

    /// Replaces another tool of this name, which [`ToolContext::call_overridden`] can still reach.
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

    #[doc(hidden)]
    #[must_use]
    pub fn with_effect(mut self, effect: Effect, field: FieldReader) -> Self {
        self.declaration
            .get_or_insert_default()
            .fields
            .push((effect, field));
        self
    }

    /// The name that the model calls.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name that the user sees.
    pub fn display_name(&self) -> &str {
        self.label.as_deref().unwrap_or(&self.name)
    }

    /// What the model is told about the tool.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// Whether the tool is on unless the user says otherwise.
    pub fn is_active_by_default(&self) -> bool {
        !self.inactive
    }

    /// The JSON schema of the tool's arguments.
    pub fn schema(&self) -> &Arc<Value> {
        self.schema.get_or_init(|| Arc::new((self.make_schema)()))
    }

    pub(crate) fn notes(&self) -> ToolNotes<'_> {
        ToolNotes {
            name: &self.name,
            snippet: self.snippet.as_deref(),
            guidelines: &self.guidelines,
        }
    }

    pub(crate) fn defaults(&self) -> ToolDefaults {
        ToolDefaults {
            is_on: !self.inactive,
            is_builtin: self.builtin,
        }
    }

    /// Says why providers would reject this tool.
    pub fn check(&self) -> Result<()> {
        let name = &self.name;
        let legal = name.len() <= 64
            && name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
        ensure!(
            legal,
            "providers reject the tool name `{name}`: use 1 to 64 ASCII letters, digits, `_` or `-`"
        );
        let is_object = self.schema()["type"] == "object";
        ensure!(
            is_object,
            "the params of the tool `{name}` must be a struct with named fields"
        );
        Ok(())
    }
}
