//! Command-line flags of extensions.

use std::collections::BTreeMap;

use anyhow::Result;

/// The text given for each flag, by the flag's name. A switch that is on has the text `true`.
pub type FlagValues = BTreeMap<String, String>;

/// A flag that an extension declares with [`flags`](macro@crate::flags).
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Flag {
    /// The name, without dashes in front.
    pub name: &'static str,
    /// The text for `--help`.
    pub help: String,
    /// Whether the flag takes no value.
    pub is_switch: bool,
    /// Says why a text is no value for this flag.
    pub check: fn(&str) -> Result<()>,
}
