//! How cargo compiles what is not a release: the drop-in binary, and scaffolds' tests.

use std::path::Path;

/// Optimising a crate takes two or three times as long as only compiling it. These are the ones
/// that each event of a stream passes through.
const OPTIMISED: [&str; 3] = ["memchr", "pi-extensions", "serde_json"];

/// The framework is built once, so it needs no incremental data. Only macros and build scripts are
/// stripped, because the rest is not linked by itself.
const DEPENDENCIES: &str = r#"
[profile.dev.package."*"]
codegen-units = 16
debug = false
debug-assertions = false
incremental = false
overflow-checks = false
strip = true
"#;

fn dependencies() -> String {
    let mut text = DEPENDENCIES.to_owned();
    for name in OPTIMISED {
        text += &format!("\n[profile.dev.package.{name}]\nopt-level = 1\n");
    }
    text
}

/// Returns the profile for the manifest of a generated distribution.
pub fn for_distribution(is_stock: bool) -> String {
    // Cargo warns of a crate that the profile names and the distribution lacks.
    let dependencies = if is_stock {
        dependencies()
    } else {
        DEPENDENCIES.into()
    };
    format!("\n[profile.dev]\ndebug = false\nlto = \"off\"\n{dependencies}")
}

/// Returns the profile with which the scaffold in `folder` finds its dependencies compiled.
pub fn for_scaffold(folder: &Path) -> String {
    // rustc makes no more units than a crate has modules, so any large number has the same effect.
    let units = 256 + super::cache::hash(folder) % 1_000_000_000;
    format!(
        "\n[profile.dev]\nlto = \"off\"\n\
         # This number keeps the crate apart from one of the same name in another folder.\n\
         codegen-units = {units}\n{}",
        dependencies()
    )
}
