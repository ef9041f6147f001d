//! Finds the `Settings<T>` among a function's arguments, so that `/settings` can offer its fields.

use std::marker::PhantomData;

use serde::de::DeserializeOwned;

use crate::data::config::Field;
use crate::engine::Settings;

/// One entry for each argument whose type has parameters.
#[linkme::distributed_slice]
pub static SETTINGS_USES: [SettingsUse];

type Describe = fn(Option<&'static str>) -> Vec<Field>;

pub struct SettingsUse {
    pub module: &'static str,
    pub describe: Option<Describe>,
}

/// The inherent constant wins for a `Settings<T>`, and `NoSettings` serves every other type.
pub struct Argument<T>(PhantomData<T>);

impl<T: DeserializeOwned> Argument<Settings<T>> {
    pub const SETTINGS: Option<Describe> = Some(Field::all_of::<T>);
}

pub trait NoSettings {
    const SETTINGS: Option<Describe> = None;
}

impl<T> NoSettings for Argument<T> {}
