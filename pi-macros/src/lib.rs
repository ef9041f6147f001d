//! The attributes of the `pi` crate, which re-exports them. Depend on `pi-core`, not on this crate.
//!
//! The macros only read signatures and write registrations. What an argument or a return value
//! means is decided by traits in `pi-core`, so aliases work and mistakes get the messages that
//! those traits carry.

mod command;
mod docs;
mod extension;
mod flags;
mod function;
mod handler;
mod options;
mod params;
mod provider;
mod registration;
mod render;
mod test;
mod tool;

use proc_macro::TokenStream;

/// Makes a function a tool that the model can call.
///
/// The function's name is the tool's name and its doc comment is the description. Its first
/// argument is the params type, or `()` for none, and the rest are extractors. It returns text, any
/// serialisable value or a `ToolOutput`, alone or in a `Result`. A function that is not `async`
/// runs on a thread of its own, so it may block. A number, a list or an [`output`](macro@output)
/// type also gives the tool an output schema.
///
/// Its options:
///
/// - `name = "…"`: The name that the model calls.
/// - `label = "…"`: The name that the user sees.
/// - `snippet = "…"`: One line for the system prompt's list of tools.
/// - `guideline = "…"`: A rule for the system prompt; may be repeated.
/// - `sequential`: A batch of calls that holds this tool runs one call at a time. The default is
///   `parallel`.
/// - `exclusive_if = path`: A `fn(&Value, &Context) -> bool` that picks the calls which are ordered
///   like one that `writes`.
/// - `reads = field`, `writes = field`: The field of the params that names a file or folder which
///   the tool reads, or changes; may be repeated.
/// - `runs = field`: The field that holds a shell command which the tool runs.
/// - `read_only`: The tool changes nothing. One that declares no effects may change anything.
/// - `in_environment`: It starts what it `runs` only through `ctx.environment()`. Plan mode and the
///   guard can then leave those commands to the sandbox.
/// - `delegates`: The tool changes things only through calls of other tools and children, which
///   pass the gates.
/// - `inactive`: Off until `--tools`, `defaultTools` or an extension turns it on.
/// - `parent_only`: Child conversations do not get it.
/// - `builtin`: Part of the base set, which `defaultTools` replaces and `--no-builtin-tools` turns
///   off.
/// - `overrides`, `overrides = "…"`: Replaces another extension's tool of this name.
/// - `wraps = "…"`: Runs around that tool, which it calls with `ctx.call_wrapped()`. The tool keeps
///   its description, schema and options, so a wrapper takes no others. Its params may be any type
///   that reads the fields it needs.
/// - `deferred`: The model is told of the tool only once `tool_search` has loaded it. Without
///   `tool_search`, it is told at once.
/// - `model_only`, `extensions_only`, `hidden`: Only the model, only extensions, or nobody can call
///   it.
/// - `namespace = "…"`, `namespace = CONSTANT`: The group that the tool is in, as a name or a
///   `pi::Namespace`.
/// - `destructive`, `idempotent`, `open_world`: MCP's hints, each alone or with `= false`.
/// - `loads_deferred`: The tool is on only while some tools are deferred, as `tool_search` is.
/// - `prepare = path`: A `fn(Value, &Context) -> Value` that reshapes the raw arguments before they
///   are checked.
#[proc_macro_attribute]
pub fn tool(options: TokenStream, item: TokenStream) -> TokenStream {
    function::register(options.into(), item.into(), tool::expand).into()
}

/// Makes a function a slash command.
///
/// The function's name is the command's name and its doc comment is the description. Its first
/// argument is the text after the name as a `String`, or a [`params`](macro@params) struct. The
/// rest are extractors. It returns `()`, alone or in a `Result`.
///
/// A params struct gives the parsing, the usage, `--help` and the completions. A `bool` is a switch
/// such as `--dry-run`. The other fields are given in their order or as `--name value`, with quotes
/// around a value that has spaces. The last of them takes the rest of the line if it is text or a
/// list. With `target: Target, note: Option<String>, force: bool`, the user can type
/// `/deploy prod ship the fix --force`.
///
/// | Option | Meaning |
/// |---|---|
/// | `name = "…"` | What the user types after the slash |
/// | `complete = path` | A `fn(&str, &Context) -> Vec<Completion>` that completes the argument |
/// | `builtin` | It gives way to any other command, template or skill of its name |
#[proc_macro_attribute]
pub fn command(options: TokenStream, item: TokenStream) -> TokenStream {
    function::register(options.into(), item.into(), command::expand).into()
}

/// Binds a key of the terminal UI, such as `#[pi::shortcut("ctrl+shift+x")]`, to a function.
///
/// All of its arguments are extractors, and it may take a `CommandContext`. Its doc comment is
/// shown by `/hotkeys`. The keys that interrupt, exit, submit and the like cannot be taken.
#[proc_macro_attribute]
pub fn shortcut(options: TokenStream, item: TokenStream) -> TokenStream {
    function::register(options.into(), item.into(), command::expand_shortcut).into()
}

/// Makes a function draw something in the conversation. It takes the data, a `&View` and
/// any extractors, and returns what converts into `Text`.
///
/// | Option | Data |
/// |---|---|
/// | `call = "tool"` | The tool's params |
/// | `result = "tool"` | `ToolRun<Params, Details>` |
/// | `message = "type"` | `Note<Details>` |
/// | `entry = "type"` | The entry's data |
///
/// The tool may be another extension's. Of several renderers, the last in the list is used. If the
/// data does not fit its type, or it panics, the one before it is tried. The last resort is plain
/// text. A renderer whose tool does not exist, or whose type has never fitted, is reported.
#[proc_macro_attribute]
pub fn render(options: TokenStream, item: TokenStream) -> TokenStream {
    function::register(options.into(), item.into(), render::expand).into()
}

/// Makes a function a handler of the named event.
///
/// Its first argument is `&Event` to observe or gate, or `&mut Event` to change the event for the
/// handlers that follow. The rest are extractors. It returns the event's outcome or `()`, alone or
/// in a `Result`.
///
/// `#[pi::on("tool_call", tool = "bash")]` gates one tool, and takes a reference to that tool's
/// typed params. `#[pi::on("tool_result", tool = "bash")]` takes the same, and after it
/// `&ToolResult` or `&mut ToolResult`.
#[proc_macro_attribute]
pub fn on(options: TokenStream, item: TokenStream) -> TokenStream {
    function::register(options.into(), item.into(), handler::expand).into()
}

/// Registers what a function returns: a `Provider`, a `Vec` of them or a `WireApi`, alone or in a
/// `Result`.
///
/// The function takes no arguments and runs whenever a session starts, so it must be quick and must
/// not be `async`.
#[proc_macro_attribute]
pub fn provider(options: TokenStream, item: TokenStream) -> TokenStream {
    function::register(options.into(), item.into(), provider::expand).into()
}

/// Makes a struct the params of a tool or a command, or a struct or an enum a part of such params.
///
/// Doc comments on fields and variants become descriptions, and `#[serde(..)]` is passed through. A
/// field takes `#[param(..)]` with any of:
///
/// | Option | Meaning |
/// |---|---|
/// | `default = value` | Used when the model leaves the field out |
/// | `min = 1`, `max = 5` | Bounds of a number, inclusive |
/// | `min_len = 1`, `max_len = 80` | Bounds on the characters of a string or the items of a list |
/// | `pattern = "^[a-z]+$"` | A regular expression that a string must match |
///
/// An enum whose variants have no fields also gets `Serialize`, so that it can be shown as a
/// default.
#[proc_macro_attribute]
pub fn params(options: TokenStream, item: TokenStream) -> TokenStream {
    params::expand(options.into(), item.into()).into()
}

/// Derives `Serialize` and `Deserialize` without a dependency on serde: for results, `Stored` and
/// `Settings`.
///
/// `Stored` saves the type under its name. `key = "…"` gives it another, such as the name that it
/// had before it was renamed.
#[proc_macro_attribute]
pub fn data(options: TokenStream, item: TokenStream) -> TokenStream {
    params::expand_data(options.into(), item.into()).into()
}

/// Like [`data`](macro@data), for what a tool returns. It also derives a JSON schema, with the doc
/// comments as descriptions, which becomes the tool's output schema. The types of its fields need
/// this attribute too.
#[proc_macro_attribute]
pub fn output(options: TokenStream, item: TokenStream) -> TokenStream {
    params::expand_output(options.into(), item.into()).into()
}

/// Makes each field of a struct a command-line flag, read through `Flags<T>`.
///
/// `dry_run` becomes `--dry-run`, with the field's doc comment as its help. A `bool` is a switch.
/// Any other field is parsed with `FromStr`, and is either an `Option` or has
/// `#[flag(default = value)]`. `#[flag(name = "…")]` renames.
#[proc_macro_attribute]
pub fn flags(options: TokenStream, item: TokenStream) -> TokenStream {
    flags::expand(options.into(), item.into()).into()
}

/// Makes an `async` function a test, without a dependency on tokio.
#[proc_macro_attribute]
pub fn test(options: TokenStream, item: TokenStream) -> TokenStream {
    test::expand(options.into(), item.into()).into()
}

/// Finds an event's type by its name. `pi-core` passes the list of events, so that it stands in one
/// place.
#[doc(hidden)]
#[proc_macro]
pub fn find_event(input: TokenStream) -> TokenStream {
    handler::find_event(input.into())
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Checks and sets one option of `pi::extension!`.
#[doc(hidden)]
#[proc_macro]
pub fn extension_option(input: TokenStream) -> TokenStream {
    extension::expand_option(input.into())
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}
