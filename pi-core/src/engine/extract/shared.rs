//! Values with a constructor that may wait and fail.

use std::any::type_name;
use std::ops::Deref;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use tokio::sync::OnceCell;

use super::Extractor;
use crate::engine::Context;
use crate::plain::BoxFuture;

/// How to make the value of a [`Shared`].
pub trait Init: Sized + Send + Sync + 'static {
    /// Whether the value stays through new sessions, switches, forks and reloads, until the program
    /// ends or a rebuilt binary takes over. It should then keep no `Context`, which goes stale.
    const OUTLIVES_SESSION: bool = false;

    /// Makes the value. After an error or an abort, the next function that takes it tries again.
    fn init(ctx: Context) -> impl Future<Output = Result<Self>> + Send;
}

/// One `T` for each extension, such as a pool of connections or a language server. It is made when
/// a function first takes it, and an error fails that call. It has no lock, so it can be used
/// across an `.await`.
///
/// ```standalone_crate
/// use pi::prelude::*;
/// # pi::extension!("words");
///
/// struct Dictionary(String);
///
/// impl pi::Init for Dictionary {
///     const OUTLIVES_SESSION: bool = true;
///
///     async fn init(ctx: Context) -> Result<Self> {
///         Ok(Self(pi::tokio::fs::read_to_string(ctx.cwd().join("words")).await?))
///     }
/// }
///
/// /// Count the known words.
/// #[pi::tool]
/// fn count(_: (), dictionary: Shared<Dictionary>) -> usize {
///     dictionary.0.lines().count()
/// }
/// # fn main() {}
/// ```
#[derive(Debug)]
pub struct Shared<T> {
    value: Arc<T>,
}

impl<T> Shared<T> {
    /// Wraps a value, for calling a function from a unit test.
    pub fn new(value: T) -> Self {
        Self {
            value: Arc::new(value),
        }
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self {
            value: self.value.clone(),
        }
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

fn cell<T: Init>(context: &Context) -> Result<Arc<OnceCell<Shared<T>>>> {
    let services = &context.live()?.services;
    let slots = if T::OUTLIVES_SESSION {
        &services.program.slots
    } else {
        &services.slots
    };
    slots.get_or_make(context.extension, || Ok(Arc::default()))
}

#[diagnostic::do_not_recommend]
impl<T: Init> Extractor for Shared<T> {
    type Source = Context;

    fn prepare(context: &Context) -> Option<BoxFuture<'_, Result<()>>> {
        Some(Box::pin(async {
            let init = || async { T::init(context.root()).await.map(Self::new) };
            let cell = cell::<T>(context)?;
            let made = cell.get_or_try_init(init).await;
            made.with_context(|| format!("cannot set up `{}`", type_name::<T>()))?;
            Ok(())
        }))
    }

    fn extract(context: &Context) -> Result<Self> {
        let made = cell::<T>(context)?.get().cloned();
        made.with_context(|| {
            format!(
                "no tool, command or handler has set up `{}` yet",
                type_name::<T>()
            )
        })
    }
}
