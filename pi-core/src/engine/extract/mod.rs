//! The arguments that follow a function's payload.

mod key;
mod lock;
mod shared;
mod slots;
mod stored;

use std::ops::Deref;
use std::sync::Arc;

use anyhow::{Result, ensure};
use parking_lot::MutexGuard;
use serde::de::DeserializeOwned;

use self::lock::CheckedMutex;
pub use self::shared::{Init, Shared};
pub use self::slots::Slots;
pub use self::stored::Stored;
use crate::engine::private::FlagSet;
use crate::engine::{CommandContext, Context, FlagValues, ToolContext};
use crate::plain::BoxFuture;

/// A type that tools, commands and handlers can ask for after their first argument.
///
/// An extension can implement it for its own types. An error fails the call before the function
/// runs.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an extractor",
    label = "take `Context`, `State<T>`, `Shared<T>`, `Stored<T>`, `Settings<T>` or `Flags<T>` \
             here, by value",
    note = "only the first argument is the payload: \
            a tool's inputs are the fields of one `#[pi::params]` struct",
    note = "`State<T>` needs `T: Default + Send`; `Shared<T>` needs `T: Init`; \
            `Stored<T>` and `Settings<T>` need `#[pi::data]`; `Flags<T>` needs `#[pi::flags]`"
)]
pub trait Extractor: Sized {
    /// [`Context`] for an extractor that works everywhere, or the context of tools or of commands.
    type Source;

    /// The work to await before `extract`, if there is any. Renderers cannot wait, and skip it.
    fn prepare(source: &Self::Source) -> Option<BoxFuture<'_, Result<()>>> {
        let _ = source;
        None
    }

    /// Makes the value.
    fn extract(source: &Self::Source) -> Result<Self>;
}

impl Context {
    /// Gets an extractor where no attribute supplies it, as in a closure:
    /// `ctx.extract::<State<u32>>().await?`.
    pub async fn extract<T: Extractor<Source = Self>>(&self) -> Result<T> {
        if let Some(preparing) = T::prepare(self) {
            preparing.await?;
        }
        T::extract(self)
    }
}

macro_rules! extract_by_cloning {
    ($($context:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Extractor for $context {
            type Source = Self;

            fn extract(source: &Self) -> Result<Self> {
                Ok(source.clone())
            }
        }
    )*};
}

extract_by_cloning!(Context, ToolContext, CommandContext);

/// One `T::default()` for each extension and session. A new session or a reload starts afresh.
#[derive(Debug, Default)]
pub struct State<T>(Arc<CheckedMutex<T>>);

impl<T> State<T> {
    /// A state of its own, for calling a function from a unit test.
    pub fn new(value: T) -> Self {
        Self(Arc::new(CheckedMutex::new(value)))
    }

    /// Locks the value. Holding the guard across an `.await` does not compile.
    ///
    /// # Panics
    ///
    /// If this thread holds the lock already, which would be a deadlock. The runner reports that as
    /// the extension's error.
    #[track_caller]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        match self.0.lock() {
            Some(guard) => guard,
            None => panic!(
                "a `State<{}>` was locked twice: drop the first guard first",
                std::any::type_name::<T>()
            ),
        }
    }
}

impl<T> Clone for State<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

#[diagnostic::do_not_recommend]
impl<T: Default + Send + 'static> Extractor for State<T> {
    type Source = Context;

    fn extract(context: &Context) -> Result<Self> {
        context.slot(|| Ok(Self::default()))
    }
}

/// Defines an extractor that is a shared, read-only `T`.
macro_rules! read_only {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name<T>(Arc<T>);

        impl<T> $name<T> {
            /// Wraps a value, for calling a function from a unit test.
            pub fn new(value: T) -> Self {
                Self(Arc::new(value))
            }
        }

        impl<T> Clone for $name<T> {
            fn clone(&self) -> Self {
                Self(self.0.clone())
            }
        }

        impl<T> Deref for $name<T> {
            type Target = T;

            fn deref(&self) -> &T {
                &self.0
            }
        }
    };
}

read_only! {
    /// The values of the extension's own [`flags`](macro@crate::flags).
    Flags
}

#[diagnostic::do_not_recommend]
impl<T: FlagSet + Send + Sync + 'static> Extractor for Flags<T> {
    type Source = Context;

    fn extract(context: &Context) -> Result<Self> {
        let owner = T::extension();
        ensure!(
            owner == context.extension,
            "these flags are `{}`'s: an extension reads only its own",
            owner.name()
        );
        context.slot(|| {
            let program = &context.services().program;
            let mut values = FlagValues::new();
            for flag in program.registry.flags() {
                if flag.extension == owner
                    && let Some(value) = program.options.flags.get(flag.item.name)
                {
                    values.insert(flag.item.name.into(), value.clone());
                }
            }
            Ok(Self::new(T::read(&values)?))
        })
    }
}

read_only! {
    /// The section of `settings.json` that has the extension's name as its key. A missing section
    /// reads as `{}`.
    Settings
}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + Send + Sync + 'static> Extractor for Settings<T> {
    type Source = Context;

    fn extract(context: &Context) -> Result<Self> {
        context.slot(|| {
            let settings = context.config().section(context.extension.name())?;
            Ok(Self::new(settings))
        })
    }
}
