//! The checks on a function's arguments. Each trait carries the message for one mistake.

use std::marker::PhantomData;
use std::sync::LazyLock;

use anyhow::{Context as _, Result};

use crate::data::message::ToolOutput;
use crate::engine::events::{Changeable, Event};
use crate::engine::scope::Scope;
use crate::engine::{Command, CommandContext, Context, Extractor, Params, Tool, ToolContext};
use crate::plain::text::unwrap_doc;
use crate::plain::{BoxFuture, catch_panic};

#[diagnostic::on_unimplemented(
    message = "a `{Source}` is not available here",
    label = "take a `Context` instead",
    note = "`CommandContext` is for `#[pi::command]` only: it replaces or waits for the run \
            that a tool or handler is part of",
    note = "`ToolContext` is for `#[pi::tool]` only"
)]
pub trait Provides<Source> {
    fn provide(&self) -> &Source;
}

macro_rules! provides {
    ($($site:ty => $source:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Provides<$source> for $site {
            fn provide(&self) -> &$source {
                self
            }
        }
    )*};
}

provides!(Context => Context, ToolContext => Context, ToolContext => ToolContext);
provides!(CommandContext => Context, CommandContext => CommandContext);

/// Proof that `T` can be extracted at this site, so that a type that cannot gets one error.
pub struct Extraction<T, Site> {
    pub prepare: fn(&Site) -> Option<BoxFuture<'_, Result<()>>>,
    pub extract: fn(&Site) -> Result<T>,
}

pub fn extractor<T: Extractor<Source: 'static>, Site: Provides<T::Source>>(
    _: &Site,
) -> Extraction<T, Site> {
    Extraction {
        prepare: |site| T::prepare(site.provide()),
        extract: |site| T::extract(site.provide()),
    }
}

/// Proof that `P` is `Params`, so that a type that is not gets one error and not one for each use.
pub struct ParamsOf<P> {
    schema: fn() -> serde_json::Value,
    read: fn(&serde_json::Value) -> Result<P>,
}

pub fn params<P: Params>() -> ParamsOf<P> {
    ParamsOf {
        schema: P::schema,
        read: P::from_arguments,
    }
}

impl<P: 'static> ParamsOf<P> {
    pub fn tool<F: Future<Output = Result<ToolOutput>> + Send + 'static>(
        self,
        name: &str,
        doc: &'static str,
        run: fn(P, ToolContext) -> F,
    ) -> Tool {
        let Self { schema, read } = self;
        Tool::from_parts(
            name.into(),
            LazyLock::new(Box::new(|| unwrap_doc(doc))),
            schema,
            Box::new(move |input, site| Ok(Box::pin(run(read(input)?, site)))),
        )
    }

    pub fn input_of(self, input: &serde_json::Value) -> Result<P> {
        (self.read)(input).context("the handler's params type does not fit this call")
    }

    pub fn command<F: Future<Output = Result<()>> + Send + 'static>(
        self,
        name: &str,
        doc: &str,
        run: fn(P, CommandContext) -> F,
    ) -> Command {
        Command::from_parts(name.into(), unwrap_doc(doc), self.schema, self.read, run)
    }
}

/// Runs a tool that is not `async` where it cannot hold up the agent or an abort.
pub async fn blocking(
    run: impl FnOnce() -> Result<ToolOutput> + Send + 'static,
) -> Result<ToolOutput> {
    let scope = Scope::current();
    let running = tokio::task::spawn_blocking(move || scope.run_blocking(|| catch_panic(run)));
    running.await??
}

/// Types whose schema is known not to be an object.
pub trait NotAnObject {}

macro_rules! not_objects {
    ($($ty:ty),*) => { $(impl NotAnObject for $ty {})* };
}

not_objects!(
    bool,
    char,
    u8,
    u16,
    u32,
    u64,
    usize,
    i8,
    i16,
    i32,
    i64,
    isize,
    f32,
    f64,
    String,
    std::path::PathBuf
);
impl<T> NotAnObject for Vec<T> {}
impl<T> NotAnObject for Option<T> {}
impl<A, B> NotAnObject for (A, B) {}
impl<A, B, C> NotAnObject for (A, B, C) {}

#[diagnostic::on_unimplemented(
    message = "a tool's params must be a JSON object, and `{Self}` is not",
    label = "make this a field of a `#[pi::params]` struct"
)]
pub trait ObjectParams {}

/// The inherent method wins where `T: NotAnObject`, and then fails. `AnyRoot` lets every other type
/// through.
pub struct Root<T>(PhantomData<T>);

impl<T> Root<T> {
    pub const NEW: Self = Self(PhantomData);
}

impl<T: NotAnObject> Root<T> {
    pub fn must_be_an_object(&self)
    where
        T: ObjectParams,
    {
    }
}

pub trait AnyRoot {
    fn must_be_an_object(&self) {}
}

impl<T> AnyRoot for Root<T> {}

#[diagnostic::on_unimplemented(
    message = "a command's first argument is its text or its params, not `{Self}`",
    label = "put a `String` or a `#[pi::params]` struct first, and extractors after it"
)]
pub trait CommandArguments: Sized {
    fn proof() -> ParamsOf<Self>;
}

#[diagnostic::do_not_recommend]
impl<P: Params> CommandArguments for P {
    fn proof() -> ParamsOf<P> {
        params()
    }
}

pub fn command_arguments<T: CommandArguments>() -> ParamsOf<T> {
    T::proof()
}

#[diagnostic::on_unimplemented(
    message = "with `tool`, a handler's first argument is that tool's params, not `{Self}`",
    label = "take a reference to a `#[pi::params]` struct here, or `&()`",
    note = "a handler of \"tool_result\" takes `&ToolResult` or `&mut ToolResult` after it"
)]
pub trait HandlerParams: Sized {
    fn proof() -> ParamsOf<Self>;
}

#[diagnostic::do_not_recommend]
impl<P: Params> HandlerParams for P {
    fn proof() -> ParamsOf<P> {
        params()
    }
}

pub fn handler_params<T: HandlerParams>() -> ParamsOf<T> {
    T::proof()
}

#[diagnostic::on_unimplemented(
    message = "this event's payload is `{E}`, not `{Self}`",
    label = "take `&{E}`"
)]
pub trait PayloadOf<E> {
    fn view(event: &E) -> &Self;
}

#[diagnostic::do_not_recommend]
impl<E: Event> PayloadOf<E> for E {
    fn view(event: &E) -> &E {
        event
    }
}

pub fn payload<T: PayloadOf<E> + ?Sized, E>(event: &E) -> &T {
    T::view(event)
}

#[diagnostic::on_unimplemented(
    message = "this event cannot be taken as `&mut {Self}`",
    label = "take `&{E}`",
    note = "the payload of this event is `{E}`, \
            and `&mut` needs an event that implements `pi::events::Changeable`"
)]
pub trait ChangeablePayloadOf<E> {
    fn view(event: &mut E) -> &mut Self;
}

#[diagnostic::do_not_recommend]
impl<E: Changeable> ChangeablePayloadOf<E> for E {
    fn view(event: &mut E) -> &mut E {
        event
    }
}

pub fn payload_mut<T: ChangeablePayloadOf<E> + ?Sized, E>(event: &mut E) -> &mut T {
    T::view(event)
}
