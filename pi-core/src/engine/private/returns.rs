//! The checks on what a function returns.

use std::fmt::Display;
use std::marker::PhantomData;

use anyhow::{Error, Result, anyhow};
use schemars::JsonSchema;
use serde_json::Value;

use crate::engine::events::{Event, Outcome};
use crate::engine::handler::{Handling, Role, is_unit};
use crate::engine::provider::{Provider, WireApi};
use crate::engine::{Context, Handler};
use crate::plain::schema;

/// `{:#}` makes `anyhow` and its kin print their causes.
fn describe(error: impl Display) -> Error {
    anyhow!("{error:#}")
}

/// A `Result` is serialisable too, so a tool's is told from a plain value by method lookup: the
/// inherent method wins.
pub struct Returned<T>(pub T);

impl<T, E> Returned<Result<T, E>> {
    pub fn into_result(self) -> Result<T>
    where
        E: Display,
    {
        self.0.map_err(describe)
    }
}

pub trait AnyReturn<T> {
    fn into_result(self) -> Result<T>;
}

impl<T> AnyReturn<T> for Returned<T> {
    fn into_result(self) -> Result<T> {
        Ok(self.0)
    }
}

/// Finds the schema of what a tool returns, if that has one. Method lookup tries the three
/// `output_schema` below in their order.
pub struct OutputOf<T>(PhantomData<T>);

impl<T> OutputOf<T> {
    pub const NEW: Self = Self(PhantomData);
}

impl<T: JsonSchema, E> OutputOf<Result<T, E>> {
    pub fn output_schema(self) -> Option<Value> {
        schema::of_output::<T>()
    }
}

pub trait PlainOutput {
    fn output_schema(self) -> Option<Value>;
}

impl<T: JsonSchema> PlainOutput for OutputOf<T> {
    fn output_schema(self) -> Option<Value> {
        schema::of_output::<T>()
    }
}

pub trait AnyOutput {
    fn output_schema(&self) -> Option<Value> {
        None
    }
}

impl<T> AnyOutput for OutputOf<T> {}

#[diagnostic::on_unimplemented(
    message = "a command cannot return `{Self}`",
    label = "return `()` or `Result<()>`, and show text with `ctx.ui().notify(..)`"
)]
pub trait CommandReturn {
    fn into_result(self) -> Result<()>;
}

#[diagnostic::do_not_recommend]
impl CommandReturn for () {
    fn into_result(self) -> Result<()> {
        Ok(())
    }
}

#[diagnostic::do_not_recommend]
impl<E: Display> CommandReturn for Result<(), E> {
    fn into_result(self) -> Result<()> {
        self.map_err(describe)
    }
}

#[diagnostic::on_unimplemented(
    message = "the outcome of this event is `{O}`, not `{Self}`",
    label = "return `{O}`, alone or in a `Result`",
    note = "a handler that decides nothing returns `()`; to change an event, take it by `&mut`"
)]
pub trait IntoOutcome<O> {
    /// The type without its `Result`.
    type Plain: 'static;

    fn into_outcome(self) -> Result<O>;
}

#[diagnostic::do_not_recommend]
impl<O: Outcome> IntoOutcome<O> for () {
    type Plain = ();

    fn into_outcome(self) -> Result<O> {
        Ok(O::default())
    }
}

#[diagnostic::do_not_recommend]
impl<O, T: IntoOutcome<O>, E: Display> IntoOutcome<O> for Result<T, E> {
    type Plain = T::Plain;

    fn into_outcome(self) -> Result<O> {
        self.map_err(describe)?.into_outcome()
    }
}

/// The second argument carries the handler's return type out of its body, to `observe`.
pub fn outcome<E: Event, R: IntoOutcome<E::Outcome, Plain = Plain>, Plain>(
    returned: R,
    _: PhantomData<Plain>,
) -> Result<E::Outcome> {
    returned.into_outcome()
}

pub fn observe<E: Event, Plain: 'static>(
    handle: impl for<'a> Fn(&'a E, &'a Context, PhantomData<Plain>) -> Handling<'a, E>
    + Send
    + Sync
    + 'static,
) -> Handler {
    let role = if is_unit::<Plain>() {
        Role::Observer
    } else {
        Role::Gate
    };
    Handler::new::<E>(
        role,
        Box::new(move |event, site| handle(event, site, PhantomData)),
    )
}

pub fn change<E: Event, Plain: 'static>(
    handle: impl for<'a> Fn(&'a mut E, &'a Context, PhantomData<Plain>) -> Handling<'a, E>
    + Send
    + Sync
    + 'static,
) -> Handler {
    Handler::new::<E>(
        Role::Changer,
        Box::new(move |event, site| handle(event, site, PhantomData)),
    )
}

pub enum Provided {
    Providers(Vec<Provider>),
    Api(WireApi),
}

impl Provided {
    pub(crate) fn names(&self) -> Vec<String> {
        match self {
            Self::Providers(providers) => providers
                .iter()
                .map(|provider| provider.id().to_owned())
                .collect(),
            Self::Api(api) => vec![format!("{} (wire API)", api.name)],
        }
    }
}

#[diagnostic::on_unimplemented(
    message = "a provider function cannot return `{Self}`",
    label = "return a `Provider`, a `Vec<Provider>` or a `WireApi`, alone or in a `Result`"
)]
pub trait ProviderReturn {
    fn into_provided(self) -> Result<Provided>;
}

#[diagnostic::do_not_recommend]
impl ProviderReturn for Provider {
    fn into_provided(self) -> Result<Provided> {
        vec![self].into_provided()
    }
}

#[diagnostic::do_not_recommend]
impl ProviderReturn for Vec<Provider> {
    fn into_provided(self) -> Result<Provided> {
        Ok(Provided::Providers(self))
    }
}

#[diagnostic::do_not_recommend]
impl ProviderReturn for WireApi {
    fn into_provided(self) -> Result<Provided> {
        Ok(Provided::Api(self))
    }
}

#[diagnostic::do_not_recommend]
impl<T: ProviderReturn, E: Display> ProviderReturn for Result<T, E> {
    fn into_provided(self) -> Result<Provided> {
        self.map_err(describe)?.into_provided()
    }
}
