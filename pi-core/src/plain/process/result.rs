//! The result of a command.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// What came of a shell command.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct ShellResult {
    /// Standard output and standard error together, or their end if they were long.
    pub output: String,
    /// The exit status, unless a signal ended the command.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// Whether the command was stopped before it finished.
    pub cancelled: bool,
    /// Whether `output` lacks its start.
    pub truncated: bool,
    /// A private file with the start of the output, when `output` lacks it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub full_output_path: Option<PathBuf>,
}

impl ShellResult {
    /// The result of a command that finished.
    pub fn new(output: impl Into<String>, exit_code: i32) -> Self {
        Self {
            output: output.into(),
            exit_code: Some(exit_code),
            ..Self::default()
        }
    }
}
