//! The key under which a type's value is stored. It is in users' sessions, so it must never change.

use std::any::{TypeId, type_name};

use crate::engine::private::DATA_KEYS;

/// Type parameters that have a default. Some versions of the compiler print them, and some do not.
const DEFAULT_PARAMETERS: [&str; 2] = [", Global>", ", RandomState>"];

/// `#[pi::data]` records its type's key as it stands in the source. For any other type there is
/// only the compiler's description of it, which is reduced to what all versions agree on.
pub fn key_of<T: 'static>() -> String {
    let wanted = TypeId::of::<T>();
    match DATA_KEYS.iter().find(|entry| (entry.type_id)() == wanted) {
        Some(entry) => entry.key.into(),
        None => normalize(type_name::<T>()),
    }
}

fn normalize(type_name: &str) -> String {
    let is_in_path =
        |character: char| character.is_alphanumeric() || character == '_' || character == ':';
    let mut key = String::new();
    // Each piece is a path with the punctuation after it, of which the last segment is kept.
    for piece in type_name.split_inclusive(|character| !is_in_path(character)) {
        if let Some(last_segment) = piece.rsplit("::").next() {
            key.push_str(last_segment);
        }
    }
    for parameter in DEFAULT_PARAMETERS {
        key = key.replace(parameter, ">");
    }
    key
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, HashMap};

    use super::*;

    #[test]
    fn keys_are_those_of_the_first_release_however_the_compiler_spells_a_type() {
        assert_eq!(
            key_of::<BTreeMap<String, Vec<(u8, Option<bool>)>>>(),
            "BTreeMap<String, Vec<(u8, Option<bool>)>>"
        );
        assert_eq!(key_of::<HashMap<String, u8>>(), "HashMap<String, u8>");
        let spelt_out = "std::collections::HashMap<u8, alloc::vec::Vec<u8, alloc::alloc::Global>, \
            std::hash::random::RandomState, alloc::alloc::Global>";
        assert_eq!(normalize(spelt_out), "HashMap<u8, Vec<u8>>");
    }
}
