//! Turns a panic in other people's code into an error.

use std::any::Any;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Error, Result};
use futures_util::FutureExt;

/// A panic that has been caught, with its message.
#[derive(Debug)]
pub struct Panic(String);

impl fmt::Display for Panic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "it panicked: {}", self.0)
    }
}

fn to_error(payload: &(dyn Any + Send)) -> Error {
    let message = if let Some(text) = payload.downcast_ref::<&str>() {
        text
    } else if let Some(text) = payload.downcast_ref::<String>() {
        text.as_str()
    } else {
        "no message"
    };
    Error::msg(Panic(message.into()))
}

/// Runs an extension's code, and turns a panic in it into an error.
pub fn catch_panic<T>(run: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(run)).map_err(|payload| to_error(&*payload))
}

/// Like [`catch_panic`], for a future that can also fail by itself.
pub async fn catch_panic_async<T>(future: impl Future<Output = Result<T>>) -> Result<T> {
    match AssertUnwindSafe(future).catch_unwind().await {
        Ok(result) => result,
        Err(payload) => Err(to_error(&*payload)),
    }
}
