//! Tools that the model can call.

mod builder;
pub(crate) mod effects;
mod profile;

use std::sync::{Arc, LazyLock, OnceLock};

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use self::effects::Effects;
use self::effects::{Declaration, Effect};
pub use self::profile::{Annotations, Exposure, Namespace};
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

/// The schema of a tool's details. That of a type is made only when somebody asks for it.
enum OutputSchema {
    Given(Arc<Value>),
    OfType(fn() -> Option<Value>),
}

/// A tool. [`tool`](macro@crate::tool) builds one from a function; build one by hand for
/// [`Context::add_tool`].
///
/// ```
/// # use pi::prelude::*;
/// #[pi::params]
/// struct Greet {
///     name: String,
/// }
///
/// # fn example(ctx: Context) -> Result<()> {
/// let run = |params: Greet, _ctx| async move { Ok(ToolOutput::text(params.name)) };
/// ctx.add_tool(pi::Tool::new("greet", "Greet someone.", run).read_only())
/// # }
/// ```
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
    /// Whether it only runs around the tool of this name, which supplies everything else.
    pub(crate) wraps: bool,
    pub(crate) loads_deferred: bool,
    exposure: Exposure,
    namespace: Option<Namespace>,
    annotations: Annotations,
    output: OutputSchema,
    pub(crate) parent_only: bool,
    pub(crate) in_environment: bool,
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

    /// A function that runs around the tool `name`, and reaches it with
    /// [`ToolContext::call_wrapped`]. The tool keeps its description, schema, effects and all other
    /// options.
    pub fn wrapper<P: Params, F: Future<Output = Result<ToolOutput>> + Send + 'static>(
        name: impl Into<String>,
        run: impl Fn(P, ToolContext) -> F + Send + Sync + 'static,
    ) -> Self {
        Self::new(name, "", run).wraps()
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
            wraps: false,
            loads_deferred: false,
            exposure: Exposure::Direct,
            namespace: None,
            annotations: Annotations::default(),
            output: OutputSchema::OfType(|| None),
            parent_only: false,
            in_environment: false,
            prepare: None,
            exclusive_if: None,
            run,
            declaration: None,
            is_typed: true,
            schema: OnceLock::new(),
            make_schema,
        }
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

    /// Whether it [loads deferred tools](Self::loads_deferred).
    pub fn is_loader(&self) -> bool {
        self.loads_deferred
    }

    /// The JSON schema of a success's [`details`](field@ToolOutput::details), if it is known.
    pub fn output_schema(&self) -> Option<Arc<Value>> {
        match &self.output {
            OutputSchema::Given(schema) => Some(schema.clone()),
            OutputSchema::OfType(make) => make().map(Arc::new),
        }
    }

    /// Who can reach the tool.
    pub fn exposure(&self) -> Exposure {
        self.exposure
    }

    /// The group that the tool is in.
    pub fn namespace(&self) -> Option<&Namespace> {
        self.namespace.as_ref()
    }

    /// The tool's hints. Whether it is read-only follows from its effects, if it declares any.
    pub fn annotations(&self) -> Annotations {
        let mut annotations = self.annotations;
        if let Some(declared) = &self.declaration {
            let may_change =
                declared.has(Effect::Writes) || declared.has(Effect::Runs) || declared.delegates;
            annotations.read_only = Some(!may_change);
        }
        annotations
    }

    /// Whether it is a [wrapper](Self::wrapper).
    pub fn is_wrapper(&self) -> bool {
        self.wraps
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
