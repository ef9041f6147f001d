//! Where the values of extractors are kept.

use std::any::{Any, TypeId};
use std::collections::HashMap;

use anyhow::Result;
use parking_lot::Mutex;

use crate::engine::Extension;

type Values = HashMap<(&'static str, TypeId), Box<dyn Any + Send>>;

/// One value of each type for each extension.
#[derive(Default)]
pub struct Slots(Mutex<Values>);

impl Slots {
    /// The extension's one value of type `T`, which `make` makes the first time.
    pub fn get_or_make<T: Clone + Send + 'static>(
        &self,
        extension: &Extension,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let key = (extension.name(), TypeId::of::<T>());
        if let Some(value) = self.0.lock().get(&key)
            && let Some(known) = value.downcast_ref::<T>()
        {
            return Ok(known.clone());
        }

        // `make` is an extension's code, so it runs without the lock. If another thread has made a
        // value meanwhile, that one is kept.
        let made = make()?;
        let mut values = self.0.lock();
        let kept = values.entry(key).or_insert_with(|| Box::new(made.clone()));
        Ok(kept.downcast_ref::<T>().cloned().unwrap_or(made))
    }

    /// Takes all values out, so that their destructors can run without the lock.
    pub fn take(&self) -> impl Sized + use<> {
        std::mem::take(&mut *self.0.lock())
    }
}
