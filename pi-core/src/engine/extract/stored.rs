//! Extension data that lives in the session.

use std::marker::PhantomData;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Extractor;
use super::key::key_of;
use super::lock::CheckedMutex;
use crate::data::session::{Entry, EntryData};
use crate::engine::Context;
use crate::plain::json;

/// A value that is saved in the session, so that it follows resume, fork and moves in the tree.
///
/// Each change appends a custom entry of the type `EXTENSION:KEY`. The key is `T`'s name without
/// module paths, so a type that is moved keeps its data, and one that is renamed starts again from
/// `T::default()`. `#[pi::data(key = "OldName")]` names the key itself.
///
/// The value belongs to the user's conversation, also in a [child](crate::Child)'s tools and
/// handlers.
pub struct Stored<T> {
    context: Context,
    key: String,
    value: PhantomData<fn() -> T>,
}

/// Makes each update one step, also between tools that run in parallel.
struct UpdateLock<T>(Arc<CheckedMutex<()>>, PhantomData<fn() -> T>);

impl<T> Clone for UpdateLock<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<T: Serialize + DeserializeOwned + Default + 'static> Stored<T> {
    /// The latest value on the current branch, or the default.
    pub fn get(&self) -> Result<T> {
        let session = self.context.session()?;
        let saved = session.latest_custom(&self.key);
        session.check_reads()?;
        match saved {
            Some(saved) => self.read(&saved),
            None => Ok(T::default()),
        }
    }

    /// The value that `entry` holds, if it is one of this type's. It may be on any branch.
    pub fn in_entry(&self, entry: &Entry) -> Result<Option<T>> {
        match &entry.data {
            EntryData::Custom { custom_type, data } if *custom_type == self.key => {
                self.read(data).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn read(&self, saved: &serde_json::Value) -> Result<T> {
        json::typed(saved, "")
            .with_context(|| format!("the session's `{}` does not fit its type", self.key))
    }

    /// Saves a new value.
    pub fn set(&self, value: &T) -> Result<()> {
        self.context.append_entry(&self.key, value)?;
        Ok(())
    }

    /// Changes the value and saves it, and returns what `change` returns.
    pub fn update<R>(&self, change: impl FnOnce(&mut T) -> R) -> Result<R> {
        let lock = self
            .context
            .slot(|| Ok(UpdateLock::<T>(Arc::default(), PhantomData)))?;
        let _guard = lock
            .0
            .lock()
            .with_context(|| format!("`{}` was updated within its own update", self.key))?;
        let mut value = self.get()?;
        let returned = change(&mut value);
        self.set(&value)?;
        Ok(returned)
    }
}

impl<T> Clone for Stored<T> {
    fn clone(&self) -> Self {
        Self {
            context: self.context.clone(),
            key: self.key.clone(),
            value: PhantomData,
        }
    }
}

#[diagnostic::do_not_recommend]
impl<T: Serialize + DeserializeOwned + Default + 'static> Extractor for Stored<T> {
    type Source = Context;

    fn extract(context: &Context) -> Result<Self> {
        let key = format!("{}:{}", context.extension.name(), key_of::<T>());
        Ok(Self {
            context: context.root(),
            key,
            value: PhantomData,
        })
    }
}
