//! The check on the fields that `reads`, `writes` and `runs` name.

use std::path::PathBuf;

use crate::engine::Params;
pub use crate::engine::tool::effects::Effect;
use crate::engine::tool::effects::FieldReader;

#[diagnostic::on_unimplemented(
    message = "a field of the type `{Self}` cannot name a path or a command",
    label = "name a field that is a `String` or a `PathBuf`, alone or in an `Option` or a `Vec`"
)]
pub trait EffectField {
    fn values(&self) -> Vec<String>;
}

#[diagnostic::do_not_recommend]
impl EffectField for String {
    fn values(&self) -> Vec<String> {
        vec![self.clone()]
    }
}

#[diagnostic::do_not_recommend]
impl EffectField for PathBuf {
    fn values(&self) -> Vec<String> {
        vec![self.to_string_lossy().into()]
    }
}

#[diagnostic::do_not_recommend]
impl<T: EffectField> EffectField for Option<T> {
    fn values(&self) -> Vec<String> {
        self.iter().flat_map(T::values).collect()
    }
}

#[diagnostic::do_not_recommend]
impl<T: EffectField> EffectField for Vec<T> {
    fn values(&self) -> Vec<String> {
        self.iter().flat_map(T::values).collect()
    }
}

/// The field is read from the params and not from the JSON, so that serde's renames and defaults
/// hold.
pub fn field_reader<P: Params>(values: fn(&P) -> Vec<String>) -> FieldReader {
    Box::new(move |arguments| Ok(values(&P::from_arguments(arguments)?)))
}
